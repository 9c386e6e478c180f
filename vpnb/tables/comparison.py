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
from vpnb.paths import locate, runs_folder
from vpnb.runs.metrics import METRICS
from vpnb.tables import cells, plot, ranking
from vpnb.tables.records import TITLES, groups, metric_of, read_runs, scale
from vpnb.values import BUDGETS

DATASETS = {"dsprites": "dSprites", "3dshapes": "3D Shapes", "celeba": "CelebA"}
DATASETS |= {"cars3d": "Cars3D", "mpi3d": "MPI3D"}
# What describes a row. Each is a column if the rows differ in it, and is otherwise in the caption.
ABOUT = {"dataset": "Data set", "data": "Data", "budget": "Budget", "latents": "Latents"}
ABOUT |= {"precision": "Precision"}


class Comparison:
    """`frame` has the table's numbers, `cells` its text, and `runs` a row for each run."""

    titles = TITLES

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs.assign(row=0)
        self.metrics = [name for name in TITLES if runs[name].notna().any()]
        changed = dict.fromkeys(name for names in runs.changed for name in names)
        self.settings = {_column(name): name for name in changed}  # by their columns
        self.has_live = runs.live.notna().any() or runs.dead.notna().any()
        self.has_versions = runs.groupby("model").code.nunique().max() > 1
        self.groups = sorted(groups(runs), key=self._order)
        for row, group in enumerate(self.groups):
            self.runs.loc[group.index, "row"] = row

    def where(self, mask: pd.Series) -> "Comparison":
        """The comparison of those of `runs` for which the mask is true."""
        return Comparison(self.runs[mask])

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
            row |= {"supervised": run.supervised} if self.runs.supervised.any() else {}
            row |= {"seeds": len(group) - failed, "failed": failed}
            if self.has_live:
                row["live"] = group.live.astype(float).mean()
            for name in self.metrics:
                row |= {name: group[name].mean(), f"{name}_std": group[name].std()}
                row |= {f"{name}_seeds": group[name].count()}
                row |= {f"{name}_protocol": run[f"{metric_of(name)}_protocol"]}
            rows.append(row | {"hardware": " or ".join(group.hardware.dropna().unique())})
        return pd.DataFrame(rows)

    @cached_property
    def cells(self) -> list[dict[str, str]]:
        """For each row, the text of every score with its protocol, and of what describes it."""
        rows = []
        for group in self.groups:
            run = group.iloc[0]
            row = {name: str(run[name] or "") for name in (*ABOUT, "model", "recipe", "weight")}
            row |= {"title": self._title(run), "dataset": DATASETS.get(run.dataset, run.dataset)}
            row |= {"steps": f"{run.steps:,}" if run.steps else "", "code": run.code}
            row |= {"seeds": cells.seeds(group), "live": cells.live(group)}
            row |= {name: cells.score(group, name) for name in TITLES}
            row |= {f"{name}_protocol": run[f"{name}_protocol"] for name in METRICS}
            rows.append(row)
        return rows

    @property
    def caption(self) -> str:
        """How the scores are shown, and the seeds and machines that they are from."""
        text = "Scores are times 100"
        if distances := [TITLES[name] for name in self.metrics if scale(name) == 1]:
            text += f", but for {' and '.join(distances)}, where lower is better"
        if self.runs.empty:
            return f"{text}."
        seeds = ", ".join(map(str, sorted(self.runs.seed.unique())))
        if any(group.seed.nunique() < self.runs.seed.nunique() for group in self.groups):
            seeds += " (some models have fewer)"
        machines = " or ".join(self.runs.hardware.dropna().str.split(",").str[0].unique())
        return f"{text}. They are of seeds {seeds}, at the last step; {machines}."

    def table(self, metrics: list[str] | None = None) -> Table:
        """What is shown and saved, with these of its `metrics` or else all."""
        metrics = [choose("metric", name, self.metrics) for name in metrics or self.metrics]

        def column(name: str) -> list[str]:
            return [row[name] for row in self.cells]

        about, remarks = self._setting_columns()
        about |= {title: column(name) for name, title in ABOUT.items()}
        about |= {} if "steps" in about else {"Steps": column("steps")}
        about |= {"Code": column("code")} if self.has_versions else {}
        shown = {title: texts for title, texts in about.items() if len({*texts}) > 1}
        data = " and ".join(dict.fromkeys(column("dataset")))
        notes = [f"Scores on {data}, as the mean ± the sample deviation over seeds.", self.caption]
        notes += [
            f"{k}: {texts[0]}." for k, texts in about.items() if k not in shown and any(texts)
        ]
        for name in (name for name in metrics if name in METRICS):
            if len(used := {*column(f"{name}_protocol")} - {""}) > 1:
                shown[f"Protocol of {TITLES[name]}"] = column(f"{name}_protocol")
            else:
                notes.append(f"{TITLES[name]}: {used.pop()}.")
        if self.has_live:
            shown["Live latents"] = column("live")
            notes.append("Scores that need no labels are easier with fewer live latents.")
        if "vp" in metrics:
            notes.append("A model that has a prior of its own has its VP score over that prior.")
        header = ["Model", *shown, *(TITLES[name] for name in metrics), "Seeds"]
        columns = [column("title"), *shown.values(), *map(column, metrics), column("seeds")]
        datasets = column("dataset")
        return Table(
            header,
            [[*row] for row in zip(*columns, strict=True)],
            " ".join([*notes, *remarks]),
            better={TITLES[name]: 1 if scale(name) > 1 else -1 for name in metrics},
            best={(r, c) for c, m in enumerate(metrics, 1 + len(shown)) for r in self._best(m)},
            breaks=[r for r in range(1, len(datasets)) if datasets[r] != datasets[r - 1]],
        )

    def _setting_columns(self) -> tuple[dict[str, list[str]], list[str]]:
        """A column for each setting that one model has several values of; a note on the others."""
        runs, columns = [group.iloc[0] for group in self.groups], {}
        models = pd.Series([f"{run.dataset} {run.model}" for run in runs])
        for column, name in self.settings.items():
            texts = pd.Series([cells.setting(run.settings.get(name)) for run in runs])
            is_swept = texts.groupby(models).nunique().max() > 1
            if name != "latent_dim" and (is_swept or texts.nunique() == 1):
                columns[column] = [*texts]
        remarks, said = [], {"steps", "latent_dim", *map(self.settings.get, columns)}
        for run, row in zip(runs, self.cells, strict=True):
            changes = [
                f"{k} {cells.setting(run.settings[k])}" for k in run.changed if k not in said
            ]
            where = f" on {row['dataset']}" if self.runs.dataset.nunique() > 1 else ""
            remarks += [f"{row['title']}{where}: {', '.join(changes)}."] if changes else []
        return columns, [*dict.fromkeys(remarks)]

    def _best(self, metric: str) -> list[int]:
        """The rows with the best mean as it is shown, among those of one data set and protocol."""
        merit = (100 * self.frame[metric] if scale(metric) > 1 else -self.frame[metric]).round(1)
        rivals = merit.groupby([self.frame[k] for k in ("dataset", "data", f"{metric}_protocol")])
        return [*merit.index[(merit == rivals.transform("max")) & (rivals.transform("count") > 1)]]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """As Markdown, CSV or LaTeX, by the path's ending. The CSV has the frame's numbers."""
        path = Path(path).expanduser()
        if (kind := path.suffix.lower()) == ".csv":
            text = Table.of(self.frame).csv()
        elif kind in (".md", ".tex"):
            text = self.table().markdown() if kind == ".md" else self.table().latex(path.stem)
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
            details = [f"{name} {value}" for name in rest if (value := cells.setting(row[name]))]
            lines.append(", ".join([self._title(group.iloc[0]), *details]))
        return plot.against(self.frame.assign(line=lines), metrics, setting, self.table().caption)

    def ranking(self, model: Any = None, by: str = "told_apart") -> Table:
        """Each row's seeds in order of a measure that needs no labels: "told_apart" or "udr".

        UDR opens the runs, so those of your own models need `model`: a class, or a list of them.
        """
        return ranking.rank(self.groups, by, model if isinstance(model, list | tuple) else [model])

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
            -BUDGETS.index(run.budget),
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
    taken |= {"hardware", "supervised"}
    taken |= {metric + ending for metric in TITLES for ending in endings}
    return f"{setting} (setting)" if setting in taken else setting
