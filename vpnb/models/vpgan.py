"""VPGAN, the paper's GAN. The generator and the recognizer together minimize

    softplus(−D(G(z))) + λ · VP,

while the discriminator is trained as in any GAN.
"""

from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.models import recipes
from vpnb.models.contract import Figures
from vpnb.models.gan import GAN, descend
from vpnb.nn.conv import Shape, channels_last
from vpnb.values import Count, Values, Weight, Width
from vpnb.variation import VPLoss, redraw_one, shift_one

STEP = 6.0  # the deviation of δ, by which the varied latent moves


class VPGAN(GAN):
    title = "VPGAN"
    recipe = staticmethod(recipes.vpgan)
    training_only = (*GAN.training_only, "vp")

    def __init__(
        self,
        image_shape: Shape,
        vp_weight: Weight = 0.1,
        vp_pairs: Count = 32,
        vp_width: Width = 1.0,
        vp_noise: Weight = 0.0,
        vp_view: Literal["difference", "stack"] = "stack",
        vp_redraw: bool = False,
        **backbone: Any,
    ) -> None:
        super().__init__(image_shape, **backbone)
        self.vp_weight, self.vp_pairs, self.vp_redraw = vp_weight, vp_pairs, vp_redraw
        channels, height, width = image_shape
        seen = (2 * channels if vp_view == "stack" else channels, height, width)
        self.vp = VPLoss(
            self.latent_dim,
            image_shape,
            view=vp_view,
            noise=vp_noise,
            value_range=None,
            recognizer=self.make_critic(seen, self.latent_dim, vp_width),
        )
        channels_last(self.vp)

    def optimizers(self, lr: float) -> list[Optimizer]:
        of_generator, of_discriminator = super().optimizers(lr)
        of_generator.add_param_group({"params": self.vp.parameters()})
        return [of_generator, of_discriminator]

    def step(self, images: Tensor, optimizers: list[Optimizer], iteration: int) -> Figures:
        if not self.vp_weight:
            return super().step(images, optimizers, iteration)
        of_generator, of_discriminator = optimizers
        z = self.prior(len(images))
        first = z[: ranks.share(self.vp_pairs)]
        if self.vp_redraw:
            pairs = redraw_one(first, self.prior(len(first)))
        else:
            pairs = shift_one(first, STEP)
        drawn = self.learner(torch.cat([z, pairs.second]), fresh_noise=True)
        fake, varied = drawn.tensor_split([len(z)])

        judging = self.train_discriminator(images, fake, of_discriminator, iteration)
        adversarial = F.softplus(-self.judge(fake)).mean()
        vp = self.vp.recognize(fake[: len(first)], varied, pairs.dimension)
        loss = adversarial + self.vp_weight * vp
        descend(of_generator, loss)
        return {"loss": loss, "adversarial_G": adversarial, "vp": vp, "adversarial_D": judging}


class FlatVPGAN(VPGAN):
    """The same, with all its latents in one layer of the generator."""

    title = "VPGAN-flat"
    recipe = staticmethod(recipes.vpgan_flat)

    @staticmethod
    def settle(settings: Values, given: Values) -> Values:
        settings = VPGAN.settle(settings, given)
        if len(settings["latent_split"]) > 1:
            raise InputError("vpgan_flat has its latents in one layer. For several, use vpgan.")
        return settings
