"""The codes of the VP metric's pairs: z₁ from a prior, and z₂ changed in one of several ways.

Along an axis, z₂ is z₁ with one coordinate taken from a second draw. Along a direction or a path,
z₂ is a step t away from z₁, where t is distributed as the change along an axis of the default
prior: the difference of two draws from U(−2, 2).
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn import functional as F

from vpnb.errors import InputError, VpnbError, check_count
from vpnb.metrics.calling import as_tensor, placed, refusal

MOST_LATENTS = 2**20

Prior = Distribution | Callable[[int], Any]  # a sampler takes N, and returns codes (N, K)
Walk = Callable[[Tensor, Tensor, Tensor], Any]  # codes (N, K), paths (N,), steps (N,) to codes


@dataclass(frozen=True)
class Sampling:
    """A way to draw pairs of codes. It uses the global random state, as a user's sampler does."""

    latent_dim: int | None = None
    prior: Prior | None = None
    directions: Any = None
    walk: Walk | None = None
    paths: int | None = None

    def __post_init__(self) -> None:
        if self.directions is not None and self.walk is not None:
            raise InputError("Give directions or walk, not both.")
        if (self.walk is None) != (self.paths is None):
            raise InputError("walk and paths go together: paths is how many paths walk knows.")
        if self.walk is not None:
            check_count("paths", self.paths)
            if not callable(self.walk):
                raise InputError(f"walk must be a function (z, path, step), not {self.walk!r}.")
        if not (self.prior is None or isinstance(self.prior, Distribution) or callable(self.prior)):
            raise InputError(
                "prior must be a torch distribution, or a function from N to codes (N, K), such as "
                f"lambda n: torch.randn(n, 512); not {self.prior!r}."
            )
        if self.directions is not None:
            vars(self)["directions"] = _matrix(self.directions)
        if self.latent_dim is None and self.prior is not None and not self._is_scalar():
            vars(self)["latent_dim"] = self.codes(2).shape[-1]
        if self.latent_dim is None and self.directions is not None:
            vars(self)["latent_dim"] = self.directions.shape[-1]
        if self.latent_dim is None:
            raise InputError("latent_dim must be given: it is the K of the codes (N, K).")
        check_count("latent_dim", self.latent_dim, most=MOST_LATENTS)
        if self.directions is not None and self.directions.shape[-1] != self.latent_dim:
            raise InputError(
                f"directions must have a row for each direction, (D, {self.latent_dim}), not "
                f"{tuple(self.directions.shape)}. If yours are columns, transpose them."
            )

    def _is_scalar(self) -> bool:
        """Whether the prior is a distribution over single numbers."""
        prior = self.prior
        return isinstance(prior, Distribution) and not (prior.batch_shape or prior.event_shape)

    @property
    def ways(self) -> int:
        """How many axes, directions or paths there are."""
        count: Any = self.paths or self.latent_dim
        return int(count if self.directions is None else len(self.directions))

    def record(self) -> dict[str, str]:
        along = "paths" if self.walk else "axes" if self.directions is None else "directions"
        return {"prior": "U(-2, 2)" if self.prior is None else "the user's", "along": along}

    def draw(self, which: Tensor, device: torch.device | None) -> tuple[Tensor, Tensor]:
        """A pair of codes for each of the axes, directions or paths in `which` (N,)."""
        z = self.codes(len(which))
        if self.walk is None and self.directions is None:
            if z.ndim != 2:
                raise InputError(f"The prior must give codes (N, K), not {tuple(z.shape)}.")
            chosen = which[:, None] == torch.arange(self.ways)
            return z, self.codes(len(z)).where(chosen.to(z.device), z)
        step = torch.sub(*_uniform(2, len(z)))
        if self.walk is not None:
            z = placed(z, self.walk, device)
            arguments = z.clone(), which.to(z.device, copy=True), step.to(z)
            moved = _called(self.walk, "walk", "lambda z, path, step: …", *arguments)
            moved = as_tensor(moved, "walk must return codes")
            if moved.shape != z.shape:
                raise InputError(f"walk must return {tuple(z.shape)}, not {tuple(moved.shape)}.")
            return z, moved.to(z)
        return z, moved_along(z, self.rows(which), step)

    def rows(self, which: Tensor) -> Tensor:
        """The directions of these numbers, or else the axes."""
        if self.directions is not None:
            return self.directions[which]
        return F.one_hot(which, self.ways).float()

    def codes(self, count: int) -> Tensor:
        known: list[Any] = [] if self.latent_dim is None else [self.latent_dim]
        if self.prior is None:
            return _uniform(count, *known)
        if not isinstance(self.prior, Distribution):
            drawn = _called(self.prior, "prior", "lambda n: torch.randn(n, 512)", count)
        else:
            drawn = self.prior.sample((count, *known) if self._is_scalar() else (count,))
        z = as_tensor(drawn, "The prior must give codes").to(torch.float32, copy=True)
        if z.ndim == 4 and z.shape[2:] == (1, 1):  # as a DCGAN takes them
            z = z.flatten(1)
        if z.ndim < 2 or len(z) != count or known not in ([], [z.shape[-1]]):
            wanted = f"({count}, {self.latent_dim or 'K'})"
            raise InputError(f"The prior must give codes {wanted}, not {tuple(z.shape)}.")
        if not z.isfinite().all():
            raise InputError("The prior gave NaN or infinite codes.")
        return z


def moved_along(z: Tensor, directions: Tensor, steps: Tensor) -> Tensor:
    """Each code, moved by its step along its direction.

    Codes may have more axes than the directions, such as one for each layer of a StyleGAN.
    """
    shift = torch.einsum("n,n...->n...", steps, directions).to(z)
    if shift.ndim > 2 and shift.shape != z.shape:
        raise InputError(
            f"directions of {tuple(shift.shape[1:])} do not fit the prior's codes of "
            f"{tuple(z.shape[1:])}."
        )
    return z + shift.reshape(len(z), *[1] * (z.ndim - shift.ndim), *shift.shape[1:])


def _uniform(*shape: int) -> Tensor:
    return 4 * torch.rand(shape) - 2


def _called(function: Callable[..., Any], what: str, form: str, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except VpnbError:
        raise
    except Exception as error:
        given = ", ".join(str(tuple(a.shape) if isinstance(a, Tensor) else a) for a in arguments)
        raise refusal(function, what, given, f"Wrap it, as in {form}.", error) from error


def _matrix(directions: Any) -> Tensor:
    """Rows (D, K), from a matrix, what `find_directions` found, .npy files, or a list of rows."""
    directions = _loaded(getattr(directions, "directions", directions))
    if isinstance(directions, list | tuple):
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in map(_loaded, directions)]
        directions = np.array(rows) if len({np.shape(row) for row in rows}) == 1 else directions
    matrix = as_tensor(directions, "directions must be rows of one length").cpu().float()
    if matrix.ndim > 2 and matrix.shape[1] == 1:  # a file of one direction holds (1, K)
        matrix = matrix[:, 0]
    if matrix.ndim == 4 and matrix.shape[2:] == (1, 1):
        matrix = matrix.flatten(1)
    if matrix.ndim < 2 or not matrix.numel() or not matrix.isfinite().all():
        raise InputError(f"directions must be finite numbers (D, K), not {tuple(matrix.shape)}.")
    return matrix


def _loaded(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    try:
        with open(os.path.expanduser(value), "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        raise InputError(f"directions names {value}, which is no .npy file: {error}") from error
