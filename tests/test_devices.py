import subprocess
import sys
from pathlib import Path

import pytest
import torch

from vpnb import InputError, devices, train
from vpnb.score import probe


def test_everything_runs_on_a_pretend_accelerator(my_models):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("pretend.py")], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.split() == ["cascade_vp", "vpgan", "my_models:MyVAE", "stranger"]


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_torch_cannot_use_is_mentioned_once_with_the_remedy(monkeypatch, capfd):
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    caches = devices._cuda_fault, devices._mention_idle_gpu
    try:
        for cache in caches:
            cache.cache_clear()
        assert devices.pick_device("auto") == devices.pick_device("auto") == torch.device("cpu")
        assert capfd.readouterr().err.count("nvidia-smi is here, but torch") == 1
        with pytest.raises(InputError, match="Install a build of torch"):
            devices.pick_device("cuda")
    finally:
        for cache in caches:
            cache.cache_clear()


def test_the_paper_budget_says_so_when_it_starts_on_a_cpu(tiny, capfd):
    train(tiny(budget="paper", steps=1))
    assert "paper budget is starting on a CPU" in capfd.readouterr().err


def test_the_probe_has_the_default_layout_on_apples_gpus():
    assert probe.layout(torch.device("mps")) == torch.contiguous_format
