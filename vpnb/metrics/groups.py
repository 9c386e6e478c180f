"""Images that share one factor, for the two metrics that must hold a factor fixed."""

from typing import Any

import numpy as np

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.codes import Rows

MOST_VOTES = 1_000_000
LEAST_SHARING = 5  # images with the same value, for that value to be held fixed


class Groups:
    """Draws rows that agree in a factor. Its length is the number of factors that can be held."""

    def __init__(self, data: Dataset) -> None:
        self.sizes, self.record = data.factor_sizes, dict[str, Any]()
        self.shared: dict[str, list[Rows]] = {}  # for each factor, the rows of each value
        if self.sizes:
            return
        reasons = []
        for name, values in data.labels.items():
            if name in data.continuous:
                reasons.append(f"{name} is continuous")
            elif len(groups := _by_value(values)) < 2:
                reasons.append(f"{name} lacks two values with {LEAST_SHARING} images each")
            else:
                self.shared[name] = groups
        if len(self.shared) < 2:
            raise InputError(
                f"This metric tells apart factors that it holds fixed, so it needs two, and "
                f"{data.name} has {len(self.shared)}. {'; '.join(reasons)}".strip()
                + "\nMIG, DCI, SAP and InfoMEC take any labels."
            )
        if reasons:
            progress.say(f"Left out, since they cannot be held fixed: {'; '.join(reasons)}.")
        self.record = {"factors": [*self.shared]}

    def __len__(self) -> int:
        return len(self.sizes or self.shared)

    def draw(self, fixed: Rows, count: int, rng: np.random.Generator) -> Rows:
        """Rows (N, count). Those of line n share a random value of factor fixed[n]."""
        if self.sizes:
            each = np.arange(len(fixed))
            factors = np.stack([rng.integers(n, size=(len(fixed), count)) for n in self.sizes])
            factors[fixed, each] = factors[fixed, each, :1]
            return np.ravel_multi_index(tuple(factors), self.sizes).astype(np.int64)
        rows = np.empty((len(fixed), count), np.int64)
        for number, groups in enumerate(self.shared.values()):
            lines, sizes = np.flatnonzero(fixed == number), np.array([*map(len, groups)])
            chosen = rng.choice(len(groups), len(lines), p=sizes / sizes.sum())
            places = rng.integers(sizes[chosen, None], size=(len(lines), count))
            rows[lines] = np.concatenate(groups)[(sizes.cumsum() - sizes)[chosen, None] + places]
        return rows


def _by_value(values: Any) -> list[Rows]:
    known = np.flatnonzero(np.isfinite(values))
    ordered = known[np.argsort(values[known], kind="stable")]
    groups = np.split(ordered, np.flatnonzero(np.diff(values[ordered])) + 1)
    return [group for group in groups if len(group) >= LEAST_SHARING]
