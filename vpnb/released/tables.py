"""What the released tables.ipynb calls."""

from typing import Any, Self

from vpnb import values
from vpnb.notebook.views import Gallery
from vpnb.places import locate
from vpnb.runs import parameters
from vpnb.tables.records import read_runs, save_runs


class Job:
    def __init__(self, namespace: dict[str, Any]) -> None:
        given = parameters.read(namespace, records=values.place, out=values.place)
        self.runs, self.show = read_runs(given.records, locate("params")), Gallery(given.out)

    @classmethod
    def from_notebook(cls, namespace: dict[str, Any]) -> Self:
        return cls(namespace)

    def finish(self) -> None:
        save_runs(self.runs, self.show.folder)
