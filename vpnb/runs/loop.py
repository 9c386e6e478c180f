"""The one training loop. It owns seeding, logging, progress, checkpoints and stopping.

Each step draws from a generator seeded by (seed, step), so a checkpoint needs no random state and
a resumed run takes exactly the steps of one that never stopped.
"""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import TrainingError
from vpnb.runs.config import Config
from vpnb.runs.folder import CHECKPOINT, Log, RunFolder

LOG_ROWS, LONGEST_ROW = 100, 200  # a log has at least so many rows, of at most so many steps


class Trainer(Protocol):
    """What a model gives the loop."""

    def step(self, images: Tensor, step: int, rng: torch.Generator) -> dict[str, Tensor]:
        """Learn from one batch, and return the figures to log."""

    def state(self) -> dict[str, Tensor]: ...

    def load_state(self, state: dict[str, Tensor]) -> None: ...


def run_steps(
    trainer: Trainer,
    data: Dataset,
    config: Config,
    folder: RunFolder,
    device: torch.device,
    watch: Callable[[Log], None] | None = None,
) -> None:
    """Train from the folder's checkpoint to the last step. `watch` sees the log as it grows."""
    saved, log = folder.position()
    if saved:
        trainer.load_state(folder.load_tensors(CHECKPOINT))
        folder.save_log(log)
        progress.say(f"Resuming from step {saved:,}.")
    every = min(math.ceil(config.steps / LOG_ROWS), LONGEST_ROW)
    rng, pending = torch.Generator(device), []
    saved_at = time.monotonic()
    began = saved_at - (log[-1]["seconds"] if log else 0)

    bar = progress.bar("Training", config.steps, "step", initial=saved)
    with _deferred_signals() as signals, bar:
        for step in range(saved + 1, config.steps + 1):
            draws = np.random.default_rng([config.seed, step])
            rng.manual_seed(int(draws.integers(2**63)))
            images = data.images(draws.integers(len(data), size=config.batch_size))
            pending.append(trainer.step(images.to(device), step - 1, rng))
            bar.update()

            due = time.monotonic() - saved_at >= config.checkpoint_seconds
            stopping = bool(signals)
            saving = due or stopping or step == config.steps
            if step % every == 0 or saving:
                row = _means(pending)
                _check_finite(row, step, saved)
            if step % every == 0 or step == config.steps:
                log.append({"step": step, "seconds": round(time.monotonic() - began, 2), **row})
                pending.clear()
                bar.set_postfix(loss=f"{row['loss']:.1f}", refresh=False)
                if watch:
                    watch(log)
            if saving:
                state = trainer.state()
                _check_finite(
                    {"a weight": sum(t.sum().item() for t in state.values())}, step, saved
                )
                folder.save_checkpoint(state, step, log)
                saved, saved_at = step, time.monotonic()
            if stopping:
                progress.say(f"Stopped at step {step:,}, and saved. The same command resumes.")
                break


def _means(figures: list[dict[str, Tensor]]) -> dict[str, float]:
    stacks = {name: torch.stack([row[name] for row in figures]) for name in figures[0]}
    return {name: float(f"{values.mean().item():.6g}") for name, values in stacks.items()}


def _check_finite(values: dict[str, float], step: int, saved: int) -> None:
    for name, value in values.items():
        if not math.isfinite(value):
            kept = f"The checkpoint of step {saved:,} is kept" if saved else "Nothing was saved"
            raise TrainingError(
                f"Training diverged: {name} turned NaN or infinite by step {step:,}. {kept}. "
                "Try a lower `lr`, in another run folder."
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
        raise KeyboardInterrupt  # a handler that returns must not make the run look finished
