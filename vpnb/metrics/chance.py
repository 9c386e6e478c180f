"""The information that two discrete variables share, and how much of it chance would give."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from scipy.stats import gamma, random_table, rankdata

from vpnb.metrics.codes import Floats, Rows

BINS = 20
SHUFFLES = 200  # that show what chance gives


def cross_table(one: NDArray[Any], other: NDArray[Any]) -> Rows:
    """How often each value of one discrete variable comes with each value of another."""
    rows, columns = (np.unique(values, return_inverse=True)[1] for values in (one, other))
    shape = rows.max() + 1, columns.max() + 1
    return np.bincount(rows * shape[1] + columns, minlength=np.prod(shape)).reshape(shape)


def information(tables: Rows) -> Floats:
    """The mutual information, in nats, of cross tables (…, rows, columns)."""
    joint = tables / tables.sum((-2, -1), keepdims=True)
    alone = entr(joint.sum(-1)).sum(-1) + entr(joint.sum(-2)).sum(-1)
    return alone - entr(joint).sum((-2, -1))


def by_chance(table: Rows) -> tuple[float, float]:
    """The mean and the variance of a cross table's information, if one variable were shuffled."""
    return _shuffled(*(tuple(np.sort(table.sum(axis))) for axis in (0, 1)))


@lru_cache(256)
def _shuffled(rows: tuple[int, ...], columns: tuple[int, ...]) -> tuple[float, float]:
    found = information(random_table(rows, columns, seed=0).rvs(SHUFFLES))
    return float(found.mean()), float(found.var())


def depends(code: Floats, factor: Floats, level: float) -> bool:
    """Whether two discrete variables depend on each other, at this level of significance."""
    table = cross_table(code, factor)
    if min(table.shape) < 2:
        return False
    if (table.max(0) == table.sum(0)).all() and table.sum(0).min() > 1:
        return True  # the factor decides the code, which is all that a tiny grid can show
    mean, variance = by_chance(table)
    if variance < 1e-20:
        return False
    # The statistic of a G-test is nearly gamma distributed, and its tail is beyond the shuffles.
    return bool(gamma.sf(information(table), mean**2 / variance, scale=variance / mean) < level)


def coarse(values: Floats, categorical: bool) -> Floats:
    """Categories as they are, and numbers in so few bins that each has several of them."""
    count = int(np.clip(round((len(values) / 3) ** 0.5), 2, BINS))
    if categorical or len(np.unique(values)) <= count:
        return values
    return (rankdata(values) - 0.5) * count // len(values)
