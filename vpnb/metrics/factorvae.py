"""The FactorVAE score (Kim and Mnih, 2018), under disentanglement_lib's protocol.

Fix one factor, encode a batch, and vote for the latent whose variance, relative to its variance
over the data, is least. The score is the accuracy of the classifier that maps each latent to the
factor that it voted for most.
"""

import numpy as np

from vpnb.data.dataset import Dataset
from vpnb.errors import check_count
from vpnb.metrics.codes import Encoder, Score, encode_rows

VOTES = 10_000  # to fit the classifier; half as many again score it
IMAGES_A_VOTE = 64
POINTS = 10_000  # images that give each latent's variance over the data
ACTIVE_STD = 0.05


def factorvae_score(encoder: Encoder, data: Dataset, *, votes: int = VOTES, seed: int = 0) -> Score:
    """Score an encoder on data with known factors. Fewer `votes` are faster and noisier."""
    check_count("votes", votes, least=2)
    rng, sizes = np.random.default_rng(seed), data.factor_sizes
    total = votes + votes // 2
    points = min(POINTS, total * IMAGES_A_VOTE)
    variance = encode_rows(encoder, data, rng.integers(len(data), size=points)).var(0, ddof=1)
    active = variance >= ACTIVE_STD**2

    value = 0.0
    if active.any():
        fixed, each = rng.integers(len(sizes), size=total), np.arange(total)
        factors = np.stack([rng.integers(size, size=(total, IMAGES_A_VOTE)) for size in sizes])
        factors[fixed, each] = factors[fixed, each, :1]
        codes = encode_rows(encoder, data, np.ravel_multi_index(tuple(factors), sizes))
        chosen = (codes.var(1, ddof=1)[:, active] / variance[active]).argmin(1)
        tally = np.zeros((active.sum(), len(sizes)))
        np.add.at(tally, (chosen[:votes], fixed[:votes]), 1)
        value = float(np.mean(tally.argmax(1)[chosen[votes:]] == fixed[votes:]))

    name = "disentanglement_lib" + (", shortened" if votes < VOTES else "")
    protocol = {"name": name, "votes": votes, "test_votes": total - votes, "seed": seed}
    return Score("FactorVAE score", value, {**protocol, "data": str(data)})
