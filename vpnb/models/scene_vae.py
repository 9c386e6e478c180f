"""The VAE for any pictures: its recipe is the same for all. Its decoder is in nn/scene.py.

For an image x and a code z ~ q(z | x), the loss is

    −log p(x | z) + β · KL(q(z | x) ‖ N(0, 1)) + α β · VP,    β = error / detail.

The error is what reconstructions have lately lost against perfect ones, so one schedule of `detail`
suits white sprites and coloured rooms alike. The three latents of the pose are always in use. The
others join one at a time, so that each takes the largest factor that is left. The loss barely tells
a code from a rotated one, and the networks are slow to turn, so a learnt rotation does it for them.
"""

from typing import Annotated

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.models import recipes
from vpnb.models.backbone import reconstruction_loss
from vpnb.models.contract import Figures
from vpnb.models.vae import Variational, kl_divergence, scheduled
from vpnb.nn.conv import ConvNet, Shape, channels_last
from vpnb.nn.scene import POSE, SceneDecoder
from vpnb.values import Count, Schedule, Weight, Width, count
from vpnb.variation import small_vp_loss

WARM_UP = 0.03  # the share of the run over which β rises from 0, lest the first latents die
GROWTH = 0.4  # the share after which every latent has joined
VP_START = 0.5  # the VP loss waits for the latents to mean something
LIVE_KL = 0.3  # and varies only those above this, or it would give the others hidden marks
FOLLOWING = 0.02  # how far the error moves towards each batch's
CENTRING = 8  # keeps the mean pose at 0, or the decoder paints small and every picture is enlarged


class SceneVAE(Variational):
    title = "Scene VAE"
    recipe = staticmethod(recipes.scene_vae)
    training_only = ("vp",)
    mean_view: Tensor
    used: Tensor
    error: Tensor

    def __init__(
        self,
        image_shape: Shape,
        latent_dim: Annotated[int, count(POSE + 2, 64)] = 11,
        width: Width = 0.5,
        detail: Schedule = "20 to 25 to 70 to 100 to 100 to 50 to 24",
        vp_weight: Weight = 0.0,
        vp_pairs: Count = 8,
        vp_width: Width = 0.25,
        vp_noise: Weight = 0.1,
    ) -> None:
        super().__init__()
        if not detail:
            raise InputError("detail must be above 0, since it divides β.")
        self.latent_dim, self.detail, painters = latent_dim, detail, latent_dim - POSE
        view = (image_shape[0] + 1, *image_shape[1:])
        self.encoder = ConvNet(view, 2 * latent_dim, width, nn.SiLU)
        self.decoder = SceneDecoder(painters, image_shape, width)
        self.turn = nn.Parameter(torch.zeros(painters, painters))
        self.vp_weight, self.vp_pairs = vp_weight, vp_pairs
        self.vp = small_vp_loss(latent_dim, image_shape, vp_width, vp_noise) if vp_weight else None
        self.register_buffer("mean_view", torch.zeros(view))
        self.register_buffer("used", torch.ones(painters))
        self.register_buffer("error", torch.ones(()))
        channels_last(self)

    def optimizers(self, lr: float) -> list[torch.optim.Optimizer]:
        networks = [weight for weight in self.parameters() if weight is not self.turn]
        adam = torch.optim.Adam(networks, lr, betas=(0.9, 0.99), fused=True)
        adam.add_param_group({"params": [self.turn], "lr": 2 * lr})
        return [adam]

    @torch.no_grad()
    def before_training(self, images: Tensor) -> None:
        """Start from the data's mean colour, so that no steps go into learning it."""
        self.mean_view.copy_(with_edges(images).mean(0))
        self.decoder.background[:, 0, 0] = images.mean((0, 2, 3)).logit(eps=0.01)
        flat = reconstruction_loss(self.decoder.background.expand_as(images), images)
        self.error.copy_(flat.mean() - least_loss(images))

    def schedule(self, progress: float) -> tuple[int, float, bool]:
        """How many latents beside the pose are in use, β for an error of 1, and if VP has begun."""
        joined = min(len(self.used), 1 + int(progress / GROWTH * len(self.used)))
        price = min(1, progress / WARM_UP) / scheduled(self.detail, progress)
        return joined, price, progress >= VP_START

    def loss(self, images: Tensor, progress: float) -> Figures:
        joined, price, has_vp = self.schedule(progress)
        self.used.copy_(torch.arange(len(self.used), device=images.device) < joined)
        mean, std = self.posterior(images)
        z = mean + std * torch.randn_like(mean)
        reconstruction = reconstruction_loss(self.logits(z), images).mean()
        kl = kl_divergence(mean, std).mean(0)

        self.error.lerp_(reconstruction.detach() - least_loss(images), FOLLOWING)
        penalty = kl.sum() + CENTRING * mean[:, :POSE].mean(0).square().sum()
        figures = {f"kl_{j}": value for j, value in enumerate(kl)}
        if self.vp and has_vp:
            codes = z[: ranks.share(self.vp_pairs)].detach()
            figures["vp"] = self.vp(self.generate, codes, among=kl > LIVE_KL)
            penalty = penalty + self.vp_weight * figures["vp"]
        loss = reconstruction + price * self.error * penalty
        return {"loss": loss, "reconstruction": reconstruction} | figures

    def rotation(self) -> Tensor:
        """An orthogonal matrix, by Cayley's transform, that turns only the latents in use."""
        skew = (self.turn - self.turn.T) * self.used * self.used[:, None]
        identity = torch.eye(len(skew), device=skew.device)
        return torch.linalg.solve_ex(identity + skew, identity - skew).result

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of q(z | x), each (N, K). It is the prior until z joins."""
        found, spread = self.encoder(with_edges(images) - self.mean_view).chunk(2, dim=1)
        painting = (found[:, POSE:] * self.used) @ self.rotation()
        std = F.softplus(spread - 1.5) + 1e-6
        is_used = F.pad(self.used, (POSE, 0), value=1) > 0
        return torch.cat([found[:, :POSE], painting], dim=1), std.where(is_used, 1)

    def logits(self, z: Tensor) -> Tensor:
        return self.decoder(z[:, :POSE], z[:, POSE:] @ self.rotation().T, self.used)

    def generate(self, z: Tensor) -> Tensor:
        return self.logits(z).sigmoid()


def with_edges(images: Tensor) -> Tensor:
    """Images with one more channel, which shows outlines alike whatever their colours."""
    padded = F.pad(images, (0, 1, 0, 1), mode="replicate")
    slope = (padded[..., 1:, :-1] - images).abs() + (padded[..., :-1, 1:] - images).abs()
    return torch.cat([images, (4 * slope.amax(1, keepdim=True)).tanh()], dim=1)


def least_loss(images: Tensor) -> Tensor:
    """The mean `reconstruction_loss` of perfect reconstructions, which is the pixels' entropy."""
    shares = torch.stack([images, 1 - images])
    return -(shares * shares.clamp(min=1e-12).log()).sum() / len(images)
