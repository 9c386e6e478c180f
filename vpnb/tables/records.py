"""From the config.json and scores.json of many runs to a frame with a row for each."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from vpnb import progress
from vpnb.data.catalog import CATALOG, IN_MEMORY
from vpnb.data.dataset import CELEBA, Identity
from vpnb.errors import InputError, choose
from vpnb.files import read_json, write_bytes
from vpnb.formats import Table
from vpnb.metrics.protocols import describe
from vpnb.metrics.table import ETAS, METRICS
from vpnb.models import MODELS
from vpnb.models.family import BUDGETS
from vpnb.places import brief
from vpnb.runs.config import Config
from vpnb.runs.folder import CONFIG, EVALUATED, SCORES, RunFolder, precision_of
from vpnb.runs.grid import grid
from vpnb.runs.params_file import read_params

FIRST = ["factorvae", "mig", "vp", "vp_0.5", "vp_0.9"]  # runs.csv has these, measured or not
NAMING = ["dataset", "model", "budget", "recipe", "source"]
SAME = ["latents", "steps", "weight", "data", "code"]  # beside NAMING, for the same experiment
HELD = ["title", "settings", "changed", "path", "origin"]  # not for runs.csv


def titles() -> dict[str, str]:
    """The title of each column of scores, in the tables' order."""
    found = {}
    for name in dict.fromkeys([*FIRST[:3], *ETAS, *METRICS]):
        found[name] = METRICS[name].title
        found |= {f"{name}_{key}": title for key, title in METRICS[name].extras.items()}
    return found


def metric_of(column: str) -> str:
    return column if column in METRICS else column.rpartition("_")[0]


def measured(runs: pd.DataFrame) -> list[str]:
    """The columns of scores that any of these runs has."""
    return [column for column in titles() if runs[column].notna().any()]


