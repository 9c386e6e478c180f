"""Folders, archives and arrays of the user's own, and their cache."""

import gzip
import io
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from PIL import Image

from vpnb import InputError, load_dataset
from vpnb.data import members, pictures

IMAGES = np.random.default_rng(0).integers(256, size=(12, 8, 8, 3), dtype=np.uint8)


def reds(path):
    return (255 * load_dataset(path, size=8).images(slice(None))[:, 0, 0, 0]).round().tolist()


@pytest.fixture
def decodes(monkeypatch):
    calls, read = [], pictures.read_picture
    monkeypatch.setattr(pictures, "read_picture", lambda *a: calls.append(1) or read(*a))
    return calls


@pytest.mark.parametrize("kind", ["folder", "zip", "tar", "gztar", "bztar", "xztar"])
def test_a_tree_and_its_archives_give_the_same_rows(photos, capfd, kind):
    tree = photos(2, "tree/b").parent
    picture = photos(3, "tree/a é/deep") / "000.png"
    for litter in ("__MACOSX/._0.png", ".ipynb_checkpoints/0.png", ".0.png", "Thumbs.db"):
        (tree / litter).parent.mkdir(exist_ok=True)
        shutil.copy(picture, tree / litter)
    for note in ("README", "notes.txt", "film.mov"):
        (tree / note).write_text("a note")
    path = tree if kind == "folder" else Path(shutil.make_archive("a", kind, tree)).rename("a.dat")
    assert reds(path) == [0, 1, 2, 0, 1]
    data = load_dataset(path, size=8)
    assert (data.source, data.shape) == ("user", (3, 8, 8))
    assert data.fingerprint == load_dataset(tree, size=8).fingerprint
    assert "Skipped" not in capfd.readouterr().err


def test_links_are_followed_once_and_runs_are_left_out(photos):
    folder = photos(2)
    (folder / "loop").symlink_to(folder)
    (folder / "more").symlink_to(photos(1, "elsewhere"))
    (photos(5, "photos/runs/one") / ".lock").touch()
    (folder / "runs/one/config.json").touch()
    (folder / "more/.lock").touch()
    os.mkfifo(folder / "pipe.png")
    assert reds(folder) == [0, 1, 0]


def test_unreadable_pictures_are_listed_each_time(photos, capfd):
    folder = photos(3)
    (folder / "001.png").write_bytes((folder / "001.png").read_bytes()[:50])
    (folder / "empty.JPG").touch()
    (folder / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (folder / "gone.png").symlink_to("nowhere")
    for _ in range(2):
        assert reds(folder) == [0, 2]
        said = capfd.readouterr().err
        assert "Skipped 4 unreadable pictures" in said
        assert all(name in said for name in ("001.png", "empty.JPG", "phone.heic", "gone.png"))


def test_the_paths_in_an_archive_are_never_written(photos, tmp_path):
    picture, names = photos(1) / "000.png", ["../../../../out.png", str(tmp_path / "out.png")]
    with zipfile.ZipFile("a.zip", "w") as zipped, tarfile.open("a.tar", "w") as tar:
        for name in names:
            zipped.writestr(name, picture.read_bytes())
            tar.add(picture, name)
    assert reds("a.zip") == reds("a.tar") == [0, 0]
    assert not list(tmp_path.parent.rglob("out.png"))


def save(kind, **arrays):
    if kind == "npy":
        np.save("a.npy", *arrays.values())
    elif kind == "npz":
        np.savez_compressed("a.npz", **arrays)
    else:
        with h5py.File("a.h5", "w") as file:
            file.update(arrays)
    return f"a.{kind}"


@pytest.mark.parametrize("kind", ["npy", "npz", "h5"])
@pytest.mark.parametrize(
    ("array", "meant"),
    [
        (IMAGES, IMAGES),
        (IMAGES.transpose(0, 3, 1, 2) / 255, IMAGES),
        (np.asfortranarray(IMAGES.astype(">f4")), IMAGES),
        (257 * IMAGES.astype(np.uint16), IMAGES),
        (np.pad(IMAGES, [(0, 0)] * 3 + [(0, 1)], constant_values=255), IMAGES),
        (IMAGES[..., 0].astype(np.int64), IMAGES[..., :1]),
        (IMAGES[:, None, ..., 0], IMAGES[..., :1]),
        (IMAGES[..., :1] > 99, 255 * (IMAGES[..., :1] > 99)),
        (IMAGES[..., 0] // 128, 255 * (IMAGES[..., :1] // 128)),
    ],
)
def test_an_array_of_any_layout_and_range(kind, array, meant):
    images = load_dataset(save(kind, anything=array), size=8).images(slice(None))
    assert torch.equal((255 * images).round(), torch.tensor(meant).permute(0, 3, 1, 2).float())


def test_a_dark_image_is_scaled_as_its_array_is():
    array = np.concatenate([np.ones((600, 100, 100), np.uint8), np.full((1, 100, 100), 200)])
    assert reds(save("npy", a=array))[-2:] == [1, 200]


def test_images_are_found_beside_labels_and_a_pickle():
    class Trap:
        def __reduce__(self):
            return Path("loaded").touch, ()

    trap = np.array([Trap()])
    assert len(reds(save("npz", x_test=IMAGES[:2], x_train=IMAGES, y=np.ones(12), meta=trap))) == 12
    for kind in ("npy", "npz"):
        with pytest.raises(InputError, match="pickle"):
            load_dataset(save(kind, images=trap))
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("kind", "arrays", "cause"),
    [
        ("h5", {"y": np.ones(3), "g/z": np.ones(2)}, r"no array of images .* g/z \(2,\), y \(3,\)"),
        ("h5", {"left": IMAGES, "right": IMAGES}, "several arrays"),
        ("npy", {"a": IMAGES[0]}, r"holds uint8 \(8, 8, 3\)"),
        ("npy", {"a": IMAGES[:0]}, r"holds uint8 \(0, "),
        ("npy", {"a": np.array(3)}, r"holds int64 \(\)"),
        ("npy", {"a": IMAGES / 127.5 - 1}, "values run from -1 to 1"),
        ("npy", {"a": IMAGES.astype(int) + 1}, "values run from 1 to 256"),
        ("npz", {"a": IMAGES * np.nan}, "values run from nan"),
    ],
)
def test_an_array_that_will_not_do_gets_its_cause(kind, arrays, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(save(kind, **arrays))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n<!DOCTYPE html><title>Quota exceeded</title>", "is an HTML page"),
        (pickle.dumps([1]), "is a pickle"),
        (b"\x89PNG\r\n", "is one picture"),
        (b"7z\xbc\xaf", "7z or RAR"),
        (b"a,b\n1,2", "is not a folder, a zip"),
        (gzip.compress(b"no tar" * 200, mtime=0), "holds no tar"),
    ],
)
def test_a_file_of_another_kind_gets_its_cause(content, cause):
    Path("data.zip").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_dataset("data.zip")


