import numpy as np
import torch

from vpnb.plots import pictures, traversals


def generator(codes):
    """Latent 0 does a little, 1 nothing, 2 much and 3 some; the last column is a category."""
    brightness = 0.5 + codes @ torch.tensor([0.02, 0, 0.2, 0.1, 0.1])
    return brightness[:, None, None, None].expand(-1, 1, 8, 8)


SHARES = np.array([[0.01, 0.02], [0.9, 0], [0.1, 0.8], [0.5, 0.4], [0.6, 0]])
CODES = torch.tensor([[-1.0, -1, -1, -1, 0], [1, 1, 1, 1, 1]])
ROWS = traversals.rank_rows(generator, CODES, SHARES, ("hue", "size"), categories=3)


def test_rows_are_ordered_by_effect_and_named_only_as_far_as_is_true():
    assert [(row.column, row.title, row.note) for row in ROWS] == [
        (2, "size", "latent 2, 80%"),
        (3, "hue + size", "latent 3, 50% + 40%"),
        (4, "hue", "category, 60%"),
        (0, "no one factor", "latent 0"),
        (1, "unused", "latent 1"),
    ]


def test_the_grid_shows_each_sweep_from_left_to_right():
    picture = np.array(traversals.grid(generator, torch.zeros(5), ROWS))
    pitch = pictures.TILE + pictures.GAP
    centres = picture.shape[1] - pictures.MARGIN - pitch // 2 - pitch * np.arange(10)[::-1]
    first_row = picture[pictures.MARGIN + pitch // 2, centres, 0]
    assert np.allclose(first_row, 255 * np.linspace(0.1, 0.9, 10), atol=0.51)


def test_the_animation_goes_there_and_back():
    frames = traversals.animation(generator, torch.zeros(2, 5), ROWS, frames=5)
    assert len(frames) == 8
    assert frames[1] == frames[-1] != frames[0]
