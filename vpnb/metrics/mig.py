"""The mutual information gap (Chen et al., 2018), as disentanglement_lib defines it.

For each factor v, the gap is the difference between the two largest I(zⱼ; v) over the latents,
divided by the entropy H(v). MIG is the mean gap. Continuous latents and factors are cut into 20
equal bins.

A small sample shows information where there is none. So except on a large grid, the information I₀
of shuffled codes is taken off, and a latent's share is (I − I₀) / (H − I₀).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy

from vpnb.data.dataset import Dataset
from vpnb.metrics.chance import BINS, by_chance, cross_table, information
from vpnb.metrics.codes import Encoder, Rows
from vpnb.metrics.sample import POINTS, bins, gap, sample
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
        classes = factor.classes
        for j, code in enumerate(factor.codes.T):
            table = cross_table(code if j in drawn.discrete else bins(code), classes)
            shares[j, v] = information_share(table, corrected=not drawn.is_large_grid)
    value = gap(shares * drawn.credited.any(0))
    return MIGScore("MIG", value, drawn.record | {"bins": BINS}, shares.tolist())


def information_share(table: Rows, corrected: bool = False) -> float:
    """I(code; factor) / H(factor), of their cross table; if `corrected`, both less I₀."""
    chance = by_chance(table)[0] if corrected and min(table.shape) > 1 else 0.0
    whole = entropy(table.sum(0)) - chance
    return max(0.0, float((information(table) - chance) / whole)) if whole > 1e-9 else 0.0
