"""Imports a class that is named as module:Class, and again once its files have been edited."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from vpnb.errors import InputError, raised, unknown
from vpnb.models.fingerprint import is_users, reached_modules
from vpnb.paths import importable_project

NAME = re.compile(r"([\w./\\-]+):([\w.<>]+)")

_sources: dict[str, bytes] = {}  # of the user's modules that models have used, as they were then


def import_class(name: str) -> type:
    if not (match := NAME.fullmatch(name)):
        raise InputError(f"A model of your own is named as module:Class, not as {name!r}.")
    module = re.sub(r"[/\\]", ".", match[1].removesuffix(".py").removeprefix("./"))
    try:
        found = _fresh(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(
                f"There is no module {module} in the working folder, or among those installed."
            ) from error
        raise InputError(f"Importing {module} {raised(error)}") from error
    for part in match[2].split("."):
        if not hasattr(found, part):
            classes = [key for key, value in vars(found).items() if isinstance(value, type)]
            raise unknown(f"class in {found.__name__}", part, classes)
        found = getattr(found, part)
    if isinstance(found, type):
        with importable_project():  # a method may import a helper
            _watch(reached_modules(found))
    return found


def _fresh(module: str) -> Any:
    if any(_source(name) != source for name, source in _sources.items()):
        while _sources:  # all of them, since each may hold names from another
            old = sys.modules.pop(_sources.popitem()[0], None)
            if cached := getattr(old, "__cached__", None):  # it may be of the same size and second
                with suppress(OSError):
                    Path(cached).unlink()
    invalidate_caches()  # the file may have been written a moment ago
    before = {*sys.modules}
    try:
        with importable_project():
            return import_module(module)
    finally:
        _watch(filter(is_users, {*sys.modules} - before))


def _watch(modules: Iterable[str]) -> None:
    for name in modules:
        if name != "__main__" and (source := _source(name)):
            _sources.setdefault(name, source)


def _source(module: str) -> bytes | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_bytes() if file and Path(file).is_file() else None
