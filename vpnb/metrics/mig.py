"""The mutual information gap (Chen et al., 2018), as disentanglement_lib defines it.

For each factor v, the gap is the difference between the two largest I(zⱼ; v) over the latents,
divided by the entropy H(v). MIG is the mean gap. Continuous latents and factors are cut into 20
equal bins.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from vpnb.data.dataset import Dataset
from vpnb.metrics.codes import BINS, POINTS, Encoder, Floats, bins, gap, sample
from vpnb.metrics.score import Score
from vpnb.state import computation


@dataclass(frozen=True, repr=False)
class MIGScore(Score):
    information: list[list[float]]  # [latent][factor], I(zⱼ; v) / H(v)


@computation()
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
    drawn = sample(encoder, data, points, discrete, seed)
    shares = np.empty((drawn.codes.shape[1], len(drawn.factors)))
    for v, factor in enumerate(drawn.factors):
        for j, code in enumerate(factor.codes.T):
            shares[j, v] = information_share(
                code if j in drawn.discrete else bins(code), factor.classes
            )
    return MIGScore("MIG", gap(shares), drawn.record | {"bins": BINS}, shares.tolist())


def information_share(code: Floats, factor: NDArray[np.intp]) -> float:
    """I(code; factor) / H(factor), of two discrete variables."""
    classes = np.unique(code, return_inverse=True)[1]
    joint = classes * (factor.max() + 1) + factor
    alone, own, both = (entropy(np.bincount(v)) for v in (classes, factor, joint))
    return float((alone + own - both) / own) if own else 0.0
