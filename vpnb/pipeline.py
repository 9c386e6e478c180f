"""The whole job, as train.ipynb does it a cell at a time: train, score and draw."""

import math
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.files import write_bytes, write_json
from vpnb.metrics import frechet, naming
from vpnb.metrics.codes import encode_rows
from vpnb.metrics.dci import dci
from vpnb.metrics.factorvae import factorvae_score
from vpnb.metrics.mig import mig
from vpnb.metrics.score import Score
from vpnb.metrics.vp import vp_score
from vpnb.models.gan import GAN, prior
from vpnb.plots import pictures, traversals
from vpnb.plots.curves import curves
from vpnb.runs import fit as fitting
from vpnb.runs.config import Config
from vpnb.runs.fit import open_data
from vpnb.runs.folder import ANIMATION, CURVES, GRID, LATENTS, RECONSTRUCTIONS, SAMPLES, SCORES, Log
from vpnb.runs.places import brief
from vpnb.runs.recipes import ETAS, SCORING
from vpnb.runs.run import Run

PICTURES = (CURVES, RECONSTRUCTIONS, GRID, ANIMATION, LATENTS)
PREVIEW_SECONDS = 20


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


def fit(config: Config, data: Dataset, watch: Callable[[Log], None] | None = None) -> Run:
    """Train. A GAN's samples.png follows its progress, always from the same codes."""
    drawn_at = -math.inf

    @torch.no_grad()
    def preview(model: GAN, step: int) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at > PREVIEW_SECONDS or step == config.steps:
            codes = prior(
                30, model.latent_dim, torch.Generator().manual_seed(0), torch.device("cpu")
            )
            strips = model.generate(codes.to(model.generator.constant.device)).split(10)
            sheet = pictures.contact_sheet([("samples", ""), ("", ""), ("", "")], strips)
            caption = f"{config.model} on {data}; {config.budget} budget, seed {config.seed}"
            sheet = pictures.with_caption(sheet, f"{caption}; step {step:,} of {config.steps:,}")
            write_bytes(config.folder / SAMPLES, pictures.png(sheet))
            drawn_at = time.monotonic()

    return fitting.fit(config, data, watch, preview)


def score(run: Run, data: Dataset, metrics: str) -> dict[str, Any]:
    """Add the metrics named to the run's scores, at its budget's protocols, and return them all."""
    for name in metrics.split(","):
        if name != "none" and name not in run.scores:
            with _writing(run):
                result = asdict(_measure(name, run, data))
                result |= {"failure": run.failure} if run.failure else {}
                write_json(run.folder / SCORES, run.scores | {name: result})
    return run.scores


def _measure(name: str, run: Run, data: Dataset) -> Score:
    options = SCORING[run.config.budget].get("vp" if name in ETAS else name, {})
    if name in ETAS:
        found = vp_score(run, device=run.device, eta=ETAS[name], **options)
        return replace(found, metric=f"{found.metric} at η = {ETAS[name]}")
    if name == "vp":
        return vp_score(run, device=run.device, **options)
    if name == "fd_dinov2":
        samples = min(len(data), options.get("samples", frechet.SAMPLES))
        return frechet.frechet_distance(run, data, device=run.device, samples=samples)
    supervised: Any = {"factorvae": factorvae_score, "mig": mig, "dci": dci}[name]
    return supervised(run, data, **options)


def draw(run: Run, data: Dataset) -> None:
    """Put the curves, the reconstructions and the traversals in the run folder."""
    if all((run.folder / name).exists() for name in PICTURES) and not data.labels:
        return  # labels, though, may have been added or changed since
    images = data.images(np.random.default_rng(0).integers(len(data), size=32))
    codes = run.encode(images)
    shares, names, key = _evidence(run, data)
    rows = traversals.rank_rows(run.generate, codes, shares, names, run.categories)
    typical = codes[codes[:, : run.latent_dim].norm(dim=1).argsort()]
    strips = [images[:10], run.generate(codes[:10])]
    sheet = pictures.contact_sheet([("data", ""), ("reconstruction", "")], strips)
    stills = {
        CURVES: curves(run.folder.log(), run.config.steps),
        RECONSTRUCTIONS: sheet,
        GRID: traversals.grid(run.generate, typical[0], rows, key),
    }
    frames = traversals.animation(run.generate, typical[:3], rows)
    found = {row.column: row.title for row in rows if row.named and not row.discrete}
    unused = [row.column for row in rows if row.title == "unused" and not row.discrete]
    captioned = partial(pictures.with_caption, caption=run.caption)
    with _writing(run):
        for name, picture in stills.items():
            write_bytes(run.folder / name, pictures.png(captioned(picture)))
        write_json(run.folder / LATENTS, {"names": found, "unused": sorted(unused)})
        write_bytes(run.folder / ANIMATION, pictures.gif([captioned(frame) for frame in frames]))


def _evidence(run: Run, data: Dataset) -> tuple[NDArray[np.float64], tuple[str, ...], str]:
    """How much each column of the code has to do with each factor or label, and what that means."""
    if data.factor_names:
        stored = run.scores.get("mig", {}).get("information")
        shares = np.array(stored or asdict(_measure("mig", run, data))["information"])
        return shares, data.factor_names, "Percentages: how much of the factor they hold."
    if not data.labels:
        return np.zeros((run.latent_dim + len(run.discrete_columns), 0)), (), ""
    rows = naming.labelled_rows(data.labels, len(data))
    labels = {name: values[rows] for name, values in data.labels.items()}
    shares = naming.explained(encode_rows(run, data, rows, seed=0), labels)
    return shares, (*labels,), "Percentages: how much of their variance the label explains."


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


@contextmanager
def _writing(run: Run) -> Iterator[None]:
    """Hold the run's folder, as long as it still holds this run and not a continuation of it."""
    with run.folder.lock():
        if (run.folder.record() or {}).get("steps") != run.config.steps:
            raise InputError(f"Another process has changed {run.path}. Load the run again.")
        yield
