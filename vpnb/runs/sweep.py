"""Many runs: which are still needed, and what came of each."""

import math
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.files import write_bytes, write_json
from vpnb.formats import Table
from vpnb.paths import brief, locate, runs_folder
from vpnb.runs import jobs
from vpnb.runs.config import Config
from vpnb.runs.folder import ANIMATION, CONFIG, SCORES, RunFolder, precision_of
from vpnb.runs.formats import upgraded_scores
from vpnb.runs.grid import SAME_RUN
from vpnb.runs.identity import Record, folder_for, new_record
from vpnb.runs.metrics import live_latents
from vpnb.runs.opening import check_suits, metric_names, open_data
from vpnb.runs.scoring import to_measure
from vpnb.state import computation

RECORDS = "figures/tables/records"


class Outcome(NamedTuple):
    config: Config
    name: str
    folder: Path | None  # which holds its config.json and scores.json; None if it is unfinished
    remark: str
    failure: str | None = None  # that it diverged, or the error that ended it

    @property
    def scores(self) -> dict[str, Any]:
        return upgraded_scores(RunFolder(self.folder).read(SCORES)) if self.folder else {}


class Planned(NamedTuple):
    config: Config
    data: Dataset
    record: Record
    folder: RunFolder


@computation()
def sweep(
    configs: list[Config],
    *,
    home: Path | None = None,
    records: Path | None = None,
    workers: int | None = None,
    slurm: dict[str, str] | None = None,
    minutes: float = math.inf,
) -> list[Outcome]:
    """Train what is missing of these runs, in `home` or runs/, and return what came of each.

    Each result is copied to `records`, and a result that is there already stands in for its run.
    """
    home = home or runs_folder()
    plans, outcomes, waiting = _plan(configs, home), {}, {}
    for plan in plans:
        kept = folder_for(plan.config, plan.record, records) if records else None
        is_whole = (plan.folder / ANIMATION).exists() or not plan.folder.finished
        if is_whole and _has_result(plan, plan.folder):
            outcomes[plan.folder] = _outcome(plan, plan.folder, "finished before")
            _keep(plan, plan.folder, records)
        elif kept and _has_result(plan, kept):
            outcomes[plan.folder] = _outcome(plan, kept, "on record")
        else:
            parameters = plan.config.parameters() | {"out": str(plan.folder.path)}
            waiting[jobs.Job(plan.folder.path.name, home / "sweeps", parameters, locate("."))] = (
                plan
            )
    progress.say(f"{len(waiting)} of {len(plans)} runs are still to do.")
    runner = (
        jobs.here(waiting, workers, minutes)
        if slurm is None
        else jobs.on_slurm(waiting, workers, slurm)
    )
    with closing(runner):
        for job, error in runner if waiting else ():
            plan = waiting[job]
            if error:
                folder = _mark_failed(plan, error, home / "sweeps" / job.name)
                outcome = Outcome(plan.config, job.name, folder.path, f"FAILED: {error}", error)
            else:
                outcome = _outcome(plan, folder := plan.folder, "trained")
            _keep(plan, folder, records)
            outcomes[plan.folder] = outcome
            progress.say(f"{job.name}: {outcome.remark} (log: {brief(job.log)})")
    return [outcomes.get(plan.folder) or _unfinished(plan) for plan in plans]


def _plan(configs: list[Config], home: Path) -> list[Planned]:
    """Each data set is opened once, here, so that every run is known before any begins."""
    opened: dict[tuple[Any, ...], Dataset] = {}
    plans: dict[RunFolder, Planned] = {}
    for config in configs:
        key = config.dataset, config.size, config.source, config.labels, config.budget
        data = opened[key] = opened[key] if key in opened else open_data(config)
        check_suits(config, data)
        record = new_record(config, data)
        folder = folder_for(config, record, home)
        if folder in plans:  # a short name goes to the first run that asks for it
            folder = folder_for(config, record, home, short=False)
        if plans.setdefault(folder, Planned(config, data, record, folder)).config != config:
            raise InputError(SAME_RUN)
    return [*plans.values()]


def _has_result(plan: Planned, folder: RunFolder) -> bool:
    """Whether it has all of the run's scores, or says that the run diverged before its end."""
    config, record = plan.config, folder.record()
    if not record:
        return False
    if _ended_early(folder):
        return True
    wanted, encodes = metric_names(config.metrics), config.method.encodes
    if not (folder.finished or (wanted and (folder / SCORES).exists())):
        return False
    return not to_measure(wanted, folder, plan.data, config.budget, encodes)


def _ended_early(folder: RunFolder) -> str | None:
    """The divergence that stopped a run. It would happen again, so the run is not tried again."""
    is_over = not folder.finished and not (folder / SCORES).exists()
    return (folder.record() or {}).get("failure") if is_over else None


def _outcome(plan: Planned, folder: RunFolder, remark: str) -> Outcome:
    failure = _ended_early(folder)
    remark = f"FAILED: {failure}" if failure else remark
    return Outcome(plan.config, plan.folder.path.name, folder.path, remark, failure)


def _mark_failed(plan: Planned, error: str, aside: Path) -> RunFolder:
    """Put the error on record, however the run ended, and return the folder that has it."""
    with suppress(InputError), plan.folder.lock():
        record = plan.folder.record() or plan.record
        if not plan.folder.finished or not plan.folder.read(SCORES):
            write_json(plan.folder / CONFIG, record | {"error": error})
        return plan.folder
    write_json(aside / CONFIG, plan.record | {"error": error})  # another process has the folder
    return RunFolder(aside)


def _keep(plan: Planned, folder: RunFolder, records: Path | None) -> None:
    """Copy a result to the records. One that is there gives way only if no metric is lost."""
    if records is None:
        return
    # `auto` would also match the record of a run in the other precision.
    precision = precision_of(folder.record() or plan.record)
    exact = plan.record | {"precision": precision, "precision_asked": precision}
    kept = folder_for(plan.config, exact, records)
    theirs, ours = (upgraded_scores(each.read(SCORES)) for each in (kept, folder))
    if lost := [name for name in theirs if name not in ours]:
        progress.say(f"{brief(kept.path)} is not replaced, since this run lacks {', '.join(lost)}.")
        return
    for name in (CONFIG, SCORES):
        if (folder / name).exists():
            write_bytes(kept / name, (folder / name).read_bytes())


def _unfinished(plan: Planned) -> Outcome:
    step = plan.folder.position()[0]
    remark = f"stopped at step {step:,} of {plan.config.steps:,}" if step else "not begun"
    return Outcome(plan.config, plan.folder.path.name, None, remark)


def table(outcomes: list[Outcome]) -> Table:
    """A line for each run, with its scores and what became of it."""
    every = [outcome.scores for outcome in outcomes]
    metrics = [*dict.fromkeys(name for scores in every for name in scores)]
    rows = []
    for outcome, scores in zip(outcomes, every, strict=True):
        found = [scores.get(name, {}) for name in metrics]
        failure = next((f"; {score['failure']}" for score in found if "failure" in score), "")
        rows.append([outcome.name, *map(_cell, found), outcome.remark + failure])
    return Table(["run", *metrics, ""], rows)


def _cell(score: dict[str, Any]) -> str:
    live = "" if (count := live_latents(score)) is None else f" ({count} live)"
    return f"{score['value']:.3f}{live}" if score else ""
