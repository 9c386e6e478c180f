"""Computing in bfloat16. Only convolutions, and the maps between them, take it.

Weights, dense layers and all that a network returns stay float32, and so do codes, KL terms and
losses.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from vpnb.devices import has_bfloat16
from vpnb.nn import critics, style
from vpnb.nn.conv import ConvNet, Decoder

NEED_FLOAT32 = (nn.Linear, style.Dense, critics.GroupDeviation)
END_IN_A_CONVOLUTION = (Decoder, style.StyleGenerator)


@contextmanager
def computing_in(precision: str, networks: nn.Module, device: torch.device) -> Iterator[None]:
    """Have these networks' convolutions compute in `bfloat16`, or leave them in `float32`."""
    modules = [*networks.modules()] if precision == "bfloat16" else []
    # In our networks the maps stay in bfloat16 from one convolution to the next.
    chained = {layer for net in modules if isinstance(net, ConvNet | Decoder) for layer in net}
    with bfloat16_kernels(device) if modules else nullcontext(), ExitStack() as stack:
        for module in modules:
            if is_stock := isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                stack.enter_context(_autocasting(module, device))
            if isinstance(module, style.Conv):  # which follows the type of its input
                stack.enter_context(module.register_forward_pre_hook(_lower_input))
            if isinstance(module, NEED_FLOAT32):
                stack.enter_context(module.register_forward_pre_hook(_widen_inputs))
            if isinstance(module, END_IN_A_CONVOLUTION) or (is_stock and module not in chained):
                stack.enter_context(module.register_forward_hook(_widen_output))
        yield


def _lower_input(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return inputs[0].bfloat16(), *inputs[1:]


def _widen_inputs(_: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(_widen, inputs))


def _widen_output(_: nn.Module, inputs: object, output: Any) -> Any:
    return _widen(output)


def _widen(value: Any) -> Any:
    return value.float() if _is_low(value) else value


def _is_low(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype == torch.bfloat16


@contextmanager
def _autocasting(layer: nn.Module, device: torch.device) -> Iterator[None]:
    vars(layer)["forward"] = torch.autocast(device.type, torch.bfloat16)(layer.forward)
    try:
        yield
    finally:
        del layer.forward


def bfloat16_kernels(device: torch.device) -> AbstractContextManager[object]:
    """Where a CPU lacks the instructions, torch's own stand-ins are seven times slower."""
    return _Emulation() if device.type == "cpu" and not has_bfloat16(device) else nullcontext()


class _Emulation(TorchDispatchMode):
    """Convolves as those instructions do: it adds up in float32, and rounds the result."""

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        aten, kwargs = torch.ops.aten, kwargs or {}
        if func is aten.convolution.default and _is_low(args[0]):
            return func(*map(_widen, args), **kwargs).bfloat16()
        if func is aten.convolution_backward.default and _is_low(args[0]):
            gradients = func(*map(_widen, args), **kwargs)
            return tuple(None if each is None else each.bfloat16() for each in gradients)
        return func(*args, **kwargs)
