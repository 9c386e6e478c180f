"""One model in the explorer: its picture, its sliders, and the sweep of the chosen latent.

Handlers draw at once. The browser sends a slider's next value only when the kernel has finished
with the last, so a fast drag skips frames instead of queueing them.
"""

import base64
import html
import math
from collections.abc import Callable
from itertools import count

import ipywidgets as ui
import torch
from PIL import Image
from torch import Tensor

from vpnb.errors import InputError, VpnbError
from vpnb.files import write_bytes
from vpnb.paths import brief, runs_folder
from vpnb.views import pictures
from vpnb.views.explorer.parts import LINK, Status, button, small, text
from vpnb.views.explorer.sliders import Sliders
from vpnb.views.explorer.subject import Subject
from vpnb.views.traversals import from_to
from vpnb.words import one_line

SIDE, STRIP, FRAMES = 256, 10, 40  # pixels; images in the strip; frames there and back


class Panel:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.start, self.status = subject, subject.origin, Status()
        self.swept: object = None  # all that the strip depends on
        self.rest: float | None = None  # where the chosen slider stood before ▶
        self.sliders = Sliders(subject, self.status.reporting(self._moved))
        self.latent = next((d for d in range(subject.count) if d not in subject.unused), 0)

        self.picture = ui.Image(width=SIDE, layout={"margin": "2px 0", "width": "100%"})
        self.strip = ui.Image(layout={"margin": "2px 0", "width": "100%", "flex": "none"})
        self.chooser = ui.Dropdown(
            options=range(subject.count),
            value=self.latent,
            tooltip=f"The {subject.kind} to sweep, play and name",
            description="Sweep",
            style={"description_width": "initial"},
            layout={"width": "115px", "flex": "none"},
        )
        self.name_fields: dict[int, ui.Text] = {}
        self.name = ui.Box(layout={"width": "0", "flex": "1 1 0", "min_width": "90px"})
        self.play = ui.Play(max=FRAMES - 1, interval=80, repeat=True, show_repeat=False)
        self.play.layout = {"width": "86px", "flex": "none"}
        for control, handler in ((self.chooser, self._choose), (self.play, self._play)):
            control.observe(self.status.reporting(lambda c, h=handler: h(c.new)), "value")
        self.box = self._arrange()
        self.show(self.start)
        self._choose(self.latent)

    def _arrange(self) -> ui.VBox:
        def act(label: str, icon: str, action: Callable[[], None]) -> ui.Button:
            return button(label, icon, self.status.reporting(action))

        actions = [
            act("Random", "random", lambda: self.begin(self.subject.sample())),
            act("Reset", "undo", lambda: self.show(self.start)),
            act("PNG", "download", self._png),
            act("GIF", "download", self._gif),
        ]
        buttons = ui.HBox(actions, layout={"flex_flow": "row wrap"})
        left = ui.VBox(
            [self.picture, buttons], layout={"flex": "0 0 37%", "max_width": f"{SIDE}px"}
        )
        panel = ui.VBox(
            [
                ui.HTML(f"<b>{text(self.subject.title)}</b>", layout={"margin": "0"}),
                ui.HBox([left, self.sliders.box], layout={"grid_gap": "8px"}),
                ui.HBox([self.chooser, self.name, self.play], layout={"margin": "4px 0 0"}),
                self.strip,
                ui.HTML(small(text(self.subject.caption))),
                self.status.widget,
            ],
            layout={
                "flex": "1 1 400px",
                "max_width": "690px",
                "padding": "0 8px",
                "border": "1px solid #8884",
            },
        )
        panel.add_class("vpnb-panel")
        return panel

    def begin(self, code: Tensor) -> None:
        """Show a code, and make it the one that Reset returns to."""
        self.start = code
        self.show(code)

    def show(self, code: Tensor) -> None:
        category = int(code[-1]) if self.subject.categories else None
        self.sliders.place(dict(enumerate(self.subject.positions(code).tolist())), category)
        self._moved(None)

    def _moved(self, latent: int | None) -> None:
        self.rest = None
        self._draw_picture()
        if latent is not None:
            self.chooser.value = latent
        self._draw_strip()

    def _choose(self, latent: int) -> None:
        self.sliders.label(self.latent)
        self.latent, self.rest = latent, None
        self.sliders.label(latent, chosen=True)
        self.sliders.reveal(latent)
        self.name.children = [self._name_field(latent)]
        self._draw_strip()

    def _name_field(self, latent: int) -> ui.Text:
        """Each latent has its own, since a name may arrive after the click that chose another."""
        if latent not in self.name_fields:
            self.name_fields[latent] = field = ui.Text(
                self.subject.names.get(latent, ""),
                placeholder="Name it, and press Enter",
                continuous_update=False,
                layout={"width": "100%"},
            )
            rename = self.status.reporting(lambda change: self._rename(latent, change.new))
            field.observe(rename, "value")
        return self.name_fields[latent]

    @property
    def span(self) -> tuple[float, float]:
        """The ends of the chosen latent's sweep."""
        low, high = self.subject.span[self.latent].tolist()
        return low, high

    def _images(self, values: Tensor | None = None) -> Tensor:
        """The image where the sliders stand, or one for each value of the chosen slider."""
        positions = self.sliders.positions.repeat(1 if values is None else len(values), 1)
        if values is not None:
            positions[:, self.latent] = values
        return self.subject.images(self.start, positions, self.sliders.category.value)

    def _draw_picture(self) -> None:
        self.picture.value = pictures.png(pictures.tile(self._images()[0], SIDE), fast=True)

    def _draw_strip(self) -> None:
        """The strip does not depend on the chosen slider's own value, so a drag leaves it alone."""
        others = [
            math.inf if d == self.latent else s.value for d, s in enumerate(self.sliders.each)
        ]
        swept = others, self.sliders.category.value, self.start.tolist()
        if swept != self.swept:
            images = self._images(torch.linspace(*self.span, STRIP))
            self.strip.value, self.swept = pictures.png(pictures.strip(images), fast=True), swept

    def _play(self, frame: int) -> None:
        """The sweep sets out from where the slider stands. ■ goes to frame 0, and so back there."""
        if self.rest is None:
            self.rest = self.sliders.each[self.latent].value
        low, high = self.span
        middle, reach = (low + high) / 2, (high - low) / 2 or 1
        start = math.asin(max(-1, min(1, (self.rest - middle) / reach)))
        value = middle + reach * math.sin(start + 2 * math.pi * frame / FRAMES)
        self.sliders.place({self.latent: value if frame else self.rest})
        self._draw_picture()

    def _rename(self, latent: int, name: str) -> None:
        subject = self.subject
        if one_line(name) == subject.names.get(latent, ""):
            return
        try:
            subject.rename(latent, one_line(name))
        except VpnbError as error:
            raise InputError(f"The name is not saved. {error}") from error
        finally:
            self.name_fields[latent].value = subject.names.get(latent, "")
            self.sliders.label(latent, chosen=latent == self.latent)
        if subject.named_run:
            self.status.say("The name is saved with the run.")
        else:
            self.status.say(
                text(f"Names end with this explorer. To keep them, pass names={subject.names}")
            )

    def _png(self) -> None:
        strip = pictures.strip(self._images(torch.linspace(*self.span, STRIP)))
        sheet = Image.new("RGB", (strip.width, SIDE + 4 + strip.height), "white")
        sheet.paste(pictures.tile(self._images()[0], SIDE), ((strip.width - SIDE) // 2, 0))
        sheet.paste(strip, (0, SIDE + 4))
        self._export("png", pictures.png(self._captioned(sheet)))

    def _gif(self) -> None:
        images = self._images(torch.linspace(*self.span, FRAMES // 2))
        frames = [self._captioned(pictures.tile(image, SIDE)) for image in images]
        self._export("gif", pictures.gif(frames + frames[-2:0:-1]))

    def _captioned(self, picture: Image.Image) -> Image.Image:
        what = f"{self.subject.kind.capitalize()} {self.latent}"
        if name := self.subject.names.get(self.latent):
            what += f" ({name})"
        caption = f"{what}, {from_to(*self.span)}. {self.subject.caption}"
        return pictures.with_caption(picture, caption)

    def _export(self, kind: str, content: bytes) -> None:
        """Save beside the runs, and offer a download too, since the kernel may be far away."""
        names = (
            f"{self.subject.title}-{self.subject.kind}{self.latent}-{n}.{kind}" for n in count(1)
        )
        path = next(p for name in names if not (p := runs_folder() / "exports" / name).exists())
        address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        try:
            write_bytes(path, content)
            outcome = f"Saved as {brief(path)}."
        except VpnbError as error:
            outcome = str(error)
        name = html.escape(path.name)
        link = f"<a download='{name}' href='{address}' style='{LINK}'>Download</a>"
        self.status.say(f"{text(outcome)} {link}")
