"""A code as widgets: a slider for each latent, and a selector for the category."""

import html
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as ui
import torch
from torch import Tensor

from vpnb.explorer.subject import Subject
from vpnb.plots.pictures import FAINT

STEP = 0.05
PAGE = 32  # more sliders than this are folded into groups
WIDTH, LABEL = "400px", "170px"
LONGEST = 16  # characters of a name beside its slider


def text(words: str) -> str:
    """HTML that shows the words as they are. MathJax cannot join its signs across elements."""
    signs = {ord(sign): f"<span>&#{ord(sign)};</span>" for sign in "$\\"}
    return html.escape(words).translate(signs)


class Sliders:
    """`moved` is told of each change that the user makes: the latent, or None for the category."""

    def __init__(self, subject: Subject, moved: Callable[[int | None], None]) -> None:
        self.subject, self.moved, self.setting = subject, moved, False
        # Each layout and style is a widget too, so 512 sliders share theirs.
        shared = {
            "layout": ui.Layout(width="auto", flex="none", margin="0 2px"),
            "style": ui.SliderStyle(description_width=LABEL),
            "description_allow_html": True,
        }
        reach = {"min": -subject.reach, "max": subject.reach, "step": STEP}
        self.each = [ui.FloatSlider(0, **reach, **shared) for _ in range(subject.latent_dim)]
        self.category = ui.ToggleButtons(
            options=range(max(1, subject.categories)), style={"button_width": "36px"}
        )
        for latent, control in [*enumerate(self.each), (None, self.category)]:
            control.observe(partial(self._changed, latent), "value")
        for latent in range(subject.latent_dim):
            self.label(latent)
        layout = {"width": WIDTH, "max_height": "540px", "overflow": "hidden auto"}
        self.box = ui.VBox(self._groups(), layout=layout)

    def _changed(self, latent: int | None, change: Any) -> None:
        # The browser answers a value that we set with the nearest step, which is not a move.
        echo = math.isclose(change.new, STEP * round(change.old / STEP), abs_tol=1e-9)
        if not (self.setting or echo):
            self.moved(latent)

    @property
    def code(self) -> Tensor:
        category = [self.category.value] * bool(self.subject.categories)
        return torch.tensor([slider.value for slider in self.each] + category)

    @code.setter
    def code(self, code: Tensor) -> None:
        self.setting = True
        for slider, value in zip(self.each, code.tolist(), strict=False):
            reach = max(self.subject.reach, math.ceil(abs(value)))  # an encoder may go further
            with slider.hold_sync(), slider.hold_trait_notifications():
                slider.min, slider.max, slider.value = -reach, reach, value
        if self.subject.categories:
            self.category.value = int(code[-1])
        self.setting = False

    def label(self, latent: int, chosen: bool = False) -> None:
        name, accuracy = self.subject.names.get(latent, ""), self.subject.accuracy.get(latent)
        shown = text(name if len(name) <= LONGEST else name[: LONGEST - 1] + "…")
        number = f"<span style='color:{FAINT}'>{latent}</span>"
        words = f"{number}&ensp;{shown}" if self.subject.names else f"latent {latent}"
        words = f"<b>{words}</b>" if chosen else words
        score = "" if accuracy is None else f"{accuracy:.0%}"
        self.each[
            latent
        ].description = (
            f"<span style='float:left'>{words}</span><span style='color:{FAINT}'>{score}</span>"
        )

    def _groups(self) -> list[ui.Widget]:
        subject, groups = self.subject, list[ui.Widget]()
        for level, latents in subject.levels.items():
            live = [d for d in latents if d not in subject.idle]
            note = "VP accuracy" if subject.accuracy and not groups else ""
            groups += [_heading(level or "Latents", note), *self._paged(live)]
        if subject.categories:
            groups += [_heading("Category"), self.category]
        if idle := sorted(subject.idle):
            title = f"{len(idle)} dead or unused latent{'s' * (len(idle) > 1)}"
            groups.append(_folds({title: [self.each[d] for d in idle]}))
        return groups

    def _paged(self, latents: list[int]) -> list[ui.Widget]:
        if len(latents) <= PAGE:
            return [self.each[d] for d in latents]
        pages = [latents[start : start + PAGE] for start in range(0, len(latents), PAGE)]
        return [_folds({f"{p[0]} to {p[-1]}": [self.each[d] for d in p] for p in pages}, 0)]


def _heading(title: str, note: str = "") -> ui.HTML:
    style = f"color:{FAINT};font-size:11px;border-bottom:1px solid #8884;line-height:22px"
    note = f" · percentages are {note}" if note else ""
    return ui.HTML(f"<div style='{style}'><b>{title}</b>{note}</div>", layout={"flex": "none"})


def _folds(groups: dict[str, list[ui.Widget]], shown: int | None = None) -> ui.Accordion:
    boxes = [ui.VBox(sliders) for sliders in groups.values()]
    layout = {"flex": "none", "margin": "6px 2px 0"}
    return ui.Accordion(boxes, titles=(*groups,), selected_index=shown, layout=layout)
