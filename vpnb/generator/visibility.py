"""What a person can see of a change in an image, and so which latents are live.

A change counts as far as it exceeds four grey levels of 255, with the image reduced to 32 px. A
latent is live if what is left of its change has a root mean square of one grey level, and a
twentieth of the strongest latent's.
"""

from torch import Tensor
from torch.nn import functional as F

from vpnb.data.dataset import resize

UNSEEN, LIVE = 4.0, 1.0  # grey levels
LIVE_SHARE = 0.05
SIDE = 32


def reduced(images: Tensor, side: int = SIDE) -> Tensor:
    """Images (N, C, H, W) with at most so many pixels on their shorter side."""
    scale = min(1, side / min(images.shape[2:]))
    return resize(images, tuple(round(scale * length) for length in images.shape[2:]))


def visible(difference: Tensor) -> Tensor:
    """A difference of images, in grey levels, less what nobody would notice."""
    return F.softshrink(difference, UNSEEN)


def visible_square(difference: Tensor) -> Tensor:
    """The mean square (N,) of what is visible of differences (N, C, H, W) in grey levels."""
    return visible(reduced(difference)).square().mean((1, 2, 3))


def are_live(squares: Tensor) -> Tensor:
    """Which latents are live (K,), from the mean of `visible_square` over each one's pairs."""
    changes = squares.clamp(min=0).sqrt()
    return changes >= max(LIVE, LIVE_SHARE * float(changes.max()))
