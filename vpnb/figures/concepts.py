"""What a figure can be about, measured on each image: factors, labels and image statistics."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vpnb.data.dataset import Dataset

Measures = dict[str, NDArray[np.floating]]

# Figures 7 to 31 of the supplement, in order.
FIRST_FIGURE = 7
PAPER = {
    "infogan": "azimuth,brightness,fringe,gender,hair colour,lighting,saturation,smile",
    "vpgan_flat": "azimuth,brightness,fringe,gender,hair colour,makeup,saturation,smile",
    "vpgan": "azimuth,brightness,elevation,fringe,gender,hair colour,lighting,saturation,smile",
}
ATTRIBUTES = {"fringe": "Bangs", "gender": "Male", "makeup": "Heavy_Makeup", "smile": "Smiling"}
HAIR = {"Black_Hair": 0, "Brown_Hair": 1, "Blond_Hair": 2}


def paper_figures(model: str) -> dict[str, int]:
    """The number of each of a model's CelebA figures."""
    every = [(own, concept) for own, concepts in PAPER.items() for concept in concepts.split(",")]
    return {concept: n for n, (own, concept) in enumerate(every, FIRST_FIGURE) if own == model}


def measure(data: Dataset, rows: NDArray[np.int64], faces: bool) -> Measures:
    """Each concept's value in these rows."""
    if data.factor_names:
        return dict(zip(data.factor_names, data.factors(rows).T.astype(float), strict=True))
    labels: Measures = {name: values[rows] for name, values in data.labels.items()}
    if not faces:
        return labels
    found: Measures = {name: labels[name] for name in ("azimuth", "elevation") if name in labels}
    found |= {name: labels[column] for name, column in ATTRIBUTES.items() if column in labels}
    if shades := {column: shade for column, shade in HAIR.items() if column in labels}:
        found["hair colour"] = np.select(
            [labels[c] > 0 for c in shades], [*shades.values()], np.nan
        )
    batches = [
        statistics(data.images(batch)) for batch in np.split(rows, range(256, len(rows), 256))
    ]
    return found | {name: torch.cat([b[name] for b in batches]).numpy() for name in batches[0]}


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
