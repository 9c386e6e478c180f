"""A trained GAN: its averaged generator, and an inference network that recovers the codes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb import progress
from vpnb.nn.conv import Shape
from vpnb.nn.style import StyleGenerator

REACH = 2.0  # the prior is U(−2, 2)
ENCODER_BATCH, ENCODER_LR = 32, 0.002


def prior(count: int, latent_dim: int, rng: torch.Generator, device: torch.device) -> Tensor:
    return REACH * (2 * torch.rand(count, latent_dim, generator=rng, device=device) - 1)


class GAN(nn.Module):
    categories = 0

    def __init__(self, generator: StyleGenerator, encoder: nn.Module, image_shape: Shape) -> None:
        super().__init__()
        self.generator, self.encoder = generator, encoder
        self.image_shape, self.latent_dim = image_shape, sum(generator.split)

    def generate(self, codes: Tensor) -> Tensor:
        """Images in [0, 1], with frozen noise."""
        return ((self.generator(codes) + 1) / 2).clamp(0, 1)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder(2 * images - 1)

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
