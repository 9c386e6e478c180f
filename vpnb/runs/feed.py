"""Each step's images and seed, which depend only on (seed, step, rank).

All processes draw the same rows for a step and take a share each, so a batch does not depend on
their number. A GPU holds the whole data set if that is worthwhile, and is otherwise fed ahead.
"""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vpnb import progress, ranks
from vpnb.data.dataset import Dataset, resize

AHEAD, BLOCK = 4, 4096  # batches; rows that are moved to a GPU at once
MEMORY_SHARE = 0.4  # of a GPU's free memory

Draws = Iterator[tuple[NDArray[np.int64], int]]
Batches = Iterator[tuple[Tensor, int]]


def batches(data: Dataset, seed: int, steps: range, size: int, device: torch.device) -> Batches:
    wanted = draws(len(data), seed, steps, size)
    if device.type == "cpu":
        return ((data.images(rows), own) for rows, own in wanted)
    if device.type == "cuda" and len(steps) * size >= len(data):
        needed = len(data) * data.read(np.arange(1)).nbytes
        if needed < MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]:
            return resident(data, wanted, device)
    return prefetched(data, wanted, device)


def mirrored(feed: Batches, length: int, seed: int, steps: range, size: int) -> Batches:
    """The same batches, with each image mirrored by the toss of a coin."""
    rank, count = ranks.place()
    for step, (images, own) in zip(steps, feed, strict=True):
        _, _, rng = _lots(length, seed, step, size)
        flips = _send(
            torch.from_numpy(np.split(rng.random(size) < 0.5, count)[rank]), images.device
        )
        yield torch.where(flips[:, None, None, None], images.flip(3), images), own


def draws(length: int, seed: int, steps: range, size: int) -> Draws:
    rank, count = ranks.place()
    for step in steps:
        own, rows, _ = _lots(length, seed, step, size)
        own += rank * 0x9E3779B97F4A7C15  # a CPU's seed is its low bits
        yield np.split(rows, count)[rank], own % 2**64


def _lots(
    length: int, seed: int, step: int, size: int
) -> tuple[int, NDArray[np.int64], np.random.Generator]:
    """A step's seed and rows, and the generator that drew them."""
    rng = np.random.default_rng([seed, step])
    return int(rng.integers(2**63)), rng.integers(length, size=size), rng


def resident(data: Dataset, wanted: Draws, device: torch.device) -> Batches:
    """The data is moved at once, before the loop holds Ctrl-C back, and is read on all threads."""
    first = torch.from_numpy(data.read(np.arange(1)))
    pixels = torch.empty((len(data), *first.shape[1:]), dtype=first.dtype, device=device)
    blocks = np.array_split(np.arange(len(data)), math.ceil(len(data) / BLOCK))
    bar = progress.bar(f"Moving the data to {device}", len(data), "image", delay=3)
    with bar, ThreadPoolExecutor(threads := torch.get_num_threads()) as pool:
        for start in range(0, len(blocks), threads):
            some = blocks[start : start + threads]
            for rows, block in zip(some, pool.map(data.read, some), strict=True):
                pixels[rows[0] : rows[-1] + 1] = torch.from_numpy(block)
                bar.update(len(rows))

    def images(rows: NDArray[np.int64]) -> Tensor:
        levels = pixels[_send(torch.from_numpy(rows), device)].float()
        return resize(levels, data.shape[1:]).div_(255)

    return ((images(rows), seed) for rows, seed in wanted)


def prefetched(data: Dataset, wanted: Draws, device: torch.device) -> Batches:
    waiting: deque[tuple[Future[Tensor], int]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for rows, seed in wanted:
            waiting.append((pool.submit(data.images, rows), seed))
            if len(waiting) > AHEAD:
                images, own = waiting.popleft()
                yield _send(images.result(), device), own
        yield from ((_send(images.result(), device), own) for images, own in waiting)


def _send(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from pinned memory does not make the host wait for the GPU."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
