"""What can be read from a user's class without running it: its methods and keywords."""

import inspect
import math
from contextlib import suppress
from typing import Any

from vpnb import values
from vpnb.errors import InputError
from vpnb.models.family import Settings, Values, checks_of
from vpnb.values import Check

PLAIN = (bool, int, float, str)
NUMBER = values.number(-math.inf)
CHECKS: dict[str, Check] = {
    "bool": values.flag,
    "int": values.count(-(2**53)),
    "float": NUMBER,
    "str": values.text,
}
# The parameters of every run, and what config.json holds beside them.
TAKEN = {*checks_of(Settings), "dataset", "model", "budget", "seed", "source", "labels", "out"}
TAKEN |= {"metrics", "checkpoint_seconds", "processes", "device", "tf32", "cuda_graphs", "own"}
TAKEN |= {"format", "data", "versions", "hardware", "failure", "error", "evaluated"}
TAKEN |= {"precision_asked"}


def describe(cls: Any) -> Values:
    """What a run records of the class, after checking that it keeps the contract."""
    from torch import nn

    if not (isinstance(cls, type) and issubclass(cls, nn.Module)):
        raise InputError(f"A model of your own must be a subclass of torch.nn.Module, not {cls!r}.")
    for name, form in {"loss": "images", "generate": "z"}.items():
        if not callable(getattr(cls, name, None)):
            raise InputError(f"{cls.__name__} has no method {name}(self, {form}).")
    keywords = _keywords(cls)
    if taken := sorted(TAKEN & keywords.keys()):
        raise InputError(
            f"{cls.__name__} has a keyword {taken[0]}, a name that every run uses. Rename it."
        )
    required = [name for name, own in keywords.items() if own.default is own.empty]
    return {
        "keywords": {k: None if k in required else own.default for k, own in keywords.items()},
        "required": required,
        "encodes": callable(getattr(cls, "encode", None)),
        "progress": "progress" in inspect.signature(cls.loss).parameters,  # type: ignore[attr-defined]
    }


def _keywords(cls: type) -> dict[str, inspect.Parameter]:
    """The arguments after the image's shape, apart from those whose default is an object."""
    arguments = [*inspect.signature(cls.__init__).parameters.values()][1:]  # type: ignore[misc]
    named = [own for own in arguments if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)]
    if not named or (
        "image_shape" not in [own.name for own in named] and named[0].default is not named[0].empty
    ):
        raise InputError(
            f"{cls.__name__} must take image_shape, as in __init__(self, image_shape)."
        )
    shape = "image_shape" if any(own.name == "image_shape" for own in named) else named[0].name
    return {own.name: own for own in named if own.name != shape and _is_plain(own.default)}


def _is_plain(default: Any) -> bool:
    if isinstance(default, list | tuple):
        return all(isinstance(item, PLAIN) for item in default)
    return default in (None, inspect.Parameter.empty) if not isinstance(default, PLAIN) else True


def keyword_checks(cls: type | None, defaults: Values) -> dict[str, Check]:
    """A keyword's annotation says what it takes, or else its default does."""
    checks = {}
    for name, default in defaults.items():
        annotation = _keywords(cls)[name].annotation if cls else None
        stated = getattr(annotation, "__name__", str(annotation))
        if isinstance(default, list | tuple) or stated.startswith(("list", "tuple")):
            checks[name] = _several
        elif cls is None:  # a record holds clean values
            checks[name] = lambda _, value: tuple(value) if isinstance(value, list) else value
        else:
            checks[name] = CHECKS.get(stated) or CHECKS.get(type(default).__name__, _anything)
    return checks


def _anything(name: str, value: Any) -> Any:
    """A number, a flag or else text, whether it comes as that or typed in a file."""
    if isinstance(value, list | tuple):
        return _several(name, value)
    if not isinstance(value, PLAIN):
        raise InputError(f"{name} must be a number, a flag, text or a list of them, not {value!r}.")
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(value)
    return {"true": True, "false": False}.get(str(value).lower(), value)


@values.takes_list
def _several(name: str, value: Any) -> tuple[Any, ...]:
    parts = value if isinstance(value, list | tuple) else str(value).strip("[]() ").split(",")
    return tuple(_anything(name, p.strip() if isinstance(p, str) else p) for p in parts if p != "")
