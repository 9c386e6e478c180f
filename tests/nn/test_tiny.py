import torch

from vpnb.models.cascade_vp import CascadeVP
from vpnb.nn import tiny


def gradients():
    """Of a saturated model: at the decoder's and recognizer's outputs, and at its weights."""
    torch.manual_seed(0)
    model, outputs = CascadeVP((1, 16, 16), latent_dim=3, width=0.25, vp_weight=1), []
    model.output_shift.copy_(torch.linspace(-100, 0, 16))
    model.vp.recognizer[-1].bias.data[0] = -90

    def keep(layer, inputs, output):
        output.retain_grad()
        outputs.append(output)

    model.decoder.register_forward_hook(keep)
    model.vp.recognizer.register_forward_hook(keep)
    model.loss(torch.zeros(8, 1, 16, 16), progress=0)["loss"].backward()
    return [output.grad for output in outputs], [weight.grad for weight in model.parameters()]


def has_denormals(tensor):
    return bool(((tensor != 0) & (tensor.abs() < torch.finfo().tiny)).any())


def test_no_denormal_gradient_enters_a_network_and_the_step_is_the_same(monkeypatch):
    entering, flushed = gradients()
    assert not any(map(has_denormals, entering))
    monkeypatch.setattr(tiny, "TINY", 0)
    entering, exact = gradients()
    assert has_denormals(entering[0])
    assert has_denormals(entering[-1])
    torch.testing.assert_close(flushed, exact, rtol=1e-6, atol=1e-20)


def test_only_tiny_values_are_flushed():
    weights, count = torch.tensor([1e-30, -1e-40, 1e-20, -2.0]), torch.tensor([3])
    tiny.flush([weights, count])
    assert torch.equal(weights, torch.tensor([0, 0, 1e-20, -2.0]))
    assert count == 3
