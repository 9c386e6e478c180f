from functools import partial

import numpy as np
import pytest
import torch
from sklearn.metrics import mutual_info_score

import vpnb
from vpnb import InputError, dci, factorvae_score, grid_dataset, mig
from vpnb.metrics.factorvae import PROTOCOLS

# Each "image" is its row's factors, in three channels of one pixel.
FACTORS = np.array(list(np.ndindex(3, 4, 5)))
DATA = grid_dataset(FACTORS.astype(np.uint8)[:, :, None, None], FACTORS)
LARGE_FACTORS = np.array(list(np.ndindex(25, 25, 25)))
LARGE = grid_dataset(LARGE_FACTORS.astype(np.uint8)[:, :, None, None], LARGE_FACTORS)
VOTING = [partial(factorvae_score, protocol=name, votes=600) for name in PROTOCOLS]
METRICS = [*VOTING, mig, partial(dci, points=200)]


def truth(images):
    return (255 * images.flatten(1)).round()


def blurred(images):
    return truth(images) @ torch.tensor([[1, 0.7, 0.13], [0.31, 1, 0.93], [0.57, 0.83, 1]])


@pytest.mark.parametrize("metric", METRICS)
def test_the_true_factors_score_one_whatever_their_order_scale_and_dead_company(metric):
    def shuffled(images):
        codes = truth(images)[:, [2, 0, 1]] * torch.tensor([0.5, -30, 1]) + 7
        return np.pad(codes.numpy(), ((0, 0), (1, 1)), constant_values=0.1)

    for encoder in (truth, shuffled):
        assert metric(encoder, DATA).value == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("metric", METRICS)
def test_reordering_or_rescaling_imperfect_codes_changes_nothing(metric):
    plain = metric(blurred, DATA).value
    changed = metric(lambda x: blurred(x)[:, [2, 0, 1]] * torch.tensor([0.5, 64, 2**30]), DATA)
    assert plain < 0.99
    assert changed.value == pytest.approx(plain, abs=1e-9)


@pytest.mark.parametrize("metric", METRICS[-2:])
def test_mig_and_dci_have_no_least_scale(metric):
    assert metric(lambda x: 1e-12 * truth(x), DATA).value == pytest.approx(1, abs=0.01)


def test_an_encoder_that_answers_at_random_is_said_to_and_leaves_the_random_state(capfd):
    state = torch.get_rng_state()
    for metric in METRICS:
        score = metric(lambda x: truth(x) + torch.randn(len(x), 3), DATA)
        assert "encoder: answers at random" in str(score)
        assert "answers at random" in capfd.readouterr().err
    assert torch.equal(state, torch.get_rng_state())
    assert "random" not in str(mig(truth, DATA)) + capfd.readouterr().err


def test_constant_codes_score_as_each_protocol_defines():
    values = [metric(lambda x: 0 * truth(x) + 3, DATA).value for metric in METRICS]
    assert values == pytest.approx([0, 0, 1 / 3, 0, 0])


def test_each_protocol_has_its_own_rule_for_active_latents():
    def codes(images):  # of deviations 0.07, 0.22 and 1.4
        return (truth(images) - torch.tensor([1, 1.5, 2])) * torch.tensor([0.085, 0.2, 1])

    scores = [metric(codes, DATA) for metric in VOTING]
    assert [score.active for score in scores] == [[0, 1, 2], [1, 2], [2]]
    assert [metric(codes, LARGE).protocol["test_votes"] for metric in VOTING] == [300, 300, 0]
    assert VOTING[2](codes, DATA, kl=[0.2, 0.05, 3]).active == [0, 2]


def test_one_latent_serves_one_factor_and_a_twin_closes_its_gap():
    assert mig(lambda x: truth(x)[:, :1], DATA).value == pytest.approx(1 / 3, abs=0.01)
    assert mig(lambda x: truth(x)[:, [0, 0, 1, 2]], DATA).value == pytest.approx(2 / 3, abs=0.01)
    two = factorvae_score(lambda x: truth(x)[:, :2], DATA, votes=2000)
    assert two.value == pytest.approx(2 / 3, abs=0.05)
    assert two.protocol["name"] == "disentanglement_lib, shortened"


@pytest.mark.parametrize("metric", METRICS)
def test_the_numbers_of_a_discrete_latents_categories_do_not_matter(metric):
    def encoder(names, images):
        category = torch.tensor(names)[truth(images)[:, 0].long()]
        return torch.column_stack([category, truth(images)[:, 1:]])

    for names in ([0, 1, 2], [1e-3, -1e-3, 0], [0, 1, 1000]):
        assert metric(partial(encoder, names), DATA, discrete=[0]).value > 0.99


def test_a_run_tells_its_discrete_column_and_its_kl(tiny):
    run = vpnb.train(tiny(model="cascade_vp", metrics="mig"))
    data = vpnb.load_dataset("dsprites", source="rendered")
    assert run.scores["mig"]["protocol"]["discrete"] == [6]
    score = factorvae_score(run, data, protocol="cascade_vae", votes=5)
    assert score == factorvae_score(run.encode, data, protocol="cascade_vae", votes=5)
    assert (score.protocol["active"], score.protocol["discrete"]) == ("KL above 0.1", [6])


def test_information_on_a_large_grid_agrees_with_scikit_learn():
    factors = LARGE.factors(np.random.default_rng(3).integers(len(LARGE), size=2000))
    code = factors.sum(1) // 4
    expected = [mutual_info_score(code, f) / mutual_info_score(f, f) for f in factors.T]
    options = {"points": 2000, "discrete": [0], "seed": 3}
    score = mig(lambda x: truth(x).sum(1, keepdim=True) // 4, LARGE, **options)
    assert score.information[0] == pytest.approx(expected)
    assert score.value == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("metric", [factorvae_score, mig, dci])
@pytest.mark.parametrize(
    ("encoder", "options", "cause"),
    [
        (lambda x: truth(x).T, {}, "must return codes"),
        (lambda x: (x, x), {}, "tuple"),
        (lambda x: truth(x) / 0, {}, "NaN"),
        ("runs/mine", {}, "no run at runs/mine"),
        (3, {}, "a module or a run, not int"),
        (lambda x, y: x, {}, "was called with one torch.float32 tensor"),
        (truth, {"discrete": [3]}, "from 0 to 2"),
        (truth, {"data": FACTORS}, "grid_dataset"),
    ],
)
def test_mistakes_are_named(metric, encoder, options, cause):
    with pytest.raises(InputError, match=cause):
        metric(encoder, **{"data": DATA} | options)
