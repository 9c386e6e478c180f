import math

import pytest
import torch

from vpnb import load_dataset
from vpnb.models.beta_tcvae import total_correlation
from vpnb.models.factor_vae import FactorVAE
from vpnb.runs.loop import start


def gaussian(count, rho, std=0.5):
    """Posteriors whose mixture has unit variances and this correlation; then samples of them."""
    covariance = torch.tensor([[1 - std**2, rho], [rho, 1 - std**2]])
    mean = torch.randn(count, 2) @ torch.linalg.cholesky(covariance).T
    return mean + std * torch.randn(count, 2), mean, torch.full_like(mean, std)


@pytest.mark.parametrize("rho", [0, 0.7])
def test_both_estimates_find_a_gaussians_total_correlation(rho):
    torch.manual_seed(0)
    exact = -math.log(1 - rho**2) / 2
    assert total_correlation(*gaussian(2000, rho)) == pytest.approx(exact, abs=0.05)
    model = FactorVAE((1, 8, 8), latent_dim=2, critic_width=0.016)
    optimizer = torch.optim.Adam(model.critic.parameters(), 0.003)
    for _ in range(300):
        optimizer.zero_grad()
        model.critic_loss(gaussian(512, rho)[0]).backward()
        optimizer.step()
    assert model.total_correlation(gaussian(5000, rho)[0]).item() == pytest.approx(exact, abs=0.1)


def test_the_penalty_reaches_only_the_code_and_the_critics_loss_only_the_critic():
    z = torch.randn(8, 2, requires_grad=True)
    model = FactorVAE((1, 8, 8), latent_dim=2, critic_width=0.01)
    for term, meant in {
        model.total_correlation: [True, False],
        model.critic_loss: [False, True],
    }.items():
        found = torch.autograd.grad(term(z), [z, model.critic[0].weight], allow_unused=True)
        assert [gradient is not None for gradient in found] == meant


@pytest.mark.parametrize("model", ["beta_vae", "factor_vae", "beta_tcvae"])
def test_vp_and_the_total_correlation_join_the_loss_by_their_weights(tiny, model):
    weights = {"vp_weight": 3} | ({} if model == "beta_vae" else {"tc_weight": 5})
    data = load_dataset("dsprites", size=16, source="rendered")
    trainer = start(tiny(model=model, beta=0, **weights), data, torch.device("cpu"))
    parts = trainer.losses(data.images([0, 9001, 250_000]), 0)
    assert ("tc" in parts, "critic" in parts) == (model != "beta_vae", model == "factor_vae")
    rest = 3 * parts["vp"] + 5 * parts.get("tc", 0) + parts.get("critic", 0)
    torch.testing.assert_close(parts["loss"], parts["reconstruction"] + rest)
