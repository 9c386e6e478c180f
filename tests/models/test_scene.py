import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import vpnb
from vpnb.models.backbone import reconstruction_loss
from vpnb.models.scene_vae import SceneVAE, least_loss, with_edges
from vpnb.nn.moving import STRIDE, ZOOM, place
from vpnb.nn.scene import POSE, SceneDecoder

SHAPE = (3, 16, 16)


def test_it_is_the_default_unless_the_papers_vae_has_a_better_recipe(photos):
    config = vpnb.Config(dataset=photos())
    assert (config.model, config.vp_weight) == ("scene_vae", 0)
    assert config.replace(budget="paper").model == "cascade_vp"
    assert config.replace(dataset="3dshapes") == vpnb.Config(model="cascade_vp")
    assert vpnb.Config(model="scene_vae").replace(budget="paper").model == "scene_vae"


def test_it_is_the_default_for_images_in_memory():
    data = vpnb.factor_dataset(torch.rand(20, *SHAPE), {"kind": [0, 1] * 10})
    run = vpnb.train(vpnb.Config(budget="smoke", size=16, steps=2, metrics="none"), data=data)
    assert run.config.model == "scene_vae"


def test_its_recipe_does_not_know_the_data(photos):
    names = "3dshapes", "dsprites", "cars3d", "celeba", photos()
    first, *others = (vpnb.Config(dataset=name, model="scene_vae").settings for name in names)
    assert others == [first] * len(others)


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_a_pose_moves_a_picture_by_whole_pixels(down, across):
    picture = torch.zeros(1, 1, 12, 12)
    picture[..., 4:7, 5:8] = torch.arange(9.0).view(3, 3)
    pose = torch.tensor([[down, across, 0]]) / (STRIDE * 12)
    assert torch.allclose(place(picture, pose), picture.roll((down, across), (2, 3)), atol=1e-4)


def test_a_zoom_enlarges_a_picture_about_its_middle():
    ramp = (torch.arange(16) - 7.5).expand(1, 1, 16, 16)
    twice = torch.tensor([[1.0, 1.0, 2.0]]).log() / ZOOM
    assert torch.allclose(place(ramp, twice), ramp / 2, atol=1e-4)


def test_each_latent_chooses_one_colour():
    decoder, z = SceneDecoder(4, SHAPE, 0.125), torch.zeros(1, 12, 1)
    moved = z.clone()
    moved[:, 3:6] = 1
    changed = (decoder.colours(z) != decoder.colours(moved)).view(4, 3).any(1)
    assert changed.tolist() == [False, True, False, False]


@pytest.mark.parametrize(("progress", "joined"), [(0, 1), (0.06, 2), (0.34, 7), (0.36, 8), (1, 8)])
def test_a_latent_carries_and_costs_nothing_until_it_joins(progress, joined):
    torch.manual_seed(0)
    model, images = SceneVAE(SHAPE, width=0.125), torch.rand(4, *SHAPE)
    model.turn.data.normal_()
    model.loss(images, progress)
    assert (model.latent_kl(images) > 0).all(0).tolist() == [j < POSE + joined for j in range(11)]
    z = torch.randn(4, 11)
    without = z * (torch.arange(11) < POSE + joined)
    assert torch.allclose(model.generate(z), model.generate(without), atol=1e-6)


def test_the_rotation_changes_the_codes_and_not_their_reconstructions():
    torch.manual_seed(0)
    model, images = SceneVAE(SHAPE, width=0.125), torch.rand(4, *SHAPE)
    before = model.encode(images)
    drawn = model.generate(before)
    model.turn.data.normal_()
    after = model.encode(images)
    assert (after - before).abs().max() > 0.05
    assert torch.allclose(model.generate(after), drawn, atol=1e-5)


def test_a_perfect_reconstruction_has_no_error():
    images = torch.rand(4, *SHAPE).round(decimals=1)
    perfect = reconstruction_loss(images.logit(eps=1e-7), images).mean()
    assert torch.isclose(least_loss(images), perfect, rtol=1e-4)


def test_an_outline_looks_the_same_in_any_colour():
    images = torch.zeros(2, *SHAPE)
    images[0, 0, 4:8, 4:8] = images[1, 1:, 4:8, 4:8] = 1
    red, cyan = with_edges(images)[:, -1]
    assert torch.equal(red, cyan)
    assert red[3, 5] > 0.99 > red[5, 5] == 0


def test_the_vp_loss_changes_only_the_second_half_of_a_run():
    losses = {}
    for weight in (0, 1):
        torch.manual_seed(0)
        model = SceneVAE(SHAPE, width=0.125, vp_weight=weight)
        for progress in (0.49, 0.5):
            torch.manual_seed(0)
            losses[weight, progress] = model.loss(torch.rand(4, *SHAPE), progress)["loss"]
    assert losses[1, 0.49] == losses[0, 0.49]
    assert losses[1, 0.5] > losses[0, 0.5]


def test_a_detail_of_zero_is_refused(tiny):
    with pytest.raises(vpnb.InputError, match="detail must be above 0"):
        vpnb.train(tiny(model="scene_vae", detail=0))
