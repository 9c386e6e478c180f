"""From tensors to labelled pictures, and from pictures to the bytes of a file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

INK, FAINT = "#1f2328", "#59636e"
TILE, GAP, MARGIN = 64, 2, 10  # pixels


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)


def tile(image: Tensor, side: int = TILE) -> Image.Image:
    """One image (C, H, W) in [0, 1], centred on a square. It is enlarged without smoothing."""
    image = image[: 3 if len(image) >= 3 else 1]
    pixels = (255 * image.detach().cpu().clamp(0, 1)).round().expand(3, -1, -1).permute(1, 2, 0)
    picture = Image.fromarray(pixels.numpy().astype(np.uint8))
    method = Image.Resampling.BOX if max(picture.size) > side else Image.Resampling.NEAREST
    return ImageOps.pad(picture, (side, side), method, "white")


def strip(images: Tensor) -> Image.Image:
    """Images (N, C, H, W) in a row."""
    row = Image.new("RGB", (len(images) * (TILE + GAP) - GAP, TILE), "white")
    for j, image in enumerate(images):
        row.paste(tile(image), (j * (TILE + GAP), 0))
    return row


def wrap(text: str, size: int, width: float) -> list[str]:
    """Lines that fit a width in pixels. A word that is too long for one is broken."""
    lines = [""]
    for word in text.split():
        if lines[-1] and font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
            continue
        lines.append("")
        for letter in word:
            if font(size).getlength(lines[-1] + letter) > width:
                lines.append("")
            lines[-1] += letter
    return [line for line in lines if line]


def shortened(text: str, size: int, width: float, lines: int = 1) -> str:
    """At most so many lines, with an ellipsis for what does not fit."""
    wrapped = wrap(text, size, width - size)
    return "\n".join(wrapped[:lines]) + ("…" if len(wrapped) > lines else "")


@contextmanager
def plain_text() -> Iterator[None]:
    """Around a chart: a `$` in a user's name is not mathematics, and a PDF has TrueType fonts."""
    with rc_context({"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}):
        yield


def drawn(figure: Figure) -> Image.Image:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return Image.open(buffer).convert("RGB")


def with_caption(picture: Image.Image, caption: str) -> Image.Image:
    """A copy of the picture with small print below it."""
    lines = wrap(caption, 11, picture.width - 2 * MARGIN)
    sheet = Image.new("RGB", (picture.width, picture.height + MARGIN + 15 * len(lines)), "white")
    sheet.paste(picture)
    for i, line in enumerate(lines):
        ImageDraw.Draw(sheet).text((MARGIN, picture.height + 4 + 15 * i), line, FAINT, font(11))
    return sheet


def png(picture: Image.Image, fast: bool = False) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "png", compress_level=1 if fast else 6)
    return buffer.getvalue()


def gif(frames: list[Image.Image]) -> bytes:
    buffer = io.BytesIO()
    frames[0].save(buffer, "gif", save_all=True, append_images=frames[1:], duration=120, loop=0)
    return buffer.getvalue()
