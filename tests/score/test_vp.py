import json
import random
import shutil
from dataclasses import asdict
from functools import partial
from itertools import chain, repeat

import numpy as np
import pytest
import torch
from torch import nn

from vpnb import InputError, vp_score
from vpnb.score import probe, store

SMALL = {
    "protocol": "quick",
    "pairs": 1200,
    "eta": 0.15,
    "epochs": 15,
    "repeats": 1,
    "width": 0.125,
}
TINY = {"protocol": "smoke", "visible": False, "width": 0.0625}


def outcome(score):
    return {**asdict(score), "protocol": None}


def test_distinct_latents_score_near_one(lamps):
    score = vp_score(lamps, latent_dim=4, **SMALL)
    assert min(score.value, score.held_out) > 0.92
    assert (score.chance, score.dead, score.ceiling) == (0.25, [], 1)


def test_a_constant_generator_scores_chance():
    score = vp_score(lambda z: torch.zeros(len(z), 1, 8, 8), latent_dim=4, **SMALL)
    assert (score.value, score.held_out) == pytest.approx((0.25, 0.25), abs=0.01)
    assert (score.dead, score.ceiling) == ([0, 1, 2, 3], 0.25)


def test_two_dead_latents_of_four_cap_the_score_at_three_quarters(lamps):
    score = vp_score(lambda z: lamps(z * torch.tensor([1, 1, 0, 0])), latent_dim=4, **SMALL)
    assert 0.7 < score.value < 0.76
    assert (score.dead, score.ceiling) == ([2, 3], 0.75)
    assert min(score.per_dimension[:2]) > 0.9
    assert score.confusion[2] == score.confusion[3]


def test_twin_latents_halve_the_score_and_are_confused_with_each_other(lamps):
    score = vp_score(lambda z: lamps((z + z[:, [1, 0, 3, 2]]) / 2), latent_dim=4, **SMALL)
    assert score.value == pytest.approx(0.5, abs=0.05)
    confusion = np.array(score.confusion)
    assert confusion[:2, :2].sum() + confusion[2:, 2:].sum() > 3.7
    assert confusion.sum(1) == pytest.approx(1)
    assert confusion.diagonal().tolist() == score.per_dimension


def test_the_best_epoch_flatters_noise_and_the_held_out_one_does_not():
    # The first two calls only look for noise.
    rngs = chain([torch.Generator()] * 2, repeat(torch.Generator().manual_seed(0)))
    options = {
        "protocol": "quick",
        "pairs": 140,
        "eta": 0.2,
        "epochs": 25,
        "repeats": 6,
        "lr": 0.05,
        "batch_size": 7,
    }
    with pytest.warns(UserWarning, match="two images for one code"):
        score = vp_score(lambda z: torch.rand(len(z), 1, 8, 8, generator=next(rngs)), 2, **options)
    assert score.value > max(0.5, score.held_out + 0.02)
    assert score.held_out == pytest.approx(0.5, abs=0.04)
    assert (score.value, score.std) == (np.mean(score.values), np.std(score.values))
    assert score.std > 0


def test_several_etas_give_what_each_gives_alone_from_one_set_of_pairs(lamps):
    calls = []
    scores = vp_score(lambda z: calls.append(len(z)) or lamps(z), 4, eta=[0.1, 0.9], **TINY)
    assert sum(calls) == 400 + 2 * 32  # and one batch twice, to notice noise
    assert scores == {eta: vp_score(lamps, 4, eta=eta, **TINY) for eta in (0.1, 0.9)}


def test_protocols_are_recorded_with_their_changes(lamps):
    score = vp_score(lamps, 4, protocol="OroJaR", pairs=np.int64(40), eta=0.5, epochs=1, repeats=1)
    record = json.loads(json.dumps(asdict(score)))["protocol"]
    assert (record["name"], record["lr"], record["width"]) == ("orojar", 5e-4, 1)
    for text in (repr(score), str(score), score._repr_markdown_(), score.caption):
        assert "orojar with pairs 40, eta 0.5, epochs 1, repeats 1" in text


def test_scoring_repeats_and_disturbs_nothing():
    class Noisy(nn.Sequential):
        def forward(self, z):
            noise = torch.rand(len(z), 1, 8, 8) + np.random.rand() + random.random()  # noqa: NPY002
            return super().forward(z * torch.tensor([1, 1, 0])) * 0.7 + noise / 10

    def states():
        numpy = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), numpy[1].tolist(), numpy[2:], random.getstate()

    layers = nn.Linear(3, 64), nn.BatchNorm1d(64), nn.Sigmoid(), nn.Unflatten(1, (1, 8, 8))
    generator, before = Noisy(*layers), states()
    generator[2].eval()
    first, again, other = (vp_score(generator, 3, seed=seed, **TINY) for seed in (0, 0, 1))
    with pytest.raises(InputError):
        vp_score(generator, 3, value_range=(5, 6), **TINY)
    assert first == again
    assert first.values != other.values
    assert first.dead == [2]  # so both images of a pair had the same noise
    assert states() == before
    assert [layer.training for layer in generator] == [True, True, False, True]
    assert generator[0].weight.grad is None
    assert generator[1].num_batches_tracked == 0


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_where_gradients_are_off(lamps, mode):
    with mode():
        score = vp_score(lamps, 4, **TINY)
        assert not torch.is_grad_enabled()
    assert score == vp_score(lamps, 4, **TINY)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 3), (1, 28, 28), (3, 33, 70), (4, 8, 8)])
@pytest.mark.parametrize("view", ["difference", "stack"])
def test_any_image_shape_is_scored(shape, view):
    def generator(z):
        return z[:, :1, None, None].sigmoid().expand(-1, *shape)

    score = vp_score(generator, 2, view=view, batch_size=13, **TINY)  # which leaves a batch of one
    assert score.dead == [1]
    assert score.protocol["image_shape"] == list(shape)


