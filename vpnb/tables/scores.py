"""The tables of scores: a row for each group of runs that differ only in their seed."""

import pandas as pd

from vpnb.formats import Table
from vpnb.runs.recipes import ETAS, GANS
from vpnb.tables import paper
from vpnb.tables.records import GROUP

DATASETS = {"dsprites": "dSprites", "3dshapes": "3D Shapes"}
MODELS = {
    "beta_vae": "β-VAE",
    "factor_vae": "FactorVAE",
    "beta_tcvae": "β-TCVAE",
    "cascade_vae": "CascadeVAE",
    "cascade_vp": "CascadeVAE + VP",
    "infogan": "InfoGAN",
    "vpgan": "VPGAN",
    "vpgan_flat": "VPGAN-flat",
}
TITLES = {"factorvae": "FactorVAE score", "mig": "MIG", "vp": "VP score"}
TITLES |= {name: f"VP, η = {eta}" for name, eta in ETAS.items()}
ABOUT = ["Seeds", "Latents", "Budget", "Recipe", "Protocol", "Data"]


def ratio_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Table 6 or 7."""
    own = runs[(runs.dataset == dataset) & (runs["vp_0.5_protocol"] + runs["vp_0.9_protocol"] > "")]
    caption = (
        f"The VP score on {DATASETS[dataset]}, when the probe trains on a share η of the pairs."
    )
    titles = {"vp": "VP, η = 0.01"} | {name: TITLES[name] for name in ETAS}
    return _beside(own, paper.RATIOS[dataset], titles, caption)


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
    return _beside(own, theirs, {name: TITLES[name] for name in ("factorvae", "vp")}, caption)


def model_table(runs: pd.DataFrame, dataset: str) -> Table:
    """Every model and recipe."""
    own, metrics = runs[runs.dataset == dataset], ["factorvae", "mig", "vp"]
    caption = (
        f"Every run on {DATASETS.get(dataset, dataset)}. VP scores are comparable only between "
        f"rows with the same number of latents. {method(own)}"
    )
    rows = [_row(group, metrics) for group in groups(own)]
    return Table(["Model", *map(TITLES.__getitem__, metrics), *ABOUT], rows, caption)


def groups(runs: pd.DataFrame) -> list[pd.DataFrame]:
    return [group for _, group in runs.groupby(GROUP, sort=False)]


def label(model: str, weight: str = "") -> str:
    return MODELS[model] + f" ({weight})" * bool(weight)


def _beside(
    runs: pd.DataFrame, theirs: dict[str, list[str]], titles: dict[str, str], caption: str
) -> Table:
    rows: list[list[object]] = []
    for model, figures in theirs.items():
        ours = [_row(group, [*titles]) for group in groups(runs[runs.model == model])]
        ours = ours or [[label(model), *[""] * len(titles), 0, *[""] * (len(ABOUT) - 1)]]
        weight, seeds = (paper.GAN_WEIGHT, paper.GAN_SEEDS) if model in GANS else ("", "")
        about = [seeds, "", "the paper's", "", "the paper's", "official"]
        rows += [["vpnb", *row] for row in ours]
        rows += [["The paper", label(model, weight), *figures, *about]]
    return Table(["From", "Model", *titles.values(), *ABOUT], rows, f"{caption} {method(runs)}")


def _row(group: pd.DataFrame, metrics: list[str]) -> list[object]:
    run, failed = group.iloc[0], int(group.failure.notna().sum())
    seeds = len(group) - failed
    protocols = dict.fromkeys(filter(None, (run[f"{name}_protocol"] for name in metrics)))
    return [
        label(run.model, run.weight),
        *(_cell(100 * group[name].dropna(), seeds) for name in metrics),
        f"{seeds}" + f" ({failed} more failed)" * bool(failed),
        run.latents,
        f"{run.budget}, {run.steps:,} steps",
        run.recipe,
        "; ".join(protocols),
        "re-rendered" if (run.dataset, run.source) == ("3dshapes", "rendered") else run.source,
    ]


def _cell(values: pd.Series, seeds: int) -> str:
    if values.empty:
        return ""
    spread = f" ± {values.std():.1f}" if len(values) > 1 else ""
    return f"{values.mean():.1f}{spread}" + f" ({len(values)} of them)" * (len(values) < seeds)


def method(runs: pd.DataFrame, ours: str = "Ours are the mean and sample deviation over") -> str:
    seeds = ", ".join(map(str, sorted(runs.seed.unique())))
    machines = " or ".join(runs.hardware.dropna().str.split(",").str[0].unique())
    measured = f" {ours} seeds {seeds}, at the last step; {machines}." if len(runs) else ""
    return f"Scores are times 100.{measured}"
