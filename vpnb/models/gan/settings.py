"""A GAN's settings. docs/parameters.md describes them."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from vpnb import values
from vpnb.errors import InputError
from vpnb.models.family import Settings, Values, setting
from vpnb.nn import layouts
from vpnb.values import count, number, one_of


def _layers(name: str, value: Any) -> str:
    words = " ".join(map(str, value) if isinstance(value, list | tuple) else str(value).split())
    layouts.parse(words)
    return words.lower() if words.lower() in layouts.LAYOUTS else words.upper()


@dataclass(frozen=True, kw_only=True)
class GANSettings(Settings):
    width: float = setting(number(0, 16, strict=True))
    layers: str = setting(_layers)
    latent_dim: int = setting(count(1, 512))
    latent_split: tuple[int, ...] = setting(values.counts)

    critic: str = setting(one_of(("residual", "strided")))
    critic_width: float = setting(number(0, 16, strict=True))
    r1_weight: float = setting(number())
    average_images: int = setting(count())
    encoder_steps: int = setting(count())
    encoder_noise: float = setting(number())

    info_weight: float = setting(number(), 0.0)
    vp_view: str = setting(one_of(("difference", "stack")), "difference")
    vp_redraw: bool = setting(values.flag, False)

    def __post_init__(self) -> None:
        if (total := sum(self.latent_split)) != self.latent_dim:
            raise InputError(
                f"latent_split adds up to {total}, but latent_dim is {self.latent_dim}."
            )
        self.generator_layers()

    def generator_layers(self) -> list[layouts.Layer]:
        """The layers, fitted to the latents and the size."""
        return layouts.arrange(layouts.parse(self.layers), self.latent_split, self.size)

    @property
    def regularizer(self) -> str:
        return f"λ = {self.info_weight or self.vp_weight:g}"


def split_latents(layers: str, latent_dim: int | None = None) -> Values:
    """The latents of each modulated layer. Another total than theirs is shared in proportion."""
    split = layouts.latent_split(layouts.parse(layers))
    total = latent_dim or sum(split)
    ends = [math.ceil(total * end / sum(split)) for end in accumulate(split, initial=0)]
    return {"latent_dim": total, "latent_split": tuple(b - a for a, b in pairwise(ends) if b > a)}
