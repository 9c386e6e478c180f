"""The mutual information gap (Chen et al., 2018), as disentanglement_lib defines it.

For each factor v, the gap is the difference between the two largest I(zⱼ; v) over the latents,
divided by the entropy H(v). MIG is the mean gap. Continuous latents are cut into 20 equal bins.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import Encoder, discrete_columns, encode_rows, sampler
from vpnb.metrics.score import Score

POINTS = 10_000
BINS = 20


@dataclass(frozen=True, repr=False)
class MIGScore(Score):
    information: list[list[float]]  # [latent][factor], I(zⱼ; v) / H(v)


def mig(
    encoder: Encoder,
    data: Dataset,
    *,
    points: int = POINTS,
    discrete: Iterable[int] | None = None,
    seed: int = 0,
) -> MIGScore:
    """Score an encoder on data with known factors.

    Fewer `points` are faster and noisier. The columns in `discrete` hold categories, and are not
    cut into bins.
    """
    check_count("points", points, least=BINS)
    rows = sampler(data, seed).integers(len(data), size=points)
    codes, factors = encode_rows(encoder, data, rows, seed).T, data.factors(rows).T
    categorical = discrete_columns(encoder, discrete, len(codes))
    classes = [code if j in categorical else _bins(code) for j, code in enumerate(codes)]
    shares = np.array([[_share(code, factor) for factor in factors] for code in classes])
    ranked = np.sort(np.pad(shares, ((1, 0), (0, 0))), axis=0)  # a lone latent's rival has none
    record = {"name": "disentanglement_lib" + ", shortened" * (points < POINTS), "bins": BINS}
    record |= {"points": int(points), "discrete": categorical, "seed": int(seed), "data": str(data)}
    return MIGScore("MIG", float(np.mean(ranked[-1] - ranked[-2])), record, shares.tolist())


def _bins(code: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.floor(BINS * (code - code.min()) / (np.ptp(code) or 1)).clip(max=BINS - 1)


def _share(code: NDArray[np.float64], factor: NDArray[np.int64]) -> float:
    classes = np.unique(code, return_inverse=True)[1]
    joint = classes * (factor.max() + 1) + factor
    alone, own, both = (entropy(np.bincount(v)) for v in (classes, factor, joint))
    return float((alone + own - both) / own) if own else 0.0
