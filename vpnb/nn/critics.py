"""A GAN's networks from images to vectors: its discriminator and its recognizer."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.nn.conv import Shape
from vpnb.nn.style import Blur, Conv, Dense


class Residual(nn.Module):
    """Halves the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        down = Blur(inputs, padding=2), Conv(inputs, outputs, stride=2, padding=0)
        self.main = nn.Sequential(Conv(inputs, inputs), *down)
        self.blur, self.skip = (
            Blur(inputs, padding=1),
            nn.Parameter(torch.randn(outputs, inputs, 1, 1)),
        )

    def forward(self, x: Tensor) -> Tensor:
        skip = F.conv2d(self.blur(x), (self.skip / math.sqrt(x.shape[1])).to(x.dtype), stride=2)
        return (self.main(x) + skip) / math.sqrt(2)


class GroupDeviation(nn.Module):
    """Adds a channel that tells how much each run of `group` images varies, to expose collapse."""

    def __init__(self, group: int = 4) -> None:
        super().__init__()
        self.group = group

    def forward(self, x: Tensor) -> Tensor:
        groups = x.unflatten(0, (-1, math.gcd(self.group, len(x))))
        spread = (groups - groups.mean(1, keepdim=True)).square().mean(1).add(1e-8).sqrt()
        each = spread.mean((1, 2, 3)).repeat_interleave(groups.shape[1])
        return torch.cat([x, each[:, None, None, None].expand_as(x[:, :1])], dim=1)


def _channels(side: int, width: float) -> int:
    """The authors' rule, with a floor for narrow networks on large images."""
    return max(8, math.ceil(width * 1024 / side))


def residual(shape: Shape, outputs: int, width: float) -> nn.Sequential:
    """StyleGAN2's discriminator."""
    sides = [shape[1] >> level for level in range(shape[1].bit_length() - 2)]
    channels = [_channels(side, width) for side in sides]
    hidden = math.ceil(width * 512)
    return nn.Sequential(
        Conv(shape[0], channels[0], 1),
        *(Residual(before, after) for before, after in pairwise(channels)),
        GroupDeviation(),
        Conv(channels[-1] + 1, channels[-1]),
        nn.Flatten(),
        Dense(16 * channels[-1], hidden),
        Dense(hidden, outputs, active=False),
    )


def strided(shape: Shape, outputs: int, width: float) -> nn.Sequential:
    """A 4×4 convolution of stride 2 in place of each residual block: several times cheaper."""
    sides = [shape[1] >> level for level in range(1, shape[1].bit_length() - 2)]
    channels = [shape[0], *(_channels(side, width) for side in sides)]
    hidden = math.ceil(width * 512)
    return nn.Sequential(
        *(Conv(before, after, 4, stride=2) for before, after in pairwise(channels)),
        GroupDeviation(),
        nn.Flatten(),
        Dense(16 * (channels[-1] + 1), hidden),
        Dense(hidden, outputs, active=False),
    )


CRITICS = {"residual": residual, "strided": strided}
