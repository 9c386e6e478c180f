"""Anyone's generator, with its prior, as every metric, figure and widget uses it."""

import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vpnb.devices import pick_device
from vpnb.errors import InputError, check_seed
from vpnb.metrics.calling import WRAP_ENCODER, Caller, as_tensor, evaluating, method, opened, owner
from vpnb.metrics.sampling import Sampling, moved_along
from vpnb.randomness import seeded

BATCH = 32
OVERSHOOT = 0.05  # the root mean square, as a share of the range, that may be clipped away
MIDDLE = 0.4  # the share of the prior's breadth in which typical codes lie
NOISE = 0.5  # grey levels, as a root mean square, by which two images of one code may differ
WRAP = (
    "vpnb needs a callable from codes (N, K) or (N, K, 1, 1) to images (N, C, H, W). Wrap yours, "
    "as in lambda z: G(z, None), lambda z: G([z])[0] or lambda z: vae.decode(z)."
)


class Generator:
    """From codes to images in [0, 1] on the CPU. `options` are the fields of `Sampling`."""

    def __init__(
        self,
        model: Any,
        latent_dim: int | None = None,
        *,
        value_range: tuple[float, float] = (0, 1),
        device: str | torch.device | None = "auto",
        seed: int = 0,
        **options: Any,
    ) -> None:
        check_seed(seed)
        self.model, self.seed = owner(model := opened(model, device)), seed
        self.low, self.high = bounds(value_range)
        self.device = None if device in (None, "auto") else pick_device(device or "auto")
        function = method(model, "generate", "generator")
        self.functions = function, options.get("prior"), options.get("walk")
        if latent_dim is None:
            latent_dim = getattr(self.model, "latent_dim", None)
        with evaluating(*self.functions), seeded(seed):
            self.sampling = Sampling(latent_dim, **options)
        remedy = WRAP
        if latent_dim is None and self.sampling.prior is None:
            remedy += (
                " K was taken from the directions (D, K); if yours are columns, transpose them."
            )
        self.call = Caller(function, "generator", remedy, self.device, spatial=True)

    @property
    def caption(self) -> str:
        return str(getattr(self.model, "caption", "a generator"))

    @property
    def encodes(self) -> bool:
        return getattr(self.model, "encodes", hasattr(self.model, "encode"))

    def record(self) -> dict[str, Any]:
        """What a score was measured on."""
        return {
            "source": self.caption,
            **self.sampling.record(),
            "value_range": [self.low, self.high],
        }

    def codes(self, count: int, *keys: int) -> Tensor:
        """Draws from the prior, which the seed and the keys decide."""
        with evaluating(*self.functions), seeded(self.seed, *keys):
            return self.sampling.codes(count).cpu()

    def draw(self, count: int, *keys: int) -> Tensor:
        """The same, but from the model's own prior if it has one and no other was given."""
        if self.sampling.prior is not None or not hasattr(self.model, "sample_codes"):
            return self.codes(count, *keys)
        with evaluating(self.model), seeded(self.seed, *keys):
            return as_tensor(self.model.sample_codes(count), "sample_codes must give codes").cpu()

    def typical(self, count: int) -> Tensor:
        """The first draws, pulled towards the prior's middle, where a generator is at its best."""
        codes, width = self.draw(count).to(torch.float32, copy=True), self.sampling.latent_dim
        middle = 0 if self.sampling.prior is None else self.codes(1024, 7).mean(0)
        codes[..., :width] = middle + MIDDLE * (codes[..., :width] - middle)  # not a run's category
        return codes

    def shifted(self, codes: Tensor, steps: Tensor) -> Tensor:
        """Each code, moved by its steps (N, D) along all the directions or axes."""
        rows, width = self.sampling.rows(torch.arange(self.sampling.ways)), self.sampling.latent_dim
        moved = codes.clone()
        shifts = torch.tensordot(steps, rows, dims=1)
        moved[..., :width] = moved_along(codes[..., :width], shifts, torch.ones(len(codes)))
        return moved

    def encode(self, images: Tensor, encoder: Any = None) -> Tensor:
        """The codes of images in [0, 1]. The model's own `encode` gets them in its value range."""
        if encoder is None:
            if not self.encodes:
                raise InputError("To start from images, pass encoder=, or a model with `encode`.")
            encoder, images = self.model, self.low + (self.high - self.low) * images
        call = Caller(method(encoder, "encode", "encoder"), "encoder", WRAP_ENCODER, self.device)
        with evaluating(call.function), seeded(self.seed):
            codes = as_tensor(call(images), "The encoder must return codes").cpu().float()
        codes = codes.flatten(1) if codes.ndim == 4 else codes
        if codes.shape != (wanted := (len(images), *self.draw(2).shape[1:])):
            raise InputError(f"The encoder must return codes {wanted}, not {tuple(codes.shape)}.")
        return codes

    def images(self, codes: Tensor, *keys: int) -> Tensor:
        """The images of one batch. The same keys give the generator the same noise."""
        with evaluating(*self.functions), seeded(self.seed, *keys):
            return scaled(self.call(codes), len(codes), self.low, self.high)

    def __call__(self, codes: Tensor) -> Tensor:
        return torch.cat([self.images(batch) for batch in codes.split(BATCH)])

    def own_noise(self, codes: Tensor) -> float:
        """The grey levels by which one code's images differ although all seeds are the same."""
        first, second = (self.images(codes) for _ in range(2))
        noise = 255 * float((first - second).square().mean().sqrt())
        if noise <= NOISE:
            return 0.0
        warnings.warn(
            f"The generator gives two images for one code, {noise:.1f} grey levels apart: it has a "
            "random source of its own, which vpnb cannot seed. That noise lowers the score. Freeze "
            "it, or draw it from the global generator of torch, NumPy or Python.",
            stacklevel=1,
        )
        return noise


