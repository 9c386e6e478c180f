"""Opens a data set by name, from its official file or by rendering it."""

import math

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data import official, scenes, sprites
from vpnb.data.catalog import SOURCES, lookup
from vpnb.data.dataset import Dataset
from vpnb.data.download import UnavailableError, official_file
from vpnb.errors import check_count, choose

RENDERERS = {"3dshapes": scenes.draw, "dsprites": sprites.draw}


def load_dataset(name: str, *, size: int | None = None, source: str = "auto") -> Dataset:
    """Open `3dshapes` or `dsprites`, as images of `size` pixels a side (64 unless given).

    The source `auto` takes the official file if it is here or can be downloaded, and otherwise
    says so and renders the images.
    """
    entry, source = lookup(name), choose("source", source, SOURCES)
    size = official.SIZE if size is None else size
    check_count("size", size)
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
