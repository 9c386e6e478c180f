import numpy as np
import pytest
import torch
from sklearn.metrics import mutual_info_score

from vpnb import InputError, factorvae_score, mig
from vpnb.data.dataset import Dataset
from vpnb.metrics.mig import information

SIZES = (4, 5, 8)


def read(rows):
    """Each "image" is its row's factors, in three channels of one pixel."""
    return np.stack(np.unravel_index(rows, SIZES), axis=1).astype(np.uint8)[:, :, None, None]


DATA = Dataset("grid", "rendered", (3, 1, 1), 160, read, ("a", "b", "c"), SIZES)


def truth(images):
    return (255 * images.flatten(1)).round()


def test_the_true_factors_score_one_whatever_their_order_scale_and_dead_company():
    def shuffled(images):
        codes = truth(images)[:, [2, 0, 1]] * torch.tensor([0.1, -30, 1])
        return np.pad(codes.numpy(), ((0, 0), (1, 1)))

    for encoder in (truth, shuffled):
        assert factorvae_score(encoder, DATA).value == 1
        assert mig(encoder, DATA).value == pytest.approx(1, abs=0.01)


def test_noise_scores_chance():
    rng, data = torch.Generator().manual_seed(0), DATA
    data = Dataset(
        "wide",
        "rendered",
        (3, 1, 1),
        10**6,
        lambda rows: read(0 * rows),
        ("a", "b", "c"),
        (100,) * 3,
    )

    def noise(images):
        return torch.randn(len(images), 5, generator=rng)

    assert factorvae_score(noise, data, votes=2000).value == pytest.approx(1 / 3, abs=0.05)
    assert mig(noise, data).value < 0.01


def test_an_encoder_with_no_active_latent_scores_zero():
    assert factorvae_score(lambda images: 0.01 * truth(images), DATA, votes=10).value == 0


def test_one_latent_serves_one_factor_and_a_twin_closes_its_gap():
    assert mig(lambda x: truth(x)[:, :1], DATA).value == pytest.approx(1 / 3, abs=0.01)
    assert mig(lambda x: truth(x)[:, [0, 0, 1, 2]], DATA).value == pytest.approx(2 / 3, abs=0.01)
    two = factorvae_score(lambda x: truth(x)[:, :2], DATA, votes=2000)
    assert two.value == pytest.approx(2 / 3, abs=0.05)
    assert two.protocol["name"] == "disentanglement_lib, shortened"


def test_information_agrees_with_scikit_learn():
    factors = DATA.factors(np.random.default_rng(3).integers(160, size=500))
    expected = [mutual_info_score(factors.sum(1), f) / mutual_info_score(f, f) for f in factors.T]
    shares = information(lambda x: truth(x).sum(1, keepdim=True), DATA, points=500, seed=3)
    assert shares[0] == pytest.approx(expected)


@pytest.mark.parametrize("metric", [factorvae_score, mig])
@pytest.mark.parametrize(
    ("encoder", "cause"),
    [
        (lambda x: x, "must return codes"),
        (lambda x: (x, x), "tuple"),
        (lambda x: truth(x) / 0, "NaN"),
    ],
)
def test_bad_codes_are_named(metric, encoder, cause):
    with pytest.raises(InputError, match=cause):
        metric(encoder, DATA)
