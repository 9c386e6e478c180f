"""Rows of images with their titles, over a caption. For print, a PDF keeps text as text."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from matplotlib.figure import Figure
from torch import Tensor

from vpnb.views.pictures import FAINT, INK, MARGIN, TILE, font, plain_text, shortened, wrap

POINT = 0.72  # of type, for a pixel at 100 to the inch
WIDEST_TITLE, NARROWEST = 190, 420  # pixels
GAP = 1 / 32  # of a tile


@dataclass(frozen=True)
class Plate:
    strips: Sequence[Tensor]  # each (N, C, H, W) in [0, 1]
    labels: Sequence[tuple[str, str]] = ()  # a title and a smaller note, for each strip
    small_print: str = ""
    caption: str = ""

    def _repr_png_(self) -> bytes:
        return self.render("png")

    @plain_text()
    def render(self, kind: str, zoom: int = 1) -> bytes:
        """A PNG, JPEG or PDF file. An image's pixel becomes a whole number of a bitmap's."""
        mosaic, tile, pitch = self._mosaic(zoom * TILE)
        scale = tile / TILE  # the file's pixels, for one of the layout's
        labels = [
            (shortened(t, 15, WIDEST_TITLE), shortened(n, 11, WIDEST_TITLE, 2))
            for t, n in self.labels
        ]
        lengths = [font(15).getlength(title) for title, _ in labels]
        lengths += [font(11).getlength(line) for _, note in labels for line in note.splitlines()]
        left = MARGIN + (MARGIN + max(lengths) if any(lengths) else 0)
        width = max(NARROWEST, left + mosaic.shape[1] / scale + MARGIN)
        lines = [(line, 14, INK) for line in wrap(self.caption, 14, 0.97 * width - 2 * MARGIN)]
        lines += [
            (line, 11, FAINT) for line in wrap(self.small_print, 11, 0.97 * width - 2 * MARGIN)
        ]
        down = MARGIN + mosaic.shape[0] / scale + 4
        height = down + sum(size + 5 for _, size, _ in lines) + MARGIN

        across, high, dpi = math.ceil(width * scale), math.ceil(height * scale), 100 * scale
        figure = Figure(((across + 0.01) / dpi, (high + 0.01) / dpi), dpi)
        x, y = round(left * scale), high - round(MARGIN * scale) - mosaic.shape[0]
        if kind != "pdf":
            figure.figimage(mosaic.numpy(), x, y, origin="upper")
        elif self.strips:
            box = x / across, y / high, mosaic.shape[1] / across, mosaic.shape[0] / high
            axes = figure.add_axes(box)
            axes.imshow(mosaic.numpy(), interpolation="none", aspect="auto")
            axes.set_axis_off()

        def write(text: str, x: float, y: float, size: int, colour: str, ha: str, va: str) -> None:
            place = x * scale / across, 1 - y * scale / high
            figure.text(
                *place, text, size=POINT * size, color=colour, ha=ha, va=va, family="DejaVu Sans"
            )

        for row, (title, note) in enumerate(labels):
            middle = MARGIN + (row + 0.5) * pitch / scale - 6 * note.count("\n")
            write(title, left - MARGIN, middle, 15, INK, "right", "bottom" if note else "center")
            write(note, left - MARGIN, middle + 2, 11, FAINT, "right", "top")
        for line, size, colour in lines:
            write(line, MARGIN, down := down + size + 5, size, colour, "left", "baseline")
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(
            buffer := io.BytesIO(), format=kind, dpi=dpi, facecolor="white", metadata=metadata
        )
        return buffer.getvalue()

    def _mosaic(self, least: int) -> tuple[Tensor, int, int]:
        """The images on white (H, W, 3), enlarged to `least` or more; a tile's height; a row's."""
        if not self.strips:
            return torch.full((1, 1, 3), 255, dtype=torch.uint8), least, least
        height, width = self.strips[0].shape[2:]
        times = math.ceil(least / height)
        height, width, gap = times * height, times * width, round(GAP * times * height)
        size = (
            len(self.strips) * (height + gap) - gap,
            max(map(len, self.strips)) * (width + gap) - gap,
        )
        mosaic = torch.full((*size, 3), 255, dtype=torch.uint8)
        for row, strip in enumerate(self.strips):
            pixels = (255 * strip.detach().cpu().clamp(0, 1)).round().to(torch.uint8)
            pixels = pixels[:, : 3 if pixels.shape[1] >= 3 else 1].permute(0, 2, 3, 1)
            pixels = pixels.repeat_interleave(times, 1).repeat_interleave(times, 2)
            for column, image in enumerate(pixels):
                top, left = row * (height + gap), column * (width + gap)
                mosaic[top : top + height, left : left + width] = image
        return mosaic, height, height + gap
