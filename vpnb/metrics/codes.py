"""What the supervised metrics share: the codes of a labelled data set's rows."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError, check_count, subset
from vpnb.metrics.calling import as_tensor, evaluating, method, owner, placed
from vpnb.randomness import seeded

Encoder = Any  # a callable from images (N, C, H, W) to codes (N, K), or anything with `encode`

BATCH = 256


def sampler(data: Dataset, seed: int) -> np.random.Generator:
    """The random numbers of a metric, which can only score data with known factors."""
    check_count("seed", seed, least=0)
    if not (isinstance(data, Dataset) and data.factor_sizes):
        raise InputError(
            "data must have known factors: take it from vpnb.load_dataset, or make it from your "
            f"own images with vpnb.grid_dataset. This is a {type(data).__name__} without them."
        )
    return np.random.default_rng(seed)


def discrete_columns(encoder: Encoder, given: Iterable[int] | None, count: int) -> list[int]:
    """The columns that hold categories. A run knows its own."""
    columns = getattr(owner(encoder), "discrete_columns", []) if given is None else given
    return subset("discrete", columns, count, least=0)


def encode_rows(
    encoder: Encoder, data: Dataset, rows: NDArray[np.int64], seed: int
) -> NDArray[np.float64]:
    """Codes (N, K) of rows (N,)."""
    table, places = code_table(encoder, data, rows, seed)
    return table[places].astype(np.float64)


def code_table(
    encoder: Encoder, data: Dataset, rows: NDArray[np.int64], seed: int
) -> tuple[NDArray[np.floating[Any]], NDArray[np.intp]]:
    """Codes (M, K), and the place in them of each of the rows, which may have any shape.

    An image that occurs many times is encoded once, unless the encoder answers at random.
    """
    encode = method(encoder, "encode", "encoder")
    with evaluating(encode), seeded(seed, rows.size, 4):
        once, again = (_encode(encode, data.images(rows.flat[:16])) for _ in range(2))
        needed, places = np.unique(rows, return_inverse=True)
        if np.abs(once - again).max() > 1e-3 * once.std(0).max():
            needed, places = rows.ravel(), np.arange(rows.size)
        table = np.empty((len(needed), once.shape[1]), once.dtype)
        with progress.bar("Encoding", len(needed), "image", delay=3) as bar:
            for start in range(0, len(needed), BATCH):
                images = data.images(needed[start : start + BATCH])
                table[start : start + BATCH] = _encode(encode, images, once.shape[1])
                bar.update(len(images))
    return table, places.reshape(rows.shape)


def _encode(
    encode: Callable[[Tensor], Any], images: Tensor, width: int | None = None
) -> NDArray[np.floating[Any]]:
    codes = as_tensor(encode(placed(images, encode)), "The encoder must return codes").cpu()
    shape = tuple(codes.shape)
    if len(shape) != 2 or shape != (len(images), width or shape[1]) or not shape[1]:
        raise InputError(f"The encoder must return codes ({len(images)}, K), not {shape}.")
    if not codes.isfinite().all():
        raise InputError("The encoder returned NaN or infinite codes, which cannot be scored.")
    return codes.to(torch.promote_types(codes.dtype, torch.float32), copy=True).numpy()
