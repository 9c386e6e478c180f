"""The whole job, as train.ipynb does it a cell at a time: open the data, fit, score and draw."""

import shlex
from typing import Any

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.table import live_latents
from vpnb.places import brief
from vpnb.runs.config import Config
from vpnb.runs.drawing import draw
from vpnb.runs.fit import fit, trained
from vpnb.runs.opening import adopt, metric_names, open_data
from vpnb.runs.run import Run
from vpnb.runs.scoring import add_scores, to_measure
from vpnb.state import computation

__all__ = ["announce", "draw", "fit", "open_data", "score", "train", "trained"]


def train(config: Config, data: Dataset | None = None) -> Run:
    """Train, score and draw a model, doing only what its run folder still lacks.

    `data`, from `factor_dataset` or `load_dataset`, takes the place of the config's `dataset`.
    """
    if not isinstance(config, Config):
        raise InputError(f"train takes a vpnb.Config(...), not {config!r}.")
    config, data = (config, open_data(config)) if data is None else adopt(config, data)
    run = fit(config, data)
    score(run, data, config.metrics)
    draw(run, data)
    announce(run)
    return run


@computation()
def score(run: Run, data: Dataset, metrics: str) -> dict[str, Any]:
    """Measure what the run's scores lack, by its budget's protocols, and return them all."""
    run.check_data(data)
    budget = run.config.budget
    if names := to_measure(metric_names(metrics), run.folder, data, budget, run.encodes):
        with run.writing():
            add_scores(names, run.folder, run, run, data, budget, device=run.device)
    return run.scores


def announce(run: Run) -> None:
    """Tell the terminal what the run scored and where it is."""
    scores = ""
    for own in run.scores.values():
        live = "" if (count := live_latents(own)) is None else f", with {count} live latents"
        scores += f"\n  {own['metric']}: {own['value']:.3f}{live}"
    progress.say(f"{run.caption}{scores}\nWeights, curves, scores and pictures: {brief(run.path)}")
    config = run.config
    if run.device.type != "cpu" and config.budget == "quick":
        progress.say(
            "With a GPU you can afford the paper's model; fewer steps scale its whole schedule:\n"
            f"  papermill notebooks/train.ipynb -p dataset {shlex.quote(config.dataset)}"
            f" -p model {config.model} -p source {config.source} -p budget paper -p steps 100000"
        )
