"""One model in the explorer: its picture, its sliders, and the sweep of the chosen latent.

Handlers draw at once. The browser sends a slider's next value only when the kernel has finished
with the last, so a fast drag skips frames instead of queueing them.
"""

import base64
import html
import math
from collections.abc import Callable
from itertools import count
from typing import Any

import ipywidgets as ui
import torch
from PIL import Image
from torch import Tensor

from vpnb.errors import VpnbError
from vpnb.explorer.sliders import Sliders, text
from vpnb.explorer.subject import Subject
from vpnb.files import write_bytes
from vpnb.plots import pictures
from vpnb.plots.pictures import FAINT
from vpnb.plots.traversals import REACH, sweep
from vpnb.runs.places import brief, runs_folder

SIDE, STRIP, FRAMES = 256, 10, 40  # pixels; images in the strip; frames there and back


def button(label: str, icon: str, action: Callable[[], None]) -> ui.Button:
    made = ui.Button(description=label, icon=icon, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def reporting(status: ui.HTML, action: Callable[..., None]) -> Callable[..., None]:
    """A handler whose errors are shown. JupyterLab would put them in a log that nobody opens."""

    def handle(*arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            kind = "" if isinstance(error, VpnbError) else f"{type(error).__name__}: "
            status.value = f"<span style='color:#cf222e'>{kind}{text(str(error))}</span>"

    return handle


class Panel:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.start, self.swept = subject, subject.origin(), torch.empty(0)
        self.status = ui.HTML()
        self.sliders = Sliders(subject, reporting(self.status, self._moved))
        live = (d for d in range(subject.latent_dim) if d not in subject.idle)
        self.latent = next(live, 0)

        self.picture = ui.Image(width=SIDE, height=SIDE, layout={"margin": "2px", "flex": "none"})
        self.strip = ui.Image(layout={"margin": "2px", "max_width": "100%"})
        self.chooser = ui.Dropdown(
            options=range(subject.latent_dim),
            value=self.latent,
            description="Sweep of latent",
            style={"description_width": "initial"},
            layout={"width": "165px"},
        )
        self.name = ui.Text(
            placeholder="Name it, and press Enter",
            continuous_update=False,
            layout={"width": "190px"},
        )
        self.play = ui.Play(max=FRAMES - 1, interval=80, repeat=True, show_repeat=False)
        self.play.layout.width = "90px"
        for control, handler in (
            (self.chooser, self._choose),
            (self.name, self._rename),
            (self.play, self._play),
        ):
            control.observe(reporting(self.status, lambda c, h=handler: h(c.new)), "value")
        self.box = self._arrange()
        self._choose(self.latent)
        self.show(self.start)

    def _arrange(self) -> ui.VBox:
        def row(*children: ui.Widget, **layout: str) -> ui.HBox:
            return ui.HBox(children, layout={"flex_flow": "row wrap", **layout})

        def act(label: str, icon: str, action: Callable[[], None]) -> ui.Button:
            return button(label, icon, reporting(self.status, action))

        caption = f"<div style='color:{FAINT};font-size:11px;line-height:15px'>"
        buttons = row(
            act("Random", "random", lambda: self.begin(self.subject.sample())),
            act("Reset", "undo", lambda: self.show(self.start)),
        )
        exports = act("PNG", "download", self._png), act("GIF", "download", self._gif)
        return ui.VBox(
            [
                ui.HTML(f"<b>{text(self.subject.title)}</b>"),
                row(ui.VBox([self.picture, buttons]), self.sliders.box, grid_gap="8px"),
                row(self.chooser, self.name, self.play, *exports, margin="8px 0 0"),
                self.strip,
                ui.HTML(f"{caption}{text(self.subject.caption)}</div>"),
                self.status,
            ],
            layout={"width": "690px", "padding": "4px 10px", "border": "1px solid #8884"},
        )

    def begin(self, code: Tensor) -> None:
        """Show a code, and make it the one that Reset returns to."""
        self.start = code
        self.show(code)

    def show(self, code: Tensor) -> None:
        self.sliders.code = code
        self._moved(None)

    def _moved(self, latent: int | None) -> None:
        image = self.subject.generate(self.sliders.code[None])[0]
        self.picture.value = pictures.png(pictures.tile(image, SIDE), fast=True)
        if latent is not None:
            self.chooser.value = latent
        self._draw_strip()

    def _choose(self, latent: int) -> None:
        self.sliders.label(self.latent)
        self.latent = latent
        self.sliders.label(latent, chosen=True)
        self.name.value = self.subject.names.get(latent, "")
        self._draw_strip()

    def _sweep(self, values: Tensor) -> Tensor:
        return sweep(self.subject.generate, self.sliders.code[None], self.latent, values)[:, 0]

    def _draw_strip(self) -> None:
        """The strip does not depend on the chosen latent's own value, so a drag leaves it alone."""
        others = self.sliders.code.index_fill(0, torch.tensor(self.latent), math.inf)
        if not torch.equal(others, self.swept):
            images = self._sweep(torch.linspace(-REACH, REACH, STRIP))
            self.strip.value, self.swept = pictures.png(pictures.strip(images), fast=True), others

    def _play(self, frame: int) -> None:
        self.sliders.each[self.latent].value = REACH * math.sin(2 * math.pi * frame / FRAMES)

    def _rename(self, name: str) -> None:
        if name.strip() != self.subject.names.get(self.latent, ""):
            try:
                self.subject.rename(self.latent, name.strip())
            finally:
                for latent in range(self.subject.latent_dim):
                    self.sliders.label(latent)
                self._choose(self.latent)

    def _png(self) -> None:
        now = self.subject.generate(self.sliders.code[None])[0]
        strip = pictures.strip(self._sweep(torch.linspace(-REACH, REACH, STRIP)))
        sheet = Image.new("RGB", (strip.width, SIDE + 4 + strip.height), "white")
        sheet.paste(pictures.tile(now, SIDE), ((strip.width - SIDE) // 2, 0))
        sheet.paste(strip, (0, SIDE + 4))
        self._export("png", pictures.png(self._captioned(sheet)))

    def _gif(self) -> None:
        images = self._sweep(torch.linspace(-REACH, REACH, FRAMES // 2))
        frames = [self._captioned(pictures.tile(image, SIDE)) for image in images]
        self._export("gif", pictures.gif(frames + frames[-2:0:-1]))

    def _captioned(self, picture: Image.Image) -> Image.Image:
        name = self.subject.names.get(self.latent)
        what = f"Latent {self.latent}{f' ({name})' if name else ''}, from −{REACH:g} to {REACH:g}."
        return pictures.with_caption(picture, f"{what} {self.subject.caption}")

    def _export(self, kind: str, content: bytes) -> None:
        """Save beside the runs, and offer a download too, since the kernel may be far away."""
        names = (f"{self.subject.title}-latent{self.latent}-{n}.{kind}" for n in count(1))
        path = next(p for name in names if not (p := runs_folder() / "exports" / name).exists())
        address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        try:
            write_bytes(path, content)
            outcome = f"Saved as {brief(path)}."
        except VpnbError as error:
            outcome = str(error)
        name = html.escape(path.name)
        link = f"<a download='{name}' href='{address}' style='color:#0969da'>Download</a>"
        self.status.value = f"{text(outcome)} {link}"
