"""What the explorer needs to know of a run, or of anyone's generator."""

import io
import math
import os
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from vpnb.data.dataset import Dataset
from vpnb.data.decode import read_picture, square
from vpnb.data.photos import cropped
from vpnb.errors import InputError
from vpnb.metrics.effects import is_live, overlaps, strengths
from vpnb.metrics.generator import Generator
from vpnb.plots.traversals import named, own_names
from vpnb.randomness import seeded
from vpnb.runs.run import Run
from vpnb.state import computation

PROBED = 64  # without a score, so many latents at most are searched for dead and faint ones
USUAL_REACH = 3.0


class Subject:
    """Sliders hold a code's own values; along directions, they hold steps from a starting code."""

    def __init__(self, generator: Generator, names: Any, score: Any, encoder: Any) -> None:
        self.generator, self.encoder, self.count = generator, encoder, generator.sampling.ways
        self.run = run = generator.model if isinstance(generator.model, Run) else None
        self.title, self.caption = (run.path.name, run.caption) if run else ("generator", "")
        self.names = own_names(generator) | named(names, self.count)
        self.data: Callable[[], Dataset] | None = cache(run.load_data) if run else None
        self.categories = run.categories if run else 0

        self.origin = generator.typical(1)[0]
        self.along_axes = generator.sampling.directions is None and self.origin.ndim == 1
        self.kind = "latent" if generator.sampling.directions is None else "direction"
        self.reach = USUAL_REACH
        if generator.sampling.prior is None:
            self.origin = torch.zeros_like(self.origin)
        elif self.along_axes:
            self.reach = max(self.reach, math.ceil(generator.codes(64).abs().quantile(0.99)))
        self.keeper = run if self.along_axes else None  # where names are kept
        self.levels = self.keeper.interface.levels() if self.keeper else {}
        if self.keeper and generator.sampling.prior is None:
            self.reach = self.keeper.interface.reach

        vp = _fields(score, self.count) or (self.keeper.scores.get("vp", {}) if self.keeper else {})
        accuracies = vp.get("per_dimension", [])
        self.accuracy = dict(
            zip(vp.get("latents", range(len(accuracies))), accuracies, strict=True)
        )
        self.dead, self.faint = {*vp.get("dead", [])}, {*vp.get("faint", [])}
        if not vp and self.count <= PROBED:
            rows = generator.sampling.rows(torch.arange(self.count))
            effects = strengths(overlaps(generator, generator.codes(4), rows))
            self.dead = {d for d in range(self.count) if not effects[d]}
            self.faint = {d for d, live in enumerate(is_live(effects)) if not live}
        self.idle = self.dead | self.faint | {*(self.keeper.unused if self.keeper else ())}

    @property
    def encodes(self) -> bool:
        return self.encoder is not None or self.generator.encodes

    def positions(self, code: Tensor) -> Tensor:
        """Where the sliders stand at a starting code."""
        return code[: self.count] if self.along_axes else torch.zeros(self.count)

    @computation()
    def images(self, start: Tensor, positions: Tensor, category: int) -> Tensor:
        """The images in [0, 1] for sliders at `positions` (N, count)."""
        codes = start.expand(len(positions), *start.shape).clone()
        if self.along_axes:
            codes[:, : self.count] = positions
        else:
            codes = self.generator.shifted(codes, positions)
        if self.categories:
            codes[:, -1] = category
        return self.generator(codes)

    @computation()
    def sample(self) -> Tensor:
        key, generator = int.from_bytes(os.urandom(4)), self.generator
        if generator.sampling.prior is not None or hasattr(generator.model, "sample_codes"):
            return generator.draw(1, key)[0].float()
        with seeded(key):
            return torch.randn(self.origin.shape).clamp(-self.reach, self.reach)

    @computation()
    def encode(self, picture: Image.Image) -> Tensor:
        """The code of an RGB picture, which is cropped and scaled as a training picture is."""
        channels, height, width = self.generator(self.origin[None]).shape[1:]
        picture = cropped(picture, self.run.layout) if self.run else picture
        picture = picture.convert("L").convert("RGB") if channels == 1 else picture
        if height == width:
            levels = square(picture, height)
        else:
            levels = np.asarray(ImageOps.fit(picture, (width, height))).transpose(2, 0, 1)
        return self.generator.encode(torch.tensor(levels[None, :channels]) / 255, self.encoder)[0]

    def rename(self, latent: int, name: str) -> None:
        """If it cannot be saved with the run, the name stays as it was."""
        if self.keeper:
            self.keeper.rename(latent, name)
            name = self.keeper.names.get(latent, "")
        self.names = {d: own for d, own in (self.names | {latent: name}).items() if own}


def _fields(score: Any, count: int) -> dict[str, Any]:
    if score is None:
        return {}
    fields = asdict(score) if is_dataclass(score) and not isinstance(score, type) else score
    if not (isinstance(fields, dict) and "confusion" in fields):
        raise InputError(
            f"score must be what vpnb.vp_score returned, not a {type(score).__name__}."
        )
    if max(fields["latents"]) >= count:
        raise InputError(f"score is of more latents or directions than the {count} that are shown.")
    return fields


def uploaded(name: str, content: bytes) -> Image.Image:
    try:
        return read_picture(io.BytesIO(content), size=256)
    except UnidentifiedImageError:
        raise InputError(f"{name} is not a JPEG, PNG, WebP, TIFF, BMP or GIF picture.") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise InputError(f"{name} cannot be read: {error}.") from error
