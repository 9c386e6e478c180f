import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import vpnb
from vpnb import InputError, find_directions, independence


def rotation(size, seed=0):
    return torch.linalg.qr(torch.randn(size, size, generator=torch.Generator().manual_seed(seed))).Q


def bands(z):
    """Each latent paints a band of its own, and how strongly depends on where it stands."""
    return torch.sigmoid(1.5 * z).repeat_interleave(4, 1)[:, None, :, None].expand(-1, 1, -1, 8)


def test_separate_regions_score_one_twins_zero_and_dead_latents_do_not_count():
    score = independence(lambda z: bands(z[:, :3]), 4)
    assert (score.value, score.per_dimension[3]) == (pytest.approx(1), None)
    twins = independence(lambda z: bands(z[:, :2] + z[:, 2:]), 4)
    assert twins.value == pytest.approx(0, abs=1e-3)
    mixed = independence(lambda z: bands(torch.stack([z[:, 0], z[:, 1] + z[:, 2]], 1)), 3)
    assert mixed.per_dimension == pytest.approx([1, 0, 0], abs=1e-3)
    assert independence(lambda z: bands(0 * z), 3).value == 0


@given(st.floats(0.1, 1.5))
def test_two_effects_at_an_angle_score_its_squared_sine(angle):
    sine, cosine = torch.tensor(angle).sin(), torch.tensor(angle).cos()
    effects = torch.tensor([[1, 0], [cosine, sine]])
    score = independence(lambda z: 0.5 + (z @ effects).view(-1, 1, 1, 2) / 12, 2)
    assert score.value == pytest.approx(float(sine**2), abs=1e-3)


@settings(max_examples=4)
@given(st.integers(0, 99))
def test_a_rotation_is_seen_and_undone_and_the_dead_mixture_left_out(seed):
    turn = rotation(5, seed)

    def rotated(z):
        return bands((z @ turn)[:, :4])

    found = find_directions(rotated, 5)
    assert found.before < 0.5 < 0.99 < found.after
    torch.testing.assert_close(found.directions @ found.directions.T, torch.eye(4))
    assert (found.directions @ turn).abs().amax(1).min() > 0.99
    assert found.effects == sorted(found.effects, reverse=True)
    assert independence(rotated, directions=found).value > 0.99


def test_it_says_so_when_there_is_nothing_to_gain():
    found = find_directions(lambda z: bands(z[:, 1:]), 4)
    assert not found.directions[:, 0].any()
    assert "no gain" in repr(found)
    with pytest.raises(InputError, match="No latent changes"):
        find_directions(lambda z: bands(0 * z), 3)


@pytest.mark.parametrize(
    ("latents", "count", "most"), [(10, None, 1900), (100, 8, 15_000), (512, None, 30_000)]
)
def test_it_asks_for_few_images_and_gives_the_strongest_directions(latents, count, most):
    turn, asked = rotation(latents)[:, :8], []

    def generator(w):
        asked.append(len(w))
        return bands((w - 5) / 3 @ turn)

    found = find_directions(generator, count=count, prior=lambda n: 5 + 3 * torch.randn(n, latents))
    assert sum(asked) <= most
    assert found.directions.shape == (8, latents)
    assert (found.directions @ turn).abs().amax(1).min() > 0.97


def test_a_rotated_copy_of_the_example_comes_back_to_its_mig(root):
    run, turn = vpnb.load_run(root / "examples/3dshapes-cascade_vp"), rotation(8, seed=20)
    data = run.load_data()
    found = find_directions(lambda z: run.generate(z @ turn), 8)
    own, rotated, repaired = (
        vpnb.mig(lambda x, rows=rows: run.encode(x) @ rows.T, data, points=2000).value
        for rows in (torch.eye(8), turn, found.directions @ turn)
    )
    assert len(found.directions) == 8 - len(run.unused)
    assert rotated < own - 0.4
    assert repaired > own - 0.05
