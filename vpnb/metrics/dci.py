"""Disentanglement, completeness and informativeness (Eastwood and Williams, 2018).

As in disentanglement_lib, boosted trees predict each factor from the codes, and R[j, v] is the
importance of latent j for factor v. A latent's disentanglement is one minus the normalized entropy
of its row of R, and a factor's completeness likewise of its column; both are averaged with the
importances as weights. Informativeness is the trees' accuracy on new points.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import Encoder, discrete_columns, encode_rows, sampler
from vpnb.metrics.score import Score

POINTS = 10_000  # to fit the trees; half as many again test them


@dataclass(frozen=True, repr=False)
class DCIScore(Score):
    """`value` is the disentanglement, which papers report as "DCI"."""

    completeness: float
    informativeness: float
    importance: list[list[float]]  # [latent][factor]

    def _details(self) -> str:
        rest = f"completeness {self.completeness:.3f}, informativeness {self.informativeness:.3f}"
        return f"{rest}, {super()._details()}"


def dci(
    encoder: Encoder,
    data: Dataset,
    *,
    points: int = POINTS,
    discrete: Iterable[int] | None = None,
    seed: int = 0,
) -> DCIScore:
    """Score an encoder on data with known factors. It takes minutes; fewer `points` take less.

    The columns in `discrete` hold categories, whose order means nothing.
    """
    from sklearn.ensemble import GradientBoostingClassifier

    check_count("points", points, least=20)
    rows = sampler(data, seed).integers(len(data), size=points + points // 2)
    codes, factors = encode_rows(encoder, data, rows, seed).T, data.factors(rows).T
    categorical = discrete_columns(encoder, discrete, len(codes))
    columns = [_features(code, j in categorical) for j, code in enumerate(codes)]
    # The trees break ties by position, so give the latents an order that their values decide.
    order = sorted(range(len(columns)), key=lambda j: columns[j][:20].round(4).tolist())
    train, test = np.split(np.hstack([columns[j] for j in order]), [points])
    owners = np.repeat(order, [columns[j].shape[1] for j in order])
    stop = Event()

    def predict(factor: NDArray[np.int64]) -> tuple[NDArray[Any], float]:
        trees = GradientBoostingClassifier(random_state=seed % 2**32)
        trees.fit(train, factor[:points], monitor=lambda *_: stop.is_set())
        bar.update()
        importance = np.bincount(owners, np.abs(np.nan_to_num(trees.feature_importances_)))
        return importance, trees.score(test, factor[points:])

    bar = progress.bar("DCI", len(factors), "factor", delay=3)
    with bar, ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            importances, accuracies = zip(*pool.map(predict, factors), strict=True)
        finally:
            stop.set()  # or Ctrl-C would wait minutes for the threads
    importance = np.stack(importances, axis=1)
    record = {"name": "disentanglement_lib" + ", shortened" * (points < POINTS)}
    return DCIScore(
        metric="DCI",
        value=_concentration(importance),
        protocol=record
        | {"points": int(points), "discrete": categorical, "seed": int(seed), "data": str(data)},
        completeness=_concentration(importance.T),
        informativeness=float(np.mean(accuracies)),
        importance=importance.tolist(),
    )


def _features(code: NDArray[np.float64], categorical: bool) -> NDArray[np.float64]:
    """One-hot, or scaled to [0, 1]: the trees take values closer than 1e-7 for equal."""
    if categorical:
        return (code[:, None] == np.unique(code)).astype(np.float64)
    return ((code - code.min()) / (np.ptp(code) or 1))[:, None]


def _concentration(importance: NDArray[np.float64]) -> float:
    """One minus the rows' normalized entropy, weighted by their importance."""
    rows = importance[importance.any(axis=1)]
    if not len(rows):
        return 0.0
    spread = entropy(rows, base=max(2, rows.shape[1]), axis=1)
    return float(1 - np.average(spread, weights=rows.sum(1)))
