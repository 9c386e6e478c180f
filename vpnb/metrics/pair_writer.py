"""Writes a generator's pairs as a pair folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from vpnb import progress
from vpnb.devices import pick_device
from vpnb.errors import InputError, check_count, choose
from vpnb.files import atomic, writing
from vpnb.metrics.pair_folder import LABELS, NAME
from vpnb.metrics.pairs import generate_pairs
from vpnb.metrics.sampling import Prior, Walk

JPEG_QUALITY = 75


def write_pairs(
    generator: Any,
    folder: str | os.PathLike[str],
    latent_dim: int | None = None,
    *,
    pairs: int = 10_000,
    format: str = "jpg",
    seed: int = 0,
    device: str | torch.device = "auto",
    value_range: tuple[float, float] = (0, 1),
    prior: Prior | None = None,
    latents: Iterable[int] | None = None,
    directions: Any = None,
    walk: Walk | None = None,
    paths: int | None = None,
) -> Path:
    """Write the pairs that `vp_score` would score, with one-hot labels, and return the folder.

    The `format` is `jpg`, which the authors' tool reads, or `png`, which loses nothing. The other
    keywords are `vp_score`'s.
    """
    check_count("pairs", pairs)
    check_count("seed", seed, least=0)
    suffix = choose("format", str(format).lower().replace("jpeg", "jpg"), ("jpg", "png"))
    folder = Path(folder).expanduser()
    made = generate_pairs(
        generator,
        pairs,
        seed=seed,
        value_range=value_range,
        device=None if device == "auto" else pick_device(device),
        latent_dim=latent_dim,
        prior=prior,
        latents=latents,
        directions=directions,
        walk=walk,
        paths=paths,
    )
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(NAME.fullmatch(name) or name == LABELS for name in os.listdir(folder)):
            raise InputError(f"{folder} holds pairs already. Choose another folder, or empty it.")
    written: list[Path] = []
    try:
        with progress.bar("Pairs", pairs, "pair", delay=3) as bar:
            for pair in (pair for batch in made.batches for pair in batch.images):
                written.append(folder / f"pair_{len(written):06d}.{suffix}")
                with writing(written[-1]):
                    _picture(pair).save(written[-1], quality=JPEG_QUALITY)
                bar.update()
        with atomic(folder / LABELS) as file:  # last, so that a folder with labels is whole
            np.save(file, F.one_hot(made.labels, made.latent_dim).float().numpy())
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    return folder


def _picture(pair: Tensor) -> Image.Image:
    if pair.shape[1] not in (1, 3):
        raise InputError(f"A pair folder holds grey or RGB images, not {pair.shape[1]} channels.")
    return Image.fromarray(torch.cat([*pair], dim=2).permute(1, 2, 0).squeeze(2).numpy())
