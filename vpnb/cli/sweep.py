"""Train a run for each combination of parameters, here or on Slurm, and make its table."""

import argparse
import math
import sys
from pathlib import Path

from vpnb import progress, values
from vpnb.cli.compare import report
from vpnb.cli.train import add_parameters, parameters
from vpnb.errors import InputError, check_count
from vpnb.files import read_unicode
from vpnb.paths import locate, runs_folder
from vpnb.runs import grid, sweep
from vpnb.runs.params_file import read_params

UNFINISHED = 75  # the exit code that asks to be run again, EX_TEMPFAIL


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="params files, in which any value may be a list")
    add_parameters(command)
    add(
        "--workers",
        type=int,
        help="runs at a time (default: one for each GPU or core; on Slurm, all)",
    )
    add(
        "--record",
        action="store_true",
        help="keep each result in figures/tables/records, and skip those there",
    )
    add("--minutes", type=float, help="save and stop after so long; the same command goes on")
    add(
        "--slurm",
        nargs="*",
        metavar="OPTION=VALUE",
        help="submit to Slurm, with sbatch's options: partition=gpu time=240 gpus-per-node=1",
    )


def run(options: argparse.Namespace) -> None:

    typed = {k: grid.typed(k, value) for k, value in parameters([], options.parameters).items()}
    grids = (grid.grid(grid.changed(read_params(f, read_unicode), typed)) for f in options.files)
    configs = grid.distinct([config for of_a_file in grids for config in of_a_file])
    if options.workers is not None:
        check_count("--workers", options.workers)
    if odd := [word for word in options.slurm or [] if "=" not in word]:
        raise InputError(f"Each option after --slurm must read like time=240, not {odd[0]!r}.")
    slurm = None if options.slurm is None else dict(word.split("=", 1) for word in options.slurm)
    outcomes = sweep.sweep(
        configs,
        records=locate(sweep.RECORDS) if options.record else None,
        workers=options.workers,
        slurm=slurm,
        minutes=_minutes(options),
    )
    print(sweep.table(outcomes))
    stem = runs_folder() / "sweeps" / Path(options.files[0]).stem
    for kind in ("md", "csv", "tex", "png"):  # an earlier sweep's would pass for this one's
        Path(f"{stem}.{kind}").unlink(missing_ok=True)
    if folders := [outcome.folder for outcome in outcomes if outcome.folder]:
        report(folders, stem)
    if any(outcome.folder is None for outcome in outcomes):
        progress.say("The time is up. The same command goes on from here.")
        sys.exit(UNFINISHED)
    if any(outcome.failure for outcome in outcomes):
        sys.exit(1)


def _minutes(options: argparse.Namespace) -> float:
    if options.minutes is None:
        return math.inf
    if options.slurm is not None:
        raise InputError(
            "--minutes is for this machine. On Slurm, give time=MINUTES after --slurm."
        )
    return values.number(strict=True)("--minutes", options.minutes)
