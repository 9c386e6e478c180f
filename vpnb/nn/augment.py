"""Disguises what a discriminator sees, so that it cannot learn a few pictures by heart.

Real and generated images get the same treatment, and gradients pass through it (Zhao et al., 2020).
Colours stay as they are, since jittering them lets the generator draw everything in one tint.
"""

import torch
from torch import Tensor

SHIFT = 1 / 32  # of the side; larger shifts spoil the faces that a strided critic teaches
HOLE = 1 / 2


def augmented(images: Tensor) -> Tensor:
    """Square images in [−1, 1], each moved a little and with a grey square somewhere on it."""
    count, _, side, _ = images.shape
    pixels, reach = torch.arange(side, device=images.device), int(SHIFT * side)
    shifts = torch.randint(-reach, reach + 1, (2, count, 1, 1, 1), device=images.device)
    centres = side * torch.rand(2, count, 1, 1, 1, device=images.device)

    in_hole = []
    for axis, places in enumerate((pixels[:, None], pixels)):
        sources = (places + shifts[axis]).clamp(0, side - 1)
        images = images.gather(2 + axis, sources.expand_as(images))
        in_hole.append((places - centres[axis]).abs() < HOLE * side / 2)
    images = images.masked_fill(in_hole[0] & in_hole[1], 0)
    return images.contiguous(memory_format=torch.channels_last)
