"""Separated attribute predictability (Kumar et al., 2018), as disentanglement_lib defines it.

S[j, v] says how well latent j alone predicts factor v: the test accuracy of a linear support vector
machine, or R² for a continuous factor. SAP is the mean gap between a factor's best two latents.
A factor on which no latent depends has no gap.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vpnb.data.dataset import Dataset
from vpnb.metrics.codes import Encoder, Floats
from vpnb.metrics.sample import POINTS, Factor, gap, one_hot, sample
from vpnb.metrics.score import Score
from vpnb.state import computation

C = 0.01  # the inverse of the machine's penalty, for 10,000 points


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
    latents = drawn.codes.shape[1]
    scores = np.zeros((max(2, latents), len(drawn.factors)))
    for v, factor in enumerate(drawn.factors):
        # On few points, the same penalty would outweigh even a perfect latent.
        c = C if drawn.is_large_grid else C * POINTS / factor.fitting
        for j, code in enumerate(factor.codes.T):
            features = one_hot(code) if j in drawn.discrete else code[:, None]
            scores[j, v] = _predictability(features, factor, c)
        if latents == 1:  # its rival is a guess
            scores[1, v] = _predictability(np.zeros_like(factor.codes), factor, c)
    # A dead latent may guess the commonest class, and so lead those that try and fail.
    is_earned = drawn.credited[scores[:latents].argmax(0), range(len(drawn.factors))]
    return SAPScore("SAP", gap(scores * is_earned), drawn.record, scores[:latents].tolist())


def _predictability(code: Floats, factor: Factor, c: float) -> float:
    from sklearn.linear_model import LinearRegression
    from sklearn.svm import LinearSVC

    train, test = np.split(code, [factor.fitting])
    if factor.continuous:
        values = factor.values[: factor.fitting]
        return float(LinearRegression().fit(train, values).score(train, values))
    known, unknown = np.split(factor.classes, [factor.fitting])
    classifier = LinearSVC(C=c, class_weight="balanced", random_state=0)
    return float(classifier.fit(train, known).score(test, unknown))
