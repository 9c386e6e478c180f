"""From a config to the objects that train it."""

import math
from dataclasses import fields

import numpy as np
import torch
from torch import nn

from vpnb.data.catalog import CATALOG
from vpnb.data.dataset import Dataset
from vpnb.models.schedule import Schedule
from vpnb.models.vae import VAE
from vpnb.models.vae_trainer import VAETrainer, VPTerm
from vpnb.nn.conv import ConvNet
from vpnb.randomness import seeded
from vpnb.runs.config import Config
from vpnb.variation import VPLoss

ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU}
MEAN_IMAGES = 512


def build_model(config: Config) -> VAE:
    with seeded(config.seed):
        return VAE(
            (CATALOG[config.dataset].channels, config.size, config.size),
            latent_dim=config.latent_dim,
            categories=config.categories,
            colour_latents=config.colour_latents,
            width=config.width,
            activation=ACTIVATIONS[config.activation],
        )


def build_schedule(config: Config) -> Schedule:
    return Schedule(**{field.name: getattr(config, field.name) for field in fields(Schedule)})


def build_trainer(config: Config, data: Dataset, device: torch.device) -> VAETrainer:
    model = build_model(config)
    if config.centre:
        model.centre_on(
            data.images(np.random.default_rng(config.seed).integers(len(data), size=MEAN_IMAGES))
        )
    vp = _vp_term(config, data) if config.vp_weight else None
    return VAETrainer(model, build_schedule(config), vp, config.weight_decay, device)


def _vp_term(config: Config, data: Dataset) -> VPTerm:
    with seeded(config.seed, 1):  # not the encoder's first weights again
        activation = ACTIVATIONS[config.activation]
        recognizer = ConvNet(
            data.shape,
            config.latent_dim,
            config.vp_width,
            activation,
            hidden=math.ceil(256 * config.vp_width),
        )
    loss = VPLoss(config.latent_dim, data.shape, noise=config.vp_noise, recognizer=recognizer)
    return VPTerm(loss, config.vp_weight, config.vp_pairs, config.vp_released, config.vp_logits)
