"""The whole job, as train.ipynb does it a cell at a time: train, score and draw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.files import write_bytes, write_json
from vpnb.metrics.dci import dci
from vpnb.metrics.factorvae import factorvae_score
from vpnb.metrics.mig import mig
from vpnb.metrics.score import Score
from vpnb.metrics.vp import vp_score
from vpnb.plots import pictures, traversals
from vpnb.plots.curves import curves
from vpnb.runs.config import Config
from vpnb.runs.fit import fit, open_data
from vpnb.runs.folder import ANIMATION, CURVES, GRID, RECONSTRUCTIONS, SCORES
from vpnb.runs.places import brief
from vpnb.runs.recipes import SCORING
from vpnb.runs.run import Run

PICTURES = (CURVES, RECONSTRUCTIONS, GRID, ANIMATION)


def train(config: Config) -> Run:
    """Train, score and draw a model, doing only what its run folder still lacks."""
    if not isinstance(config, Config):
        raise InputError(f"train takes a vpnb.Config(...), not {config!r}.")
    data = open_data(config)
    run = fit(config, data)
    score(run, data, config.metrics)
    draw(run, data)
    announce(run)
    return run


def score(run: Run, data: Dataset, metrics: str) -> dict[str, Any]:
    """Add the metrics named to the run's scores, at its budget's protocols, and return them all."""
    for name in metrics.split(","):
        if name != "none" and name not in run.scores:
            with _writing(run):
                result = _measure(name, run, data)
                write_json(run.folder / SCORES, run.scores | {name: asdict(result)})
    return run.scores


def _measure(name: str, run: Run, data: Dataset) -> Score:
    options = SCORING[run.config.budget][name]
    if name == "vp":
        return vp_score(run, **options)
    supervised: Any = {"factorvae": factorvae_score, "mig": mig, "dci": dci}[name]
    return supervised(run, data, **options)


def draw(run: Run, data: Dataset) -> None:
    """Put the curves, the reconstructions and the traversals in the run folder."""
    if all((run.folder / name).exists() for name in PICTURES):
        return
    images = data.images(np.random.default_rng(0).integers(len(data), size=32))
    codes = run.encode(images)
    stored = run.scores.get("mig", {}).get("information")
    shares = np.array(stored or mig(run, data, **SCORING[run.config.budget]["mig"]).information)
    rows = traversals.rank_rows(run.generate, codes, shares, data.factor_names, run.categories)
    typical = codes[codes[:, : run.latent_dim].norm(dim=1).argsort()]
    strips = [images[:10], run.generate(codes[:10])]
    sheet = pictures.contact_sheet([("data", ""), ("reconstruction", "")], strips)
    stills = {
        CURVES: curves(run.folder.log(), run.config.steps),
        RECONSTRUCTIONS: sheet,
        GRID: traversals.grid(run.generate, typical[0], rows),
    }
    frames = traversals.animation(run.generate, typical[:3], rows)
    captioned = partial(pictures.with_caption, caption=run.caption)
    with _writing(run):
        for name, picture in stills.items():
            write_bytes(run.folder / name, pictures.png(captioned(picture)))
        write_bytes(run.folder / ANIMATION, pictures.gif([captioned(frame) for frame in frames]))


def announce(run: Run) -> None:
    """Tell the terminal what the run scored and where it is."""
    scores = "".join(f"\n  {s['metric']}: {s['value']:.3f}" for s in run.scores.values())
    progress.say(f"{run.caption}{scores}\nWeights, curves, scores and pictures: {brief(run.path)}")
    config = run.config
    if run.device.type != "cpu" and config.budget == "quick":
        progress.say(
            "With a GPU you can afford the paper's model; fewer steps scale its whole schedule:\n"
            f"  papermill notebooks/train.ipynb -p dataset {config.dataset} -p model {config.model}"
            f" -p source {config.source} -p budget paper -p steps 100000"
        )


@contextmanager
def _writing(run: Run) -> Iterator[None]:
    """Hold the run's folder, as long as it still holds this run and not a continuation of it."""
    with run.folder.lock():
        if (run.folder.record() or {}).get("steps") != run.config.steps:
            raise InputError(f"Another process has changed {run.path}. Load the run again.")
        yield
