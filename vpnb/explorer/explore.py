"""The explorer: a panel for each model, under a bar that starts them all from one picture."""

import random
from typing import Any

import ipywidgets as ui
from PIL import Image, ImageOps

from vpnb.errors import InputError
from vpnb.explorer.panel import Panel, button, reporting
from vpnb.explorer.sliders import text
from vpnb.explorer.subject import subject, uploaded
from vpnb.plots import pictures

THUMBNAIL = 64


def explore(
    *models: Any, latent_dim: int | None = None, value_range: tuple[float, float] = (0, 1)
) -> ui.VBox:
    """Sliders for the latents of one model, or of several side by side.

    Args:
        models: Runs, run folders, or generators as `vp_score` takes them. One that has an `encode`
            method can start from a picture.
        latent_dim: For a generator that has no attribute of that name.
        value_range: Of a generator's images.
    """
    if not models or any(isinstance(model, int) for model in models):
        raise InputError("Call explore(run), explore(run, other) or explore(g, latent_dim=10).")
    panels = [Panel(subject(model, latent_dim, value_range)) for model in models]
    row = ui.HBox([p.box for p in panels], layout={"flex_flow": "row wrap", "grid_gap": "10px"})
    encoding = [panel for panel in panels if panel.subject.encodes]
    return ui.VBox([row, _start_bar(encoding)] if encoding else [row])


def _start_bar(panels: list[Panel]) -> ui.HBox:
    status, shown = ui.HTML(), ui.Box()
    data = next((panel.subject.data for panel in panels if panel.subject.data), None)

    def begin(picture: Image.Image, name: str) -> None:
        for panel in panels:
            panel.begin(panel.subject.encode(picture))
        small = pictures.png(ImageOps.fit(picture, (THUMBNAIL, THUMBNAIL)))
        if not shown.children:
            shown.children = [ui.Image(width=THUMBNAIL, height=THUMBNAIL, layout={"margin": "2px"})]
        shown.children[0].value, status.value = small, text(name)

    def from_data() -> None:
        assert data
        status.value = "Opening the data…"
        row = random.SystemRandom().randrange(len(data()))
        begin(pictures.tile(data().images(row)[0], data().shape[1]), f"Row {row:,} of {data()}")

    def from_upload(change: Any) -> None:
        for file in change.new:
            begin(uploaded(file["name"], bytes(file["content"])), file["name"])

    upload = ui.FileUpload(description="Upload", accept="image/*", layout={"width": "auto"})
    upload.observe(reporting(status, from_upload), "value")
    draw = [button("Data image", "image", reporting(status, from_data))] if data else []
    children = [ui.HTML("Start from a picture:"), *draw, upload, shown, status]
    return ui.HBox(children, layout={"align_items": "center", "min_height": "72px"})
