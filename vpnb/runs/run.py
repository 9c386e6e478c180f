"""A trained model, opened from its run folder."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb.data.catalog import CATALOG, title
from vpnb.data.dataset import Dataset, describe, resize
from vpnb.data.load import load_dataset
from vpnb.devices import pick_device
from vpnb.errors import InputError
from vpnb.files import read_json, write_json
from vpnb.models.gan import GAN, prior
from vpnb.models.vae import VAE, kl_divergence
from vpnb.runs.build import build_model
from vpnb.runs.config import Config
from vpnb.runs.folder import LATENTS, NAMES, SCORES, WEIGHTS, RunFolder
from vpnb.runs.places import locate


@dataclass(frozen=True)
class Run:
    """A generator and an encoder. Both return tensors on the device of what they are given."""

    config: Config
    folder: RunFolder
    model: VAE | GAN
    device: torch.device
    hardware: str  # what it was trained on
    failure: str | None = None  # why a GAN counts as collapsed or diverged
    layout: str | None = None  # as its data set's

    def __repr__(self) -> str:
        scores = "".join(f", {name} {score['value']:.3f}" for name, score in self.scores.items())
        return f"Run({self.caption}{scores})"

    @property
    def caption(self) -> str:
        """What every figure of this run was measured on."""
        config = self.config
        data = describe(title(config.dataset), config.source)
        changes = config.overrides().items()
        extra = "".join(f", {k} {v}" for k, v in changes if k not in ("steps", "source"))
        return (
            f"{config.model} on {data}; {config.budget} budget, "
            f"{config.steps:,} steps, seed {config.seed}{extra}; {self.hardware}"
        ) + (f". FAILED RUN, {self.failure}" if self.failure else "")

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def latent_dim(self) -> int:
        """The number of continuous latents."""
        return self.model.latent_dim

    @property
    def categories(self) -> int:
        """The number of values of the discrete code, or 0 if there is none."""
        return self.model.categories

    @property
    def discrete_columns(self) -> list[int]:
        """The columns of `encode`'s codes that hold a category."""
        return [self.latent_dim] if self.categories else []

    @property
    def scores(self) -> dict[str, Any]:
        """The content of scores.json."""
        return self._read(SCORES)

    @property
    def names(self) -> dict[int, str]:
        """Of the latents that have one: the user's, or else that of a factor or a label."""
        names = self._read(LATENTS).get("names", {}) | self._read(NAMES)
        return {int(latent): str(name) for latent, name in names.items() if latent.isdecimal()}

    @property
    def unused(self) -> list[int]:
        """The latents that hardly change the data's reconstructions."""
        return self._read(LATENTS).get("unused", [])

    def rename(self, latent: int, name: str) -> None:
        """Keep a name with the run. An empty one removes it."""
        with self.folder.lock():
            names = self._read(NAMES) | {str(latent): name}
            write_json(self.folder / NAMES, {key: value for key, value in names.items() if value})

    def load_data(self, labels: str | None = None) -> Dataset:
        """The data set that it was trained on."""
        config = self.config
        return load_dataset(config.dataset, size=config.size, source=config.source, labels=labels)

    def sample_codes(self, count: int) -> Tensor:
        """Codes from the prior that the model was trained with."""
        if isinstance(self.model, GAN):
            return prior(count, self.latent_dim, torch.default_generator, torch.device("cpu"))
        category = torch.randint(max(1, self.categories), (count, len(self.discrete_columns)))
        return torch.cat([torch.randn(count, self.latent_dim), category], dim=1)

    def generate(self, z: Tensor) -> Tensor:
        """Images (N, C, H, W) in [0, 1] of codes (N, latent_dim), with or without a category."""
        self._warn()
        z = torch.as_tensor(z)
        if z.ndim != 2 or z.shape[1] - self.latent_dim not in (0, bool(self.categories)):
            extra = ", with or without one more column for the category" if self.categories else ""
            raise InputError(f"Codes must be (N, {self.latent_dim}){extra}, not {tuple(z.shape)}.")
        if not torch.isin(z[:, self.latent_dim :].cpu(), torch.arange(self.categories)).all():
            raise InputError(f"The last column must be a category from 0 to {self.categories - 1}.")
        return self.model.generate(z.to(self.device, torch.float32)).to(z.device).contiguous()

    def encode(self, images: Tensor) -> Tensor:
        """Codes of images (N, C, H, W) in [0, 1], which are scaled to the model's size."""
        return self.model.encode(self._scaled(images)).to(torch.as_tensor(images).device)

    def latent_kl(self, images: Tensor) -> Tensor:
        """The KL of each image's posterior from the prior, for each column of `encode`'s codes."""
        if isinstance(self.model, GAN):
            raise InputError(
                "A GAN has no posterior, so no KL tells its active latents. Use the FactorVAE "
                "protocol vpgan or disentanglement_lib."
            )
        kl = kl_divergence(*self.model.posterior(self._scaled(images)))
        return F.pad(kl, (0, len(self.discrete_columns)))

    def _read(self, name: str) -> dict[str, Any]:
        return read_json(self.folder / name) if (self.folder / name).exists() else {}

    def _warn(self) -> None:
        """So that no score or picture is taken from a failed run in silence."""
        if self.failure:
            warnings.warn(f"The run in {self.path.name} {self.failure}.", stacklevel=1)

    def _scaled(self, images: Tensor) -> Tensor:
        self._warn()
        images = torch.as_tensor(images)
        channels, *size = self.model.image_shape
        if images.ndim != 4 or images.shape[1] != channels:
            raise InputError(f"Images must be (N, {channels}, H, W), not {tuple(images.shape)}.")
        if not ((images > -0.01) & (images < 1.01)).all():
            low, high = images.float().aminmax()
            raise InputError(f"Images must lie in [0, 1], not [{low:.3g}, {high:.3g}].")
        return resize(images.float(), tuple(size)).to(self.device)


def load_run(path: str | os.PathLike[str], *, device: str = "auto") -> Run:
    """Open a finished run folder."""
    folder = RunFolder(Path(path) if Path(path).exists() else locate(path))
    record = folder.record()
    if record is None:
        raise InputError(f"There is no run at {path}: it has no config.json.")
    config = Config.from_record(record, out=folder.path.resolve(), device=device)
    if not folder.finished:
        raise InputError(
            f"The run at {path} stopped at step {folder.position()[0]:,} of {config.steps:,}. "
            "The command that started it will finish it."
        )
    channels = record.get("data", {}).get("channels") or CATALOG[config.dataset].channels
    model, chosen = build_model(config, channels), pick_device(config.device)
    try:
        model.load_state_dict(folder.load_tensors(WEIGHTS))
    except RuntimeError as error:
        raise InputError(f"{folder / WEIGHTS} does not fit the config.json beside it.") from error
    model.requires_grad_(False).eval()
    model.to(chosen, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return Run(
        config,
        folder,
        model,
        chosen,
        record.get("hardware", "unknown hardware"),
        record.get("failure"),
        record.get("data", {}).get("layout"),
    )
