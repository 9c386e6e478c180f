"""Starts, resumes, continues or reuses a run, and refuses a folder that belongs to another."""

import platform
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from vpnb import __version__, progress
from vpnb.data.catalog import NAMES
from vpnb.data.dataset import Dataset
from vpnb.data.load import load_dataset
from vpnb.devices import hardware
from vpnb.errors import InputError
from vpnb.files import write_json
from vpnb.metrics import features
from vpnb.models import health
from vpnb.models.gan import GAN
from vpnb.models.gan_trainer import GANTrainer
from vpnb.runs import group
from vpnb.runs.build import build_schedule, build_trainer
from vpnb.runs.config import Config
from vpnb.runs.folder import CHECKPOINT, CONFIG, FORMAT, WEIGHTS, Log, RunFolder
from vpnb.runs.loop import run_steps
from vpnb.runs.places import brief
from vpnb.runs.run import Run, load_run


def open_data(config: Config) -> Dataset:
    """The run's data. What can be refused is refused first, since a download takes a while."""
    group.own_device(config)
    if "fd_dinov2" in config.metrics:
        features.check_installed()
    source = config.source
    if started := _admit(config, RunFolder(config.folder)):
        source = started.source  # `auto` stays with what the run began on
    elif (source, config.budget, config.dataset) == ("auto", "paper", "3dshapes"):
        try:
            return load_dataset(config.dataset, size=config.size, source="official")
        except InputError as error:
            advice = "The paper budget uses re-rendered 3D Shapes only if source is 'rendered'."
            raise InputError(f"{error} {advice}") from error
    data = load_dataset(config.dataset, size=config.size, source=source, labels=config.labels)
    if len(data) < config.batch_size:
        raise InputError(
            f"{data.name} has fewer images than a batch: {len(data)} can be read, and batch_size "
            f"is {config.batch_size}. Add more, or lower batch_size."
        )
    return data


def fit(
    config: Config,
    data: Dataset,
    watch: Callable[[Log], None] | None = None,
    preview: Callable[[GAN, int], None] | None = None,
) -> Run:
    """Take the run in the config's folder to its last step.

    `watch` sees the log as it grows, and `preview` sees a GAN and its step just before that.
    """
    folder, device = RunFolder(config.folder), group.own_device(config)
    config = replace(config, source=data.source)
    started = _admit(config, folder, data)
    if started and started.steps == config.steps and folder.finished:
        progress.say(f"{brief(folder.path)} is trained already, and is reused.")
        return load_run(folder.path, device=config.device)

    with _explaining_memory(config, device):
        trainer = build_trainer(config, data, device)

    def look(log: Log) -> None:
        if preview and isinstance(trainer, GANTrainer):
            preview(trainer.model, int(log[-1]["step"]))
        if watch:
            watch(log)

    with folder.lock(), _explaining_memory(config, device):
        # Ask again, now that no other process can change the answer.
        earlier = _admit(config, folder, data) and folder.record()
        folder.clear_results()
        write_json(folder / CONFIG, record := _record(config, data, device, earlier or {}))
        progress.say(f"Training {config.model} on {data}, on {device}, in {brief(folder.path)}")
        with group.leading(config):
            run_steps(trainer, data, config, folder, device, look)
        if isinstance(trainer, GANTrainer):
            if preview:
                preview(trainer.model, config.steps)  # a run may resume with no step left
            rows = np.random.default_rng(0).permutation(len(data))[: health.SAMPLES]
            rng = torch.Generator(device).manual_seed(config.seed)
            if failure := trainer.finish(data.images(rows), rng):
                write_json(folder / CONFIG, record | {"failure": failure})
        folder.save_tensors(WEIGHTS, trainer.model.state_dict())
    return load_run(folder.path, device=config.device)


@contextmanager
def _explaining_memory(config: Config, device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate memory", str(error)):
            raise
        raise InputError(
            f"Training ran out of memory on {device}. Lower batch_size ({config.batch_size}), "
            f"size ({config.size}) or width ({config.width:g}), or share the "
            "batch among more GPUs with processes."
        ) from error


def _admit(config: Config, folder: RunFolder, data: Dataset | None = None) -> Config | None:
    """The config of the run in the folder, if there is one and `config` may go on with it."""
    record = folder.record()
    if record is None or not (folder.finished or (folder / CHECKPOINT).exists()):
        return None  # a run that saved nothing has nothing to protect
    started = Config.from_record(record)
    there, here = started.settings(), config.settings()
    if not {started.dataset, config.dataset} & {*NAMES}:
        del here["dataset"]  # pictures are known by their pixels, and so may move
    changed = [name for name in here if name in there and here[name] not in (there[name], "auto")]
    obstacle = _obstacle(started, config, folder) if changed == ["steps"] else ""
    if obstacle or set(changed) - {"steps"}:
        listing = "".join(f"\n  {name}: {there[name]} there, {here[name]} here" for name in changed)
        advice = f"{obstacle} Choose another `out`, or use its settings.".strip()
        raise InputError(
            f"{brief(folder.path)} holds a run with other settings:{listing}\n{advice}"
        )
    then = record.get("data", {})
    if data and then.get("fingerprint") != data.fingerprint:
        raise InputError(
            f"The data has changed since {brief(folder.path)} began: {config.dataset} holds other "
            f"pictures ({then.get('images', 0):,} then, {len(data):,} now). Put them back as "
            "they were, or choose another `out` to train on these."
        )
    return started


def _obstacle(started: Config, config: Config, folder: RunFolder) -> str:
    """A run may change its length only if the new one would have taken the same steps so far."""
    taken = folder.position()[0]
    if not taken:
        return "It has no checkpoint to continue from."
    if config.steps < taken:
        return f"It has taken {taken:,} steps, and cannot be shortened."
    old, new = build_schedule(started), build_schedule(config)
    if any(old.at(step) != new.at(step) for step in range(taken)):
        return "`steps` scales its schedule, so the new run differs in steps already taken."
    return ""


def _record(
    config: Config, data: Dataset, device: torch.device, earlier: dict[str, Any]
) -> dict[str, Any]:
    """The content of config.json. A resumed run names all the hardware that it has used."""
    versions = {"vpnb": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("torch", "numpy")}
    own = hardware(device) + f", in {config.processes} processes" * (config.processes > 1)
    own += ", TF32" * (config.tf32 and device.type == "cuda")
    used = [*earlier.get("hardware", "").split(" and "), own]
    names = " and ".join(dict.fromkeys(filter(None, used)))
    about = {"images": len(data), "channels": data.shape[0], "fingerprint": data.fingerprint}
    place = {"data": about | {"layout": data.layout}, "versions": versions, "hardware": names}
    return {"format": FORMAT, **config.settings(), **place}
