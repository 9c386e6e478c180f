"""Keeps the pairs while the probe works: at 8 bits, on its device if they fit, or on the disk."""

import math
import tempfile
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.files import cache_folder, check_room, writable
from vpnb.generator.visibility import are_live, reduced, visible_square
from vpnb.score.pairs import Batch, Pairs

MEMORY = 2**29  # bytes
# A latent is dead if it changes every patch of the image by less than this, as a root mean square.
DEAD, PATCH = 1.0, 8  # grey levels, and pixels a side
JPEG_MARGIN = 3  # compressing a second time loses less than the first did
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Store:
    pairs: Tensor  # (N, 2, C, H, W), on the probe's device or mapped from a file
    positions: Tensor  # (N,), where each row lies in `pairs`; on the probe's device
    image_shape: tuple[int, ...]  # of an image as it was made: (C, H, W)
    latents: list[int]  # those that change in some pair
    classes: Tensor  # (N,), each pair's place in `latents`
    dead: list[int]
    live: list[int]
    effects: dict[int, float]  # of each latent: the root mean square of x₁ − x₂, in grey levels

    def read(self, rows: Tensor) -> Tensor:
        """Pairs (N, 2, C, H, W), on the probe's device."""
        return self.pairs[self.positions[rows.to(self.device)].to(self.pairs.device)].to(
            self.device
        )

    @property
    def device(self) -> torch.device:
        return self.positions.device

    def of_live_latents(self, most: int) -> "Store":
        """The first pairs of each live latent: equally many for each, and `most` in all at most."""
        groups = [(self.classes == self.latents.index(d)).nonzero()[:, 0] for d in self.live]
        each = min(most // len(groups), *map(len, groups))
        rows = torch.cat([rows[:each] for rows in groups]).sort().values
        return replace(
            self,
            positions=self.positions[rows.to(self.device)],
            latents=self.live,
            classes=self.classes[rows].unique(return_inverse=True)[1],
        )


def collect(pairs: Pairs, size: int | None, device: torch.device = CPU) -> Store:
    """Keep the pairs, with at most `size` pixels on their shorter side."""
    count, first = len(pairs.labels), next(pairs.batches)
    kept = _room((count, *_kept(first.images, size).shape[1:]), device)
    latents, classes = pairs.labels.unique(return_inverse=True)
    patches = torch.zeros(len(latents), _changes(first)[0].shape[1])
    seen, done = torch.zeros(len(latents)), 0
    with progress.bar("Pairs", count, "pair", delay=3) as bar:
        for batch in chain([first], pairs.batches):
            rows = slice(done, done := done + len(batch.images))
            for total, change in zip((patches, seen), _changes(batch), strict=True):
                total.index_add_(0, classes[rows], change)
            kept[rows] = _kept(batch.images, size).to(kept.device)
            bar.update(len(batch.images))
    patches, seen = patches / classes.bincount()[:, None], seen / classes.bincount()
    effects = patches.mean(1).clamp(min=0).sqrt()
    return Store(
        pairs=kept,
        positions=torch.arange(count, device=device),
        image_shape=tuple(first.images.shape[2:]),
        latents=latents.tolist(),
        classes=classes,
        dead=latents[patches.amax(1) < DEAD**2].tolist(),
        live=latents[are_live(seen)].tolist(),
        effects=dict(zip(latents.tolist(), effects.tolist(), strict=True)),
    )


def _kept(pairs: Tensor, size: int | None) -> Tensor:
    if size is None or size >= min(pairs.shape[3:]):
        return pairs
    return reduced(pairs.flatten(0, 1).float(), size).round_().byte().unflatten(0, (-1, 2))


def _changes(batch: Batch) -> tuple[Tensor, Tensor]:
    """Each pair's mean square change in each patch (N, P), and the visible one (N,)."""
    difference = batch.images[:, 0].float() - batch.images[:, 1]
    squares, seen = difference.square().mean(1), visible_square(difference)
    if batch.artefacts is not None:
        squares -= JPEG_MARGIN * batch.artefacts.square().mean(1)
        seen -= JPEG_MARGIN * visible_square(batch.artefacts)
    height, width = (math.ceil(side / PATCH) for side in squares.shape[1:])
    return F.adaptive_avg_pool2d(squares, (height, width)).flatten(1), seen


def _room(shape: tuple[int, ...], device: torch.device) -> Tensor:
    """Empty bytes. Many are mapped from a file without a name, which no kill can leave behind."""
    if math.prod(shape) <= MEMORY:
        return torch.empty(shape, dtype=torch.uint8, device=device)
    folder = writable(cache_folder())
    check_room(math.prod(shape), "The pairs need", ", or lower pairs or size")
    with tempfile.TemporaryFile(dir=folder) as file:
        return torch.from_numpy(np.memmap(file, np.uint8, "w+", shape=shape))
