"""From a notebook's cell of parameters to their values.

In a live kernel a variable outlives the line that set it, and any other cell may use its name. So
the values are those of the cell as it was last run, and not the kernel's variables.
"""

import ast
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any

from vpnb.errors import check_names
from vpnb.values import Check

MARK = "# Parameters. They are read from this cell"  # begins the cell of parameters
INJECTED = "# Parameters\n"  # begins the cell that papermill adds after it


def read(namespace: Mapping[str, Any], **checks: Check) -> SimpleNamespace:
    """A notebook's parameters, each converted by its check. None stays None."""
    budget = "protocol" if "protocol" in checks else "budget"
    given = gather(namespace, cell_values(namespace, core=checks), checks, checks, budget)
    clean = {name: checks[name](name, value) for name, value in given.items() if value is not None}
    return SimpleNamespace(**dict.fromkeys(checks) | clean)


def cell_values(namespace: Mapping[str, Any], core: Collection[str]) -> Mapping[str, Any]:
    """What the cell of parameters sets, and then papermill's, from a notebook's `globals()`.

    That cell is the last to have begun with MARK or to have set all the `core` names. A kernel that
    keeps no history, as nbval's, has only its variables.
    """
    if not (cells := _parameter_cells(namespace, core)):
        return namespace
    values: dict[str, Any] = {}
    for line in (line for cell in cells for line in ast.parse(cell).body):
        names = assigned(ast.unparse(line))
        values |= {name: namespace[name] for name in names if name in namespace}
        if isinstance(line, ast.Assign) and isinstance(line.targets[0], ast.Name):
            with suppress(ValueError):  # what the cell computes is only in the variable
                values |= dict.fromkeys(names, ast.literal_eval(line.value))
    return values


def gather(
    namespace: Mapping[str, Any],
    values: Mapping[str, Any],
    known: Collection[str],
    core: Collection[str],
    budget: str = "budget",
) -> dict[str, Any]:
    """The known names among `cell_values`. Papermill itself only warns of a misspelt one.

    nbval cannot pass parameters, so VPNB_BUDGET stands in for the parameter `budget`, where the
    notebook has it and it was not passed.
    """
    injected = [name for cell in _parameter_cells(namespace, core)[1:] for name in assigned(cell)]
    # A cell that the user edits may hold other variables, so only near misses are refused there.
    typed = [] if values is namespace else [*values]
    misspelt = [name for name in typed if get_close_matches(name, known, cutoff=0.8)]
    check_parameters([*injected, *misspelt], known)
    found = {name: values[name] for name in known if name in values}
    if budget in known and budget not in injected and (level := os.environ.get("VPNB_BUDGET")):
        found[budget] = level
    return found


def _parameter_cells(namespace: Mapping[str, Any], core: Collection[str]) -> list[str]:
    """The cell of parameters, and papermill's if that was run right after it."""
    history: list[str] = namespace.get("In", [])
    for number, cell in reversed([*enumerate(history)]):
        names = {*assigned(cell)}
        if names and (cell.startswith(MARK) or names >= {*core}) and not _is_injected(cell):
            return [cell, *filter(_is_injected, history[number + 1 : number + 2])]
    return []


def _is_injected(cell: str) -> bool:
    return cell.startswith(INJECTED)


def assigned(source: str) -> list[str]:
    """The names that a cell assigns."""
    with suppress(SyntaxError):
        names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
        return [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return []


def check_parameters(given: Iterable[str], known: Collection[str]) -> None:
    check_names("parameter", (n for n in given if not str(n).startswith("PAPERMILL_")), known)
