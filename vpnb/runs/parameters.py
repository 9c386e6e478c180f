"""From a notebook's variables to its parameters. Papermill itself only warns of a misspelt one."""

import ast
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any

from vpnb.errors import check_names
from vpnb.values import Check

INJECTED = "# Parameters\n"  # how the cell that papermill adds begins
TYPED_IN = {"dataset", "model", "budget"}  # the cell that sets these is one of parameters


def read(namespace: Mapping[str, Any], **checks: Check) -> SimpleNamespace:
    """A notebook's parameters, each converted by its check. None stays None."""
    given = gather(namespace, checks, budget="protocol" if "protocol" in checks else "budget")
    clean = {name: checks[name](name, value) for name, value in given.items() if value is not None}
    return SimpleNamespace(**dict.fromkeys(checks) | clean)


def gather(
    namespace: Mapping[str, Any], known: Collection[str], budget: str = "budget"
) -> dict[str, Any]:
    """The values of the known names in a notebook's `globals()`; any other injected is refused.

    nbval cannot pass parameters, so VPNB_BUDGET stands in for the parameter `budget`, where the
    notebook has it and it was not passed.
    """
    cells = namespace.get("In", [])
    injected = next((assigned(c) for c in reversed(cells) if c.startswith(INJECTED)), [])
    typed = next((names for names in map(assigned, reversed(cells)) if {*names} >= TYPED_IN), [])
    # A cell that the user edits may hold other variables, so only near misses are refused there.
    misspelt = [name for name in typed if get_close_matches(name, known, cutoff=0.8)]
    check_parameters([*injected, *misspelt], known)
    values = {name: namespace[name] for name in known if name in namespace}
    if budget in known and budget not in injected and (level := os.environ.get("VPNB_BUDGET")):
        values[budget] = level
    return values


def assigned(source: str) -> list[str]:
    """The names that a cell assigns."""
    with suppress(SyntaxError):
        names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
        return [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return []


def check_parameters(given: Iterable[str], known: Collection[str]) -> None:
    check_names("parameter", (n for n in given if not str(n).startswith("PAPERMILL_")), known)
