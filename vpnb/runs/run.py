"""A trained model, opened from its run folder."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vpnb.data.catalog import CATALOG
from vpnb.data.dataset import Dataset, Identity, resize
from vpnb.data.load import reopen
from vpnb.devices import pick_device
from vpnb.errors import InputError
from vpnb.models import contract
from vpnb.models.contract import Model
from vpnb.models.gan import GAN
from vpnb.models.rehearsal import check_outputs
from vpnb.models.vae import Variational, categories
from vpnb.paths import locate
from vpnb.runs.config import Config
from vpnb.runs.folder import LATENTS, NAMES, SCORES, WEIGHTS, RunFolder, precision_of
from vpnb.runs.identity import check_same_data
from vpnb.state import computation

UNCHECKED = (
    "A run of format 1 does not record what its model drew, so vpnb cannot tell whether this class "
    "is still the one that was trained."
)


@dataclass(frozen=True)
class Run:
    """A generator and an encoder. Both return tensors on the device of what they are given."""

    config: Config
    folder: RunFolder
    model: Model  # the trained module: for a model of your own, an instance of your class
    channels: int
    device: torch.device
    hardware: str  # what it was trained on
    data: Identity
    weights: str | None  # their digest
    failure: str | None = None  # why it counts as collapsed or diverged
    retired: str | None = None  # the loss that it had, if no model of today has it
    precision: str = "float32"  # that it was trained in; it generates and encodes in float32

    def __repr__(self) -> str:
        scores = "".join(f", {name} {score['value']:.3f}" for name, score in self.scores.items())
        return f"Run({self.caption}{scores})"

    @property
    def caption(self) -> str:
        """What every figure of this run was measured on."""
        config = self.config
        said_anyway = ("steps", "precision")
        changes = [f"{k} {v}" for k, v in config.overrides().items() if k not in said_anyway]
        if self.retired:
            changes.append(f"trained as {self.retired}")
        if config.method.supervision:
            changes.append("supervised")
        if self.precision != "float32":
            changes.append(self.precision)
        how = [
            f"{config.budget} budget",
            f"{config.steps:,} steps",
            f"seed {config.seed}",
            *changes,
        ]
        caption = f"{config.method.short_name} on {self.data}; {', '.join(how)}; {self.hardware}"
        return f"{caption}. FAILED RUN, {self.failure}" if self.failure else caption

    @property
    def layout(self) -> str | None:
        return self.data.layout

    @property
    def encodes(self) -> bool:
        return self.config.method.encodes

    @property
    def has_posterior(self) -> bool:
        return isinstance(self.model, Variational)

    @property
    def levels(self) -> dict[str, range]:
        return self.model.levels() if isinstance(self.model, GAN) else {}

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def latent_dim(self) -> int:
        """The number of continuous latents."""
        return int(self.model.latent_dim)

    @property
    def categories(self) -> int:
        """The number of values of the discrete code, or 0 if there is none."""
        return categories(self.model)

    @property
    def discrete_columns(self) -> list[int]:
        """The columns of `encode`'s codes that hold a category."""
        return [self.latent_dim] if self.categories else []

    @property
    def scores(self) -> dict[str, Any]:
        """The content of scores.json."""
        return self.folder.read(SCORES)

    @property
    def names(self) -> dict[int, str]:
        """The latents' names: first the user's, and then those that were found, strongest first."""
        given = self.folder.read(NAMES)
        names = given | self.folder.read(LATENTS).get("names", {}) | given
        return {int(latent): str(name) for latent, name in names.items()}

    @property
    def unused(self) -> list[int]:
        """The latents that are not live: they make no visible change in the image."""
        return self.folder.read(LATENTS).get("unused", [])

    def rename(self, latent: int, name: str) -> None:
        """Keep a name with the run. An empty one removes it."""
        with self.writing():
            names = self.folder.read(NAMES) | {str(latent): name}
            self.folder.write(NAMES, {key: value for key, value in names.items() if value})

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the folder, as long as it still holds this run's weights."""
        self._check_in_place()  # before the lock, which would make the folder again
        with self.folder.lock():
            self._check_in_place()
            yield

    def _check_in_place(self) -> None:
        if self.folder.weights_digest() != self.weights:
            raise InputError(
                f"The run is no longer in {self.path}: that was moved, or trained further. Load "
                "the run again."
            )

    def load_data(self, labels: str | None = None) -> Dataset:
        """The data set that it was trained on. It is refused if it has changed since."""
        data = reopen(self.config.dataset, self.config.size, self.data, labels)
        self.check_data(data)
        return data

    def check_data(self, data: Dataset) -> None:
        check_same_data(self.data, data.identity, self.folder)

    def warn_of_other_data(self, data: Dataset) -> None:
        """Scoring on other data may be meant. Pictures at another size count as the same."""
        same_size = data.shape[1] == self.config.size and data.origin == self.config.dataset
        if data.name != self.data.name or (same_size and data.fingerprint != self.data.fingerprint):
            message = (
                f"{self.path.name} was trained on {self.data}, and is scored on other data: {data}."
            )
            warnings.warn(message, stacklevel=1)

    def sample_codes(self, count: int) -> Tensor:
        """Codes from the prior that the model was trained with."""
        return contract.sample_codes(self.model, count).cpu()

    def generate(self, z: Tensor) -> Tensor:
        """Images (N, C, H, W) in [0, 1] of codes (N, latent_dim), with or without a category."""
        self._warn()
        z = torch.as_tensor(z)
        if z.ndim != 2 or z.shape[1] - self.latent_dim not in (0, len(self.discrete_columns)):
            extra = ", with or without one more column for the category" if self.categories else ""
            raise InputError(f"Codes must be (N, {self.latent_dim}){extra}, not {tuple(z.shape)}.")
        if not torch.isin(z[:, self.latent_dim :].cpu(), torch.arange(self.categories)).all():
            raise InputError(f"The last column must be a category from 0 to {self.categories - 1}.")
        return self.model.generate(z.to(self.device, torch.float32)).to(z.device).contiguous()

    def encode(self, images: Tensor) -> Tensor:
        """Codes of images (N, C, H, W) in [0, 1], which are scaled to the model's size."""
        if not self.encodes:
            raise InputError(f"{type(self.model).__name__} has no method encode(self, images).")
        return self.model.encode(self._scaled(images)).to(torch.as_tensor(images).device)

    def latent_kl(self, images: Tensor) -> Tensor:
        """The KL of each image's posterior from the prior, for each column of `encode`'s codes."""
        if not self.has_posterior:
            raise InputError(
                "This model has no posterior, so no KL tells its active latents. Use the FactorVAE "
                "protocol vpgan or disentanglement_lib."
            )
        return self.model.latent_kl(self._scaled(images))

    def _warn(self) -> None:
        """So that no score or picture is taken from a failed run in silence."""
        if self.failure:
            warnings.warn(f"The run in {self.path.name} {self.failure}.", stacklevel=1)

    def _scaled(self, images: Tensor) -> Tensor:
        self._warn()
        images = torch.as_tensor(images)
        channels, size = self.channels, self.config.size
        if images.ndim != 4 or images.shape[1] != channels:
            raise InputError(f"Images must be (N, {channels}, H, W), not {tuple(images.shape)}.")
        if not ((images > -0.01) & (images < 1.01)).all():
            low, high = images.float().aminmax()
            raise InputError(f"Images must lie in [0, 1], not [{low:.3g}, {high:.3g}].")
        return resize(images.float(), (size, size)).to(self.device).contiguous()


