"""The benchmark's plain steps and ours compute the same losses, before and after they learn."""

import pytest
import torch

from benchmarks.plain_training import PlainGAN, PlainVAE
from benchmarks.training import MEDIUM_GAN, configure, gan
from vpnb import load_dataset
from vpnb.runs.loop import start


@pytest.mark.parametrize(
    ("plain", "changes"),
    [
        (PlainVAE, {"batch_size": 8}),
        (PlainGAN, gan("table14", 32, width=0.1, batch=4)),
        (PlainGAN, MEDIUM_GAN | {"width": 0.125, "size": 16}),
    ],
)
def test_the_same_losses(plain, changes):
    config = configure(changes)
    data = load_dataset("3dshapes", size=config.size, source="rendered")
    ours = start(config, data, torch.device("cpu"))
    theirs = plain(ours)
    for step in (200_000, 200_001):  # the first has R1
        images = data.images(torch.arange(config.batch_size) * 9001 + step)
        torch.manual_seed(step)
        meant = theirs.step(images, step)
        torch.manual_seed(step)
        found = ours.step(images, step)
        torch.testing.assert_close({name: found[name] for name in meant}, meant, rtol=2e-3, atol=0)
