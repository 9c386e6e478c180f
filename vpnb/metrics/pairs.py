"""Labelled pairs of 8-bit images, and how a generator makes them."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vpnb.errors import InputError, subset
from vpnb.metrics.calling import as_tensor, evaluating, method, owner, placed
from vpnb.metrics.sampling import Sampling
from vpnb.randomness import seeded

BATCH = 32
OVERSHOOT = 0.05  # the root mean square, as a share of the range, that may be clipped away


class Batch(NamedTuple):
    images: Tensor  # (N, 2, C, H, W), 8 bits
    artefacts: Tensor | float = 0.0  # (N, H, W), the square of x₁ − x₂ that compression explains


class Pairs(NamedTuple):
    """Pairs that are made, or read, as `batches` is consumed."""

    labels: Tensor  # (N,), the latent that changed
    latent_dim: int  # all latents, with those that never change
    batches: Iterator[Batch]
    record: dict[str, Any]  # where they are from


def generate_pairs(
    model: Any,
    count: int,
    *,
    seed: int = 0,
    value_range: tuple[float, float] = (0, 1),
    device: torch.device | None = None,
    latents: Iterable[int] | None = None,
    **options: Any,
) -> Pairs:
    """`count` pairs, equally many for each latent. `options` are the fields of `Sampling`."""
    generate = method(model, "generate", "generator")
    if options.get("latent_dim") is None:
        options["latent_dim"] = getattr(owner(model), "latent_dim", None)
    functions = generate, options.get("prior"), options.get("walk")
    low, high = bounds(value_range)
    with evaluating(*functions), seeded(seed):
        sampling = Sampling(**options)
        varied = torch.tensor(subset("latents", latents, sampling.ways))
        labels = varied[torch.randperm(count) % len(varied)]
    if count < len(varied):
        raise InputError(f"{count} pairs are too few for {len(varied)} latents. Raise pairs.")

    def batches() -> Iterator[Batch]:
        shapes = set()
        for index, which in enumerate(labels.split(BATCH)):
            images = []
            with evaluating(*functions), seeded(seed, index, 1):
                for z in sampling.draw(which, device):
                    with seeded(seed, index, 2):  # both images get the same noise, if there is any
                        output = generate(placed(z, generate, device))
                    images.append(pixels(output, len(z), low, high))
            shapes |= {tuple(image.shape[1:]) for image in images}
            if len(shapes) > 1:
                raise InputError(f"The generator's images must have one shape, not {shapes}.")
            yield Batch(torch.stack(images, dim=1))

    source = getattr(owner(model), "caption", "a generator")
    record = {"source": str(source), **sampling.record(), "value_range": [low, high]}
    return Pairs(labels, sampling.ways, batches(), record)


def bounds(value_range: Any) -> tuple[float, float]:
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"value_range must be (low, high), such as (-1, 1), not {value_range!r}.")
    return low, high


def pixels(output: Any, count: int, low: float, high: float) -> Tensor:
    """Images rounded to 8 bits, as in the authors' files, so that fainter changes do not count."""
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
    scaled = (images - low) / (high - low)
    clipped = scaled.clamp(0, 1)
    too_wide = (scaled - clipped).square().mean() > OVERSHOOT**2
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
    return clipped.mul_(255).round_().to(torch.uint8)
