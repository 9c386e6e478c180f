"""Converts and checks the values of parameters, as papermill, YAML or a program hands them over."""

import math
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from numbers import Real
from typing import Any

from vpnb.errors import InputError, choose
from vpnb.nn import layouts

Check = Callable[[str, Any], Any]  # from a parameter's name and value to its clean value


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
            lower = f"above {least}" if strict else f"of at least {least}"
            upper = f" and at most {most:,}" if most < math.inf else ""
            raise InputError(f"{name} must be {kind} {lower}{upper}, not {value!r}.")
        return int(x) if whole else x

    return check


def count(least: int = 1, most: float = math.inf) -> Check:
    return number(least, most, whole=True)


def one_of(options: Collection[str]) -> Check:
    return lambda name, value: choose(name, value, options)


def some_of(options: Collection[str]) -> Check:
    """Names in a list or separated by commas, or `none`; the clean form is the latter."""

    def check(name: str, value: Any) -> str:
        words = value if isinstance(value, list | tuple) else str(value).split(",")
        chosen = {choose(f"name in {name}", w, [*options, "none"]) for w in words if str(w).strip()}
        return ",".join(option for option in options if option in chosen) or "none"

    return check


def number_or_path(name: str, value: Any) -> float | tuple[float, ...]:
    """One number, or several to pass through, in a list or separated by commas."""
    if isinstance(value, str) and (two := re.fullmatch(r"(\d+),(\d+)", value.strip())):
        a, b = two.groups()
        raise InputError(f"{name} is {value!r}, which may be {a}.{b} or [{a}, {b}]. Write which.")
    parts = value if isinstance(value, list | tuple) else str(value).strip("[] ").split(",")
    if len(parts) <= 1:
        return float(number()(name, parts[0] if parts else value))
    return tuple(number(strict=True)(f"Each value of {name}", part) for part in parts)


def counts(name: str, value: Any) -> tuple[int, ...]:
    """Whole numbers in a list, or separated by commas or plus signs."""
    parts = (
        value if isinstance(value, list | tuple) else re.split("[,+]", str(value).strip("[]() "))
    )
    return tuple(int(count(1, 512)(f"Each value of {name}", part)) for part in parts or [value])


def layers(name: str, value: Any) -> str:
    words = " ".join(map(str, value) if isinstance(value, list | tuple) else str(value).split())
    layouts.parse(words)
    return words.lower() if words.lower() in layouts.LAYOUTS else words.upper()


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


def device(name: str, value: Any) -> str:
    word = str(value).strip().lower()
    return (
        word
        if re.fullmatch(r"cuda:\d+", word)
        else choose(name, word, ("auto", "cpu", "cuda", "mps"))
    )