def test_a_folder_without_pictures_gets_its_cause(photos):
    with pytest.raises(InputError, match="no folder or file at"):
        load_dataset("./photos")
    folder = photos(0)
    with pytest.raises(InputError, match="is an empty folder"):
        load_dataset(folder)
    (folder / "all.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"has no pictures .* It holds all\.zip"):
        load_dataset(folder)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar", "npy", "npz", "h5"])
def test_a_file_that_is_cut_off_anywhere_is_refused(photos, kind):
    packed = "tar" in kind or kind == "zip"
    path = Path(shutil.make_archive("a", kind, photos()) if packed else save(kind, images=IMAGES))
    whole = path.read_bytes()
    end = len(whole.rstrip(b"\0")) if kind == "tar" else len(whole)
    for length in {end // 7, end // 2, end - 5, *(n for n in (512, 5632, 6144, 6200) if n < end)}:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut off or damaged"):
            load_dataset(path)


def test_a_file_that_unpacks_beyond_the_limit_is_refused_by_its_headers(monkeypatch):
    header = tarfile.TarInfo("a.png")
    header.size = 2**40
    Path("a.tar").write_bytes(header.tobuf())
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("images", (10**9, 64, 64), np.uint8, chunks=(1, 64, 64))
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(10**7))
    monkeypatch.setattr(members, "ALWAYS_ALLOWED", 10**6)
    for name in ("a.tar", "a.h5", "a.zip", save("npz", images=np.zeros((999, 64, 64)))):
        with pytest.raises(InputError, match="would unpack to"):
            load_dataset(name)


def test_pictures_are_decoded_once_until_a_file_changes(photos, decodes, tmp_path):
    folder = photos(3)
    with ThreadPoolExecutor(2) as pool:
        assert [*pool.map(reds, [folder] * 2)] == [[0, 1, 2]] * 2
    (folder / "notes.md").write_text("no picture")
    assert (reds(folder), len(decodes)) == ([0, 1, 2], 3)

    before, buffer = (folder / "001.png").stat(), io.BytesIO()
    Image.new("RGB", (16, 16), (9, 100, 200)).save(buffer, "png")
    (folder / "001.png").write_bytes(buffer.getvalue().ljust(before.st_size))
    os.utime(folder / "001.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reds(folder) == [0, 9, 2]
    (folder / "000.png").rename(folder / "003.png")
    assert reds(folder) == [9, 2, 0]
    (rows,) = (tmp_path / "cache").rglob("rows")
    rows.write_bytes(b"cut")
    assert reds(folder) == [9, 2, 0]


def test_a_kill_while_decoding_leaves_nothing_behind(photos, tmp_path):
    folder = photos(40)
    script = (
        "import os, sys, vpnb.data.pictures as p, pathlib\n"
        "read, pid = p.read_picture, os.getpid()\n"
        "p.read_picture = lambda f, *a: os.kill(pid, 9) if '030' in f.name else read(f, *a)\n"
        "p.decoded(pathlib.Path(sys.argv[1]), 8, p.Layout())"
    )
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == -9
    assert list((tmp_path / "cache").rglob("*.partial"))
    assert reds(folder) == list(range(40))
    assert not list((tmp_path / "cache").rglob("*.partial"))
