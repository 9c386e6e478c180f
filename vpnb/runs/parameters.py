"""From a notebook's variables to its parameters. Papermill itself only warns of a misspelt one."""

import ast
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from vpnb.errors import check_names

INJECTED = "# Parameters\n"  # how the cell that papermill adds begins


def gather(
    namespace: Mapping[str, Any], known: Collection[str], budget: str = "budget"
) -> dict[str, Any]:
    """The values of the known names in a notebook's `globals()`; any other injected is refused.

    nbval cannot pass parameters, so VPNB_BUDGET stands in for the parameter `budget`, where the
    notebook has it and it was not passed.
    """
    cells = [cell for cell in namespace.get("In", []) if cell.startswith(INJECTED)]
    injected = assigned(cells[-1]) if cells else []
    check_parameters(injected, known)
    values = {name: namespace[name] for name in known if name in namespace}
    if budget in known and budget not in injected and (level := os.environ.get("VPNB_BUDGET")):
        values[budget] = level
    return values


def assigned(source: str) -> list[str]:
    """The names that a cell assigns."""
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def check_parameters(given: Iterable[str], known: Collection[str]) -> None:
    check_names("parameter", (n for n in given if not str(n).startswith("PAPERMILL_")), known)
