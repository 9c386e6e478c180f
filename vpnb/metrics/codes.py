"""What the supervised metrics share: the codes of a data set's rows, and what chance gives.

The published estimators are made for large grids, and are used there as they are. On other data
they would pay for coincidence, so each is corrected for what unrelated codes would score.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import entr
from scipy.stats import gamma, random_table, rankdata

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError, check_count, check_seed, subset
from vpnb.generator.calling import (
    WRAP_ENCODER,
    Caller,
    as_tensor,
    evaluating,
    method,
    opened,
    owner,
)
from vpnb.randomness import seeded

Encoder = Any  # a callable from images (N, C, H, W) to codes (N, K), or anything with `encode`
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

BATCH, BINS = 256, 20
POINTS = 10_000  # disentanglement_lib's, to fit on; half as many again are for testing
FEWEST = 20  # images with a known value, for a label to be scored
VOTE = 64  # images that share a value, in a published vote
SHUFFLES = 200  # that show what chance gives
FALSE_ALARMS = 0.002  # the chance that noise is taken for information
COPY = 0.999  # the correlation from which two latents are one


class Codes:
    """An encoder's codes of a data set's rows. Metrics that are given one share its work.

    No row is encoded twice, unless the encoder answers at random.
    """

    def __init__(self, encoder: Encoder, data: Dataset, seed: int = 0) -> None:
        self.model, self.data, self.seed = owner(encoder := opened(encoder)), data, seed
        self.call = Caller(method(encoder, "encode", "encoder"), "encoder", WRAP_ENCODER)
        if warn := getattr(self.model, "warn_of_other_data", None):
            warn(data)
        with evaluating(self.call.function), seeded(seed, 4):
            once, again = (self._encode(np.arange(16) * len(data) // 16) for _ in range(2))
        self.width, self.is_random = (
            once.shape[1],
            abs(once - again).max() > 1e-3 * once.std(0).max(),
        )
        if self.is_random:
            progress.say(
                "The encoder answers at random: the same image gets different codes, which lowers "
                "the scores. Published scores are of the posterior's mean, and not of a draw."
            )
        self.table = np.empty((len(data), self.width), once.dtype)  # untouched rows take no memory
        self.filled = np.zeros(len(data), bool)

    @classmethod
    def of(cls, encoder: Encoder, data: Dataset, seed: int) -> "Codes":
        return encoder if isinstance(encoder, cls) else cls(encoder, data, seed)

    def __call__(self, rows: Rows) -> Floats:
        """Codes (…, K) of rows of any shape."""
        if self.is_random:
            blocks = [codes for _, codes in self._blocks(rows.ravel())]
            return np.concatenate(blocks, dtype=np.float64).reshape(*rows.shape, -1)
        self.prepare(rows)
        return self.table[rows].astype(np.float64)

    def prepare(self, rows: Rows) -> None:
        """Encode the rows that are still missing, under one progress bar."""
        missing = np.unique(rows[~self.filled[rows]])
        for block, codes in () if self.is_random else self._blocks(missing):
            self.table[block], self.filled[block] = codes, True

    @property
    def record(self) -> dict[str, Any]:
        """What a score's protocol says of the encoder."""
        return {"encoder": "answers at random"} if self.is_random else {}

    def discrete(self, given: Iterable[int] | None) -> list[int]:
        """The columns that hold categories. A run knows its own."""
        columns = getattr(self.model, "discrete_columns", []) if given is None else given
        return subset("discrete", columns, self.width, least=0)

    def _blocks(self, rows: Rows) -> Iterator[tuple[Rows, NDArray[Any]]]:
        if not len(rows):
            return
        bar = progress.bar("Encoding", len(rows), "image", delay=3)
        draws = seeded(self.seed, len(rows), int(rows.sum()))
        with bar, evaluating(self.call.function), draws:
            for block in np.split(rows, range(BATCH, len(rows), BATCH)):
                yield block, self._encode(block, self.width)
                bar.update(len(block))

    def _encode(self, rows: Rows, width: int | None = None) -> NDArray[Any]:
        codes = as_tensor(self.call(self.data.images(rows)), "The encoder must return codes").cpu()
        if codes.ndim > 2:  # the layers of (N, layers, K) share their latents, and maps do not
            codes = codes.float().mean(1) if codes.ndim == 3 else codes.flatten(1)
        shape = tuple(codes.shape)
        if len(shape) != 2 or shape != (len(rows), width or shape[1]) or not shape[1]:
            raise InputError(f"The encoder must return codes ({len(rows)}, K), not {shape}.")
        if not codes.isfinite().all():
            raise InputError("The encoder returned NaN or infinite codes, which cannot be scored.")
        return codes.to(torch.promote_types(codes.dtype, torch.float32), copy=True).numpy()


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
            _depends(_coarse(code, j in self.discrete), classes, level)
            for factor in self.factors
            for classes in [_coarse(factor.values, not factor.continuous)]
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


def _depends(code: Floats, factor: Floats, level: float) -> bool:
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


def _coarse(values: Floats, categorical: bool) -> Floats:
    """Categories as they are, and numbers in so few bins that each has several of them."""
    count = int(np.clip(round((len(values) / 3) ** 0.5), 2, BINS))
    if categorical or len(np.unique(values)) <= count:
        return values
    return (rankdata(values) - 0.5) * count // len(values)
