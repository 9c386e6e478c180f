"""Reads pair folders in the authors' format.

`pair_000000.jpg` and so on hold x₁ and x₂ side by side, and row n of `labels.npy` says which latent
changed in pair n.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from torch import Tensor

from vpnb.data.decode import on_white
from vpnb.errors import InputError, check_count, subset
from vpnb.generator.prior import BATCH
from vpnb.paths import locate
from vpnb.score.pairs import Batch, Pairs
from vpnb.words import listing

LABELS, UNFINISHED = "labels.npy", ".unfinished"
NAME = re.compile(r"pair_(\d+)\.(jpe?g|png)", re.IGNORECASE)


def is_pair_folder(source: object) -> bool:
    """Whether it is a path, and not that of a run."""
    if not isinstance(source, str | os.PathLike):
        return False
    folder = locate(source) if not os.path.exists(source) else Path(source)
    return (folder / LABELS).exists() or not (folder / "config.json").exists()


def read_pairs(
    path: str | os.PathLike[str],
    count: int | None = None,
    latent_dim: int | None = None,
    latents: Iterable[int] | None = None,
    workers: int = 4,
) -> Pairs:
    """The first `count` pairs of a folder, or all. Its listing and labels are checked at once."""
    folder = Path(path).expanduser()
    files = _listing(folder)
    labels, width = _labels(folder / LABELS)
    missing = [f"pair_{n:06d}" for n in range(len(labels)) if n not in files]
    if missing or len(files) != len(labels):
        extra = [files[n].name for n in sorted(files) if n >= len(labels)]
        causes = [
            f" {what}: {listing(names)}."
            for what, names in (("Missing", missing), ("Without a label", extra))
            if names
        ]
        raise InputError(
            f"{folder} has {len(files):,} pairs and {len(labels):,} labels, which must match, "
            f"numbered from 0.{''.join(causes)}"
        )
    if latent_dim is not None:
        check_count("The number of latents", latent_dim)
        if (highest := int(labels.max())) >= latent_dim:
            raise InputError(
                f"{folder / LABELS} names latent {highest}, so there are more than the "
                f"{latent_dim} that you gave. Leave that number out: the labels tell it."
            )
    rows = torch.isin(labels, torch.tensor(subset("latents", latents, width))).nonzero()[:, 0]
    if count is not None:
        check_count("pairs", count)
        if count > len(rows):
            raise InputError(f"pairs is {count:,}, but {folder} has only {len(rows):,} to score.")
    chosen = [files[row] for row in rows[:count].tolist()]
    return Pairs(labels[rows[:count]], width, _batches(chosen, workers), {"source": str(path)})


def _listing(folder: Path) -> dict[int, Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"Cannot open the pair folder {folder}: {error.strerror}.") from error
    files: dict[int, Path] = {}
    for match in filter(None, map(NAME.fullmatch, names)):
        if (other := files.setdefault(int(match[1]), folder / match[0]).name) != match[0]:
            raise InputError(f"{folder} has both {other} and {match[0]}. Remove one of them.")
    if not files:
        raise InputError(f"{folder} has no pairs, such as pair_000000.jpg or .png.")
    if UNFINISHED in names and LABELS not in names:
        raise InputError(f"The pairs in {folder} were not all written. Run write_pairs again.")
    return files


def _labels(path: Path) -> tuple[Tensor, int]:
    """Each pair's latent, and the number of latents, from Δz, one-hot rows or class numbers."""
    forms = "It must hold Δz or one-hot rows (N, K), or class numbers (N,), saved by numpy.save."
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path}: {cause}. {forms}") from error
    if array.dtype.kind not in "buif" or array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{path} holds {array.dtype} of shape {array.shape}. {forms}")
    rows = array.astype(np.float64).reshape(len(array), -1)
    if numbers := rows.shape[1] == 1:
        classes = rows[:, 0]
        bad = (classes < 0) | (classes >= 2**20) | (classes != classes.round())
    else:
        classes, bad = np.abs(rows).argmax(1), ~np.isfinite(rows).all(1) | ~rows.any(1)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(f"Row {row} of {path} names no latent: {array[row]}. {forms}")
    return torch.from_numpy(classes).long(), int(classes.max()) + 1 if numbers else rows.shape[1]


def _batches(files: list[Path], workers: int) -> Iterator[Batch]:
    size = _read(files[0])[0].shape[2:]
    with ThreadPoolExecutor(max(1, workers)) as pool:
        for start in range(0, len(files), BATCH):
            part = files[start : start + BATCH]
            images, artefacts = zip(*pool.map(_read, part), strict=True)
            for path, pair in zip(part, images, strict=True):
                if pair.shape[2:] != size:
                    raise InputError(
                        f"The images in {path} are {pair.shape[3]} × {pair.shape[2]} pixels, and "
                        f"those in {files[0].name} are {size[1]} × {size[0]}. They must all agree."
                    )
            yield Batch(torch.from_numpy(np.stack(images)), torch.from_numpy(np.stack(artefacts)))


def _read(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """A pair (2, 3, H, W), and the difference (3, H, W) that its compression accounts for."""
    try:
        with Image.open(path) as picture:
            pixels = np.array(on_white(picture))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read {path} as a picture: {error}") from error
    if pixels.shape[1] % 2:
        raise InputError(f"{path} is {pixels.shape[1]} pixels wide, so it is not two equal images.")
    pair = np.stack(np.hsplit(pixels, 2))
    artefacts = np.zeros(pair.shape[1:], np.float32)
    if isinstance(picture, JpegImageFile):
        artefacts = _artefacts(pair[0], picture)
    return pair.transpose(0, 3, 1, 2), artefacts.transpose(2, 0, 1)


def _artefacts(image: NDArray[np.uint8], original: JpegImageFile) -> NDArray[np.float32]:
    """JPEG makes equal halves differ, which would hide dead latents. Measure it on x₁ beside x₁."""
    buffer, twice = io.BytesIO(), Image.fromarray(np.hstack([image, image])).convert(original.mode)
    twice.save(buffer, "jpeg", qtables=original.quantization, subsampling=get_sampling(original))
    left, right = np.hsplit(np.array(on_white(Image.open(buffer)), np.float32), 2)
    return left - right
