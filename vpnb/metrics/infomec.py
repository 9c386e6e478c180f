"""InfoMEC (Hsu et al., 2023): modularity, explicitness and compactness.

Let N[j, v] = I(zⱼ; v) / H(v) over the active latents. A latent's modularity is max / sum of its
row, and a factor's compactness max / sum of its column, each rescaled to run from 0 to 1.
Explicitness is the share of a factor's log loss that a linear classifier of the latents takes away.

A ratio of estimates that are all noise can be anything. So a latent that depends on no factor has a
modularity of 0, and a factor on which no latent depends a compactness of 0.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy, iqr

from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.chance import cross_table
from vpnb.metrics.codes import Encoder, Floats
from vpnb.metrics.mig import information_share
from vpnb.metrics.sample import POINTS, Factor, Sample, one_hot, sample
from vpnb.metrics.score import Score
from vpnb.state import computation

NEIGHBOURS = 10
ACTIVE = 0.1  # of the largest interquartile range
SHUFFLES = 3  # of the labels, whose mean loss is what the classifier reaches by memory alone
MEMORIZED = 0.05  # of a guess's loss; if shuffled labels leave less, real ones show nothing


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
    drawn.check_two_factors("InfoMEC")
    spread = iqr(drawn.codes, axis=0)
    spread[drawn.discrete] = 0
    active = spread > ACTIVE * spread.max()
    active[drawn.discrete] = np.ptp(drawn.codes[:, drawn.discrete], axis=0) > 0
    if not drawn.is_large_grid:  # the latent of a rare class has no interquartile range
        deviation = drawn.codes.std(0)
        active |= drawn.informed.any(1) & (deviation > ACTIVE * deviation.max())
    shares = np.stack([_information(f, drawn.discrete, seed) for f in drawn.factors], axis=1)
    credited, used = drawn.credited[active], np.flatnonzero(drawn.informed.any(1))
    return InfoMECScore(
        metric="InfoM",
        value=_concentration(shares[active], credited),
        protocol=drawn.record,
        explicitness=float(np.mean([_explicitness(f, used, drawn, seed) for f in drawn.factors])),
        compactness=_concentration(shares[active].T, credited.T),
        active=np.flatnonzero(active).tolist(),
        information=shares.tolist(),
    )


def _information(factor: Factor, discrete: list[int], seed: int) -> Floats:
    """Each latent's share of the factor's entropy, by nearest neighbours if it is continuous."""
    from sklearn.feature_selection import mutual_info_classif

    classes, shares = factor.classes, np.zeros(factor.codes.shape[1])
    for j, code in enumerate(factor.codes.T):
        if j in discrete or not np.ptp(code):
            shares[j] = information_share(cross_table(code, classes))
        elif whole := entropy(np.bincount(classes)):
            options = {"n_neighbors": NEIGHBOURS, "random_state": seed % 2**32}
            shares[j] = mutual_info_classif(code[:, None], classes, **options)[0] / whole
    return shares


def _explicitness(factor: Factor, latents: NDArray[np.intp], drawn: Sample, seed: int) -> float:
    """The share of the log loss that these latents take away.

    The classifier is scored on the points that it was fitted to, and can learn few points by heart.
    So except on a large grid, the loss to beat is the one that it reaches on shuffled labels.
    """
    if not len(latents):
        return 0.0
    columns = [
        one_hot(code)
        if j in drawn.discrete
        else ((code - code.mean()) / (code.std() or 1))[:, None]
        for j, code in zip(latents, factor.codes.T[latents], strict=True)
    ]
    features, classes = np.hstack(columns), factor.classes
    baseline = guess = _loss(np.zeros_like(features), classes)
    if not drawn.is_large_grid:
        shuffled = (np.random.default_rng([seed, n]).permutation(classes) for n in range(SHUFFLES))
        baseline = float(np.mean([_loss(features, labels) for labels in shuffled]))
    if baseline < MEMORIZED * guess:
        raise InputError(
            f"{len(classes):,} images are too few for InfoMEC on {len(latents):,} latents: its "
            f"classifier fits {factor.name} even when the labels are shuffled. Give it more images."
        )
    return max(0.0, 1 - _loss(features, classes) / baseline)


def _loss(features: Floats, classes: NDArray[np.intp]) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss

    classifier = LogisticRegression(C=np.inf, class_weight="balanced")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(features, classes)  # on separable classes it never converges
    return float(log_loss(classes, classifier.predict_proba(features)))


def _concentration(shares: Floats, informed: NDArray[np.bool_]) -> float:
    """The mean over rows of max / sum, rescaled from [1 / columns, 1].

    A row without information counts as 0. So does a code of one active latent, which holds all that
    is known of every factor because nothing else holds any.
    """
    if min(shares.shape) < 2:
        return 0.0
    least, sums = 1 / shares.shape[1], shares.sum(1)
    counts = informed.any(1) & (sums > 0)
    ratios = np.divide(shares.max(1), sums, out=np.full_like(sums, least), where=counts)
    return float(np.mean((ratios - least) / (1 - least)))
