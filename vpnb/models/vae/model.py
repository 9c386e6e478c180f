"""The VAE's networks.

For an image x, a code z ~ q(z | x) and a category c, the loss is

    −log p(x | z, c) + Σⱼ βⱼ KL(q(zⱼ | x) ‖ N(0, 1)) + γ · TC + α · VP.

The category has no encoder: each image takes the one under which it is reconstructed best.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.models.base import Model
from vpnb.models.vae.settings import VAESettings
from vpnb.nn.conv import ConvNet, Decoder, Shape, channels_last
from vpnb.nn.moving import MovingDecoder
from vpnb.nn.palette import PaletteDecoder
from vpnb.nn.strided import Tape

ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU}


class VAE(Model):
    """The encoder and decoder of Tables 10 and 11."""

    has_posterior = True
    input_shift: Tensor
    output_shift: Tensor

    def __init__(self, settings: VAESettings, image_shape: Shape) -> None:
        super().__init__()
        self.image_shape = image_shape
        self.latent_dim, self.categories = settings.latent_dim, settings.categories
        layers = settings.width, ACTIVATIONS[settings.activation]
        self.encoder = ConvNet(image_shape, 2 * self.latent_dim, *layers)
        inputs = self.latent_dim + self.categories - settings.moving_latents
        drawing = (
            PaletteDecoder(inputs, settings.colour_latents, image_shape, *layers)
            if settings.colour_latents
            else Decoder(inputs, image_shape, *layers)
        )
        self.decoder = MovingDecoder(drawing, image_shape[0]) if settings.movable else drawing
        self.register_buffer("input_shift", torch.zeros(1, *image_shape))
        self.register_buffer("output_shift", torch.zeros(1, *image_shape))
        channels_last(self)

    def centre_on(self, images: Tensor) -> None:
        """Work relative to the mean image, so that no steps go into learning it."""
        self.input_shift.copy_(images.mean(0))
        if isinstance(self.decoder, Decoder):  # a palette's colours must mean the same everywhere
            self.output_shift.copy_(images.mean(0).logit(eps=0.01))
        elif isinstance(self.decoder, MovingDecoder):
            self.decoder.background.data[:, 0, 0] = images.mean((0, 2, 3)).logit(eps=0.01)

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of q(z | x), each (N, K)."""
        mean, spread = self.encoder(images - self.input_shift).chunk(2, dim=1)
        return mean, F.softplus(spread) + 1e-6

    def logits(self, z: Tensor, category: Tensor | None, tape: Tape | None = None) -> Tensor:
        """Decode codes (N, K) and categories (N,). None stands for a one-hot code of zeros."""
        one_hot = z.new_zeros(len(z), self.categories)
        if category is not None:
            one_hot.scatter_(1, category[:, None], 1)
        return self.decoder(torch.cat([z, one_hot], dim=1), tape) + self.output_shift

    @torch.no_grad()
    def costs(self, z: Tensor, images: Tensor, tape: Tape | None = None) -> Tensor:
        """The reconstruction loss of each image under each category, (N, categories)."""
        each = torch.arange(self.categories, device=z.device)[:, None].expand(-1, len(z))
        return torch.stack([reconstruction_loss(self.logits(z, c, tape), images) for c in each], 1)

    def encode(self, images: Tensor) -> Tensor:
        """Posterior means, and then the best category if there is a discrete code."""
        mean, _ = self.posterior(images)
        if not self.categories:
            return mean
        return torch.cat([mean, self.costs(mean, images).argmin(1, keepdim=True)], dim=1)

    def generate(self, codes: Tensor) -> Tensor:
        """Images of codes as `encode` gives them; without the last column, of category 0."""
        z, category = codes[:, : self.latent_dim], None
        if self.categories:
            category = F.pad(codes, (0, 1))[:, self.latent_dim].long()
        return self.logits(z, category).sigmoid()

    def sample_codes(self, count: int) -> Tensor:
        if not self.categories:
            return super().sample_codes(count)
        category = torch.randint(self.categories, (count, 1))
        return torch.cat([super().sample_codes(count), category], dim=1)

    def latent_kl(self, images: Tensor) -> Tensor:
        kl = kl_divergence(*self.posterior(images))
        return F.pad(kl, (0, 1)) if self.categories else kl


def reconstruction_loss(logits: Tensor, images: Tensor) -> Tensor:
    """The Bernoulli negative log-likelihood, summed over pixels, (N,)."""
    return F.softplus(logits).addcmul_(logits, images, value=-1).sum((1, 2, 3))


def kl_divergence(mean: Tensor, std: Tensor) -> Tensor:
    """KL(N(mean, std²) ‖ N(0, 1)) of each image and latent, (N, K)."""
    return (mean.square() + std.square() - 1) / 2 - std.log()
