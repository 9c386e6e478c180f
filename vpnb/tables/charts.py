"""The η curves, and the VP score against the FactorVAE score."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from vpnb.metrics.table import ETAS
from vpnb.models import MODELS
from vpnb.tables import paper
from vpnb.tables.claims import VP, comparable, setting
from vpnb.tables.records import groups, titles
from vpnb.tables.scores import DATASETS, RATIOS, method, model_title, scale
from vpnb.views.pictures import drawn, plain_text, with_caption
from vpnb.words import counted, one_line

COLOURS = {model: f"C{index}" for index, model in enumerate(MODELS)}


@plain_text()
def eta_curves(runs: pd.DataFrame) -> Image.Image:
    figure, panels = _panels(len(paper.RATIOS))
    etas, models = [ETAS[name] for name in RATIOS], paper.RATIOS["dsprites"]
    runs = runs[runs.model.isin(models)].dropna(subset=RATIOS[1:], how="all")
    for axes, (dataset, theirs) in zip(panels, paper.RATIOS.items(), strict=True):
        for index, group in enumerate(groups(runs[runs.dataset == dataset])):
            run, scores = group.iloc[0], 100 * group[RATIOS]
            seeds = counted(scores.count().max(), "seed")
            how = f"{run.budget}, {run.source}, {run[f'{VP}_protocol']} protocol"
            name = f"{_name(run)}; {how}, {seeds}"
            style: dict[str, Any] = {
                "color": COLOURS.get(run.model, "C9"),
                "marker": "os^vD"[index % 5],
                "capsize": 3,
            }
            axes.errorbar(etas, scores.mean(), scores.std().fillna(0), label=name, **style)
        for model, figures in theirs.items():
            name = f"{model_title(model)}; the paper's, by its own protocol"
            axes.plot(etas, [*map(float, figures)], ":x", color=COLOURS[model], label=name)
        axes.set(title=DATASETS[dataset], xlabel="η", ylabel="VP score", xticks=etas, ylim=(0, 102))
        axes.legend(fontsize=7, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2))
    return with_caption(drawn(figure), method(runs))


@plain_text()
def agreement(runs: pd.DataFrame) -> Image.Image:
    figure, panels = _panels(len(sets := comparable(runs)))
    for axes, own in zip(panels, sets, strict=False):
        for group in groups(own):
            run = group.iloc[0]
            marker = "o" if run.recipe == "default" else "^"
            style: dict[str, Any] = {
                "color": COLOURS.get(run.model, "C9"),
                "marker": marker,
                "alpha": 0.8,
            }
            axes.scatter(100 * group.factorvae, 100 * group[VP], label=_name(run), **style)
        axes.set(xlabel="FactorVAE score", ylabel=f"VP score ({run[f'{VP}_protocol']} protocol)")
        axes.set_title(setting(own, recipe=False), fontsize=10)
        axes.legend(
            fontsize=7, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.2)
        )
    shown = runs.dropna(subset=[VP, "factorvae"])
    return with_caption(drawn(figure), method(shown, "A point is one of the"))


@plain_text()
def against(frame: pd.DataFrame, metrics: list[str], setting: str, caption: str) -> Image.Image:
    """A panel for each metric, with a curve for each `line` of a comparison's frame."""
    figure, panels = _panels(len(metrics))
    ticks = sorted(frame[setting].dropna().unique())
    curves = [*frame.line[frame[setting].notna()].unique()]
    for axes, metric in zip(panels, metrics, strict=True):
        handles: dict[str, Any] = {}
        for index, (line, own) in enumerate(frame.groupby("line", sort=False)):
            colour, times = f"C{index % 10}", scale(metric)
            if own[setting].isna().all():  # a model that does not have the setting
                handles[line] = axes.axhline(
                    times * own[metric].mean(), color=colour, linestyle=":"
                )
                continue
            aside = 0.03 * (curves.index(line) - (len(curves) - 1) / 2)  # so that bars do not meet
            places = [ticks.index(value) + aside for value in own[setting]]
            spread = times * own[f"{metric}_std"].fillna(0)
            handles[line] = axes.errorbar(
                places, times * own[metric], spread, fmt="o-", color=colour, capsize=3
            )
        axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
        axes.set(xlabel=setting, ylabel=titles()[metric], xlim=(-0.3, len(ticks) - 0.7))
    labels = [f" {one_line(line)}" for line in handles]  # matplotlib hides one that begins with _
    figure.legend(
        [*handles.values()],
        labels,
        loc="outside upper center",
        ncols=len(panels) + 1,
        frameon=False,
        fontsize=8,
    )
    return with_caption(drawn(figure), caption)


def _name(run: pd.Series) -> str:
    details = [own for own in (run.recipe, run.precision) if own not in ("default", "float32", "")]
    return one_line(", ".join([run.title, *details]))


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / 3) or 1
    columns = math.ceil(count / rows) or 1
    figure = Figure(figsize=(4.2 * columns, 3.8 * rows), dpi=100, layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels
