"""What the released score.ipynb and method.ipynb call."""

import os
from typing import Any, Self

import torch
from IPython.display import Markdown

from vpnb import reports
from vpnb.metrics.vp_report import VPScore
from vpnb.notebook.views import example_pairs, table
from vpnb.plots.traversals import Traversals, traversals
from vpnb.runs import parameters

__all__ = ["Job", "comparison", "example_pairs", "sweeps"]


class Job:
    def __init__(self, namespace: dict[str, Any]) -> None:
        given = parameters.read(namespace | {"model": None}, **reports.CHECKS)
        self.folder, self.out, self.etas = given.folder, given.out, given.eta or [None]
        self.demonstrate = not given.folder if given.demonstrate is None else given.demonstrate
        options = {name: getattr(given, name) for name in ("protocol", "seed", "device")}
        self.options = {name: value for name, value in options.items() if value is not None}

    @classmethod
    def from_notebook(cls, namespace: dict[str, Any]) -> Self:
        return cls(namespace)

    def open(self) -> str:
        return os.path.relpath(self.folder)

    def finish(self, scores: dict[float, VPScore]) -> None:
        reports.announce([*scores.values()], self.out)


def sweeps(generator: Any, latent_dim: int, name: str) -> Traversals:
    start = torch.zeros(1, latent_dim)
    return traversals(generator, latent_dim, codes=start, steps=7, caption=f"The {name} generator")


def comparison(scores: dict[str, VPScore]) -> Markdown:
    rows = [
        [name, f"{s.value:.3f}", f"{s.held_out:.3f}", f"{s.ceiling:.2f}"]
        for name, s in scores.items()
    ]
    caption = next(iter(scores.values())).caption
    return table(["Generator", "VP score", "Held out", "Ceiling"], [*map(list, rows)], caption)
