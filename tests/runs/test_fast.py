"""The GPU's ways of feeding and stepping, as far as a CPU can check them."""

from dataclasses import replace

import pytest
import torch

from vpnb import InputError, load_dataset, train
from vpnb.errors import TrainingError
from vpnb.models.vae.trainer import VAETrainer
from vpnb.runs import feed
from vpnb.runs.build import build_trainer
from vpnb.runs.fast import WARM_UP, Replayer

CPU = torch.device("cpu")


@pytest.mark.parametrize("way", [feed.resident, feed.prefetched])
@pytest.mark.parametrize("name", ["dsprites", "3dshapes"])
def test_every_way_of_feeding_gives_the_same_batches(name, way, monkeypatch):
    monkeypatch.setattr(feed, "BLOCK", 30)
    data = replace(load_dataset(name, size=32, source="rendered"), length=100)
    found = way(data, feed.draws(100, 3, range(5, 14), 4), CPU)
    torch.testing.assert_close(
        [*found], [*feed.batches(data, 3, range(5, 14), 4, CPU)], rtol=0, atol=0
    )


def test_a_graph_that_cannot_be_recorded_stops_the_run_with_the_cause(tiny, monkeypatch):
    def refuse():
        raise RuntimeError("no graphs here")

    monkeypatch.setattr(torch.cuda, "CUDAGraph", refuse)
    data = load_dataset("dsprites", size=16, source="rendered")
    replayer, images = Replayer(build_trainer(tiny(), data, CPU)), data.images(range(4))
    for _ in range(WARM_UP):
        replayer(images, 0, torch.Generator())
    with pytest.raises(TrainingError, match=r"(?s)no graphs here.*cuda_graphs false"):
        replayer(images, 0, torch.Generator())


def out_of_gpu_memory(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.mark.parametrize("update", [out_of_gpu_memory, lambda *_: torch.empty(2**58)])
def test_running_out_of_memory_says_what_to_lower(tiny, monkeypatch, update):
    monkeypatch.setattr(VAETrainer, "update", update)
    with pytest.raises(InputError, match=r"out of memory on cpu. Lower batch_size \(4\)"):
        train(tiny())
