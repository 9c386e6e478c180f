"""The convolutional networks of Tables 10 to 12, at any image size and width.

At 64 px and width 1 they are the paper's. Each halving of the image drops the innermost 4×4
convolution, and `width` multiplies the channels.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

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
    """A transposed 4×4 convolution of stride 2, which doubles the resolution.

    To few channels a CPU computes it slowly. A plain convolution that makes each 2×2 block of the
    output at once gives the same values faster.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not x.is_cpu or self.out_channels >= LANES or self.bias is None:
            return super().forward(x)
        taps = self.weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4)
        weight = taps.permute(1, 3, 5, 0, 2, 4).flatten(0, 2)
        blocks = F.conv2d(x, weight, self.bias.repeat_interleave(4), padding=1)
        return F.pixel_shuffle(blocks, 2)[:, :, 1:-1, 1:-1]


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
