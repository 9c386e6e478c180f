"""The errors that vpnb raises on purpose."""

import traceback
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import Any

MOST = 10_000_000  # of pairs, points and the like; more would fill the memory before any error


class VpnbError(Exception):
    """A failure whose message says all there is to say."""

    def _render_traceback_(self) -> list[str]:
        # IPython's hook: notebooks and papermill show the message, not the library's frames.
        return [f"{type(self).__name__}: {self}"]


class InputError(VpnbError, ValueError):
    """A mistake that the user can mend; the message names it, its cause and the remedy."""


class UnavailableError(InputError):
    """What is asked for cannot be had on this machine: an official file, or room for a cache."""


class DamagedError(InputError):
    """A file that vpnb wrote can no longer be read."""


class TrainingError(VpnbError, RuntimeError):
    """Training stopped before its last step; the run folder keeps the last good checkpoint."""


class DivergedError(TrainingError):
    """The loss or a weight is no longer finite. That is the run's result, and no accident."""


def summary(error: BaseException) -> str:
    """An error's kind and its first line, for a record."""
    first, _, _ = str(error).strip().partition("\n")
    return f"{type(error).__name__}: {first}"


def raised(error: BaseException) -> str:
    """What an error says, and the last line of the user's own code that led to it."""
    packages = filter(None, map(find_spec, ("torch", "vpnb")))
    libraries = (*(str(Path(package.origin or "").parent) for package in packages), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" at {Path(users[-1].filename).name}, line {users[-1].lineno}" if users else ""
    return f"raised {type(error).__name__}{place}: {error}"


def choose(kind: str, name: object, known: Collection[str]) -> str:
    """The known name that is meant, whatever its case and separators; else suggest the nearest."""
    by_key = {_key(option): option for option in known}
    if _key(name) in by_key:
        return by_key[_key(name)]
    raise unknown(kind, name, known)


def unknown(kind: str, name: object, known: Collection[str]) -> InputError:
    nearest = get_close_matches(str(name).lower(), list(known), n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def check_names(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown(kind, name, known)


def check_count(name: str, value: object, least: int = 1, most: int = MOST) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {int(value):,}, and the limit is {most:,}.")


def check_seed(seed: object) -> None:
    check_count("seed", seed, least=0, most=2**128)


def subset(name: str, given: Any, count: int, least: int = 1) -> list[int]:
    """The given numbers, sorted. They must differ and lie below `count`. None stands for all."""
    if given is None:
        return list(range(count))
    chosen = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(chosen, Iterable):
        chosen = list(chosen)
        whole = all(isinstance(d, Integral) and not isinstance(d, bool) for d in chosen)
        if whole and len(set(chosen) & set(range(count))) == len(chosen) >= least:
            return sorted(map(int, chosen))
    raise InputError(f"{name} must list different numbers from 0 to {count - 1}, not {given!r}.")


def _key(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).lower()))
