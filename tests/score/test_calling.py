"""No score depends on the caller's torch state, or on how a model is wrapped."""

import copy
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import vpnb
from vpnb import InputError, vp_score

TINY = {"protocol": "smoke", "visible": False, "width": 0.0625}
FACTORS = np.array(list(np.ndindex(4, 5)))
DATA = vpnb.grid_dataset(FACTORS.astype(np.uint8)[:, :, None, None].repeat(3, 3), FACTORS)


@pytest.fixture
def dcgan():
    """It takes codes (N, 4, 1, 1), ignores the last two, and is in training mode."""
    torch.manual_seed(0)
    layers = nn.ConvTranspose2d(4, 8, 4), nn.BatchNorm2d(8), nn.ConvTranspose2d(8, 3, 2, 2)
    network = nn.Sequential(*layers, nn.Sigmoid())
    network[0].weight.data[2:] = 0
    return network


@contextmanager
def setting(change, read, value):
    before = read()
    change(value)
    try:
        yield
        assert read() == value
    finally:
        change(before)


STATES = {
    "autocast": lambda: torch.autocast("cpu"),
    "inference": torch.inference_mode,
    "float64": lambda: setting(torch.set_default_dtype, torch.get_default_dtype, torch.float64),
    "matmul": lambda: setting(
        torch.set_float32_matmul_precision, torch.get_float32_matmul_precision, "medium"
    ),
    "device": lambda: torch.device("meta"),
}


@pytest.mark.parametrize("state", STATES.values(), ids=STATES)
def test_the_callers_torch_state_changes_no_result(dcgan, state):
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(6, 3))
    photos = vpnb.load_dataset("dsprites", size=8, source="rendered")
    frechet = {"prior": lambda n: torch.randn(n, 4), "features": nn.Flatten(), "samples": 8}

    def results(context):
        with context:
            return [
                vp_score(dcgan, 4, **TINY),
                vpnb.independence(dcgan, 4),
                vpnb.mig(encoder, DATA, points=100),
                vpnb.frechet_distance(dcgan, photos, **frechet),
                vpnb.traversals(dcgan, 4, latents=[0], steps=2).images[0].tolist(),
            ]

    assert results(state()) == results(nullcontext())


def test_a_generator_may_set_cudnns_flags_itself(lamps):
    def generator(z):
        with torch.backends.cudnn.flags(enabled=False):
            return lamps(z)

    assert vp_score(generator, 4, **TINY) == vp_score(lamps, 4, **TINY)
    assert torch.backends.cudnn.allow_tf32


def test_training_is_as_free_of_that_state(tiny, tmp_path):
    with torch.autocast("cpu"), torch.no_grad():
        inside = vpnb.train(tiny(steps=2)).model.state_dict()
    outside = vpnb.train(tiny(steps=2, out=tmp_path / "other")).model.state_dict()
    torch.testing.assert_close(inside, outside, rtol=0, atol=0)


class Wrapper:
    def __init__(self, network):
        self.parts = {"hidden": [network]}

    def __call__(self, z):
        return self.parts["hidden"][0](z[:, :, None, None])


@pytest.mark.parametrize(
    "wrap", [lambda net: net, lambda net: lambda z: net(z[:, :, None, None]), Wrapper]
)
def test_a_module_in_training_mode_is_scored_right_and_left_untouched(dcgan, wrap):
    before = copy.deepcopy(dcgan)
    assert vp_score(wrap(dcgan), 4, **TINY) == vp_score(before.eval(), 4, **TINY)
    assert vp_score(wrap(dcgan), 4, **TINY).dead == [2, 3]
    torch.testing.assert_close(dcgan.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert all(part.training for part in dcgan.modules())


def test_an_encoders_own_use_of_its_mode_is_seen_behind_a_lambda():
    class Encoder(nn.Module):
        def codes(self, images):
            return nn.functional.dropout(255 * images[:, :, 0, 0], 0.5, self.training)

    model = Encoder()
    assert vpnb.mig(lambda x: model.codes(x), DATA).value == pytest.approx(1, abs=0.01)
    assert model.training


def test_a_lambda_around_a_module_of_another_precision_works(dcgan):
    dcgan.double()
    assert vp_score(lambda z: dcgan(z), 4, **TINY).dead == [2, 3]


def test_a_random_source_that_cannot_be_seeded_is_noticed_and_reported(lamps):
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="two images for one code"):
        score = vp_score(
            lambda z: lamps(z).numpy() + rng.normal(0, 0.01, (len(z), 3, 8, 8)), 4, **TINY
        )
    assert score.protocol["own_noise"] == pytest.approx(2.55 * 2**0.5, rel=0.1)
    assert "Own noise" in str(score)


