"""Opens a data set by its name or its path."""

import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data import official, scenes, sprites
from vpnb.data.catalog import CATALOG, SOURCES, Entry, check_source, identify
from vpnb.data.dataset import Dataset
from vpnb.data.download import official_file
from vpnb.data.photos import load_photos
from vpnb.errors import InputError, UnavailableError, check_count, choose

RENDERERS = {"3dshapes": scenes.draw, "dsprites": sprites.draw}


def load_dataset(
    name: str | os.PathLike[str],
    *,
    size: int | None = None,
    source: str = "auto",
    labels: str | os.PathLike[str] | None = None,
) -> Dataset:
    """Open `3dshapes`, `dsprites`, `celeba`, `3dchairs`, or a folder, archive or array of pictures.

    Args:
        size: Pixels a side: 64 unless given, or 128 for CelebA.
        source: For the first two, `auto` takes the official file if it is here or can be
            downloaded, and otherwise says so and renders the images.
        labels: A CSV file of labels by file name; by default, a labels.csv among the pictures.
    """
    dataset, source = identify(name, Path.cwd()), choose("source", source, SOURCES)
    check_source(dataset, source)
    if size is not None:
        check_count("size", size)
    if dataset not in CATALOG:
        table = None if labels is None else Path(os.path.expanduser(labels))
        if table and not table.is_file():
            raise InputError(f"labels must be a CSV file, and there is no file at {table}.")
        return load_photos(dataset, size and int(size), table)
    if labels is not None:
        raise InputError(f"{dataset} has its own factors, and takes no labels.")
    return _load_grid(CATALOG[dataset], size or official.SIZE, source)


def _load_grid(entry: Entry, size: int, source: str) -> Dataset:
    sizes = tuple(entry.factors.values())

    def render(rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        return RENDERERS[entry.name](np.stack(np.unravel_index(rows, sizes), axis=1))

    read = None
    try:
        read = None if source == "rendered" else official.reader(entry, official_file(entry))
    except UnavailableError as error:
        if source == "official":
            raise
        progress.say(f"Re-rendering {entry.name}, which is not the official data. {error}")
    return Dataset(
        name=entry.name,
        source="official" if read else "rendered",
        shape=(entry.channels, int(size), int(size)),
        length=math.prod(sizes),
        read=read or render,
        factor_names=tuple(entry.factors),
        factor_sizes=sizes,
    )
