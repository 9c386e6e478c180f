"""What the notebooks show: layer tables, live curves, scores and a run's pictures."""

import math
import time
from bisect import bisect_left
from pathlib import Path
from typing import Any

import numpy as np
import torch
from IPython.display import DisplayHandle, Image, Markdown
from torch import nn

from vpnb.data.dataset import Dataset
from vpnb.models.schedule import Schedule
from vpnb.models.vae_trainer import VAETrainer
from vpnb.nn.palette import PaletteDecoder
from vpnb.plots.curves import curves
from vpnb.plots.pictures import contact_sheet, png, with_caption
from vpnb.runs.folder import Log

REDRAW_SECONDS = 30


def table(header: list[str], rows: list[list[Any]], caption: str = "") -> Markdown:
    lines = [header, [":--"] * len(header), *rows]
    return Markdown(
        "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + f"\n\n{caption}"
    )


def layer_tables(trainer: VAETrainer) -> list[Markdown]:
    """Each network that the trainer holds, layer by layer, as in Tables 10 to 12."""
    model, decoder = trainer.model, trainer.model.decoder
    tables = [_layer_table("Encoder", model.encoder, model.image_shape)]
    parts: dict[str, Any] = {"Decoder": decoder}
    if isinstance(decoder, PaletteDecoder):
        parts = {"Decoder: layout": decoder.layout, "Decoder: palette": decoder.palette}
    tables += [_layer_table(title, part, (part[0].in_features,)) for title, part in parts.items()]
    if trainer.vp:
        tables.append(_layer_table("Recognizer", trainer.vp.loss.recognizer, model.image_shape))
    return tables


@torch.no_grad()
def _layer_table(title: str, network: nn.Module, input_shape: tuple[int, ...]) -> Markdown:
    x = torch.zeros(1, *input_shape, device=next(network.parameters()).device)
    rows: list[list[Any]] = [["Input", " × ".join(map(str, input_shape)), ""]]
    for layer in network.children():
        x = layer(x)
        shape = " × ".join(map(str, x.shape[1:]))
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            rows.append([_name(layer), shape, f"{sum(p.numel() for p in layer.parameters()):,}"])
        elif isinstance(layer, nn.ReLU | nn.SiLU):
            rows[-1][:2] = f"{rows[-1][0]}, {type(layer).__name__}", shape
    return table([title, "Output", "Parameters"], rows)


def _name(layer: nn.Linear | nn.Conv2d | nn.ConvTranspose2d) -> str:
    if isinstance(layer, nn.Linear):
        return f"FC {layer.out_features}"
    kind = "Deconv" if layer.transposed else "Conv"
    kernel = "×".join(map(str, layer.kernel_size))
    return f"{kernel} {kind} {layer.out_channels}, stride {layer.stride[0]}"


def schedule_table(schedule: Schedule) -> Markdown:
    """The first step of each stage, and the last step."""
    steps = range(schedule.steps)
    starts = [bisect_left(steps, s, key=lambda n: schedule.at(n).stage) for s in schedule.stages()]
    rows = []
    for step in sorted({min(step, steps[-1]) for step in [*starts, schedule.steps]}):
        (released, discrete), betas, _ = schedule.at(step)
        rows.append([f"{step + 1:,}", released, f"{betas[0]:.3g}", "on" if discrete else "off"])
    return table(["Step", "Latents released", "Their β", "Discrete code"], rows)


def score_table(scores: dict[str, Any], caption: str) -> Markdown:
    """The content of a run's scores.json, times 100 as in the paper."""
    rows = []
    for score in scores.values():
        remark = ""
        if "chance" in score:
            spread = f"± {100 * score['std']:.1f} over repeats"
            chance = f"chance is {100 * score['chance']:.1f}"
            remark = f"{spread}; {chance}; dead latents: {len(score['dead'])}"
        rows.append(
            [score["metric"], f"{100 * score['value']:.1f}", score["protocol"]["name"], remark]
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
    """Training curves that are redrawn in one output, so that the saved notebook stays small."""

    def __init__(self, steps: int) -> None:
        self.steps, self.drawn_at = steps, -math.inf
        self.output = DisplayHandle()
        self.output.display(Markdown(""))

    def __call__(self, log: Log) -> None:
        if time.monotonic() - self.drawn_at > REDRAW_SECONDS:
            self.finish(log, f"Step {log[-1]['step']:,} of {self.steps:,}")

    def finish(self, log: Log, caption: str) -> None:
        self.output.update(Image(png(with_caption(curves(log, self.steps), caption))))
        self.drawn_at = time.monotonic()
