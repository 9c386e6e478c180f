"""CascadeVAE's categories: those that minimize a batch's costs plus CROWDING · Σ n(n − 1)/2."""

from itertools import combinations

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

CROWDING = 0.001  # the cost of two images of a batch sharing a category
SWEEPS = 2


def assign(costs: Tensor) -> Tensor:
    """The categories (N,) for costs (N, categories)."""
    return exactly(costs) if costs.is_cpu else by_pairs(costs)


def exactly(costs: Tensor) -> Tensor:
    """The j-th image to enter a category pays CROWDING · j, so this is an assignment problem."""
    count = len(costs)
    slots = costs.nan_to_num().double().numpy()[:, :, None] + CROWDING * np.arange(count)
    return torch.from_numpy(linear_sum_assignment(slots.reshape(count, -1))[1] // count)


def by_pairs(costs: Tensor) -> Tensor:
    """Nearly the same, with no value read by the host: share out two categories' images at a time.

    Of their m images, sorted by preference for b, the j-th gains by going to b if its cost rises by
    less than the crowding that it relieves, CROWDING · (m − 1 − 2j). That is exact for the two.
    """
    category = costs.argmin(1)
    for a, b in SWEEPS * [*combinations(range(costs.shape[1]), 2)]:
        shared = (category == a) | (category == b)
        rise = torch.where(shared, costs[:, b] - costs[:, a], torch.inf)
        place = rise.argsort(stable=True).argsort()
        goes = rise < CROWDING * (shared.sum() - 1 - 2 * place)
        category = torch.where(shared, a + (b - a) * goes, category)
    return category
