"""Run a grid of data sets, models and seeds through train.ipynb, here or on Slurm."""

import argparse
import sys

from vpnb.cli.train import add_parameters, parameters
from vpnb.errors import InputError, check_count


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("file", metavar="FILE", help="a params file; dataset, model, budget and seed may be lists")
    add_parameters(command)
    add(
        "--workers",
        type=int,
        help="runs at a time (default: one for each GPU or core; on Slurm, all)",
    )
    add("--record", action="store_true", help="copy each result to figures/tables/records")
    add(
        "--slurm",
        nargs="*",
        metavar="OPTION=VALUE",
        help="submit to Slurm, with sbatch's options: partition=gpu time=240 gpus-per-node=1",
    )


def run(options: argparse.Namespace) -> None:
    from vpnb.runs import sweep

    configs = sweep.grid(parameters([options.file], options.parameters))
    if options.workers is not None:
        check_count("--workers", options.workers)
    if odd := [word for word in options.slurm or [] if "=" not in word]:
        raise InputError(f"Each option after --slurm must read like time=240, not {odd[0]!r}.")
    slurm = None if options.slurm is None else dict(word.split("=", 1) for word in options.slurm)
    outcomes = sweep.sweep(configs, options.workers, slurm, options.record)
    print(sweep.table(outcomes))
    if any(outcome.scores is None for outcome in outcomes):
        sys.exit(1)
