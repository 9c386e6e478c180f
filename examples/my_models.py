"""A model of one's own: papermill notebooks/train.ipynb -p model examples.my_models:MyVAE"""

import math

import torch
from torch import nn
from torch.nn import functional as F


class MyVAE(nn.Module):
    def __init__(self, image_shape, latent_dim=8, beta=4.0, hidden=256):
        super().__init__()
        self.latent_dim, self.beta, pixels = latent_dim, beta, math.prod(image_shape)
        self.encoder = nn.Sequential(nn.Flatten(), *layers(pixels, hidden, 2 * latent_dim))
        self.decoder = nn.Sequential(
            *layers(latent_dim, hidden, pixels), nn.Unflatten(1, image_shape)
        )

    def loss(self, images):
        mean, log_variance = self.encoder(images - 0.5).chunk(2, dim=1)
        z = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        error = F.binary_cross_entropy_with_logits(self.decoder(z), images, reduction="sum")
        kl = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        error, kl = error / len(images), kl / len(images)
        return {"loss": error + self.beta * kl, "reconstruction": error, "kl": kl}

    def generate(self, z):
        return self.decoder(z).sigmoid()

    def encode(self, images):
        return self.encoder(images - 0.5)[:, : self.latent_dim]


def layers(inputs, hidden, outputs):
    return [
        nn.Linear(inputs, hidden),
        nn.SiLU(),
        nn.Linear(hidden, hidden),
        nn.SiLU(),
        nn.Linear(hidden, outputs),
    ]
