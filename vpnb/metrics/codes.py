"""What the supervised metrics share: the codes of a labelled data set's rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.dataset import Dataset
from vpnb.errors import InputError, check_count, check_seed, subset
from vpnb.memory import keeping_memory
from vpnb.metrics.calling import WRAP_ENCODER, Caller, as_tensor, evaluating, method, opened, owner
from vpnb.randomness import seeded

Encoder = Any  # a callable from images (N, C, H, W) to codes (N, K), or anything with `encode`
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

BATCH, BINS = 256, 20
POINTS = 10_000  # disentanglement_lib's, to fit on; half as many again are for testing
FEWEST = 20  # images with a known value, for a label to be scored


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

    def discrete(self, given: Iterable[int] | None) -> list[int]:
        """The columns that hold categories. A run knows its own."""
        columns = getattr(self.model, "discrete_columns", []) if given is None else given
        return subset("discrete", columns, self.width, least=0)

    def _blocks(self, rows: Rows) -> Iterator[tuple[Rows, NDArray[Any]]]:
        if not len(rows):
            return
        bar = progress.bar("Encoding", len(rows), "image", delay=3)
        draws = seeded(self.seed, len(rows), int(rows.sum()))
        with bar, keeping_memory(), evaluating(self.call.function), draws:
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

    Labelled images are drawn without replacement, or the test would hold images that were fitted.
    """
    check_count("points", points, least=FEWEST)
    rng, total = sampler(data, seed), points + points // 2 if testing else points
    if data.factor_sizes:
        rows = rng.integers(len(data), size=total)
    else:
        rows = rng.permutation(data.labelled_rows())[:total]
    fitting, encoded = len(rows) * points // total, Codes.of(encoder, data, seed)
    codes, factors, left_out = encoded(rows), [], []
    for name, values in data.known(rows).items():
        known, continuous = np.isfinite(values), name in data.continuous
        factor = Factor(name, continuous, codes[known], values[known], int(known[:fitting].sum()))
        if data.factor_sizes or _can_be_scored(factor, testing):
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
    record |= {"data": str(data)} | (
        {} if data.factor_sizes else {"factors": [f.name for f in factors]}
    )
    return Sample(codes, factors, columns, record)


def _can_be_scored(factor: Factor, testing: bool) -> bool:
    count, distinct = len(factor.values), len(np.unique(factor.values[: factor.fitting]))
    repeats = factor.continuous or 2 * distinct <= factor.fitting
    return count >= FEWEST and distinct > 1 and repeats and (count > factor.fitting or not testing)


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
