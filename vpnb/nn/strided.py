"""4×4 convolutions of stride 2, and their transposes, by the routes that are fastest on a CPU.

Each is the other's adjoint, so three operations give both with all their gradients. The values are
those of torch's own layers, which are what runs on any other device.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

LANES = 8  # a CPU works on so many output channels at once, and wastes those that are missing


class Halve(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        even = not (x.shape[-1] % 2 or x.shape[-2] % 2)
        if x.is_cpu and even and x.requires_grad and x.ndim == 4 and self.in_channels < LANES:
            return _Strided.apply(x, *_weights(self, x), _down)
        return _down(x, *_weights(self, x))


class Double(nn.ConvTranspose2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if x.is_cpu:
            return _Strided.apply(x, *_weights(self, x), _up)
        return F.conv_transpose2d(x, *_weights(self, x), stride=2, padding=1)


def _weights(layer: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """A layer computes in the type of its input."""
    return layer.weight.to(x.dtype), layer.bias.to(x.dtype)


class Tape:
    """Saves a decoder pass when the discrete code is chosen.

    Each category is tried on the whole batch without gradients, and the outputs are kept. The pass
    that needs gradients then copies each row from the trial of its chosen category.
    """

    def __init__(self) -> None:
        self.outputs: dict[Double, list[Tensor]] = {}
        self.choice: Tensor | None = None  # each row's trial, (N,); set it before the last pass

    def __call__(self, layer: nn.Module, x: Tensor) -> Tensor:
        if not (isinstance(layer, Double) and x.is_cpu):
            return layer(x)
        if self.choice is None:
            self.outputs.setdefault(layer, []).append(y := layer(x))
            return y
        chosen, *others = self.outputs.pop(layer)
        for trial, other in enumerate(others, 1):
            rows = torch.nonzero(self.choice == trial)[:, 0]
            chosen.movedim(1, 3).index_copy_(0, rows, other.movedim(1, 3).index_select(0, rows))
        return _Strided.apply(x, layer.weight, layer.bias, lambda *_: chosen.detach())


def _down(large: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return F.conv2d(large, weight, bias, stride=2, padding=1)


def _up(small: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The transposed convolution. For few channels, a plain one makes each 2×2 block at once."""
    (count, _, height, width), channels = small.shape, weight.shape[1]
    if channels >= LANES:
        return F.conv_transpose2d(small, weight, bias, stride=2, padding=1)
    taps = weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4).permute(3, 5, 1, 0, 2, 4)
    blocks = F.conv2d(
        small, taps.flatten(0, 2), None if bias is None else bias.repeat(4), padding=1
    )
    rows = blocks.permute(0, 2, 3, 1).flatten(3).unflatten(3, (2, -1)).transpose(2, 3)
    whole = rows.reshape(count, 2 * height + 2, 2 * width + 2, channels)
    return whole[:, 1:-1, 1:-1].permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)


def _laid_out(maps: Tensor) -> Tensor:
    """One channel fits either layout, and torch takes the one with the slow weight gradient.

    Runs in float32 must keep their bits, and only AVX2 is known to round both layouts alike.
    """
    free = maps.dtype == torch.bfloat16 or torch.backends.cpu.get_cpu_capability() == "AVX2"
    return maps.clone(memory_format=torch.channels_last) if free and maps.shape[1] == 1 else maps


class _Strided(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, compute: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.up = compute is not _down
        return compute(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (x, weight), (gradient,) = ctx.saved_tensors, gradients
        x, weight = x.to(gradient), weight.to(gradient)  # they may differ in bfloat16
        large, small = (gradient, x) if ctx.up else (x, gradient)
        of_weight = conv2d_weight(_laid_out(large), weight.shape, small, stride=2, padding=1)
        return (
            (_down if ctx.up else _up)(gradient, weight),
            of_weight,
            gradient.sum((0, 2, 3)),
            None,
        )
