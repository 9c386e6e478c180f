"""The convolutional networks of Tables 10 to 12, at any image size and width.

At 64 px and width 1 they are the paper's. Each halving of the image drops the innermost 4×4
convolution, and `width` multiplies the channels.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

Shape = tuple[int, int, int]  # (C, H, W)
Activation = type[nn.Module]

LANES = 8  # a CPU works on so many output channels at once, and wastes those that are missing


class ConvNet(nn.Sequential):
    """Images (N, C, H, W) to vectors (N, outputs): the encoder (Table 10) and recognizer (12)."""

    def __init__(
        self,
        image_shape: Shape,
        outputs: int,
        width: float = 1.0,
        activation: Activation = nn.ReLU,
        hidden: int = 256,
    ) -> None:
        channels = _channels(image_shape, width)
        layers: list[nn.Module] = []
        for before, after in pairwise(channels):
            layers += [nn.Conv2d(before, after, 4, stride=2, padding=1), _in_place(activation)]
        height, breadth = (side >> (len(channels) - 1) for side in image_shape[1:])
        super().__init__(
            *layers,
            nn.Flatten(),
            nn.Linear(channels[-1] * height * breadth, hidden),
            activation(),
            nn.Linear(hidden, outputs),
        )
        self.apply(initialize)


class Decoder(nn.Sequential):
    """Codes (N, inputs) to the logits of square images whose side is a power of two (Table 11)."""

    def __init__(
        self, inputs: int, image_shape: Shape, width: float = 1.0, activation: Activation = nn.ReLU
    ) -> None:
        channels = _channels(image_shape, width)[::-1]
        layers: list[nn.Module] = []
        for before, after in pairwise(channels):
            layers += [_in_place(activation) if layers else activation(), Double(before, after)]
        super().__init__(
            nn.Linear(inputs, 128),
            activation(),
            nn.Linear(128, channels[0] * 4 * 4),
            ToMaps(),
            *layers,
        )
        self.apply(initialize)


class Double(nn.ConvTranspose2d):
    """A transposed 4×4 convolution of stride 2, which doubles the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not x.is_cpu or self.bias is None:
            return super().forward(x)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        return _Transposed.apply(x.to(dtype), self.weight.to(dtype), self.bias.to(dtype))


class _Transposed(torch.autograd.Function):
    """The same values and gradients from plain convolutions, which a CPU computes faster."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        if len(bias) >= LANES:
            return F.conv_transpose2d(x, weight, bias, stride=2, padding=1)
        # For few channels, one convolution makes each 2×2 block of the output at once.
        taps = weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4).permute(3, 5, 1, 0, 2, 4)
        blocks = F.conv2d(x, taps.flatten(0, 2), bias.repeat(4), padding=1)
        rows = blocks.permute(0, 2, 3, 1).unflatten(3, (2, -1)).transpose(2, 3)
        whole = rows.reshape(len(x), 2 * x.shape[2] + 2, 2 * x.shape[3] + 2, -1)
        return whole[:, 1:-1, 1:-1].permute(0, 3, 1, 2).clone(memory_format=torch.channels_last)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), (gradient,) = ctx.saved_tensors, gradients
        of_x = F.conv2d(gradient, weight, stride=2, padding=1)
        of_weight = conv2d_weight(gradient, weight.shape, x, stride=2, padding=1)
        return of_x, of_weight, gradient.sum((0, 2, 3))


class ToMaps(nn.Module):
    """Vectors to 4×4 maps, laid out channels-last, in which convolutions are fastest."""

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(1, (4, 4, -1)).permute(0, 3, 1, 2)


def channels_last(network: nn.Module) -> None:
    """Lay its weights out as convolutions are fastest."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _in_place(activation: Activation) -> nn.Module:
    """A ReLU's gradient needs only its output, so it can overwrite its input."""
    return nn.ReLU(inplace=True) if activation is nn.ReLU else activation()


def _channels(image_shape: Shape, width: float) -> list[int]:
    """The channels at each resolution, from the image's down to about 4×4."""
    channels, side = [image_shape[0]], min(image_shape[1:])
    while side > 4:
        channels.append(max(1, round(width * (32 if len(channels) < 3 else 64))))
        side //= 2
    return channels


@torch.no_grad()
def initialize(layer: nn.Module) -> None:
    """He-normal convolutions, Glorot dense layers and zero biases, as in the authors' code."""
    if isinstance(layer, nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
    elif isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.kaiming_normal_(layer.weight)
    else:
        return
    if layer.bias is not None:
        layer.bias.zero_()
