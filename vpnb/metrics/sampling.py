"""The codes of the VP metric's pairs: z₁ from a prior, and z₂ changed in one of several ways.

Along an axis, z₂ is z₁ with one coordinate taken from a second draw. Along a direction or a path,
z₂ is a step t away from z₁, where t is distributed as the change along an axis of the default
prior: the difference of two draws from U(−2, 2).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution

from vpnb.errors import InputError, check_count
from vpnb.metrics.calling import as_tensor, placed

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
            if self.latent_dim is None:
                vars(self)["latent_dim"] = self.directions.shape[-1]
        if self.latent_dim is None and self.prior is not None:
            vars(self)["latent_dim"] = self.codes(2).shape[-1]
        if self.latent_dim is None:
            raise InputError("latent_dim must be given: it is the K of the codes (N, K).")
        check_count("latent_dim", self.latent_dim)
        if self.directions is not None and self.directions.shape[-1] != self.latent_dim:
            raise InputError(
                f"directions must have a row for each direction, (D, {self.latent_dim}), not "
                f"{tuple(self.directions.shape)}. If yours are columns, transpose them."
            )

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
            moved = self.walk(z.clone(), which.to(z.device, copy=True), step.to(z))
            moved = as_tensor(moved, "walk must return codes")
            if moved.shape != z.shape:
                raise InputError(f"walk must return {tuple(z.shape)}, not {tuple(moved.shape)}.")
            return z, moved.to(z)
        # Codes may have more axes than the directions, such as one for each layer of a StyleGAN.
        shift = torch.einsum("n,n...->n...", step, self.directions[which]).to(z)
        if shift.ndim > 2 and shift.shape != z.shape:
            raise InputError(
                f"directions of {tuple(shift.shape[1:])} do not fit the prior's codes of "
                f"{tuple(z.shape[1:])}."
            )
        return z, z + shift.reshape(len(z), *[1] * (z.ndim - shift.ndim), *shift.shape[1:])

    def codes(self, count: int) -> Tensor:
        known: list[Any] = [] if self.latent_dim is None else [self.latent_dim]
        if self.prior is None:
            return _uniform(count, *known)
        if not isinstance(self.prior, Distribution):
            drawn = self.prior(count)
        elif self.prior.batch_shape or self.prior.event_shape:
            drawn = self.prior.sample((count,))
        elif known:
            drawn = self.prior.sample((count, *known))
        else:
            raise InputError("latent_dim must be given with a prior over single numbers.")
        z = as_tensor(drawn, "The prior must give codes").to(torch.float32, copy=True)
        if z.ndim < 2 or len(z) != count or known not in ([], [z.shape[-1]]):
            wanted = f"({count}, {self.latent_dim or 'K'})"
            raise InputError(f"The prior must give codes {wanted}, not {tuple(z.shape)}.")
        if not z.isfinite().all():
            raise InputError("The prior gave NaN or infinite codes.")
        return z


def _uniform(*shape: int) -> Tensor:
    return 4 * torch.rand(shape) - 2


def _matrix(directions: Any) -> Tensor:
    if isinstance(directions, list | tuple):
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in directions]
        directions = np.array(rows) if len({np.shape(row) for row in rows}) == 1 else directions
    matrix = as_tensor(directions, "directions must be rows of one length").cpu().float()
    if matrix.ndim < 2 or not matrix.numel() or not matrix.isfinite().all():
        raise InputError(f"directions must be finite numbers (D, K), not {tuple(matrix.shape)}.")
    return matrix
