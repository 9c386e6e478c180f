"""From the config.json and scores.json of many runs to a frame with a row for each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from vpnb import progress
from vpnb.data.catalog import CATALOG, IN_MEMORY
from vpnb.data.dataset import CELEBA, Identity
from vpnb.errors import InputError, choose
from vpnb.files import read_json, read_unicode
from vpnb.models import MODELS
from vpnb.models.gan import GAN
from vpnb.paths import brief
from vpnb.runs.config import Config
from vpnb.runs.folder import CONFIG, EVALUATED, SCORES, RunFolder
from vpnb.runs.formats import upgraded_scores
from vpnb.runs.grid import grid
from vpnb.runs.identity import digest, identity, precision_label
from vpnb.runs.metrics import ETAS, METRICS, live_latents
from vpnb.runs.params_file import read_params
from vpnb.score.protocols import describe
from vpnb.values import BUDGETS

NAMING = ["dataset", "model", "budget", "recipe", "source"]
ABOUT = ["latents", "steps", "weight", "data", "code", "precision", "hardware", "failure", "run"]
ABOUT += ["supervised"]
LATENTS = ["live", "dead", "told_apart"]
HELD = ["experiment", "title", "settings", "changed", "path", "origin"]
# The title of each column of scores, in the tables' order.
TITLES = {
    column: title
    for name in ["factorvae", "mig", "vp", *ETAS, *METRICS]
    for column, title in [
        (name, METRICS[name].title),
        *((f"{name}_{key}", title) for key, title in METRICS[name].extras.items()),
    ]
}
PROTOCOLS = [f"{name}_protocol" for name in TITLES if name in METRICS]


def metric_of(column: str) -> str:
    return column if column in METRICS else column.rpartition("_")[0]


def scale(column: str) -> int:
    """Fractions are shown times 100, and distances as they are."""
    return 100 if METRICS[metric_of(column)].fraction else 1


def groups(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Runs are averaged only if they differ in nothing but the seed and the machine."""
    return [group for _, group in runs.groupby(["experiment", *PROTOCOLS], sort=False)]


def read_runs(folders: list[Path], params: Path) -> pd.DataFrame:
    """The scored and failed runs in or below folders. The files in `params` name the recipes."""
    runs = _frame(_rows(folders, _recipes(params)))
    runs = runs[runs[[*TITLES]].notna().any(axis=1) | runs.failure.notna()]
    if runs.empty:
        raise InputError(
            f"There is no scored run in {', '.join(map(str, folders))}. Name a folder of run "
            "folders, or fill it with `vpnb sweep params/sweep-tables.yaml --record`."
        )
    runs = runs.assign(dataset=_told_apart(runs))
    # A run that lacks a score belongs with the others of its recipe, and leaves their cell alone.
    others = runs.groupby("experiment")[["latents", *PROTOCOLS]].transform("first")
    runs = runs.fillna(others).fillna({"latents": 0} | dict.fromkeys(PROTOCOLS, ""))
    runs = runs.sort_values("failure", key=pd.notna, kind="stable")  # of two, the sound one counts
    for name in runs.run[twice := runs.duplicated(["experiment", *PROTOCOLS, "seed"])]:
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
    columns = [*NAMING, "seed", *TITLES, *LATENTS, *ABOUT, *PROTOCOLS, *HELD]
    kinds = dict.fromkeys([*TITLES, "told_apart"], "float")
    kinds |= dict.fromkeys([*PROTOCOLS, "hardware"], "string")
    kinds |= dict.fromkeys(["latents", "live", "dead"], "Int64")
    return pd.DataFrame([*rows], columns=columns).astype(kinds)


def _ordered(runs: pd.DataFrame) -> pd.DataFrame:
    """Our models come first, and of a model's runs the larger budget and the default recipe."""
    order = {
        "model": lambda name: f"{[*MODELS].index(name):03}" if name in MODELS else f"own {name}",
        "budget": lambda name: -BUDGETS.index(name),
        "recipe": lambda name: "" if name == "default" else name,
    }
    return runs.sort_values(
        [*NAMING, "precision", "seed"],
        key=lambda c: c.map(order.get(c.name, lambda x: x)),
        ignore_index=True,
    )


def _row(folder: Path, recipes: dict[str, str]) -> dict[str, Any]:
    record = RunFolder(folder).record() or {}
    data = Identity.from_record(record)
    row = {name: record[name] for name in ("model", "source", "seed")}
    row["budget"] = choose("budget", record["budget"], BUDGETS)
    row |= {"dataset": data.name, "origin": record["dataset"], "data": _data(data)}
    row |= {"run": folder.name, "path": folder, "hardware": record.get("hardware")}
    row["supervised"] = "supervision" in record
    row |= _evaluated(record) if EVALUATED in record else _trained(record, recipes)
    scores = read_json(folder / SCORES) if (folder / SCORES).exists() else {}
    try:
        row |= _scores(upgraded_scores(scores))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"Its {SCORES} does not hold proper scores ({error!r}).") from error
    if failure := record.get("failure") or (None if scores else record.get("error")):
        row |= dict.fromkeys([*TITLES, *LATENTS]) | {"failure": failure}
    return row


