"""The layers of StyleGAN2 (Karras et al., 2020), from their mathematics, and the style generator.

Weights are stored as N(0, 1) and scaled by 1/√fan-in when used, so that all learn at one rate. The
activation is √2 · leaky ReLU(0.2); the √2 goes into the weights and the bias, where it costs less.
A convolution computes in the type of its input.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.nn.layouts import CONSTANT, Layer

SLOPE, GAIN = 0.2, math.sqrt(2)


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, active: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.active, self.gain = active, GAIN if active else 1.0

    def forward(self, x: Tensor) -> Tensor:
        scale = self.gain / math.sqrt(x.shape[1])
        y = torch.addmm(self.bias, x, self.weight.T, beta=self.gain, alpha=scale)
        return F.leaky_relu_(y, SLOPE) if self.active else y


class Conv(nn.Module):
    """A convolution that keeps the size of its input, or divides it by the stride."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        *,
        stride: int = 1,
        padding: int | None = None,
        active: bool = True,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.stride, self.padding = stride, (kernel - 1) // 2 if padding is None else padding
        self.active, self.gain = active, GAIN if active else 1.0
        self.scale = self.gain / math.sqrt(inputs * kernel**2)

    def forward(self, x: Tensor) -> Tensor:
        return self.activate(self.linear(x))

    def linear(self, x: Tensor) -> Tensor:
        weight, bias = (self.weight * self.scale).to(x.dtype), (self.bias * self.gain).to(x.dtype)
        return F.conv2d(x, weight, bias, self.stride, self.padding)

    def shift(self, x: Tensor) -> Tensor:
        return _for_maps(self.gain * self.bias[None], x)

    def activate(self, y: Tensor) -> Tensor:
        return F.leaky_relu_(y, SLOPE) if self.active else y


def _for_maps(values: Tensor, maps: Tensor) -> Tensor:
    """One value a channel, (N, C), in the type of these maps and in a shape that spreads over them.

    A CPU takes 32 bfloat16 values at once, and fewer one by one, which is 20 times slower. So for
    fewer channels the values are repeated along a whole row.
    """
    values = values[:, :, None, None].to(maps.dtype)
    if maps.is_cpu and maps.dtype == torch.bfloat16 and maps.shape[1] < 32:
        return values.expand(-1, -1, 1, maps.shape[3]).contiguous(memory_format=torch.channels_last)
    return values


class Blur(nn.Module):
    """The low-pass filter [1, 3, 3, 1] / 8, along both axes."""

    taps: Tensor

    def __init__(self, channels: int, padding: int, gain: float = 1) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 3, 3, 1]) / 8
        self.register_buffer("taps", (gain * taps.outer(taps)).repeat(channels, 1, 1, 1), False)
        self.padding = padding

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.taps.to(x.dtype), padding=self.padding, groups=len(self.taps))


class UpConv(Conv):
    """A transposed convolution of stride 2, and a blur that makes up for the zeros it puts in."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.blur = Blur(outputs, padding=1, gain=4)

    def linear(self, x: Tensor) -> Tensor:
        weight = (self.weight * self.scale).transpose(0, 1).to(x.dtype)
        y = self.blur(F.conv_transpose2d(x, weight, stride=2))
        return y.add_(self.shift(y))


class NoisyConv(Conv):
    """Adds one map of noise to all channels. It is always the same, unless it is `fresh_noise`."""

    frozen: Tensor

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs, outputs)
        self.strength = nn.Parameter(torch.zeros(()))
        self.register_buffer("frozen", torch.randn(size, size))

    def forward(self, x: Tensor, fresh_noise: bool = False) -> Tensor:
        shape = (len(x), 1, *self.frozen.shape)
        noise = torch.randn(shape, device=x.device) if fresh_noise else self.frozen
        return self.activate(self.linear(x).add_((self.gain * self.strength * noise).to(x.dtype)))


class ModulatedConv(Conv):
    """Each sample has weights w′ᵢⱼ = sⱼ wᵢⱼ / ‖s wᵢ‖, where s = 1 + affine(z).

    Scaling the input by s and the output by 1 / ‖s wᵢ‖ does the same with one shared convolution.
    """

    def __init__(self, inputs: int, outputs: int, latents: int) -> None:
        super().__init__(inputs, outputs)
        self.affine = Dense(latents, inputs, active=False)

    def forward(self, x: Tensor, z: Tensor) -> Tensor:  # type: ignore[override]
        style, weight = self.affine(z) + 1, self.weight * (self.scale / self.gain)
        norm = (style.square() @ weight.square().sum((2, 3)).T + 1e-8).rsqrt()
        y = F.conv2d(x * _for_maps(style, x), weight.to(x.dtype), padding=1)
        return self.activate(self.shift(y).addcmul(y, _for_maps(self.gain * norm, y)))


class StyleGenerator(nn.Module):
    """Codes (N, K) to images in about [−1, 1]. Each modulated layer takes the next latents.

    With `linear_end` the last layer has no activation, whose kinks can show as thin outlines.
    """

    def __init__(
        self, layers: list[Layer], channels: int, width: float = 1.0, linear_end: bool = False
    ) -> None:
        super().__init__()
        before, size = math.ceil(width * CONSTANT), 4
        self.constant = nn.Parameter(torch.randn(1, before, size, size))
        self.split = [layer.latents for layer in layers]
        self.layers = nn.ModuleList()
        for kind, full, latents in layers:
            after, size = math.ceil(width * full), size * (2 if kind == "U" else 1)
            if kind == "M":
                layer: Conv = ModulatedConv(before, after, latents)
            elif kind == "N":
                layer = NoisyConv(before, after, size)
            else:
                layer = (UpConv if kind == "U" else Conv)(before, after)
            self.layers.append(layer)
            before = after
        layer.active = not linear_end
        self.to_image = Conv(before, channels, 1, active=False)

    def forward(self, z: Tensor, fresh_noise: bool = False) -> Tensor:
        """With `fresh_noise` every image gets noise of its own; without, the noise is frozen."""
        x: Tensor = self.constant  # one for the whole batch, until a latent or noise spreads it
        for layer, latents in zip(self.layers, z.split(self.split, dim=1), strict=True):
            if isinstance(layer, ModulatedConv):
                x = layer(x, latents)
            elif isinstance(layer, NoisyConv):
                x = layer(x.expand(len(z), -1, -1, -1), fresh_noise)
            else:
                x = layer(x)
        return self.to_image(x)
