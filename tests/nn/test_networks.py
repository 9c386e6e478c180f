import pytest
import torch
from torch import nn

from vpnb.nn.conv import ConvNet, Decoder, Double
from vpnb.nn.moving import STRIDE, MovingDecoder
from vpnb.nn.palette import PaletteDecoder
from vpnb.randomness import seeded


def weights(network):
    return [tuple(p.shape) for name, p in network.named_parameters() if name.endswith("weight")]


def test_the_encoder_and_recognizer_are_those_of_tables_10_and_12():
    convolutions = [(32, 3, 4, 4), (32, 32, 4, 4), (64, 32, 4, 4), (64, 64, 4, 4)]
    assert weights(ConvNet((3, 64, 64), 12)) == [*convolutions, (256, 4 * 4 * 64), (12, 256)]


def test_the_decoder_is_that_of_table_11_and_ends_in_logits():
    decoder = Decoder(9, (3, 64, 64))
    deconvolutions = [(64, 64, 4, 4), (64, 32, 4, 4), (32, 32, 4, 4), (32, 3, 4, 4)]
    assert weights(decoder) == [(128, 9), (4 * 4 * 64, 128), *deconvolutions]
    assert decoder(torch.randn(2, 9)).min() < 0


@pytest.mark.parametrize("size", [8, 32, 128])
def test_decoders_draw_any_power_of_two(size):
    shape = (3, size, size)
    for decoder in (Decoder(5, shape, 0.25), PaletteDecoder(5, 2, shape, 0.25, nn.SiLU)):
        assert decoder(torch.randn(2, 5)).shape == (2, *shape)


def test_every_pixel_is_a_blend_of_the_palette():
    decoder, codes = PaletteDecoder(5, 2, (1, 16, 16), 0.25, nn.SiLU), torch.randn(6, 5)
    nn.init.zeros_(decoder.palette[-1].weight)
    nn.init.constant_(decoder.palette[-1].bias, 0.25)
    logits = decoder(codes)
    assert torch.allclose(logits, logits[0, 0, 0, 0])


def test_seeding_repeats_and_leaves_global_state_alone():
    before, draws = torch.get_rng_state(), []
    for keys in [(1,), (1,), (1, 1)]:
        with seeded(*keys):
            draws.append(torch.rand(1))
    assert draws[0] == draws[1] != draws[2]
    assert torch.equal(before, torch.get_rng_state())


def test_two_latents_of_the_moving_decoder_move_its_picture_and_nothing_else():
    decoder, rest = MovingDecoder(Decoder(3, (2, 16, 16)), channels=2), torch.randn(1, 3)
    pixel = 1 / (STRIDE * 16)
    still, moved, between, one = (
        decoder(torch.cat([pixel * torch.tensor([offset]), rest], dim=1))
        for offset in ([0, 0], [2, -3], [0.5, 0], [1, 0])
    )
    torch.testing.assert_close(moved[..., 2:, :-3], still[..., :-2, 3:])
    torch.testing.assert_close(moved[..., :2, :], decoder.background.expand(1, 2, 2, 16))
    torch.testing.assert_close(between, (still + one) / 2)


@pytest.mark.parametrize("outputs", [1, 3])
def test_doubling_by_blocks_is_the_transposed_convolution(outputs):
    layer, x = Double(5, outputs).double(), torch.randn(2, 5, 4, 6).double().requires_grad_()
    found, meant = (
        (y, torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()]))
        for y in (layer(x), nn.ConvTranspose2d.forward(layer, x))
    )
    torch.testing.assert_close(found, meant)
