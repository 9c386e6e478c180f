"""A trained GAN: its averaged generator, and an inference network that recovers the codes."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.models.base import Model
from vpnb.models.gan.settings import GANSettings
from vpnb.nn.conv import ConvNet, Shape, channels_last
from vpnb.nn.style import StyleGenerator

REACH = 2.0  # the prior is U(−2, 2)
ENCODER_BATCH, ENCODER_LR = 32, 0.002


def prior(count: int, latent_dim: int, rng: torch.Generator, device: torch.device) -> Tensor:
    return REACH * (2 * torch.rand(count, latent_dim, generator=rng, device=device) - 1)


class GAN(Model):
    def __init__(self, settings: GANSettings, image_shape: Shape) -> None:
        super().__init__()
        self.image_shape, self.latent_dim = image_shape, settings.latent_dim
        self.layers = settings.generator_layers()
        self.generator = StyleGenerator(self.layers, image_shape[0], settings.width)
        self.encoder = ConvNet(image_shape, settings.latent_dim, settings.width)
        channels_last(self)

    def generate(self, codes: Tensor) -> Tensor:
        """Images in [0, 1], with frozen noise."""
        return ((self.generator(codes) + 1) / 2).clamp(0, 1)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder(2 * images - 1)

    def sample_codes(self, count: int) -> Tensor:
        return prior(count, self.latent_dim, torch.default_generator, torch.device("cpu"))

    def levels(self) -> dict[str, range]:
        levels, side, first = dict[str, range](), 4, 0
        for kind, _, latents in self.layers:
            side *= 2 if kind == "U" else 1
            if latents:
                levels[f"Level {len(levels) + 1}, at {side} px"] = range(first, first + latents)
                first += latents
        return levels if len(levels) > 1 else {}

    def fit_encoder(self, steps: int, noise: float, rng: torch.Generator) -> None:
        """Regress z on G(z). `noise` on the images keeps it off details that real ones lack."""
        device = self.generator.constant.device
        optimizer = torch.optim.Adam(self.encoder.parameters(), betas=(0.9, 0.99), fused=True)
        with progress.bar("Inference network", steps, "step", delay=3) as bar:
            for step in range(steps):
                with torch.no_grad():
                    z = prior(ENCODER_BATCH, self.latent_dim, rng, device)
                    images = self.generate(z)
                    images += noise * torch.randn(images.shape, generator=rng, device=device)
                optimizer.param_groups[0]["lr"] = ENCODER_LR * min(1, 2 * (1 - step / steps))
                optimizer.zero_grad()
                F.mse_loss(self.encode(images), z).backward()
                optimizer.step()
                bar.update()
