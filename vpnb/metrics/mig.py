"""The mutual information gap (Chen et al., 2018), as disentanglement_lib defines it.

For each factor v, the gap is the difference between the two largest I(zⱼ; v) over the latents,
divided by the entropy H(v). MIG is the mean gap. Latents are cut into 20 equal bins.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import Encoder, Score, encode_rows

POINTS = 10_000
BINS = 20


def mig(encoder: Encoder, data: Dataset, *, points: int = POINTS, seed: int = 0) -> Score:
    """Score an encoder on data with known factors. Fewer `points` are faster and noisier."""
    shares = information(encoder, data, points=points, seed=seed)
    ranked = np.sort(np.pad(shares, ((1, 0), (0, 0))), axis=0)  # a lone latent's rival has none
    name = "disentanglement_lib" + (", shortened" if points < POINTS else "")
    protocol = {"name": name, "points": points, "bins": BINS, "seed": seed, "data": str(data)}
    return Score("MIG", float(np.mean(ranked[-1] - ranked[-2])), protocol)


def information(
    encoder: Encoder, data: Dataset, *, points: int = POINTS, seed: int = 0
) -> NDArray[np.float64]:
    """The share of each factor's entropy that each latent holds, I(zⱼ; v) / H(v), as (K, F)."""
    check_count("points", points, least=BINS)
    rows = np.random.default_rng(seed).integers(len(data), size=points)
    codes, factors = encode_rows(encoder, data, rows).T, data.factors(rows).T
    bins = [np.digitize(code, np.histogram_bin_edges(code, BINS)[:-1]) for code in codes]
    return np.array([[_share(code, factor) for factor in factors] for code in bins])


def _share(code: NDArray[np.int64], factor: NDArray[np.int64]) -> float:
    alone, own, joint = (
        entropy(np.bincount(v)) for v in (code, factor, factor * (BINS + 1) + code)
    )
    return float((alone + own - joint) / own) if own else 0.0
