"""One training step of a VAE."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from vpnb.data.dataset import Dataset
from vpnb.formats import Table
from vpnb.models import adam
from vpnb.models.base import Log, Trainer, divergence
from vpnb.models.family import Place
from vpnb.models.vae.assignment import assign
from vpnb.models.vae.correlation import BatchMixture, DensityRatio
from vpnb.models.vae.model import ACTIVATIONS, VAE, kl_divergence, reconstruction_loss
from vpnb.models.vae.settings import Stage, VAESettings
from vpnb.nn.conv import ConvNet, channels_last, keep_layout
from vpnb.nn.layers import layer_table
from vpnb.nn.strided import Tape
from vpnb.randomness import seeded
from vpnb.variation import VPLoss

TINY = 1e-25
MEAN_IMAGES = 512


@dataclass(frozen=True)
class VPTerm:
    """How the VP loss joins a VAE's."""

    loss: VPLoss
    weight: float  # α
    pairs: int  # this process's, made from the first codes of each batch


class VAETrainer(Trainer):
    model: VAE

    def __init__(self, model: VAE, settings: VAESettings, data: Dataset, place: Place) -> None:
        if settings.centre:
            rows = np.random.default_rng(place.seed).integers(len(data), size=MEAN_IMAGES)
            model.centre_on(data.images(rows))
        self.model, self.schedule = model, settings
        self.vp = _vp_term(model, settings, place) if settings.vp_weight else None
        self.tc = _tc_estimate(settings, place) if settings.tc_weight else None
        parts = {"model": model, "vp": self.vp and self.vp.loss, "tc": self.tc}
        self.networks = nn.ModuleDict({name: part for name, part in parts.items() if part})
        channels_last(self.networks.to(place.device))
        self.optimizer = adam.make(self.networks.parameters(), weight_decay=settings.weight_decay)
        self.optimizers = {"all": self.optimizer}
        self.betas = torch.zeros(model.latent_dim, device=place.device)

    def prepare(self, step: int) -> Stage:
        moment = self.schedule.at(step)
        if step and moment.stage != self.schedule.at(step - 1).stage:
            self.optimizer.state.clear()  # the old moments know nothing of what was just released
        if step % 100 == 1 and self.betas.is_cpu:
            # Weight decay takes idle units down to denormal numbers, on which many CPUs crawl.
            for tensor in self.state().values():
                tensor.masked_fill_(tensor.abs() < TINY, 0)
        adam.set_rate(self.optimizer, moment.lr)
        self.betas.fill_(moment.betas[-1])[: moment.stage.released].fill_(moment.betas[0])
        return moment.stage

    def losses(self, images: Tensor, stage: Stage, rng: torch.Generator) -> dict[str, Tensor]:
        """The loss of one batch, and its parts."""
        images = images.contiguous(memory_format=torch.channels_last)
        mean, std = self.model.posterior(images)
        z = mean + std * torch.randn(mean.shape, generator=rng, device=mean.device)
        category = tape = None
        if stage.discrete:
            tape = Tape()
            category = tape.choice = assign(self.model.costs(z, images, tape))
        logits = keep_layout(self.model.logits(z, category, tape))
        kl = kl_divergence(mean, std).mean(0)
        parts = {"reconstruction": reconstruction_loss(logits, images).mean()}
        loss = parts["reconstruction"] + kl @ self.betas

        if self.tc:
            parts |= self.tc(z, mean, std, rng)
            loss = loss + self.schedule.tc_weight * parts["tc"] + parts.get("critic", 0)
        if vp := self.vp:
            shared = None if category is None else category[: vp.pairs]
            released = torch.arange(len(kl), device=kl.device) < stage.released
            show = nn.Identity() if self.schedule.vp_logits else torch.sigmoid
            parts["vp"] = vp.loss(
                lambda codes: show(self.model.logits(codes, shared)),
                z[: vp.pairs],
                first=show(logits[: vp.pairs]),
                among=released if self.schedule.vp_released else None,
                rng=rng,
            )
            loss = loss + vp.weight * parts["vp"]
        return {"loss": loss, **parts, **{f"kl_{j}": value for j, value in enumerate(kl)}}

    def update(self, images: Tensor, kind: Stage, rng: torch.Generator) -> dict[str, Tensor]:
        losses = self.losses(images, kind, rng)
        adam.descend(self.optimizer, losses["loss"])
        return {name: value.detach() for name, value in losses.items()}

    def finish(self, real: Tensor, log: Log, rng: torch.Generator) -> str | None:
        """The log's first row may hold a blow-up already, so a grey image is a second yardstick."""
        grey = math.log(2) * real[0].numel()
        kl = sum(value for name, value in log[-1].items() if name.startswith("kl_"))
        return divergence(log[0]["loss"], log[-1]["loss"]) or divergence(
            grey, log[-1]["reconstruction"] + kl
        )

    def tables(self) -> list[Table]:
        model = self.model
        tables = [
            layer_table("Encoder", model.encoder, model.image_shape),
            layer_table("Decoder", model.decoder, (model.latent_dim + model.categories,)),
        ]
        if self.vp:
            tables.append(layer_table("Recognizer", self.vp.loss.recognizer, model.image_shape))
        return [*tables, _stages(self.schedule)]


def _vp_term(model: VAE, settings: VAESettings, place: Place) -> VPTerm:
    shape, width = model.image_shape, settings.vp_width
    with seeded(place.seed, 1):  # not the encoder's first weights again
        activation, hidden = ACTIVATIONS[settings.activation], math.ceil(256 * width)
        recognizer = ConvNet(shape, model.latent_dim, width, activation, hidden)
    loss = VPLoss(
        model.latent_dim, shape, noise=settings.vp_noise, value_range=None, recognizer=recognizer
    )
    return VPTerm(loss, settings.vp_weight, math.ceil(settings.vp_pairs / place.processes))


def _tc_estimate(settings: VAESettings, place: Place) -> nn.Module:
    if not settings.critic_width:
        return BatchMixture()
    with seeded(place.seed, 2):
        return DensityRatio(settings.latent_dim, settings.critic_width)


def _stages(schedule: VAESettings) -> Table:
    """The first step of each stage, and the last step."""
    steps = range(schedule.steps)
    starts = [bisect_left(steps, s, key=lambda n: schedule.at(n).stage) for s in schedule.stages()]
    rows = []
    for step in sorted({min(step, steps[-1]) for step in [*starts, schedule.steps]}):
        (released, discrete), betas, _ = schedule.at(step)
        rows.append([f"{step + 1:,}", released, f"{betas[0]:.3g}", "on" if discrete else "off"])
    return Table(["Step", "Latents released", "Their β", "Discrete code"], rows)
