"""The run folder: its files, its lock, and which settings may use it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from filelock import FileLock, Timeout
from torch import Tensor

from vpnb.errors import InputError
from vpnb.files import read_json, write_bytes, writing

FORMAT = 1
CONFIG, CHECKPOINT, LOG = "config.json", "checkpoint.safetensors", "log.jsonl"
WEIGHTS, SCORES = "weights.safetensors", "scores.json"
GRID, ANIMATION = "traversals.png", "traversals.gif"
CURVES, RECONSTRUCTIONS, SAMPLES = "curves.png", "reconstructions.png", "samples.png"
LATENTS, NAMES = "latents.json", "names.json"  # the names that were found, and the user's
# What describes the last step. The weights go last, because they mark a run as finished.
RESULTS = (SCORES, GRID, ANIMATION, CURVES, RECONSTRUCTIONS, SAMPLES, LATENTS, WEIGHTS)

Log = list[dict[str, float]]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def finished(self) -> bool:
        return (self / WEIGHTS).exists()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock when its process dies, however that is."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(self / ".lock").acquire(blocking=False)
            except Timeout:
                raise InputError(
                    f"Another process is writing {self.path}. Wait for it, or choose another `out`."
                ) from None
        with lock:
            yield

    def record(self) -> dict[str, Any] | None:
        """The content of config.json, or None where no run has been started."""
        with writing(self.path):
            nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, and a run needs a folder.")
        if not (self / CONFIG).exists():
            if strays := [name for name in (CHECKPOINT, LOG, *RESULTS) if (self / name).exists()]:
                raise InputError(
                    f"{self.path} holds {', '.join(strays)} but no {CONFIG}, so it is not a run "
                    "that vpnb can use. Choose another folder."
                )
            return None
        record = read_json(self / CONFIG)
        if "format" not in record:
            raise InputError(f"{self / CONFIG} was not written by vpnb. Choose another folder.")
        if record["format"] != FORMAT:
            raise InputError(
                f"{self.path} has run-folder format {record['format']}, and this vpnb reads "
                f"format {FORMAT}. Upgrade vpnb."
            )
        return record

    def save_checkpoint(self, state: dict[str, Tensor], step: int, log: Log) -> None:
        """The checkpoint holds the log too, so that the two agree wherever a kill falls."""
        self.save_tensors(CHECKPOINT, state, step=str(step), log=json.dumps(log))
        self.save_log(log)

    def position(self) -> tuple[int, Log]:
        """The steps taken, and their log, as of the checkpoint."""
        if not (self / CHECKPOINT).exists():
            return 0, []
        with self._open(CHECKPOINT) as file:
            return int(file.metadata()["step"]), json.loads(file.metadata()["log"])

    def log(self) -> Log:
        """The training curves; a folder that was shared without them has none."""
        lines = (self / LOG).read_bytes().splitlines() if (self / LOG).exists() else []
        try:
            return [json.loads(line) for line in lines if line.strip()]
        except ValueError as error:
            raise InputError(f"{self / LOG} is damaged ({error}). Restore or delete it.") from error

    def save_log(self, log: Log) -> None:
        write_bytes(self / LOG, "".join(json.dumps(row) + "\n" for row in log).encode())

    def save_tensors(self, name: str, tensors: dict[str, Tensor], **metadata: str) -> None:
        plain = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
        write_bytes(self / name, safetensors.torch.save(plain, metadata or None))

    def load_tensors(self, name: str) -> dict[str, Tensor]:
        with self._open(name) as file:
            return {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118

    def clear_results(self) -> None:
        with writing(self.path):
            for name in RESULTS:
                (self / name).unlink(missing_ok=True)

    @contextmanager
    def _open(self, name: str) -> Iterator[Any]:
        try:
            with safetensors.safe_open(self / name, "pt") as file:
                yield file
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(
                f"{self / name} is damaged ({error}). Restore it, or delete it and run the same "
                "command to make it again."
            ) from error
