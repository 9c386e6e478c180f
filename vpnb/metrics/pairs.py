"""Labelled pairs of 8-bit images, and how a generator makes them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vpnb.errors import InputError, subset
from vpnb.metrics.calling import evaluating
from vpnb.metrics.generator import BATCH, Generator, eight_bits
from vpnb.randomness import seeded


class Batch(NamedTuple):
    images: Tensor  # (N, 2, C, H, W), 8 bits
    artefacts: Tensor | float = 0.0  # (N, H, W), the square of x₁ − x₂ that compression explains


class Pairs(NamedTuple):
    """Pairs that are made, or read, as `batches` is consumed."""

    labels: Tensor  # (N,), the latent that changed
    latent_dim: int  # all latents, with those that never change
    batches: Iterator[Batch]
    record: dict[str, Any]  # where they are from


def generate_pairs(
    model: Any, count: int, *, latents: Iterable[int] | None = None, **options: Any
) -> Pairs:
    """`count` pairs, equally many for each latent. `options` are those of `Generator`."""
    generator = Generator(model, **options)
    sampling, seed = generator.sampling, generator.seed
    varied = torch.tensor(subset("latents", latents, sampling.ways))
    if count < len(varied):
        raise InputError(f"{count} pairs are too few for {len(varied)} latents. Raise pairs.")
    with seeded(seed):
        labels = varied[torch.randperm(count) % len(varied)]

    def codes(which: Tensor, index: int) -> tuple[Tensor, Tensor]:
        with evaluating(*generator.functions), seeded(seed, index, 1):
            return sampling.draw(which, generator.device)

    def batches() -> Iterator[Batch]:
        shapes = set()
        for index, which in enumerate(labels.split(BATCH)):
            # Both images get the same noise, if there is any.
            images = [eight_bits(generator.images(z, index, 2)) for z in codes(which, index)]
            shapes |= {tuple(image.shape[1:]) for image in images}
            if len(shapes) > 1:
                raise InputError(f"The generator's images must have one shape, not {shapes}.")
            yield Batch(torch.stack(images, dim=1))

    noise = generator.own_noise(codes(labels[:BATCH], 0)[0])
    record = generator.record() | ({"own_noise": round(noise, 2)} if noise else {})
    return Pairs(labels, sampling.ways, batches(), record)
