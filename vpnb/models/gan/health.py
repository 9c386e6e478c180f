"""Tells a GAN that has failed from one that is only rough, by comparing samples with the data."""

import torch
from torch import Tensor

LEAST_VARIETY = 0.3  # of the data's


def failure(generated: Tensor, real: Tensor) -> str | None:
    """What went wrong, if anything did. Both are images (N, C, H, W) in [0, 1]."""
    generated, real = generated.flatten(1), real.flatten(1)
    if not generated.isfinite().all():
        return "diverged: its images are not finite"
    # The nearest other sample is close when there are a few modes, as well as when there is one.
    own, usual = (
        _distances(x, x).fill_diagonal_(torch.inf).amin(1).median() for x in (generated, real)
    )
    if own < LEAST_VARIETY * usual:
        return f"collapsed: its samples differ {own / usual:.0%} as much as the data's"
    apart = _distances(generated, real).amin(1).median()
    if apart > _distances(real, real).mean():
        return "diverged: its samples are far from every real image"
    return None


def _distances(one: Tensor, other: Tensor) -> Tensor:
    return torch.cdist(one.double(), other.double())
