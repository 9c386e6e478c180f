"""3×3 convolutions with a quarter of the multiplications (Lavin and Gray, 2016), for wide layers.

Each 4×4 tile of the output comes from a 6×6 tile d of the input and the kernel g:

    Y = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A,

and the sum over the input's channels makes the product in the middle 36 matrix products. cuDNN
has this on a GPU, so it is used on a CPU only. Its error is about 10⁻⁵ of the output.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

LEAST_CHANNELS, LEAST_TILES = 64, 128  # below these, the transforms cost more than they save
TILES = 256  # at a time, so that they stay in the cache


def conv3x3(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same as F.conv2d(x, weight, bias, padding=1)."""
    count, _, height, width = x.shape
    wide = min(weight.shape[:2]) >= LEAST_CHANNELS and count * height * width >= 16 * LEAST_TILES
    coarse = x.dtype == torch.bfloat16 or torch.is_autocast_enabled("cpu")  # errors would grow
    if not (x.is_cpu and wide) or height % 4 or width % 4 or coarse:
        return F.conv2d(x, weight, bias, padding=1)
    y = _Convolution.apply(x, weight)
    return y if bias is None else y.add_(bias[:, None, None])


@cache
@torch.inference_mode(False)
def _transforms(dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Aᵀ, G and Bᵀ, each for both axes at once. They evaluate and interpolate polynomials."""
    points = torch.tensor([0, 1, -1, 0.5, -2], dtype=torch.float64)  # and ∞

    def values(terms: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

    matrices = values(4).T, values(3), values(6).inverse().T
    return tuple(torch.kron(m.contiguous(), m.contiguous()).to(dtype) for m in matrices)


def _tiles(x: Tensor, side: int, transform: Tensor) -> Tensor:
    """The transformed tiles (36, tiles, C) of images (N, H, W, C); tiles of 6 overlap."""
    x = F.pad(x, (0, 0, 1, 1, 1, 1)) if side == 6 else x
    tiles = _cut(x, side).reshape(-1, side**2, x.shape[3])
    return _each(transform, tiles).transpose(0, 1)


def _cut(x: Tensor, side: int) -> Tensor:
    return x.unfold(1, side, 4).unfold(2, side, 4).movedim(3, 5)


def _each(transform: Tensor, tiles: Tensor) -> Tensor:
    """A small product for each tile stays in the cache, and is faster than one long one."""
    return torch.bmm(transform.expand(len(tiles), -1, -1), tiles)


def _chunks(x: Tensor) -> tuple[Tensor, ...]:
    return x.permute(0, 2, 3, 1).split(max(1, 16 * TILES // (x.shape[2] * x.shape[3])))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        (outputs, inputs, _, _), (a, g, b) = weight.shape, _transforms(x.dtype)
        kernels = (g @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, inputs, outputs)
        shape = (len(x), outputs, *x.shape[2:])
        y = torch.empty(shape, dtype=x.dtype, memory_format=torch.channels_last)
        for source, target in zip(_chunks(x), _chunks(y), strict=True):
            tiles, products = _cut(target, 4), _tiles(source, 6, b) @ kernels
            tiles.copy_(_each(a, products.transpose(0, 1)).view(tiles.shape))
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """It is made of differentiable steps, since R1 needs a second derivative."""
        (x, weight), (gradient,), of_x, of_weight = ctx.saved_tensors, gradients, None, None
        if ctx.needs_input_grad[0]:
            of_x = _Convolution.apply(gradient, weight.transpose(0, 1).flip(2, 3))
        if ctx.needs_input_grad[1]:
            a, g, b = _transforms(x.dtype)
            total = x.new_zeros(36, *weight.shape[:2])
            for source, target in zip(_chunks(x), _chunks(gradient), strict=True):
                total.baddbmm_(_tiles(target, 4, a.T).mT, _tiles(source, 6, b))
            of_weight = (g.T @ total.flatten(1)).T.reshape(weight.shape)
        return of_x, of_weight
