import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vpnb import InputError, load_dataset
from vpnb.data import scenes, sprites
from vpnb.data.dataset import resize


def test_dsprites_matches_the_official_frames_pixel_for_pixel(reference):
    frames, data = reference("dsprites_frames.npz"), load_dataset("dsprites", source="rendered")
    assert np.array_equal(data.factors(frames["index"]), frames["classes"])
    assert np.array_equal(data.images(frames["index"])[:, 0], frames["images"])


def test_3dshapes_is_close_to_the_official_frames(reference):
    frames, data = reference("shapes3d_frames.npz"), load_dataset("3dshapes", source="rendered")
    assert np.array_equal(data.factors(frames["index"]), frames["classes"])
    drawn = 255 * data.images(frames["index"]).permute(0, 2, 3, 1).numpy()
    assert np.abs(drawn - frames["images"]).mean() < 2


@given(st.integers(0, 2), st.integers(0, 5), st.integers(0, 31), st.integers(0, 31))
def test_a_full_turn_gives_the_same_sprite(shape, scale, x, y):
    first, last = sprites.draw(np.array([[shape, scale, turn, x, y] for turn in (0, 39)]))
    assert first.any()
    assert np.array_equal(first, last)


@given(st.integers(0, 5), st.integers(0, 39), st.integers(0, 31), st.integers(0, 31))
def test_a_square_has_its_area_and_centre(scale, turn, x, y):
    rows, columns = np.nonzero(sprites.draw(np.array([[0, scale, turn, x, y]]))[0, 0])
    side = 19.2 * (0.5 + 0.1 * scale)
    assert len(rows) == pytest.approx(side**2, abs=2 * side + 1)
    assert (columns.mean(), rows.mean()) == pytest.approx(
        (15.5 + 32 * x / 31, 15.5 + 32 * y / 31), abs=0.6
    )


def test_each_hue_colours_its_own_surface():
    frame = scenes.draw(np.array([[0, 5, 7, 7, 0, 7]]))[0].astype(float)
    assert frame[:, 0, 0].tolist() == [153, 226, 249]
    for (row, column), hue in {
        (62, 4): (1, 0, 0),
        (28, 4): (0, 1, 1),
        (42, 32): (0.2, 0, 1),
    }.items():
        assert frame[:, row, column] / frame[:, row, column].max() == pytest.approx(hue, abs=0.02)


def test_the_four_shapes_differ_and_grow_with_scale():
    factors = np.array([[0, 0, 4, scale, shape, 7] for shape in range(4) for scale in range(8)])
    frames = scenes.draw(factors).astype(int)
    areas = (frames[:, 1] > frames[:, 2] + 50).sum((1, 2)).reshape(4, 8)
    assert (np.diff(areas) > 0).all()
    assert len(set(areas[:, -1])) == 4


@pytest.mark.parametrize(
    ("name", "length", "channels"),
    [("3DShapes", 480_000, 3), ("shapes3d", 480_000, 3), ("dSprites", 737_280, 1)],
)
def test_auto_renders_when_offline_and_says_so(name, length, channels, capfd):
    data = load_dataset(name, size=32)
    assert (len(data), data.shape, data.source) == (length, (channels, 32, 32), "rendered")
    assert "not the official data" in str(data)
    assert "VPNB_OFFLINE" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["dsprites", "3dshapes"])
def test_rows_can_be_given_in_any_usual_way(name):
    data = load_dataset(name, source="rendered")
    images = data.images([1, 3])
    for indices in (
        np.uint8([1, 3]),
        torch.tensor([1, 3]),
        range(1, 4, 2),
        slice(1, 4, 2),
        [1 - len(data), 3],
    ):
        assert torch.equal(data.images(indices), images)
    assert data.images([]).shape == (0, *data.shape)
    with pytest.raises(InputError, match=f"no row {len(data)}"):
        data.images([len(data)])
    with pytest.raises(InputError, match="integers"):
        data.images([0.5])


@pytest.mark.parametrize("size", [8, 16, 24])
def test_resizing_averages_areas(size):
    images = torch.rand(2, 3, 32, 32)
    expected = torch.nn.functional.interpolate(images, size, mode="area")
    assert torch.allclose(resize(images, (size, size)), expected)
