"""What the GANs share: a style generator G, a discriminator D, and the plain adversarial step.

With the non-saturating loss and the R1 penalty, D and G minimize

    softplus(D(G(z))) + softplus(−D(x)) + (γ/2) ‖∇D(x)‖²    and    softplus(−D(G(z))).

A finished run keeps a moving average of G, and an inference network that recovers z from G(z).
"""

import copy
from typing import Annotated, Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Adam, Optimizer

from vpnb import progress, values
from vpnb.errors import InputError
from vpnb.models.contract import Figures
from vpnb.nn import layouts
from vpnb.nn.augment import augmented
from vpnb.nn.conv import ConvNet, Shape, channels_last
from vpnb.nn.critics import CRITICS
from vpnb.nn.style import StyleGenerator
from vpnb.values import Count, Latents, Values, Weight, Width

REACH = 2.0  # the prior is U(−2, 2)
R1_EVERY = 16
ENCODER_BATCH, ENCODER_LR = 32, 0.002
LEAST_VARIETY = 0.3  # of the data's; samples that differ less have collapsed


def _layers(name: str, value: Any) -> str:
    words = " ".join(map(str, value) if isinstance(value, list | tuple) else str(value).split())
    layouts.parse(words)
    return words.lower() if words.lower() in layouts.LAYOUTS else words.upper()


