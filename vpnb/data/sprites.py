"""Draws dSprites frames exactly: a polygon, filled even-odd by scanlines through pixel centres.

Lengths are in pixels, and y points down.
"""

import numpy as np
from numpy.typing import NDArray

SIZE = 64
SUBPIXELS = 256  # the official renderer snapped vertices to this grid


def _outlines() -> list[NDArray[np.float64]]:
    """The square, the ellipse and the heart at scale 1, each as rows u and v."""
    square = 9.6 * np.array([[-1.0, 1, 1, -1], [-1, -1, 1, 1]])
    t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ellipse = 9.6 * np.stack([1.33 * np.cos(t), np.sin(t) / 1.33])
    t = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    lobes = 13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)
    heart = np.stack([9.6 * np.sin(t) ** 3, -1.44 - 19.2 / 29 * lobes])
    return [square, ellipse, heart]


OUTLINES = _outlines()


def draw(factors: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Frames (N, 1, 64, 64) for classes (N, 5)."""
    frames = np.zeros((len(factors), SIZE), "<u8")  # a row is 64 bits, the leftmost pixel lowest
    for shape, (u, v) in enumerate(OUTLINES):
        chosen = factors[:, 0] == shape
        scale, turn, x, y = factors[chosen, 1:].T[..., None]
        scale, angle = 0.5 + 0.1 * scale, 2 * np.pi * turn / 39
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        frames[chosen] = _fill(
            np.round(SUBPIXELS * (16 + 32 * x / 31 + u * cos + v * sin)) / SUBPIXELS,
            np.round(SUBPIXELS * (16 + 32 * y / 31 - u * sin + v * cos)) / SUBPIXELS,
        )
    return 255 * np.unpackbits(frames.view(np.uint8), bitorder="little").reshape(-1, 1, SIZE, SIZE)


def _fill(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.uint64]:
    """Fill polygons with vertices (N, V): each crossing of a scanline flips the rest of the row."""
    frames = np.zeros((len(x), SIZE), np.uint64)
    below = np.floor(y + 0.5).astype(np.int64)  # the first scanline strictly below each vertex
    after = np.roll(below, -1, axis=1)
    frame, start = np.nonzero(below != after)
    counts = np.abs(after - below)[frame, start]
    frame, start = frame.repeat(counts), start.repeat(counts)
    end = (start + 1) % x.shape[1]
    nth = np.arange(len(frame)) - (counts.cumsum() - counts).repeat(counts)
    row = np.minimum(below[frame, start], below[frame, end]) + nth
    x0, x1, y0, y1 = x[frame, start], x[frame, end], y[frame, start], y[frame, end]
    column = np.ceil(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5).clip(0, SIZE)
    np.bitwise_xor.at(frames, (frame, row), ~np.uint64(0) << column.astype(np.uint64))
    return frames
