"""Keeps denormal numbers out of training. Many CPUs take twice as long over a step that has some.

torch's own switch for them holds for one thread alone.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

TINY = 1e-25  # far enough above the denormals that its products are seldom among them


@torch.no_grad()
def flush(tensors: Iterable[Tensor]) -> None:
    """Set their tiny values to zero, as of idle units, which weight decay takes ever lower."""
    for tensor in filter(torch.is_floating_point, tensors):
        tensor.masked_fill_(tensor.abs() < TINY, 0)


def flushing_gradient(logits: Tensor) -> Tensor:
    """The same logits. Those that are far from zero get a tiny gradient, which is set to zero."""
    if logits.requires_grad and logits.is_cpu:
        logits.register_hook(lambda gradient: F.hardshrink(gradient, TINY))
    return logits
