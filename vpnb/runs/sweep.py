"""Many runs: which are still needed, and what came of each."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from vpnb import progress
from vpnb.errors import InputError, TrainingError
from vpnb.files import read_json, write_bytes, write_json
from vpnb.runs import jobs
from vpnb.runs.config import NAMING, Config
from vpnb.runs.folder import ANIMATION, CONFIG, SCORES
from vpnb.runs.places import brief, locate, runs_folder

RECORDS = "figures/tables/records"


class Outcome(NamedTuple):
    config: Config
    scores: dict[str, Any] | None  # None if the run failed
    remark: str


def grid(given: Mapping[str, Any]) -> list[Config]:
    """A config for each combination. All are checked before any runs."""
    if given.get("out") is not None:
        raise InputError("A sweep names its own folders, so it takes no `out`. Set VPNB_RUNS.")
    axes = {name: _several(given[name]) for name in reversed(NAMING) if name in given}
    points = (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))
    return [*dict.fromkeys(Config(**{**given, **point}) for point in points)]


def _several(value: Any) -> list[Any]:
    return value.split(",") if isinstance(value, str) else value or [None]


def sweep(
    configs: list[Config], workers: int | None, slurm: dict[str, str] | None, record: bool
) -> list[Outcome]:
    outcomes, waiting = {}, {}

    def finish(config: Config, remark: str) -> None:
        for name in (CONFIG, SCORES) if record else ():
            if (config.folder / name).exists():
                write_bytes(_record(config) / name, (config.folder / name).read_bytes())
        outcomes[config] = Outcome(config, _scores(config, config.folder), remark)

    for config in configs:
        if (scores := _scores(config, _record(config))) is not None:
            outcomes[config] = Outcome(config, scores, "on record")
        elif (config.folder / ANIMATION).exists() and _scores(config, config.folder) is not None:
            finish(config, "finished before")
        else:
            waiting[_job(config)] = config
    progress.say(f"{len(waiting)} of {len(configs)} runs are still to do.")
    runner = (
        jobs.here(waiting, workers) if slurm is None else jobs.on_slurm(waiting, workers, slurm)
    )
    for job, failure in runner if waiting else ():
        if failure:
            outcomes[waiting[job]] = Outcome(waiting[job], None, f"FAILED: {failure}")
            if record and failure.startswith(TrainingError.__name__):  # a result, unlike a crash
                diverged = read_json(waiting[job].folder / CONFIG) | {"failure": "diverged"}
                write_json(_record(waiting[job]) / CONFIG, diverged)
        else:
            finish(waiting[job], "trained")
        progress.say(f"{job.name}: {outcomes[waiting[job]].remark} (log: {brief(job.log)})")
    return [outcomes[config] for config in configs]


def _job(config: Config) -> jobs.Job:
    notebook = locate("notebooks/train.ipynb")
    if not notebook.is_file():
        raise InputError(f"There is no {notebook}. Run the sweep in the project's folder.")
    return jobs.Job(config.folder.name, notebook, runs_folder() / "sweeps", config.parameters())


def _record(config: Config) -> Path:
    return locate(RECORDS) / config.folder.name


def _scores(config: Config, folder: Path) -> dict[str, Any] | None:
    """The scores in a folder, if they are this config's and hold every metric that it asks for."""
    try:
        stored = Config.from_record(read_json(folder / CONFIG)).settings()
        scores = read_json(folder / SCORES) if (folder / SCORES).exists() else {}
    except InputError:
        return None
    same = all(value in (stored.get(name), "auto") for name, value in config.settings().items())
    return scores if same and {*config.metrics.split(",")} <= {*scores, "none"} else None


def table(outcomes: list[Outcome]) -> str:
    metrics = [*dict.fromkeys(name for outcome in outcomes for name in outcome.scores or {})]
    rows = [["run", *metrics, ""]]
    for config, scores, remark in outcomes:
        found = [(scores or {}).get(name, {}) for name in metrics]
        cells = [f"{score['value']:.3f}" if score else "" for score in found]
        failure = next((f"; {score['failure']}" for score in found if "failure" in score), "")
        rows.append([config.folder.name, *cells, remark + failure])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
