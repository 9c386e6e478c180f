"""Draws a run's figures: one for each concept, an animation, and an overview."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from vpnb.data import celeba
from vpnb.data.dataset import Dataset
from vpnb.errors import choose
from vpnb.figures import concepts
from vpnb.figures.matching import Match, match, owners_of
from vpnb.files import write_bytes
from vpnb.metrics.codes import encode_rows
from vpnb.metrics.naming import labelled_rows
from vpnb.plots import pictures, traversals
from vpnb.plots.plate import plate
from vpnb.plots.traversals import REACH, Row
from vpnb.randomness import seeded

TITLES = {"infogan": "InfoGAN", "vpgan_flat": "VPGAN-flat", "vpgan": "VPGAN-hierarchical"}
STEMS = {"infogan": "InfoGAN", "vpgan_flat": "VPGAN_flat", "vpgan": "VPGAN_hier"}
SAMPLES, VALUES = 4, torch.linspace(-REACH, REACH, 10)


def draw_figures(
    run: Any, model: str, data: Dataset, folder: Path, choices: Mapping[str, int]
) -> tuple[dict[str, Match], Image.Image]:
    """Save the figures, and return each file's match and the overview.

    `run` has `generate`, `encode`, `sample_codes`, `latent_dim` and a `caption`. Data with nothing
    to match, such as 3D Chairs, gets a figure for each latent.
    """
    faces = data.layout == celeba.LAYOUT.name
    numbers = concepts.paper_figures(model) if faces else {}
    rows = labelled_rows(data.labels, len(data))
    measures = concepts.measure(data, rows, faces)
    if wanted := [*(numbers or measures)]:
        chosen = {choose(f"figure of {model}", name, wanted): d for name, d in choices.items()}
        codes = encode_rows(run, data, rows, seed=0)[:, : run.latent_dim]
        matches = match(codes, measures, wanted, chosen)
        method = f" The match is a correlation ratio, on {len(rows):,} encoded images."
    else:
        named = owners_of(choices, run.latent_dim)
        every, method = range(run.latent_dim), ""
        matches = [Match(named.get(d, f"latent {d}"), d, None, d in named) for d in every]

    with seeded(0):
        starts = run.sample_codes(SAMPLES)
    files, shown = dict[str, Match](), []
    for found in matches:
        number, name = numbers.get(found.concept), re.sub(r"\W+", "_", found.concept)
        stem = f"fig{number:02}_" if number else ""
        stem += f"{STEMS[model]}_{name}"
        stem += f"_{len(files) + 1}" * (stem.lower() in map(str.lower, files))
        files[stem], images = found, None
        if found.latent is not None:
            images = traversals.sweep(run.generate, starts, found.latent, VALUES).transpose(0, 1)
            title = found.concept + " (weak)" * found.weak
            note = f"latent {found.latent}, {found.verdict}" if method else ""
            shown.append(Row(found.latent, VALUES, title, note, discrete=False))
        title = f"{found.concept[:1].upper()}{found.concept[1:]} of {TITLES[model]}."
        title = f"Figure {number}. {title}" if number else title
        small = f"Each row is a random sample, swept from −{REACH:g} to {REACH:g}.{method}"
        caption = f"{title} {found}" if method or found.chosen else title
        for kind, content in plate(images, caption, f"{small} {run.caption}").items():
            write_bytes(folder / f"{stem}.{kind}", content)

    frames = traversals.animation(run.generate, starts[:2], shown, frames=12)
    frames = [pictures.with_caption(frame, run.caption) for frame in frames]
    write_bytes(folder / f"{STEMS[model]}_animations.gif", pictures.gif(frames))
    return files, pictures.with_caption(
        traversals.grid(run.generate, starts[0], shown), run.caption
    )
