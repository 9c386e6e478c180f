import math

import pytest
import torch

from vpnb import load_dataset
from vpnb.models.vae.correlation import BatchMixture, DensityRatio
from vpnb.runs.build import build_trainer


def gaussian(count, rho, std=0.5):
    """Posteriors whose mixture has unit variances and this correlation; then samples of them."""
    covariance = torch.tensor([[1 - std**2, rho], [rho, 1 - std**2]])
    mean = torch.randn(count, 2) @ torch.linalg.cholesky(covariance).T
    return mean + std * torch.randn(count, 2), mean, torch.full_like(mean, std)


@pytest.mark.parametrize("rho", [0, 0.7])
def test_both_estimates_find_a_gaussians_total_correlation(rho):
    rng, exact = torch.manual_seed(0), -math.log(1 - rho**2) / 2
    assert BatchMixture()(*gaussian(2000, rho), rng)["tc"] == pytest.approx(exact, abs=0.05)
    ratio = DensityRatio(2, width=0.016)
    optimizer = torch.optim.Adam(ratio.parameters(), 0.003)
    for _ in range(300):
        optimizer.zero_grad()
        ratio(*gaussian(512, rho), rng)["critic"].backward()
        optimizer.step()
    assert ratio(*gaussian(5000, rho), rng)["tc"].item() == pytest.approx(exact, abs=0.1)


def test_the_penalty_reaches_only_the_code_and_the_critics_loss_only_the_critic():
    z, *rest = gaussian(8, 0.5)
    ratio = DensityRatio(2, width=0.01)
    parts = ratio(z.requires_grad_(), *rest, torch.Generator())
    for name, meant in {"tc": [True, False], "critic": [False, True]}.items():
        found = torch.autograd.grad(parts[name], [z, ratio.critic[0].weight], allow_unused=True)
        assert [gradient is not None for gradient in found] == meant


@pytest.mark.parametrize("model", ["beta_vae", "factor_vae", "beta_tcvae"])
def test_vp_and_the_total_correlation_join_the_loss_by_their_weights(tiny, model):
    weights = {"vp_weight": 3} | ({} if model == "beta_vae" else {"tc_weight": 5})
    data = load_dataset("dsprites", size=16, source="rendered")
    trainer = build_trainer(tiny(model=model, beta=0, **weights), data, torch.device("cpu"))
    parts = trainer.losses(data.images([0, 9001, 250_000]), trainer.prepare(0), torch.Generator())
    assert ("tc" in parts, "critic" in parts) == (model != "beta_vae", model == "factor_vae")
    rest = 3 * parts["vp"] + 5 * parts.get("tc", 0) + parts.get("critic", 0)
    torch.testing.assert_close(parts["loss"], parts["reconstruction"] + rest)
