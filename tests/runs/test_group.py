"""One run on two gloo ranks, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.overrides import TorchFunctionMode

from vpnb import InputError, load_dataset, train
from vpnb.errors import TrainingError
from vpnb.runs import feed
from vpnb.runs.fit import fit
from vpnb.runs.folder import RunFolder
from vpnb.runs.loop import start
from vpnb.runs.opening import open_data

CPU = torch.device("cpu")
DRAWS = (torch.rand, torch.randn, torch.randn_like, torch.randint)
# Each rank saves its first step's random numbers and gradients, and its state after three steps.
RANK = """
import json, sys, torch, vpnb
from safetensors.torch import save_file
from vpnb.runs import feed, group, loop

class Record(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function in (torch.rand, torch.randn, torch.randn_like, torch.randint) and not step:
            saved[f"draw.{len(saved):02}"] = result.clone()
        return result

rank, saved, cpu = int(sys.argv[1]), {}, torch.device("cpu")
group._meet(rank, 2, "meeting")
for name, given in json.loads(sys.argv[2]).items():
    config, saved = vpnb.Config(**given), {}
    data = vpnb.load_dataset("dsprites", size=config.size, source="rendered")
    trainer = loop.start(config, data, cpu)
    with loop.stepping(trainer, config, "float32") as take_step:
        torch.manual_seed(rank)
        for step, (images, _) in enumerate(feed.batches(data, config, range(3), cpu)):
            with Record():
                take_step(images, step)
            for key, weight in trainer.networks.named_parameters() if not step else ():
                if weight.grad is not None:
                    saved[f"grad.{key}"] = weight.grad.clone()
    saved |= {f"state.{key}": value for key, value in trainer.state().items()}
    save_file({k: v.contiguous() for k, v in saved.items()}, f"{name}-{rank}")
"""
# Notes each file of the run that a helper opens for writing.
SPY = """
import os, sys
log = open("spy.log", "a", buffering=1)
print("started", file=log)

def hook(event, arguments):
    if event == "open" and "/run/" in str(arguments[0]) and arguments[2] & os.O_CREAT:
        print(arguments[0], file=log)

sys.addaudithook(hook)
"""


class Replay(TorchFunctionMode):
    def __init__(self, draws):
        self.draws = draws

    def __torch_function__(self, function, types, args=(), kwargs=None):
        return self.draws.pop(0) if function in DRAWS else function(*args, **kwargs or {})


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")


def part(tensors, prefix):
    return {k.removeprefix(prefix): v for k, v in sorted(tensors.items()) if k.startswith(prefix)}


def test_the_gradients_are_one_processs_on_the_joined_batch_and_the_ranks_stay_identical(tiny):
    shared = {"batch_size": 8, "processes": 2, "lr": 1e-4}
    plain = {"model": "cascade_vp", "categories": 0, "staged_latents": 0, "centre": False}
    configs = {"vae": tiny(**plain, **shared)}
    configs |= {"gan": tiny(model="vpgan", **shared)}
    given = json.dumps({name: config.parameters() for name, config in configs.items()})
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, rank, given]) for rank in "01"]
    assert [rank.wait() for rank in ranks] == [0, 0]

    data = load_dataset("dsprites", size=16, source="rendered")
    for name, config in configs.items():
        first, second = (load_file(f"{name}-{rank}") for rank in range(2))
        torch.testing.assert_close(part(first, "state."), part(second, "state."), rtol=0, atol=0)
        draws = [*zip(part(first, "draw.").values(), part(second, "draw.").values(), strict=True)]
        assert not torch.equal(*draws[0])
        alone = start(config.replace(processes=1), data, CPU)
        images = next(feed.batches(data, config, range(1), CPU)).images
        with Replay([torch.cat(pair) for pair in draws]):
            alone.step(images, 0)
        meant = {k: w.grad for k, w in alone.networks.named_parameters() if w.grad is not None}
        averaged = part(first, "grad.")
        assert not any(averaged[key].any() for key in averaged.keys() - meant.keys())
        torch.testing.assert_close({k: averaged[k] for k in meant}, meant, rtol=1e-3, atol=1e-4)


def children(pid="self"):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the helper through /proc")
def test_only_the_leader_writes_and_a_killed_helper_ends_a_run_that_then_resumes(
    tiny, tmp_path, monkeypatch
):
    Path("sitecustomize.py").write_text(SPY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    config, others = tiny(processes=2, checkpoint_seconds=0), children()

    def watch(log, path):
        if log[-1]["step"] == 6:
            (helper,) = set(children()) - set(others)
            os.kill(helper, signal.SIGKILL)

    with pytest.raises(TrainingError, match="Another process of the run has ended"):
        fit(config, open_data(config), watch)
    assert RunFolder(Path(config.out)).position()[0] in (5, 6)
    resumed = train(config.replace(processes=1))
    assert "in 2 processes" in resumed.caption
    assert children() == others
    assert Path("spy.log").read_text().split() == ["started"]


def test_torchrun_trains_and_saves_on_sigterm_and_one_process_goes_on(tiny):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    given = tiny(model="beta_vae", checkpoint_seconds=1000).parameters()
    lines = (f"{k}: {json.dumps(v)}\n" for k, v in given.items() if k != "processes")
    Path("p.yaml").write_text("".join(lines))
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(port), "-m", "vpnb", "train"]
    command += ["-f", "p.yaml", "-p", "beta", "1", "-p", "steps"]
    with subprocess.Popen([*command, "100000"], stderr=subprocess.PIPE, text=True) as process:
        assert any(" 0/" not in line and "step/s" in line for line in process.stderr)
        process.terminate()
        assert process.communicate(timeout=120)[1].count("The same command resumes") == 1
    steps = RunFolder(Path("run")).position()[0] + 2
    assert train(tiny(model="beta_vae", beta=1, steps=steps)).folder.position()[0] == steps > 2


@pytest.mark.slow
def test_torchrun_finishes_a_run_and_then_reuses_it():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(port), "-m", "vpnb", "train"]
    command += ["-p", "dataset", "dsprites", "-p", "budget", "smoke"]
    for said in ("Training scene_vae", "is reused"):
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stderr.count(said)) == (0, 1), done.stderr


def test_a_batch_must_be_shared_evenly(tiny):
    with pytest.raises(InputError, match="must be a multiple of 3"):
        tiny(processes=3)
