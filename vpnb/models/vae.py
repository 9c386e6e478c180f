"""What the VAEs share: a Gaussian posterior q(z | x), and the prior N(0, 1).

Each method's `loss` adds up `reconstruction_loss`, `kl_divergence` and `vp_loss` in its own way.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.models.backbone import Backbone
from vpnb.models.contract import Figures


class Variational(nn.Module):
    """A model with a Gaussian posterior, whose mean is its code."""

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of q(z | x), each (N, K)."""
        raise NotImplementedError

    def encode(self, images: Tensor) -> Tensor:
        return self.posterior(images)[0]

    def latent_kl(self, images: Tensor) -> Tensor:
        """The KL of each image's posterior from the prior, for each column of `encode`'s codes."""
        return kl_divergence(*self.posterior(images))


class VAE(Backbone, Variational):
    """A VAE without its loss. Its keywords are the settings of the VAEs in docs/reference.md."""

    def sizes(self) -> tuple[int, int]:
        return 2 * self.latent_dim, self.latent_dim

    def posterior(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.gaussian(self.features(images))

    @staticmethod
    def gaussian(outputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = outputs.chunk(2, dim=1)
        return mean, F.softplus(spread) + 1e-6

    def figures(self, kl: Tensor, vp: Tensor, **others: Tensor) -> Figures:
        """The terms of a loss as they are logged, with the KL (K,) of each latent by itself."""
        return self.logged(vp, **others) | {f"kl_{j}": value for j, value in enumerate(kl)}


def categories(model: nn.Module) -> int:
    """The number of values of a model's discrete code, which is its codes' last column, or 0."""
    return model.categories if isinstance(model, VAE) else 0


def kl_divergence(mean: Tensor, std: Tensor) -> Tensor:
    """KL(N(mean, std²) ‖ N(0, 1)) of each image and latent, (N, K)."""
    return (mean.square() + std.square() - 1) / 2 - std.log()


def scheduled(schedule: float | str, progress: float) -> float:
    """A number, or the value on a geometric path through evenly spaced stops, as "8 to 4 to 2"."""
    stops = [float(stop) for stop in str(schedule).split(" to ")]
    leg, along = divmod(progress * (len(stops) - 1), 1)
    start = stops[int(leg)]
    return start * (stops[int(leg) + 1] / start) ** along if along else start
