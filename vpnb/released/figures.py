"""What the released figures.ipynb calls."""

from typing import Any, Self

from vpnb.figures.drawing import find_figures
from vpnb.notebook.choosing import CHECKS, figures_folder, find_runs
from vpnb.runs import parameters


class Job:
    def __init__(self, namespace: dict[str, Any]) -> None:
        # Its first cell does not have the last two, and its later ones use `model` for a loop.
        self.given = parameters.read(namespace | {"run": None, "model": None}, **CHECKS)
        self.runs = find_runs(self.given)

    @classmethod
    def from_notebook(cls, namespace: dict[str, Any]) -> Self:
        return cls(namespace)

    def draw(self, name: str) -> list[Any]:
        if not (run := self.runs.get(name)):
            return []
        data = run.load_data(None if name == "chairs" else self.given.labels)
        figures = find_figures(
            run, run.config.model, data, (self.given.choices or {}).get(name, {})
        )
        figures.save(figures_folder(self.given, run))
        return [figures.overview(), figures.table()]
