"""Nothing is lost or rescaled in silence, and a refusal names its true cause."""

import gzip
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from vpnb import Config, InputError, load_dataset, train

RAMP = np.linspace(0, 1, 32 * 32).reshape(32, 32)


@pytest.fixture
def folder():
    (path := Path("pictures")).mkdir()
    return path.absolute()


@pytest.fixture
def said_each_time(capfd):
    def load(path):
        said = []
        for _ in range(2):  # the second time from the cache
            load_dataset(path, size=32)
            said.append(
                "\n".join(
                    line for line in capfd.readouterr().err.splitlines() if "Decod" not in line
                )
            )
        assert said[0].strip() == said[1].strip()
        return said[1]

    return load


@pytest.mark.parametrize("kind", ["tif", "gif", "webp", "png"])
def test_other_pages_and_frames_are_mentioned(folder, said_each_time, kind):
    first, *rest = (Image.new("L", (32, 32), level) for level in (0, 99, 200))
    first.save(folder / f"stack.{kind}", save_all=True, append_images=rest)
    assert "In 1 of 1 picture, only the first page or frame" in said_each_time(folder)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(33000, 36800, "u2"), (0, 4095, "u2"), (0, 65535, "u2"), (0, 0.01, "f4"), (0, 1, "f4")],
)
def test_deep_pictures_keep_their_levels_and_share_one_scale(folder, low, high, dtype):
    shares = np.stack([RAMP, RAMP / 2])
    levels = (low + (high - low) * shares).astype(dtype)
    for number, picture in enumerate(levels):
        Image.fromarray(picture).save(folder / f"{number}.tif")
    np.save("a.npy", levels)
    for path in (folder, "a.npy"):
        images = load_dataset(path, size=32).images(slice(None))
        np.testing.assert_allclose(images[:, 0], shares, atol=0.6 / 255)


def test_a_dark_picture_among_bright_ones_stays_dark_and_is_mentioned(folder, said_each_time):
    for name, top in {"a": 65535, "b": 4095}.items():
        Image.fromarray((top * RAMP).astype(np.uint16)).save(folder / f"{name}.tif")
    assert "In 1 of 2 pictures, fewer than 64 grey levels" in said_each_time(folder)
    assert (255 * load_dataset(folder, size=32).images(1)).max().round() == 16


@pytest.mark.parametrize("shape", [(8, 8, 3, 5), (8, 8, 1, 5), (8, 8, 5)])
def test_matlabs_pictures_are_upright(shape):
    pictures = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file.create_dataset("images", data=pictures.T).attrs["MATLAB_class"] = np.bytes_("uint8")
    images = 255 * load_dataset("a.mat", size=8).images(slice(None))
    assert images.round().permute(2, 3, 1, 0).reshape(shape).tolist() == pictures.tolist()


def test_what_matlab_saved_in_another_way_gets_its_cause():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file.create_dataset("images", (8, 8, 20), "u1").attrs["MATLAB_class"] = np.bytes_("uint8")
    savemat("old.mat", {"images": np.zeros((8, 8, 20))})
    for path, cause in {"a.mat": r"in MATLAB its size is \(20, 8, 8\)", "old.mat": "-v7.3"}.items():
        with pytest.raises(InputError, match=cause):
            load_dataset(path)


def test_floating_point_pictures_share_one_scale(folder, said_each_time):
    for name, top in {"a": 255, "b": 10, "c": 1}.items():
        Image.fromarray((top * RAMP).astype(np.float32)).save(folder / f"{name}.tif")
    assert "with 255 as white" in said_each_time(folder)
    brightest = 255 * load_dataset(folder, size=32).images(slice(None)).amax((1, 2, 3))
    assert brightest.round().tolist() == [255, 10, 1]


def test_cropping_enlarging_transparency_and_what_is_left_out_are_mentioned(folder, said_each_time):
    Image.new("RGBA", (20, 10)).save(folder / "a.png")
    Image.fromarray((10**6 * RAMP).astype(np.int32)).save(folder / "deep.tif")
    (folder / "film.mov").write_bytes(b"moov")
    said = said_each_time(folder)
    for words in (
        "the middle is used",
        "enlarged",
        "laid on white",
        "Passed over: 1 file",
        "beyond 0 to 65535",
    ):
        assert words in said
    np.savez("a.npz", x_train=np.zeros((2, 32, 32)), x_test=np.zeros((2, 32, 32)))
    assert "x_train is read, and not x_test" in said_each_time("a.npz")


def test_a_sound_file_in_another_format_is_not_called_damaged(folder):
    Path("idx.gz").write_bytes(gzip.compress(bytes([0, 0, 8, 3]) + os.urandom(2000)))
    (folder / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    Image.new("RGB", (8, 8)).save(folder / "a.tga")
    Image.new("L", (8, 8)).save("stack.tif", save_all=True, append_images=[Image.new("L", (8, 8))])
    for path, cause in {
        "idx.gz": "not one that vpnb reads",
        folder: "not one that",
        "stack.tif": "pages",
    }.items():
        with pytest.raises(InputError, match=cause) as refusal:
            load_dataset(path)
        assert "damaged" not in str(refusal.value).replace(str(folder), "")


@pytest.mark.usefixtures("small")
def test_an_official_file_is_known_by_its_path(write_official, tmp_path):
    images = write_official("3dshapes", path := tmp_path / "anywhere/3dshapes.h5")
    data = load_dataset(path)
    assert (data.source, data.factor_sizes) == ("official", (2,) * 6)
    np.testing.assert_allclose(data.images(slice(None)), images, atol=1e-6)
    assert not load_dataset(path, source="user").factor_sizes
    config = Config(dataset=path, budget="smoke", steps=2, size=8)
    assert [*train(config).scores] == ["vp", "factorvae", "mig"]
    assert train(config).load_data().factor_names


def test_folders_that_are_nested_too_deeply_are_refused(folder):
    folder.joinpath(*"d" * 102).mkdir(parents=True)
    with pytest.raises(
        InputError, match="pictures has folders nested deeper than the limit of 100"
    ):
        load_dataset(folder)


@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(bytes(p.stat().st_size))])
def test_a_damaged_cache_is_made_again(photos, tmp_path, damage):
    (photos(2) / "labels.csv").write_text("file,n\n001.png,7\n000.png,4")
    before = load_dataset("./photos").images(slice(None))
    damage(*(tmp_path / "cache").rglob("about.json"))
    data = load_dataset("./photos")
    assert (data.labels["n"].tolist(), data.images(slice(None)).equal(before)) == ([4, 7], True)
