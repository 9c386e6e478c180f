"""The CPU's faster routes equal torch's convolutions, in value and in both derivatives."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from vpnb.nn import winograd
from vpnb.nn.strided import Double, Halve

SMALL = st.integers(1, 3)


def derivatives(y, *inputs):
    first = torch.autograd.grad(y.sin().sum(), inputs, create_graph=True)
    return y, first, torch.autograd.grad(sum(g.square().sum() for g in first), inputs)


@given(SMALL, st.sampled_from([1, 3, 9]), st.sampled_from([1, 3, 9]), st.integers(2, 7), SMALL)
def test_strided_layers(count, inputs, outputs, height, width):
    x = torch.randn(count, inputs, height, 2 * width, dtype=torch.float64, requires_grad=True)
    for kind, stock in ((Halve, F.conv2d), (Double, F.conv_transpose2d)):
        layer = kind(inputs, outputs).double()
        parts = x, layer.weight, layer.bias
        meant = derivatives(stock(*parts, stride=2, padding=1), *parts)
        torch.testing.assert_close(derivatives(layer(x), *parts), meant)


@given(st.sampled_from([1, 3, 64]), st.sampled_from([1, 12, 32]), st.sampled_from([4, 32]))
def test_the_gradient_from_grey_images_keeps_its_bits(count, channels, side):
    small = torch.randn(count, channels, side, side).clone(memory_format=torch.channels_last)
    layer, gradient = Double(channels, 1), torch.randn(count, 1, 2 * side, 2 * side)
    layer(small).backward(gradient)
    meant = conv2d_weight(gradient, layer.weight.shape, small, stride=2, padding=1)
    assert torch.equal(layer.weight.grad, meant)


@given(SMALL, SMALL, SMALL, SMALL, SMALL)
def test_winograd(count, inputs, outputs, height, width):
    shapes = (count, inputs, 4 * height, 4 * width), (outputs, inputs, 3, 3), (outputs,)
    parts = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"LEAST_CHANNELS": 1, "LEAST_TILES": 1, "TILES": 4}.items():
            patch.setattr(winograd, name, value)
        found = derivatives(winograd.conv3x3(*parts), *parts)
    torch.testing.assert_close(found, derivatives(F.conv2d(*parts, padding=1), *parts))


def test_winograds_error_in_float32_at_a_real_width():
    x, weight = torch.randn(8, 181, 16, 16), torch.randn(163, 181, 3, 3) / 40
    exact = F.conv2d(x.double(), weight.double(), padding=1)
    assert (winograd.conv3x3(x, weight) - exact).abs().max() < 1e-4
    assert not torch.equal(winograd.conv3x3(x, weight), F.conv2d(x, weight, padding=1))
