"""From a config to the objects that train it."""

import math
from dataclasses import fields
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from vpnb.data.dataset import Dataset
from vpnb.models.correlation import BatchMixture, DensityRatio
from vpnb.models.gan import GAN
from vpnb.models.gan_trainer import GANSettings, GANTrainer
from vpnb.models.schedule import Schedule
from vpnb.models.vae import VAE
from vpnb.models.vae_trainer import TCTerm, VAETrainer, VPTerm
from vpnb.nn.conv import ConvNet
from vpnb.nn.critics import CRITICS
from vpnb.nn.style import StyleGenerator
from vpnb.randomness import seeded
from vpnb.runs.config import Config
from vpnb.runs.recipes import GANS
from vpnb.variation import VPLoss

ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU}
MEAN_IMAGES = 512
GROUP = 4  # images whose deviation the discriminator sees
GAN_STEP = 6.0  # the deviation of δ


def build_model(config: Config, channels: int) -> VAE | GAN:
    shape = (channels, config.size, config.size)
    with seeded(config.seed):
        if config.model in GANS:
            generator = StyleGenerator(config.generator_layers(), shape[0], config.width)
            return GAN(generator, ConvNet(shape, config.latent_dim, config.width), shape)
        return VAE(
            shape,
            latent_dim=config.latent_dim,
            categories=config.categories,
            colour_latents=config.colour_latents,
            width=config.width,
            activation=ACTIVATIONS[config.activation],
            movable=config.movable,
        )


def build_schedule(config: Config) -> Schedule | GANSettings:
    kind = GANSettings if config.model in GANS else Schedule
    own: dict[str, Any] = vars(config) | {"vp_pairs": _own_pairs(config)}
    return kind(**{field.name: own[field.name] for field in fields(kind)})


def _own_pairs(config: Config) -> int:
    """This process's share of a step's pairs."""
    return math.ceil((config.vp_pairs or 0) / config.processes)


def build_trainer(config: Config, data: Dataset, device: torch.device) -> VAETrainer | GANTrainer:
    model, schedule = build_model(config, data.shape[0]), cast(Any, build_schedule(config))
    if isinstance(model, GAN):
        return GANTrainer(model, *_critics(config, data), schedule, device)
    if config.centre:
        model.centre_on(
            data.images(np.random.default_rng(config.seed).integers(len(data), size=MEAN_IMAGES))
        )
    vp = _vp_term(config, data) if config.vp_weight else None
    tc = _tc_term(config) if config.tc_weight else None
    return VAETrainer(model, schedule, vp, config.weight_decay, device, tc)


def _critics(config: Config, data: Dataset) -> tuple[nn.Module, VPLoss | None]:
    """The discriminator, with InfoGAN's branch, and the VP loss."""
    make, count, (channels, *sides) = CRITICS[config.critic], config.latent_dim, data.shape
    # Real and generated images share a pass, so a group must not run from one batch into the next.
    group = math.gcd(GROUP, config.batch_size // config.processes)
    with seeded(config.seed, 1):
        outputs = 1 + 2 * count * bool(config.info_weight)
        discriminator = make(data.shape, outputs, config.critic_width, group)
    if not config.vp_weight:
        return discriminator, None
    seen = (channels * (2 if config.vp_view == "stack" else 1), sides[0], sides[1])
    with seeded(config.seed, 2):
        recognizer = make(seen, count, config.vp_width, group)
    options: dict[str, Any] = {"view": config.vp_view, "noise": config.vp_noise}
    return discriminator, VPLoss(
        count, data.shape, scale=GAN_STEP, recognizer=recognizer, **options
    )


def _tc_term(config: Config) -> TCTerm:
    if config.model == "beta_tcvae":
        return TCTerm(BatchMixture(), config.tc_weight)
    with seeded(config.seed, 2):
        return TCTerm(DensityRatio(config.latent_dim, config.critic_width), config.tc_weight)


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
    return VPTerm(loss, config.vp_weight, _own_pairs(config), config.vp_released, config.vp_logits)
