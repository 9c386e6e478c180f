"""Keeps the pairs while the probe works: at 8 bits, in memory if they fit and else on the disk."""

import io
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.data.dataset import resize
from vpnb.files import cache_folder, check_room, writing
from vpnb.metrics.pairs import Pairs

MEMORY = 2**29  # bytes
# A latent is dead if it changes every patch of the image by less than this, as a root mean square.
DEAD, PATCH = 1.0, 8  # grey levels, and pixels a side


@dataclass(frozen=True)
class Store:
    """Rows are read, not memory-mapped, so that a large file never counts as resident memory."""

    file: IO[bytes]
    shape: tuple[int, ...]  # of a pair as it is kept: (2, C, H, W)
    image_shape: tuple[int, ...]  # of an image as it was made: (C, H, W)
    latents: list[int]  # those that change in some pair
    classes: Tensor  # (N,), each pair's place in `latents`
    dead: list[int]
    effects: list[float]  # of each of `latents`: the root mean square of x₁ − x₂, in grey levels

    def read(self, rows: Tensor) -> Tensor:
        pairs = np.empty((len(rows), *self.shape), np.uint8)
        for pair, row in zip(pairs, rows.tolist(), strict=True):
            self.file.seek(row * pair.nbytes)
            self.file.readinto(pair)  # type: ignore[attr-defined]
        return torch.from_numpy(pairs)


@contextmanager
def storing(pairs: Pairs, size: int | None) -> Iterator[Store]:
    """Collect the pairs, with at most `size` pixels on their shorter side."""
    count, first = len(pairs.labels), next(pairs.batches)
    channels, *sides = image_shape = tuple(first.images.shape[2:])
    scale = min(1, size / min(sides)) if size else 1
    shape = (2, channels, *(round(scale * side) for side in sides))
    latents, classes = pairs.labels.unique(return_inverse=True)
    patches = [math.ceil(side / PATCH) for side in sides]
    change, done = torch.zeros(len(latents), *patches), 0
    with _open(count * math.prod(shape)) as file:
        with progress.bar("Pairs", count, "pair", delay=3) as bar:
            for images, artefacts in chain([first], pairs.batches):
                squares = (images[:, 0].float() - images[:, 1]).square_().mean(1) - artefacts
                own, done = classes[done : done + len(squares)], done + len(squares)
                change.index_add_(
                    0, own, F.adaptive_avg_pool2d(squares, (patches[0], patches[1])).to(change)
                )
                if scale < 1:
                    images = resize(images.flatten(0, 1).float(), shape[2:]).round_().byte()
                with writing(cache_folder()):
                    file.write(images.contiguous().numpy().data)
                    file.flush()
                bar.update(len(squares))
        dead = latents[change.amax((1, 2)) < DEAD**2 * classes.bincount()].tolist()
        effects = (change.mean((1, 2)) / classes.bincount()).clamp(min=0).sqrt().tolist()
        yield Store(file, shape, image_shape, latents.tolist(), classes, dead, effects)


def _open(size: int) -> IO[bytes]:
    """The file on the disk has no name, so that even a killed process leaves nothing behind."""
    if size <= MEMORY:
        return io.BytesIO()
    folder = cache_folder()
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        check_room(size, "The pairs need", ", or lower pairs or size")
        return tempfile.TemporaryFile(dir=folder)
