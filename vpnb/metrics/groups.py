"""Images that share one factor, for the two metrics that must hold a factor fixed.

The published protocols draw with replacement from a grid so large that images seldom return. On
less data, a classifier would name the factor by remembering the images, or by how often a pair is
one image twice. There, it is fitted on one half of the images and tested on the other, and a pair
is two different images.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError
from vpnb.metrics.codes import Floats, Rows
from vpnb.metrics.sample import POINTS, is_large_grid

MOST_VOTES = 1_000_000
LEAST_SHARING = 5  # images with the same value, for that value to be held fixed
MOST_SPLITS, LEAST_POINTS = 20, 100  # splits into halves, and points to fit on in each
ATTEMPTS = 100  # to find halves that both have a pair for every factor


class Trial(NamedTuple):
    """The points with which one classifier is fitted and tested."""

    fixed: Rows  # (N,), the factor that each point holds fixed
    rows: Rows  # (N, sets, images): the images of a set share a value of that factor
    fitting: int  # the first so many points are to fit on


class Groups:
    """Draws rows that agree in a factor. Its length is the number of factors that can be held."""

    def __init__(self, data: Dataset) -> None:
        self.sizes, self.record = data.factor_sizes, dict[str, Any]()
        self.is_large_grid = is_large_grid(data)
        self.values: dict[str, Floats] = {}  # of each row, or NaN where it cannot be held
        reasons = []
        for name, values in {} if self.is_large_grid else data.known(np.arange(len(data))).items():
            levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            is_even = counts.size and counts.min() == counts.max() > 1  # as on a grid
            shared = levels if is_even else levels[counts >= LEAST_SHARING]
            if name in data.continuous and not is_even:
                reasons.append(f"{name} is continuous")
            elif len(shared) < 2:
                reasons.append(f"{name} lacks two values with {LEAST_SHARING} images each")
            else:
                self.values[name] = np.where(np.isin(values, shared), values, np.nan)
        if len(self) < 2:
            raise InputError(
                f"This metric tells apart factors that it holds fixed, so it needs two, and "
                f"{data.name} has {len(self)}. {'; '.join(reasons)}".strip()
                + "\nMIG and SAP take any labels."
            )
        if reasons:
            progress.say(f"Left out, since they cannot be held fixed: {'; '.join(reasons)}.")
        if not self.is_large_grid:
            self.record = {"factors": [*self.values], "corrected for chance": True}

    def __len__(self) -> int:
        return len(self.sizes if self.is_large_grid else self.values)

    def draw(self, fixed: Rows, count: int, rng: np.random.Generator) -> Rows:
        """Rows (N, count) of a large grid. Those of line n share a value of factor fixed[n]."""
        each = np.arange(len(fixed))
        factors = np.stack([rng.integers(n, size=(len(fixed), count)) for n in self.sizes])
        factors[fixed, each] = factors[fixed, each, :1]
        return np.ravel_multi_index(tuple(factors), self.sizes).astype(np.int64)

    def trials(
        self, points: int, pairs: int, rng: np.random.Generator, one_value: bool = False
    ) -> Iterator[Trial]:
        """Trials that share out `points` to fit on, and half as many from other images to test on.

        Fewer images are split more often, since one split would decide too much. With `one_value`,
        all the pairs of a point have the same value, if enough images have it.
        """
        table = np.stack([*self.values.values()])
        labelled = np.flatnonzero(np.isfinite(table).any(0))
        splits = max(1, min(POINTS // len(labelled), points // LEAST_POINTS, MOST_SPLITS))
        for share in map(len, np.array_split(range(points), splits)):
            fixed = rng.integers(len(self), size=share + share // 2)
            is_test = np.arange(len(fixed)) >= share
            rows = np.empty((len(fixed), pairs, 2), np.int64)
            for half, factors in enumerate(_halves(table, labelled, rng)):
                for factor, mates in enumerate(factors):
                    chosen = (fixed == factor) & (is_test == half)
                    rows[chosen] = mates.pairs((int(chosen.sum()), pairs), rng, one_value)
            yield Trial(fixed, rows, share)


class Mates:
    """Those of some rows that share their value of a factor with another, sorted by value."""

    def __init__(self, values: Floats, rows: Rows) -> None:
        rows = rows[np.argsort(values[rows], kind="stable")]
        _, sizes = np.unique(values[rows], return_counts=True, equal_nan=False)
        self.rows, sizes = rows[sizes.repeat(sizes) > 1], sizes[sizes > 1]
        # Of each row's group: where it starts among the rows, and how many it has.
        self.start, self.size = (sizes.cumsum() - sizes).repeat(sizes), sizes.repeat(sizes)

    def pairs(self, shape: tuple[int, int], rng: np.random.Generator, one_value: bool) -> Rows:
        """Rows (points, pairs, 2). A pair is two different rows with the same value."""
        first = rng.integers(len(self.rows), size=shape)
        if one_value:
            start, size = self.start[first[:, :1]], self.size[first[:, :1]]
            first = np.where(size >= shape[1], start + rng.integers(size, size=shape), first)
        start, size = self.start[first], self.size[first]
        second = start + (first - start + rng.integers(1, size)) % size
        return self.rows[np.stack([first, second], axis=-1)]


def _halves(table: Floats, rows: Rows, rng: np.random.Generator) -> list[list[Mates]]:
    """For two random halves of the rows, the mates in each factor of the table (F, N)."""
    for _ in range(ATTEMPTS):
        parts = np.array_split(rng.permutation(rows), 2)
        halves = [[Mates(values, part) for values in table] for part in parts]
        if all(len(mates.rows) for half in halves for mates in half):
            return halves
    raise InputError(
        f"{len(rows)} images are too few for this metric: it is fitted on one half of them and "
        "tested on the other, and each half needs two images that share each factor."
    )
