"""What the VAEs share: the networks of Tables 10 to 12, and the terms of their losses.

An encoder gives the posterior q(z | x), a Gaussian, and a decoder the logits of p(x | z). Each
method's `loss` adds up `reconstruction_loss`, `kl_divergence` and `vp_loss` in its own way.
"""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.models.contract import Figures
from vpnb.nn.conv import ConvNet, Decoder, Shape, channels_last
from vpnb.nn.moving import MovingDecoder
from vpnb.nn.palette import PaletteDecoder
from vpnb.values import Count, Latents, Weight, Whole, Width
from vpnb.variation import VPLoss

ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU}


class VAE(nn.Module):
    """A VAE without its loss. docs/reference.md describes the settings."""

    training_only: tuple[str, ...] = ("vp",)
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
        drawing_latents = latent_dim - 2 if movable else latent_dim
        if colour_latents >= drawing_latents:
            raise InputError(
                f"latent_dim ({latent_dim}) must be above colour_latents ({colour_latents}), and "
                "by two more if movable is true, or no latent is left for the layout."
            )
        inputs, layer = drawing_latents + self.categories, ACTIVATIONS[activation]
        self.encoder = ConvNet(image_shape, 2 * latent_dim, width, layer)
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
            hidden = math.ceil(256 * vp_width)
            recognizer = ConvNet(image_shape, latent_dim, vp_width, layer, hidden)
            self.vp = VPLoss(
                latent_dim, image_shape, noise=vp_noise, value_range=None, recognizer=recognizer
            )
        channels_last(self)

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

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of q(z | x), each (N, K)."""
        mean, spread = self.encoder(images - self.input_shift).chunk(2, dim=1)
        return mean, F.softplus(spread) + 1e-6

    def logits(self, z: Tensor, category: Tensor | None = None) -> Tensor:
        """Logits (N, C, H, W) of codes (N, K) and, if they are in use, categories (N,)."""
        one_hot = z.new_zeros(len(z), self.categories)
        if category is not None:
            one_hot.scatter_(1, category[:, None], 1)
        return self.decoder(torch.cat([z, one_hot], dim=1)) + self.output_shift

    def vp_loss(
        self, z: Tensor, logits: Tensor, category: Tensor | None = None, among: Tensor | None = None
    ) -> Tensor:
        """The VP loss of the batch's first codes, whose logits are given. At α = 0 it is zero."""
        if self.vp is None:
            return z.new_zeros(())
        pairs = ranks.share(self.vp_pairs)
        category = None if category is None else category[:pairs]
        shown = nn.Identity() if self.vp_logits else torch.sigmoid
        return self.vp(
            lambda codes: shown(self.logits(codes, category)),
            z[:pairs],
            first=shown(logits[:pairs]),
            among=among,
        )

    def figures(self, kl: Tensor, vp: Tensor, **others: Tensor) -> Figures:
        """The terms of a loss as they are logged, with the KL (K,) of each latent by itself."""
        terms = others | {"vp": vp} if self.vp else others
        return terms | {f"kl_{j}": value for j, value in enumerate(kl)}

    def encode(self, images: Tensor) -> Tensor:
        return self.posterior(images)[0]

    def generate(self, z: Tensor) -> Tensor:
        return self.logits(z).sigmoid()

    def latent_kl(self, images: Tensor) -> Tensor:
        """The KL of each image's posterior from the prior, for each column of `encode`'s codes."""
        return kl_divergence(*self.posterior(images))


def categories(model: nn.Module) -> int:
    """The number of values of a model's discrete code, which is its codes' last column, or 0."""
    return model.categories if isinstance(model, VAE) else 0


def reconstruction_loss(logits: Tensor, images: Tensor) -> Tensor:
    """The Bernoulli negative log-likelihood, summed over pixels, (N,)."""
    return F.softplus(logits).addcmul_(logits, images, value=-1).sum((1, 2, 3))


def kl_divergence(mean: Tensor, std: Tensor) -> Tensor:
    """KL(N(mean, std²) ‖ N(0, 1)) of each image and latent, (N, K)."""
    return (mean.square() + std.square() - 1) / 2 - std.log()


def scheduled(schedule: float | str, progress: float) -> float:
    """A number, or the value on a geometric path through evenly spaced stops, as "8 to 4 to 2"."""
    stops = [float(stop) for stop in str(schedule).split(" to ")]
    leg, along = divmod(progress * (len(stops) - 1), 1)
    start = stops[int(leg)]
    return start * (stops[int(leg) + 1] / start) ** along if along else start
