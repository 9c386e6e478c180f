"""Writes a generator's pairs as a pair folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.errors import InputError, check_count, choose, subset
from vpnb.files import LOCK, atomic, sole_writer, writing
from vpnb.generator.adapter import Generator
from vpnb.score.pair_folder import LABELS, NAME, UNFINISHED
from vpnb.score.pairs import generate_pairs
from vpnb.state import computation

JPEG_QUALITY = 75


@computation()
def write_pairs(
    generator: Any,
    folder: str | os.PathLike[str],
    latent_dim: int | None = None,
    *,
    pairs: int = 10_000,
    format: str = "jpg",
    latents: Iterable[int] | None = None,
    **options: Any,
) -> Path:
    """Write the pairs of the authors' protocols, with one-hot labels, and return the folder.

    The `format` is `jpg`, which the authors' tool reads, or `png`, which loses nothing. The other
    keywords are `vp_score`'s.
    """
    check_count("pairs", pairs)
    suffix = choose("format", str(format).lower().replace("jpeg", "jpg"), ("jpg", "png"))
    folder = Path(folder).expanduser()
    generate = Generator(generator, latent_dim, **options)
    generate.take_authors_prior()
    made = generate_pairs(generate, pairs, subset("latents", latents, generate.sampling.ways))
    with _claimed(folder), progress.bar("Pairs", pairs, "pair", delay=3) as bar:
        for number, pair in enumerate(pair for batch in made.batches for pair in batch.images):
            with writing(path := folder / f"pair_{number:06d}.{suffix}"):
                _picture(pair).save(path, quality=JPEG_QUALITY)
            bar.update()
        with atomic(folder / LABELS) as file:  # last, so that a folder with labels is whole
            np.save(file, F.one_hot(made.labels, made.latent_dim).float().numpy())
    return folder


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Be a folder's only writer. A mark tells the pairs of a killed writer from anyone else's."""

    def clear() -> None:
        if (folder / UNFINISHED).exists() and not (folder / LABELS).exists():
            for name in filter(NAME.fullmatch, os.listdir(folder)):
                (folder / name).unlink()
        (folder / UNFINISHED).unlink(missing_ok=True)

    with sole_writer(folder, "Wait for it, or choose another folder."):
        try:
            with writing(folder):
                clear()
                if any(NAME.fullmatch(name) or name == LABELS for name in os.listdir(folder)):
                    raise InputError(f"{folder} holds pairs already. Choose another, or empty it.")
                (folder / UNFINISHED).touch()
            yield
        finally:
            clear()
            with suppress(OSError):  # Windows removes it itself, and only later
                (folder / LOCK).unlink()


def _picture(pair: Tensor) -> Image.Image:
    if pair.shape[1] not in (1, 3):
        raise InputError(f"A pair folder holds grey or RGB images, not {pair.shape[1]} channels.")
    return Image.fromarray(torch.cat([*pair], dim=2).permute(1, 2, 0).squeeze(2).numpy())
