"""CelebA and 3D Chairs, on trees with their structure."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from vpnb import InputError, load_dataset


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize(
    "layout",
    [
        {"images": "CelebA/Img/img_align_celeba", "tables": "CelebA/Anno", "suffix": "jpg"},
        {"images": "Img/img_align_celeba_png", "tables": "Anno"},
        {"images": "celeba/img_align_celeba", "tables": "celeba"},
        {"images": "img_align_celeba/img_align_celeba", "tables": ".", "csv": True},
    ],
    ids=["official", "png", "torchvision", "kaggle"],
)
def test_celeba_in_each_layout(celeba, layout, packed):
    home = celeba(**layout)
    if packed:
        folder = home / layout["images"].removesuffix("/img_align_celeba" * ("csv" in layout))
        shutil.make_archive(folder.with_name("img_align_celeba"), "zip", folder.parent, folder.name)
        shutil.rmtree(folder)
    data = load_dataset("CelebA")
    assert (len(data), data.shape, data.source) == (6, (3, 128, 128), "official")
    assert (255 * data.images(3) - torch.tensor([30, 100, 50])[:, None, None]).abs().max() < 4
    assert data.labels["Male"].tolist() == [-1, -1, 1, 1, -1, -1]
    assert data.landmarks["nose_x"].tolist() == [89, 90, 91, 92, 93, 94]
    np.testing.assert_allclose(data.labels["azimuth"], np.arange(6) / 40)
    np.testing.assert_allclose(data.labels["elevation"], (np.arange(6) % 4 - 4) / 40)
    by_path = load_dataset(home)
    assert (by_path.fingerprint, [*by_path.labels]) == (data.fingerprint, [*data.labels])


def test_kaggles_one_zip_holds_the_tables_too(celeba):
    home = celeba("k/img_align_celeba/img_align_celeba", "k", csv=True)
    shutil.make_archive(home / "archive", "zip", home / "k")
    for name in ("celeba", home / "archive.zip"):
        assert load_dataset(name, size=8).labels["Bangs"].tolist() == [-1, 1] * 3


def test_labels_stay_with_their_faces_when_one_is_unreadable(celeba, capfd):
    Image.new("RGB", (409, 687)).save(celeba() / "celeba/img_align_celeba/000002.png")
    assert load_dataset("celeba").landmarks["nose_x"].tolist() == [89, 91, 92, 93, 94]
    said = capfd.readouterr().err
    assert "nor an aligned 178 × 218" in said
    assert "5 pictures, of the 202,599" in said


def test_celeba_says_what_is_missing_or_damaged(celeba):
    with pytest.raises(InputError, match=r"Get img_align_celeba.zip from https.* Put them in"):
        load_dataset("celeba")
    home = celeba(tables=None)
    assert not load_dataset("celeba").labels
    (home / "celeba/list_attr_celeba.txt").write_text("<html lang=en>\n<p>Quota exceeded</p>")
    with pytest.raises(InputError, match="not CelebA's table"):
        load_dataset("celeba")


@pytest.mark.parametrize(("frame", "side"), [((89, 109), 64), ((356, 436), 256), ((64, 78), 46)])
@pytest.mark.parametrize("images", ["celeba/img_align_celeba", "celeba", "celeba/celebA"])
def test_any_part_of_celeba_at_any_size_gets_the_papers_crop(celeba, frame, side, images):
    home = celeba(images, count=9)
    (home / "celeba/list_landmarks_align_celeba.txt").unlink()
    table = home / "celeba/list_attr_celeba.txt"
    table.write_text(table.read_text().replace("9", "202599", 1))
    for path in (home / images).glob("*.png"):
        Image.open(path).resize(frame, Image.Resampling.NEAREST).save(path)
        if path.stem not in ("000002", "000003", "000007"):
            path.unlink()
    for name in ("celeba", home / images):
        data = load_dataset(name, size=side)
        assert f"(3 CelebA faces of {side} px)" in str(data)
        assert (255 * data.images(2)[0, :, 1:-1, 1:-1]).round().unique().tolist() == [50, 60, 100]
        assert data.labels["Male"].tolist() == [-1, 1, 1]
        assert "azimuth" not in data.labels


def test_square_faces_are_taken_as_they_are_and_missing_rows_are_mentioned(celeba, capfd):
    folder = celeba(count=2) / "celeba/img_align_celeba"
    for number in (1, 2, 3):
        Image.new("RGB", (40, 40), "magenta").save(folder / f"{number:06}.png")
    for _ in range(2):
        data, said = load_dataset("celeba", size=40), capfd.readouterr().err
        assert "In 3 of 3 pictures, the face is square already" in said
        assert "has no row for 1 of the 3 faces" in said
    assert data.images(0)[0, :, 0, 0].tolist() == [1, 0, 1]


@pytest.fixture
def chairs(tmp_path):
    for i in range(4):
        (folder := tmp_path / f"data/rendered_chairs/{i // 2}abc/renders").mkdir(
            exist_ok=True, parents=True
        )
        picture = Image.new("RGB", (600, 600), "white")
        picture.paste((i, 0, 99), (100, 100, 500, 500))
        picture.save(folder / f"image_00{i % 2}_p020_t000_r096.png")
    (tmp_path / "data/rendered_chairs/all_chair_names.mat").write_text("MATLAB")
    return tmp_path / "data"


def check_chairs():
    data = load_dataset("3D Chairs")
    assert (data.shape, data.source) == ((3, 64, 64), "official")
    assert (255 * data.images(slice(None))[:, 0].amax((1, 2))).round().tolist() == [0, 1, 2, 3]


def test_chairs_from_a_folder_or_a_tar(chairs, monkeypatch):
    with pytest.raises(InputError, match=r"rendered_chairs\.tar is not here"):
        load_dataset("3dchairs")
    monkeypatch.setenv("VPNB_DATA", str(chairs))
    check_chairs()
    shutil.make_archive(chairs / "rendered_chairs", "tar", chairs, "rendered_chairs")
    shutil.rmtree(chairs / "rendered_chairs")
    check_chairs()


def test_chairs_by_download_after_one_that_was_cut_off(chairs, server):
    Path(shutil.make_archive(server.folder / "rendered_chairs", "tar", chairs))
    server.cut_after = 3000
    with pytest.raises(InputError, match="cut off"):
        load_dataset("3dchairs")
    server.cut_after = -1
    check_chairs()
    check_chairs()
    assert server.downloads == 2


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("public", ["celeba", "img_align_celeba", "rendered_chairs/a/renders"])
def test_a_public_data_set_does_not_hide_the_pictures_beside_it(public, packed):
    for name in (public, "mine"):
        Path("all", name).mkdir(parents=True)
        for i in range(1, 6):
            Image.new("RGB", (178, 218)).save(f"all/{name}/{i:06}.jpg")
    data = load_dataset(shutil.make_archive("a", "zip", "all") if packed else "./all", size=8)
    assert (len(data), data.layout, len(set(data.labels["class"]))) == (10, None, 2)


def test_celeba_is_whole_when_it_is_split_and_beside_a_stray_picture(celeba, capfd):
    home = celeba("celeba/train") / "celeba"
    (home / "test").mkdir()
    (home / "train/000001.png").rename(home / "test/000001.png")
    Image.new("RGB", (8, 8)).save(home / "teaser.png")
    data = load_dataset(home, size=8)
    assert (len(data), data.layout, "Male" in data.labels) == (6, "CelebA", True)
    assert "Not part of CelebA: teaser.png" in capfd.readouterr().err
