"""Traversals: sweep one latent or direction at a time, and see what it changes."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional as F

from vpnb.errors import InputError, check_count, subset
from vpnb.files import write_bytes
from vpnb.metrics.calling import as_tensor
from vpnb.metrics.generator import MIDDLE, Generator
from vpnb.metrics.sampling import Prior
from vpnb.plots.pictures import INK, MARGIN, font, gif, shortened, tile, with_caption
from vpnb.plots.plate import Plate
from vpnb.state import computation
from vpnb.words import one_line

REACH = 2.0  # a sweep goes from −REACH to REACH
SHOWN = 32  # latents, unless they are chosen
FRAMES, ACROSS, FRAME_TILE = 16, 10, 96  # of an animation: one way; sweeps in a row; pixels
FROM_THE_MIDDLE = (
    f"Samples are the prior's first draws, pulled to {MIDDLE:g} of their distance from its middle."
)


class Row(NamedTuple):
    column: int  # of the code, or the number of a direction
    title: str
    note: str = ""
    categories: int = 0  # if the column holds one


@dataclass(frozen=True, repr=False)
class Traversals:
    """It shows itself in a notebook."""

    generator: Generator
    starts: Tensor  # the codes that each sweep starts from
    rows: Sequence[Row]
    span: tuple[float, float] = (-REACH, REACH)
    steps: int = 10
    small_print: str = ""
    caption: str = ""

    def __repr__(self) -> str:
        return f"Traversals of {', '.join(row.title for row in self.rows)}"

    def _repr_png_(self) -> bytes:
        return self.plate.render("png")

    def save(self, path: str | os.PathLike[str]) -> Path:
        """As a PNG, a PDF or an animated GIF, by the path's ending."""
        path = Path(path).expanduser()
        if (kind := path.suffix.lower().lstrip(".")) not in ("png", "pdf", "gif"):
            raise InputError(f"Traversals are saved as .png, .pdf or .gif, not as {path.name!r}.")
        write_bytes(path, gif(self.frames()) if kind == "gif" else self.plate.render(kind, zoom=2))
        return path

    @computation()
    def sweep(self, row: Row, values: Tensor) -> Tensor:
        """Images (starts, values, C, H, W). A latent takes each value; a direction is followed."""
        generator, images = self.generator, []
        for value in values:
            if generator.sampling.directions is None:
                codes = self.starts.clone()
                codes[..., row.column] = value
            else:
                steps = value * F.one_hot(torch.tensor(row.column), generator.sampling.ways)
                codes = generator.shifted(self.starts, steps.expand(len(self.starts), -1))
            images.append(generator(codes))  # a call for each value, so that the noise stays put
        return torch.stack(images, dim=1)

    @cached_property
    def images(self) -> list[Tensor]:
        """For each row, (starts, steps, C, H, W) in [0, 1]."""
        along = torch.linspace(*self.span, self.steps, dtype=torch.float32, device="cpu")
        return [
            self.sweep(row, torch.arange(row.categories) if row.categories else along)
            for row in self.rows
        ]

    @cached_property
    def plate(self) -> Plate:
        blank = [("", "")] * (len(self.starts) - 1)
        labels = [label for row in self.rows for label in [(row.title, row.note), *blank]]
        strips = [strip for images in self.images for strip in images]
        return Plate(strips, labels, self._small_print(), self.caption)

    def frames(self) -> list[Image.Image]:
        """The sweeps side by side, there and back."""
        pitch, heading = FRAME_TILE + 4, 38
        across = math.ceil(len(self.rows) / math.ceil(len(self.rows) / ACROSS)) if self.rows else 1
        band = heading + pitch * len(self.starts)
        size = (
            2 * MARGIN + pitch * max(across, 4),
            MARGIN + band * math.ceil(len(self.rows) / across),
        )
        sheets = [Image.new("RGB", size, "white") for _ in range(FRAMES)]
        for number, row in enumerate(self.rows):
            left, top = MARGIN + number % across * pitch, MARGIN + number // across * band + heading
            title = shortened(row.title, 13, pitch + 8, lines=2)
            ends = (0, row.categories - 1) if row.categories else self.span
            values = torch.linspace(ends[0], ends[1], FRAMES, device="cpu")
            swept = self.sweep(row, values.round() if row.categories else values)
            for sheet, images in zip(sheets, swept.transpose(0, 1), strict=True):
                place = left + FRAME_TILE // 2, top - 5
                ImageDraw.Draw(sheet).text(place, title, INK, font(13), "md", 1, "center")
                for line, image in enumerate(images):
                    sheet.paste(tile(image, FRAME_TILE), (left, top + line * pitch))
        sheets = [with_caption(sheet, f"{self.caption} {self._small_print()}") for sheet in sheets]
        return sheets + sheets[-2:0:-1]

    def _small_print(self) -> str:
        low, high = (f"{end:g}".replace("-", "−") for end in self.span)
        return (
            f"Each sweep goes from {low} to {high}. {self.small_print}"
            if self.rows
            else self.small_print
        )


