"""Labelled pairs of 8-bit images, and how a generator makes them."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vpnb.errors import InputError
from vpnb.generator.adapter import Generator, describe_noise, eight_bits
from vpnb.generator.prior import BATCH
from vpnb.randomness import seeded


class Batch(NamedTuple):
    images: Tensor  # (N, 2, C, H, W), 8 bits
    artefacts: Tensor | None = None  # (N, C, H, W), the x₁ − x₂ that compression alone would give


class Pairs(NamedTuple):
    """Pairs that are made, or read, as `batches` is consumed."""

    labels: Tensor  # (N,), the latent that changed
    latent_dim: int  # all latents, with those that never change
    batches: Iterator[Batch]
    record: dict[str, Any]  # where they are from


def generate_pairs(generator: Generator, count: int, latents: list[int]) -> Pairs:
    """`count` pairs, equally many for each of these latents."""
    if count < len(latents):
        raise InputError(f"{count} pairs are too few for {len(latents)} latents. Raise pairs.")
    with seeded(generator.seed):
        labels = torch.tensor(latents)[torch.randperm(count) % len(latents)]

    def batches() -> Iterator[Batch]:
        shapes = set()
        for index, which in enumerate(labels.split(BATCH)):
            codes = generator.pairs(which, index, 1)
            # Both images get the same noise, if there is any.
            images = [eight_bits(generator.images(z, index, 2)) for z in codes]
            shapes |= {tuple(image.shape[1:]) for image in images}
            if len(shapes) > 1:
                raise InputError(f"The generator's images must have one shape, not {shapes}.")
            yield Batch(torch.stack(images, dim=1))

    record = generator.record()
    if noise := generator.own_noise:
        warnings.warn(f"{describe_noise(noise)} It lowers the score.", stacklevel=1)
        record["own_noise"] = noise
    return Pairs(labels, generator.sampling.ways, batches(), record)
