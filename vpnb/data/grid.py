"""A user's own labelled images, as a data set on a grid of factors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vpnb.data.dataset import Dataset
from vpnb.errors import InputError

SAMPLE = 256  # images that tell whether the values run to 1 or to 255


def grid_dataset(images: Any, factors: Any, *, names: Sequence[str] | None = None) -> Dataset:
    """Labelled images for the supervised metrics, with each combination of factors once.

    Args:
        images: An array (N, C, H, W), (N, H, W, C) or (N, H, W), from 0 to 1 or from 0 to 255. It
            is read as needed, so it may be memory-mapped or in an open HDF5 file.
        factors: An array (N, F), or a dict or data frame of named columns (N,). Rows may come in
            any order, and values may be numbers or words. A factor that never changes is left out.
        names: The factors' names, for an array.
    """
    images = _array(images) if isinstance(images, Tensor | list | tuple) else images
    found = getattr(images, "shape", type(images).__name__)
    if isinstance(found, str) or len(found) not in (3, 4) or not math.prod(found):
        raise InputError(
            f"images must be an array (N, C, H, W), (N, H, W, C) or (N, H, W), not {found}."
        )
    sizes, order = _grid(_columns(factors, names, len(images)))

    def fetch(rows: NDArray[np.int64]) -> NDArray[np.float32]:
        distinct, places = np.unique(rows, return_inverse=True)  # HDF5 wants them so
        return _channels_first(np.asarray(images[distinct], np.float32)[places])

    sample = fetch(np.linspace(0, len(images) - 1, min(SAMPLE, len(images)), dtype=np.int64))
    # Floats that pass 1 but stay small are more likely standardized than almost black.
    white = 255 if sample.max() > (1 if np.dtype(images.dtype).kind in "bui" else 16) else 1

    def read(rows: NDArray[np.int64]) -> NDArray[np.float32]:
        pixels = fetch(order[rows]) * np.float32(255 / white)
        if not ((pixels > -13) & (pixels < 268)).all():
            low, high = pixels.min() * white / 255, pixels.max() * white / 255
            raise InputError(
                f"images must all run from 0 to 1, or all from 0 to 255, but some run from "
                f"{low:.3g} to {high:.3g}. Scale them first."
            )
        return pixels.clip(0, 255)

    shape: Any = read(np.arange(min(SAMPLE, len(order)))).shape[1:]
    return Dataset(
        "labelled images", "user", shape, len(order), read, (*sizes,), (*sizes.values(),)
    )


def _array(value: Any) -> NDArray[Any]:
    if isinstance(value, Tensor):
        return value.detach().cpu().numpy()
    try:
        return np.asarray(value)
    except ValueError as error:
        raise InputError(f"images and factors must have rows of one shape: {error}") from error


def _channels_first(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    if pixels.ndim == 3:
        return pixels[:, None]
    last = pixels.shape[3] <= 4 < pixels.shape[1] and pixels.shape[2] > 4
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)) if last else pixels


def _columns(factors: Any, names: Sequence[str] | None, count: int) -> dict[str, NDArray[Any]]:
    if isinstance(factors, Mapping) or hasattr(factors, "columns"):
        names, columns = names or list(factors), [_array(factors[key]) for key in factors]
    elif (table := _array(factors)).ndim == 2:
        columns = list(table.T)
    else:
        raise InputError(f"factors must be an array ({count}, F), not {table.shape}.")
    names = [f"factor {v}" for v in range(len(columns))] if names is None else [*map(str, names)]
    if len(set(names)) != len(names) or len(names) != len(columns):
        raise InputError(f"names must be {len(columns)} different names, not {names}.")
    for name, column in zip(names, columns, strict=True):
        if column.shape != (count,):
            raise InputError(f"There are {count:,} images, but {name} has shape {column.shape}.")
        if (gaps := (column != column) | (column == None)).any():  # noqa: E711
            raise InputError(f"{name} has no value in row {gaps.argmax()}.")
    return dict(zip(names, columns, strict=True))


def _grid(columns: dict[str, NDArray[Any]]) -> tuple[dict[str, int], NDArray[np.intp]]:
    """The number of values of each factor that changes, and the user's row at each grid point."""
    levels = {name: np.unique(column, return_inverse=True) for name, column in columns.items()}
    levels = {name: level for name, level in levels.items() if len(level[0]) > 1}
    if not levels:
        raise InputError("factors must have a column that takes at least two values.")
    sizes = {name: len(values) for name, (values, _) in levels.items()}
    points = np.stack([classes for _, classes in levels.values()], axis=1)
    present, order, counts = np.unique(points, axis=0, return_index=True, return_counts=True)
    needed = math.prod(sizes.values())
    if len(points) == len(present) == needed:
        return sizes, order
    point, fault = present[counts.argmax()], f"occurs {counts.max()} times"
    if len(present) < needed:
        seen = set(map(tuple, present.tolist()))
        point, fault = next(p for p in np.ndindex(*sizes.values()) if p not in seen), "is missing"
    example = ", ".join(f"{n} = {levels[n][0][i]}" for n, i in zip(levels, point, strict=True))
    raise InputError(
        f"The factors take {' × '.join(map(str, sizes.values()))} values, and each of the "
        f"{needed:,} combinations must have one image; there are {len(points):,} images, and "
        f"{example} {fault}."
    )
