"""How a generator's image moves with its code: M(z) = JᵀJ, where J is the Jacobian at z.

J comes from finite differences of images that are averaged down to 32 px, so a generator needs no
gradients, and only the small matrices M are kept.
"""

import torch
from torch import Tensor

from vpnb import progress
from vpnb.errors import InputError
from vpnb.generator.adapter import Generator, describe_noise
from vpnb.generator.prior import BATCH
from vpnb.generator.visibility import reduced

# In deviations of the prior. A short step keeps curvature out, but rounded images need a long one:
# their rounding errors are unrelated, and would pass for independent effects.
STEP, ROUNDED_STEP = 0.1, 0.5
LEAST = 1e-10  # a squared effect below this is rounding
EACH, AT_MOST = 150, 30_000  # images to ask for: for each latent, and for as many as 512
MOST_LATENTS = 2048  # M takes memory by the square of their number


def allowance(latents: int) -> int:
    """The number of images that a measurement of so many latents may take."""
    return min(EACH * latents, AT_MOST * max(512, latents) // 512)


def check_measurable(generator: Generator, latents: int) -> None:
    if latents > MOST_LATENTS:
        raise InputError(
            f"Effects are compared among at most {MOST_LATENTS:,} latents, and there are "
            f"{latents:,}. Choose some with latents=."
        )
    if generator.own_noise:
        raise InputError(describe_noise(generator.own_noise))


def overlaps(generator: Generator, codes: Tensor, rows: Tensor, central: bool = True) -> Tensor:
    """M (N, D, D) at each code, along the directions `rows` (D, K)."""
    share = ROUNDED_STEP if generator.is_rounded else STEP
    steps, matrices = share * generator.sampling.deviations(rows), []
    with progress.bar("Effects", len(codes), "code", delay=3, leave=False) as bar:
        # A batch holds different codes and one direction, so that each code keeps its noise.
        for index, batch in enumerate(codes.split(BATCH)):

            def seen(shift: Tensor, z: Tensor = batch, key: int = index) -> Tensor:
                moved = generator.sampling.shifted(z, shift[None])
                return reduced(generator.images(moved, key)).flatten(1)

            start = None if central else seen(0 * rows[0])
            columns = []
            for row, step in zip(rows, steps, strict=True):
                behind = seen(-step * row) if start is None else start
                columns.append((seen(step * row) - behind) / (2 * step if central else step))
                bar.update(len(batch) / len(rows))
            for jacobian in zip(*columns, strict=True):
                transposed = torch.stack(jacobian).double()
                matrices.append(transposed @ transposed.T / transposed.shape[1])
    return torch.stack(matrices)


def strengths(matrices: Tensor) -> Tensor:
    """Each direction's effect (D,): the root mean square change of a pixel, for a step of one."""
    return matrices.diagonal(dim1=1, dim2=2).mean(0).sqrt()
