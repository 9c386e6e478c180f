"""The tables of scores: a row for each group of runs that differ only in their seed."""

import pandas as pd

from vpnb.formats import Table
from vpnb.metrics.table import METRICS
from vpnb.models import MODELS
from vpnb.tables import paper
from vpnb.tables.records import groups, measured, metric_of, titles

DATASETS = {"dsprites": "dSprites", "3dshapes": "3D Shapes", "celeba": "CelebA"}
RATIOS = ["vp", "vp_0.5", "vp_0.9"]  # the columns of Tables 6 and 7
ABOUT = ["Seeds", "Latents", "Budget", "Recipe", "Protocol", "Data"]


def ratio_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Table 6 or 7."""
    theirs = paper.RATIOS[dataset]
    own = runs[(runs.dataset == dataset) & runs.model.isin(theirs)]
    own = own[own["vp_0.5_protocol"] + own["vp_0.9_protocol"] > ""]
    caption = (
        f"The VP score on {DATASETS[dataset]}, when the probe trains on a share η of the pairs."
    )
    header = {name: titles()[name] for name in RATIOS} | {"vp": "VP, η = 0.01"}
    return _beside(own, theirs, header, caption)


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
    return _beside(own, theirs, {name: titles()[name] for name in ("factorvae", "vp")}, caption)


def model_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Every model and recipe."""
    own = runs[runs.dataset == dataset]
    metrics = [name for name in measured(own) if name not in RATIOS[1:]]
    caption = (
        f"Every run on {DATASETS.get(dataset, dataset)}. VP scores are comparable only between "
        f"rows with the same number of latents. {method(own)}"
    )
    rows = [_row(group, metrics) for group in groups(own)]
    return Table(["Model", *(titles()[name] for name in metrics), *ABOUT], rows, caption)


def model_title(model: str) -> str:
    return MODELS[model].titles[model]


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
    if low := int((runs.precision == "bfloat16").sum()):
        machines += f"; {low} of {len(runs)} runs in bfloat16"
    return f"{text} {ours} seeds {used}, at the last step; {machines}."


def _label(title: str, weight: str) -> str:
    return f"{title} ({weight})" if weight else title


def _beside(
    runs: pd.DataFrame, theirs: dict[str, list[str]], header: dict[str, str], caption: str
) -> Table:
    if "vp_paper" in measured(runs):  # the figure to hold against the paper's VP score
        vp, header = [*header].index("vp"), header | {"vp_paper": titles()["vp_paper"]}
        theirs = {model: [*figures, figures[vp]] for model, figures in theirs.items()}
    rows: list[list[object]] = []
    for model, figures in theirs.items():
        ours = [_row(group, [*header]) for group in groups(runs[runs.model == model])]
        ours = ours or [[model_title(model), *[""] * len(header), 0, *[""] * (len(ABOUT) - 1)]]
        weight, count = paper.RUNS.get(model, ("", ""))
        about = [count, "", "the paper's", "", "the paper's", "official"]
        rows += [["vpnb", *row] for row in ours]
        rows += [["The paper", _label(model_title(model), weight), *figures, *about]]
    return Table(["From", "Model", *header.values(), *ABOUT], rows, f"{caption} {method(runs)}")


def _row(group: pd.DataFrame, metrics: list[str]) -> list[object]:
    run = group.iloc[0]
    protocols = dict.fromkeys(
        filter(None, (run[f"{metric_of(name)}_protocol"] for name in metrics))
    )
    return [
        _label(run.title, run.weight),
        *(cell(group, name) for name in metrics),
        seeds(group),
        run.latents,
        f"{run.budget}, {run.steps:,} steps" if run.steps else "",
        run.recipe,
        "; ".join(protocols),
        run.data,
    ]
