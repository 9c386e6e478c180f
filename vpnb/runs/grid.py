"""From parameters whose values may be lists to a config for each combination."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any

from vpnb import progress
from vpnb.data.catalog import NAMES, identify
from vpnb.errors import InputError
from vpnb.models.method import Method
from vpnb.paths import locate
from vpnb.runs.config import CHECKS, NAMING, OUR_SETTINGS, Config, method_of
from vpnb.runs.params_file import parse_params
from vpnb.values import TAKE_LISTS

MOST_RUNS = 10_000
SAME_RUN = (
    "Two runs of the sweep would share a folder, since they differ only in what does not change "
    "what is learnt, such as device or metrics. Give those one value."
)


class Typed(str):
    """A value from the command line, where commas separate the values of any parameter."""


def typed(name: str, value: str | None) -> Any:
    if value is None:
        return None
    is_list = value.strip().startswith("[") and not locate(value).exists()
    return parse_params(f"{name}: {value}", f"-p {name}")[name] if is_list else Typed(value)


def changed(given: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A file's parameters with some changed. Other models leave out the settings that they lack."""
    if changes.get("model") is None:
        return {**given, **changes}
    theirs = [Method.of(model).checks for model in _several("model", changes["model"], None)]
    lacking = {name for ours in OUR_SETTINGS.values() for name in ours}.difference(*theirs)
    return {**{name: given[name] for name in given if name not in lacking}, **changes}


def grid(given: Mapping[str, Any], tell: bool = True) -> list[Config]:
    """All are checked before any runs. A setting applies to those of the models that have it."""
    if given.get("out") is not None:
        raise InputError("A sweep names its own folders, so it takes no `out`. Set VPNB_RUNS.")
    naming = {name: _several(name, given[name], None) for name in reversed(NAMING) if name in given}
    points = _points(naming)
    rest = {name: value for name, value in given.items() if name not in NAMING}
    known = [CHECKS | method_of(point).checks for point in points]
    shared = {name for names in known for name in names}
    configs, left_out, is_run = [], set(), defaultdict[tuple[str, Any], bool](bool)
    for point, checks in zip(points, known, strict=True):
        # One that no model has stays in, so that Config refuses it.
        wanted = {
            name: value for name, value in rest.items() if name in checks or name not in shared
        }
        axes = {name: _several(name, value, checks.get(name)) for name, value in wanted.items()}
        for settings in _points(axes, len(points)):
            configs.append(config := Config(**point, **settings))
            for name in settings.keys() & config.settings.keys():
                value = (
                    settings[name] if settings[name] is None else checks[name](name, settings[name])
                )
                is_run[name, value] |= _is_in_force(config, name, value)
        left_out |= {(name, configs[-1].model) for name in rest.keys() - wanted.keys()}
    for name, value in (pair for pair, runs in is_run.items() if not runs):
        raise InputError(
            f"{name} {value} would change no run of the sweep: its other settings leave it unused."
        )
    for name, model in sorted(left_out) if tell else ():
        progress.say(f"{model} has no setting {name}, and runs without it.")
    return distinct(configs)


def _is_in_force(config: Config, name: str, value: Any) -> bool:
    if name == "vp_pairs" and config.method.is_ours and (value or 0) > config.batch_size:
        return False  # their pairs are made from the batch
    return value in (None, config.settings[name])


def distinct(configs: list[Config]) -> list[Config]:
    """Each run once. Those that would learn the same must agree in all their parameters."""
    by_settings: dict[Any, Config] = {}
    for config in configs:
        key = repr(sorted(config.definition().items()))
        if by_settings.setdefault(key, config) != config:
            raise InputError(SAME_RUN)
    return [*by_settings.values()]


def _points(axes: Mapping[str, list[Any]], times: int = 1) -> list[dict[str, Any]]:
    if (count := times * math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"The sweep has {count:,} runs, and the limit is {MOST_RUNS:,}.")
    return [dict(zip(axes, point, strict=True)) for point in product(*axes.values())]


def _several(name: str, value: Any, check: Any) -> list[Any]:
    """The values to sweep over. `metrics` is no setting, and each run gets all that it lists."""
    is_list = isinstance(value, list | tuple | range)
    if is_list and not value:
        raise InputError(f"{name} is an empty list. Give a value, or remove it.")
    if name in ("metrics", "score_metrics"):
        return [value]
    if check in TAKE_LISTS:
        if is_list and not all(isinstance(item, list | tuple) for item in value):
            raise InputError(
                f"A list is a list of runs, and one value of {name} is a list itself. For one run, "
                f"write [[{', '.join(map(str, value))}]]; for several, a list of such lists."
            )
        return [*value] if is_list else [value]
    if is_list:
        return [*value]
    # In a file, 0,5 may be a decimal, so only what was never a number is split there.
    splits = name in NAMING or (isinstance(value, Typed) and name != "labels")
    if isinstance(value, str) and splits and not (name == "dataset" and _is_one_path(value)):
        return value.split(",")
    return [str(value) if isinstance(value, Typed) else value]


def _is_one_path(text: str) -> bool:
    """Commas separate data sets only if the whole is no path, and each part is a name or a path."""
    if locate(text).exists():
        return True
    try:
        parts = [identify(part, locate(".")) for part in text.split(",")]
    except InputError:
        return "/" in text or "\\" in text
    return not all(part in NAMES or locate(part).exists() for part in parts)
