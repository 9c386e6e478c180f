"""The variation predictability objective.

Two codes differ in one dimension d, and a recognizer q names d from their images. By Lemma 1,

    I(x₁, x₂; d) ≥ log K + E log q(d | x₁, x₂),

so a generator and recognizer that both minimize the cross-entropy give each latent an effect that
can be told from the others'. As in the authors' code, the loss of a pair is −log(q + 10⁻¹²), which
caps it at 27.6 nats.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.errors import InputError, check_count, choose
from vpnb.nn.conv import Activation, ConvNet, Shape
from vpnb.nn.tiny import flushing_gradient

Generator = Callable[[Tensor], Tensor]  # codes (N, K) to images (N, C, H, W)

VIEWS = ("difference", "stack")
LOG_FLOOR = math.log(1e-12)


class Variation(NamedTuple):
    """Pairs of codes that differ in one dimension."""

    first: Tensor  # (N, K)
    second: Tensor  # (N, K)
    dimension: Tensor  # (N,)


def shift_one(
    z: Tensor, scale: float, rng: torch.Generator | None = None, among: Tensor | None = None
) -> Variation:
    """Move one dimension of each code by N(0, scale²); it is uniform over the mask `among` (K,)."""
    lots = torch.rand(z.shape, generator=rng, device=z.device)
    dimension = (lots if among is None else lots + among).argmax(1)
    step = scale * torch.randn(len(z), 1, generator=rng, device=z.device, dtype=z.dtype)
    return Variation(z, z.scatter_add(1, dimension[:, None], step), dimension)


def redraw_one(z: Tensor, other: Tensor, rng: torch.Generator | None = None) -> Variation:
    """Take one dimension of each code, chosen uniformly, from another draw of the prior."""
    dimension = torch.randint(z.shape[1], (len(z), 1), generator=rng, device=z.device)
    return Variation(z, z.scatter(1, dimension, other.gather(1, dimension)), dimension[:, 0])


class VPLoss(nn.Module):
    """The VP loss, with the recognizer that it trains. Give its parameters to your optimizer.

        vp = vpnb.VPLoss(latent_dim=10, image_shape=(3, 64, 64)).to(device)
        optimizer.add_param_group({"params": vp.parameters()})
        loss = loss + 10 * vp(generator, z)

    Args:
        latent_dim: K, the number of latents.
        image_shape: (C, H, W) of the generator's images.
        scale: The standard deviation of the step δ.
        view: What the recognizer sees: the `difference` x₁ − x₂, or the `stack` of both images by
            channel.
        noise: The deviation of Gaussian noise on what it sees, which makes it harder to give d
            away through changes too faint for the eye.
        value_range: Images are clipped to it, as a screen would. Beyond black and white, where
            nothing shows, a generator could give d away at no cost, and training turns unsteady.
            The default suits images in [0, 1] and in [−1, 1]; None clips nothing.
        recognizer: A module from that view to K logits; by default the network of Table 12.
    """

    def __init__(
        self,
        latent_dim: int,
        image_shape: tuple[int, int, int],
        *,
        scale: float = 2.0,
        view: str = "difference",
        noise: float = 0.1,
        value_range: tuple[float, float] | None = (-1, 1),
        recognizer: nn.Module | None = None,
    ) -> None:
        super().__init__()
        check_count("latent_dim", latent_dim)
        if len(image_shape) != 3:
            raise InputError(f"image_shape must be (channels, height, width), not {image_shape}.")
        if not (scale > 0 and noise >= 0):
            raise InputError(
                f"scale must be above 0 and noise at least 0, not {scale} and {noise}."
            )
        self.latent_dim, self.image_shape = latent_dim, tuple(image_shape)
        self.scale, self.view, self.noise = scale, choose("view", view, VIEWS), noise
        self.value_range, self.is_used = value_range, False
        channels, height, width = image_shape
        self.seen_shape = seen = (channels * (2 if self.view == "stack" else 1), height, width)
        self.recognizer = ConvNet(seen, latent_dim) if recognizer is None else recognizer

    def forward(
        self,
        generator: Generator,
        z: Tensor,
        *,
        first: Tensor | None = None,
        among: Tensor | None = None,
        rng: torch.Generator | None = None,
    ) -> Tensor:
        """The recognizer's mean cross-entropy on one pair for each code in z (N, K).

        `first` is generator(z), where you have it already. `among` is a mask (K,) of the latents
        that may be varied, and `rng` replaces torch's global random state.
        """
        if z.ndim != 2 or z.shape[1] != self.latent_dim:
            raise InputError(
                f"z must be (N, {self.latent_dim}), not {tuple(z.shape)}. If the generator takes "
                "more, or another shape, wrap it: lambda z: generator(z[:, :, None, None])."
            )
        if among is not None and (among.dtype, among.shape) != (torch.bool, z.shape[1:]):
            raise InputError(f"among must be a boolean mask of shape ({self.latent_dim},).")
        if (device := next(self.parameters(), z).device) != z.device:
            raise InputError(f"z is on {z.device} and the VPLoss on {device}. Move it with .to().")
        pairs = shift_one(z, self.scale, rng, among)
        images = generator(z) if first is None else first, generator(pairs.second)
        for image in images:
            if image.shape != (len(z), *self.image_shape):
                wanted, found = (len(z), *self.image_shape), tuple(image.shape)
                raise InputError(f"By z and image_shape the images must be {wanted}, not {found}.")
        if self.value_range and not self.is_used:  # once, since a GPU must be waited for
            least, most = map(float, images[0].detach().aminmax())
            if least >= 0 and most > 16 * self.value_range[1]:
                raise InputError(f"The images run up to {most:.3g}. Pass value_range=(0, 255).")
        self.is_used = True
        return self.recognize(*images, pairs.dimension, rng)

    def recognize(
        self, first: Tensor, second: Tensor, dimension: Tensor, rng: torch.Generator | None = None
    ) -> Tensor:
        """The same loss, of pairs of images that are made already."""
        if self.value_range:
            first, second = first.clamp(*self.value_range), second.clamp(*self.value_range)
        seen = torch.cat([first, second], dim=1) if self.view == "stack" else first - second
        if self.noise:
            seen = seen + self.noise * torch.randn(seen.shape, generator=rng, device=seen.device)
        logits = flushing_gradient(self.recognizer(seen))
        log_q = -F.cross_entropy(logits, dimension, reduction="none")
        return -torch.logaddexp(log_q, torch.full_like(log_q, LOG_FLOOR)).mean()


def small_vp_loss(
    latent_dim: int,
    image_shape: Shape,
    width: float,
    noise: float,
    activation: Activation = nn.ReLU,
    scale: float = 2.0,
) -> VPLoss:
    """The loss for images in [0, 1], with a recognizer of `width` times Table 12's size."""
    recognizer = ConvNet(image_shape, latent_dim, width, activation, math.ceil(256 * width))
    return VPLoss(
        latent_dim, image_shape, scale=scale, noise=noise, value_range=None, recognizer=recognizer
    )
