"""A decoder that paints a scene and then puts it in its place.

Each of M latents chooses one colour, and together they say how much of each colour every pixel
takes. Three more move the painting down and across, and zoom it, over a flat background:

    logits(z) = background + place(Σₘ softmax(layout(z))ₘ · colourₘ(zₘ), pose).

A colour that follows one latent alone favours one latent for each surface's hue, and a shape that
is placed need not be learnt anew at every place. Nothing here knows what the pictures show.
"""

import torch
from torch import Tensor, nn

from vpnb.nn.conv import Decoder, Shape
from vpnb.nn.moving import place
from vpnb.nn.palette import GAIN

POSE = 3  # down, across and zoom
FREQUENCY = 1.8  # a circle, as of hues or of angles, closes over 3.5 deviations of a latent


class SceneDecoder(nn.Module):
    """A pose (N, 3) and latents (N, M) to logits (N, C, H, W). Only those in `used` (M,) count."""

    def __init__(self, latents: int, image_shape: Shape, width: float) -> None:
        super().__init__()
        channels, *sides = image_shape
        self.layout = Decoder(3 * latents, (latents, sides[0], sides[1]), width, nn.SiLU)
        self.colours = nn.Sequential(
            nn.Conv1d(3 * latents, 32 * latents, 1, groups=latents),
            nn.SiLU(),
            nn.Conv1d(32 * latents, channels * latents, 1, groups=latents),
        )
        self.background = nn.Parameter(torch.zeros(channels, 1, 1))
        self.reach = nn.Parameter(torch.zeros(POSE))  # how far a unit of each pose latent goes

    def forward(self, pose: Tensor, z: Tensor, used: Tensor) -> Tensor:
        waves = torch.stack([z, (FREQUENCY * z).cos(), (FREQUENCY * z).sin()], dim=2)
        waves = (waves * used[:, None]).flatten(1)
        colours = GAIN * self.colours(waves[:, :, None]).view(*z.shape, -1)
        layout = self.layout(waves)
        shares = layout.flatten(2).contiguous().softmax(1)
        painting = (colours.mT @ shares).unflatten(2, layout.shape[2:])
        return self.background + place(painting, pose * (5 * self.reach).exp())
