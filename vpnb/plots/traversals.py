"""Traversals: sweep one latent at a time, and see what it changes."""

import textwrap
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch import Tensor

from vpnb.plots.pictures import FAINT, INK, MARGIN, TILE, contact_sheet, font, tile, with_caption
from vpnb.variation import Generator

REACH = 2.0  # a sweep goes from −REACH to REACH
UNUSED = 0.02  # a latent whose effect is under this share of the largest is called unused
NAMED = 0.1  # the least share of a factor's entropy that earns a latent its name
RIVAL = 0.5  # a further factor is named too if the latent holds this much, relative to the first


@dataclass(frozen=True)
class Row:
    """One column of the code, the values that it takes, and what to call it."""

    column: int
    values: Tensor
    title: str
    note: str
    discrete: bool
    named: bool = False  # after a factor or a label


@torch.no_grad()
def sweep(generator: Generator, codes: Tensor, column: int, values: Tensor) -> Tensor:
    """The images (values, N, C, H, W) of codes (N, K) as one column takes each value."""
    swept = codes.repeat(len(values), 1, 1)
    swept[:, :, column] = values[:, None]
    return generator(swept.flatten(0, 1)).unflatten(0, swept.shape[:2])


def rank_rows(
    generator: Generator,
    codes: Tensor,
    information: NDArray[np.float64],
    factor_names: tuple[str, ...],
    categories: int = 0,
) -> list[Row]:
    """A row for each column of the codes (N, K), the most important first.

    A column's importance is how much the images change as it takes its values in `codes`.
    `information` (K, F) is how much each column has to do with each factor or label. With
    `categories`, the last column is a discrete code.
    """
    columns = [(f"latent {j}", torch.linspace(-REACH, REACH, 10)) for j in range(codes.shape[1])]
    if categories:
        columns[-1] = ("category", torch.arange(categories).float())
    effects = [
        sweep(generator, codes[:8], j, values).var(0, correction=0).mean().sqrt().item()
        for j, values in enumerate(codes.T)
    ]
    rows = []
    for j in np.argsort(effects)[::-1].tolist():
        (name, values), shares = columns[j], information[j]
        held = [f for f in np.argsort(-shares)[:2] if shares[f] >= max(NAMED, RIVAL * shares.max())]
        title, note = ("no one factor", name) if factor_names else (name, "")
        if effects[j] <= UNUSED * max(effects):
            title, note = "unused", name
        elif held:
            title = " + ".join(factor_names[f] for f in held)
            note += ", " + " + ".join(f"{shares[f]:.0%}" for f in held)
        discrete = bool(categories) and j == len(columns) - 1
        rows.append(Row(j, values, title, note, discrete, bool(held) and title != "unused"))
    return rows


def grid(generator: Generator, code: Tensor, rows: list[Row], key: str = "") -> Image.Image:
    """Each row's sweep, from one code (K,)."""
    strips = [sweep(generator, code[None], row.column, row.values)[:, 0] for row in rows]
    sheet = contact_sheet([(row.title, row.note) for row in rows], strips)
    return with_caption(sheet, f"Latents go from −{REACH:g} to {REACH:g}. {key}")


def animation(
    generator: Generator, codes: Tensor, rows: list[Row], frames: int = 16
) -> list[Image.Image]:
    """The sweeps side by side, there and back, from each of a few codes (N, K)."""
    pitch, top = TILE * 3 // 2 + 4, MARGIN + 34
    sheet = Image.new("RGB", (2 * MARGIN + pitch * len(rows), top + pitch * len(codes)), "white")
    pen = ImageDraw.Draw(sheet)
    for j, row in enumerate(rows):
        title = textwrap.fill(row.title, 13, max_lines=2, placeholder="…")
        colour = FAINT if row.title == "unused" else INK
        pen.text(
            (MARGIN + j * pitch + pitch // 2, top - 5), title, colour, font(13), "md", 1, "center"
        )
    pictures = [sheet.copy() for _ in range(frames)]
    for j, row in enumerate(rows):
        values = torch.linspace(row.values[0], row.values[-1], frames)
        values = values.round() if row.discrete else values
        for picture, images in zip(
            pictures, sweep(generator, codes, row.column, values), strict=True
        ):
            for i, image in enumerate(images):
                picture.paste(tile(image, pitch - 4), (MARGIN + j * pitch, top + i * pitch))
    return pictures + pictures[-2:0:-1]
