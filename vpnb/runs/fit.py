"""Starts, resumes, continues or reuses a run."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import torch

from vpnb import progress
from vpnb.data.catalog import IN_MEMORY
from vpnb.data.dataset import Dataset
from vpnb.devices import has_bfloat16
from vpnb.errors import DamagedError, DivergedError, InputError, summary
from vpnb.files import write_json
from vpnb.models.base import Log, Trainer
from vpnb.models.own.contract import sample_outputs
from vpnb.places import brief
from vpnb.runs import group
from vpnb.runs.build import build_trainer
from vpnb.runs.config import Config
from vpnb.runs.drawing import draw_samples
from vpnb.runs.fast import training
from vpnb.runs.folder import CHECKPOINT, CONFIG, WEIGHTS, RunFolder, precision_of
from vpnb.runs.identity import Record, check_continues, folder_for, new_record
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
    """Take a run to its last step, and return it. `watch` sees the log as it grows."""
    record, device = _record(config, data), group.own_device(config)
    folder = folder_for(config, record)
    if run := _reused(config, record, folder):
        return run
    config.family.rehearse(config.typed(), data.shape)
    with _explaining_memory(config, device):
        trainer = build_trainer(config, data, device)
    with folder.lock():
        if earlier := folder.started():
            check_continues(record, folder, earlier)
            record |= _kept_from(earlier, record)
        if (folder / CHECKPOINT).exists():
            folder.load_tensors(CHECKPOINT)  # if it is damaged, say so before anything is cleared
        if not earlier or earlier["steps"] != config.steps:
            folder.clear_results()
        if "class" in record:
            record["class"]["latent_dim"] = trainer.model.latent_dim
        write_json(folder / CONFIG, record)
        try:
            with _explaining_memory(config, device):
                failure = _train(trainer, config, data, folder, device, watch)
        except Exception as error:  # so that tables count this seed
            kind = "failure" if isinstance(error, DivergedError) else "error"
            with suppress(InputError):  # as on a full disk, which the first error names
                write_json(folder / CONFIG, record | {kind: summary(error)})
            raise
        if "class" in record:
            record["class"]["outputs"] = sample_outputs(trainer.model.cpu(), config.encodes)
        if "class" in record or failure:
            write_json(folder / CONFIG, record | ({"failure": failure} if failure else {}))
        folder.save_tensors(WEIGHTS, trainer.model.module.state_dict())
    return load_run(folder.path, device=config.device, model=config.model)


def trained(config: Config, data: Dataset) -> Run:
    """The finished run of this config and data. It is an error if there is none."""
    record = _record(config, data)
    folder = folder_for(config, record)
    if earlier := folder.started():
        check_continues(record, folder, earlier)
    if not earlier or earlier["steps"] != config.steps:
        raise InputError(f"{config} is not trained yet.")
    return load_run(folder.path, device=config.device, model=config.model)


def _record(config: Config, data: Dataset) -> Record:
    is_named = data.origin == config.dataset or config.dataset.startswith(IN_MEMORY)
    if not is_named or data.shape[1] != config.size:
        raise InputError(
            f"The data is {data} at {data.shape[1]} px, which {config} does not name. In a "
            "notebook, run the cells again from the top."
        )
    return new_record(config, data)


def _kept_from(earlier: Record, record: Record) -> Record:
    """A resumed run keeps its precision, and names all its hardware."""
    machines = [*earlier.get("hardware", "").split(" and "), record["hardware"]]
    return {
        "precision": precision_of(earlier),
        "precision_asked": Config.from_record(earlier).precision,
        "hardware": " and ".join(dict.fromkeys(filter(None, machines))),
    }


def _train(
    trainer: Trainer,
    config: Config,
    data: Dataset,
    folder: RunFolder,
    device: torch.device,
    watch: Callable[[Log], None] | None,
) -> str | None:
    """Take the steps that are left, and return why the model has failed, if it has."""
    precision = precision_of(folder.record() or {})
    progress.say(f"Training {config.model} on {data}, on {device}, in {brief(folder.path)}")
    if config.budget == "paper" and device.type == "cpu":
        progress.say(ON_A_CPU)
    if precision == "bfloat16" and not has_bfloat16(device):
        progress.say(NOT_NATIVE)
    with group.leading(config, folder, data):
        look = _previewing(trainer, config, data, folder, watch)
        log = run_steps(trainer, data, config, folder, device, look)
    draw_samples(trainer.preview(), config, data, folder, config.steps)
    real = data.images(np.random.default_rng(0).permutation(len(data))[:HELD_AGAINST])
    with training(trainer.model.module, device, precision):
        return trainer.finish(real, log, torch.Generator(device).manual_seed(config.seed))


def _reused(config: Config, record: Record, folder: RunFolder) -> Run | None:
    """The run, if it is finished already. Reading it needs no lock."""
    earlier = folder.started()
    if not (earlier and folder.finished and earlier.get("steps") == config.steps):
        return None
    check_continues(record, folder, earlier)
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
