import os
from dataclasses import asdict

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.generators import disc
from vpnb import InputError, vp_score, write_pairs
from vpnb.score.pair_folder import read_pairs

TINY = {"protocol": "smoke", "visible": False, "width": 0.0625}


@pytest.fixture
def folder(lamps, tmp_path):
    return write_pairs(lamps, tmp_path / "my pairs é", latent_dim=4, pairs=40, format="png")


def content(folder):
    pairs = read_pairs(folder)
    return pairs.labels.tolist(), torch.cat([batch.images for batch in pairs.batches]).tolist()


def test_the_format_is_the_authors():
    def generator(z):
        return z[:, :1, None, None].sigmoid().expand(-1, 3, 16, 32)

    folder = write_pairs(generator, "pairs", 2, pairs=10)
    assert sorted(os.listdir(folder)) == ["labels.npy", *(f"pair_{n:06d}.jpg" for n in range(10))]
    labels = np.load(folder / "labels.npy")
    assert (labels.shape, labels.sum(0).tolist()) == ((10, 2), [5, 5])
    for n, label in enumerate(labels):
        with Image.open(folder / f"pair_{n:06d}.jpg") as picture:
            assert (picture.format, picture.size) == ("JPEG", (64, 16))
            assert (picture.getpixel((0, 0)) != picture.getpixel((32, 0))) == label[0]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("options", [{}, {"latents": [0, 3], "seed": 2}])
def test_a_png_folder_scores_exactly_as_its_generator(lamps, channels, options):
    def generator(z):
        return lamps(z)[:, :channels]

    write_pairs(generator, "pairs", 4, pairs=200, format="png", **options)
    read = vp_score("pairs", seed=options.get("seed", 0), **TINY)
    made = vp_score(generator, 4, **options, **TINY)
    assert asdict(read) | {"protocol": 0} == asdict(made) | {"protocol": 0}


@pytest.mark.parametrize("size", [20, 28, 64])
@pytest.mark.parametrize("channels", [1, 3])
def test_jpeg_artefacts_do_not_hide_dead_latents(size, channels):
    def generator(z):
        images = disc(z * torch.tensor([1, 0, 1, 0, 1, 0]), size)
        return (images * torch.linspace(0.2, 1, size) ** torch.arange(3)[:, None, None])[
            :, :channels
        ]

    write_pairs(generator, "pairs", 6, pairs=120)
    assert vp_score("pairs", **TINY).dead == [1, 3, 5]
    assert vp_score("pairs", protocol="smoke").latents == [0, 2, 4]


@pytest.mark.parametrize(
    "form",
    [
        lambda hot: hot * np.linspace(-2, 3, 40)[:, None],
        lambda hot: hot.astype(bool),
        lambda hot: np.asfortranarray(hot.astype(">f2")),
        lambda hot: (-128 * hot).astype(np.int8),
        lambda hot: hot.argmax(1),
        lambda hot: hot.argmax(1)[:, None].astype(np.float32),
    ],
)
def test_every_form_of_labels_reads_the_same(folder, form):
    expected = content(folder)
    np.save(folder / "labels.npy", form(np.load(folder / "labels.npy")))
    assert content(folder) == expected


def test_names_modes_and_strays_do_not_matter(folder):
    grey = np.arange(128, dtype=np.uint8).reshape(8, 16)
    for n in range(3):
        Image.fromarray(grey).save(folder / f"pair_{n:06d}.png")
    expected = content(folder)
    Image.fromarray(grey.astype(np.uint16) * 257).save(folder / "pair_000000.png")
    Image.fromarray(grey).convert("RGBA").save(folder / "pair_000001.png")
    Image.fromarray(grey).convert("P").save(folder / "pair_000002.png")
    (folder / "pair_000003.png").rename(folder / "PAIR_3.JPEG")
    for name in ("._pair_000000.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("stray")
    assert content(folder) == expected


def test_a_folder_gives_all_its_pairs_unless_fewer_are_asked_for(folder):
    assert vp_score(folder, **TINY).protocol["pairs"] == 40
    assert vp_score(folder, pairs=30, **TINY).protocol["pairs"] == 30
    assert vp_score(folder, latents=[1, 2], **TINY).protocol["pairs"] == 20


def test_lopsided_labels_draw_a_warning(folder):
    np.save(folder / "labels.npy", np.arange(40) // 36)
    with pytest.warns(UserWarning, match="90% of the pairs"):
        vp_score(folder, **TINY)


def labels(array):
    return lambda folder: np.save(folder / "labels.npy", array)


def picture(name, size):
    return lambda folder: Image.new("RGB", size).save(folder / name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda f: (f / "pair_000007.png").unlink(),
            "39 pairs and 40 labels.*Missing: pair_000007",
        ),
        (labels(np.arange(38) % 4), "40 pairs and 38 labels.*Without a label: pair_000038.png"),
        (labels(np.arange(50) % 4), "pair_000044 and 5 more"),
        (lambda f: (f / "labels.npy").unlink(), "labels.npy: No such file"),
        (lambda f: (f / "labels.npy").write_text("0\n1\n"), "saved by numpy.save"),
        (labels(np.array([{}] * 40)), "Cannot read"),
        (labels(np.zeros((40, 2, 2))), r"shape \(40, 2, 2\)"),
        (labels(np.eye(40)[:, :39]), "Row 39 .* names no latent"),
        (labels(np.arange(40) / 2), "Row 1 "),
        (labels(np.arange(40) - 1), "Row 0 "),
        (labels(np.full(40, np.nan)), "Row 0 "),
        (lambda f: os.truncate(f / "pair_000035.png", 50), "pair_000035.png as a picture"),
        (picture("pair_000035.png", (20, 8)), "pair_000035.png are 10 × 8"),
        (picture("pair_000000.png", (17, 8)), "17 pixels wide"),
        (picture("pair_000001.jpg", (16, 8)), "both pair_000001.jpg and pair_000001.png"),
        (lambda f: f.rename("elsewhere"), "Cannot open the pair folder"),
        (lambda f: [path.unlink() for path in f.glob("pair*")], "has no pairs"),
    ],
)
def test_damage_is_named(folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=cause):
        vp_score(folder, **TINY)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": 41}, "only 40"),
        ({"latent_dim": 3}, "names latent 3"),
        ({"directions": torch.eye(4)}, "directions is for generators"),
        ({"value_range": (-1, 1)}, "value_range is for generators"),
    ],
)
def test_options_that_do_not_fit_a_folder_are_refused(folder, options, cause):
    with pytest.raises(InputError, match=cause):
        vp_score(folder, **TINY | options)


def test_writing_never_overwrites_and_a_failure_leaves_no_pairs(lamps, folder):
    expected = content(folder)
    with pytest.raises(InputError, match="holds pairs already"):
        write_pairs(lamps, folder, 4, pairs=8)
    assert content(folder) == expected
    with pytest.raises(InputError, match="NaN"):
        write_pairs(lambda z: lamps(z) / (len(z) == 32), "new", 4, pairs=40)
    assert os.listdir("new") == []