@computation()
def traversals(
    generator: Any,
    latent_dim: int | None = None,
    *,
    latents: Iterable[int] | None = None,
    directions: Any = None,
    names: Mapping[int, str] | Sequence[str] | None = None,
    span: float | tuple[float, float] = REACH,
    steps: int = 10,
    samples: int = 1,
    codes: Any = None,
    images: Any = None,
    encoder: Any = None,
    caption: str = "",
    prior: Prior | None = None,
    value_range: tuple[float, float] = (0, 1),
    device: str | torch.device = "auto",
    seed: int = 0,
) -> Traversals:
    """A row of images for each latent or direction. The generator is given as to `vp_score`.

    Args:
        latents: Those to show, in this order; with `directions`, the numbers of those.
        names: By the latents' numbers. A run has its own.
        span: The sweep's ends, or its reach on either side of zero.
        samples: How many codes to start from, drawn from the middle of the prior.
        codes, images: Start from these instead. Images are in [0, 1], and need an `encoder`, or a
            generator with an `encode` method.
    """
    check_count("steps", steps, least=2, most=100)
    check_count("samples", samples, most=100)
    options: Any = {"prior": prior, "directions": directions, "value_range": value_range}
    generate = Generator(generator, latent_dim, device=device, seed=seed, **options)
    ways, remarks = generate.sampling.ways, []
    if latents is None:
        chosen = [*range(min(ways, SHOWN))]
        remarks += [f"These are the first {SHOWN} of {ways:,} latents."] if ways > SHOWN else []
    else:
        given: Any = [*latents] if isinstance(latents, Iterator) else latents
        subset("latents", given, ways)
        chosen = [int(latent) for latent in given]
    if codes is None and images is None:
        remarks.append(FROM_THE_MIDDLE)
    starts = _starts(generate, codes, images, encoder, samples)
    generate.own_noise(starts[:2])

    kind = "latent" if directions is None else "direction"
    titles = own_names(generate) | named(names, ways)
    rows = [
        Row(d, titles[d], f"{kind} {d}") if titles.get(d) else Row(d, f"{kind} {d}") for d in chosen
    ]
    remarks += [generate.caption] if hasattr(generate.model, "caption") else []
    return Traversals(generate, starts, rows, _ends(span), steps, " ".join(remarks), caption)


def own_names(generator: Generator) -> dict[int, str]:
    """A run's names, which are of its latents and not of any directions."""
    names = getattr(generator.model, "names", None)
    return (
        dict(names) if isinstance(names, Mapping) and generator.sampling.directions is None else {}
    )


def named(names: Any, count: int) -> dict[int, str]:
    """Names by number, from a mapping or a list."""
    if names is None:
        return {}
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"names must be a list, or a dict such as {{0: 'smile'}}, not {names!r}.")
    by_number = dict(names if isinstance(names, Mapping) else enumerate(names))
    subset("The keys of names", by_number, count, least=0)
    return {int(number): one_line(name) for number, name in by_number.items()}


def _starts(generate: Generator, codes: Any, images: Any, encoder: Any, samples: int) -> Tensor:
    if codes is not None and images is not None:
        raise InputError("Give codes or images to start from, not both.")
    if images is not None:
        images = as_tensor(images, "images must be (N, C, H, W) in [0, 1]").cpu().float()
        if images.ndim not in (3, 4) or not -0.01 <= images.min() <= images.max() <= 1.01:
            raise InputError(
                f"images must be (N, C, H, W) in [0, 1]; these are {tuple(images.shape)}, "
                f"up to {images.max():.3g}."
            )
        return generate.encode(images if images.ndim == 4 else images[None], encoder)
    typical = generate.typical(samples)
    if codes is None:
        return typical
    given = (
        torch.tensor(codes)
        if isinstance(codes, list | tuple) and isinstance(codes[0], Real | list)
        else codes
    )
    starts = as_tensor(given, "codes must be (N, K)").cpu().float()
    starts = starts.flatten(1) if starts.ndim == 4 else torch.atleast_2d(starts)
    if starts.shape[-1] not in (generate.sampling.latent_dim, typical.shape[-1]):
        raise InputError(
            f"codes must be (N, {generate.sampling.latent_dim}), not {tuple(starts.shape)}."
        )
    return starts


def _ends(span: Any) -> tuple[float, float]:
    try:
        low, high = (-float(span), float(span)) if isinstance(span, Real) else map(float, span)
    except (TypeError, ValueError):
        low = high = math.nan
    if low == high or not math.isfinite(high - low):
        raise InputError(f"span must be a number, or two ends such as (-3, 3), not {span!r}.")
    return low, high
