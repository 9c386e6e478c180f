"""What the training loop asks of a trainer, and what a run asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor, nn

from vpnb.errors import InputError
from vpnb.formats import Table
from vpnb.models import adam
from vpnb.models.family import Shape

Figures = dict[str, Tensor]  # one step's losses
Log = list[dict[str, float]]

RISE = 10  # a loss that ends so many times above its start has diverged


class Model(nn.Module, ABC):
    """What a finished run keeps. Images are (N, C, H, W) in [0, 1]."""

    latent_dim: int  # the continuous latents
    image_shape: Shape
    categories = 0  # the values of a discrete code, which is the codes' last column
    has_posterior = False

    @property
    def module(self) -> nn.Module:
        """The module whose weights are saved."""
        return self

    @abstractmethod
    def generate(self, codes: Tensor) -> Tensor: ...

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor: ...

    def sample_codes(self, count: int) -> Tensor:
        """Draws from the prior, by torch's global random numbers."""
        return torch.randn(count, self.latent_dim)

    def latent_kl(self, images: Tensor) -> Tensor:
        """The KL of each image's posterior from the prior, for each column of the codes."""
        raise InputError(
            "This model has no posterior, so no KL tells its active latents. Use the FactorVAE "
            "protocol vpgan or disentanglement_lib."
        )

    def levels(self) -> dict[str, range]:
        """Titled groups of latents, if they enter the model at different places."""
        return {}


class Trainer(ABC):
    """A step has two parts. `prepare` does all that needs the host, and names the kind of step;
    `update` then only launches kernels, the same ones for the same kind, so a GPU can replay them.
    """

    model: Model
    networks: nn.Module  # all that a checkpoint holds, beside the optimizers' moments
    optimizers: dict[str, torch.optim.Adam]
    replayable = True

    @abstractmethod
    def prepare(self, step: int) -> Hashable: ...

    @abstractmethod
    def update(self, images: Tensor, kind: Any, rng: torch.Generator) -> Figures:
        """Learn from one batch, and return the figures to log."""

    @abstractmethod
    def finish(self, real: Tensor, log: Log, rng: torch.Generator) -> str | None:
        """Do what follows the last step, and say why the run has failed, if it has."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """The networks, layer by layer, for the notebook."""

    def preview(self) -> Tensor | None:
        """Samples to watch, always of the same codes, if the losses say too little."""
        return None

    def state(self) -> dict[str, Tensor]:
        return adam.state(self.networks, *self.optimizers.values())

    def load_state(self, state: dict[str, Tensor]) -> None:
        adam.load_state(state, self.networks, *self.optimizers.values())


def divergence(start: float, end: float) -> str | None:
    """Why a run has failed, if its loss ends far above where it started."""
    if end <= start + (RISE - 1) * abs(start):
        return None
    return f"diverged: its loss rose from {start:.3g} to {end:.3g}"
