"""The default VP score pays only for what a person can see."""

import numpy as np
import pytest
import torch

import vpnb
from vpnb import vp_score
from vpnb.score.protocols import describe, with_pairs

SHORT = {"epochs": 30, "repeats": 1, "width": 0.125}
MARKS = torch.tensor([[1.0, 1, 0], [0, 0, 1], [1, -1, 0], [1, -1, 1]])  # a colour for each latent


def marked(z):
    """Every latent does the same to the eye, and leaves a mark of its own of two grey levels."""
    images = torch.full((len(z), 3, 8, 8), 0.5)
    images[:, :, :1, :2] += z.sum(1).view(-1, 1, 1, 1) / 20
    images[:, :, 2:] += (z @ MARKS)[:, :, None, None] / 255
    return images


def test_marks_that_nobody_sees_fool_the_authors_metric_and_not_the_default():
    assert vp_score(marked, 4, protocol="quick", pairs=1000, eta=0.1, **SHORT).value > 0.6
    score = vp_score(marked, 4, **SHORT)
    assert score.protocol["name"] == "visible"
    assert (score.value, score.told_apart) == pytest.approx((0.25, 0.1), abs=0.15)


def test_latents_that_do_nothing_visible_are_left_out(lamps):
    def generator(z):
        return lamps(z[:, :4]) + z[:, 4, None, None, None] / 255

    score = vp_score(generator, 6, **SHORT)
    assert (score.live, score.latents, score.faint) == ([0, 1, 2, 3], [0, 1, 2, 3], [4, 5])
    assert (score.chance, score.value > 0.85) == (0.25, True)
    assert score.told_apart == pytest.approx(4 * (score.value - 0.25) / 0.75)
    assert str(score).startswith("From two images, a small classifier names which of the 4 live")


@pytest.mark.parametrize("live", [0, 1])
def test_a_constant_or_collapsed_generator_scores_nothing(lamps, live):
    def generator(z):
        return lamps(z * (torch.arange(4) < live))

    score = vp_score(generator, 4)
    assert (score.value, score.told_apart, len(score.live)) == (0, 0, live)
    assert vpnb.independence(generator, 4).value == 0
    assert vpnb.plot_confusion(score).width > 0


def test_noise_that_cannot_be_seeded_makes_no_latent_live_or_independent():
    def generator(z, rng=np.random.default_rng(0)):  # noqa: B008
        return rng.random((len(z), 1, 8, 8))

    with pytest.warns(UserWarning, match="two images for one code"):
        assert vp_score(generator, 4, **SHORT).told_apart < 0.3
    for measure in (vpnb.independence, vpnb.find_directions):
        with pytest.raises(vpnb.InputError, match="two images for one code"):
            measure(generator, 4)


def test_a_folder_is_scored_on_equally_many_pairs_of_each_live_latent(lamps):
    folder = vpnb.write_pairs(lambda z: lamps(z[:, :4]), "pairs", 5, pairs=300, format="png")
    score = vp_score(folder, protocol="smoke")
    assert (score.latents, score.faint, score.protocol["pairs"]) == ([0, 1, 2, 3], [4], 200)


def test_many_latents_get_more_pairs_and_an_eta_is_a_share_of_ten_thousand():
    cases = ([None], 6), ([None], 100), ([0.01], 6)
    pairs = [with_pairs(etas, "visible", {}, live)["pairs"] for etas, live in cases]
    assert pairs == [1000, 5000, 10_000]
    assert describe({"name": "visible", "pairs": 5000, "varied": 100}) == "visible"


def test_every_tool_agrees_on_which_latents_of_the_example_are_live(root):
    run = vpnb.load_run(root / "examples/3dshapes-cascade_vp")
    shares = vpnb.independence(run).per_dimension
    idle = [latent for latent, share in enumerate(shares) if share is None]
    assert idle == run.unused == vp_score(run, protocol="smoke").faint == [3, 6]
