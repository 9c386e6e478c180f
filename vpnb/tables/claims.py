"""The paper's four claims, put to the runs.

Models are compared only where the data, budget, recipe, precision, protocols and latents agree.
A difference counts if Welch's 95% interval leaves out zero, and a rank correlation if p < 0.05.
"""

import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from vpnb.data.catalog import CATALOG
from vpnb.formats import Table
from vpnb.tables.records import groups, titles
from vpnb.tables.scores import DATASETS, model_title, scale
from vpnb.values import BUDGETS
from vpnb.words import counted

SETTING = ["dataset", "budget", "source", "latents", "data"]
VP = "vp_0.01"  # the paper's claims are of the metric as its authors define it
HEADER = ["Seeds", "Difference", "Spread", "Their ratio", "95% interval", "The claim"]
METHOD = (
    "Scores but distances are times 100. The spread is the pooled deviation over seeds, and the "
    "interval Welch's."
)


def small_eta(runs: pd.DataFrame) -> Table:
    """Claim 1: the gap between two models is wider at η = 0.01 than at 0.5 or 0.9."""
    rows: list[list[object]] = []
    for one, other in _pairs(runs, "cascade_vae", "beta_vae"):
        if not (etas := [name for name in ("vp_0.5", "vp_0.9") if _alike(one, other, name)]):
            continue
        for name in (VP, *etas):
            rows += [[setting(one), titles()[name], *effect(one[name], other[name])[:-1], ""]]
        for name in etas:
            # Either model may lead, so each gap is signed to be positive.
            signs = [np.sign(one[n].mean() - other[n].mean()) for n in (VP, name)]
            shrinkage = (signs[0] * group[VP] - signs[1] * group[name] for group in (one, other))
            title = f"How much wider than at {titles()[name].removeprefix('VP, ')}"
            rows += [[setting(one), title, *effect(*shrinkage)]]
    return Table(["Runs", "Of", *HEADER], rows, f"CascadeVAE less β-VAE. {METHOD}")


def beats(runs: pd.DataFrame, model: str, baseline: str) -> Table:
    """Claims 2 and 3: one model scores higher than another."""
    rows: list[list[object]] = [
        [setting(one), titles()[name], *effect(one[name], other[name], scale(name))]
        for one, other in _pairs(runs, model, baseline)
        for name in ("factorvae", "mig", "vp", VP, "vp_0.1", "vp_paper", "fd_dinov2")
        if _alike(one, other, name)
    ]
    return Table(
        ["Runs", "Of", *HEADER],
        rows,
        f"{model_title(model)} less {model_title(baseline)}. {METHOD}",
    )


def ranking(runs: pd.DataFrame) -> Table:
    """Claim 4: the VP score orders runs, and models, as the FactorVAE score does."""
    rows: list[list[object]] = []
    for own in comparable(runs):
        means = own.groupby("experiment")[[VP, "factorvae"]].mean()
        for unit, points in {"runs": own, "models' means": means}.items():
            if len(points) > 2 and min(points[VP].nunique(), points.factorvae.nunique()) > 1:
                rho, p = rank_correlation(points[VP], points.factorvae)
                figures = [_signed(rho, 2), f"{p:.3f}", _verdict(rho, p < 0.05)]
                rows += [[setting(own, recipe=False), f"{len(points)} {unit}", *figures]]
    caption = "Spearman's correlation of the VP and FactorVAE scores, with a permutation test."
    return Table(["Runs", "Over", "ρ", "p", "The claim"], rows, caption)


def comparable(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """The sets of runs whose VP and FactorVAE scores can be held against each other."""
    scored = runs.dropna(subset=[VP, "factorvae"])
    return _by_setting(scored, f"{VP}_protocol", "factorvae_protocol")


def setting(runs: pd.DataFrame, recipe: bool = True) -> str:
    run = runs.iloc[0]
    data = run.source if run.dataset in CATALOG else run.data
    text = f"{DATASETS.get(run.dataset, run.dataset)} ({data}), {run.budget}, {run.latents} latents"
    if (precisions := {*runs.precision}) != {"float32"}:
        text += f", {' and '.join(sorted(precisions))}"
    return f"{text}, {run.recipe}" if recipe and run.recipe != "default" else text


def verdict(claim: str, table: Table) -> str:
    """A sentence on what a claim's tests say, which names those that are decided."""
    tests: dict[str, list[str]] = {}
    for runs, measure, *_, outcome in table.rows:
        if outcome:
            tests.setdefault(outcome, []).append(f"{measure} on {runs}")
    if not (total := sum(map(len, tests.values()))):
        return f"{claim} Not tested: there are no runs for it."
    decided = [outcome for outcome in ("supported", "contradicted") if outcome in tests]
    parts = [
        f"{outcome} by {len(tests[outcome])} ({'; '.join(tests[outcome])})" for outcome in decided
    ]
    rest = {"not shown": "not shown by", "too few seeds": "left open, for want of seeds, by"}
    parts += [
        f"{words} {len(tests[outcome])}" for outcome, words in rest.items() if outcome in tests
    ]
    return f"{claim} Of {counted(total, 'test')}, it is {', and '.join(parts)}."


def effect(one: pd.Series, other: pd.Series, times: int = 100) -> list[str]:
    """The cells under HEADER, for the mean of one less that of the other.

    What is not shown times 100 is a distance, for which less is better.
    """
    one, other, better = times * one.dropna(), times * other.dropna(), 1 if times == 100 else -1
    counts, gap = (len(one), len(other)), one.mean() - other.mean()
    cells = [f"{counts[0]} and {counts[1]}", _signed(gap)]
    if min(counts) < 2:
        return [*cells, "", "", "", "too few seeds"]
    spread = np.sqrt(np.average([one.var(), other.var()], weights=np.subtract(counts, 1)))
    if not spread:
        return [*cells, "0.0", "", "", _verdict(better * gap, gap != 0)]
    with warnings.catch_warnings():  # seeds at one ceiling score the same, which SciPy distrusts
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        low, high = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    cells += [f"{spread:.1f}", _signed(gap / spread), f"{_signed(low)} to {_signed(high)}"]
    return [*cells, _verdict(better * gap, low * high > 0)]


def rank_correlation(x: pd.Series, y: pd.Series) -> tuple[float, float]:
    """Spearman's ρ and its p. The usual approximation of p fails for so few points."""
    ranks, method = (x.rank(), y.rank()), stats.PermutationMethod(random_state=0)
    return tuple(stats.pearsonr(*ranks, method=method))


def _by_setting(runs: pd.DataFrame, *columns: str) -> list[pd.DataFrame]:
    """The runs that agree in their setting and in these columns; the largest budget leads."""
    found = (own for _, own in runs.groupby([*SETTING, *columns]))
    return sorted(found, key=lambda own: -BUDGETS.index(own.budget.iloc[0]))


def _pairs(runs: pd.DataFrame, *models: str) -> Iterator[tuple[pd.DataFrame, ...]]:
    for own in _by_setting(runs, "recipe", "precision"):
        yield from product(*(groups(own[own.model == model]) for model in models))


def _alike(one: pd.DataFrame, other: pd.DataFrame, metric: str) -> bool:
    """Whether both have this score, under one protocol."""
    protocols = {group[f"{metric}_protocol"].iloc[0] for group in (one, other)}
    return len(protocols) == 1 and all(group[metric].notna().any() for group in (one, other))


def _verdict(sign: float, clear: bool) -> str:
    return ("supported" if sign > 0 else "contradicted") if clear else "not shown"


def _signed(number: float, digits: int = 1) -> str:
    return f"{number:+z.{digits}f}".replace("-", "−")
