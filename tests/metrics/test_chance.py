"""No score for nothing: codes that know nothing get chance, and perfect ones do not."""

from functools import partial

import numpy as np
import pytest
import torch

from vpnb import InputError, betavae_score, dci, factor_dataset, factorvae_score, infomec, mig, sap
from vpnb.metrics.factorvae import PROTOCOLS
from vpnb.metrics.groups import Groups
from vpnb.metrics.udr import agreement

RNG = np.random.default_rng(0)
FACTORS = {
    "50 labelled": np.c_[RNG.integers(2, size=50), RNG.integers(3, size=50)],
    "a rare class": np.c_[RNG.random(80) < 0.15, RNG.integers(3, size=80)],
    "5 pictures a person": np.c_[np.arange(60) // 5, RNG.integers(2, size=60)],
    "a grid of 50": np.array(list(np.ndindex(5, 10))),
    "a grid of 60": np.array(list(np.ndindex(3, 4, 5))),
}
HOLDING = {name: partial(factorvae_score, protocol=name, votes=800) for name in PROTOCOLS}
HOLDING["betavae"] = partial(betavae_score, points=800)
each_set = pytest.mark.parametrize("factors", FACTORS.values(), ids=FACTORS)


def scored(metric, codes, factors):
    """The score of these codes, of "images" that hold their row's number."""
    digits = np.stack(np.divmod(np.arange(len(codes)), 256), axis=1).astype(np.uint8)
    data = factor_dataset(digits[:, :, None, None], factors, continuous=())

    def encoder(images):
        high, low = (255 * images.flatten(1)).round().long().T
        return torch.tensor(codes)[256 * high + low]

    return metric(encoder, data)


def perfect(factors):
    return (factors - factors.mean(0)) / factors.std(0)


def worthless(factors):
    """Codes that are the same whenever an image returns, as a real encoder's are."""
    noise = np.random.default_rng(1).normal(size=(len(factors), 6))
    mix = perfect(factors).sum(1, keepdims=True)
    return {
        "noise": noise,
        "constant": np.ones_like(noise),
        "one latent of noise": noise * [1, 0, 0, 0, 0, 0],
        "one latent for all": mix * [1, 0, 0],
        "copies of one latent": mix * [1, -2, 4],
    }


@each_set
@pytest.mark.parametrize("metric", HOLDING.values(), ids=HOLDING)
def test_a_factor_is_named_by_chance_alone_unless_the_codes_know_it(metric, factors):
    for kind, codes in worthless(factors).items():
        assert scored(metric, codes, factors).value < 1 / factors.shape[1] + 0.15, kind
    assert scored(metric, perfect(factors), factors).value > 0.9


@each_set
@pytest.mark.parametrize(("metric", "least"), [(mig, 0.9), (sap, 0.2)])
def test_a_gap_needs_a_latent_that_knows_its_factor(metric, least, factors):
    for kind, codes in worthless(factors).items():
        assert scored(metric, codes, factors).value < 0.15, kind
    assert scored(metric, perfect(factors), factors).value > least


@each_set
def test_infomec_gives_nothing_for_nothing(factors):
    for kind, codes in worthless(factors).items():
        score = scored(infomec, codes, factors)
        assert max(score.modularity, score.compactness) < 0.1, kind
        assert score.explicitness < (0.05 if "noise" in kind or kind == "constant" else 0.7), kind
    score = scored(infomec, perfect(factors), factors)
    assert min(score.modularity, score.explicitness, score.compactness) > 0.8


def test_dci_gives_nothing_for_nothing():
    factors = FACTORS["50 labelled"]
    guess = np.mean([np.bincount(column).max() / len(column) for column in factors.T])
    for kind, codes in worthless(factors).items():
        score = scored(dci, codes, factors)
        assert max(score.value, score.completeness) < 0.1, kind
        assert score.informativeness < guess + 0.15 or "noise" not in kind, kind
    score = scored(dci, perfect(factors), factors)
    assert min(score.value, score.completeness, score.informativeness) > 0.9


def test_models_that_know_nothing_do_not_agree():
    factors = FACTORS["a grid of 50"]
    for kind, codes in worthless(factors).items():
        other = RNG.permutation(codes) if "noise" in kind else codes
        assert agreement(codes, other) == 0, kind
    assert agreement(perfect(factors), -perfect(factors)) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(200, 5), (3000, 5)])
def test_small_classes_do_not_give_themselves_away_among_many_pictures(shape):
    factors = np.array(list(np.ndindex(shape)))
    codes = worthless(factors)
    assert scored(HOLDING["betavae"], codes["noise"], factors).value < 0.6
    assert scored(mig, codes["one latent of noise"], factors).value == 0


def test_noise_gets_nothing_on_a_large_grid_either():
    factors = np.array(list(np.ndindex(25, 25, 25)))
    noise = worthless(factors)["noise"]
    score = scored(partial(infomec, points=500), noise, factors)
    assert (score.modularity, score.explicitness, score.compactness) == (0, 0, 0)
    assert "corrected for chance" not in score.protocol


@each_set
def test_no_image_is_paired_with_itself_or_stands_in_both_parts(factors):
    data = factor_dataset(np.zeros((len(factors), 8, 8)), factors, continuous=())
    for fixed, rows, fitting in Groups(data).trials(300, 8, np.random.default_rng(0), True):
        first, second = rows[..., 0], rows[..., 1]
        assert (first != second).all()
        assert (factors[first, fixed[:, None]] == factors[second, fixed[:, None]]).all()
        assert not np.intersect1d(rows[:fitting], rows[fitting:]).size


@pytest.mark.parametrize("metric", [*HOLDING.values(), dci, infomec])
@pytest.mark.parametrize("classes", [np.arange(60) % 3, np.arange(8)], ids=["labels", "grid"])
def test_one_factor_cannot_be_told_from_another(metric, classes):
    with pytest.raises(InputError, match=r"needs two|classes that differ and repeat"):
        scored(metric, RNG.normal(size=(len(classes), 3)), classes[:, None])


def test_what_too_few_images_cannot_show_is_refused():
    factors = np.array(list(np.ndindex(2, 2)))
    with pytest.raises(InputError, match="4 images are too few"):
        scored(betavae_score, perfect(factors), factors)
    factors = FACTORS["50 labelled"]
    codes = perfect(factors).repeat(30, 1) + 0.3 * RNG.normal(size=(50, 60))
    with pytest.raises(InputError, match="too few for InfoMEC on 60 latents"):
        scored(infomec, codes, factors)
