"""The one training loop. It owns seeding, logging, progress, checkpoints and stopping.

Each step draws from a generator seeded by (seed, step, rank), so a checkpoint needs no random state
and a resumed run takes exactly the steps of one that never stopped. Only rank 0 writes or speaks.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from vpnb import progress, ranks
from vpnb.data.dataset import Dataset
from vpnb.errors import DivergedError, TrainingError
from vpnb.models.base import Figures, Log, Trainer
from vpnb.runs.config import Config
from vpnb.runs.fast import stepping
from vpnb.runs.feed import batches, mirrored
from vpnb.runs.folder import CHECKPOINT, RunFolder, checksum, precision_of

LOG_ROWS, LONGEST_ROW = 100, 200  # a log has at least so many rows, of at most so many steps


def run_steps(
    trainer: Trainer,
    data: Dataset,
    config: Config,
    folder: RunFolder,
    device: torch.device,
    watch: Callable[[Log], None] | None = None,
) -> Log:
    """Train from the folder's checkpoint to the last step. `watch` sees the log as it grows."""
    (saved, log), (rank, processes) = folder.position(), ranks.place()
    if saved:
        trainer.load_state(folder.load_tensors(CHECKPOINT))
    if processes > 1:
        _check_same_start(trainer, data, saved, folder)
    if saved and not rank:
        folder.save_log(log)
        progress.say(f"Resuming from step {saved:,}.")
    every = min(math.ceil(config.steps / LOG_ROWS), LONGEST_ROW)
    rng, pending = torch.Generator(device), []
    saved_at = time.monotonic()
    began = saved_at - (log[-1]["seconds"] if log else 0)

    steps = range(saved + 1, config.steps + 1)
    feed = batches(data, config.seed, steps, config.batch_size, device)
    if config.mirror:
        feed = mirrored(feed, len(data), config.seed, steps, config.batch_size)
    bar = progress.bar("Training", config.steps, "step", initial=saved, disable=bool(rank))
    graphs, precision = config.cuda_graphs and processes == 1, precision_of(folder.record() or {})
    tuned = stepping(trainer, device, config.tf32, graphs, precision)
    with _deferred_signals() as signals, bar, tuned as take_step:
        for step, (images, seed) in zip(steps, feed, strict=True):
            pending.append(take_step(images, step - 1, rng.manual_seed(seed)))
            bar.update()

            due = time.monotonic() - saved_at >= config.checkpoint_seconds
            due, stopping = ranks.anywhere(due, bool(signals))
            saving = due or stopping or step == config.steps
            if step % every == 0 or saving:
                row = _means(pending)
                _check_finite(row, step, saved)
            if step % every == 0 or step == config.steps:
                log.append({"step": step, "seconds": round(time.monotonic() - began, 2), **row})
                pending.clear()
                bar.set_postfix(loss=f"{row['loss']:.4g}", refresh=False)
                if watch:
                    watch(log)
            if saving:
                weights = [*trainer.networks.parameters()]
                total = torch.stack([weight.sum().float() for weight in weights]).sum().item()
                _check_finite({"a weight": total}, step, saved)
                if not rank:
                    folder.save_checkpoint(trainer.state(), step, log)
                saved, saved_at = step, time.monotonic()
            if stopping:
                if not rank:
                    progress.say(f"Stopped at step {step:,}, and saved. The same command resumes.")
                ranks.anywhere(True)  # torchrun would kill a leader whose helper has left already
                raise KeyboardInterrupt
    return log


def _check_same_start(trainer: Trainer, data: Dataset, step: int, folder: RunFolder) -> None:
    if not ranks.agree((step, checksum(trainer.state()), data.fingerprint)):
        raise TrainingError(
            "The processes do not start from the same step, weights and data. Each machine must "
            f"see the same {folder.path}, the same pictures and the same code."
        )
    ranks.hurry()


def _means(figures: list[Figures]) -> dict[str, float]:
    names = dict.fromkeys(name for row in figures for name in row)
    columns = (torch.stack([row[name] for row in figures if name in row]) for name in names)
    means = torch.stack([column.mean() for column in columns])
    ranks.average([means])
    return {name: float(f"{x:.6g}") for name, x in zip(names, means.tolist(), strict=True)}


def _check_finite(values: dict[str, float], step: int, saved: int) -> None:
    for name, value in values.items():
        if not math.isfinite(value):
            kept = f"The checkpoint of step {saved:,} is kept" if saved else "Nothing was saved"
            raise DivergedError(
                f"Training diverged: {name} turned NaN or infinite by step {step:,}. {kept}. "
                "Try a lower `lr`."
            )


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Hold back Ctrl-C and SIGTERM, so that a step is never cut in half, then let them act."""
    received: list[int] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if on_main_thread and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
