"""A user's own labelled images, held in an array, as a data set."""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vpnb.data.dataset import Dataset
from vpnb.data.labels import is_measurement
from vpnb.errors import InputError, check_names

SAMPLE = 256  # images that tell whether the values run to 1 or to 255
FINGERPRINTED = 2**28  # values at most; a larger array is known by rows spread evenly over it

Factors = dict[str, NDArray[Any]]


def factor_dataset(
    images: Any,
    factors: Any,
    *,
    names: Sequence[str] | None = None,
    continuous: Collection[str] | None = None,
    name: str = "labelled images",
) -> Dataset:
    """Any labelled images, to score on or to train on.

    Args:
        images: An array (N, C, H, W), (N, H, W, C) or (N, H, W), from 0 to 1 or from 0 to 255. It
            is read as needed, so it may be memory-mapped or in an open HDF5 file.
        factors: An array (N, F), or a dict or data frame of named columns (N,), of numbers or
            words; NaN or None is unknown. Combinations may repeat or be missing. If the rows count
            through a grid, the first factor slowest, a dict or list of its sizes will do.
        names: The factors' names, for an array.
        continuous: The factors that are measurements. By default, numbers with over 50 values.
        name: What captions call the data.
    """
    images = _checked(images)
    columns = _columns(_spread(factors, len(images)), names, len(images))
    check_names("factor", continuous or (), columns)
    values = {key: _numbers(column) for key, column in columns.items()}
    values = {key: own for key, own in values.items() if len(np.unique(own[own == own])) > 1}
    if not values:
        raise InputError("factors must have a column that takes at least two values.")
    if continuous is None:
        continuous = [k for k in values if _is_numeric(columns[k]) and is_measurement(values[k])]
    if not continuous and _is_grid(values):
        return replace(grid_dataset(images, values), name=name)
    data = _dataset(images, np.arange(len(images)))
    return replace(data, name=name, labels=values, continuous=frozenset(continuous))


def grid_dataset(images: Any, factors: Any, *, names: Sequence[str] | None = None) -> Dataset:
    """As `factor_dataset`, but each combination of factors must occur exactly once.

    Rows may come in any order. A factor that never changes is left out.
    """
    images = _checked(images)
    columns = _columns(factors, names, len(images))
    for name, column in columns.items():
        if (gaps := _unknown(column)).any():
            raise InputError(f"{name} has no value in row {gaps.argmax()}.")
    sizes, order = _grid(columns)
    return replace(_dataset(images, order), factor_names=(*sizes,), factor_sizes=(*sizes.values(),))


def fingerprint(data: Dataset) -> str:
    """Of the pixels of a data set that has no file, so that a run can know it again."""
    count = min(len(data), FINGERPRINTED // math.prod(data.shape))
    rows = np.linspace(0, len(data) - 1, count, dtype=np.int64)
    digest = hashlib.sha256(repr((len(data), data.shape)).encode())
    for block in np.array_split(rows, math.ceil(count / SAMPLE)):
        digest.update(data.read(block).round().astype(np.uint8).tobytes())
    return digest.hexdigest()[:16]


def _checked(images: Any) -> Any:
    images = _array(images) if isinstance(images, Tensor | list | tuple) else images
    found = getattr(images, "shape", type(images).__name__)
    if isinstance(found, str) or len(found) not in (3, 4) or not math.prod(found):
        raise InputError(
            f"images must be an array (N, C, H, W), (N, H, W, C) or (N, H, W), not {found}."
        )
    return images


def _dataset(images: Any, order: NDArray[np.intp]) -> Dataset:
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
    return Dataset("labelled images", "user", shape, len(order), read)


def _spread(factors: Any, count: int) -> Any:
    """The factors of each row, if `factors` gives only the sizes of a grid."""
    sizes = [*factors.values()] if isinstance(factors, Mapping) else factors
    if not (isinstance(sizes, list | tuple) and all(isinstance(s, Integral) for s in sizes)):
        return factors
    if (needed := math.prod(sizes)) != count:
        raise InputError(
            f"factors is read as the sizes of a grid, which has {needed:,} points, but there are "
            f"{count:,} images. For a value of each image, give a column: {{'name': values}}."
        )
    columns = np.unravel_index(np.arange(count), sizes)
    if isinstance(factors, Mapping):
        return dict(zip(factors, columns, strict=True))
    return np.stack(columns, axis=1)


def _unknown(column: NDArray[Any]) -> NDArray[np.bool_]:
    from pandas import isna

    return isna(column)


def _is_numeric(column: NDArray[Any]) -> bool:
    known = column[~_unknown(column)]
    return column.dtype.kind in "buif" or all(isinstance(value, Real) for value in known)


def _numbers(column: NDArray[Any]) -> NDArray[np.float64]:
    """Numbers as they are, words as class numbers, and NaN for what is unknown."""
    known, values = ~_unknown(column), np.full(len(column), np.nan)
    if _is_numeric(column):
        values[known] = column[known]
    else:
        values[known] = np.unique(column[known].astype(str), return_inverse=True)[1]
    return values


def _is_grid(columns: Factors) -> bool:
    table = np.stack([*columns.values()], axis=1)
    points = math.prod(len(np.unique(column)) for column in table.T)
    return not np.isnan(table).any() and points == len(table) == len(np.unique(table, axis=0))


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


def _columns(factors: Any, names: Sequence[str] | None, count: int) -> Factors:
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
    return dict(zip(names, columns, strict=True))


def _grid(columns: Factors) -> tuple[dict[str, int], NDArray[np.intp]]:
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
        f"{example} {fault}. vpnb.factor_dataset takes any rows."
    )
