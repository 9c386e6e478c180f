import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Bernoulli, Normal

from vpnb import Config, VPLoss, load_dataset
from vpnb.models.assignment import CROWDING, assign, by_pairs
from vpnb.models.backbone import reconstruction_loss
from vpnb.models.vae import kl_divergence
from vpnb.runs.loop import start as start_trainer

VAES = ("beta_vae", "factor_vae", "beta_tcvae", "cascade_vae", "cascade_vp")


def start(config, device="cpu"):
    data = load_dataset(config.dataset, size=config.size, source="rendered")
    return start_trainer(config, data, torch.device(device)), data.images(
        [0, 9_001, 250_000, 400_003]
    )


def test_the_terms_equal_their_definitions():
    mean, std = torch.randn(5, 3), torch.rand(5, 3) + 0.1
    exact = torch.distributions.kl_divergence(Normal(mean, std), Normal(0, 1))
    assert torch.allclose(kl_divergence(mean, std), exact, atol=1e-6)
    logits, images = torch.randn(5, 3, 4, 4), torch.rand(5, 3, 4, 4).round()
    exact = -Bernoulli(logits=logits).log_prob(images).sum((1, 2, 3))
    assert torch.allclose(reconstruction_loss(logits, images), exact)


@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 99))
def test_the_assignment_is_the_cheapest_of_all(count, categories, seed):
    costs = (
        3 * CROWDING * torch.rand(count, categories, generator=torch.Generator().manual_seed(seed))
    )

    def total(choice):
        crowding = sum(math.comb(choice.count(c), 2) for c in range(categories))
        return sum(costs[i, c].item() for i, c in enumerate(choice)) + CROWDING * crowding

    best = min(map(total, itertools.product(range(categories), repeat=count)))
    assert total(assign(costs).tolist()) == pytest.approx(best)


@given(st.integers(1, 3), st.sampled_from([0, 0.001, 0.01, 0.1, 10]), st.integers(0, 999))
def test_the_gpus_assignment_is_exact_for_two_categories_and_close_for_three(count, spread, seed):
    costs = spread * torch.randn(64, count, generator=torch.Generator().manual_seed(seed)).double()

    def total(choice):
        sizes = choice.bincount()
        return costs[range(64), choice].sum() + CROWDING * (sizes * (sizes - 1) / 2).double().sum()

    assert total(by_pairs(costs)) - total(assign(costs)) < (0.01 if count > 2 else 1e-9)


@pytest.mark.parametrize("dataset", ["dsprites", "3dshapes"])
def test_doubling_the_vp_weight_doubles_its_gradient_on_the_model(tiny, dataset):
    gradients = []
    for weight in (0, 100, 200):
        config = tiny(model="cascade_vp", dataset=dataset, vp_weight=weight, centre=False)
        trainer, images = start(config)
        torch.manual_seed(0)
        trainer.losses(images, 11)["loss"].backward()
        gradients.append(torch.cat([p.grad.flatten() for p in trainer.model.decoder.parameters()]))
    none, once, twice = gradients
    assert isinstance(trainer.model.vp, VPLoss)
    assert (once - none).norm() > 0.1
    assert torch.allclose(twice - none, 2 * (once - none), atol=1e-3)


def test_each_latent_pays_its_own_beta(tiny):
    trainer, images = start(tiny(model="cascade_vae", beta_high=20, beta_low=2))
    losses = trainer.losses(images, 0)
    kl = 2 * losses["kl_0"] + 20 * sum(
        losses[f"kl_{j}"] for j in range(1, trainer.model.latent_dim)
    )
    assert losses["loss"].item() == pytest.approx((losses["reconstruction"] + kl).item())


def test_adams_moments_start_again_at_each_stage(tiny):
    stages = {"cascade_share": 0.6, "staged_latents": 2, "categories": 0}
    trainer, images = start(tiny(model="cascade_vp", steps=10, **stages))
    ages = []
    for step in range(10):
        trainer.step(images, step)
        ages.append(trainer.optimizers[0].state[trainer.model.encoder[0].weight]["step"].item())
    assert ages == [1, 2, 3, 1, 2, 3, 1, 2, 3, 4]


def test_the_code_of_an_image_has_the_category_that_draws_it_best(tiny):
    trainer, images = start(tiny(model="cascade_vp"))
    codes, errors = trainer.model.encode(images), []
    for category in range(3):
        drawn = trainer.model.generate(codes.index_fill(1, torch.tensor([-1]), category))
        errors.append(reconstruction_loss(drawn.logit(), images))
    assert torch.equal(codes[:, -1].long(), torch.stack(errors).argmin(0))


@pytest.mark.parametrize("dataset", ["dsprites", "3dshapes"])
@pytest.mark.parametrize("model", VAES)
def test_every_paper_model_learns_from_a_step(dataset, model):
    trainer, images = start(Config(dataset=dataset, model=model, budget="paper", lr=1e-5))
    name = "reconstruction" if model == "factor_vae" else "loss"  # its critic raises the loss
    losses = []
    for step in (200_002, 200_003):
        torch.manual_seed(0)
        losses.append(trainer.step(images, step)[name])
    assert losses[1] < losses[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"budget": "paper"},
        {"model": "scene_vae", "vp_weight": 1},
        {"model": "cascade_vp", "movable": True},
        {"model": "factor_vae"},
        {"model": "beta_tcvae"},
    ],
)
def test_a_step_reads_no_value_and_makes_no_tensor_on_another_device(
    changes, monkeypatch, one_device
):
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)  # fused Adam has no meta kernel
    config = Config(**{"budget": "smoke"} | changes)
    trainer, images = start(config, "meta")
    images = images.to("meta")
    with one_device:
        loss = trainer.step(images, config.steps - 1)["loss"]
        drawn = trainer.model.generate(trainer.model.encode(images))
    assert loss.is_meta
    assert drawn.shape == images.shape
