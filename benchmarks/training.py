"""A training step, beside a plain baseline: python -m benchmarks.training [DEVICE [CASES [ROUNDS]]]

It prints a table, and saves it in figures/benchmarks/. docs/results.md explains it.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

import vpnb
from benchmarks.memory import peak_gb
from benchmarks.plain_training import PlainGAN, PlainVAE
from vpnb.devices import hardware, has_bfloat16, pick_device
from vpnb.files import read_json, write_json
from vpnb.runs.graphs import WARM_UP
from vpnb.runs.loop import stepping
from vpnb.state import kernels

ROOT = Path(__file__).parent.parent
FIRST = 200_000  # the VAE is in its last stage here, and the GAN's step has R1
R1_SHARE = 1 / 16


def gan(layers: str, size: int, width: float = 1, batch: int = 32) -> dict[str, Any]:
    widths = dict.fromkeys(("width", "critic_width", "vp_width"), width)
    return {"model": "vpgan", "layers": layers, "size": size, "batch_size": batch, **widths}


# As on photographs, and on a schedule that reaches FIRST.
MEDIUM_GAN = {"model": "vpgan", "budget": "medium", "steps": 781_250}
MEDIUM_GAN["layers"] = vpnb.Config(dataset="celeba", **MEDIUM_GAN).layers

# Each case's changes to the paper budget, and how many steps a round times.
Cases = dict[str, tuple[dict[str, Any], int]]
VAES: Cases = {
    "cascade_vp, 3D Shapes": ({}, 30),
    "cascade_vp, dSprites": ({"dataset": "dsprites"}, 30),
}
FULL_GAN: Cases = {"vpgan, Table 14": (gan("table14", 128), 1)}
CASES: dict[str, Cases] = {
    "smoke": {"cascade_vp, tiny": ({"size": 16, "batch_size": 4}, 1)},
    "cpu": VAES | FULL_GAN | {"vpgan, Table 14, width 1/8": (gan("table14", 128, 0.125), 3)},
    "gpu": {"cascade_vp": ({}, 200), "vpgan, Table 14": (gan("table14", 128), 15)},
    "vae": VAES,
    "gan": FULL_GAN,
    "medium": {"vpgan, medium": (MEDIUM_GAN, 15)},
}


def configure(changes: dict[str, Any]) -> vpnb.Config:
    return vpnb.Config(**{"budget": "paper"} | changes)


def clock(work: Callable[[], object], device: torch.device) -> float:
    wait = torch.accelerator.synchronize if device.type != "cpu" else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start


@contextmanager
def plain_steps(trainer: Any) -> Iterator[Any]:
    """In float32, as vpnb's are. By default torch would give convolutions TF32."""
    with kernels(tf32=False, repeatable=False):
        yield trainer.step


def one_round(changes: dict[str, Any], steps: int, kind: str, name: str) -> dict[str, float]:
    """The seconds of a step, as a mean over R1's cycle, and this process's peak memory."""
    device, config = torch.device(name), configure(changes)
    data = vpnb.load_dataset(config.dataset, size=config.size, source="rendered")
    images = data.images(torch.arange(config.batch_size) * 7001).to(device)
    trainer: Any = config.trainer(data.shape, device)
    is_gan = config.model == "vpgan"
    if kind == "plain":
        trainer = (PlainGAN if is_gan else PlainVAE)(trainer)
    tuned, precision = kind != "vpnb", "bfloat16" if kind == "bfloat16" else "float32"
    with (
        plain_steps(trainer)
        if kind == "plain"
        else stepping(trainer, config.replace(tf32=tuned, cuda_graphs=tuned), precision) as step
    ):

        def seconds(number: int, count: int, warm_up: int) -> float:
            def work(times: int) -> None:
                for _ in range(times):
                    step(images, number)

            work(warm_up)
            return clock(lambda: work(count), device) / count

        if device.type == "cpu" and is_gan:  # a step is long, so one with R1 warms up both kinds
            longer, usual = seconds(FIRST, 1, 1), seconds(FIRST + 1, steps, 0)
        else:
            longer, usual = seconds(FIRST, 1, WARM_UP + 2), seconds(FIRST + 1, steps, WARM_UP + 2)
    result = {"seconds": usual + is_gan * R1_SHARE * (longer - usual)}
    if device.type == "cuda":
        return result | {"peak_gb": torch.cuda.max_memory_reserved() / 1e9}
    return result | {"peak_gb": peak_gb()}


def benchmark(
    device: str = "auto",
    rounds: int = 3,
    smoke: bool = False,
    cases: str | None = None,
    keep: Path | None = None,
) -> dict[str, Any]:
    """Each round of each contender has a process of its own, and the contenders take turns.

    The file `keep` gets each round as it ends, and the rounds that it has are not timed again.
    """
    chosen = pick_device(device)
    kinds = ["plain", "vpnb", "tuned"][: 3 if chosen.type == "cuda" else 2]
    kinds += ["bfloat16"] if has_bfloat16(chosen) else []
    rows = []
    cases = cases or ("smoke" if smoke else "cpu" if chosen.type == "cpu" else "gpu")
    timed = read_json(keep) if keep and keep.exists() else {}
    for case, (changes, steps) in CASES[cases].items():
        found = timed.setdefault(case, {kind: [] for kind in kinds})
        for kind in (rounds * kinds)[sum(map(len, found.values())) :]:
            task = json.dumps([changes, steps, kind, str(chosen)])
            command = [sys.executable, "-m", "benchmarks.training", "--round", task]
            found[kind].append(json.loads(subprocess.check_output(command, cwd=ROOT)))
            if keep:
                write_json(keep, timed)
        for kind, own in found.items():
            seconds = [each["seconds"] for each in own]
            ratios = np.divide([each["seconds"] for each in found["plain"]], seconds).tolist()
            row = {"case": case, "code": kind, "seconds": seconds, "ratios": ratios}
            rows.append(row | {"peak_gb": max(each["peak_gb"] for each in own)})
    about = {"hardware": hardware(chosen), "torch": torch.__version__, "device": chosen.type}
    return {"rows": rows, **about}


HEADER = ["Case", "Code", "ms a step", "Speed-up (range)", "Peak GB"]


def table(result: dict[str, Any]) -> list[list[str]]:
    def cells(row: dict[str, Any]) -> list[str]:
        low, middle, high = np.percentile(row["ratios"], [0, 50, 100])
        ratio = "" if row["code"] == "plain" else f"{middle:.2f} ({low:.2f} to {high:.2f})"
        time = f"{1000 * np.median(row['seconds']):,.1f}"
        return [row["case"], row["code"], time, ratio, f"{row['peak_gb']:.2f}"]

    return [*map(cells, result["rows"])]


def save(result: dict[str, Any], cases: str | None = None) -> None:
    name = "-".join(filter(None, ["training", result["device"], cases]))
    write_json(ROOT / f"figures/benchmarks/{name}.json", result)


def main(device: str = "auto", cases: str | None = None, rounds: str = "3") -> None:
    save(result := benchmark(device, int(rounds), cases=cases), cases)
    print(*(" | ".join(line) for line in [HEADER, *table(result)]), result["hardware"], sep="\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--round"]:
        print(json.dumps(one_round(*json.loads(sys.argv[2]))))
    else:
        main(*sys.argv[1:])
