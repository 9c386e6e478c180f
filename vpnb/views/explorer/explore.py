"""The explorer: a panel for each model, under a bar that starts them all from one picture."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets as ui
import torch
from PIL import Image, ImageOps

from vpnb.errors import InputError
from vpnb.generator.adapter import Generator
from vpnb.generator.calling import opened, owner
from vpnb.generator.prior import Sampler
from vpnb.runs.run import Run
from vpnb.state import computation
from vpnb.views import pictures
from vpnb.views.explorer.panel import Panel
from vpnb.views.explorer.parts import Status, button, text
from vpnb.views.explorer.subject import Subject, uploaded

THUMBNAIL = 32
# A slider's parts are as high as a whole widget by default, and its number twice as wide as needed.
STYLE = """<style>
.vpnb-sliders .widget-slider { --jp-widgets-inline-height: 18px }
.vpnb-sliders .widget-slider .widget-readout { min-width: 38px; width: 38px; font-size: 12px }
.vpnb-sliders .widget-slider .slider-container { margin: 0 6px; flex: 1 1 0 }
.vpnb-panel .widget-button { padding: 0 6px }
.vpnb-panel .widget-html { min-height: 0; line-height: 22px }
</style>"""


@computation()
def explore(
    *models: Any,
    latent_dim: int | None = None,
    value_range: tuple[float, float] = (0, 1),
    directions: Any = None,
    prior: Sampler | None = None,
    names: Mapping[int, str] | Sequence[str] | None = None,
    score: Any = None,
    encoder: Any = None,
    device: str | torch.device = "auto",
    seed: int = 0,
) -> ui.VBox:
    """Sliders for the latents of one model, or of several side by side.

    Args:
        models: Runs, run folders, or generators as `vp_score` takes them, with its keywords.
        directions: Sliders for these, in place of the latents.
        names: Of the latents or directions, by their numbers.
        score: What `vp_score` returned. It gives each slider its accuracy, and sets aside those
            that are not live.
        encoder: From images in [0, 1] to codes, to start from a picture. By default, the model's
            `encode` method.
    """
    if not models or any(isinstance(model, int) for model in models):
        raise InputError("Call explore(run), explore(run, other) or explore(g, latent_dim=10).")
    panels = []
    for model in (opened(model, device) for model in models):
        options: Any = {"prior": prior, "directions": directions, "device": device, "seed": seed}
        if not isinstance(model, Run):  # which knows these itself
            options |= {"latent_dim": latent_dim, "value_range": value_range}
            attributes = (
                getattr(owner(model), name, None) for name in ("latent_dim", "sample_codes")
            )
            told = (latent_dim, prior, directions, *attributes)
            if all(hint is None for hint in told):
                raise InputError(
                    "Say how many latents the generator takes: explore(g, latent_dim=10)."
                )
        panels.append(Panel(Subject(Generator(model, **options), names, score, encoder)))
    row = ui.HBox([p.box for p in panels], layout={"flex_flow": "row wrap", "grid_gap": "8px"})
    style = ui.HTML(STYLE, layout={"display": "none"})
    encoding = [panel for panel in panels if panel.subject.encodes]
    return ui.VBox([_start_bar(encoding), row, style] if encoding else [row, style])


def _start_bar(panels: list[Panel]) -> ui.HBox:
    status, shown = Status(), ui.Box(layout={"flex": "none"})
    data = next((panel.subject.data for panel in panels if panel.subject.data), None)

    def begin(picture: Image.Image, name: str) -> None:
        for panel in panels:
            panel.begin(panel.subject.encode(picture))
        if not shown.children:
            shown.children = [
                ui.Image(width=THUMBNAIL, height=THUMBNAIL, layout={"margin": "0 4px"})
            ]
        shown.children[0].value = pictures.png(
            ImageOps.fit(picture, (2 * THUMBNAIL, 2 * THUMBNAIL))
        )
        status.say(text(name))

    def from_data() -> None:
        assert data
        status.say("Opening the data…")
        row = random.SystemRandom().randrange(len(data()))
        begin(pictures.tile(data().images(row)[0], data().shape[1]), f"Row {row:,} of {data()}")

    def from_upload(change: Any) -> None:
        try:
            for file in change.new:
                begin(uploaded(file["name"], bytes(file["content"])), file["name"])
        finally:
            # Or the same file, chosen again, would be no change.
            upload.value = ()

    upload = ui.FileUpload(
        description="Upload", accept="image/*", layout={"width": "auto", "flex": "none"}
    )
    upload.observe(status.reporting(from_upload), "value")
    draw = [button("Data image", "image", status.reporting(from_data))] if data else []
    label = ui.HTML("Start from a picture:", layout={"flex": "none"})
    return ui.HBox(
        [label, *draw, upload, shown, status.widget],
        layout={"align_items": "center", "min_height": "34px"},
    )
