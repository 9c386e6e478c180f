"""Keeps the pairs while the probe works: at 8 bits, on its device if they fit, or on the disk."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.files import cache_folder, check_room, writing
from vpnb.generator.visibility import are_live, reduced, visible_square
from vpnb.score.pairs import Batch, Pairs

MEMORY = 2**29  # bytes
# A latent is dead if it changes every patch of the image by less than this, as a root mean square.
DEAD, PATCH = 1.0, 8  # grey levels, and pixels a side
JPEG_MARGIN = 3  # compressing a second time loses less than the first did
CPU = torch.device("cpu")


class OnDisk(NamedTuple):
    """Rows are read, not memory-mapped, so that a large file never counts as resident memory."""

    file: IO[bytes]
    shape: tuple[int, ...]

    def read(self, rows: Tensor) -> Tensor:
        pairs = np.empty((len(rows), *self.shape), np.uint8)
        for pair, row in zip(pairs, rows.tolist(), strict=True):
            self.file.seek(row * pair.nbytes)
            self.file.readinto(pair)  # type: ignore[attr-defined]
        return torch.from_numpy(pairs)


@dataclass(frozen=True)
class Store:
    pairs: Tensor | OnDisk
    places: Tensor  # (N,), where each row lies in `pairs`; on the probe's device
    shape: tuple[int, ...]  # of a pair as it is kept: (2, C, H, W)
    image_shape: tuple[int, ...]  # of an image as it was made: (C, H, W)
    latents: list[int]  # those that change in some pair
    classes: Tensor  # (N,), each pair's place in `latents`
    dead: list[int]
    live: list[int]
    effects: dict[int, float]  # of each latent: the root mean square of x₁ − x₂, in grey levels

    def read(self, rows: Tensor) -> Tensor:
        """Pairs (N, 2, C, H, W), on the probe's device."""
        places = self.places[rows.to(self.places.device)]
        if isinstance(self.pairs, Tensor):
            return self.pairs[places]
        return self.pairs.read(places).to(places.device)

    def of_live_latents(self, most: int) -> "Store":
        """The first pairs of each live latent: equally many for each, and `most` in all at most."""
        own = [(self.classes == self.latents.index(d)).nonzero()[:, 0] for d in self.live]
        each = min(most // len(own), *map(len, own))
        rows = torch.cat([rows[:each] for rows in own]).sort().values
        return replace(
            self,
            places=self.places[rows.to(self.places.device)],
            latents=self.live,
            classes=self.classes[rows].unique(return_inverse=True)[1],
        )


@contextmanager
def storing(pairs: Pairs, size: int | None, device: torch.device = CPU) -> Iterator[Store]:
    """Collect the pairs, with at most `size` pixels on their shorter side."""
    count, first = len(pairs.labels), next(pairs.batches)
    shape = tuple(_kept(first.images, size).shape[1:])
    latents, classes = pairs.labels.unique(return_inverse=True)
    patches, seen = (
        torch.zeros(len(latents), _changes(first)[0].shape[1]),
        torch.zeros(len(latents)),
    )
    with ExitStack() as stack:
        kept: Tensor | OnDisk
        if (needed := count * math.prod(shape)) <= MEMORY:
            kept = torch.empty(count, *shape, dtype=torch.uint8, device=device)
        else:
            kept = OnDisk(stack.enter_context(_nameless_file(needed)), shape)
        with progress.bar("Pairs", count, "pair", delay=3) as bar:
            done = 0
            for batch in chain([first], pairs.batches):
                rows = slice(done, done := done + len(batch.images))
                for total, change in zip((patches, seen), _changes(batch), strict=True):
                    total.index_add_(0, classes[rows], change)
                if isinstance(kept, Tensor):
                    kept[rows] = _kept(batch.images, size).to(device)
                else:
                    with writing(cache_folder()):
                        kept.file.write(_kept(batch.images, size).contiguous().numpy().data)
                        kept.file.flush()
                bar.update(len(batch.images))
        patches, seen = patches / classes.bincount()[:, None], seen / classes.bincount()
        effects = patches.mean(1).clamp(min=0).sqrt()
        yield Store(
            pairs=kept,
            places=torch.arange(count, device=device),
            shape=shape,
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


def _nameless_file(size: int) -> IO[bytes]:
    """It has no name, so that even a killed process leaves nothing behind."""
    folder = cache_folder()
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        check_room(size, "The pairs need", ", or lower pairs or size")
        return tempfile.TemporaryFile(dir=folder)
