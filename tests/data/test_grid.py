import h5py
import numpy as np
import pytest
import torch

from vpnb import InputError, factor_dataset, factorvae_score, grid_dataset, load_dataset, mig
from vpnb.data.dataset import Dataset
from vpnb.data.grid import fingerprint

FACTORS = np.array(list(np.ndindex(2, 3)))
IMAGES = np.random.default_rng(0).integers(256, size=(6, 3, 8, 10), dtype=np.uint8)
EXPECTED = torch.from_numpy(IMAGES) / 255


@pytest.mark.parametrize(
    "images",
    [
        IMAGES,
        IMAGES / 255,
        IMAGES.astype(np.float32),
        IMAGES.transpose(0, 2, 3, 1),
        EXPECTED.clone().requires_grad_(),
        list(EXPECTED),
    ],
)
def test_every_form_of_images_gives_the_same_tensors(images):
    data = grid_dataset(images, FACTORS)
    assert (data.shape, data.source, data.factor_sizes) == ((3, 8, 10), "user", (2, 3))
    assert torch.allclose(data.images(range(6)), EXPECTED)


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_binary_grey_images_run_from_black_to_white(dtype):
    data = grid_dataset((IMAGES[:, 0] > 99).astype(dtype), FACTORS)
    assert torch.equal(data.images(range(6)), (EXPECTED[:, :1] > 99.5 / 255).float())


def test_shuffled_rows_of_an_open_file_find_their_place_on_the_grid():
    order = [4, 0, 5, 2, 1, 3]
    kind, size = np.array(["cat", "dog"])[FACTORS[order, 0]], 0.5 * FACTORS[order, 1]
    with h5py.File("images.h5", "w") as file:
        file["images"] = IMAGES[order]
        data = grid_dataset(file["images"], {"kind": kind, "colour": [1] * 6, "size": size})
        assert torch.equal(data.images([5, 1, 1]), EXPECTED[[5, 1, 1]])
    assert data.factor_names == ("kind", "size")


@pytest.mark.parametrize(
    ("images", "factors", "cause"),
    [
        (IMAGES[1:], FACTORS[1:], "factor 0 = 0, factor 1 = 0 is missing"),
        (IMAGES[[*range(6), 4]], FACTORS[[*range(6), 4]], "1, factor 1 = 1 occurs 2 times"),
        (IMAGES[1:], FACTORS, "5 images, but factor 0"),
        (IMAGES, FACTORS[:, 0], r"\(6, F\)"),
        (IMAGES, 0 * FACTORS, "at least two values"),
        (IMAGES, np.where(FACTORS == 2, np.nan, FACTORS), "factor 1 has no value in row 2"),
        (IMAGES / 127.5 - 1, FACTORS, "from -1 to 1"),
        (IMAGES / 100, FACTORS, "from 0 to 2.55"),
        ((IMAGES - 127.5) / 64, FACTORS, "from -1.99 to 1.99"),
        (IMAGES[0, 0], FACTORS, r"not \(8, 10\)"),
        ("photos/", FACTORS, "not str"),
    ],
)
def test_mistakes_are_named(images, factors, cause):
    with pytest.raises(InputError, match=cause):
        grid_dataset(images, factors)


@pytest.mark.parametrize("make", [factor_dataset, grid_dataset])
def test_both_names_know_a_continuous_factor(make):
    factors = np.array([(x, y) for x in np.linspace(0, 1, 200) for y in (0, 0.5, 1)])
    data = make(factors[:, :, None, None], factors, names=["x", "y"])
    assert data.continuous == {"x"}
    for metric in (mig, factorvae_score):
        assert metric(lambda images: images.flatten(1), data).value > 0.98
    alone = make(factors[::3, :1, None, None], factors[::3, :1])
    assert mig(lambda images: images.flatten(1), alone).value > 0.98


@pytest.mark.parametrize("make", [factor_dataset, grid_dataset])
def test_a_loaded_data_set_takes_new_factors(make, photos):
    pictures = load_dataset(photos(6), size=8)
    data = make(pictures, FACTORS[::-1])
    assert (data.name, data.factor_sizes, data.origin) == ("photos", (2, 3), None)
    assert torch.equal(data.images(range(6)), pictures.images(range(6)).flip(0))


@pytest.mark.parametrize("first", [20240101, 2**60])
def test_large_numbers_stay_apart(first):
    data = factor_dataset(IMAGES, {"id": [first + i % 3 for i in range(6)]})
    assert np.unique(data.labels["id"], return_inverse=True)[1].tolist() == [0, 1, 2] * 2


def test_the_fingerprint_is_the_one_that_runs_have_recorded():
    assert fingerprint(grid_dataset(IMAGES, FACTORS[::-1])) == "ed55494fb2685031"


def test_the_fingerprint_reads_every_image_of_a_large_data_set():
    seen = []

    def read(rows):
        seen.extend(rows)
        return np.zeros((len(rows), 1, 1, 1))

    fingerprint(Dataset("large", "user", (3, 256, 256), 5000, read))
    assert seen == [*range(5000)]
