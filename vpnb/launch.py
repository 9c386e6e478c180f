"""Makes `papermill notebooks/train.ipynb`, with no output path, safe and pleasant.

Without that path papermill refuses to start in a terminal, and if its standard input is a pipe it
takes the notebook for its *output* and overwrites it. Papermill imports its engines before it reads
its arguments, so `engine` calls `adapt`, which completes them. Nothing changes unless the program
is papermill and the notebook has `vpnb` in its metadata.
"""

import json
import logging
import os
import signal
import sys
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Any

import click
from papermill import iorw

from vpnb.errors import VpnbError
from vpnb.files import writing
from vpnb.paths import runs_folder
from vpnb.runs.params_file import read_params

# Papermill's options that take values, and how many. Its own parser cannot be imported this early.
OPTIONS = {
    "--parameters -p": 2,
    "--parameters_raw -r": 2,
    "--parameters_file -f": 1,
    "--parameters_yaml -y": 1,
    "--parameters_base64 -b": 1,
    "--engine": 1,
    "--autosave-cell-every": 1,
    "--kernel -k": 1,
    "--language -l": 1,
    "--cwd": 1,
    "--stdout-file": 1,
    "--stderr-file": 1,
    "--log-level": 1,
    "--start-timeout --start_timeout": 1,
    "--execution-timeout": 1,
}
OUR_ERRORS = ("InputError", "UnavailableError", "DamagedError", "TrainingError", "DivergedError")
HELP = {"-h", "--help", "--help-notebook", "--version"}


def adapt() -> None:
    """If this process is papermill, about to run one of our notebooks, complete its arguments."""
    by_module = sys.argv[0] == "-m" and sys.orig_argv[-len(sys.argv)] == "papermill"
    if not (by_module or Path(sys.argv[0]).stem == "papermill") or HELP & set(sys.argv):
        return
    paths = positional(sys.argv[1:])
    if not paths or not is_ours(Path(paths[0])):
        return
    sys.excepthook = _report
    theirs = iorw.read_yaml_file  # which papermill's command line has yet to import
    iorw.read_yaml_file = lambda path: theirs(path) if "://" in path else read_params(path)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the kernel as Ctrl-C does
    logging.getLogger("asyncio").disabled = True  # it would report that kernel's end as a crash
    # We refuse a parameter that is unknown, and train.ipynb takes more than its first cell shows.
    logging.getLogger("papermill").addFilter(lambda note: "unknown parameter" not in str(note.msg))
    if len(paths) == 1:
        sys.argv.append(_new_output(Path(paths[0])))
    elif paths[1].isidentifier():  # such as the last word of `-p metrics vp mig`
        sys.exit(f"{paths[1]!r} would be the output notebook. Quote a value that has spaces.")
    # These go first, so that the user's own win. The bar of cells would overwrite that of steps.
    sys.argv[1:1] = ["--engine", "vpnb", "--no-progress-bar"]


def positional(arguments: list[str]) -> list[str]:
    """The paths on a papermill command line."""
    options = [click.Option(names.split(), nargs=n, multiple=True) for names, n in OPTIONS.items()]
    command = click.Command("papermill", params=[*options, click.Argument(["rest"], nargs=-1)])
    try:
        context = command.make_context("papermill", list(arguments), ignore_unknown_options=True)
    except click.UsageError:  # papermill will report it
        return []
    return [word for word in context.params["rest"] if word == "-" or not word.startswith("-")]


def is_ours(notebook: Path) -> bool:
    try:
        return notebook.is_file() and "vpnb" in json.loads(notebook.read_bytes())["metadata"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _new_output(notebook: Path) -> str:
    """A new file each time, because papermill writes it before any cell has checked anything."""
    folder = runs_folder() / "notebooks"
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    except VpnbError as error:
        sys.exit(str(error))
    path = folder / f"{notebook.stem}-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.ipynb"
    return str(path).replace("{", "{{").replace("}", "}}")  # papermill formats paths


def _report(kind: type[BaseException], error: Any, traceback: TracebackType | None) -> None:
    """Show our own errors as their message, without papermill's frames around it."""
    if isinstance(error, VpnbError):
        print(f"{kind.__name__}: {error}", file=sys.stderr)
    elif getattr(error, "ename", None) in OUR_ERRORS:
        print(f"{error.ename}: {error.evalue}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)
