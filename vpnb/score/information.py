"""Exact entropies of small discrete distributions, in nats, for method.ipynb."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import entropy


class Joint:
    """A distribution over the cells of a table. A variable is an array of its value in each cell.

    Arrays broadcast against the table, as those of `np.indices(p.shape)` do.
    """

    def __init__(self, p: NDArray[np.float64]) -> None:
        self.p = p / p.sum()

    def entropy(self, *variables: ArrayLike, given: tuple[ArrayLike, ...] = ()) -> float:
        """H(variables | given)."""
        if given:
            return self.entropy(*variables, *given) - self.entropy(*given)
        values = np.stack([np.broadcast_to(v, self.p.shape).ravel() for v in variables], axis=1)
        outcome = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        return float(entropy(np.bincount(outcome, self.p.ravel())))

    def information(self, one: tuple[ArrayLike, ...], other: tuple[ArrayLike, ...]) -> float:
        """I(one; other)."""
        return self.entropy(*one) - self.entropy(*one, given=other)
