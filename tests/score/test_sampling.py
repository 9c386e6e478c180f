import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import MultivariateNormal, Normal

from vpnb import InputError, vp_score
from vpnb.generator.adapter import Generator

SMALL = {"protocol": "quick", "pairs": 600, "eta": 0.2, "epochs": 15, "repeats": 1, "width": 0.125}


def draw(count=4000, seed=0, **options):
    generator = Generator(print, seed=seed, **options)
    which = torch.arange(count) % generator.sampling.ways
    return *(z.unflatten(1, generator.prior.shape) for z in generator.pairs(which)), which


@given(st.integers(1, 20), st.integers(1, 12), st.integers(0, 99))
def test_pairs_differ_in_their_dimension_alone(count, latent_dim, seed):
    first, second, which = draw(count, seed, latent_dim=latent_dim)
    assert torch.equal(first != second, torch.eye(latent_dim, dtype=torch.bool)[which])
    assert torch.stack([first, second]).abs().max() <= 2


@pytest.mark.parametrize(
    "options",
    [
        {"prior": Normal(5.0, 3.0), "latent_dim": 3},
        {"prior": Normal(torch.full([3], 5.0), 3.0)},
        {"prior": MultivariateNormal(torch.full([3], 5.0), 9 * torch.eye(3))},
        {"prior": lambda n: np.random.normal(5, 3, (n, 3))},  # noqa: NPY002
    ],
)
def test_both_codes_come_from_the_users_prior(options):
    for z in draw(**options)[:2]:
        assert z.shape == (4000, 3)
        assert (z.mean().item(), z.std().item()) == pytest.approx((5, 3), abs=0.1)
    assert torch.equal(draw(**options)[1], draw(**options)[1])


def test_steps_along_directions_are_as_long_as_those_along_axes():
    directions = [[0.6, 0.8, 0], [0, 0, 2]]
    first, second, which = draw(directions=directions)
    rows = torch.tensor(directions)[which]
    steps = ((second - first) * rows).sum(1) / rows.square().sum(1)
    assert torch.allclose(second, first + steps[:, None] * rows, atol=1e-5)
    along_axes = torch.sub(*draw(latent_dim=3)[:2]).sum(1)
    assert steps.std().item() == pytest.approx(along_axes.std().item(), rel=0.05)


def test_a_direction_moves_every_layer_of_a_layered_code():
    first, second, _ = draw(10, prior=lambda n: torch.zeros(n, 5, 3), directions=torch.eye(3)[:2])
    assert first.shape == (10, 5, 3)
    assert torch.equal(second, second[:, :1].expand(-1, 5, -1))
    assert second[:, :, 2].abs().max() == 0 < second.abs().max()


def test_a_subset_is_scored_among_itself_and_keeps_its_numbers(lamps):
    score = vp_score(lambda z: lamps(z * torch.tensor([1, 1, 1, 0])), 4, latents=[3, 1], **SMALL)
    assert (score.latents, score.dead, score.chance) == ([1, 3], [3], 0.5)
    assert score.value > 0.95


def test_directions_find_what_the_axes_miss(lamps):
    def generator(z):
        return lamps(z.view(-1, 4, 2).mean(2))  # every latent has a twin

    directions = torch.eye(4).repeat_interleave(2, dim=1) / 2
    score = vp_score(lambda z: generator(z).clamp(0, 1), directions=directions, **SMALL)
    assert score.value > 0.85
    assert (score.chance, score.protocol["along"]) == (0.25, "directions")


def test_curved_paths_find_what_straight_ones_miss(lamps):
    def polar(z):
        radius, angle = z.norm(dim=1), z[:, 0] / z.norm(dim=1)
        return lamps(torch.stack([radius - 1.5, 2 * angle, 0 * angle, 0 * angle], dim=1))

    def walk(z, path, step):
        moved = torch.view_as_complex(z) * torch.exp(step * torch.where(path == 0, 0.1, 0.5j))
        return torch.view_as_real(moved)

    assert vp_score(polar, 2, walk=walk, paths=2, **SMALL).value > 0.9
    assert vp_score(polar, 2, **SMALL).value < 0.85


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"latents": [0, 4]}, "from 0 to 3"),
        ({"latents": [1, 1]}, "different numbers"),
        ({"latents": []}, "must list"),
        ({"latents": 2}, "must list"),
        ({"latents": [True, False]}, "must list"),
        ({"prior": "normal"}, "torch.randn"),
        ({"prior": lambda n: torch.zeros(n, 5)}, "have 5 latents"),
        ({"prior": lambda n: torch.zeros(n, 4) / 0}, "NaN"),
        ({"prior": Normal(0.0, 1.0), "latent_dim": None}, "latent_dim must be given"),
        ({"directions": torch.ones(4, 2)}, "transpose"),
        ({"directions": torch.ones(4)}, r"\(D, K\)"),
        ({"directions": [[1, 2], [3]]}, "rows of one length"),
        ({"walk": lambda z, d, t: z}, "go together"),
        ({"walk": lambda z, d, t: t, "paths": 2}, r"walk must return \(32, 4\)"),
        ({"walk": lambda z, d, t: z, "paths": 2, "directions": torch.eye(4)}, "not both"),
    ],
)
def test_mistakes_are_named(lamps, options, cause):
    with pytest.raises(InputError, match=cause):
        vp_score(lamps, **{"latent_dim": 4, "protocol": "smoke"} | options)
