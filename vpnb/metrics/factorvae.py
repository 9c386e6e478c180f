"""The FactorVAE score (Kim and Mnih, 2018), under the three protocols that are in use.

Fix one factor, encode a batch, and vote for the latent whose variance, relative to its variance
over the data, is least. The score is the accuracy of the classifier that maps each latent to the
factor that it voted for most. For a discrete latent, the variance is Gini's: the chance that two
draws differ.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vpnb.data.dataset import Dataset
from vpnb.errors import InputError, check_count, choose
from vpnb.metrics.codes import Codes, Encoder, Floats
from vpnb.metrics.groups import MOST_VOTES, Groups, Trial
from vpnb.metrics.sample import sampler, shortened
from vpnb.metrics.score import Score
from vpnb.state import computation


class Voting(NamedTuple):
    votes: int  # that fit the classifier
    images: int  # of a vote
    fresh: bool  # whether half as many new votes score it, or the same ones
    active_std: float | None  # from which a latent takes part; None asks for a KL above ACTIVE_KL


PROTOCOLS = {
    "disentanglement_lib": Voting(10_000, 64, True, 0.05),
    "vpgan": Voting(10_000, 60, True, 0.1),
    "cascade_vae": Voting(800, 100, False, None),
}
ACTIVE_KL = 0.1
POINTS = 10_000  # images that give each latent's variance over the data
CHUNK = 100  # votes whose codes are gathered at once


@dataclass(frozen=True, repr=False)
class FactorVAEScore(Score):
    active: list[int]  # the latents that took part

    def _details(self) -> str:
        return f"active latents: {len(self.active)}, {super()._details()}"


@computation()
def factorvae_score(
    encoder: Encoder,
    data: Dataset,
    *,
    protocol: str = "disentanglement_lib",
    votes: int | None = None,
    discrete: Iterable[int] | None = None,
    kl: ArrayLike | None = None,
    seed: int = 0,
) -> FactorVAEScore:
    """Score an encoder on data with known factors.

    Args:
        protocol: `disentanglement_lib`, `vpgan` or `cascade_vae`.
        votes: Fewer than the protocol's are faster and noisier.
        discrete: The columns of the codes that hold categories.
        kl: Each column's mean KL from the prior, by which `cascade_vae` tells active latents. A run
            knows its own; for other encoders it is estimated from the codes.
    """
    name = choose("protocol", protocol, PROTOCOLS)
    rules, rng = PROTOCOLS[name], sampler(data, seed)
    votes = rules.votes if votes is None else votes
    check_count("votes", votes, least=2, most=MOST_VOTES)
    if kl is not None and rules.active_std:
        raise InputError(f"kl is for the protocol cascade_vae; {name} does not use it.")
    groups, encoded = Groups(data), Codes.of(encoder, data, seed)
    total = int(votes + votes // 2 if rules.fresh or not groups.is_large_grid else votes)
    rows = rng.integers(len(data), size=min(POINTS, total * rules.images))
    codes, categorical = encoded(rows), encoded.discrete(discrete)
    variance = _variance(codes, categorical)
    if rules.active_std:
        active, rule = variance >= rules.active_std**2, f"deviation from {rules.active_std}"
    else:
        if kl is None and (measure := getattr(encoded.model, "latent_kl", None)):
            kl = Codes(measure, data, seed)(rows).mean(0)
        active, rule = _active_by_kl(codes, kl)
    active[categorical] = True
    active &= np.ptp(codes, axis=0) > 0

    value = 0.0 if rules.fresh else 1 / len(groups)  # as each protocol scores an empty code
    if active.any():
        scale = variance[active]
        trials = _trials(groups, rules, votes, rng)
        value = float(np.mean([_accuracy(t, encoded, categorical, active, scale) for t in trials]))

    record = {"name": shortened(name, votes < rules.votes), "votes": int(votes)}
    record |= {"test_votes": int(total - votes), "active": rule, "discrete": categorical}
    record |= {"seed": int(seed), "data": str(data)} | encoded.record | groups.record
    return FactorVAEScore("FactorVAE score", value, record, np.flatnonzero(active).tolist())


def _trials(groups: Groups, rules: Voting, votes: int, rng: np.random.Generator) -> Iterable[Trial]:
    if not groups.is_large_grid:
        return groups.trials(votes, rules.images, rng, one_value=True)
    if rules.fresh:
        fixed = rng.integers(len(groups), size=votes + votes // 2)
    else:
        fixed = np.arange(votes) % len(groups)
    return [Trial(fixed, groups.draw(fixed, rules.images, rng)[:, None], votes)]


def _accuracy(
    trial: Trial, encoded: Codes, categorical: list[int], active: NDArray[np.bool_], scale: Floats
) -> float:
    """The share of a trial's test votes whose factor is named; of all its votes, if it has none."""
    fixed, rows, fitting = trial
    encoded.prepare(rows)
    parts = np.split(rows, range(CHUNK, len(rows), CHUNK))
    within = np.concatenate([_variance(encoded(part), categorical).mean(1) for part in parts])
    chosen = (within[:, active] / scale).argmin(1)
    tally = np.zeros((len(scale), fixed.max() + 1))
    np.add.at(tally, (chosen[:fitting], fixed[:fitting]), 1)
    scored = slice(fitting if fitting < len(fixed) else 0, None)
    return float(np.mean(tally.argmax(1)[chosen[scored]] == fixed[scored]))


def _variance(codes: NDArray[Any], categorical: list[int]) -> NDArray[np.float64]:
    """Of codes (…, n, K) over their n draws."""
    variance, n = codes.var(-2, ddof=1, dtype=np.float64), codes.shape[-2]
    for column in categorical:
        draws = codes[..., column]
        counts = np.stack([(draws == category).sum(-1) for category in np.unique(draws)])
        variance[..., column] = (counts * (n - counts)).sum(0) / (n * (n - 1))
    return variance


def _active_by_kl(codes: NDArray[np.float64], kl: Any) -> tuple[NDArray[np.bool_], str]:
    if kl is None:
        # The loss sets σ² = 1 − E μ² in a trained VAE, and its KL is then −½ log(1 − E μ²).
        active = np.square(codes).mean(0) > 1 - np.exp(-2 * ACTIVE_KL)
        return active, f"KL above {ACTIVE_KL}, estimated from the codes"
    values = np.asarray(kl.tolist() if hasattr(kl, "tolist") else kl)
    if values.shape != codes.shape[1:] or values.dtype.kind not in "uif":
        raise InputError(f"kl must be a number for each of the {codes.shape[1]} columns, not {kl}.")
    return values > ACTIVE_KL, f"KL above {ACTIVE_KL}"
