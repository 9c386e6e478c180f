"""How well each label explains each latent.

The measure is the correlation ratio η² = Var E[z | label] / Var z, less what chance gives with so
many classes (Kelley's ε²). Unlike a correlation it suits classes without an order, and hues.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

POINTS = 4000  # images to encode
CLASSES = 10  # a label that is a measurement is cut into so many of equal size
LEAST = 5  # images a class, on average; with fewer, nothing is claimed


def labelled_rows(labels: Mapping[str, NDArray[np.floating]], length: int) -> NDArray[np.int64]:
    """A fixed sample of the rows that have a label."""
    known = np.zeros(length, bool) if labels else np.ones(length, bool)
    for values in labels.values():
        known |= np.isfinite(values)
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(known))[:POINTS])


def explained(codes: ArrayLike, labels: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
    """ε² (K, F), from 0 to 1, of codes (N, K) and F labels (N,) that are NaN where unknown."""
    codes = np.asarray(codes, np.float64)
    columns = [_explained(codes, np.asarray(label, np.float64)) for label in labels.values()]
    return np.reshape(columns, (len(labels), codes.shape[1])).T


def _explained(codes: NDArray[np.float64], label: NDArray[np.float64]) -> NDArray[np.float64]:
    codes, label = codes[np.isfinite(label)], label[np.isfinite(label)]
    values = np.unique(label)
    few = len(values) <= CLASSES or ((values % 1 == 0).all() and LEAST * len(values) <= len(label))
    cut = label if few else np.digitize(label, np.quantile(label, np.arange(1, CLASSES) / CLASSES))
    _, classes, counts = np.unique(cut, return_inverse=True, return_counts=True)
    if len(counts) < 2 or len(label) < LEAST * len(counts):
        return np.zeros(codes.shape[1])
    means = np.stack([np.bincount(classes, code) / counts for code in codes.T], axis=1)
    within = np.square(codes - means[classes]).sum(0) / (len(label) - len(counts))
    overall = codes.var(0, ddof=1)
    unexplained = np.divide(within, overall, out=np.ones_like(within), where=overall > 1e-12)
    return (1 - unexplained).clip(min=0)
