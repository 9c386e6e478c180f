"""Seeded random numbers for code that draws from the global generators."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def seeded(*keys: int) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python, and put their states back after."""
    with ExitStack() as stack:
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            stack.callback(generator.set_state, generator.get_state())
        if torch.backends.mps.is_available():
            stack.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        stack.callback(random.setstate, random.getstate())
        reseed(*keys)
        yield


def reseed(*keys: int) -> None:
    """Seed them anew, inside `seeded`."""
    seed = int(np.random.default_rng(keys).integers(2**63))
    # torch.manual_seed would also reseed CUDA devices that are first used later.
    for generator in (torch.default_generator, *torch.cuda.default_generators):
        generator.manual_seed(seed)
    if torch.backends.mps.is_available():
        torch.mps.manual_seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    random.seed(seed)
