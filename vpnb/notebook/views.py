"""What the notebooks show: layer tables, live curves, scores and a run's pictures."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from IPython.display import DisplayHandle, Image, Markdown

from vpnb.data.dataset import Dataset
from vpnb.formats import Table
from vpnb.plots.curves import curves
from vpnb.plots.pictures import contact_sheet, png, with_caption
from vpnb.runs.config import Config
from vpnb.runs.folder import SAMPLES, Log

REDRAW_SECONDS = 30
BESIDE = ("held_out", "chance", "ceiling")  # the VP score


def table(header: list[str], rows: list[list[Any]], caption: str = "") -> Markdown:
    return Markdown(Table(header, rows, caption).markdown())


def score_table(scores: dict[str, Any], caption: str) -> Markdown:
    """The content of a run's scores.json. Fractions are times 100, as in the paper."""
    rows = []
    for name, score in scores.items():
        value, remarks = 100 * score["value"], []
        if name == "fd_dinov2":
            value, remarks = score["value"], ["a distance, not times 100; lower is better"]
        if name.startswith("vp"):
            remarks = [f"± {100 * score['std']:.1f} over repeats"]
            remarks += [f"{k.replace('_', ' ')} {100 * score[k]:.1f}" for k in BESIDE if k in score]
            remarks += [f"dead latents: {len(score['dead'])}"]
        rows.append(
            [score["metric"], f"{value:.1f}", score["protocol"]["name"], "; ".join(remarks)]
        )
    return table(["Metric", "Score × 100", "Protocol", ""], rows, caption)


def samples(data: Dataset) -> Image:
    images = data.images(np.random.default_rng(1).integers(len(data), size=10))
    sheet = contact_sheet([(data.name, " × ".join(map(str, data.shape)))], [images])
    return Image(png(with_caption(sheet, str(data))))


def picture(path: Path) -> Image:
    """A picture that is stored inside the notebook."""
    return Image(path.read_bytes())


class LiveCurves:
    """Curves and a GAN's samples, redrawn in place, so that the saved notebook stays small."""

    def __init__(self, config: Config) -> None:
        self.steps, self.samples, self.drawn_at = config.steps, config.folder / SAMPLES, -math.inf
        self.outputs = DisplayHandle(), DisplayHandle()
        for output in self.outputs:
            output.display(Markdown(""))

    def __call__(self, log: Log) -> None:
        if time.monotonic() - self.drawn_at > REDRAW_SECONDS:
            self.finish(log, f"Step {log[-1]['step']:,} of {self.steps:,}")

    def finish(self, log: Log, caption: str) -> None:
        self.outputs[0].update(Image(png(with_caption(curves(log, self.steps), caption))))
        if self.samples.exists():
            self.outputs[1].update(picture(self.samples))
        self.drawn_at = time.monotonic()