def groups(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Runs are averaged only if they differ in nothing but the seed and the machine."""
    return [group for _, group in runs.groupby([*NAMING, *SAME, *_protocols()], sort=False)]


def read_runs(folders: Path | Iterable[Path], params: Path) -> pd.DataFrame:
    """The scored and failed runs in or below folders. The files in `params` name the recipes."""
    folders = [folders] if isinstance(folders, Path) else [*folders]
    runs = _frame(_rows(folders, _recipes(params)))
    runs = runs[runs[[*titles()]].notna().any(axis=1) | runs.failure.notna()]
    if runs.empty:
        raise InputError(
            f"There is no scored run in {', '.join(map(str, folders))}. Name a folder of run "
            "folders, or fill it with `vpnb sweep params/sweep-tables.yaml --record`."
        )
    runs = runs.assign(dataset=_told_apart(runs))
    # A run that lacks a score belongs with the others of its recipe, and leaves their cell alone.
    others = runs.groupby([*NAMING, *SAME])[_protocols()].transform("first")
    runs = runs.fillna(others).fillna(dict.fromkeys(_protocols(), ""))
    for name in runs.run[twice := runs.duplicated([*NAMING, *SAME, *_protocols(), "seed"])]:
        progress.say(f"{name} repeats the settings and seed of another run, and is left out.")
    return _ordered(runs[~twice])


def _rows(folders: list[Path], recipes: dict[str, str]) -> Iterator[dict[str, Any]]:
    found = (path.parent for folder in folders for path in sorted(folder.rglob(CONFIG)))
    for path in dict.fromkeys(found):
        try:
            yield _row(path, recipes)
        except InputError as error:
            progress.say(f"{brief(path)} is passed over. {error}")
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"Its records are not as vpnb writes them ({error!r})."
            progress.say(f"{brief(path)} is passed over. {cause}")


def _frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    scores, about = [*titles(), "dead"], ["hardware", "failure", "run", "precision"]
    columns = [*NAMING, "seed", *scores, *SAME, *_protocols(), *about, *HELD]
    kinds = dict.fromkeys(titles(), "float") | dict.fromkeys([*_protocols(), "hardware"], "string")
    return pd.DataFrame([*rows], columns=columns).astype(kinds | {"dead": "Int64"})


def _ordered(runs: pd.DataFrame) -> pd.DataFrame:
    """Our models come first, and of a model's runs the larger budget and the default recipe."""
    order = {
        "model": lambda name: f"{[*MODELS].index(name):03}" if name in MODELS else f"own {name}",
        "budget": lambda name: -BUDGETS.index(name),
        "recipe": lambda name: "" if name == "default" else name,
    }
    return runs.sort_values(
        [*NAMING, "seed"], key=lambda c: c.map(order.get(c.name, lambda x: x)), ignore_index=True
    )


def save_runs(runs: pd.DataFrame, folder: Path) -> None:
    """runs.csv, without the scores that no run has."""
    absent = [c for c in titles() if c not in (*FIRST, *measured(runs))]
    shown = runs.drop(columns=[*HELD, *absent, *(f"{c}_protocol" for c in absent if c in METRICS)])
    cells = shown.map(lambda x: "" if pd.isna(x) else f"{x:.6g}" if isinstance(x, float) else x)
    write_bytes(folder / "runs.csv", Table([*shown], cells.to_numpy().tolist()).csv().encode())
    progress.say(f"The tables of {len(runs)} runs are in {brief(folder)}")


def _protocols() -> list[str]:
    return [f"{column}_protocol" for column in titles() if column in METRICS]


def _row(folder: Path, recipes: dict[str, str]) -> dict[str, Any]:
    record = RunFolder(folder).record() or {}
    data = Identity.from_record(record)
    row = {name: record[name] for name in ("model", "source", "seed")}
    row["budget"] = choose("budget", record["budget"], BUDGETS)
    row |= {"dataset": data.name, "origin": record["dataset"], "data": _data(data)}
    row |= {"run": folder.name, "path": folder, "hardware": record.get("hardware")}
    row |= _evaluated(record) if EVALUATED in record else _trained(record, recipes)
    scores = read_json(folder / SCORES) if (folder / SCORES).exists() else {}
    for name in (name for name in METRICS if name in scores):
        try:
            fields = {name: "value"} | {f"{name}_{key}": key for key in METRICS[name].extras}
            row |= {column: float(scores[name][key]) for column, key in fields.items()}
            row[f"{name}_protocol"] = _protocol(name, scores[name]["protocol"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{SCORES} has no proper score under {name!r}.") from error
    if "vp" in scores:
        row["dead"] = len(scores["vp"].get("dead", []))
        row["latents"] = row["latents"] or len(scores["vp"].get("latents", []))
    if failure := record.get("failure"):
        row |= dict.fromkeys([*titles(), "dead"]) | {"failure": failure}
    return row


def _trained(record: dict[str, Any], recipes: dict[str, str]) -> dict[str, Any]:
    config = Config.from_record(record)
    changes, code = _changes(config), record.get("class", {}).get("code")
    return {
        "title": config.family.titles[config.model],
        "recipe": recipes.get(_key(config), changes) if changes else "default",
        "latents": record.get("latent_dim") or 0,
        "steps": config.steps,
        "precision": precision_of(record),
        "weight": config.typed().regularizer,
        "code": hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()[:6] if code else "",
        "settings": config.own,
        "changed": [name for name in config.overrides() if name != "source"],
    }


def _evaluated(record: dict[str, Any]) -> dict[str, Any]:
    row = {"title": record["model"], "recipe": "trained elsewhere", "latents": record["latent_dim"]}
    return row | {"steps": 0, "weight": "", "code": "", "settings": {}, "changed": []}


def _data(data: Identity) -> str:
    """What a table says of the data. For pictures it tells apart any that differ."""
    if data.layout == CELEBA:
        return f"{data.images:,} faces of {data.side or 128} px ({str(data.fingerprint)[:6]})"
    if data.fingerprint:
        return f"{data.images:,} pictures ({data.fingerprint[:6]})"
    return "re-rendered" if (data.name, data.source) == ("3dshapes", "rendered") else data.source


def _told_apart(runs: pd.DataFrame) -> pd.Series:
    """The data sets' names, with as much of their paths as tells cats/train from dogs/train."""
    names = runs.dataset.copy()
    for name, own in runs.groupby("dataset"):
        paths = {origin: PureWindowsPath(origin).parts for origin in own.origin}
        if name in CATALOG or len(paths) == 1 or own.data.nunique() == 1:
            continue
        depth = 1
        while len({parts[-depth:] for parts in paths.values()}) < len({*paths.values()}):
            depth += 1
        ends = {
            origin: "/".join(parts[-depth:]).replace("\\", "") for origin, parts in paths.items()
        }
        names[own.index] = [ends[origin].removeprefix(IN_MEMORY) for origin in own.origin]
    return names


def _protocol(metric: str, protocol: dict[str, Any]) -> str:
    """All that must agree for two scores to be averaged or compared."""
    if "eta" in protocol:
        # The probe's precision goes with the machine, and these metrics' names say η.
        parts = [describe(protocol, but=["precision", "eta"] if metric in ETAS else ["precision"])]
    else:
        parts = [str(protocol["name"])]
    if "shortened" in parts[0] or "samples" in protocol:
        parts += [
            f"{protocol[key]:,} {key}" for key in ("points", "votes", "samples") if key in protocol
        ]
    if protocol.get("prior") == "the user's":
        parts.append("its own prior")
    if "factors" in protocol:
        parts.append(f"of {' and '.join(protocol['factors'])}")
    return ", ".join(parts)


def _changes(config: Config) -> str:
    return ", ".join(f"{k} {v}" for k, v in config.overrides().items() if k != "source")


def _key(config: Config) -> str:
    return f"{config.dataset} {config.model} {config.budget} {_changes(config)}"


def _recipes(params: Path) -> dict[str, str]:
    """The name of each params file that stands for one set of changes."""
    names: dict[str, str] = {}
    for path in sorted(params.glob("*.y*ml")):
        with suppress(InputError):  # such as a file for another notebook
            given = read_params(path) | {"out": None}
            if ":" in str(given.get("model")):
                continue  # reading a table imports nobody's code
            configs = grid(given, tell=False)
            if len({_changes(config) for config in configs}) == 1:
                names = {_key(config): path.stem for config in configs} | names
    return names
