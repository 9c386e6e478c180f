"""What the supervised metrics measure on: a sample of codes, with each factor's values.

The published estimators are made for large grids, and are used there as they are. On other data
they would pay for coincidence, so each is corrected for what unrelated codes would score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError, check_count, check_seed
from vpnb.metrics.chance import BINS, coarse, depends
from vpnb.metrics.codes import Codes, Encoder, Floats

POINTS = 10_000  # disentanglement_lib's, to fit on; half as many again are for testing
FEWEST = 20  # images with a known value, for a label to be scored
VOTE = 64  # images that share a value, in a published vote
FALSE_ALARMS = 0.002  # the chance that noise is taken for information
COPY = 0.999  # the correlation from which two latents are one


class Factor(NamedTuple):
    """One factor's known values in a sample, with the codes of their images."""

    name: str
    continuous: bool
    codes: Floats  # (n, K)
    values: Floats  # (n,)
    fitting: int  # the first so many are to fit on, and the rest to test on

    @property
    def classes(self) -> NDArray[np.intp]:
        """Its values as class numbers. A measurement is cut into equal bins."""
        return np.unique(
            bins(self.values) if self.continuous else self.values, return_inverse=True
        )[1]


@dataclass(frozen=True)
class Sample:
    codes: Floats  # (N, K)
    factors: list[Factor]
    discrete: list[int]  # the columns of the codes that hold categories
    record: dict[str, Any]  # the protocol
    is_large_grid: bool

    @cached_property
    def informed(self) -> NDArray[np.bool_]:
        """Whether each latent depends on each factor beyond chance, (K, F).

        The published metrics ask no such thing. So on a large grid it is true of all, or of none.
        """
        level = FALSE_ALARMS / (self.codes.shape[1] * len(self.factors))
        tests = (
            depends(coarse(code, j in self.discrete), classes, level)
            for factor in self.factors
            for classes in [coarse(factor.values, not factor.continuous)]
            for j, code in enumerate(factor.codes.T)
        )
        shape = len(self.factors), self.codes.shape[1]
        found = np.full(shape, any(tests)) if self.is_large_grid else np.reshape([*tests], shape)
        return found.T

    @property
    def credited(self) -> NDArray[np.bool_]:
        """As `informed`, but false throughout if the code has collapsed.

        One latent that holds several factors leads its dead rivals in each, yet separates nothing.
        """
        latents, factors = self.informed.any(1), self.informed.any(0)
        is_mixed = factors.sum() > 1 and is_one_latent(self.codes[:, latents])
        return self.informed & (self.is_large_grid or not is_mixed)

    def check_two_factors(self, metric: str) -> None:
        if len(self.factors) < 2:
            raise InputError(
                f"{metric} asks whether a latent keeps to one factor among several, so it needs "
                f"two, and only {self.factors[0].name} can be scored. MIG and SAP take any labels."
            )


def sample(
    encoder: Encoder,
    data: Dataset,
    points: int,
    discrete: Iterable[int] | None,
    seed: int,
    protocol: str = "disentanglement_lib",
    testing: bool = False,
) -> Sample:
    """Encode `points` random images, and with `testing` half as many again.

    Except on a large grid no image is drawn twice, or the test would hold images that were fitted.
    """
    check_count("points", points, least=FEWEST)
    rng, total = sampler(data, seed), points + points // 2 if testing else points
    if is_large := is_large_grid(data):
        rows = rng.integers(len(data), size=total)
    else:
        rows = rng.permutation(data.labelled_rows())[:total]
    fitting, encoded = len(rows) * points // total, Codes.of(encoder, data, seed)
    codes, factors, left_out = encoded(rows), [], []
    for name, values in data.known(rows).items():
        known, continuous = np.isfinite(values), name in data.continuous
        factor = Factor(name, continuous, codes[known], values[known], int(known[:fitting].sum()))
        if is_large or _can_be_scored(factor, testing, 0 if data.factor_sizes else FEWEST):
            factors.append(factor)
        else:
            left_out.append(name)
    need = f"{FEWEST} images with a value, and classes that differ and repeat"
    if not factors:
        raise InputError(f"No label of {data.name} can be scored: each needs {need}.")
    if left_out:
        progress.say(f"Not scored, for want of {need}: {', '.join(left_out)}.")
    record = {"name": shortened(protocol, fitting < POINTS), "points": int(fitting)}
    record |= {"discrete": (columns := encoded.discrete(discrete)), "seed": int(seed)}
    record |= {"data": str(data)} | encoded.record
    if not is_large:
        record |= {"factors": [factor.name for factor in factors], "corrected for chance": True}
    return Sample(codes, factors, columns, record, is_large)


def is_large_grid(data: Dataset) -> bool:
    """Whether it is a complete grid with enough images for the published protocols as they are."""
    sizes = data.factor_sizes
    return bool(sizes) and len(data) >= max(POINTS + POINTS // 2, VOTE * max(sizes))


def _can_be_scored(factor: Factor, testing: bool, fewest: int) -> bool:
    count, differs = len(factor.values), len(np.unique(factor.values[: factor.fitting])) > 1
    repeats = factor.continuous or 2 * len(np.unique(factor.values)) <= count
    return count >= fewest and differs and repeats and (count > factor.fitting or not testing)


def sampler(data: Dataset, seed: int) -> np.random.Generator:
    """The random numbers of a metric, which can only score data with known factors."""
    check_seed(seed)
    if not (isinstance(data, Dataset) and (data.factor_sizes or data.labels)):
        raise InputError(
            "data must have known factors or labels: take it from vpnb.load_dataset, or make it "
            "from your own images with vpnb.factor_dataset or vpnb.grid_dataset. This is a "
            f"{type(data).__name__} without them."
        )
    return np.random.default_rng(seed)


def shortened(protocol: str, is_short: bool) -> str:
    return f"{protocol}, shortened" if is_short else protocol


def bins(values: Floats) -> Floats:
    return np.floor(BINS * (values - values.min()) / (np.ptp(values) or 1)).clip(max=BINS - 1)


def one_hot(code: Floats) -> Floats:
    return (code[:, None] == np.unique(code)).astype(np.float64)


def gap(scores: Floats) -> float:
    """The mean over factors of the best latent's lead over the second, of scores (K, F)."""
    ranked = np.sort(np.pad(scores, ((1, 0), (0, 0))), axis=0)  # a lone latent's rival has none
    return float(np.mean(ranked[-1] - ranked[-2]))


def is_one_latent(codes: Floats) -> bool:
    """Whether the columns of codes (N, K) that vary are copies of one, up to scale and shift."""
    live = codes[:, np.ptp(codes, axis=0) > 0]
    live = (live - live.mean(0)) / live.std(0)
    return bool((abs((live * live[:, :1]).mean(0)) > COPY).all())
