"""The tables of scores: a row for each group of runs that differ only in their seed."""

import pandas as pd

from vpnb.formats import Table
from vpnb.metrics.table import METRICS
from vpnb.models import MODELS
from vpnb.tables import paper
from vpnb.tables.records import groups, measured, metric_of, titles

DATASETS = {"dsprites": "dSprites", "3dshapes": "3D Shapes", "celeba": "CelebA"}
RATIOS = ["vp_0.01", "vp_0.5", "vp_0.9"]  # the columns of Tables 6 and 7
ABOUT = ["Seeds", "Latents", "Live", "Budget", "Precision", "Recipe", "Protocol", "Data"]
AS_IN_THE_PAPER = {"vp_0.01": "vp_paper", "factorvae": "factorvae_paper"}


def ratio_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Table 6 or 7."""
    theirs = paper.RATIOS[dataset]
    own = runs[(runs.dataset == dataset) & runs.model.isin(theirs)]
    own = own[own["vp_0.5_protocol"] + own["vp_0.9_protocol"] > ""]
    caption = (
        f"The VP score on {DATASETS[dataset]}, when the probe trains on a share η of the pairs."
    )
    return _beside(own, theirs, RATIOS, caption)


def comparison_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Table 8 or 9. At each budget, it keeps the number of latents that most of its models have."""
    theirs = paper.COMPARISONS[dataset]
    own = runs[(runs.dataset == dataset) & runs.model.isin(theirs)]
    models = own.groupby(["budget", "source", "latents"]).model.transform("nunique")
    best = own.assign(models=models).sort_values("models", kind="stable")
    own = own[
        own.latents == best.groupby(["budget", "source"]).latents.transform("last")[own.index]
    ]
    caption = f"VAEs and GANs on {DATASETS[dataset]}. The paper's VAE is its best checkpoint."
    return _beside(own, theirs, ["factorvae", "vp_0.01"], caption)


def model_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Every model and recipe."""
    own = runs[runs.dataset == dataset]
    metrics = [name for name in measured(own) if name not in RATIOS[1:]]
    caption = (
        f"Every run on {DATASETS.get(dataset, dataset)}. VP scores are comparable only between "
        f"rows with as many latents. {method(own)}"
    )
    rows = [_row(group, [cell(group, m) for m in metrics], metrics) for group in groups(own)]
    return Table(["Model", *(titles()[name] for name in metrics), *ABOUT], rows, caption)


def model_title(model: str) -> str:
    return MODELS[model].title


def scale(column: str) -> int:
    """Fractions are shown times 100, and distances as they are."""
    return 100 if METRICS[metric_of(column)].fraction else 1


def cell(group: pd.DataFrame, column: str) -> str:
    """The mean and the deviation, and the number of seeds if some lack the score."""
    values = scale(column) * group[column].dropna()
    if values.empty:
        return ""
    text = (
        f"{values.mean():.1f} ± {values.std():.1f}" if len(values) > 1 else f"{values.mean():.1f}"
    )
    return f"{text} ({len(values)} of them)" if len(values) < group.failure.isna().sum() else text


def seeds(group: pd.DataFrame) -> str:
    failed = int(group.failure.notna().sum())
    return f"{len(group) - failed} ({failed} more failed)" if failed else str(len(group))


def live(group: pd.DataFrame) -> str:
    """The mean number of live latents. The earliest records list only those that do nothing."""
    counts = group.live.fillna(group.latents - group.dead).dropna()
    if counts.empty:
        return ""
    return f"{'at most ' if group.live.count() < len(counts) else ''}{round(counts.mean(), 1):g}"


def method(runs: pd.DataFrame, ours: str = "Ours are the mean and sample deviation over") -> str:
    text = "Scores are times 100."
    if distances := [titles()[name] for name in measured(runs) if scale(name) == 1]:
        text = f"Scores are times 100, but for {' and '.join(distances)}, where lower is better."
    if runs.empty:
        return text
    used = ", ".join(map(str, sorted(runs.seed.unique())))
    if any(group.seed.nunique() < runs.seed.nunique() for group in groups(runs)):
        used += " (some models have fewer)"
    machines = " or ".join(runs.hardware.dropna().str.split(",").str[0].unique())
    return f"{text} {ours} seeds {used}, at the last step; {machines}."


def _label(title: str, weight: str) -> str:
    return f"{title} ({weight})" if weight else title


def _beside(
    runs: pd.DataFrame, theirs: dict[str, list[str]], metrics: list[str], caption: str
) -> Table:
    """Each metric has a column for the paper's protocol, and one for any other."""
    used = [*metrics, *(AS_IN_THE_PAPER[name] for name in metrics if name in AS_IN_THE_PAPER)]
    rows: list[list[object]] = []
    for model, figures in theirs.items():
        for group in groups(runs[runs.model == model]):
            papers, others = zip(*(_by_protocol(group, name) for name in metrics), strict=True)
            rows.append(["vpnb", *_row(group, [*papers, *others], used)])
        if model not in set(runs.model):
            blank = [""] * (2 * len(metrics))
            rows.append(["vpnb", model_title(model), *blank, 0, *[""] * (len(ABOUT) - 1)])
        weight, count = paper.RUNS.get(model, ("", ""))
        about = [count, "", "", "the paper's", "", "", "the paper's", "official"]
        cells = [*figures, *[""] * len(metrics), *about]
        rows.append(["The paper", _label(model_title(model), weight), *cells])
    header = [f"{titles()[m]}, {kind} protocol" for kind in ("paper", "other") for m in metrics]
    return Table(["From", "Model", *header, *ABOUT], rows, f"{caption} {method(runs)}")


def _by_protocol(group: pd.DataFrame, metric: str) -> tuple[str, str]:
    """A metric's cell by the paper's protocol, and its cell by another."""
    papers = other = ""
    for name in filter(None, (AS_IN_THE_PAPER.get(metric), metric)):
        protocol = group[f"{name}_protocol"].iloc[0].removesuffix(" with precision bfloat16")
        if protocol == "paper" or (name == "factorvae_paper" and "shortened" not in protocol):
            papers = cell(group, name) or papers
        else:
            other = cell(group, name) or other
    return papers, other


def _row(group: pd.DataFrame, cells: list[str], metrics: list[str]) -> list[object]:
    run = group.iloc[0]
    protocols = (run[f"{metric_of(name)}_protocol"] for name in metrics)
    return [
        _label(run.title, run.weight),
        *cells,
        seeds(group),
        run.latents or "",
        live(group),
        f"{run.budget}, {run.steps:,} steps" if run.steps else "",
        run.precision,
        run.recipe,
        "; ".join(dict.fromkeys(filter(None, protocols))),
        run.data,
    ]
