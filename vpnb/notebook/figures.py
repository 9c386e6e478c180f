"""The parameters of figures.ipynb, and what it shows."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from IPython.display import Image, Markdown

from vpnb import pipeline, progress
from vpnb.data.catalog import title
from vpnb.errors import InputError, choose
from vpnb.figures.drawing import TITLES, draw_figures
from vpnb.notebook.views import table
from vpnb.plots.pictures import png
from vpnb.runs import values
from vpnb.runs.config import Config
from vpnb.runs.folder import RunFolder
from vpnb.runs.parameters import gather
from vpnb.runs.places import brief, locate, runs_folder
from vpnb.runs.run import Run, load_run

RUNS = {"infogan": "infogan", "vpgan_flat": "vpgan_flat", "vpgan": "vpgan", "chairs": "vpgan"}
NAMING = ("dataset", "budget", "seed")
CHOICE = re.compile(r"([\w -]+)\.(.+?)\s*[=:]\s*(\d+)")


@dataclass(frozen=True)
class Job:
    runs: dict[str, Run | str]  # a run, or why there is none
    choices: dict[str, dict[str, int]]
    labels: str | None
    out: Path

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        given = gather(namespace, (*NAMING, *RUNS, "labels", "choices", "out"))
        usual = Config(**{name: given[name] for name in (*NAMING, "labels")})
        choices, runs = _choices(given["choices"]), dict[str, Run | str]()
        for name, model in RUNS.items():
            if given[name] is not None:
                runs[name] = run = load_run(values.path(name, given[name]))
                if run.config.model != model:
                    raise InputError(f"{name} must be a run of {model}, not of {run.config.model}.")
        for name in [] if runs else [*RUNS][: None if usual.dataset == "celeba" else -1]:
            dataset = "3dchairs" if name == "chairs" else usual.dataset
            config = Config(dataset=dataset, model=RUNS[name], budget=usual.budget, seed=usual.seed)
            runs[name] = _usual_run(config, train=name != "chairs")
        if not any(isinstance(run, Run) for run in runs.values()):
            raise InputError("There is no run to draw.\n" + "\n".join(map(str, runs.values())))
        home = runs_folder() / "figures" if usual.budget == "smoke" else locate("figures")
        out = home if given["out"] is None else locate(values.path("out", given["out"]))
        return cls(runs, choices, usual.labels, out)

    def draw(self, name: str) -> list[Any]:
        """Draw one run's figures, and return what the notebook shows of them."""
        run = self.runs.get(name, "This run was not asked for, so nothing is drawn.")
        if isinstance(run, str):
            if name in self.runs:
                progress.say(run)
            return [Markdown(run)]
        folder = self.out / title(run.config.dataset)
        data = run.load_data(None if name == "chairs" else self.labels)
        files, overview = draw_figures(run, RUNS[name], data, folder, self.choices[name])
        progress.say(f"{len(files)} figures of {TITLES[RUNS[name]]} are in {brief(folder)}")
        rows = [[found.concept, found, f"{stem}.png"] for stem, found in files.items()]
        return [Image(png(overview)), table(["Figure", "Its latent", "File"], rows)]


def _usual_run(config: Config, train: bool) -> Run | str:
    if RunFolder(config.folder).finished:
        return load_run(config.folder)
    if config.budget == "smoke" and train:
        return pipeline.fit(config, pipeline.open_data(config))
    words = (f"-p {k} {shlex.quote(str(getattr(config, k)))}" for k in ("model", *NAMING))
    command = f"papermill notebooks/train.ipynb {' '.join(words)}"
    return f"{brief(config.folder)} is not trained, so its figures are not drawn: `{command}`"


def _choices(given: Any) -> dict[str, dict[str, int]]:
    choices: dict[str, dict[str, int]] = {name: {} for name in RUNS}
    words = given if isinstance(given, list) else str(given or "").split(",")
    for word in filter(None, (str(word).strip() for word in words)):
        if not (parts := CHOICE.fullmatch(word)):
            raise InputError(f"Each of choices must read like vpgan.smile=3, not {word!r}.")
        choices[choose("run in choices", parts[1], RUNS)][parts[2]] = int(parts[3])
    return choices
