"""Which device to compute on and in which precision, and what to call it in a record."""

import os
import platform
import shutil
from functools import cache
from pathlib import Path

import torch

from vpnb import progress
from vpnb.errors import InputError, choose
from vpnb.values import PRECISIONS
from vpnb.words import counted

OTHER_BUILD = (
    "Install a build of torch that suits the GPU and its driver, from "
    "https://pytorch.org/get-started/locally."
)


def pick_device(name: str | torch.device) -> torch.device:
    """`auto` is CUDA, else Apple's MPS or another accelerator, else the CPU."""
    word, present = str(name).strip().lower(), _present()
    if word == "auto":
        if present[0] == "cpu":
            _mention_idle_gpu()
        return torch.device(present[0])
    if word not in present:
        fault = _cuda_fault() if word.startswith("cuda") else None
        message = f"device is {name!r}, but torch finds only {', '.join(present)} here."
        raise InputError(f"{message} {fault}" if fault else message)
    return torch.device(word)


def _present() -> list[str]:
    """The names of the devices that work, the best first."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or (accelerator.type == "cuda" and _cuda_fault()):
        return ["cpu"]
    numbers = range(torch.get_device_module(accelerator).device_count())
    return [accelerator.type, *(f"{accelerator.type}:{number}" for number in numbers), "cpu"]


@cache
def _cuda_fault() -> str | None:
    """Why torch cannot use an NVIDIA GPU that is there."""
    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add_(1).item()
        except torch.OutOfMemoryError:
            return None  # it works, and is busy
        except RuntimeError as error:  # such as "no kernel image", on a card older than the build
            return f"The GPU cannot run this torch ({str(error).splitlines()[0]}). {OTHER_BUILD}"
        return None
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    build = f"is built for CUDA {torch.version.cuda}" if torch.version.cuda else "has no CUDA"
    return f"nvidia-smi is here, but torch {build} and can use no GPU. {OTHER_BUILD}"


@cache
def _mention_idle_gpu() -> None:
    if fault := _cuda_fault():
        progress.say(f"Using the CPU. {fault}")


def has_bfloat16(device: torch.device) -> bool:
    """Whether it has instructions for bfloat16, without which that is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def pick_precision(name: str, device: torch.device) -> str:
    """`auto` is bfloat16 where the device has it, and else float32."""
    if (name := choose("precision", name, PRECISIONS)) == "auto":
        return "bfloat16" if has_bfloat16(device) else "float32"
    return name


def cores() -> int:
    """The number of cores that this process may use."""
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
    return f"{name} CPU, {counted(torch.get_num_threads(), 'thread')}"
