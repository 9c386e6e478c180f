"""Measures the metrics of the table by name, for a run or for anyone's model."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.codes import Codes
from vpnb.metrics.groups import Groups
from vpnb.metrics.table import ETAS, METRICS, check_installed


def check_measurable(name: str, data: Dataset | None, encodes: bool) -> None:
    """Say why a metric cannot be measured, before anything is spent on the model."""
    metric = METRICS[name]
    if metric.package:
        check_installed(metric.package)
    if "encoder" in metric.needs and not encodes:
        raise InputError(f"{name} needs an encoder, and the model has no `encode`.")
    if data is None:
        if metric.needs != ("generator",):
            raise InputError(f"{name} needs a data set, and none was given.")
    elif metric.is_supervised and not (data.factor_sizes or data.labels):
        raise InputError(f"{name} needs the true factors or labels, and {data.name} has neither.")
    elif "two factors" in metric.needs and len(data.factor_sizes or data.labels) < 2:
        raise InputError(f"{name} needs two factors or labels, and {data.name} has one.")
    elif "fixed factors" in metric.needs:
        Groups(data)


def measure(
    names: Iterable[str],
    generator: Any,
    encoder: Any,
    data: Dataset | None,
    budget: str,
    resume: Path | None = None,
    **generator_options: Any,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each metric's name and score, as scores.json holds it. All share one set of codes."""
    codes = None
    for name in names:
        metric = METRICS[name]
        options = dict(metric.options.get(budget, {}))
        if name in (*ETAS, "vp_paper"):  # which may take an hour
            options["resume"] = resume
        if "generator" in metric.needs:
            options |= generator_options
        elif codes is None and data is not None:
            codes = Codes(encoder, data)
        given = {"generator": generator, "encoder": codes}
        score = metric.measure(*(given.get(need, data) for need in metric.needs), **options)
        yield name, asdict(score)
