"""The β-VAE score (Higgins et al., 2017), as disentanglement_lib defines it.

A point is the mean |z₁ − z₂| over 64 pairs of images that share one factor, and the score is the
accuracy with which a logistic regression names that factor.
"""

import warnings

import numpy as np

from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import Codes, Encoder
from vpnb.metrics.groups import MOST_VOTES, Groups, Trial
from vpnb.metrics.sample import FEWEST, POINTS, is_one_latent, sampler, shortened
from vpnb.metrics.score import Score
from vpnb.state import computation

PAIRS = 64
CHUNK = 500  # points whose pairs are drawn at once


@computation()
def betavae_score(encoder: Encoder, data: Dataset, *, points: int = POINTS, seed: int = 0) -> Score:
    """Score an encoder on data with known factors. Half as many `points` again test it."""
    check_count("points", points, least=FEWEST, most=MOST_VOTES)
    rng = sampler(data, seed)
    groups, encoded = Groups(data), Codes.of(encoder, data, seed)
    if groups.is_large_grid:
        fixed = rng.integers(len(groups), size=points + points // 2)
        parts = np.split(fixed, range(CHUNK, len(fixed), CHUNK))
        rows = [groups.draw(part.repeat(PAIRS), 2, rng).reshape(-1, PAIRS, 2) for part in parts]
        trials = [Trial(fixed, np.concatenate(rows), points)]
    else:
        trials = [*groups.trials(points, PAIRS, rng)]
    # A collapsed code separates nothing, though the size of its change may betray the factor.
    if not groups.is_large_grid and is_one_latent(encoded(np.unique(trials[0].rows))):
        value = 1 / len(groups)
    else:
        value = float(np.mean([_accuracy(trial, encoded, points) for trial in trials]))
    record = {"name": shortened("disentanglement_lib", points < POINTS), "points": int(points)}
    record |= {"seed": int(seed), "data": str(data)} | encoded.record | groups.record
    return Score("β-VAE score", value, record)


def _accuracy(trial: Trial, encoded: Codes, points: int) -> float:
    """The share of a trial's test points whose factor is named."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    encoded.prepare(trial.rows)
    parts = np.split(trial.rows, range(CHUNK, len(trial.rows), CHUNK))
    changes = np.concatenate([abs(np.diff(encoded(part), axis=2)).mean((1, 2)) for part in parts])
    (train, test), (known, unknown) = (np.split(x, [trial.fitting]) for x in (changes, trial.fixed))
    if len(np.unique(known)) == 1:
        return float(np.mean(unknown == known[0]))
    classifier = LogisticRegression(
        C=points / trial.fitting
    )  # the penalty of one fit to all points
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # as it is there
        return float(classifier.fit(train, known).score(test, unknown))
