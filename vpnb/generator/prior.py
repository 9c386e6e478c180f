"""A generator's prior, over flat codes, and how far its latents reach.

A model may take each code as a vector (K,), as maps (C, H, W), which are C·H·W latents, or as a
vector for each layer (layers, K), which are K latents that the layers share. Everything else in
vpnb sees flat codes (N, width).
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn import functional as F

from vpnb.errors import InputError, check_count
from vpnb.generator.calling import as_tensor, called, evaluating
from vpnb.randomness import seeded

Sampler = Distribution | Callable[[int], Any]  # a function takes N, and returns N codes

REACH = 2.0  # the authors draw their codes from U(−2, 2)
BATCH = 32  # codes that a model or a prior is asked for at once
MOST_LATENTS = 2**20
SURVEY = 2**22  # numbers that are drawn to find the prior's ends


def uniform(*shape: int) -> Tensor:
    """Draws from U(−2, 2)."""
    return REACH * (2 * torch.rand(shape) - 1)


class Prior:
    """Draws from `sampler`, or else from U(−2, 2), with the global random numbers.

    With `category`, the sampler's codes end in a category, which is no latent.
    """

    def __init__(
        self, sampler: Sampler | None, latent_dim: int | None, category: bool = False
    ) -> None:
        if not (sampler is None or isinstance(sampler, Distribution) or callable(sampler)):
            raise InputError(
                "prior must be a torch distribution, or a function from N to codes (N, K), such as "
                f"lambda n: torch.randn(n, 512); not {sampler!r}."
            )
        self.sampler, self.category = sampler, category
        if sampler is not None and not is_scalar(sampler):
            with seeded(0):
                self.shape = tuple(self._sample(2).shape[1:])
        elif latent_dim is None:
            raise InputError("latent_dim must be given: it is the K of the codes (N, K).")
        else:
            check_count("latent_dim", latent_dim, most=MOST_LATENTS)
            self.shape = (int(latent_dim),)
        self.width, self.is_layered = math.prod(self.shape), len(self.shape) == 2
        self.latent_dim = self.shape[1] if self.is_layered else self.width - category
        check_count("latent_dim", self.latent_dim, most=MOST_LATENTS)
        if latent_dim not in (None, self.latent_dim):
            raise InputError(
                f"latent_dim is {latent_dim}, but the prior's codes of shape {self.shape} have "
                f"{self.latent_dim:,} latents. Leave latent_dim out."
            )

    def draw(self, count: int) -> Tensor:
        """Flat codes (count, width), on the CPU."""
        if self.sampler is None:
            return uniform(count, self.width)
        codes = self._sample(count)
        if codes.shape[1:] != self.shape:
            raise InputError(f"The prior gave codes {self.shape} and then {(*codes.shape[1:],)}.")
        return codes.flatten(1)

    def flat(self, codes: Tensor, what: str) -> Tensor:
        """Anyone's codes as flat ones. A missing category is 0, and layers may share one vector."""
        flat = codes.flatten(1) if codes.ndim > 1 else codes
        is_whole = codes.shape[1:] == self.shape or codes.ndim in (2, 4)
        if not (is_whole and flat.shape[1] in (self.width, self.latent_dim)):
            wanted = ", ".join(map(str, ["N", *self.shape]))
            raise InputError(f"{what} ({wanted}), not {tuple(codes.shape)}.")
        return self.spread(flat.cpu().float())

    def spread(self, values: Tensor) -> Tensor:
        """A value for each latent (N, K), laid over flat codes (N, width)."""
        if values.shape[1] == self.width:
            return values
        return values.repeat(1, self.shape[0]) if self.is_layered else F.pad(values, (0, 1))

    def latents_of(self, codes: Tensor) -> Tensor:
        """Each latent's value (N, K) in flat codes: in a layered code, its mean over the layers."""
        if self.is_layered:
            return codes.unflatten(1, self.shape).mean(1)
        return codes[:, : self.latent_dim]

    @cached_property
    def survey(self) -> Tensor:
        """The latents (N, K) of many draws, which are always the same."""
        batches = min(128, max(2, SURVEY // (BATCH * self.width)))
        with seeded(0):
            return self.latents_of(torch.cat([self.draw(BATCH) for _ in range(batches)]))

    @cached_property
    def span(self) -> Tensor:
        """Where each latent's sweep begins and ends, (K, 2): at ±2 for N(0, 1) and for U(−2, 2)."""
        return self.ends(REACH)

    @cached_property
    def is_standard(self) -> bool:
        """Whether the latents have the scale of N(0, 1) or U(−2, 2)."""
        return self.span.median(0).values.tolist() == [-REACH, REACH]

    def ends(self, deviations: float) -> Tensor:
        """Round numbers (K, 2), so many deviations from each latent's mean, or where it stops."""
        if self.sampler is None:
            return torch.tensor([-REACH, REACH]).repeat(self.latent_dim, 1)
        deviation, mean = torch.std_mean(self.survey, 0)
        least, most = self.survey.aminmax(dim=0)
        low = torch.maximum(mean - deviations * deviation, least)
        high = torch.minimum(mean + deviations * deviation, most)
        return rounded(torch.stack([low, high], dim=1))

    def _sample(self, count: int) -> Tensor:
        with evaluating(sampler := self.sampler):
            if isinstance(sampler, Distribution):
                drawn = sampler.sample((count, *self.shape) if is_scalar(sampler) else (count,))
            else:
                drawn = called(sampler, "prior", "lambda n: torch.randn(n, 512)", count)
        codes = as_tensor(drawn, "The prior must give codes").to("cpu", torch.float32, copy=True)
        if not 2 <= codes.ndim <= 4 or len(codes) != count:
            raise InputError(f"The prior must give codes ({count}, K), not {tuple(codes.shape)}.")
        if not codes.isfinite().all():
            raise InputError("The prior gave NaN or infinite codes.")
        return codes


def is_scalar(sampler: object) -> bool:
    """Whether it is a distribution over single numbers."""
    return isinstance(sampler, Distribution) and not (sampler.batch_shape or sampler.event_shape)


def rounded(ends: Tensor) -> Tensor:
    """Intervals (N, 2), in steps of 1, 2 or 5 × 10ⁿ that are at most a sixth of their length."""
    sixth = ends.double().diff() / 6
    power = 10 ** sixth.log10().floor()
    step = power * (1 + (sixth >= 2 * power) + 3 * (sixth >= 5 * power))
    return torch.where(sixth > 0, (ends / step).round() * step + 0.0, ends).float()
