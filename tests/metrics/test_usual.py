"""The β-VAE score, SAP, InfoMEC and UDR, and all the metrics on data that is no grid."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import vpnb
from vpnb import InputError, betavae_score, dci, factor_dataset, factorvae_score, infomec, mig, sap
from vpnb.metrics.udr import agreement
from vpnb.runs.folder import SCORES, RunFolder
from vpnb.runs.scoring import add_scores

RNG = np.random.default_rng(0)
GRID = np.array(list(np.ndindex(2, 2, 2, 50)))[:, :3]


def images_of(values):
    """Each "image" holds its row's values, which lie in [0, 1]."""
    return np.asarray(values, np.float32)[:, :, None, None]


def truth(images):
    return 4 * images.flatten(1) - 2


def noise(images):
    return torch.randn(len(images), 3)


BINARY = factor_dataset(images_of(GRID), GRID)


def test_the_beta_vae_score_is_one_for_the_factors_and_chance_for_noise():
    assert betavae_score(truth, BINARY, points=200).value == 1
    assert betavae_score(noise, BINARY, points=1000).value == pytest.approx(1 / 3, abs=0.07)


def test_sap_is_the_lead_over_a_guess_and_a_twin_takes_it_away():
    assert sap(truth, BINARY).value == pytest.approx(0.5, abs=0.06)
    assert sap(lambda x: truth(x).repeat(1, 2), BINARY).value == 0


def test_infomec_tells_its_three_properties_apart():
    def three(encoder):
        score = infomec(lambda x: encoder(truth(x)) + 0.01 * torch.randn(len(x), 1), BINARY)
        return score.modularity, score.explicitness, score.compactness

    assert three(lambda z: z) == pytest.approx((1, 1, 1), abs=0.08)
    assert three(lambda z: z.repeat(1, 2)) == pytest.approx((1, 1, 0.4), abs=0.08)  # (½ − ⅙) / ⅚
    assert three(lambda z: z @ torch.tensor([[4.0], [2], [1]])) == pytest.approx(
        (0, 0.4, 0), abs=0.1
    )
    assert infomec(noise, BINARY).explicitness < 0.03


def test_udr_is_blind_to_order_and_sign_but_not_to_a_rotation():
    codes = RNG.normal(size=(5000, 2))
    assert agreement(codes, -np.exp(codes[:, ::-1])) == pytest.approx(1, abs=0.03)
    assert agreement(codes, codes @ [[1, 1], [1, -1]]) == pytest.approx(0.69 / 2, abs=0.02)
    assert agreement(codes, 0 * codes) == 0


@pytest.fixture(scope="module")
def real():
    """Rows that repeat, a measurement, words, and gaps."""
    size, kind = RNG.random(1500), RNG.integers(2, size=1500)
    words = np.array(["cat", "dog", None], object)[np.where(RNG.random(1500) < 0.2, 2, kind)]
    factors = pd.DataFrame({"size": np.where(RNG.random(1500) < 0.2, np.nan, size), "kind": words})
    return factor_dataset(images_of(np.c_[size, kind]), factors)


@pytest.mark.parametrize(
    ("metric", "least"), [(mig, 0.95), (partial(dci, points=300), 0.95), (sap, 0.7), (infomec, 0.9)]
)
def test_a_perfect_encoder_scores_well_on_any_labelled_rows_and_noise_does_not(real, metric, least):
    assert real.continuous == {"size"}
    assert metric(truth, real).value > least
    found = metric(noise, real)
    assert getattr(found, "explicitness", found.value) < 0.1


@pytest.mark.parametrize(
    "metric", [partial(factorvae_score, votes=200), partial(betavae_score, points=200)]
)
def test_a_factor_is_held_fixed_where_the_data_allows(real, metric):
    correlated = np.concatenate([GRID, GRID[GRID[:, 0] == GRID[:, 1]]])[:-37]
    assert metric(truth, factor_dataset(images_of(correlated), correlated)).value > 0.98
    with pytest.raises(
        InputError, match=r"needs two, and labelled images has 1\. size is continuous"
    ):
        metric(truth, real)


def test_a_grid_needs_only_its_sizes():
    rows = np.array(list(np.ndindex(2, 3)))
    data = factor_dataset(images_of(rows / 2), {"colour": 2, "shape": 3})
    assert (data.factor_names, data.factors(slice(None)).tolist()) == (
        ("colour", "shape"),
        rows.tolist(),
    )
    with pytest.raises(InputError, match="has 8 points, but there are 6 images"):
        factor_dataset(images_of(rows / 2), [2, 4])


def test_the_metrics_share_one_set_of_codes(tmp_path):
    seen, folder = [], RunFolder(tmp_path / "run")
    names = ["factorvae", "mig", "betavae", "sap", "infomec"]
    add_scores(names, folder, None, lambda x: seen.append(len(x)) or truth(x), BINARY, "smoke")
    scores = folder.read(SCORES)
    assert sum(seen) <= len(BINARY) + 32
    assert scores["mig"]["value"] == mig(truth, BINARY, points=300).value


@pytest.mark.slow
def test_inception_gets_uint8_images_with_random_weights(monkeypatch):
    pytest.importorskip("torch_fidelity")
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    with monkeypatch.context() as patch:  # to build it without its weights
        patch.setattr(torch, "load", lambda *_, **__: {})
        patch.setattr(FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], "none")
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    torch.save(network.state_dict(), "random.pth")
    data = vpnb.load_dataset("3dshapes", size=16, source="rendered")
    options = {"features": "inception", "prior": lambda n: torch.rand(n, 1), "samples": 8}

    def scenes(z):
        return data.images((len(data) * z[:, 0]).long())

    with pytest.raises(InputError, match="VPNB_OFFLINE is set"):
        vpnb.frechet_distance(scenes, data, **options)
    monkeypatch.setenv("VPNB_INCEPTION", "random.pth")
    same, dark = (
        vpnb.frechet_distance(g, data, **options) for g in (scenes, lambda z: scenes(z) / 9)
    )
    assert (same.metric, same.value < dark.value / 2) == ("FID", True)
