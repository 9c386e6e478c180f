import pytest
from hypothesis import given
from hypothesis import strategies as st

from vpnb import Config


def build_schedule(config):
    return config.typed()


@pytest.mark.parametrize(
    ("dataset", "high", "low", "alpha"), [("dsprites", 20, 2, 100), ("3dshapes", 40, 3, 10)]
)
@pytest.mark.parametrize("scale", [1, 10])
def test_the_papers_schedule_scales_as_a_whole(dataset, high, low, alpha, scale):
    config = Config(dataset=dataset, budget="paper", steps=300_000 // scale)
    schedule, stage = build_schedule(config), 20_000 // scale
    assert config.vp_weight == alpha
    for number, released in enumerate([1, 2, 3, 4, 4, 5, 6, 6]):
        for step in (number * stage, (number + 1) * stage - 1):
            moment = schedule.at(step)
            assert moment.betas == (low,) * released + (high,) * (6 - released)
            assert moment.stage.discrete == (step >= 80_000 // scale)
            assert moment.lr == config.lr


def test_a_beta_vae_has_one_stage():
    schedule = build_schedule(Config(model="beta_vae", budget="paper"))
    assert schedule.at(0) == schedule.at(299_999)
    assert schedule.at(0).betas == (10,) * 6


def test_beta_follows_its_path_and_the_rate_falls_towards_zero():
    schedule = build_schedule(Config(steps=100, beta_low="8 to 2 to 4", lr=1, decay_share=0.2))
    assert [schedule.at(step).betas[0] for step in (0, 25, 50, 75)] == pytest.approx(
        [8, 4, 2, 8**0.5]
    )
    assert [schedule.at(step).lr for step in (0, 80, 90, 99)] == pytest.approx([1, 1, 0.5, 0.05])


@given(
    steps=st.integers(20, 200),
    latent_dim=st.integers(1, 12),
    categories=st.integers(0, 4),
    staged_latents=st.integers(0, 14),
    discrete_after=st.integers(0, 14),
    cascade_share=st.floats(0, 0.95),
)
def test_nothing_is_taken_back_and_all_ends_released(**settings):
    schedule = build_schedule(Config(dataset="dsprites", **settings))
    released, discrete = zip(
        *(schedule.at(step).stage for step in range(schedule.steps)), strict=True
    )
    assert list(released) == sorted(released)
    assert list(discrete) == sorted(discrete)
    assert (released[-1], discrete[-1]) == (schedule.latent_dim, schedule.categories > 0)
