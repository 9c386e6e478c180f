"""The η curves, and the VP score against the FactorVAE score."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from vpnb.plots.pictures import drawn, with_caption
from vpnb.runs.recipes import ETAS
from vpnb.tables import paper
from vpnb.tables.claims import comparable, setting
from vpnb.tables.scores import DATASETS, MODELS, groups, method

COLOURS = {model: f"C{index}" for index, model in enumerate(MODELS)}


def eta_curves(runs: pd.DataFrame) -> Image.Image:
    figure, panels = _panels(len(paper.RATIOS))
    etas, runs = [0.01, *ETAS.values()], runs.dropna(subset=[*ETAS], how="all")
    for axes, (dataset, theirs) in zip(panels, paper.RATIOS.items(), strict=True):
        for index, group in enumerate(groups(runs[runs.dataset == dataset])):
            run, scores = group.iloc[0], 100 * group[["vp", *ETAS]]
            name = f"{_name(run)}; {run.budget}, {run.source}, {run.vp_protocol} protocol"
            style: dict[str, Any] = {
                "color": COLOURS[run.model],
                "marker": "os^vD"[index % 5],
                "capsize": 3,
            }
            axes.errorbar(etas, scores.mean(), scores.std().fillna(0), label=name, **style)
        for model, figures in theirs.items():
            name = f"{MODELS[model]}; the paper's"
            axes.plot(etas, [*map(float, figures)], ":x", color=COLOURS[model], label=name)
        axes.set(title=DATASETS[dataset], xlabel="η", ylabel="VP score", xticks=etas, ylim=(0, 102))
        axes.legend(fontsize=7, frameon=False, loc="lower right")
    return with_caption(drawn(figure), method(runs))


def agreement(runs: pd.DataFrame) -> Image.Image:
    figure, panels = _panels(len(sets := comparable(runs)))
    for axes, own in zip(panels, sets, strict=False):
        for group in groups(own):
            run = group.iloc[0]
            marker = "o" if run.recipe == "default" else "^"
            style: dict[str, Any] = {"color": COLOURS[run.model], "marker": marker, "alpha": 0.8}
            axes.scatter(100 * group.factorvae, 100 * group.vp, label=_name(run), **style)
        axes.set(xlabel="FactorVAE score", ylabel=f"VP score ({run.vp_protocol} protocol)")
        axes.set_title(setting(own, recipe=False), fontsize=10)
        axes.legend(
            fontsize=7, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.2)
        )
    return with_caption(drawn(figure), method(runs, "A point is one of the"))


def _name(run: pd.Series) -> str:
    return MODELS[run.model] + f", {run.recipe}" * (run.recipe != "default")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / 3) or 1
    columns = math.ceil(count / rows) or 1
    figure = Figure(figsize=(4.2 * columns, 3.8 * rows), dpi=100, layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels
