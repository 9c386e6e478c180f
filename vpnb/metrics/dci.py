"""Disentanglement, completeness and informativeness (Eastwood and Williams, 2018).

As in disentanglement_lib, boosted trees predict each factor from the codes, and R[j, v] is the
importance of latent j for factor v. A latent's disentanglement is one minus the normalized entropy
of its row of R, and a factor's completeness likewise of its column; both are averaged with the
importances as weights. Informativeness is the trees' accuracy on new points, or their R² for a
continuous factor.

Trees find importances in noise too. So a factor on which no latent depends has a completeness of
0, and if that holds for every factor, the disentanglement is 0.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.devices import cores
from vpnb.metrics.codes import Encoder, Floats
from vpnb.metrics.sample import POINTS, Factor, one_hot, sample
from vpnb.metrics.score import Score
from vpnb.state import computation


@dataclass(frozen=True, repr=False)
class DCIScore(Score):
    """`value` is the disentanglement, which papers report as "DCI"."""

    completeness: float
    informativeness: float
    importance: list[list[float]]  # [latent][factor]

    def _details(self) -> str:
        rest = f"completeness {self.completeness:.3f}, informativeness {self.informativeness:.3f}"
        return f"{rest}, {super()._details()}"


@computation()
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
    drawn, stop = sample(encoder, data, points, discrete, seed, testing=True), Event()
    drawn.check_two_factors("DCI")

    def predict(factor: Factor) -> tuple[Floats, float]:
        result = _trees(factor, drawn.discrete, seed, stop)
        bar.update()
        return result

    bar = progress.bar("DCI", len(drawn.factors), "factor", delay=3)
    with bar, ThreadPoolExecutor(cores()) as pool:
        try:
            importances, accuracies = zip(*pool.map(predict, drawn.factors), strict=True)
        finally:
            stop.set()  # or Ctrl-C would wait minutes for the threads
    importance, informed = np.stack(importances, axis=1), drawn.credited.any(0)
    return DCIScore(
        metric="DCI",
        value=_concentration(importance, informed.any()),
        protocol=drawn.record,
        completeness=_concentration(importance.T, informed),
        informativeness=float(np.mean(accuracies)),
        importance=importance.tolist(),
    )


def _trees(factor: Factor, discrete: list[int], seed: int, stop: Event) -> tuple[Floats, float]:
    """Each latent's importance for one factor, and the accuracy, or R², on the test points."""
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    columns = [_features(code, j in discrete) for j, code in enumerate(factor.codes.T)]
    # The trees break ties by position, so give the latents an order that their values decide.
    order = sorted(range(len(columns)), key=lambda j: columns[j][:20].round(4).tolist())
    train, test = np.split(np.hstack([columns[j] for j in order]), [factor.fitting])
    owners = np.repeat(order, [columns[j].shape[1] for j in order])
    targets = np.split(factor.values if factor.continuous else factor.classes, [factor.fitting])
    kind = GradientBoostingRegressor if factor.continuous else GradientBoostingClassifier
    trees = kind(random_state=seed % 2**32).fit(train, targets[0], monitor=lambda *_: stop.is_set())
    importance = np.bincount(owners, np.abs(np.nan_to_num(trees.feature_importances_)))
    return importance.astype(np.float64), max(0.0, trees.score(test, targets[1]))


def _features(code: Floats, categorical: bool) -> Floats:
    """One-hot, or scaled to [0, 1]: the trees take values closer than 1e-7 for equal."""
    return one_hot(code) if categorical else ((code - code.min()) / (np.ptp(code) or 1))[:, None]


def _concentration(importance: Floats, informed: NDArray[np.bool_] | np.bool_) -> float:
    """One minus each row's normalized entropy, or 0 unless informed, weighted by importance."""
    weights = importance.sum(1)
    if not weights.any():
        return 0.0
    spread = entr(importance / np.where(weights, weights, 1)[:, None]).sum(1)
    spread /= np.log(max(2, importance.shape[1]))
    return float(np.average(informed * (1 - spread), weights=weights))
