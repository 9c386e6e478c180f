"""A generator with six known latents, which draws a disc before a wall."""

import torch
from torch import Tensor

LATENTS = 6


def disc(z: Tensor, size: int = 64) -> Tensor:
    """The latents are the disc's x, y, radius and hue, and the wall's brightness and tilt."""
    x, y, radius, hue, wall, tilt = (z / 2).clamp(-1.5, 1.5).T[:, :, None, None, None]
    across = torch.linspace(-1, 1, size)
    distance = torch.hypot(across - 0.5 * x, across[:, None] - 0.5 * y)
    inside = torch.sigmoid(size * (0.3 + 0.1 * radius - distance))
    colour = 0.5 + 0.5 * torch.cos(1.5 * hue + 2.1 * torch.arange(3)[:, None, None])
    return (0.4 + 0.15 * wall + 0.1 * tilt * across[:, None]).lerp(colour, inside)
