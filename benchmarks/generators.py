"""Eight generators of differing quality, all with six latents and images of 64 px.

Four draw a disc before a wall, three of them spoilt in known ways. Four are briefly trained VAEs.
"""

from collections.abc import Callable

import torch
from torch import Tensor

import vpnb
from vpnb.runs.train import fit, open_data
from vpnb.variation import Generator

LATENTS = 6


def disc(z: Tensor, size: int = 64) -> Tensor:
    """The latents are the disc's x, y, radius and hue, and the wall's brightness and tilt."""
    x, y, radius, hue, wall, tilt = (z / 2).clamp(-1.5, 1.5).T[:, :, None, None, None]
    across = torch.linspace(-1, 1, size)
    distance = torch.hypot(across - 0.5 * x, across[:, None] - 0.5 * y)
    inside = torch.sigmoid(size * (0.3 + 0.1 * radius - distance))
    colour = 0.5 + 0.5 * torch.cos(1.5 * hue + 2.1 * torch.arange(3)[:, None, None])
    return (0.4 + 0.15 * wall + 0.1 * tilt * across[:, None]).lerp(colour, inside)


def warped(strength: float) -> Generator:
    """The disc through a bent latent space, in which a latent's effect depends on the others."""
    inner, outer = torch.randn(2, LATENTS, LATENTS, generator=torch.Generator().manual_seed(0))
    return lambda z: disc(z + strength * torch.sin(z @ inner) @ outer / LATENTS**0.5)


def trained(dataset: str, model: str) -> Generator:
    short = {"size": 64, "steps": 2000, "latent_dim": LATENTS, "source": "rendered"}
    config = vpnb.Config(dataset=dataset, model=model, **short)
    return fit(config, open_data(config)).generate


GENERATORS: dict[str, Callable[[], Generator]] = {
    "disc": lambda: disc,
    "disc, slightly warped": lambda: warped(0.3),
    "disc, warped": lambda: warped(1.0),
    "disc, with two pairs of twins": lambda: lambda z: disc((z + z[:, [1, 0, 3, 2, 4, 5]]) / 2),
    "beta_vae on 3D Shapes": lambda: trained("3dshapes", "beta_vae"),
    "cascade_vp on 3D Shapes": lambda: trained("3dshapes", "cascade_vp"),
    "beta_vae on dSprites": lambda: trained("dsprites", "beta_vae"),
    "cascade_vp on dSprites": lambda: trained("dsprites", "cascade_vp"),
}
