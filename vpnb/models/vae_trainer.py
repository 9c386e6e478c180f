"""One training step of a VAE, and the state that resuming needs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vpnb.models import adam
from vpnb.models.assignment import assign
from vpnb.models.schedule import Schedule, Stage
from vpnb.models.vae import VAE, kl_divergence, reconstruction_loss
from vpnb.nn.conv import keep_layout
from vpnb.nn.strided import Tape
from vpnb.variation import VPLoss

TINY = 1e-25


@dataclass(frozen=True)
class VPTerm:
    """How the VP loss joins a VAE's."""

    loss: VPLoss
    weight: float  # α
    pairs: int  # made from the first codes of each batch
    released_only: bool  # latents that are still held are not varied
    on_logits: bool  # the recognizer sees the decoder's logits, not its images


@dataclass(frozen=True)
class TCTerm:
    """A penalty on the code's total correlation."""

    estimate: nn.Module
    weight: float  # FactorVAE's γ, or β-TCVAE's β less the KL's own weight


class VAETrainer:
    def __init__(
        self,
        model: VAE,
        schedule: Schedule,
        vp: VPTerm | None,
        weight_decay: float,
        device: torch.device,
        tc: TCTerm | None = None,
    ) -> None:
        self.model, self.schedule, self.vp, self.tc = model, schedule, vp, tc
        self.networks = nn.ModuleDict({"model": model} | ({"vp": vp.loss} if vp else {}))
        self.networks.update({"tc": tc.estimate} if tc else {})
        self.networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimizer = adam.make(self.networks.parameters(), device, weight_decay=weight_decay)
        self.betas = torch.zeros(model.latent_dim, device=device)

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

        if tc := self.tc:
            parts |= tc.estimate(z, mean, std, rng)
            loss = loss + tc.weight * parts["tc"] + parts.get("critic", 0)
        if vp := self.vp:
            shared = None if category is None else category[: vp.pairs]
            released = torch.arange(len(kl), device=kl.device) < stage.released
            show = nn.Identity() if vp.on_logits else torch.sigmoid
            parts["vp"] = vp.loss(
                lambda codes: show(self.model.logits(codes, shared)),
                z[: vp.pairs],
                first=show(logits[: vp.pairs]),
                among=released if vp.released_only else None,
                rng=rng,
            )
            loss = loss + vp.weight * parts["vp"]
        return {"loss": loss, **parts, **{f"kl_{j}": value for j, value in enumerate(kl)}}

    def update(self, images: Tensor, kind: Stage, rng: torch.Generator) -> dict[str, Tensor]:
        losses = self.losses(images, kind, rng)
        adam.descend(self.optimizer, losses["loss"])
        return {name: value.detach() for name, value in losses.items()}

    def state(self) -> dict[str, Tensor]:
        return adam.state(self.networks, self.optimizer)

    def load_state(self, state: dict[str, Tensor]) -> None:
        adam.load_state(state, self.networks, self.optimizer)
