"""Calls a user's model as it expects to be called, and leaves it as it was."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vpnb.errors import InputError


def method(model: Any, name: str, kind: str) -> Any:
    """A model's method of this name, or else the model itself."""
    function = getattr(model, name, model)
    if isinstance(model, str) or not callable(function):
        found = type(model).__name__
        raise InputError(f"The {kind} must be a function, a module or a run, not {found}.")
    return function


def owner(function: Any) -> Any:
    """The object behind a method or a partial: `model.encode` is treated as `model` is."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__self__", function)


@contextmanager
def evaluating(*functions: object) -> Iterator[None]:
    """Evaluate without gradients. Every part of a module gets its mode back afterwards."""
    modules = [model for model in map(owner, functions) if isinstance(model, nn.Module)]
    parts = [part for module in modules for part in module.modules()]
    modes = {part: part.training for part in parts if hasattr(part, "training")}  # unless frozen
    try:
        for module in modules:
            with suppress(NotImplementedError):  # an exported module has one mode
                module.eval()
        with torch.no_grad():
            yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def placed(x: Tensor, function: object, device: torch.device | None = None) -> Tensor:
    """x on the device and in the precision of a module's weights; for other callables, `device`."""
    model = owner(function)
    weights = chain(model.parameters(), model.buffers()) if isinstance(model, nn.Module) else ()
    like = next((weight for weight in weights if weight.is_floating_point()), None)
    return x.to(device or x.device) if like is None else x.to(like)


def as_tensor(value: Any, demand: str) -> Tensor:
    """A tensor of a tensor or an array. `demand` begins the error for anything else."""
    if isinstance(value, Tensor):
        return value.detach()
    if hasattr(value, "__array__") and (array := np.array(value)).dtype.kind in "buif":
        return torch.from_numpy(array)
    raise InputError(
        f"{demand}, as a tensor or an array, not {type(value).__name__}. If they are a part of "
        "that, pick them out with a lambda."
    )
