"""Two estimates of the code's total correlation, which FactorVAE and β-TCVAE penalize.

    TC = KL(q(z) ‖ Πⱼ q(zⱼ)),

where q(z) is the posterior averaged over the data. It is zero when the latents are independent.
Each estimate returns the term to penalize as `tc`, beside any loss of its own.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F


class BatchMixture(nn.Module):
    """β-TCVAE's (Chen et al., 2018): q(z) is taken to be the mixture of the batch's posteriors."""

    def forward(
        self, z: Tensor, mean: Tensor, std: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        density = -((z[:, None] - mean) / std).square() / 2 - std.log()  # (sample, image, latent)
        joint, marginals = density.sum(2).logsumexp(1), density.logsumexp(1).sum(1)
        return {"tc": (joint - marginals).mean() + (z.shape[1] - 1) * math.log(len(z))}


class DensityRatio(nn.Module):
    """FactorVAE's (Kim and Mnih, 2018): the logit of a critic of whole and shuffled codes."""

    def __init__(self, latent_dim: int, width: float) -> None:
        super().__init__()
        sizes = [latent_dim, *[math.ceil(1000 * width)] * 6]
        self.critic = nn.Sequential()
        for pair in pairwise(sizes):
            self.critic.extend([layer := nn.Linear(*pair), nn.LeakyReLU(0.2)])
            nn.init.kaiming_normal_(layer.weight, 0.2)  # torch's default fades over six layers
        self.critic.append(nn.Linear(sizes[-1], 1))

    def forward(
        self, z: Tensor, mean: Tensor, std: Tensor, rng: torch.Generator
    ) -> dict[str, Tensor]:
        # One backward pass serves both: the penalty reaches only z, and the loss only the critic.
        frozen = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        order = torch.rand(z.shape, generator=rng, device=z.device).argsort(0)
        whole, shuffled = self.critic(torch.stack([z, z.gather(0, order)]).detach())
        return {
            "tc": functional_call(self.critic, frozen, z).mean(),
            "critic": (F.softplus(-whole) + F.softplus(shuffled)).mean() / 2,
        }
