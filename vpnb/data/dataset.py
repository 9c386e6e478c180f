"""A data set: images by row number and, where they are known, the factors behind them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional as F

from vpnb.errors import InputError

Reader = Callable[[NDArray[np.int64]], NDArray[Any]]  # rows (N,) to (N, C, H, W), from 0 to 255

ORIGINS = {
    "official": "official file",
    "rendered": "re-rendered, not the official data",
    "user": "the user's",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images. If there are factors, the rows count through their grid, the first factor slowest."""

    name: str
    source: str
    shape: tuple[int, int, int]  # (C, H, W)
    length: int
    read: Reader = field(repr=False)
    factor_names: tuple[str, ...] = ()
    factor_sizes: tuple[int, ...] = ()
    # A value for each row, or NaN. Labels serve only to name latents.
    labels: Mapping[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)
    landmarks: Mapping[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)
    fingerprint: str | None = None  # of the pixels, for data that can change
    layout: str | None = None  # "CelebA" or "3D Chairs", if the pictures have that one's crop

    def __len__(self) -> int:
        return self.length

    def __str__(self) -> str:
        return describe(self.name, self.source)

    def images(self, indices: ArrayLike | Tensor | slice) -> Tensor:
        """The images of these rows, (N, C, H, W) in [0, 1]."""
        images = torch.from_numpy(self.read(self._rows(indices))).float()
        return resize(images, self.shape[1:]).div_(255)

    def factors(self, indices: ArrayLike | Tensor | slice) -> NDArray[np.int64]:
        """The class of each factor in these rows, (N, F)."""
        if not self.factor_sizes:
            raise InputError(f"The factors of {self.name} are not known.")
        return np.stack(np.unravel_index(self._rows(indices), self.factor_sizes), axis=1)

    def _rows(self, indices: ArrayLike | Tensor | slice) -> NDArray[np.int64]:
        if isinstance(indices, slice):
            indices = range(len(self))[indices]
        rows = np.atleast_1d(indices.cpu() if isinstance(indices, Tensor) else indices)
        if rows.ndim > 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise InputError(f"indices must be a list of integers, not {rows.dtype} {rows.shape}.")
        rows = rows.astype(np.int64)
        outside = rows[(rows < -len(self)) | (rows >= len(self))]
        if outside.size:
            raise InputError(
                f"{self.name} has {len(self):,} rows, so there is no row {outside[0]}."
            )
        return rows % len(self)


def describe(name: str, source: str) -> str:
    """The label that every output gives a data set."""
    return f"{name} ({ORIGINS[source]})"


def resize(images: Tensor, size: tuple[int, ...]) -> Tensor:
    """Scale images (N, C, H, W), each new pixel being the mean of the area that it covers."""
    height, width = images.shape[2:]
    if (height, width) == size:
        return images
    if (height, width) == (2 * size[0], 2 * size[1]):  # the same as below, several times faster
        rows = images[:, :, ::2] + images[:, :, 1::2]
        return (rows[..., ::2] + rows[..., 1::2]) / 4
    return F.adaptive_avg_pool2d(images, (size[0], size[1]))
