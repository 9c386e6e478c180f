"""Re-renders 3D Shapes frames from ray-cast layers.

There are only 480 geometries, and a channel of any of the ten hues takes one of six levels. So a
geometry is cast once, into a layer for each surface and level, and a frame is a sum of layers.
"""

import colorsys
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vpnb.data.raycast import FLOOR, OBJECT, SKY, WALL, Scene, shade

FITTED = Scene()
SIZE = 64
RAYS = 3 * SIZE
LEVELS = np.linspace(0, 1, 6, dtype=np.float32)
HUE_LEVELS = np.rint([np.multiply(5, colorsys.hsv_to_rgb(h / 10, 1, 1)) for h in range(10)])
SKY_COLOUR = np.array([153, 226, 249], np.float32) / 255
UNIT = 32  # layers are integers, in this many parts of a grey level

# The official frames ring at edges as a Lanczos reduction does; this matrix is that reduction.
REDUCE = np.array(
    Image.fromarray(np.eye(RAYS, dtype=np.float32)).resize((RAYS, SIZE), Image.Resampling.LANCZOS)
)


def draw(factors: NDArray[np.int64], scene: Scene = FITTED) -> NDArray[np.uint8]:
    """Frames (N, 3, 64, 64) for classes (N, 6)."""
    frames = np.empty((len(factors), 3, SIZE, SIZE), np.int16)
    picks = (HUE_LEVELS[factors[:, :3]] + len(LEVELS) * np.arange(3)[:, None]).astype(int)
    for frame, geometry, (floor, wall, solid) in zip(
        frames, factors[:, 3:].tolist(), picks, strict=True
    ):
        parts = layers(scene, *geometry)
        np.add(parts[-3:], parts[floor], out=frame)
        frame += parts[wall]
        frame += parts[solid]
    return ((frames + UNIT // 2) // UNIT).clip(0, 255).astype(np.uint8)


@cache
def layers(scene: Scene, scale: int, shape: int, orientation: int) -> NDArray[np.int16]:
    """The floor, the wall and the object at each level, then the sky's channels: (21, 64, 64)."""
    surface, diffuse, gloss = shade(
        scene, shape, 0.75 + scale / 14, 30 * (orientation / 7 - 1), RAYS
    )
    lit = np.minimum(1, LEVELS[:, None] * diffuse + gloss)
    parts = [lit * (surface == part) for part in (FLOOR, WALL, OBJECT)]
    parts.append(SKY_COLOUR[:, None] * (surface == SKY))
    reduced = REDUCE @ np.concatenate(parts).reshape(-1, RAYS, RAYS) @ REDUCE.T
    return np.rint(255 * UNIT * reduced).astype(np.int16)
