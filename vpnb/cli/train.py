"""Train, score and draw a model as train.ipynb does, without Jupyter; also under torchrun."""

import argparse
import os
from typing import Any

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.runs import group
from vpnb.runs.config import Config
from vpnb.runs.metrics import METRICS
from vpnb.runs.params_file import read_params
from vpnb.runs.train import train


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("-f", dest="files", action="append", metavar="FILE", help="a params file")
    add_parameters(command)
    command.epilog = f"The metrics are {', '.join(METRICS)}. docs/reference.md has the rest."


def add_parameters(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "-p",
        dest="parameters",
        action="append",
        nargs=2,
        metavar=("NAME", "VALUE"),
        help="a parameter of train.ipynb, which overrides the file's",
    )


def parameters(files: list[str] | None, pairs: list[list[str]] | None) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for path in files or []:
        given |= read_params(path)
    names = [name for name, _ in pairs or []]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"-p {twice[0]} is given twice. For a sweep, list its values: 0,1,2.")
    return given | {name: None if value == "None" else value for name, value in pairs or []}


def run(options: argparse.Namespace) -> None:

    given = parameters(options.files, options.parameters)
    started = int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else None
    config = Config(**given | {"processes": given.get("processes") or started})
    if started not in (None, config.processes):
        raise InputError(f"processes is {config.processes}, but torchrun started {started}.")
    if started and started > 1:
        ranks.join()
    if ranks.rank:
        group.follow()
    else:
        train(config)
        group.dismiss()
