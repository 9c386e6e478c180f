"""The GPU's ways of feeding and stepping, as far as a CPU can check them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from vpnb import load_dataset
from vpnb.errors import TrainingError
from vpnb.runs import feed
from vpnb.runs.graphs import WARM_UP, Replayer
from vpnb.runs.loop import start

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["dsprites", "3dshapes"])
def test_data_held_on_the_device_gives_the_same_images(name, monkeypatch):
    monkeypatch.setattr(feed, "BLOCK", 30)
    data = replace(load_dataset(name, size=32, source="rendered"), length=100)
    rows = np.array([99, 0, 31, 31])
    assert torch.equal(feed.resident(data, CPU)(rows), data.images(rows))


def test_a_graph_that_cannot_be_recorded_stops_the_run_with_the_cause(tiny, monkeypatch):
    def refuse():
        raise RuntimeError("no graphs here")

    monkeypatch.setattr(torch.cuda, "CUDAGraph", refuse)
    data = load_dataset("dsprites", size=16, source="rendered")
    replayer, images = Replayer(start(tiny(), data, CPU)), data.images(range(4))
    for _ in range(WARM_UP):
        replayer(images, 0)
    with pytest.raises(TrainingError, match=r"(?s)no graphs here.*cuda_graphs false"):
        replayer(images, 0)
