"""The VP metric's speed, accuracy and memory: python -m benchmarks.vp [NAME ...]

Each result is printed, and saved in figures/benchmarks/. docs/results.md explains them.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional as F

import vpnb
from benchmarks import plain_vp as plain
from benchmarks.generators import GENERATORS, LATENTS, disc
from benchmarks.memory import peak_gb
from vpnb.devices import hardware, pick_precision
from vpnb.files import write_json
from vpnb.generator.adapter import Generator
from vpnb.randomness import seeded
from vpnb.score import probe
from vpnb.score.pairs import generate_pairs
from vpnb.score.protocols import Protocol, resolve
from vpnb.score.repeats import best_epoch
from vpnb.score.store import Store, storing

RESULTS = Path(__file__).parent.parent / "figures/benchmarks"
UNFINISHED = RESULTS / "vp-ranking.unfinished.json"
CPU = torch.device("cpu")
SUBJECT = "cascade_vp on 3D Shapes"
EXAMPLE = "examples/3dshapes-cascade_vp"
PLAIN_EPOCHS = 2

score = partial(vpnb.vp_score, latent_dim=LATENTS, device="cpu")


class Timed:
    """A generator that counts its own time."""

    def __init__(self, generator: Callable[[Tensor], Tensor]) -> None:
        self.generator, self.seconds = generator, 0.0

    def __call__(self, z: Tensor) -> Tensor:
        start = time.perf_counter()
        images = self.generator(z)
        self.seconds += time.perf_counter() - start
        return images


def measure(generator: Callable[[Tensor], Tensor], **options: Any) -> dict[str, float]:
    """A score, its time without the generator's, and the process's peak memory so far."""
    timed, start = Timed(generator), time.perf_counter()
    result = score(timed, **options)
    seconds = time.perf_counter() - start - timed.seconds
    peak = peak_gb()
    return {"value": result.value, "held_out": result.held_out, "seconds": seconds, "peak_gb": peak}


def stored(generator: Any, protocol: Protocol) -> AbstractContextManager[Store]:
    pairs = generate_pairs(Generator(generator, LATENTS), protocol.pairs, [*range(LATENTS)])
    return storing(pairs, protocol.size)


def quick() -> dict[str, Any]:
    """`visible` and `quick`, each with its three repeats, on the example VAE."""
    generator = vpnb.load_run(Path(__file__).parent.parent / EXAMPLE).generate
    options = {"latent_dim": 8}
    found = {name: measure(generator, protocol=name, **options) for name in ("visible", "quick")}
    return {"generator": EXAMPLE, **found}


def speed(name: str = SUBJECT, **changes: int) -> dict[str, Any]:
    """One repeat of `paper`, in bfloat16 where native, beside the plain loop's first epochs."""
    precision = pick_precision("auto", CPU)
    generator, protocol = GENERATORS[name](), resolve("paper", changes)
    paper = measure(generator, protocol="paper", repeats=1, precision=precision, **changes)
    with stored(generator, protocol) as store:
        x, y = plain.differences(store.read(torch.arange(protocol.pairs))), store.classes
    loop = plain.epochs(plain.make_probe(LATENTS), x, y, protocol.training_pairs)
    clock = [time.perf_counter(), *(time.perf_counter() for _ in islice(loop, PLAIN_EPOCHS))]
    each = np.diff(clock)
    whole = protocol.epochs * each.min()  # the fastest epoch, so that the ratio is not flattered
    baseline = {"epoch_seconds": each.tolist(), "extrapolated_seconds": whole}
    ratio = whole / paper["seconds"]
    return {
        "generator": name,
        "paper": paper,
        "plain": baseline,
        "ratio": ratio,
        "precision": precision,
    }


def compare(generator: Any, protocol: Protocol) -> dict[str, float]:
    """The race's score, and the plain test's best, of one trained probe."""
    train, test = torch.arange(protocol.pairs).tensor_split([protocol.training_pairs])
    with stored(generator, protocol) as store, seeded(0):
        x, y = plain.differences(store.read(test)), store.classes[test]
        ours = probe.make_probe(store, protocol)
        theirs = plain.make_probe(LATENTS, round(64 * protocol.width))
        epochs, accuracies = [], []
        for _ in filter(None, probe.fit(ours, store, train, protocol)):
            epochs.append(probe.frozen(ours))
            theirs.load_state_dict(ours.state_dict())
            accuracies.append(plain.accuracy(theirs, x, y))
        raced = (best_epoch(epochs, store, test, protocol, "Race").guesses == y).double().mean()
    return {"race": float(raced), "plain": max(accuracies)}


def agreement() -> dict[str, Any]:
    """The whole plain loop, all 200 epochs on all 9,900 pairs, with the authors' probe at 16 px."""
    return {SUBJECT: compare(GENERATORS[SUBJECT](), resolve("paper", {"size": 16}))}


def ranking() -> dict[str, Any]:
    """Whether `quick` orders generators as `paper` does, at one repeat each.

    It takes over an hour, so a stopped benchmark goes on from the generators that it has scored.
    """
    rows = json.loads(UNFINISHED.read_text()) if UNFINISHED.exists() else {}
    for name in [name for name in GENERATORS if name not in rows]:
        results = {p: score(GENERATORS[name](), protocol=p, repeats=1) for p in ("quick", "paper")}
        rows[name] = {p: {"value": s.value, "held_out": s.held_out} for p, s in results.items()}
        write_json(UNFINISHED, rows)
        print(name, rows[name], flush=True)
    UNFINISHED.unlink()
    values = [[scores["value"] for scores in row.values()] for row in rows.values()]
    return {"generators": rows, "spearman": spearmanr(values).statistic}


def disk() -> dict[str, Any]:
    """40,000 pairs at 256 px, 15.7 GB, kept on the disk. A short, narrow probe shows that."""
    short = {"pairs": 40_000, "size": None, "width": 0.0625, "epochs": 3, "repeats": 1}
    large = measure(lambda z: F.interpolate(disc(z, 32), 256), protocol="quick", **short)
    return {"changes_to_quick": short, **large}


BENCHMARKS = {run.__name__: run for run in (quick, speed, agreement, ranking, disk)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or [*BENCHMARKS]
    if len(names) > 1:  # each in a process of its own, for its peak memory
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks.vp", name], check=True)
    else:
        result = BENCHMARKS[names[0]]() | {"hardware": hardware(CPU), "torch": torch.__version__}
        ending = "-bfloat16" if result.get("precision") == "bfloat16" else ""
        write_json(RESULTS / f"vp-{names[0]}{ending}.json", result)
        print(result)
