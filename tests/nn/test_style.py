import math
import re
from itertools import groupby

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from vpnb import InputError
from vpnb.nn import critics
from vpnb.nn.layouts import LAYOUTS, arrange, latent_split, parse
from vpnb.nn.style import Blur, ModulatedConv, NoisyConv, StyleGenerator, UpConv
from vpnb.randomness import seeded

# The supplement's rows: Deconv, ModuConv with its latents, Conv, and Conv+Noise.
TABLES = {
    "table13": "D 30 C C N N D C N N D C C N N C N N D C N N C C D C",
    "table14": "D 10 C C N N D 10 C N N D 5 C C N N C N N D 5 C N N C C D C",
    "table15": "D 5 D 5 D 3 D C",
}


@pytest.fixture(autouse=True)
def seed():
    with seeded(0):
        yield


def millions(network):
    return sum(p.numel() for p in network.parameters()) / 1e6


@pytest.mark.parametrize(
    ("name", "size", "weights"),
    [("table13", 128, 11.0), ("table14", 128, 11.9), ("table15", 64, 3.8)],
)
def test_each_generator_is_its_table(name, size, weights):
    generator, rows = StyleGenerator(parse(name), 3), []
    for layer in generator.layers:
        modulated = isinstance(layer, ModulatedConv) and str(layer.affine.weight.shape[1])
        rows.append(modulated or {UpConv: "D", NoisyConv: "N"}.get(type(layer), "C"))
    assert " ".join(rows) == TABLES[name]
    assert generator.constant.shape == (1, 128, 4, 4)
    assert generator(torch.zeros(1, sum(generator.split))).shape == (1, 3, size, size)
    assert millions(generator) == pytest.approx(weights, abs=0.1)


@pytest.mark.parametrize("name", LAYOUTS)
def test_widths_fall_by_the_authors_rule(name):
    for index, (layer, _) in enumerate(groupby(parse(name))):
        assert layer.channels == (128 if layer.latents else int(512 * 2 ** (-0.15 * index)))


def test_the_discriminator_has_the_authors_size():
    assert millions(critics.residual((3, 128, 128), 1, 1)) == pytest.approx(3.3, abs=0.05)


@given(
    st.sampled_from(list(LAYOUTS)),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.sampled_from([32, 64, 128, 256]),
)
def test_any_list_takes_any_split_and_size(name, split, size):
    layers = arrange(parse(name), tuple(split), size)
    assert list(latent_split(layers)) == split
    images = StyleGenerator(layers, 1, width=0.01)(torch.zeros(2, sum(split)))
    assert images.shape == (2, 1, size, size)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("table16", "'TABLE16' is neither"),
        ("U8 C8", "hold an M"),
        ("M2 U8", "begin with a U"),
        ("U0 M2", "'U0'"),
    ],
)
def test_a_wrong_list_is_named(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse(text)


def derivatives(function, x, others):
    """The value, its gradient, and the gradient of an R1 penalty on it."""
    y = function()
    first = torch.autograd.grad(y.sin().sum(), [x, *others], create_graph=True)
    return y, *first, *torch.autograd.grad(first[0].square().sum(), [x, *others])


def test_the_modulated_convolution_equals_its_definition_to_the_second_derivative():
    layer = ModulatedConv(4, 5, latents=3).double()
    torch.nn.init.normal_(layer.bias)
    x, z = (torch.randn(s, dtype=torch.float64, requires_grad=True) for s in ((2, 4, 6, 6), (2, 3)))

    def each_with_its_own_weights():
        images = []
        for image, code in zip(x, z, strict=True):
            style = 1 + layer.affine.weight @ code / math.sqrt(3) + layer.affine.bias
            weight = layer.weight / 6 * style[:, None, None]
            weight = weight / (weight.square().sum((1, 2, 3), keepdim=True) + 1e-8).sqrt()
            images.append(F.conv2d(image, weight, layer.bias, padding=1))
        return math.sqrt(2) * F.leaky_relu(torch.stack(images), 0.2)

    others = [z, *layer.parameters()]
    ours = derivatives(lambda: layer(x, z), x, others)
    torch.testing.assert_close(ours, derivatives(each_with_its_own_weights, x, others))


@pytest.mark.parametrize("padding", [1, 2])
def test_the_blurs_own_backward_is_right_to_the_second_derivative(padding):
    blur, x = Blur(2, padding).double(), torch.randn(1, 2, 5, 6).double().requires_grad_()
    expected = derivatives(lambda: F.conv2d(x, blur.taps, padding=padding, groups=2), x, [])
    torch.testing.assert_close(derivatives(lambda: blur(x), x, []), expected)


def test_a_latent_affects_no_layer_before_its_own_and_the_stem_runs_once():
    generator, seen = StyleGenerator(parse("table14"), 3, width=0.02), []
    for layer in generator.layers:
        layer.register_forward_hook(lambda _, __, output: seen.append(output))
    for latent, own in [(0, 1), (9, 1), (10, 7), (20, 12), (29, 21)]:
        seen.clear()
        generator(
            torch.zeros(2, 30).index_put((torch.tensor(1), torch.tensor(latent)), torch.ones(()))
        )
        same = [torch.allclose(output[0], output[-1], atol=1e-5) for output in seen]
        assert same.index(False) == own
        assert len(seen[0]) == 1


def test_noise_is_frozen_unless_it_is_asked_to_be_fresh():
    generator, z = StyleGenerator(parse("U8 N8 M2:8"), 1), torch.zeros(2, 2)
    generator.layers[1].strength.data.fill_(1)
    assert torch.allclose(generator(z)[0], generator(z)[1], atol=1e-5)
    assert not torch.allclose(*generator(z, fresh_noise=True), atol=0.1)


def test_the_deviation_is_that_of_each_run_of_images():
    x = torch.tensor([0.0, 2, 5, 5]).view(4, 1, 1, 1).expand(4, 3, 2, 2)
    assert critics.GroupDeviation(2)(x)[:, 3, 0, 0].tolist() == pytest.approx(
        [1, 1, 0, 0], abs=1e-3
    )
