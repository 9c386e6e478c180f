import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from vpnb import InputError, VPLoss
from vpnb.variation import VIEWS, redraw_one, shift_one


def rng(seed=0):
    return torch.Generator().manual_seed(seed)


def painter(latent_dim, shape):
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Linear(latent_dim, math.prod(shape)), nn.Sigmoid(), nn.Unflatten(1, shape)
    )


@given(st.integers(1, 20), st.integers(1, 12), st.integers(0, 99))
def test_pairs_differ_in_their_dimension_alone(count, latent_dim, seed):
    z = torch.randn(count, latent_dim, generator=rng(seed))
    for first, second, dimension in (shift_one(z, 2, rng(seed)), redraw_one(z, -z, rng(seed))):
        assert torch.equal(first != second, torch.eye(latent_dim, dtype=torch.bool)[dimension])


def test_the_dimension_is_uniform_over_the_mask_and_the_step_has_its_scale():
    among = torch.tensor([True, False, True, True])
    _, second, dimension = shift_one(torch.zeros(30_000, 4), 6, rng(), among)
    assert (dimension.bincount() / 30_000).tolist() == pytest.approx(
        [1 / 3, 0, 1 / 3, 1 / 3], abs=0.01
    )
    assert second.sum(1).std() == pytest.approx(6, rel=0.02)


def test_a_recognizer_that_outputs_zeros_has_a_loss_of_log_k():
    loss = VPLoss(7, (1, 8, 8))
    nn.init.zeros_(loss.recognizer[-1].weight)
    assert loss(painter(7, (1, 8, 8)), torch.randn(5, 7)).item() == pytest.approx(math.log(7))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("shape", [(3, 64, 64), (1, 28, 28), (3, 20, 45), (1, 2, 2)])
def test_gradients_reach_generator_and_recognizer_at_any_size(view, shape):
    generator, loss = painter(3, shape), VPLoss(3, shape, view=view)
    loss(generator, torch.randn(4, 3)).backward()
    assert all(p.grad.abs().sum() > 0 for p in [*generator.parameters(), *loss.parameters()])


def test_reusing_the_first_images_changes_nothing():
    generator, loss, z = painter(3, (1, 8, 8)), VPLoss(3, (1, 8, 8), noise=0.1), torch.randn(4, 3)
    assert loss(generator, z, rng=rng()) == loss(generator, z, first=generator(z), rng=rng())


def test_three_lines_teach_a_generator_distinct_latents():
    generator = painter(3, (1, 8, 8))
    optimizer = torch.optim.Adam(generator.parameters(), 0.01)
    vp = VPLoss(latent_dim=3, image_shape=(1, 8, 8))
    optimizer.add_param_group({"params": vp.parameters()})
    for _ in range(100):
        optimizer.zero_grad()
        vp(generator, torch.randn(32, 3)).backward()
        optimizer.step()
    assert vp(generator, torch.randn(500, 3)) < 0.25 * math.log(3)


def test_mistakes_are_named():
    loss, generator = VPLoss(3, (1, 8, 8)), painter(3, (3, 8, 8))
    with pytest.raises(InputError, match=r"z must be \(N, 3\), not \(4, 5\)"):
        loss(generator, torch.randn(4, 5))
    with pytest.raises(InputError, match=r"must be \(4, 1, 8, 8\), not \(4, 3, 8, 8\)"):
        loss(generator, torch.randn(4, 3))
    with pytest.raises(InputError, match="boolean mask"):
        loss(generator, torch.randn(4, 3), among=torch.tensor([2]))
    with pytest.raises(InputError, match="z is on meta and the VPLoss on cpu"):
        loss(generator, torch.randn(4, 3, device="meta"))
    with pytest.raises(InputError, match="Did you mean 'difference'"):
        VPLoss(3, (1, 8, 8), view="diff")


def test_a_pair_that_is_confidently_wrong_costs_27_6_nats_at_most():
    loss = VPLoss(2, (1, 1, 2), noise=0, recognizer=nn.Flatten(), value_range=None)
    first = torch.tensor([[[[1000.0, 0]]]])
    found = loss.recognize(first, 0 * first, torch.tensor([1]))
    assert found.item() == pytest.approx(-math.log(1e-12))


def test_what_lies_beyond_black_gives_nothing_away():
    weights = torch.randn(3, 64, requires_grad=True)
    loss = VPLoss(3, (1, 8, 8))
    loss(lambda z: (z @ weights - 100).view(-1, 1, 8, 8), torch.randn(4, 3)).backward()
    assert not weights.grad.any()
    with pytest.raises(InputError, match=r"value_range=\(0, 255\)"):
        VPLoss(3, (1, 8, 8))(lambda z: torch.full((4, 1, 8, 8), 200.0), torch.randn(4, 3))
