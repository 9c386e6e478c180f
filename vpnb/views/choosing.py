"""The runs that figures.ipynb draws, and the latents that its user has chosen."""

import re
import shlex
from contextlib import suppress
from glob import escape
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from vpnb import progress, values
from vpnb.errors import InputError, choose
from vpnb.places import locate, runs_folder
from vpnb.runs.config import CHECKS as OF_A_RUN
from vpnb.runs.config import Config
from vpnb.runs.fit import fit
from vpnb.runs.identity import folder_for, new_record
from vpnb.runs.opening import open_data
from vpnb.runs.run import Run, load_run

SLOTS = {"infogan": "infogan", "vpgan_flat": "vpgan_flat", "vpgan": "vpgan", "chairs": "vpgan"}
NAMING = ("dataset", "budget", "seed")
CHOICE = re.compile(r"([\w -]+)\.(.+?)\s*[=:]\s*(\d+)")


def _choices(name: str, given: Any) -> dict[str, dict[str, int]]:
    choices: dict[str, dict[str, int]] = {}
    words = given if isinstance(given, list) else str(given).strip("[]").split(",")
    for word in filter(None, (str(word).strip() for word in words)):
        if not (parts := CHOICE.fullmatch(word)):
            raise InputError(f"Each of {name} must read like vpgan.smile=3, not {word!r}.")
        run = choose(f"run in {name}", parts[1], [*SLOTS, "run"])
        choices.setdefault(run, {})[parts[2]] = int(parts[3])
    return choices


CHECKS = {name: OF_A_RUN[name] for name in (*NAMING, "labels")} | {"model": values.text}
CHECKS |= dict.fromkeys([*SLOTS, "run"], values.path) | {"choices": _choices, "out": values.place}


def find_runs(given: SimpleNamespace) -> dict[str, Run]:
    """The run folders that are named, or else those of the paper's GANs that are trained."""
    runs = {}
    for name in [name for name in (*SLOTS, "run") if getattr(given, name) is not None]:
        runs[name] = run = load_run(getattr(given, name), model=given.model)
        if name in SLOTS and run.config.model != SLOTS[name]:
            raise InputError(
                f"{name} must be a run of {SLOTS[name]}, not of {run.config.model}. Use `run`."
            )
    if runs:
        return runs
    missing = []
    for name in SLOTS if given.dataset == "celeba" else [*SLOTS][:-1]:
        dataset = "3dchairs" if name == "chairs" else given.dataset
        config = Config(dataset=dataset, model=SLOTS[name], budget=given.budget, seed=given.seed)
        if run_here := _finished(config):
            runs[name] = run_here
        elif config.budget == "smoke" and name != "chairs":
            runs[name] = fit(config, open_data(config))
        else:
            missing.append(_how_to_train(config))
    if not runs:
        raise InputError("There is no run to draw.\n" + "\n".join(missing))
    for message in missing:
        progress.say(message)
    return runs


def _finished(config: Config) -> Run | None:
    """The run on today's data. That is not opened, or downloaded, if no run could be it."""
    if any(runs_folder().glob(f"{escape(config.stem)}*")):
        with suppress(InputError):
            return load_run(folder_for(config, new_record(config, open_data(config))).path)
    return None


def figures_folder(given: SimpleNamespace, run: Run) -> Path:
    usual = runs_folder() / "figures" if given.budget == "smoke" else locate("figures")
    return (given.out or usual) / run.data.name


def _how_to_train(config: Config) -> str:
    words = (f"-p {k} {shlex.quote(str(getattr(config, k)))}" for k in ("model", *NAMING))
    command = f"papermill notebooks/train.ipynb {' '.join(words)}"
    return f"{config.stem} is not trained, so its figures are not drawn: {command}"
