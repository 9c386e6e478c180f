"""What the explorer needs to know of a run, or of anyone's generator."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from vpnb.data.dataset import Dataset
from vpnb.data.decode import read_picture, square
from vpnb.data.photos import cropped
from vpnb.errors import InputError, check_count
from vpnb.metrics.calling import as_tensor, evaluating, method, owner, placed
from vpnb.metrics.pairs import BATCH, bounds, pixels
from vpnb.randomness import seeded
from vpnb.runs.run import Run, load_run

PROBED = 64  # a generator with no more latents than this is searched for dead ones


@dataclass
class Subject:
    """Codes have a last column for the category, if there are categories."""

    model: Any
    latent_dim: int
    value_range: tuple[float, float] = (0, 1)
    title: str = "generator"
    caption: str = ""
    reach: float = 3.0
    categories: int = 0
    levels: dict[str, range] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    accuracy: dict[int, float | None] = field(default_factory=dict)
    idle: set[int] = field(default_factory=set)  # dead or unused
    data: Callable[[], Dataset] | None = None

    @property
    def encodes(self) -> bool:
        return hasattr(owner(self.model), "encode")

    def generate(self, codes: Tensor) -> Tensor:
        """Images in [0, 1]. A generator's own noise is the same each time."""
        generate, batches = method(self.model, "generate", "generator"), []
        for z in codes.split(BATCH):
            with evaluating(generate), seeded(0):
                batches.append(pixels(generate(placed(z, generate)), len(z), *self.value_range))
        images = torch.cat(batches) / 255
        return images[:, : 3 if images.shape[1] >= 3 else 1]

    def sample(self) -> Tensor:
        with seeded(int.from_bytes(os.urandom(4))):
            if isinstance(self.model, Run):
                return self.model.sample_codes(1)[0]
            return torch.randn(self.latent_dim).clamp(-self.reach, self.reach)

    def origin(self) -> Tensor:
        return torch.zeros(self.latent_dim + bool(self.categories))

    def encode(self, picture: Image.Image) -> Tensor:
        """The code of an RGB picture, which is cropped and scaled as a training picture is."""
        channels, height, width = self.generate(self.origin()[None]).shape[1:]
        picture = cropped(picture, self.model.layout) if isinstance(self.model, Run) else picture
        picture = picture.convert("L").convert("RGB") if channels == 1 else picture
        if height == width:
            levels = square(picture, height)
        else:
            levels = np.asarray(ImageOps.fit(picture, (width, height))).transpose(2, 0, 1)
        image = torch.tensor(levels[None, :channels]) / 255
        encode, (low, high) = owner(self.model).encode, self.value_range
        with evaluating(encode):
            codes = encode(placed(low + (high - low) * image, encode))
        codes = as_tensor(codes, "encode must return codes").cpu().float()
        if codes.shape != (1, len(self.origin())):
            raise InputError(
                f"encode must return (1, {self.latent_dim}), not {tuple(codes.shape)}."
            )
        return codes[0]

    def rename(self, latent: int, name: str) -> None:
        self.names[latent] = name
        if isinstance(self.model, Run):
            self.model.rename(latent, name)
            self.names = self.model.names


def uploaded(name: str, content: bytes) -> Image.Image:
    try:
        return read_picture(io.BytesIO(content))
    except UnidentifiedImageError:
        raise InputError(f"{name} is not a JPEG, PNG, WebP, TIFF, BMP or GIF picture.") from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise InputError(f"{name} cannot be read: {error}.") from error


def subject(model: Any, latent_dim: int | None, value_range: Any) -> Subject:
    model = load_run(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(model, Run):
        return _of_run(model)
    method(model, "generate", "generator")
    count = getattr(owner(model), "latent_dim", None) if latent_dim is None else latent_dim
    if count is None:
        raise InputError("Say how many latents the generator takes: explore(g, latent_dim=10).")
    check_count("latent_dim", count)
    found = Subject(model, int(count), bounds(value_range), levels={"": range(count)})
    if count <= PROBED:
        codes = torch.randn(2, 1, count, generator=torch.Generator().manual_seed(0))
        moved = torch.cat([codes, codes - 2 * codes.sign() * torch.eye(count)], dim=1)
        # One at a time, so that each image has the same noise.
        images = torch.cat([found.generate(code[None]) for code in moved.flatten(0, 1)])
        images = images.reshape(2, count + 1, -1)
        change = (images[:, 1:] - images[:, :1]).abs().amax((0, 2))
        found.idle = set(torch.nonzero(change == 0).flatten().tolist())
    return found


def _of_run(run: Run) -> Subject:
    config, vp, first = run.config, run.scores.get("vp", {}), 0
    levels: dict[str, range] = {}
    if len(config.latent_split or ()) > 1:
        side = 4
        for kind, _, latents in config.generator_layers():
            side *= 2 if kind == "U" else 1
            if latents:
                levels[f"Level {len(levels) + 1}, at {side} px"] = range(first, first + latents)
                first += latents
    accuracies = vp.get("per_dimension", [])
    return Subject(
        model=run,
        latent_dim=run.latent_dim,
        title=run.path.name,
        caption=run.caption,
        reach=2.0 if config.layers else 3.0,  # a GAN's prior ends at 2
        categories=run.categories,
        levels=levels or {"": range(run.latent_dim)},
        names=run.names,
        accuracy=dict(zip(vp.get("latents", range(len(accuracies))), accuracies, strict=True)),
        idle={*vp.get("dead", []), *run.unused},
        data=cache(run.load_data),
    )