def _scores(scores: dict[str, Any]) -> dict[str, Any]:
    """Each score with its protocol; and the live and dead latents, by the first that has them."""
    row: dict[str, Any] = {"told_apart": scores.get("vp", {}).get("told_apart")}
    for name, score in ((name, scores[name]) for name in METRICS if name in scores):
        fields = {name: "value"} | {f"{name}_{key}": key for key in METRICS[name].extras}
        row |= {column: float(score[key]) for column, key in fields.items()}
        row[f"{name}_protocol"] = _protocol(name, score)
        if (live := live_latents(score)) is not None:
            row.setdefault("live", live)
        if "dead" in score:
            row.setdefault("dead", len(score["dead"]))
    return row


def _trained(record: dict[str, Any], recipes: dict[str, str]) -> dict[str, Any]:
    config = Config.from_record(record)
    changes = _changes(config)
    return {
        "experiment": digest(
            identity(record) | {"seed": None, "precision": precision_label(record)}
        ),
        "title": config.method.title + (" (supervised)" if "supervision" in record else ""),
        "recipe": recipes.get(_key(config), changes) if changes else "default",
        "latents": record.get("class", {}).get("latent_dim") or record.get("latent_dim"),
        "steps": config.steps,
        "precision": precision_label(record),
        "weight": _regularizer(config),
        "code": record.get("retired") or config.method.code[:6],
        "settings": config.settings,
        "changed": [name for name in config.overrides() if name != "precision"],
    }


def _regularizer(config: Config) -> str:
    """The weight of the VP term or its rival."""
    if config.method.is_ours and issubclass(config.method.cls, GAN):
        return f"λ = {config.info_weight or config.vp_weight or 0:g}"
    return f"α = {config.vp_weight:g}" if config.vp_weight else ""


def _evaluated(record: dict[str, Any]) -> dict[str, Any]:
    data, code = Identity.from_record(record), f"version {record.get('version', 1)}"
    same = {name: record[name] for name in ("model", "budget", "latent_dim")}
    same |= {"code": code, "data": data.fingerprint or str(data)}
    row = {"title": record["model"], "recipe": "trained elsewhere", "latents": record["latent_dim"]}
    row |= {"experiment": digest(same), "code": code, "steps": 0, "weight": "", "precision": ""}
    return row | {"settings": {}, "changed": []}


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
    for name, namesakes in runs.groupby("dataset"):
        paths = {origin: PureWindowsPath(origin).parts for origin in namesakes.origin}
        if name in CATALOG or len(paths) == 1 or namesakes.data.nunique() == 1:
            continue
        depth = 1
        while len({parts[-depth:] for parts in paths.values()}) < len({*paths.values()}):
            depth += 1
        ends = {
            origin: "/".join(parts[-depth:]).replace("\\", "") for origin, parts in paths.items()
        }
        names[namesakes.index] = [
            ends[origin].removeprefix(IN_MEMORY) for origin in namesakes.origin
        ]
    return names


def _protocol(metric: str, score: dict[str, Any]) -> str:
    """All that must agree for two scores to be averaged or compared."""
    protocol = score["protocol"]
    if "eta" in protocol:
        parts = [describe(protocol, but=["eta"] if metric in ETAS else [])]  # their names say η
    else:
        parts = [str(protocol["name"])]
    if "shortened" in parts[0] or "samples" in protocol:
        parts += [
            f"{protocol[key]:,} {key}" for key in ("points", "votes", "samples") if key in protocol
        ]
    is_authors = "eta" in protocol and not protocol.get("visible")
    if protocol.get("prior") in ("the user's", "the model's") and is_authors:
        parts.append("its own prior")
    if "factors" in protocol:
        parts.append(f"of {' and '.join(protocol['factors'])}")
    if "encoder" in protocol:
        parts.append(f"the encoder {protocol['encoder']}")
    if labels := score.get("basis", {}).get("labels"):
        parts.append(f"labels {labels[:6]}")
    return ", ".join(parts)


def _changes(config: Config) -> str:
    return ", ".join(f"{k} {v}" for k, v in config.overrides().items() if k != "precision")


def _key(config: Config) -> str:
    return f"{config.dataset} {config.model} {config.budget} {_changes(config)}"


def _recipes(params: Path) -> dict[str, str]:
    """The name of each params file that has one set of changes for each of its models."""
    names: dict[str, str] = {}
    for path in sorted(params.glob("*.y*ml")):
        with suppress(InputError):  # such as a file for another notebook
            given = read_params(path, read_unicode) | {"out": None}
            if ":" in str(given.get("model")):
                continue  # reading a table imports nobody's code
            configs = grid(given, tell=False)
            experiments = {(config.dataset, config.model, config.budget) for config in configs}
            if len({*map(_key, configs)}) == len(experiments):
                names = {_key(config): path.stem for config in configs} | names
    return names