def test_each_effect_is_given_and_faint_latents_are_listed():
    def generator(z):
        images = torch.full((len(z), 1, 32, 32), 0.5) + z[:, :1, None, None] / 8
        images[:, 0, :4, :4] += z[:, 1, None, None] / 100
        return images

    score = vp_score(generator, 3, pairs=900, **TINY)
    step = 255 * (8 / 3) ** 0.5  # the root mean square of the difference of two draws
    assert score.effects == pytest.approx([step / 8, step / 800, 0], rel=0.1)
    assert (score.dead, score.faint) == ([2], [1, 2])
    assert "no visible change from latents 1, 2" in str(score)


def test_one_pair_for_each_latent_draws_a_warning():
    with pytest.warns(UserWarning, match="trains on 40 pairs, only 1 for each"):
        vp_score(lambda z: z.sigmoid().view(-1, 1, 5, 8), 40, **TINY)


@pytest.mark.parametrize("generator", [lambda z, c: z, lambda codes: codes.pop(), nn.Linear(7, 3)])
def test_a_callable_that_raises_is_told_how_it_was_called(generator):
    with pytest.raises(
        InputError, match=r"(?s)one torch.float32 tensor \(32, 4\).*raised.*lambda z: G"
    ):
        vp_score(generator, 4, **TINY)


@pytest.mark.parametrize("shape", [(6,), (3, 6)])
def test_files_of_one_direction_each_are_accepted_and_bad_ones_blamed(shape):
    def generator(w):
        return w.view(len(w), -1, 6).mean(1).sigmoid().view(-1, 1, 2, 3)

    rows, options = np.eye(6)[:2], TINY | {"prior": lambda n: torch.randn(n, *shape)}
    for i, row in enumerate(rows):
        np.save(f"{i}.npy", row[None])
    meant = vp_score(generator, directions=rows, **options)
    for directions in ([row[None] for row in rows], ["0.npy", Path("1.npy")]):
        assert vp_score(generator, directions=directions, **options) == meant
    with pytest.raises(InputError, match=r"^directions must have a row for each"):
        vp_score(generator, directions=rows.T, **options)


def test_a_runs_path_is_scored_as_the_run(root):
    path = root / "tests/fixtures/format-1"
    assert vp_score(path, **TINY) == vp_score(vpnb.load_run(path), **TINY)


@pytest.mark.parametrize(
    "call", [lambda g, **o: vp_score(g, 4, **o), lambda g, **o: vpnb.write_pairs(g, "p", 4, **o)]
)
def test_a_billion_pairs_are_refused(lamps, call):
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        call(lamps, pairs=10**9)


def test_two_writers_never_share_a_pair_folder(lamps):
    def generator(z):
        if Path("pairs/pair_000000.jpg").exists():
            with pytest.raises(InputError, match="Another process is writing"):
                vpnb.write_pairs(lamps, "pairs", 4, pairs=8)
        return lamps(z)

    assert len(os.listdir(vpnb.write_pairs(generator, "pairs", 4, pairs=40))) == 41


def test_a_killed_writer_does_not_block_the_next(lamps):
    script = (
        "import os, signal, vpnb\n"
        "def generator(z):\n"
        "    if os.path.exists('pairs/pair_000000.jpg'): signal.raise_signal(signal.SIGTERM)\n"
        "    return z.sigmoid().view(-1, 1, 2, 2)\n"
        "vpnb.write_pairs(generator, 'pairs', 4)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    with pytest.raises(InputError, match="not all written"):
        vp_score("pairs")
    assert len(os.listdir(vpnb.write_pairs(lamps, "pairs", 4, pairs=8))) == 9
