"""The β-VAE score (Higgins et al., 2017), as disentanglement_lib defines it.

A point is the mean |z₁ − z₂| over 64 pairs of images that share one factor, and the score is the
accuracy with which a logistic regression names that factor.
"""

import warnings

import numpy as np

from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import FEWEST, POINTS, Codes, Encoder, sampler, shortened
from vpnb.metrics.groups import MOST_VOTES, Groups
from vpnb.metrics.score import Score
from vpnb.state import computation

PAIRS = 64
CHUNK = 500  # points whose pairs are drawn at once


@computation()
def betavae_score(encoder: Encoder, data: Dataset, *, points: int = POINTS, seed: int = 0) -> Score:
    """Score an encoder on data with known factors. Half as many `points` again test it."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    check_count("points", points, least=FEWEST, most=MOST_VOTES)
    rng = sampler(data, seed)
    groups, encoded = Groups(data), Codes.of(encoder, data, seed)
    fixed = rng.integers(len(groups), size=points + points // 2)
    parts = np.split(fixed, range(CHUNK, len(fixed), CHUNK))
    rows = [groups.draw(part.repeat(PAIRS), 2, rng).reshape(-1, PAIRS, 2) for part in parts]
    encoded.prepare(np.concatenate(rows))
    changes = np.concatenate([abs(np.diff(encoded(own), axis=2)).mean((1, 2)) for own in rows])
    value = 1.0  # a lone factor is always named
    if len(np.unique(fixed[:points])) > 1:
        with warnings.catch_warnings(
            action="ignore", category=ConvergenceWarning
        ):  # as it is there
            classifier = LogisticRegression().fit(changes[:points], fixed[:points])
        value = float(classifier.score(changes[points:], fixed[points:]))
    record = {"name": shortened("disentanglement_lib", points < POINTS), "points": int(points)}
    record |= {"seed": int(seed), "data": str(data)} | groups.record
    return Score("β-VAE score", value, record)
