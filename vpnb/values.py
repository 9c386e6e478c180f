"""Converts and checks the values of parameters, as papermill, YAML or a program hands them over."""

import math
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Annotated, Any

from vpnb.errors import InputError, choose
from vpnb.paths import locate

Values = dict[str, Any]  # parameters by name
Check = Callable[[str, Any], Any]  # from a parameter's name and value to its clean value

BUDGETS = ("smoke", "quick", "medium", "paper")
PRECISIONS = ("float32", "bfloat16", "auto")


def number(
    least: float = 0, most: float = math.inf, *, whole: bool = False, strict: bool = False
) -> Check:
    """A finite number in a range; `strict` leaves out `least` itself. YAML reads 1e-3 as text."""

    def check(name: str, value: Any) -> float:
        x = math.nan
        if isinstance(value, Real | str) and not isinstance(value, bool):
            with suppress(ValueError, OverflowError):
                x = float(value)
        if whole and isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.000", value.strip()):
            raise InputError(f"{name} is {value!r}, which may be {x:g} or {x:g}000. Write which.")
        fits = math.isfinite(x) and least <= x <= most and not (strict and x == least)
        if not fits or (whole and not x.is_integer()):
            kind = "a whole number" if whole else "a number"
            if least > -math.inf:
                kind += f" above {least}" if strict else f" of at least {least}"
            if most < math.inf:
                kind += f" and at most {most:,}"
            raise InputError(f"{name} must be {kind}, not {value!r}.")
        return int(x) if whole else x

    return check


def count(least: int = 1, most: float = math.inf) -> Check:
    return number(least, most, whole=True)


def one_of(options: Collection[str]) -> Check:
    return lambda name, value: choose(name, value, options)


def some_of(options: Collection[str]) -> Check:
    """Names in a list or separated by commas, or `none`. They come back joined by commas."""

    def check(name: str, value: Any) -> str:
        words = value if isinstance(value, list | tuple) else str(value).split(",")
        chosen = {choose(f"name in {name}", w, [*options, "none"]) for w in words if str(w).strip()}
        return ",".join(option for option in options if option in chosen) or "none"

    return check


def schedule(name: str, value: Any) -> float | str:
    """One number, or several to pass through during a run, as in "8 to 4 to 2"."""
    if isinstance(value, list | tuple) or "," in str(value):
        raise InputError(
            f"{name} is {value!r}. Write one number, as 1.5, or a schedule, as '8 to 4 to 2'. A "
            "list is a list of runs, for `vpnb sweep`."
        )
    parts = re.split(r"\s*to\s*", value.strip().lower()) if isinstance(value, str) else [value]
    if len(parts) == 1:
        return float(number()(name, value))
    stops = (number(strict=True)(f"Each value of {name}", part) for part in parts)
    return " to ".join(f"{stop:.12g}" for stop in stops)


def counts(name: str, value: Any) -> tuple[int, ...]:
    """Whole numbers in a list, or separated by commas or plus signs."""
    parts = (
        value if isinstance(value, list | tuple) else re.split("[,+]", str(value).strip("[]() "))
    )
    return tuple(int(count(1, 512)(f"Each value of {name}", part)) for part in parts or [value])


def flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return word in ("true", "yes", "1")


def side(name: str, value: Any) -> int:
    pixels = int(count(8, 256)(name, value))
    if pixels.bit_count() != 1:
        raise InputError(f"{name} must be a power of two from 8 to 256, not {value!r}.")
    return pixels


def path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise InputError(
            f"{name} must be a path, not {value!r}. If papermill took the name for "
            f"a number, pass it with -r instead of -p."
        )
    return os.fsdecode(value).strip()


def project_path(name: str, value: Any) -> Path:
    """A path as seen from the project's folder."""
    return locate(path(name, value))


def seed(name: str, value: Any) -> int:
    return count(0, 2**32 - 1)(name, value)


def text(name: str, value: Any) -> str:
    return str(value)


def device(name: str, value: Any) -> str:
    word = str(value).strip().lower()
    if re.fullmatch(r"[a-z]+:\d+", word):
        return word
    return choose(name, word, ("auto", "cpu", "cuda", "mps"))


def anything(name: str, value: Any) -> Any:
    """A number, a flag or else text, whether it comes as that or typed in a file."""
    if isinstance(value, list | tuple):
        return several(name, value)
    if not isinstance(value, bool | int | float | str):
        raise InputError(f"{name} must be a number, a flag, text or a list of them, not {value!r}.")
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(value)
    return {"true": True, "false": False}.get(str(value).lower(), value)


def several(name: str, value: Any) -> tuple[Any, ...]:
    """Any values, in a list or separated by commas."""
    parts = value if isinstance(value, list | tuple) else str(value).strip("[]() ").split(",")
    return tuple(anything(name, p.strip() if isinstance(p, str) else p) for p in parts if p != "")


TAKE_LISTS = (counts, several)  # one value is a list itself, so a sweep needs a list of lists

# For the keywords of a model's constructor, whose annotations say what they take.
Count = Annotated[int, count()]
Whole = Annotated[int, count(0)]
Latents = Annotated[int, count(1, 512)]
Weight = Annotated[float, number()]
Width = Annotated[float, number(0, 16, strict=True)]
Schedule = Annotated[float | str, schedule]
