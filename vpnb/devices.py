"""Which device to compute on, and what to call it in a record."""

import os
import platform
from pathlib import Path

import torch

from vpnb.errors import InputError


def pick_device(name: str | torch.device) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *gpus] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    word = str(name).strip().lower().replace("mps:0", "mps")
    if word not in ("auto", *present):
        raise InputError(f"device is {name!r}, but torch finds only {', '.join(present)} here.")
    return torch.device(present[0] if word == "auto" else word)


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        lines = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        name = lines[0].partition(":")[2].strip() if lines else name
    if device.type == "mps":
        return f"{name}, MPS"
    threads = torch.get_num_threads()
    return f"{name} CPU, {threads} thread{'s' * (threads > 1)}"
