"""Scores a model that was trained elsewhere, and leaves a record such as a run leaves."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from vpnb import progress, values
from vpnb.data.dataset import Dataset
from vpnb.data.load import load_dataset
from vpnb.devices import hardware, pick_device
from vpnb.errors import InputError, choose
from vpnb.files import write_json
from vpnb.metrics.codes import Codes
from vpnb.metrics.generator import Generator
from vpnb.metrics.measuring import check_measurable, measure
from vpnb.metrics.sampling import Prior
from vpnb.metrics.table import METRICS, usual_metrics
from vpnb.models.family import BUDGETS
from vpnb.places import brief, runs_folder
from vpnb.runs.folder import CONFIG, EVALUATED, FORMAT, SCORES, RunFolder
from vpnb.runs.opening import metric_names, with_fingerprint
from vpnb.state import computation


@computation()
def evaluate(
    generator: Any,
    *,
    dataset: str | os.PathLike[str] | Dataset,
    name: str,
    encoder: Any = None,
    latent_dim: int | None = None,
    seed: int = 0,
    metrics: str | Iterable[str] | None = None,
    budget: str = "quick",
    out: str | os.PathLike[str] | None = None,
    prior: Prior | None = None,
    value_range: tuple[float, float] = (0, 1),
    device: str | torch.device = "auto",
) -> dict[str, Any]:
    """Score a model as a run is scored, so that `compare` puts the two in one table.

    Args:
        dataset: What it was trained on: a name, a path, or a data set.
        name: Its row in a table. Records of the same name are averaged over their seeds.
        encoder: For the supervised metrics, unless the generator has an `encode` method.
        seed: The one that it was trained with. The metrics use the same seed as for every run.
        budget: Whose protocols to use.
        out: The record's folder; by default it is in runs/.

    Returns:
        The content of its scores.json.
    """
    name, seed, budget = (
        str(name).strip(),
        values.seed("seed", seed),
        choose("budget", budget, BUDGETS),
    )
    if not name:
        raise InputError("name must say what to call the model in a table.")
    options: Any = {
        "latent_dim": latent_dim,
        "prior": prior,
        "value_range": value_range,
        "device": device,
    }
    generate = Generator(generator, **options)
    images = generate(generate.codes(4))
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, size=images.shape[-1])
    data = data if data.origin else with_fingerprint(data)
    if encoder is None and generate.encodes:
        encoder = generate.model
    if metrics is None:
        metrics = usual_metrics(encoder is not None and bool(data.factor_sizes))
    wanted = metric_names(
        values.some_of(METRICS)("metrics", metrics if isinstance(metrics, str) else [*metrics])
    )
    for metric in wanted:
        check_measurable(metric, data, encoder is not None)

    parts = [re.sub(r"[^\w.-]+", "_", part).lstrip(".") for part in (data.name, name)]
    usual = runs_folder() / "-".join([*parts, EVALUATED, budget, str(seed)])
    folder = RunFolder(values.place("out", out) if out else usual)
    record = {
        "format": FORMAT,
        "dataset": data.origin or data.name,
        "model": name,
        "budget": budget,
    }
    record |= {"seed": seed, "source": data.source, "latent_dim": generate.sampling.latent_dim}
    record |= {"data": data.identity.record()}
    # A few of its outputs, by which another model under the same name is noticed.
    sign = images.flatten(1)[:, :: max(1, images[0].numel() // 8)].flatten().tolist()
    if encoder is not None:
        sign += Codes(encoder, data)(np.arange(2)).flatten().tolist()
    folder.record()  # a stranger's folder is refused before it is locked
    with folder.lock():
        if (earlier := folder.record()) and not _is_same(earlier, record, sign):
            raise InputError(
                f"{brief(folder.path)} holds the record of another model, or of other data. Choose "
                "another name, seed or out, or delete that folder."
            )
        about = {EVALUATED: [round(x, 4) for x in sign], "hardware": hardware(pick_device(device))}
        write_json(folder / CONFIG, record | about)
        scores = folder.read(SCORES)
        missing = [metric for metric in wanted if metric not in scores]
        for metric, result in measure(missing, generator, encoder, data, budget, **options):
            folder.write(SCORES, scores := scores | {metric: result})
    progress.say(f"The record of {name} is in {brief(folder.path)}")
    return scores


def _is_same(earlier: dict[str, Any], record: dict[str, Any], sign: list[float]) -> bool:
    if EVALUATED not in earlier or any(earlier.get(key) != value for key, value in record.items()):
        return False
    shared = min(len(sign), len(earlier[EVALUATED]))  # an encoder may be given only the second time
    return np.allclose(earlier[EVALUATED][:shared], sign[:shared], atol=0.002, rtol=0.01)
