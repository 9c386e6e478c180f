"""From tensors to labelled pictures, and from pictures to the bytes of a file."""

import io
import textwrap
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

INK, FAINT = "#1f2328", "#6e7781"
TILE, GAP, MARGIN = 64, 2, 10  # pixels


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)


def tile(image: Tensor, side: int = TILE) -> Image.Image:
    """One image (C, H, W) in [0, 1], centred on a square. It is enlarged without smoothing."""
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


def contact_sheet(labels: Sequence[tuple[str, str]], strips: Sequence[Tensor]) -> Image.Image:
    """Rows of images (N, C, H, W), each behind a title and a smaller note."""
    large, small, pitch = font(15), font(11), TILE + GAP
    widest = max(max(large.getlength(title), small.getlength(note)) for title, note in labels)
    left = 2 * MARGIN + round(widest)
    size = (left + pitch * max(map(len, strips)) + MARGIN, MARGIN + pitch * len(strips))
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    for i, ((title, note), images) in enumerate(zip(labels, strips, strict=True)):
        top = MARGIN + i * pitch
        pen.text((left - MARGIN, top + TILE // 2), title, INK, large, "rd" if note else "rm")
        pen.text((left - MARGIN, top + TILE // 2 + 2), note, FAINT, small, "ra")
        sheet.paste(strip(images), (left, top))
    return sheet


def drawn(figure: Figure) -> Image.Image:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return Image.open(buffer).convert("RGB")


def with_caption(picture: Image.Image, caption: str) -> Image.Image:
    """A copy of the picture with small print below it."""
    lines = textwrap.wrap(caption, (picture.width - 2 * MARGIN) // 6)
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
