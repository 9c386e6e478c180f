"""A decoder that keeps position and appearance apart, as the palette decoder does colour.

The last step moves the picture that another decoder drew, down and across by the first two latents:

    logits(z)[y, x] = background + drawing(z_rest)[y − s·z₀, x − s·z₁].

Table 11 alone must learn every shape anew at every place, and a short run never gets past blobs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STRIDE = 1 / 6  # of the image's side, for one unit of a latent: three deviations reach the edge
ZOOM = 0.1  # the logarithm of the zoom, for one unit


class MovingDecoder(nn.Module):
    """Codes (N, 2 + the drawing's inputs) to logits (N, C, H, W)."""

    def __init__(self, drawing: nn.Module, channels: int) -> None:
        super().__init__()
        self.drawing, self.background = drawing, nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, codes: Tensor) -> Tensor:
        unzoomed = F.pad(codes[:, :2], (0, 1))
        return self.background + place(self.drawing(codes[:, 2:]), unzoomed)


def place(pictures: Tensor, pose: Tensor) -> Tensor:
    """Square pictures (N, C, H, W), moved down and across and zoomed by a pose (N, 3)."""
    side = pictures.shape[-1]
    pixels = torch.arange(side, device=pose.device) - (side - 1) / 2
    shift, zoom = pose[:, :2, None], pose[:, 2:, None]
    sources = (pixels - STRIDE * side * shift) * (-ZOOM * zoom).exp()
    down, across = (1 - (sources[..., None] - pixels).abs()).relu().split(1, dim=1)
    return down @ pictures @ across.mT
