"""Scores a model that was trained elsewhere, and leaves a record such as a run leaves."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from vpnb import progress, values
from vpnb.data.dataset import Dataset, Identity
from vpnb.data.load import load_dataset
from vpnb.devices import hardware, pick_device
from vpnb.errors import InputError, choose
from vpnb.files import write_json
from vpnb.generator.adapter import Generator, eight_bits
from vpnb.generator.prior import Sampler
from vpnb.metrics.codes import Codes
from vpnb.paths import brief, runs_folder
from vpnb.runs.folder import CONFIG, EVALUATED, SCORES, RunFolder
from vpnb.runs.formats import FORMAT
from vpnb.runs.metrics import METRICS, check_measurable, usual_metrics
from vpnb.runs.opening import metric_names, with_fingerprint
from vpnb.runs.run import Run
from vpnb.runs.scoring import add_scores, to_measure
from vpnb.state import computation
from vpnb.values import BUDGETS

SIGNED = 64  # images and codes by which one model is told from another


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
    prior: Sampler | None = None,
    value_range: tuple[float, float] = (0, 1),
    device: str | torch.device = "auto",
) -> dict[str, Any]:
    """Score a model as a run is scored, so that `compare` puts the two in one table.

    Args:
        dataset: What it was trained on: a name, a path, or a data set.
        name: Its row in a table. Records of the same name are averaged over their seeds. Another
            model under the same name and seed is a new version, with a folder and a row of its own.
        encoder: From images in [0, 1] to codes, for the supervised metrics. By default the
            generator's `encode` method, which gets images in `value_range`.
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
    images = generate(generate.codes(SIGNED))
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, size=images.shape[-1])
    data = data if data.origin else with_fingerprint(data)
    if encoder is None and generate.encodes:
        encoder = generate.model if isinstance(generate.model, Run) else generate
    if metrics is None:
        metrics = usual_metrics(encoder is not None and bool(data.factor_sizes))
    wanted = metric_names(
        values.some_of(METRICS)("metrics", metrics if isinstance(metrics, str) else [*metrics])
    )
    for metric in wanted:
        check_measurable(metric, data, encoder is not None)

    outputs = {"images": _digest(eight_bits(images).numpy())}
    if encoder is not None:
        rows = np.arange(SIGNED) * len(data) // SIGNED
        outputs["codes"] = _digest(Codes(encoder, data)(rows).astype(np.float16))
    record = {"format": FORMAT, "dataset": data.origin or data.name, "model": name}
    record |= {"budget": budget, "seed": seed, "source": data.source}
    record |= {"latent_dim": generate.prior.latent_dim, "data": data.identity.record()}
    folder, version = _place(record, outputs, data, out)
    with folder.lock():
        outputs = (folder.record() or {}).get(EVALUATED, {}) | outputs
        about = {EVALUATED: outputs, "version": version, "hardware": hardware(pick_device(device))}
        write_json(folder / CONFIG, record | about)
        # A few outputs cannot prove two models equal, so what is asked for is always measured.
        names = [*wanted, *to_measure([], folder, data, budget, encoder is not None)]
        add_scores([*dict.fromkeys(names)], folder, generator, encoder, data, budget, **options)
    progress.say(f"The record of {name} is in {brief(folder.path)}")
    return folder.read(SCORES)


def _digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]


def _place(
    record: dict[str, Any], outputs: dict[str, str], data: Dataset, out: Any
) -> tuple[RunFolder, int]:
    """The folder and the version. A model joins the newest version, unless that has its seed."""
    if out:
        folder = RunFolder(values.project_path("out", out))
        if not _is_free(folder, record, outputs):
            raise InputError(
                f"{brief(folder.path)} holds the record of another model, or of other data. Choose "
                "another out, or leave it out for a new folder."
            )
        return folder, (folder.record() or {}).get("version", 1)
    parts = [re.sub(r"[^\w.-]+", "_", part).lstrip(".") for part in (data.name, record["model"])]
    stem = "-".join([*parts, EVALUATED, record["budget"], "{}"])
    every = map(RunFolder, sorted(runs_folder().glob(stem.format("*"))))
    namesakes = {
        path: found for path in every if _is_namesake(found := path.record() or {}, record)
    }
    for folder, earlier in namesakes.items():
        if _is_free(folder, record, outputs):
            return folder, earlier.get("version", 1)
    version = max((earlier.get("version", 1) for earlier in namesakes.values()), default=1)
    taken = {(earlier.get("version", 1), earlier["seed"]) for earlier in namesakes.values()}
    version += (version, record["seed"]) in taken
    ends = (f"{record['seed']}-{n}" if n > 1 else record["seed"] for n in itertools.count(1))
    paths = (runs_folder() / stem.format(end) for end in ends)
    return RunFolder(next(path for path in paths if not path.exists())), version


def _is_namesake(earlier: dict[str, Any], record: dict[str, Any]) -> bool:
    """Whether the two have the same name, budget and data, whatever their seeds."""
    same = EVALUATED in earlier and all(earlier[key] == record[key] for key in ("model", "budget"))
    return same and Identity.from_record(earlier).matches(Identity.from_record(record))


def _is_free(folder: RunFolder, record: dict[str, Any], outputs: dict[str, str]) -> bool:
    """Whether it is empty, or this model's. An encoder may be given only the second time."""
    if not (earlier := folder.record()):
        return True
    theirs = earlier.get(EVALUATED)
    is_same = isinstance(theirs, dict) and theirs | outputs == outputs | theirs
    return is_same and earlier["seed"] == record["seed"] and _is_namesake(earlier, record)
