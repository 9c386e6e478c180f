import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain_vp as plain
from benchmarks.generators import disc
from benchmarks.vp import compare, stored
from vpnb.score import probe
from vpnb.score.protocols import resolve
from vpnb.score.race import race


def small_disc(z):
    return disc(z, size=12)


def test_the_folded_probe_is_the_authors_network():
    protocol = resolve("paper", {"pairs": 40, "eta": 0.5, "epochs": 2})
    store = stored(small_disc, protocol)
    ours, pairs = probe.make_probe(store, protocol), store.read(torch.arange(40))
    list(probe.fit(ours, store, torch.arange(20), protocol))
    theirs = plain.make_probe(6).eval()
    theirs.load_state_dict(ours.state_dict())
    weights = 7 * 7 * 3 * 64 + 9 * (64 * 64 + 64 * 128 + 128 * 256) + 2 * 512 + 257 * 6
    assert sum(p.numel() for p in ours.parameters()) == weights
    folded = probe.frozen(ours)(probe.view(pairs, protocol))
    assert torch.allclose(folded, theirs(plain.differences(pairs)), rtol=1e-3, atol=1e-3)
    assert ours.training


def test_the_cap_on_steps_ends_an_epoch_early():
    protocol = resolve("smoke", {"pairs": 40, "eta": 0.5, "batch_size": 8, "max_steps": 5})
    store = stored(small_disc, protocol)
    ends = probe.fit(probe.make_probe(store, protocol), store, torch.arange(20), protocol)
    assert list(ends) == [False, False, True, False, True]
    assert [probe.steps(resolve("quick", {"eta": eta})) for eta in (0.01, 0.9)] == [800, 2000]


def test_the_race_agrees_with_the_plain_loop_on_one_trained_probe():
    scores = compare(
        small_disc, resolve("paper", {"pairs": 2000, "eta": 0.05, "epochs": 30, "width": 0.125})
    )
    assert scores["race"] == pytest.approx(scores["plain"], abs=0.005)


def field(seed, epochs, pairs, classes):
    """Epochs whose accuracies lie between 0.5 and 0.8, and that err on much the same pairs."""
    rng = torch.Generator().manual_seed(seed)
    truth, hardness = (
        torch.randint(classes, [pairs], generator=rng),
        torch.rand(pairs, generator=rng),
    )
    skill = 0.5 + 0.3 * torch.rand(epochs, 1, generator=rng)
    right = hardness + 0.1 * torch.randn(epochs, pairs, generator=rng) < skill
    return truth, torch.where(right, truth, truth + 1)


@given(st.integers(0, 99), st.integers(1, 60), st.integers(2, 3000), st.integers(1, 40))
def test_the_race_ends_within_half_a_point_of_the_best(seed, epochs, pairs, classes):
    truth, guesses = field(seed, epochs, pairs, classes)
    finish = race(lambda running, rows: guesses[running][:, rows], epochs, truth)
    accuracies = (guesses == truth).double().mean(1)
    assert accuracies[finish.epoch] >= accuracies.max() - 0.005
    assert torch.equal(finish.guesses, guesses[finish.epoch])


def test_the_race_makes_a_small_share_of_the_tests_and_none_twice():
    truth, guesses = field(0, 200, 9900, 6)
    tests = torch.zeros_like(guesses)

    def guess(running, rows):
        tests[torch.tensor(running)[:, None], rows] += 1
        return guesses[running][:, rows]

    race(guess, 200, truth)
    assert tests.max() == 1
    assert tests.double().mean() < 0.1


def test_the_held_out_epoch_is_not_chosen_on_the_pairs_that_score_it():
    truth, place = torch.zeros(1000, dtype=torch.int64), torch.arange(1000)
    right = torch.stack([place < 500, place > 0])
    finish = race(lambda running, rows: (~right[running][:, rows]).long(), 2, truth)
    assert (finish.epoch, finish.held_out) == (1, 0)
