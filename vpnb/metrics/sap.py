"""Separated attribute predictability (Kumar et al., 2018), as disentanglement_lib defines it.

S[j, v] says how well latent j alone predicts factor v: the test accuracy of a linear support vector
machine, or R² for a continuous factor. SAP is the mean gap between a factor's best two latents.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vpnb.data.dataset import Dataset
from vpnb.metrics.codes import POINTS, Encoder, Factor, Floats, gap, one_hot, sample
from vpnb.metrics.score import Score
from vpnb.state import computation


@dataclass(frozen=True, repr=False)
class SAPScore(Score):
    predictability: list[list[float]]  # [latent][factor]


@computation()
def sap(
    encoder: Encoder,
    data: Dataset,
    *,
    points: int = POINTS,
    discrete: Iterable[int] | None = None,
    seed: int = 0,
) -> SAPScore:
    """Score an encoder on data with known factors. The columns in `discrete` hold categories."""
    drawn = sample(encoder, data, points, discrete, seed, testing=True)
    scores = np.empty((drawn.codes.shape[1], len(drawn.factors)))
    for v, factor in enumerate(drawn.factors):
        for j, code in enumerate(factor.codes.T):
            scores[j, v] = _predictability(
                one_hot(code) if j in drawn.discrete else code[:, None], factor
            )
    return SAPScore("SAP", gap(scores), drawn.record, scores.tolist())


def _predictability(code: Floats, factor: Factor) -> float:
    from sklearn.linear_model import LinearRegression
    from sklearn.svm import LinearSVC

    train, test = np.split(code, [factor.fitting])
    if factor.continuous:
        values = factor.values[: factor.fitting]
        return float(LinearRegression().fit(train, values).score(train, values))
    known, unknown = np.split(factor.classes, [factor.fitting])
    classifier = LinearSVC(C=0.01, class_weight="balanced", random_state=0)
    return float(classifier.fit(train, known).score(test, unknown))
