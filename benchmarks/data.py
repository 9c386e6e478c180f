"""How decoding scales, and what loading costs a training step: python -m benchmarks.data

The result is saved in figures/benchmarks/. docs/own-data.md explains it.
"""

import io
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

import vpnb
from vpnb.devices import hardware
from vpnb.files import write_json
from vpnb.runs.build import build_trainer

RESULT = Path(__file__).parent.parent / "figures/benchmarks/data.json"
COUNTS, SIZE, STEPS, CPU = (20_000, 200_000), 32, 5000, torch.device("cpu")


def write_folder(folder: Path, count: int) -> None:
    """JPEG files of 178 × 218, as CelebA's are, all in one folder."""
    rng, contents = np.random.default_rng(0), []
    for _ in range(100):
        picture = Image.fromarray(rng.integers(256, size=(20, 16, 3), dtype=np.uint8))
        picture.resize((178, 218)).save(buffer := io.BytesIO(), "jpeg")
        contents.append(buffer.getvalue())
    folder.mkdir()
    for i in range(count):
        (folder / f"{i}.jpg").write_bytes(contents[i % 100])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def decoding(folder: Path) -> dict[str, float]:
    """Tracing memory is slow, so it has a pass of its own, at a size that is not cached yet."""
    first, again = (seconds(lambda: vpnb.load_dataset(folder, size=SIZE)) for _ in range(2))
    tracemalloc.start()
    vpnb.load_dataset(folder, size=SIZE + 1)
    heap = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": first, "seconds_when_cached": again, "peak_heap_mb": heap / 1e6}


def loading(folder: Path, model: str) -> dict[str, float]:
    """Means over the quick recipe's first steps. The earliest may wait for the disk."""
    config, data = vpnb.Config(dataset=folder, model=model), vpnb.load_dataset(folder, size=SIZE)
    trainer, rng, times = build_trainer(config, data, CPU), torch.Generator(), []
    for step, rows in enumerate(torch.randint(len(data), (STEPS, config.batch_size)).numpy()):
        start = time.perf_counter()
        images = data.images(rows)
        loaded = time.perf_counter()
        trainer.update(images, trainer.prepare(step), rng)
        times.append((loaded - start, time.perf_counter() - start))
    (load, whole), early = 1000 * np.mean(times, axis=0), np.mean(times[:100], axis=0)
    shares = {"share": load / whole, "share_of_the_first_100": early[0] / early[1]}
    return {"load_ms": load, "step_ms": whole} | shares


def main(scratch: Path) -> dict[str, Any]:
    os.environ["VPNB_CACHE"] = str(scratch / "cache")
    write_folder(scratch / "warm-up", 10)
    vpnb.load_dataset(scratch / "warm-up")
    result: dict[str, Any] = {}
    for count in COUNTS:
        write_folder(folder := scratch / str(count), count)
        result[f"{count} pictures"] = decoding(folder)
    result |= {model: loading(folder, model) for model in ("cascade_vp", "vpgan")}
    return result | {"hardware": hardware(CPU), "torch": torch.__version__}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_json(RESULT, result := main(Path(name)))
    print(result)
