"""Many runs: which are still needed, and what came of each."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vpnb import progress
from vpnb.data.dataset import Identity
from vpnb.data.load import reopen
from vpnb.errors import InputError, TrainingError
from vpnb.files import read_json, write_bytes, write_json
from vpnb.formats import Table
from vpnb.places import brief, locate, runs_folder
from vpnb.runs import jobs
from vpnb.runs.admission import admit
from vpnb.runs.config import Config
from vpnb.runs.folder import ANIMATION, CONFIG, SCORES, RunFolder
from vpnb.runs.opening import metric_names

RECORDS = "figures/tables/records"
DIVERGED = f"{TrainingError.__name__}: Training diverged"  # a result, unlike a crash


class Outcome(NamedTuple):
    config: Config
    folder: Path | None  # which holds its config.json and scores.json
    scores: dict[str, Any] | None  # None if the run failed, or is unfinished
    remark: str
    unfinished: bool = False  # the sweep's time ran out


def sweep(
    configs: list[Config],
    workers: int | None,
    slurm: dict[str, str] | None,
    record: bool,
    minutes: float = math.inf,
) -> list[Outcome]:
    outcomes, waiting, identify = {}, {}, cache(_identity_now)

    def finish(config: Config, remark: str) -> None:
        for name in (CONFIG, SCORES) if record else ():
            if (config.folder / name).exists():
                write_bytes(_record(config) / name, (config.folder / name).read_bytes())
        scores = RunFolder(config.folder).read(SCORES)
        outcomes[config] = Outcome(config, config.folder, scores, remark)

    for config in configs:
        if (config.folder / ANIMATION).exists() and _is_done(config, config.folder, identify):
            finish(config, "finished before")
        elif _is_done(config, folder := _record(config), identify):
            outcomes[config] = Outcome(config, folder, RunFolder(folder).read(SCORES), "on record")
        else:
            waiting[_job(config)] = config
    progress.say(f"{len(waiting)} of {len(configs)} runs are still to do.")
    runner = (
        jobs.here(waiting, workers, minutes)
        if slurm is None
        else jobs.on_slurm(waiting, workers, slurm)
    )
    for job, failure in runner if waiting else ():
        config = waiting[job]
        if failure:
            outcomes[config] = Outcome(config, None, None, f"FAILED: {failure}")
            if DIVERGED in failure:
                folder = _record(config) if record else runs_folder() / "sweeps" / job.name
                diverged = read_json(config.folder / CONFIG) | {"failure": "diverged"}
                write_json(folder / CONFIG, diverged)
                outcomes[config] = outcomes[config]._replace(folder=folder)
        else:
            finish(config, "trained")
        progress.say(f"{job.name}: {outcomes[config].remark} (log: {brief(job.log)})")
    return [outcomes.get(config) or _unfinished(config) for config in configs]


def _unfinished(config: Config) -> Outcome:
    step = RunFolder(config.folder).position()[0]
    remark = f"stopped at step {step:,} of {config.steps:,}" if step else "not begun"
    return Outcome(config, None, None, remark, unfinished=True)


def _job(config: Config) -> jobs.Job:
    notebook = locate("notebooks/train.ipynb")
    if not notebook.is_file():
        raise InputError(f"There is no {notebook}. Run the sweep in the project's folder.")
    return jobs.Job(config.folder.name, notebook, runs_folder() / "sweeps", config.parameters())


def _record(config: Config) -> Path:
    return locate(RECORDS) / config.folder.name


def _is_done(config: Config, path: Path, identify: Callable[..., Identity]) -> bool:
    """Whether a folder has this config's run, on today's data, with all of its metrics."""
    folder = RunFolder(path)
    try:
        if not (record := folder.record()) or record.get("steps") != config.steps:
            return False
        admit(
            config,
            identify(config.dataset, config.size, Identity.from_record(record)),
            folder,
            record,
        )
    except InputError:
        return False
    return {*metric_names(config.metrics)} <= {*folder.read(SCORES)}


def _identity_now(dataset: str, size: int, then: Identity) -> Identity:
    """Only pictures can change. A record stands for its run on a machine that lacks them."""
    try:
        return reopen(dataset, size, then).identity if then.fingerprint else then
    except InputError:
        return then


def table(outcomes: list[Outcome]) -> Table:
    metrics = [*dict.fromkeys(name for outcome in outcomes for name in outcome.scores or {})]
    rows = []
    for config, _, scores, remark, _ in outcomes:
        found = [(scores or {}).get(name, {}) for name in metrics]
        cells = [f"{score['value']:.3f}" if score else "" for score in found]
        failure = next((f"; {score['failure']}" for score in found if "failure" in score), "")
        rows.append([config.folder.name, *cells, remark + failure])
    return Table(["run", *metrics, ""], rows)
