"""One training step of a GAN.

With the non-saturating loss, the discriminator D and the generator G minimize

    softplus(D(G(z))) + softplus(−D(x)) + (γ/2) ‖∇D(x)‖²    and    softplus(−D(G(z))).

VPGAN adds λ times the VP loss to the second, and its recognizer learns with G. InfoGAN adds to both
λ times the Gaussian negative log-likelihood of z under a branch at the end of D.
"""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb import ranks
from vpnb.formats import Table
from vpnb.models import adam
from vpnb.models.base import Log, Trainer
from vpnb.models.family import Place
from vpnb.models.gan.health import failure
from vpnb.models.gan.model import GAN, prior
from vpnb.models.gan.settings import GANSettings
from vpnb.nn.conv import channels_last
from vpnb.nn.critics import CRITICS
from vpnb.nn.layers import layer_table
from vpnb.randomness import seeded
from vpnb.variation import VPLoss, redraw_one, shift_one

GROUP = 4  # images whose deviation the discriminator sees
STEP = 6.0  # the deviation of δ
PREVIEWED = 30
R1_EVERY = 16
# StyleGAN2 slows an optimizer that also takes a regularizing step once in k by k / (k + 1). The
# authors keep that for the generator, at k = 4, although they do not regularize it.
SLOWING = {"generator": 4 / 5, "discriminator": R1_EVERY / (R1_EVERY + 1)}
LEAST_LOG_VARIANCE = -6.0  # or one latent that is easy to read takes all of InfoGAN's gradient


