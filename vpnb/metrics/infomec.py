"""InfoMEC (Hsu et al., 2023): modularity, explicitness and compactness.

Let N[j, v] = I(zⱼ; v) / H(v) over the active latents. A latent's modularity is max / sum of its
row, and a factor's compactness max / sum of its column, each rescaled to run from 0 to 1.
Explicitness is the share of a factor's log loss that a linear classifier of the latents takes away.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy, iqr

from vpnb.data.dataset import Dataset
from vpnb.metrics.codes import POINTS, Encoder, Factor, Floats, one_hot, sample
from vpnb.metrics.mig import information_share
from vpnb.metrics.score import Score
from vpnb.state import computation

NEIGHBOURS = 10
ACTIVE = 0.1  # of the largest interquartile range


@dataclass(frozen=True, repr=False)
class InfoMECScore(Score):
    """`value` is the modularity, InfoM."""

    explicitness: float
    compactness: float
    active: list[int]
    information: list[list[float]]  # [latent][factor]

    @property
    def modularity(self) -> float:
        return self.value

    def _details(self) -> str:
        return f"InfoE {self.explicitness:.3f}, InfoC {self.compactness:.3f}, {super()._details()}"


@computation()
def infomec(
    encoder: Encoder,
    data: Dataset,
    *,
    points: int = POINTS,
    discrete: Iterable[int] | None = None,
    seed: int = 0,
) -> InfoMECScore:
    """Score an encoder on data with known factors. The columns in `discrete` hold categories."""
    drawn = sample(encoder, data, points, discrete, seed, protocol="tripod")
    spread = iqr(drawn.codes, axis=0)
    spread[drawn.discrete] = 0
    active = spread > ACTIVE * spread.max()
    active[drawn.discrete] = np.ptp(drawn.codes[:, drawn.discrete], axis=0) > 0
    shares = np.stack([_information(f, drawn.discrete, seed) for f in drawn.factors], axis=1)
    return InfoMECScore(
        metric="InfoM",
        value=_concentration(shares[active]),
        protocol=drawn.record,
        explicitness=float(np.mean([_explicitness(f, drawn.discrete) for f in drawn.factors])),
        compactness=_concentration(shares[active].T),
        active=np.flatnonzero(active).tolist(),
        information=shares.tolist(),
    )


def _information(factor: Factor, discrete: list[int], seed: int) -> Floats:
    """Each latent's share of the factor's entropy, by nearest neighbours if it is continuous."""
    from sklearn.feature_selection import mutual_info_classif

    classes, shares = factor.classes, np.zeros(factor.codes.shape[1])
    for j, code in enumerate(factor.codes.T):
        if j in discrete or not np.ptp(code):
            shares[j] = information_share(code, classes)
        elif whole := entropy(np.bincount(classes)):
            options = {"n_neighbors": NEIGHBOURS, "random_state": seed % 2**32}
            shares[j] = mutual_info_classif(code[:, None], classes, **options)[0] / whole
    return shares


def _explicitness(factor: Factor, discrete: list[int]) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    def loss(features: Floats) -> float:
        classifier = LogisticRegression(C=np.inf, class_weight="balanced")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(features, factor.classes)  # on separable classes it never converges
        return float(log_loss(factor.classes, classifier.predict_proba(features)))

    columns = [
        one_hot(code) if j in discrete else ((code - code.mean()) / (code.std() or 1))[:, None]
        for j, code in enumerate(factor.codes.T)
    ]
    features = np.hstack(columns)
    return 1 - loss(features) / loss(np.zeros_like(features))


def _concentration(shares: Floats) -> float:
    """The mean over rows of max / sum, rescaled from [1 / columns, 1]. An empty row counts as 0."""
    if not shares.size:
        return 0.0
    least, sums = 1 / shares.shape[1], shares.sum(1)
    if least == 1:
        return float(np.mean(sums > 0))
    ratios = np.divide(shares.max(1), sums, out=np.full_like(sums, least), where=sums > 0)
    return float((ratios.mean() - least) / (1 - least))
