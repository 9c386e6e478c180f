"""A decoder that keeps position and appearance apart, as the palette decoder does colour.

The last step moves the picture that another decoder drew, down and across by the first two latents:

    logits(z)[y, x] = background + drawing(z_rest)[y − s·z₀, x − s·z₁].

Table 11 alone must learn every shape anew at every place, and a short run never gets past blobs.
"""

import torch
from torch import Tensor, nn

STRIDE = 1 / 6  # of the image's side, for one unit of a latent: three deviations reach the edge


class MovingDecoder(nn.Module):
    """Codes (N, 2 + the drawing's inputs) to logits (N, C, H, W)."""

    def __init__(self, drawing: nn.Module, channels: int) -> None:
        super().__init__()
        self.drawing, self.background = drawing, nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, codes: Tensor) -> Tensor:
        picture = self.drawing(codes[:, 2:])
        down, across = shifts(codes[:, :2], picture.shape[-1]).split(1, dim=1)
        return self.background + down @ picture @ across.mT


def shifts(z: Tensor, side: int) -> Tensor:
    """Matrices (…, side, side) that move a column of pixels, with linear interpolation."""
    pixels = torch.arange(side, device=z.device)
    return (1 - (pixels[:, None] - pixels - STRIDE * side * z[..., None, None]).abs()).relu()
