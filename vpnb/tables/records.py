"""From the config.json and scores.json of many runs to a frame with a row for each."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from vpnb import progress
from vpnb.data.catalog import title
from vpnb.errors import InputError
from vpnb.files import read_json
from vpnb.metrics.protocols import describe
from vpnb.runs.config import Config
from vpnb.runs.folder import CONFIG, SCORES, RunFolder
from vpnb.runs.params_file import read_params
from vpnb.runs.recipes import ETAS, GANS, MODELS
from vpnb.runs.sweep import grid

METRICS = ["factorvae", "mig", "vp", *ETAS]
PROTOCOLS = [f"{metric}_protocol" for metric in METRICS]
NAMING = ["dataset", "model", "budget", "recipe", "source"]
# Runs are averaged only if they agree in all of these, and so differ in nothing but the seed.
GROUP = [*NAMING, "latents", "steps", "weight", *PROTOCOLS]
COLUMNS = [*NAMING, "seed", *METRICS, "dead", *GROUP[len(NAMING) :], "hardware", "failure", "run"]
KINDS = dict.fromkeys(METRICS, "float") | dict.fromkeys([*PROTOCOLS, "hardware"], "string")
KINDS |= {"dead": "Int64"}


def read_runs(folder: Path, params: Path) -> pd.DataFrame:
    """The scored and the failed runs below a folder. The files in `params` name their recipes."""
    recipes = _recipes(params)
    rows = [_row(path.parent, recipes) for path in sorted(folder.rglob(CONFIG))]
    runs = pd.DataFrame(rows, columns=COLUMNS).astype(KINDS)
    runs = runs[runs[METRICS].notna().any(axis=1) | runs.failure.notna()]
    if runs.empty:
        raise InputError(
            f"There is no scored run in {folder}. Name a folder of run folders, or fill it with "
            "`vpnb sweep params/sweep-tables.yaml --record`."
        )
    # A run that lacks a score belongs with the others of its recipe, and leaves their cell alone.
    others = runs.groupby(GROUP[: -len(PROTOCOLS)])[PROTOCOLS].transform("first")
    runs = runs.fillna(others).fillna(dict.fromkeys(PROTOCOLS, ""))
    for name in runs.run[twice := runs.duplicated([*GROUP, "seed"])]:
        progress.say(f"{name} repeats the settings and seed of another run, and is left out.")
    order = {"model": MODELS.index, "recipe": lambda name: "" if name == "default" else name}
    return runs[~twice].sort_values(
        [*NAMING, "seed"], key=lambda c: c.map(order.get(c.name, lambda x: x)), ignore_index=True
    )


def _row(folder: Path, recipes: dict[str, str]) -> dict[str, Any]:
    record = RunFolder(folder).record() or {}
    config = Config.from_record(record)
    scores = read_json(folder / SCORES) if (folder / SCORES).exists() else {}
    row = {name: vars(config).get(name) for name in (*NAMING, "seed", "steps")}
    row |= {"dataset": title(config.dataset), "latents": config.latent_dim, "run": folder.name}
    row |= {"hardware": record.get("hardware"), "failure": record.get("failure")}
    changes = _changes(config)
    row["recipe"] = recipes.get(_key(config), changes) if changes else "default"
    weight = config.info_weight or config.vp_weight or 0
    row["weight"] = f"λ = {weight:g}" if config.model in GANS else f"α = {weight:g}" * bool(weight)
    for name in (name for name in METRICS if name in scores):
        try:
            row[name] = None if row["failure"] else float(scores[name]["value"])
            row[f"{name}_protocol"] = _protocol(name, scores[name]["protocol"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder / SCORES} has no proper score under {name!r}.") from error
    return row | {"dead": len(scores["vp"].get("dead", [])) if row.get("vp") else None}


def _protocol(metric: str, protocol: dict[str, Any]) -> str:
    if metric in ETAS:  # whose name says what η is
        return describe(protocol, but="eta")
    return describe(protocol) if metric == "vp" else str(protocol["name"])


def _changes(config: Config) -> str:
    return ", ".join(f"{k} {v}" for k, v in config.overrides().items() if k != "source")


def _key(config: Config) -> str:
    return f"{config.dataset} {config.model} {config.budget} {_changes(config)}"


def _recipes(params: Path) -> dict[str, str]:
    """The name of the params file that gives each set of changes."""
    names: dict[str, str] = {}
    for path in sorted(params.glob("*.y*ml")):
        with suppress(InputError):  # such as a file for another notebook
            for config in grid(read_params(path) | {"out": None}):
                names.setdefault(_key(config), path.stem)
    return names