class GANTrainer(Trainer):
    model: GAN

    def __init__(self, model: GAN, settings: GANSettings, place: Place) -> None:
        self.model, self.settings, self.device = model, settings, place.device
        self.discriminator, self.vp = _critics(model, settings, place)
        self.pairs = math.ceil(settings.vp_pairs / place.processes)
        self.generator = copy.deepcopy(model.generator)  # the model's own becomes its average
        players = {"generator": self.generator, "discriminator": self.discriminator}
        self.networks = nn.ModuleDict(players | {"average": model.generator})
        if self.vp:
            self.networks["vp"] = self.vp
        for network in (self.networks, model):
            channels_last(network.to(place.device))
        learners = {name: [*player.parameters()] for name, player in players.items()}
        if self.vp:
            learners["generator"] += self.vp.parameters()
        self.optimizers = {
            name: adam.make(own, betas=(0.0, 0.99 ** SLOWING[name]))
            for name, own in learners.items()
        }

    def prepare(self, step: int) -> bool:
        """Whether the step has R1."""
        for name, optimizer in self.optimizers.items():
            adam.set_rate(optimizer, self.settings.rate(step) * SLOWING[name])
        return bool(self.settings.r1_weight) and step % R1_EVERY == 0

    def update(self, images: Tensor, kind: bool, rng: torch.Generator) -> dict[str, Tensor]:
        """Both players learn from one pass of the generator, the discriminator first."""
        settings, judge = self.settings, self.optimizers["discriminator"]
        real = (2 * images - 1).contiguous(memory_format=torch.channels_last)
        z, fake, vp = self.sample(len(real), rng, real.device)
        judging = self.discriminator_loss(real, fake.detach(), z)
        adam.descend(judge, judging)
        if kind:
            adam.descend(judge, R1_EVERY * settings.r1_weight / 2 * self.r1(real))
        losses = self.generator_losses(fake, z, vp)
        adam.descend(self.optimizers["generator"], losses["loss"])
        with torch.no_grad():
            share = 1 - 0.5 ** (len(real) * ranks.place()[1] / settings.average_images)
            torch._foreach_lerp_(
                [*self.model.generator.parameters()], [*self.generator.parameters()], share
            )
        return {k: v.detach() for k, v in (losses | {"adversarial_D": judging}).items()}

    def sample(
        self, count: int, rng: torch.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Codes, their images, and the VP loss of the first few. It takes one pass."""
        z = prior(count, self.model.latent_dim, rng, device)
        if self.vp is None:
            return z, self.generator(z, rng), None
        first = z[: self.pairs]
        if self.settings.vp_redraw:
            pairs = redraw_one(first, prior(len(first), z.shape[1], rng, device), rng)
        else:
            pairs = shift_one(first, self.vp.scale, rng)
        fake, second = self.generator(torch.cat([z, pairs.second]), rng).tensor_split([count])
        return z, fake, self.vp.recognize(fake[: len(first)], second, pairs.dimension, rng)

    def discriminator_loss(self, real: Tensor, fake: Tensor, z: Tensor) -> Tensor:
        on_real, on_fake = self.discriminator(torch.cat([real, fake])).chunk(2)
        loss = (F.softplus(-on_real[:, 0]) + F.softplus(on_fake[:, 0])).mean()
        weight = self.settings.info_weight
        return loss + weight * _information(on_fake, z) if weight else loss

    def generator_losses(self, fake: Tensor, z: Tensor, vp: Tensor | None) -> dict[str, Tensor]:
        verdict = self.discriminator(fake)
        loss = F.softplus(-verdict[:, 0]).mean()
        parts = {"adversarial_G": loss}
        if vp is not None:
            parts["vp"], loss = vp, loss + self.settings.vp_weight * vp
        if self.settings.info_weight:
            parts["info"] = _information(verdict, z)
            loss = loss + self.settings.info_weight * parts["info"]
        return {"loss": loss, **parts}

    def r1(self, real: Tensor) -> Tensor:
        real = real.detach().requires_grad_()
        verdict = self.discriminator(real)[:, 0].sum()
        (slope,) = torch.autograd.grad(verdict, real, create_graph=True)
        return slope.square().sum((1, 2, 3)).mean()

    def finish(self, real: Tensor, log: Log, rng: torch.Generator) -> str | None:
        """Fit the inference network, and say what is wrong with the samples, if anything is."""
        self.model.fit_encoder(self.settings.encoder_steps, self.settings.encoder_noise, rng)
        with torch.no_grad():
            codes = prior(len(real), self.model.latent_dim, rng, self.device)
            samples = torch.cat([self.model.generate(z).cpu() for z in codes.split(32)])
        return failure(samples, real)

    @torch.no_grad()
    def preview(self) -> Tensor:
        rng = torch.Generator().manual_seed(0)
        codes = prior(PREVIEWED, self.model.latent_dim, rng, torch.device("cpu"))
        return self.model.generate(codes.to(self.device))

    def tables(self) -> list[Table]:
        model = self.model
        tables = [
            layer_table("Generator", model.generator, (model.latent_dim,)),
            layer_table("Discriminator", self.discriminator, model.image_shape),
            layer_table("Inference network", model.encoder, model.image_shape),
        ]
        if self.vp:
            tables.append(layer_table("Recognizer", self.vp.recognizer, self.vp.seen_shape))
        return tables


def _critics(model: GAN, settings: GANSettings, place: Place) -> tuple[nn.Module, VPLoss | None]:
    """The discriminator, with InfoGAN's branch, and the VP loss."""
    make, count, shape = CRITICS[settings.critic], model.latent_dim, model.image_shape
    # Real and generated images share a pass, so a group must not run from one batch into the next.
    group = math.gcd(GROUP, settings.batch_size // place.processes)
    with seeded(place.seed, 1):
        outputs = 1 + 2 * count if settings.info_weight else 1
        discriminator = make(shape, outputs, settings.critic_width, group)
    if not settings.vp_weight:
        return discriminator, None
    view, noise = settings.vp_view, settings.vp_noise
    seen = (2 * shape[0], shape[1], shape[2]) if view == "stack" else shape
    with seeded(place.seed, 2):
        recognizer = make(seen, count, settings.vp_width, group)
    return discriminator, VPLoss(
        count, shape, scale=STEP, view=view, noise=noise, value_range=None, recognizer=recognizer
    )


def _information(verdict: Tensor, z: Tensor) -> Tensor:
    """−log q(z | x) up to a constant, from the mean and log-variance after the verdict's logit."""
    mean, log_variance = verdict[:, 1:].chunk(2, dim=1)
    log_variance = LEAST_LOG_VARIANCE + F.softplus(log_variance - LEAST_LOG_VARIANCE)
    return ((z - mean).square() / log_variance.exp() + log_variance).sum(1).mean() / 2
