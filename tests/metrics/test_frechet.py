import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from vpnb import InputError, frechet_distance, load_dataset, train
from vpnb.metrics.frechet import distance


def exactly(mean, deviations, rotation):
    """Points whose mean and covariance are exactly these."""
    axes = torch.cat([torch.diag(deviations), -torch.diag(deviations)])
    return mean + axes @ rotation * ((len(axes) - 1) / 2) ** 0.5


@given(st.integers(0, 99), st.integers(1, 8), st.floats(0, 1))
def test_the_closed_form_for_gaussians_holds_with_singular_covariances_too(seed, size, flat):
    rng = torch.Generator().manual_seed(seed)
    means, deviations, lots = torch.rand(3, 2, size, generator=rng, dtype=torch.float64)
    deviations = deviations * (lots > flat)
    rotation = torch.linalg.qr(torch.randn(size, size, generator=rng, dtype=torch.float64)).Q
    one, other = (exactly(m, d, rotation) for m, d in zip(means, deviations, strict=True))
    expected = float(means.diff(dim=0).square().sum() + deviations.diff(dim=0).square().sum())
    assert distance(one, other) == pytest.approx(expected, abs=1e-10)
    assert distance(one, one) == pytest.approx(0, abs=1e-10)


def test_covariances_that_do_not_commute_and_fewer_samples_than_features():
    rng = np.random.default_rng(0)
    one, other = rng.normal(size=(2, 50, 4)) @ rng.normal(size=(2, 4, 4))
    a, b = np.cov(one.T), np.cov(other.T)
    expected = np.square(one.mean(0) - other.mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b))
    into = np.linalg.qr(rng.normal(size=(200, 4))).Q.T  # 200 features keep all distances
    for x, y in ((one, other), (one @ into, other @ into)):
        assert distance(torch.tensor(x), torch.tensor(y)) == pytest.approx(expected)


@pytest.fixture
def data():
    return load_dataset("3dshapes", size=16, source="rendered")


def replay(data, spoil):
    """A generator whose code is a row of the data."""
    return {
        "generator": lambda z: spoil(data.images(z[:, 0].long())),
        "prior": lambda n: torch.randint(len(data), (n, 1)),
        "data": data,
    }


def test_a_darker_copy_of_the_data_is_as_far_as_its_features_say(data):
    options = {"features": lambda x: x.mean((2, 3)), "samples": 400}
    same, dark = (frechet_distance(**replay(data, f), **options) for f in (abs, lambda x: x / 2))
    means = data.images(range(0, len(data), 1201)).mean((2, 3))
    assert same.value < 0.002
    assert dark.value == pytest.approx(float(means.square().sum(1).mean()) / 4, rel=0.1)
    assert same.metric == "Fréchet distance"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": None}, "trained with"),
        ({"features": "vgg"}, "Choose from: dinov2, inception"),
        ({"features": lambda x: x.mean()}, "finite vectors"),
        ({"samples": 10**7}, "at least 10,000,000 images"),
        ({}, "Cannot load nowhere"),
    ],
)
def test_mistakes_are_named(data, options, cause, monkeypatch):
    monkeypatch.setenv("VPNB_DINOV2", "nowhere/at/all")
    with pytest.raises(InputError, match=cause):
        frechet_distance(**replay(data, abs) | {"samples": 4} | options)


def test_a_run_is_measured_with_a_dinov2_from_a_folder(tiny, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    Dinov2Model(Dinov2Config(**shape)).save_pretrained("untrained")
    monkeypatch.setenv("VPNB_DINOV2", "untrained")
    score = train(tiny(metrics="FD-DINOv2")).scores["fd_dinov2"]
    assert (score["metric"], score["protocol"]["name"]) == ("FD-DINOv2", "untrained")
    assert score["value"] > 0


@pytest.mark.slow
def test_the_real_dinov2_tells_blurred_scenes_from_sharp_ones():
    data = load_dataset("3dshapes", size=32, source="rendered")
    spoils = abs, lambda x: torch.nn.functional.avg_pool2d(x, 5, 1, 2, count_include_pad=False)
    sharp, blurred = (frechet_distance(**replay(data, f), samples=32).value for f in spoils)
    assert blurred > 2 * sharp