@computation()
def load_run(path: str | os.PathLike[str], *, device: str = "auto", model: Any = None) -> Run:
    """Open a finished run folder.

    A run of your own model needs that `model`: its class, or its name as module:Class. No code is
    ever imported because a folder names it.
    """
    folder = RunFolder(Path(path).absolute() if Path(path).exists() else locate(path))
    record = folder.record()
    if record is None:
        raise InputError(f"There is no run at {path}: it has no config.json.")
    folder.started()  # which refuses a record that has no model
    model = model if "class" in record else None
    config = Config.from_record(record, out=folder.path.resolve(), model=model, device=str(device))
    if not folder.finished:
        raise InputError(
            f"The run at {path} stopped at step {folder.position()[0]:,} of {config.steps:,}. "
            "The command that started it will finish it."
        )
    data, chosen = Identity.from_record(record), pick_device(device)
    channels = data.channels or CATALOG[config.dataset].channels
    module = contract.finished(config.build((channels, config.size, config.size)))
    try:
        module.load_state_dict(folder.load_tensors(WEIGHTS))
    except RuntimeError as error:
        raise InputError(
            f"{folder / WEIGHTS} does not fit the {config.model} of its config.json. {error}"
        ) from error
    if "class" in record and record["class"]["code"] != config.method.code:
        if "outputs" in record["class"]:
            check_outputs(module, record["class"]["outputs"])
        else:
            warnings.warn(UNCHECKED, stacklevel=1)
    return Run(
        config=config,
        folder=folder,
        model=module.requires_grad_(False).to(chosen),
        channels=channels,
        device=chosen,
        hardware=record.get("hardware", "unknown hardware"),
        data=data,
        weights=folder.weights_digest(),
        failure=record.get("failure"),
        retired=record.get("retired"),
        precision=precision_of(record),
    )
