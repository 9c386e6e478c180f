import pytest
import torch
from torch import nn

from vpnb import InputError, vp_score
from vpnb.metrics import probe

SMALL = {"pairs": 1200, "eta": 0.15, "epochs": 12, "repeats": 1, "width": 0.125}


def lamps(z):
    """Each of four latents lights its own channel."""
    return (z / 4 + 0.5)[:, :, None, None].expand(-1, -1, 8, 8)


def test_distinct_latents_score_near_one():
    score = vp_score(lamps, latent_dim=4, **SMALL)
    assert score.value > 0.93
    assert (score.chance, score.dead) == (0.25, [])


def test_a_constant_generator_scores_chance():
    score = vp_score(lambda z: lamps(0 * z), latent_dim=4, **SMALL)
    assert score.value == pytest.approx(0.25, abs=0.04)
    assert score.dead == [0, 1, 2, 3]


def test_two_dead_latents_of_four_cap_the_score_at_three_quarters():
    score = vp_score(lambda z: lamps(z * torch.tensor([1, 1, 0, 0])), latent_dim=4, **SMALL)
    assert score.value == pytest.approx(0.75, abs=0.05)
    assert score.dead == [2, 3]
    assert min(score.per_dimension[:2]) > 0.9


def test_twin_latents_halve_the_score():
    score = vp_score(lambda z: lamps((z + z[:, [1, 0, 3, 2]]) / 2), latent_dim=4, **SMALL)
    assert score.value == pytest.approx(0.5, abs=0.05)


def test_scoring_repeats_and_disturbs_nothing():
    generator = nn.Sequential(
        nn.Linear(3, 64), nn.Dropout(), nn.Sigmoid(), nn.Unflatten(1, (1, 8, 8))
    )
    generator[2].eval()
    state = torch.get_rng_state()
    first, again, other = (
        vp_score(generator, 3, protocol="smoke", seed=seed) for seed in (0, 0, 1)
    )
    assert first == again
    assert first.per_dimension != other.per_dimension
    assert torch.equal(state, torch.get_rng_state())
    assert [layer.training for layer in generator] == [True, True, False, True]
    assert generator[0].weight.grad is None


def test_the_race_finds_the_accuracy_of_the_best_epoch():
    torch.manual_seed(0)
    inputs = torch.randn(3000, 1, 8, 8)
    labels = (inputs.mean((1, 2, 3)) > 0).long()
    options = {"epochs": 30, "batch_size": 32, "lr": 0.01, "rng": torch.Generator().manual_seed(0)}
    epochs = list(probe.fit(probe.make_probe(1, 2, 0.1), inputs[:100], labels[:100], **options))
    best = max((p(inputs[100:]).argmax(1) == labels[100:]).float().mean() for p in epochs)
    hits = probe.race(epochs, inputs[100:], labels[100:])
    assert len(hits) == 2900
    assert best - 0.005 <= hits.float().mean() <= best


@pytest.mark.parametrize(
    ("generator", "options", "cause"),
    [
        (lambda z: z, {}, "must return images"),
        (lambda z: 2 * lamps(z) - 1, {}, r"must lie in \[0, 1\]"),
        (lambda z: lamps(z) * torch.nan, {}, "nan"),
        (lamps, {"latent_dim": None}, "latent_dim must be"),
        (lamps, {"epoch": 3}, "Did you mean 'epochs'"),
        (lamps, {"eta": 1}, "one to test on"),
        (lamps, {"protocol": "quik"}, "Did you mean 'quick'"),
    ],
)
def test_mistakes_are_named(generator, options, cause):
    with pytest.raises(InputError, match=cause):
        vp_score(generator, **{"latent_dim": 4} | options)
