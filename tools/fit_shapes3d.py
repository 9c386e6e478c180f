"""Fits the constants of vpnb.data.raycast.Scene to official 3D Shapes frames, and prints them.

    python tools/fit_shapes3d.py frames.npz

The file holds `images` (N, 64, 64, 3) and `classes` (N, 6). One frame of each geometry is fitted,
starting from today's constants, and the error is then reported on the other frames.
"""

import sys
from dataclasses import asdict, replace

import numpy as np
from scipy.optimize import least_squares

from vpnb.data import scenes
from vpnb.data.raycast import Scene


def errors(scene: Scene, classes: np.ndarray, images: np.ndarray) -> np.ndarray:
    scenes.layers.cache_clear()
    return (scenes.draw(classes, scene).transpose(0, 2, 3, 1) - images.astype(float)).ravel()


def main(path: str) -> None:
    with np.load(path) as file:
        classes, images = file["classes"].astype(int), file["images"]
    fitted = np.zeros(len(classes), bool)
    fitted[np.unique(classes[:, 3:], axis=0, return_index=True)[1]] = True
    start = asdict(scenes.FITTED)
    del start["cube_half_side"]  # the unit of length

    def scene_of(values: np.ndarray) -> Scene:
        return replace(scenes.FITTED, **dict(zip(start, values.round(3).tolist(), strict=True)))

    best = least_squares(
        lambda values: errors(scene_of(values), classes[fitted], images[fitted]),
        list(start.values()),
        jac="3-point",
        diff_step=0.01,  # an edge must move by a good part of a ray to show
        loss="soft_l1",
        f_scale=3,
        max_nfev=8,
    )
    scene = scene_of(best.x)
    error = np.abs(errors(scene, classes[~fitted], images[~fitted])).mean()
    print(f"{scene}\nMean absolute error on the other {(~fitted).sum()} frames: {error:.2f} of 255")


if __name__ == "__main__":
    main(sys.argv[1])
