"""Trains runs in processes of their own: in a pool on this machine, or on Slurm by submitit."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Collection, Generator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from vpnb import progress
from vpnb.devices import cores
from vpnb.errors import InputError
from vpnb.files import write_json, writing

POLL = 0.5  # seconds
MINUTES = 240  # a Slurm job's time unless one is given; at its end the job is requeued
REQUEUES = 100
TAIL = 2**14  # bytes
BAR = re.compile(r"(\w[^:]*): +(\d+%)")
FAILED = "Failed: "  # begins the line on which a worker gives its error


@dataclass(eq=False)
class Job:
    name: str
    folder: Path  # for its parameters and its log
    parameters: dict[str, Any]
    project: Path  # its working folder
    process: "subprocess.Popen[bytes] | None" = field(default=None, init=False)
    begins: int = field(default=0, init=False)  # where in the log this attempt's part does

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    def start(self, environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
        write_json(given := self.folder / f"{self.name}.json", self.parameters)
        with writing(self.log), self.log.open("ab") as log:
            self.begins = log.tell()
            self.process = subprocess.Popen(
                [sys.executable, "-m", "vpnb.runs.worker", given],
                cwd=self.project,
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

    def said(self) -> list[str]:
        """The last lines of this attempt's log."""
        with self.log.open("rb") as log:
            log.seek(max(self.begins, self.log.stat().st_size - TAIL))
            return log.read().decode(errors="replace").splitlines()

    def status(self) -> str:
        """What its latest progress bar shows, such as "Training 45%"."""
        bars = filter(None, map(BAR.match, reversed(self.said())))
        return next((f"{bar[1]} {bar[2]}" for bar in bars), "Starting")

    def failure(self, code: int) -> str | None:
        errors = [line.removeprefix(FAILED) for line in self.said() if line.startswith(FAILED)]
        return (errors[-1] if errors else f"its process ended with code {code}") if code else None

    def __call__(self) -> str | None:
        """Run as a Slurm job. One that is pre-empted leaves no result, since it will run again."""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        # Slurm's warning of the time limit goes to every process, and would kill the run.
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


Endings = Generator[tuple[Job, str | None], None, None]  # each job, with why it failed


def here(jobs: Collection[Job], workers: int | None, minutes: float) -> Endings:
    """Each job that ends in time, with why it failed. The workers share the cores and the GPUs."""
    deadline = time.monotonic() + 60 * minutes
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [*map(str, range(torch.cuda.device_count()))]
    processes = max(job.parameters["processes"] for job in jobs)
    workers = min(len(jobs), workers or max(1, (len(gpus) or cores()) // processes))
    waiting, running = deque(jobs), dict[int, tuple[Job, subprocess.Popen[bytes]]]()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    bar = progress.bar("Sweep", len(jobs), "run", miniters=0)
    try:
        while (waiting or running) and time.monotonic() < deadline:
            for slot in range(workers):
                if slot in running and running[slot][1].poll() is not None:
                    job, process = running.pop(slot)
                    bar.update()
                    yield job, job.failure(process.returncode)
                if slot not in running and waiting:
                    share = {"OMP_NUM_THREADS": str(max(1, cores() // workers))}
                    if gpus:
                        its_gpus = (
                            gpus[(slot * processes + i) % len(gpus)] for i in range(processes)
                        )
                        share["CUDA_VISIBLE_DEVICES"] = ",".join(dict.fromkeys(its_gpus))
                    running[slot] = (job := waiting.popleft()), job.start(share)
            bar.set_postfix_str(", ".join(job.status() for job, _ in running.values()), False)
            bar.update(0)
            time.sleep(POLL)
    finally:
        for _, process in running.values():  # all at once, and then each saves in its own time
            process.terminate()
        signal.signal(signal.SIGTERM, before)
        for _, process in running.values():
            process.wait()
        bar.close()


def on_slurm(jobs: Collection[Job], workers: int | None, options: Mapping[str, str]) -> Endings:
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
