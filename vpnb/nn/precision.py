"""Computing in bfloat16. Only convolutions, and the maps between them, take it.

Weights, dense layers and all that a network returns stay float32, and so do codes, KL terms and
losses.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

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
    with ExitStack() as stack:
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
    return value.float() if getattr(value, "dtype", None) == torch.bfloat16 else value


@contextmanager
def _autocasting(layer: nn.Module, device: torch.device) -> Iterator[None]:
    vars(layer)["forward"] = torch.autocast(device.type, torch.bfloat16)(layer.forward)
    try:
        yield
    finally:
        del layer.forward
