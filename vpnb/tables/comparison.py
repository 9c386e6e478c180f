"""A table of any runs: a row for each model and setting, and a column for each metric."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from vpnb.errors import InputError, choose
from vpnb.files import write_bytes
from vpnb.formats import Table
from vpnb.metrics.table import METRICS
from vpnb.places import locate, runs_folder
from vpnb.tables import charts, ranking
from vpnb.tables.records import groups, measured, metric_of, read_runs, titles
from vpnb.tables.scores import DATASETS, cell, live, method, seeds

# What describes a row. Each is a column if the rows differ in it, and is otherwise in the caption.
ABOUT = {"dataset": "Data set", "data": "Data", "budget": "Budget", "latents": "Latents"}
ABOUT |= {"precision": "Precision"}


class Comparison:
    """`frame` has the table's numbers, as fractions, and `runs` a row for each run."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs, self.metrics = runs, measured(runs)
        changed = dict.fromkeys(name for names in runs.changed for name in names)
        self.settings = {_column(name): name for name in changed}  # by their columns
        self.has_live = runs.live.notna().any() or runs.dead.notna().any()
        self.has_versions = runs.groupby("model").code.nunique().max() > 1
        self.groups = sorted(groups(runs), key=self._order)

    def __str__(self) -> str:
        return str(self.table())

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return self.table().markdown()

    @cached_property
    def frame(self) -> pd.DataFrame:
        """For each metric: its mean, its `_std`, the `_seeds` that have it, and its `_protocol`."""
        rows = []
        for group in self.groups:
            run, failed = group.iloc[0], int(group.failure.notna().sum())
            row = {"model": run.model} | self._settings(run)
            row |= {name: run[name] for name in ABOUT}
            row |= {"code": run.code} if self.has_versions else {}
            row |= {"seeds": len(group) - failed, "failed": failed}
            if self.has_live:
                row["live"] = group.live.astype(float).mean()
            for name in self.metrics:
                row |= {name: group[name].mean(), f"{name}_std": group[name].std()}
                row |= {f"{name}_seeds": group[name].count()}
                row |= {f"{name}_protocol": run[f"{metric_of(name)}_protocol"]}
            rows.append(row)
        return pd.DataFrame(rows)

    def table(self) -> Table:
        runs = [group.iloc[0] for group in self.groups]
        about = {n: [_shown(self._settings(run)[n]) for run in runs] for n in self.settings}
        about |= {title: [str(run[name] or "") for run in runs] for name, title in ABOUT.items()}
        about["Data set"] = [DATASETS.get(name, name) for name in about["Data set"]]
        if "steps" not in about:
            about["Steps"] = [f"{run.steps:,}" if run.steps else "" for run in runs]
        if self.has_versions:
            about["Code"] = [run.code for run in runs]
        differing = {title: cells for title, cells in about.items() if len({*cells}) > 1}
        notes = [
            f"{title}: {cells[0]}."
            for title, cells in about.items()
            if title not in differing and cells[0]
        ]
        for name in (name for name in self.metrics if name in METRICS):
            cells = [run[f"{name}_protocol"] for run in runs]
            if len(used := {*cells} - {""}) > 1:
                differing[f"Protocol of {titles()[name]}"] = cells
            else:
                notes.append(f"{titles()[name]}: {used.pop()}.")
        if self.has_live:
            differing["Live latents"] = [live(group) for group in self.groups]
            notes.append("Scores that need no labels are easier with fewer live latents.")
        rows = []
        for number, (run, group) in enumerate(zip(runs, self.groups, strict=True)):
            described = [cells[number] for cells in differing.values()]
            rows.append(
                [
                    self._title(run),
                    *described,
                    *(cell(group, m) for m in self.metrics),
                    seeds(group),
                ]
            )
        header = ["Model", *differing, *(titles()[name] for name in self.metrics), "Seeds"]
        return Table(
            header,
            rows,
            " ".join([method(self.runs, "Each is the mean and sample deviation over"), *notes]),
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """As Markdown, CSV or LaTeX, by the path's ending. The CSV has the frame's numbers."""
        path = Path(path).expanduser()
        if (kind := path.suffix.lower()) == ".csv":
            cells = self.frame.astype(object).where(self.frame.notna(), "")
            text = Table([*self.frame], cells.to_numpy().tolist()).csv()
        elif kind in (".md", ".tex"):
            text = self.table().markdown() if kind == ".md" else self.table().latex()
        else:
            raise InputError(f"A table is saved as .md, .csv or .tex, not as {path.name!r}.")
        write_bytes(path, text.encode())
        return path

    @property
    def swept(self) -> list[str]:
        """The numeric settings that take several values for one model."""
        numeric = [n for n in self.settings if pd.api.types.is_numeric_dtype(self.frame[n])]
        return [name for name in numeric if self.frame.groupby("model")[name].nunique().max() > 1]

    def plot(self, metric: str | None = None, setting: str | None = None) -> Image.Image:
        """A score against a swept setting, by default every score against the first."""
        if not self.swept:
            raise InputError(
                "No number is swept in these runs, so there is nothing to plot against."
            )
        setting = choose(
            "swept setting", _column(setting) if setting else self.swept[0], self.swept
        )
        metrics = [choose("metric", metric, self.metrics)] if metric else self.metrics
        rest = [name for name in self.frame if name in (*self.settings, *ABOUT, "code")]
        rest = [name for name in rest if name not in (setting, "latents")]
        rest = [name for name in rest if self.frame.groupby("model")[name].nunique().max() > 1]
        lines = []
        for group, (_, row) in zip(self.groups, self.frame.iterrows(), strict=True):
            own = [f"{name} {value}" for name in rest if (value := _shown(row[name]))]
            lines.append(", ".join([self._title(group.iloc[0]), *own]))
        return charts.against(self.frame.assign(line=lines), metrics, setting, self.table().caption)

    def ranking(self, model: Any = None) -> Table:
        """Each row's seeds by their UDR, which needs no labels, beside their VP scores.

        It opens the runs, so those of your own models need `model`: a class, or a list of them.
        """
        return ranking.by_udr(self.groups, model if isinstance(model, list | tuple) else [model])

    def _settings(self, run: pd.Series) -> dict[str, Any]:
        return {column: run.settings.get(name) for column, name in self.settings.items()}

    def _title(self, run: pd.Series) -> str:
        is_shared = self.runs.model[self.runs.title == run.title].nunique() > 1
        return str(run.model if is_shared else run.title)

    def _order(self, group: pd.DataFrame) -> tuple[Any, ...]:
        run = group.iloc[0]
        first = self.runs.index[
            (self.runs.dataset == run.dataset) & (self.runs.model == run.model)
        ][0]
        values = self._settings(run).values()
        return (
            first,
            run.budget,
            *((0, v, "") if isinstance(v, int | float) else (1, 0, str(v)) for v in values),
        )


def compare(runs: Any = None) -> Comparison:
    """Compare the runs below a folder, or a list of folders or runs. Only records are read."""
    runs = runs_folder() if runs is None else runs
    several = isinstance(runs, Iterable) and not isinstance(runs, str | os.PathLike)
    folders = []
    for run in runs if several else [runs]:
        path = run if isinstance(run, str | os.PathLike) else getattr(run, "path", None)
        if path is None:
            raise InputError(f"compare takes folders or runs, not a {type(run).__name__}.")
        folders.append(Path(path) if Path(path).exists() else locate(path))
        if not folders[-1].is_dir():
            raise InputError(f"There is no folder at {path}.")
    if not folders:
        raise InputError("There are no runs to compare: the list is empty.")
    return Comparison(read_runs(folders, locate("params")))


def _column(setting: str) -> str:
    """A keyword of a user's model may have the name of one of the table's own columns."""
    endings = ("", "_std", "_seeds", "_protocol")
    taken = {*ABOUT, *ABOUT.values(), "code", "seeds", "failed", "live", "line", "Steps", "Code"}
    taken |= {metric + ending for metric in titles() for ending in endings}
    return f"{setting} (setting)" if setting in taken else setting


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_shown, value))
    if value is None or value != value:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)
