"""Starts, resumes, continues or reuses a run."""

import math
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from vpnb import __version__, progress
from vpnb.data.dataset import Dataset
from vpnb.devices import hardware, has_bfloat16, pick_precision
from vpnb.errors import DamagedError, InputError
from vpnb.files import write_json
from vpnb.models.base import Log, Trainer
from vpnb.places import brief
from vpnb.runs import group
from vpnb.runs.admission import admit
from vpnb.runs.build import build_trainer
from vpnb.runs.config import Config
from vpnb.runs.drawing import draw_samples
from vpnb.runs.fast import training
from vpnb.runs.folder import CHECKPOINT, CONFIG, FORMAT, WEIGHTS, RunFolder, precision_of
from vpnb.runs.loop import run_steps
from vpnb.runs.run import Run, load_run
from vpnb.state import computation

PREVIEW_SECONDS = 20
HELD_AGAINST = 256  # real images, for a trainer to tell whether it has failed
ON_A_CPU = (
    "The paper budget is starting on a CPU, where a VAE takes many hours and a GAN weeks. Use a "
    "GPU, or -p budget medium; docs/performance.md has the costs."
)
NOT_NATIVE = (
    "This run is in bfloat16, for which this device has no instructions, so it will be slower than "
    "one in float32."
)


@computation()
def fit(config: Config, data: Dataset, watch: Callable[[Log], None] | None = None) -> Run:
    """Take the run in the config's folder to its last step. `watch` sees the log as it grows."""
    folder, device = RunFolder(config.folder), group.own_device(config)
    if run := _reused(config, data, folder):
        return run
    config.family.rehearse(config.typed(), data.shape)
    with _explaining_memory(config, device):
        trainer = build_trainer(config, data, device)
    with folder.lock(), _explaining_memory(config, device):
        if earlier := folder.started():
            admit(config, data.identity, folder, earlier)
        if (folder / CHECKPOINT).exists():
            folder.load_tensors(CHECKPOINT)  # if it is damaged, say so before anything is cleared
        folder.clear_results()
        write_json(folder / CONFIG, record := _record(config, data, device, earlier or {}))
        progress.say(f"Training {config.model} on {data}, on {device}, in {brief(folder.path)}")
        if config.budget == "paper" and device.type == "cpu":
            progress.say(ON_A_CPU)
        if precision_of(record) == "bfloat16" and not has_bfloat16(device):
            progress.say(NOT_NATIVE)
        with group.leading(config, folder, data):
            look = _previewing(trainer, config, data, folder, watch)
            log = run_steps(trainer, data, config, folder, device, look)
        draw_samples(trainer.preview(), config, data, folder, config.steps)
        real = data.images(np.random.default_rng(0).permutation(len(data))[:HELD_AGAINST])
        with training(trainer.model.module, device, precision_of(record)):
            failure = trainer.finish(real, log, torch.Generator(device).manual_seed(config.seed))
        if failure:
            write_json(folder / CONFIG, record | {"failure": failure})
        folder.save_tensors(WEIGHTS, trainer.model.module.state_dict())
    return load_run(folder.path, device=config.device, model=config.model)


def _reused(config: Config, data: Dataset, folder: RunFolder) -> Run | None:
    """The run, if it is finished already. Reading it needs no lock."""
    record = folder.started()
    if not (record and folder.finished and record.get("steps") == config.steps):
        return None
    admit(config, data.identity, folder, record)
    try:
        run = load_run(folder.path, device=config.device, model=config.model)
    except DamagedError:
        if not (folder / CHECKPOINT).exists():
            raise
        progress.say(
            f"{brief(folder / WEIGHTS)} is damaged, and is made again from the checkpoint."
        )
        return None
    progress.say(f"{brief(folder.path)} is trained already, and is reused.")
    return run


def _previewing(
    trainer: Trainer,
    config: Config,
    data: Dataset,
    folder: RunFolder,
    watch: Callable[[Log], None] | None,
) -> Callable[[Log], None]:
    drawn_at = -math.inf

    def look(log: Log) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at > PREVIEW_SECONDS:
            draw_samples(trainer.preview(), config, data, folder, int(log[-1]["step"]))
            drawn_at = time.monotonic()
        if watch:
            watch(log)

    return look


@contextmanager
def _explaining_memory(config: Config, device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not re.search("out of memory|can't allocate memory", str(error)):
            raise
        raise InputError(
            f"Training ran out of memory on {device}. Lower batch_size ({config.batch_size}), size "
            f"({config.size}) or the model's width, or share the batch among more processes."
        ) from error


def _record(
    config: Config, data: Dataset, device: torch.device, earlier: dict[str, Any]
) -> dict[str, Any]:
    """The content of config.json. A resumed run keeps its precision, and names all its hardware."""
    versions = {"vpnb": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("torch", "numpy")}
    own = [hardware(device)]
    if config.processes > 1:
        own.append(f"in {config.processes} processes")
    if config.tf32 and device.type == "cuda":
        own.append("TF32")
    used = dict.fromkeys(
        filter(None, [*earlier.get("hardware", "").split(" and "), ", ".join(own)])
    )
    return {
        "format": FORMAT,
        **config.settings() | {"source": data.source},
        **config.family.record(),
        "precision": precision_of(earlier) if earlier else pick_precision(config.precision, device),
        "precision_asked": (Config.from_record(earlier) if earlier else config).precision,
        "data": data.identity.record(),
        "versions": versions,
        "hardware": " and ".join(used),
    }
