"""Executes notebooks with papermill, in a pool on this machine or on Slurm through submitit."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from vpnb.devices import cores
from vpnb.errors import InputError
from vpnb.files import write_bytes, writing

POLL = 0.5  # seconds
MINUTES = 240  # a Slurm job's time unless one is given; at its end the job is requeued
REQUEUES = 100


@dataclass(eq=False)
class Job:
    name: str
    notebook: Path
    folder: Path  # for its parameters, its log and the executed notebook
    parameters: dict[str, Any]
    process: "subprocess.Popen[bytes] | None" = field(default=None, init=False)

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    def start(self, environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
        given, executed = (self.folder / f"{self.name}.{kind}" for kind in ("yaml", "ipynb"))
        lines = (f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in self.parameters.items())
        write_bytes(given, "".join(lines).encode())
        output = str(executed).replace("{", "{{").replace("}", "}}")  # papermill formats paths
        with writing(self.log), self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "papermill", self.notebook, output, "-f", given],
                cwd=self.notebook.parent.parent,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # only `stop` signals it, and only once
            )
        return self.process

    def stop(self) -> None:
        """Have the run save a checkpoint and end."""
        if process := self.process:
            process.terminate()
            process.wait()
        self.process = None

    def failure(self, code: int) -> str | None:
        lines = self.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        errors = [line for line in lines[-40:] if "Error: " in line]
        return (errors[-1] if errors else f"papermill ended with code {code}") if code else None

    def __call__(self) -> str | None:
        """Run as a Slurm job. One that is pre-empted leaves no result, since it will run again."""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        # Slurm's warning of the time limit goes to every process, and would kill the notebook.
        warned = signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        process = self.start({})
        signal.signal(signal.SIGUSR2, warned)
        try:
            while process.poll() is None:  # `wait` would hold a lock that a handler's `stop` needs
                time.sleep(POLL)
        finally:
            self.stop()
        return self.failure(process.returncode)

    def checkpoint(self) -> Any:
        """submitit calls this shortly before the job's time is up, and requeues what it returns."""
        from submitit.helpers import DelayedSubmission

        self.stop()
        return DelayedSubmission(self)


def here(
    jobs: Collection[Job], workers: int | None, minutes: float
) -> Iterator[tuple[Job, str | None]]:
    """Each job that ends in time, with why it failed. The workers share the cores and the GPUs."""
    deadline = time.monotonic() + 60 * minutes
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [*map(str, range(torch.cuda.device_count()))]
    processes = max(job.parameters["processes"] for job in jobs)
    workers = min(len(jobs), workers or max(1, (len(gpus) or cores()) // processes))
    waiting, running = deque(jobs), dict[int, tuple[Job, subprocess.Popen[bytes]]]()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while (waiting or running) and time.monotonic() < deadline:
            for slot in range(workers):
                if slot in running and running[slot][1].poll() is not None:
                    job, process = running.pop(slot)
                    yield job, job.failure(process.returncode)
                if slot not in running and waiting:
                    share = {"OMP_NUM_THREADS": str(max(1, cores() // workers))}
                    if gpus:
                        own = (gpus[(slot * processes + i) % len(gpus)] for i in range(processes))
                        share["CUDA_VISIBLE_DEVICES"] = ",".join(dict.fromkeys(own))
                    running[slot] = (job := waiting.popleft()), job.start(share)
            time.sleep(POLL)
    finally:
        signal.signal(signal.SIGTERM, before)
        for job, _ in running.values():
            job.stop()


def on_slurm(
    jobs: Collection[Job], workers: int | None, options: Mapping[str, str]
) -> Iterator[tuple[Job, str | None]]:
    """The same, as one job array. It goes on if the sweep that submitted it is stopped."""
    import submitit

    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the path.")
    extra = {name.lstrip("-"): value for name, value in options.items()}
    if not (minutes := extra.pop("time", str(MINUTES))).isdecimal() or int(minutes) < 3:
        raise InputError(f"Slurm's time must be a number of minutes, from 3, not {minutes!r}.")
    folder = next(iter(jobs)).folder / "slurm"
    executor = submitit.SlurmExecutor(folder, max_num_timeout=REQUEUES)
    executor.update_parameters(
        job_name="vpnb",
        time=int(minutes),
        array_parallelism=workers or len(jobs),
        additional_parameters=extra | {"requeue": True},
    )
    try:
        with executor.batch():
            submitted = {executor.submit(job): job for job in jobs}
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from error
    for ended in submitit.helpers.as_completed([*submitted], poll_frequency=5):
        fault = ended.exception()
        yield (
            submitted[ended],
            f"Slurm job {ended.job_id} is {ended.state}" if fault else ended.result(),
        )
