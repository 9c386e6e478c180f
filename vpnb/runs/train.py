"""The whole job, as train.ipynb does it a cell at a time: open the data, fit, score and draw."""

import shlex
from typing import Any

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.measuring import check_measurable, measure
from vpnb.places import brief
from vpnb.runs.config import Config
from vpnb.runs.drawing import draw
from vpnb.runs.fit import fit
from vpnb.runs.folder import SCORES
from vpnb.runs.opening import adopt, metric_names, open_data
from vpnb.runs.run import Run
from vpnb.state import computation

__all__ = ["announce", "draw", "fit", "open_data", "score", "train"]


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
    """Add the metrics named to the run's scores, at its budget's protocols, and return them all."""
    run.check_data(data)
    scores, missing = run.scores, []
    for name in (name for name in metric_names(metrics) if name not in scores):
        try:
            check_measurable(name, data, run.encodes)
            missing.append(name)
        except InputError as error:
            progress.say(f"{name} is left out. {error}")
    if missing:
        with run.writing():
            scores = run.scores  # again, now that no other process can add to them
            for name, result in measure(
                missing, run, run, data, run.config.budget, device=run.device
            ):
                scores[name] = result | ({"failure": run.failure} if run.failure else {})
                run.folder.write(SCORES, scores)
    return run.scores


def announce(run: Run) -> None:
    """Tell the terminal what the run scored and where it is."""
    scores = "".join(f"\n  {s['metric']}: {s['value']:.3f}" for s in run.scores.values())
    progress.say(f"{run.caption}{scores}\nWeights, curves, scores and pictures: {brief(run.path)}")
    config = run.config
    if run.device.type != "cpu" and config.budget == "quick":
        progress.say(
            "With a GPU you can afford the paper's model; fewer steps scale its whole schedule:\n"
            f"  papermill notebooks/train.ipynb -p dataset {shlex.quote(config.dataset)}"
            f" -p model {config.model} -p source {config.source} -p budget paper -p steps 100000"
        )
