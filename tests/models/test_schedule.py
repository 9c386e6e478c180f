import pytest
from hypothesis import given
from hypothesis import strategies as st

from vpnb import Config
from vpnb.models.cascade_vp import CascadeVP
from vpnb.models.trainer import rate
from vpnb.models.vae import scheduled


@pytest.mark.parametrize(
    ("dataset", "high", "low", "alpha"), [("dsprites", 20, 2, 100), ("3dshapes", 40, 3, 10)]
)
@pytest.mark.parametrize("scale", [1, 10])
def test_the_papers_schedule_scales_as_a_whole(dataset, high, low, alpha, scale):
    config = Config(dataset=dataset, budget="paper", steps=300_000 // scale)
    model, length = config.build((1, 8, 8)), 20_000 // scale
    assert (model.vp_weight, model.beta_high) == (alpha, high)
    for number, released in enumerate([1, 2, 3, 4, 4, 5, 6, 6]):
        for step in (number * length, (number + 1) * length - 1):
            assert model.schedule(step / config.steps) == ((released, step >= 4 * length), low)
            assert rate(config.settings, step) == 1


def test_a_beta_vae_has_one_stage():
    model = Config(model="beta_vae", budget="paper").build((1, 8, 8))
    assert model.schedule(0) == model.schedule(0.999) == 10


def test_beta_follows_its_path_and_the_rate_falls_towards_zero():
    betas = [scheduled("8 to 2 to 4", progress) for progress in (0, 0.25, 0.5, 0.75)]
    assert betas == pytest.approx([8, 4, 2, 8**0.5])
    rates = [rate({"steps": 100, "decay_share": 0.2}, step) for step in (0, 80, 90, 99)]
    assert rates == pytest.approx([1, 1, 0.5, 0.05])


@given(
    latent_dim=st.integers(1, 12),
    categories=st.integers(0, 4),
    staged_latents=st.integers(0, 14),
    discrete_after=st.integers(0, 14),
    cascade_share=st.floats(0, 0.95),
)
def test_nothing_is_taken_back_and_all_ends_released(**settings):
    model = CascadeVP((1, 8, 8), width=0.1, **settings)
    released, discrete = zip(*(model.schedule(step / 50)[0] for step in range(50)), strict=True)
    assert list(released) == sorted(released)
    assert list(discrete) == sorted(discrete)
    assert (released[-1], discrete[-1]) == (model.latent_dim, model.categories > 0)
