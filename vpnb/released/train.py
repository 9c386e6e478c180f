"""What the released train.ipynb calls."""

from typing import Any

from vpnb.data.dataset import Dataset
from vpnb.formats import Table
from vpnb.metrics.table import METRICS
from vpnb.models.base import Trainer
from vpnb.runs import train as steps
from vpnb.runs.run import Run
from vpnb.runs.train import announce, draw, fit, open_data, train

__all__ = ["announce", "draw", "fit", "open_data", "score", "tables", "train"]


def score(run: Run, data: Dataset, metrics: str) -> dict[str, Any]:
    """That notebook asserts that each score is a fraction. Its last cell shows the distances."""
    scores = steps.score(run, data, metrics)
    return {name: own for name, own in scores.items() if name in METRICS and METRICS[name].fraction}


def tables(trainer: Trainer) -> list[Table]:
    return trainer.tables()
