"""What the supervised metrics share: encoding rows of a data set, and the record of a score."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError

Encoder = Callable[[Tensor], Any]  # images (N, C, H, W) to codes (N, K), a tensor or an array

BATCH = 256


@dataclass(frozen=True)
class Score:
    """A fraction, with the protocol that measured it."""

    metric: str
    value: float
    protocol: dict[str, Any]

    def __repr__(self) -> str:
        return f"{self.metric} {self.value:.3f} ({self._details()})"

    def _repr_markdown_(self) -> str:
        return f"**{self.metric} {self.value:.3f}** ({self._details()})"

    def _details(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self.protocol.items())


@contextmanager
def evaluating(function: object) -> Iterator[torch.device]:
    """Evaluate without gradients on the device yielded; a module gets its modes back afterwards."""
    owner = getattr(function, "__self__", function)  # `model.encode` is evaluated as `model` is
    module = owner if isinstance(owner, nn.Module) else nn.Module()
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield next(module.parameters(), torch.empty(0)).device
    finally:
        for part, mode in modes.items():
            part.training = mode


def encode_rows(encoder: Encoder, data: Dataset, rows: NDArray[np.int64]) -> NDArray[np.float64]:
    """Codes (*rows.shape, K). An image that occurs many times is encoded once."""
    distinct, places = np.unique(rows, return_inverse=True)
    batches = []
    bar = progress.bar("Encoding", len(distinct), "image", delay=3)
    with evaluating(encoder) as device, bar:
        for start in range(0, len(distinct), BATCH):
            images = data.images(distinct[start : start + BATCH]).to(device)
            output = encoder(images)
            if not hasattr(output, "shape") or output.ndim != 2 or len(output) != len(images):
                found = getattr(output, "shape", type(output).__name__)
                raise InputError(f"The encoder must return codes ({len(images)}, K), not {found}.")
            batches.append(torch.as_tensor(output).cpu().double().numpy().copy())
            bar.update(len(images))
    codes = np.concatenate(batches)
    if not np.isfinite(codes).all():
        raise InputError("The encoder returned NaN or infinite codes, which cannot be scored.")
    return codes[places.reshape(rows.shape)]
