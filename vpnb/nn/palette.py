"""A decoder that keeps colour and layout apart, which a small network cannot learn in minutes.

The first few latents choose a palette of M colours. The others, through the decoder of Table 11,
say how much of each colour every pixel takes:

    logits(z)[pixel] = Σₘ softmax(layout(z_rest)[pixel])ₘ · palette(z_first)ₘ.

Table 11 alone must learn the product of a shape and its colour through additions. In a short run it
settles for latents whose meaning depends on the hues. Nothing here knows which surface is which.
"""

from torch import Tensor, nn

from vpnb.nn.conv import Activation, Decoder, Shape, initialize

COLOURS = 8
GAIN = 4  # saturated colours have large logits


class PaletteDecoder(nn.Module):
    """Codes (N, inputs) to logits (N, C, H, W)."""

    def __init__(
        self,
        inputs: int,
        colour_latents: int,
        image_shape: Shape,
        width: float,
        activation: Activation,
    ) -> None:
        super().__init__()
        self.colour_latents, self.image_shape = colour_latents, image_shape
        self.palette = nn.Sequential()
        for before in (colour_latents, 128, 128):
            self.palette.extend([nn.Linear(before, 128), activation()])
        self.palette.append(nn.Linear(128, image_shape[0] * COLOURS)).apply(initialize)
        self.layout = Decoder(
            inputs - colour_latents, (COLOURS, *image_shape[1:]), width, activation
        )

    def forward(self, codes: Tensor) -> Tensor:
        palette = GAIN * self.palette(codes[:, : self.colour_latents]).unflatten(1, (-1, COLOURS))
        shares = self.layout(codes[:, self.colour_latents :]).flatten(2).contiguous().softmax(1)
        return (palette @ shares).unflatten(2, self.image_shape[1:])