class GAN(nn.Module):
    """A plain GAN. docs/reference.md describes the settings."""

    training_only: tuple[str, ...] = ("learner", "discriminator")

    def __init__(
        self,
        image_shape: Shape,
        layers: Annotated[str, _layers] = "hierarchical64",
        latent_split: Annotated[tuple[int, ...], values.counts] = (3, 3),
        latent_dim: Latents = 6,
        width: Width = 1.0,
        linear_end: bool = False,
        critic: Literal["residual", "strided"] = "residual",
        critic_width: Width = 1.0,
        r1_weight: Weight = 100.0,
        augment: bool = False,
        average_images: Count = 10_000,
        encoder_steps: Count = 20_000,
        encoder_noise: Weight = 0.0,
    ) -> None:
        super().__init__()
        if (total := sum(latent_split)) != latent_dim:
            raise InputError(f"latent_split adds up to {total}, but latent_dim is {latent_dim}.")
        self.latent_dim, self.r1_weight, self.average_images = latent_dim, r1_weight, average_images
        self.encoder_steps, self.encoder_noise = encoder_steps, encoder_noise
        self.augment = augment
        self.layers = layouts.arrange(layouts.parse(layers), latent_split, image_shape[1])
        self.learner = StyleGenerator(self.layers, image_shape[0], width, linear_end)
        self.generator = copy.deepcopy(self.learner).requires_grad_(False)  # its moving average
        self.encoder = ConvNet(image_shape, latent_dim, width)
        self.make_critic = CRITICS[critic]
        self.discriminator = self.make_critic(image_shape, 1, critic_width)
        channels_last(self)

    @staticmethod
    def settle(settings: Values, given: Values) -> Values:
        """Whichever of layers, latent_dim and latent_split is given decides the others."""
        usual = layouts.latent_split(layouts.parse(settings["layers"]), given.get("latent_dim"))
        split = given.get("latent_split", usual)
        return settings | {"latent_split": split, "latent_dim": given.get("latent_dim", sum(split))}

    def optimizers(self, lr: float) -> list[Optimizer]:
        """StyleGAN2 slows a player that is regularized once in k steps by k / (k + 1).

        The authors keep that for the generator, at k = 4, although they do not regularize it.
        """
        slowing = {self.learner: 4 / 5, self.discriminator: R1_EVERY / (R1_EVERY + 1)}
        return [
            Adam(player.parameters(), slow * lr, betas=(0.0, 0.99**slow), fused=True)
            for player, slow in slowing.items()
        ]

    def schedule(self, iteration: int) -> bool:
        """Whether this step has the R1 penalty."""
        return bool(self.r1_weight) and iteration % R1_EVERY == 0

    def step(self, images: Tensor, optimizers: list[Optimizer], iteration: int) -> Figures:
        """Both players learn from one pass of the generator, the discriminator first."""
        of_generator, of_discriminator = optimizers
        fake = self.learner(self.prior(len(images)), fresh_noise=True)
        judging = self.train_discriminator(images, fake, of_discriminator, iteration)
        adversarial = F.softplus(-self.judge(fake)).mean()
        descend(of_generator, adversarial)
        return {"loss": adversarial, "adversarial_G": adversarial, "adversarial_D": judging}

    def judge(self, images: Tensor) -> Tensor:
        """The discriminator's outputs for images in [−1, 1]."""
        return self.discriminator(augmented(images) if self.augment else images)

    def train_discriminator(
        self, images: Tensor, fake: Tensor, optimizer: Optimizer, iteration: int
    ) -> Tensor:
        """Take the discriminator's step, and return its loss."""
        on_real, on_fake = self.judge(2 * images - 1), self.judge(fake.detach())
        loss = (F.softplus(-on_real) + F.softplus(on_fake)).mean()
        descend(optimizer, loss)
        self.regularize(images, optimizer, iteration)
        return loss

    def regularize(self, images: Tensor, optimizer: Optimizer, iteration: int) -> None:
        """Once in R1_EVERY steps, take a step on R1, with as many times its weight."""
        if self.schedule(iteration):
            descend(optimizer, R1_EVERY * self.r1_weight / 2 * self.r1(2 * images - 1))

    def r1(self, real: Tensor) -> Tensor:
        """The mean of ‖∇D(x)‖² over real images in [−1, 1]."""
        verdict = self.judge(real.requires_grad_())[:, 0].sum()
        (slope,) = torch.autograd.grad(verdict, real, create_graph=True)
        return slope.square().sum((1, 2, 3)).mean()

    @torch.no_grad()
    def after_step(self, batch_size: int) -> None:
        share = 1 - 0.5 ** (batch_size / self.average_images)
        torch._foreach_lerp_([*self.generator.parameters()], [*self.learner.parameters()], share)

    def after_training(self, images: Tensor) -> str | None:
        """Fit the inference network, and return what is wrong with the samples, if anything is."""
        self.fit_encoder()
        with torch.no_grad():
            samples = torch.cat([self.generate(z) for z in self.prior(len(images)).split(32)])
        return failure(samples.cpu(), images.cpu())

    def fit_encoder(self) -> None:
        """Regress z on G(z). Noise on the images keeps it off details that real ones lack."""
        adam = Adam(self.encoder.parameters(), betas=(0.9, 0.99), fused=True)
        with progress.bar("Inference network", self.encoder_steps, "step", delay=3) as bar:
            for step in range(self.encoder_steps):
                images = self.generate(z := self.prior(ENCODER_BATCH))
                images += self.encoder_noise * torch.randn_like(images)
                left = 1 - step / self.encoder_steps
                adam.param_groups[0]["lr"] = ENCODER_LR * min(1, 2 * left)
                descend(adam, F.mse_loss(self.encode(images), z))
                bar.update()

    def prior(self, count: int, device: torch.device | str | None = None) -> Tensor:
        """Codes (count, K) from the prior, by default on the model's device."""
        device = device or self.generator.constant.device
        return REACH * (2 * torch.rand(count, self.latent_dim, device=device) - 1)

    def sample_codes(self, count: int) -> Tensor:
        return self.prior(count, "cpu")

    def generate(self, z: Tensor) -> Tensor:
        return ((self.generator(z) + 1) / 2).clamp(0, 1)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder(2 * images - 1)

    def levels(self) -> dict[str, range]:
        """The latents of each modulated layer under a title, if there are several such layers."""
        levels, side, first = dict[str, range](), 4, 0
        for kind, _, latents in self.layers:
            side *= 2 if kind == "U" else 1
            if latents:
                levels[f"Level {len(levels) + 1}, at {side} px"] = range(first, first + latents)
                first += latents
        return levels if len(levels) > 1 else {}


def descend(optimizer: Optimizer, loss: Tensor) -> None:
    """Take one step down the loss, with gradients of this optimizer's parameters alone."""
    optimizer.zero_grad()
    loss.backward(inputs=[weight for group in optimizer.param_groups for weight in group["params"]])
    optimizer.step()


def failure(generated: Tensor, real: Tensor) -> str | None:
    """Why these samples count as collapsed or diverged. None if they are at worst rough."""
    generated, real = generated.flatten(1).double(), real.flatten(1).double()
    if not generated.isfinite().all():
        return "diverged: its images are not finite"
    # The nearest other sample is close when there are a few modes, as well as when there is one.
    ours, usual = (
        torch.cdist(x, x).fill_diagonal_(torch.inf).amin(1).median() for x in (generated, real)
    )
    if ours < LEAST_VARIETY * usual:
        return f"collapsed: its samples differ {ours / usual:.0%} as much as the data's"
    if torch.cdist(generated, real).amin(1).median() > torch.cdist(real, real).mean():
        return "diverged: its samples are far from every real image"
    return None
