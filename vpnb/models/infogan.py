"""InfoGAN (Chen et al., 2016). A branch at the end of the discriminator gives a Gaussian q(z | x).

Both players add λ · −log q(z | G(z)) to their losses, so z must be readable from one image.
"""

from typing import Any

from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from vpnb.models import recipes
from vpnb.models.contract import Figures
from vpnb.models.gan import GAN, descend
from vpnb.nn.conv import Shape
from vpnb.nn.style import Dense
from vpnb.values import Weight

LEAST_LOG_VARIANCE = -6.0  # or one latent that is easy to read takes all of the gradient


class InfoGAN(GAN):
    title = "InfoGAN"
    recipe = staticmethod(recipes.infogan)

    def __init__(self, image_shape: Shape, info_weight: Weight = 0.1, **backbone: Any) -> None:
        super().__init__(image_shape, **backbone)
        self.info_weight = info_weight
        if info_weight:  # after the verdict come q's means and log-variances
            last: Any = self.discriminator[-1]
            self.discriminator[-1] = Dense(last.weight.shape[1], 1 + 2 * self.latent_dim, False)

    def step(self, images: Tensor, optimizers: list[Optimizer], iteration: int) -> Figures:
        if not self.info_weight:
            return super().step(images, optimizers, iteration)
        of_generator, of_discriminator = optimizers
        z = self.prior(len(images))
        fake = self.learner(z, fresh_noise=True)

        on_real, on_fake = self.judge(2 * images - 1), self.judge(fake.detach())
        judging = (F.softplus(-on_real[:, 0]) + F.softplus(on_fake[:, 0])).mean()
        judging = judging + self.info_weight * information_loss(on_fake, z)
        descend(of_discriminator, judging)
        self.regularize(images, of_discriminator, iteration)

        on_fake = self.judge(fake)
        adversarial, info = F.softplus(-on_fake[:, 0]).mean(), information_loss(on_fake, z)
        loss = adversarial + self.info_weight * info
        descend(of_generator, loss)
        return {"loss": loss, "adversarial_G": adversarial, "info": info, "adversarial_D": judging}


def information_loss(outputs: Tensor, z: Tensor) -> Tensor:
    """−log q(z | x) up to a constant, from the discriminator's outputs (N, 1 + 2K)."""
    mean, log_variance = outputs[:, 1:].chunk(2, dim=1)
    log_variance = LEAST_LOG_VARIANCE + F.softplus(log_variance - LEAST_LOG_VARIANCE)
    return ((z - mean).square() / log_variance.exp() + log_variance).sum(1).mean() / 2
