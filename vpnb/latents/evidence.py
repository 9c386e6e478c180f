"""How closely each latent follows each concept: a factor, a label, or a measure of the pixels.

The strength is the correlation ratio η, with η² = Var E[z | concept] / Var z, less what chance
gives with so many classes (Kelley's ε²). Unlike a correlation it suits unordered classes, and hues.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from vpnb.data.dataset import CELEBA, Dataset
from vpnb.generator.adapter import Generator
from vpnb.metrics.codes import BATCH, Codes

POINTS = 4000  # images
CLASSES = 10  # a label that is a measurement is cut into so many of equal size
LEAST = 5  # images a class, on average; with fewer, nothing is claimed
IDLE = 0.15  # of the largest deviation; an encoder's noise on an idle latent may follow anything

# Plain names for some of CelebA's attributes.
ATTRIBUTES = {"fringe": "Bangs", "gender": "Male", "makeup": "Heavy_Makeup", "smile": "Smiling"}
HAIR = {"Black_Hair": 0, "Brown_Hair": 1, "Blond_Hair": 2}

Measures = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Evidence:
    """For each concept, the η of every column of the code."""

    labelled: Measures  # of the factors or labels
    measured: Measures  # of the pixels, where there is no grid of factors

    @property
    def strengths(self) -> Measures:
        return self.labelled | self.measured

    @classmethod
    def of(cls, codes: ArrayLike, labels: Measures, pixels: Measures) -> "Evidence":
        spread = np.asarray(codes).std(0)
        is_busy = spread >= IDLE * spread.max()
        pixels = {name: values for name, values in pixels.items() if name not in labels}
        labelled, measured = (
            dict(zip(measures, np.sqrt(explained(codes, measures)).T * is_busy, strict=True))
            for measures in (labels, pixels)
        )
        return cls(labelled, measured)


def gather_evidence(model: Any, data: Dataset) -> Evidence:
    """From a fixed sample of the data. A model without an encoder has only its own images."""
    if not getattr(model, "encodes", True):
        generator = Generator(model)
        batches = (codes := generator.codes(POINTS)).split(BATCH)
        pixels = {} if data.factor_sizes else _joined([statistics(generator(z)) for z in batches])
        return Evidence.of(codes, {}, pixels)
    rows = np.sort(np.random.default_rng(0).permutation(data.labelled_rows())[:POINTS])
    labels, pixels = data.known(rows), {}
    if not data.factor_sizes:
        blocks = np.split(rows, range(BATCH, len(rows), BATCH))
        pixels = _joined([statistics(data.images(block)) for block in blocks])
    if data.layout == CELEBA:
        labels = _of_faces(labels)
    return Evidence.of(Codes(model, data)(rows), labels, pixels)


def statistics(images: Tensor) -> dict[str, Tensor]:
    """Lighting compares the two sides of the middle half, which is the face, not the background."""
    side, brightest = images.shape[-1], images.amax(1)
    left, right = images[..., side // 4 : -side // 4, side // 4 : -side // 4].chunk(2, dim=-1)
    left, right = left.mean((1, 2, 3)), right.mean((1, 2, 3))
    return {
        "brightness": images.mean((1, 2, 3)),
        "saturation": ((brightest - images.amin(1)) / brightest.clamp(min=0.1)).mean((1, 2)),
        "lighting": (right - left) / (right + left + 1e-6),
    }


def _joined(batches: list[dict[str, Tensor]]) -> Measures:
    return {name: torch.cat([batch[name] for batch in batches]).numpy() for name in batches[0]}


def _of_faces(labels: Measures) -> Measures:
    """A few plain concepts take the place of the 40 attributes, many of which say the same."""
    found = {
        name: values for name, values in labels.items() if {*values[np.isfinite(values)]} - {-1, 1}
    }
    found |= {name: labels[column] for name, column in ATTRIBUTES.items() if column in labels}
    if shades := {column: shade for column, shade in HAIR.items() if column in labels}:
        has_shade = [labels[column] > 0 for column in shades]
        found["hair colour"] = np.select(has_shade, [*shades.values()], np.nan)
    return found


def explained(codes: ArrayLike, labels: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
    """ε² (K, F), from 0 to 1, of codes (N, K) and F labels (N,) that are NaN where unknown."""
    codes = np.asarray(codes, np.float64)
    columns = [_explained(codes, np.asarray(label, np.float64)) for label in labels.values()]
    return np.reshape(columns, (len(labels), codes.shape[1])).T


def _explained(codes: NDArray[np.float64], label: NDArray[np.float64]) -> NDArray[np.float64]:
    codes, label = codes[np.isfinite(label)], label[np.isfinite(label)]
    values = np.unique(label)
    if len(values) < 2:
        return np.zeros(codes.shape[1])
    few = len(values) <= CLASSES or ((values % 1 == 0).all() and LEAST * len(values) <= len(label))
    cut = label if few else np.digitize(label, np.quantile(label, np.arange(1, CLASSES) / CLASSES))
    _, classes, counts = np.unique(cut, return_inverse=True, return_counts=True)
    if len(counts) < 2 or len(label) < LEAST * len(counts):
        return np.zeros(codes.shape[1])
    means = np.stack([np.bincount(classes, code) / counts for code in codes.T], axis=1)
    within = np.square(codes - means[classes]).sum(0) / (len(label) - len(counts))
    overall = codes.var(0, ddof=1)
    unexplained = np.divide(within, overall, out=np.ones_like(within), where=overall > 1e-12)
    return (1 - unexplained).clip(min=0)