def test_ranges_arrays_and_wrappers_do_not_change_the_score(lamps):
    class Model:
        latent_dim = 4
        generate = staticmethod(lambda z: (255 * lamps(z)).round().byte().numpy())

    expected = outcome(vp_score(lamps, 4, **TINY))
    assert outcome(vp_score(lambda z: 2 * lamps(z), 4, value_range=(0, 2), **TINY)) == expected
    assert outcome(vp_score(Model(), value_range=(0, 255), **TINY)) == expected


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_a_module_gets_codes_of_its_own_precision(dtype):
    module = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Unflatten(1, (1, 4, 4))).to(dtype)
    assert vp_score(partial(module.forward), 2, value_range=(-1, 1), **TINY).dead == []


def test_pairs_on_the_disk_score_the_same_and_leave_nothing(lamps, monkeypatch, tmp_path):
    expected = vp_score(lamps, 4, **TINY)
    monkeypatch.setattr(store, "MEMORY", 0)
    assert vp_score(lamps, 4, **TINY) == expected
    assert not list((tmp_path / "cache").iterdir())
    usage = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match="set VPNB_CACHE to a larger disk, or lower pairs"):
        vp_score(lamps, 4, **TINY)


def test_a_latent_that_changes_only_a_few_pixels_is_not_dead():
    def generator(z):
        images = torch.full((len(z), 1, 64, 64), 0.5)
        images[:, 0, 7:9, 7:9] += z[:, :1, None] / 20
        return images + z[:, 1, None, None, None] / 2000

    assert vp_score(generator, 2, **TINY).dead == [1]


def test_a_few_pixels_far_outside_the_range_draw_a_warning():
    def generator(z):
        images = torch.ones(len(z), 1, 32, 32)
        images[:, 0, 0, 0] = z[:, 0] / 2
        return images

    with pytest.warns(UserWarning, match="far outside value_range"):
        vp_score(generator, 2, **TINY)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_exported_and_frozen_modules_are_scored():
    module = nn.Sequential(nn.Linear(2, 16), nn.Sigmoid(), nn.Unflatten(1, (1, 4, 4))).eval()
    options = TINY | {"pairs": 64}
    exported = torch.export.export(module, (torch.zeros(32, 2),)).module()
    for generator in (exported, torch.jit.freeze(torch.jit.script(module))):
        assert vp_score(generator, 2, **options).dead == []


def test_too_few_training_pairs_draw_a_warning(lamps):
    with pytest.warns(UserWarning, match="will not see all 4 latents"):
        vp_score(lamps, 4, eta=0.01, **TINY)


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda x: x[:, 0], {}, r"images\[:, None\]"),
        (lambda x: x.permute(0, 2, 3, 1), {}, "channels first"),
        (lambda x: x[:1], {}, r"not \(1, 3, 8, 8\)"),
        (lambda x: x[:, :, : len(x) // 4], {}, "one shape"),
        (lambda x: (x, x), {}, "not tuple"),
        (lambda x: 2 * x - 1, {}, r"does not fit value_range=\(0, 1\)"),
        (lambda x: 255 * (x > 0.9), {}, "from 0 to 255"),
        (lambda x: x, {"value_range": (0, 255)}, "does not fit value_range"),
        (lambda x: x, {"value_range": (1, 0)}, "value_range must be"),
        (lambda x: x.where(x < 0.9, torch.nan), {}, "NaN"),
        (lambda x: x / 0, {}, "not finite"),
        (lambda x: x, {"latent_dim": None}, "latent_dim must be"),
        (lambda x: x, {"epoch": 3}, "Did you mean 'epochs'"),
        (lambda x: x, {"eta": 1}, "two to test on"),
        (lambda x: x, {"eta": "0.1"}, "eta must be a number"),
        (lambda x: x, {"eta": []}, "empty list"),
        (lambda x: x, {"seed": -1}, "seed must be"),
        (lambda x: x, {"device": "tpu"}, "torch finds only"),
        (lambda x: x, {"protocol": "quik"}, "Did you mean 'quick'"),
    ],
)
def test_mistakes_are_named(lamps, spoil, options, cause):
    with pytest.raises(InputError, match=cause):
        vp_score(lambda z: spoil(lamps(z)), **{"latent_dim": 4} | TINY | options)


@pytest.mark.slow
@pytest.mark.skipif(not torch.mps.is_available(), reason="needs an Apple GPU")
def test_a_module_on_an_apple_gpu_is_scored_there():
    device = "mps"
    module = nn.Sequential(nn.Linear(4, 192), nn.Sigmoid(), nn.Unflatten(1, (3, 8, 8))).to(device)
    state = getattr(torch, device).get_rng_state()
    assert vp_score(module, 4, **SMALL).value > 0.8
    assert vp_score(lambda z: module(z), 4, device=device, **SMALL).value > 0.8
    assert torch.equal(state, getattr(torch, device).get_rng_state())


def test_a_score_that_is_cut_off_goes_on_from_its_last_repeat(lamps, tmp_path, monkeypatch):
    options, trained = TINY | {"repeats": 3, "resume": tmp_path / "kept"}, []
    whole = vp_score(lamps, 4, **options)
    max((tmp_path / "kept").iterdir()).unlink()
    fit = probe.fit
    monkeypatch.setattr(probe, "fit", lambda *given: trained.append(1) or fit(*given))
    assert (vp_score(lamps, 4, **options), len(trained)) == (whole, 1)
    vp_score(lambda z: lamps(z / 2), 4, **options)
    assert len(trained) == 4