def bounds(value_range: Any) -> tuple[float, float]:
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"value_range must be (low, high), such as (-1, 1), not {value_range!r}.")
    return low, high


def eight_bits(images: Tensor) -> Tensor:
    """Rounded as in the authors' files, so that fainter changes do not count."""
    return (255 * images).round_().to(torch.uint8)


def scaled(output: Any, count: int, low: float, high: float) -> Tensor:
    """What a generator returned, as images in [0, 1] on the CPU."""
    images = as_tensor(output, "The generator must return images").cpu().float()
    shape = tuple(images.shape)
    if images.ndim != 4 or shape[0] != count or shape[1] > 4 or not images.numel():
        remedy = ""
        if images.ndim == 3:
            remedy = " Give grey images a channel: images[:, None]."
        elif images.ndim == 4 and shape[3] <= 4:
            remedy = " Put the channels first: images.permute(0, 3, 1, 2)."
        raise InputError(
            f"The generator must return images ({count}, C, H, W), grey or colour, not {shape}."
            + remedy
        )
    least, most = map(float, images.aminmax())
    if not np.isfinite([least, most]).all():
        raise InputError("The generator's images are not finite: they hold NaN or infinite values.")
    shares = (images - low).div_(high - low)
    clipped = shares if low <= least and most <= high else shares.clamp(0, 1)
    too_wide = clipped is not shares and (shares - clipped).square().mean() > OVERSHOOT**2
    too_narrow = high - low >= 100 and -1.5 <= least < most <= 1.5  # fractions, taken for levels
    if too_wide or too_narrow:
        raise InputError(
            f"The generator's images run from {least:.3g} to {most:.3g}, which does not fit "
            f"value_range=({low:g}, {high:g}). Pass their own range, such as (0, 1), (-1, 1) or "
            "(0, 255); if they are logits, apply the sigmoid."
        )
    if least < 1.5 * low - high / 2 or most > 1.5 * high - low / 2:
        warnings.warn(
            f"Some of the generator's pixels lie far outside value_range=({low:g}, {high:g}), and "
            "are clipped. If that is not its range, the score is wrong.",
            stacklevel=1,
        )
    return clipped
