"""The backbone that every autoencoder here shares: the networks of Tables 10 to 12.

A method adds its `loss`, so two methods differ in nothing else.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.models import recipes
from vpnb.models.contract import Figures
from vpnb.nn.conv import ConvNet, Decoder, Shape, channels_last
from vpnb.nn.moving import MovingDecoder
from vpnb.nn.palette import PaletteDecoder
from vpnb.nn.tiny import flushing_gradient
from vpnb.values import Count, Latents, Weight, Whole, Width
from vpnb.variation import small_vp_loss

ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU}


class Backbone(nn.Module):
    """An encoder, a decoder and the VP loss. docs/reference.md describes the settings."""

    training_only: tuple[str, ...] = ("vp",)
    recipe = staticmethod(recipes.baseline)
    vp_scale = 2.0  # the deviation of the step δ
    categories = 0  # the values of a discrete code, which the decoder takes after z
    input_shift: Tensor
    output_shift: Tensor

    def __init__(
        self,
        image_shape: Shape,
        latent_dim: Latents = 10,
        width: Width = 1.0,
        activation: Literal["relu", "silu"] = "relu",
        centre: bool = False,
        colour_latents: Whole = 0,
        movable: bool = False,
        weight_decay: Weight = 0.0,
        vp_weight: Weight = 0.0,
        vp_pairs: Count = 64,
        vp_width: Width = 1.0,
        vp_noise: Weight = 0.0,
        vp_logits: bool = False,
    ) -> None:
        super().__init__()
        self.latent_dim, self.centre, self.weight_decay = latent_dim, centre, weight_decay
        self.vp_weight, self.vp_pairs, self.vp_logits = vp_weight, vp_pairs, vp_logits
        features, codes = self.sizes()
        drawing_latents = codes - 2 if movable else codes
        if colour_latents >= drawing_latents:
            raise InputError(
                f"latent_dim ({latent_dim}) must be above colour_latents ({colour_latents}), and "
                "by two more if movable is true, or no latent is left for the layout."
            )
        inputs, layer = drawing_latents + self.categories, ACTIVATIONS[activation]
        self.encoder = ConvNet(image_shape, features, width, layer)
        drawing = (
            PaletteDecoder(inputs, colour_latents, image_shape, width, layer)
            if colour_latents
            else Decoder(inputs, image_shape, width, layer)
        )
        self.decoder = MovingDecoder(drawing, image_shape[0]) if movable else drawing
        self.register_buffer("input_shift", torch.zeros(1, *image_shape))
        self.register_buffer("output_shift", torch.zeros(1, *image_shape))
        self.vp = None
        if vp_weight:
            self.vp = small_vp_loss(
                latent_dim, image_shape, vp_width, vp_noise, layer, self.vp_scale
            )
        channels_last(self)

    def sizes(self) -> tuple[int, int]:
        """The encoder's outputs and the decoder's inputs."""
        return self.latent_dim, self.latent_dim

    def optimizers(self, lr: float) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.parameters(), lr, weight_decay=self.weight_decay, fused=True)]

    def before_training(self, images: Tensor) -> None:
        """With `centre`, work relative to the mean image, so that no steps go into learning it."""
        if not self.centre:
            return
        self.input_shift.copy_(images.mean(0))
        if isinstance(self.decoder, Decoder):  # a palette's colours must mean the same everywhere
            self.output_shift.copy_(images.mean(0).logit(eps=0.01))
        elif isinstance(self.decoder, MovingDecoder):
            self.decoder.background.data[:, 0, 0] = images.mean((0, 2, 3)).logit(eps=0.01)

    def features(self, images: Tensor) -> Tensor:
        """The encoder's outputs for images in [0, 1]."""
        return self.encoder(images - self.input_shift)

    def logits(self, z: Tensor, category: Tensor | None = None) -> Tensor:
        """Logits (N, C, H, W) of codes (N, K) and, if they are in use, categories (N,)."""
        one_hot = z.new_zeros(len(z), self.categories)
        if category is not None:
            one_hot.scatter_(1, category[:, None], 1)
        return flushing_gradient(self.decoder(torch.cat([z, one_hot], dim=1)) + self.output_shift)

    def vp_loss(
        self,
        z: Tensor,
        logits: Tensor | None = None,
        category: Tensor | None = None,
        among: Tensor | None = None,
    ) -> Tensor:
        """The VP loss of the batch's first codes, whose logits may be given. It is 0 at α = 0."""
        if self.vp is None:
            return z.new_zeros(())
        pairs = ranks.share(self.vp_pairs)
        category = None if category is None else category[:pairs]
        shown = nn.Identity() if self.vp_logits else torch.sigmoid
        return self.vp(
            lambda codes: shown(self.logits(codes, category)),
            z[:pairs],
            first=None if logits is None else shown(logits[:pairs]),
            among=among,
        )

    def logged(self, vp: Tensor, **others: Tensor) -> Figures:
        """The terms of a loss, with the VP loss if it is in use."""
        return others | {"vp": vp} if self.vp else others

    def generate(self, z: Tensor) -> Tensor:
        return self.logits(z).sigmoid()


def reconstruction_loss(logits: Tensor, images: Tensor) -> Tensor:
    """The Bernoulli negative log-likelihood, summed over pixels, (N,)."""
    return F.softplus(logits).addcmul_(logits, images, value=-1).sum((1, 2, 3))
