"""Unsupervised disentanglement ranking (Duan et al., 2020), with Spearman's correlation.

Disentangled models of the same data agree with each other up to the order and signs of their
latents, and entangled ones each go their own way. For two models, let R be the absolute rank
correlation between their active latents. The pair scores max² / sum, averaged over the rows of R
and over its columns, and a model scores its median over the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import norm, rankdata

from vpnb.data.dataset import Dataset
from vpnb.metrics.codes import Codes, Floats
from vpnb.metrics.sample import FALSE_ALARMS, is_one_latent
from vpnb.state import computation

POINTS = 1000
ACTIVE_KL = 0.01


@computation()
def udr(runs: Sequence[Any], data: Dataset) -> list[float]:
    """The score of each of several runs that differ only in their seed."""
    rows = np.random.default_rng(0).permutation(len(data))[:POINTS]
    codes = [_active_codes(run, data, rows) for run in runs]
    return [
        float(np.median([agreement(one, other) for other in codes if other is not one]))
        for one in codes
    ]


def _active_codes(run: Any, data: Dataset, rows: Any) -> Floats:
    """A VAE's latents are active by their KL, and any other model's unless they are unused."""
    codes = Codes(run, data)(rows)[:, : run.latent_dim]
    if run.has_posterior:
        return codes[:, Codes(run.latent_kl, data)(rows).mean(0)[: run.latent_dim] > ACTIVE_KL]
    return np.delete(codes, run.unused, axis=1)


def agreement(one: Floats, other: Floats) -> float:
    """The score of two models' codes (N, K) of the same images.

    It is 0 if they correlate no more than chance allows, or if either has just one live latent:
    that has no rotation to get wrong, so any two collapsed models could agree.
    """
    one, other = (rankdata(codes[:, np.ptp(codes, axis=0) > 0], axis=0) for codes in (one, other))
    if is_one_latent(one) or is_one_latent(other):
        return 0.0
    strengths = abs(np.corrcoef(one.T, other.T)[: one.shape[1], one.shape[1] :])
    if strengths.max() * np.sqrt(len(one) - 1) < norm.isf(FALSE_ALARMS / (2 * strengths.size)):
        return 0.0
    sides = (np.mean(r.max(1) ** 2 / r.sum(1).clip(min=1e-12)) for r in (strengths, strengths.T))
    return float(sum(sides) / 2)
