"""How a generator's image moves with its code: M(z) = JᵀJ, where J is the Jacobian at z.

J comes from finite differences of images that are averaged down to 32 px, so a generator needs no
gradients, and only the small matrices M are kept.
"""

import torch
from torch import Tensor

from vpnb import progress
from vpnb.data.dataset import resize
from vpnb.metrics.generator import BATCH, Generator
from vpnb.metrics.sampling import moved_along

SIDE = 32
STEP = 0.1  # of the prior's deviation; over more, curvature passes for a dead latent's effect
LIVE = 0.05  # a latent is live if its effect is over this share of the largest
LEAST = 1e-10  # a squared effect below this is rounding
EACH, AT_MOST = 150, 30_000  # images to ask for: for each latent, and for as many as 512


def allowance(latents: int) -> int:
    """The number of images that a measurement of so many latents may take."""
    return min(EACH * latents, AT_MOST * max(512, latents) // 512)


def overlaps(generator: Generator, codes: Tensor, rows: Tensor, central: bool = True) -> Tensor:
    """M (N, D, D) at each code, along the directions `rows` (D, K)."""
    step = STEP * _deviation(generator)
    signs = (1.0, -1.0) if central else (1.0,)
    matrices = []
    with progress.bar("Effects", len(codes), "code", delay=3, leave=False) as bar:
        # A batch holds different codes and one direction, so that each code keeps its noise.
        for index, batch in enumerate(codes.split(BATCH)):

            def seen(row: Tensor, length: float, z: Tensor = batch, key: int = index) -> Tensor:
                moved = moved_along(
                    z, row.expand(len(z), *row.shape), torch.full((len(z),), length)
                )
                return _reduced(generator.images(moved, key))

            start = None if central else seen(rows[0], 0.0)
            columns = []
            for row in rows:
                behind = seen(row, -step) if start is None else start
                columns.append((seen(row, step) - behind) / (len(signs) * step))
                bar.update(len(batch) / len(rows))
            for jacobian in zip(*columns, strict=True):
                transposed = torch.stack(jacobian).double()
                matrices.append(transposed @ transposed.T / transposed.shape[1])
    return torch.stack(matrices)


def strengths(matrices: Tensor) -> Tensor:
    """Each direction's effect (D,): the root mean square change of a pixel, for a step of one."""
    return matrices.diagonal(dim1=1, dim2=2).mean(0).sqrt()


def is_live(effects: Tensor) -> Tensor:
    return (effects > LIVE * effects.max()) & (effects.square() > LEAST)


def _deviation(generator: Generator) -> float:
    return float(generator.codes(256, 5).var(0).mean().sqrt()) or 1.0


def _reduced(images: Tensor) -> Tensor:
    scale = min(1, SIDE / min(images.shape[2:]))
    return resize(images, tuple(round(scale * side) for side in images.shape[2:])).flatten(1)
