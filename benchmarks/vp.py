"""The `paper` VP protocol beside a plain loop: python -m benchmarks.vp

The result is printed, and saved in figures/benchmarks/. docs/results.md explains it.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import vpnb
from benchmarks import plain_vp as plain
from benchmarks.generators import LATENTS, disc
from benchmarks.memory import peak_gb
from vpnb.devices import hardware, pick_precision
from vpnb.files import write_json
from vpnb.generator.adapter import Generator
from vpnb.randomness import seeded
from vpnb.score import probe
from vpnb.score.pairs import generate_pairs
from vpnb.score.protocols import Protocol, resolve
from vpnb.score.repeats import best_epoch
from vpnb.score.store import Store, collect

RESULTS = Path(__file__).parent.parent / "figures/benchmarks"
CPU = torch.device("cpu")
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


def stored(generator: Any, protocol: Protocol) -> Store:
    pairs = generate_pairs(Generator(generator, LATENTS), protocol.pairs, [*range(LATENTS)])
    return collect(pairs, protocol.size)


def short_run() -> Callable[[Tensor], Tensor]:
    """A cascade_vp of 2,000 steps on rendered 3D Shapes, at 64 px."""
    short = {"size": 64, "steps": 2000, "latent_dim": LATENTS, "source": "rendered"}
    return vpnb.train(vpnb.Config(model="cascade_vp", **short, metrics="none")).generate


def speed(generator: Callable[[Tensor], Tensor] = disc, **changes: int) -> dict[str, Any]:
    """One repeat of `paper`, in bfloat16 where native, beside the plain loop's first epochs."""
    precision = pick_precision("auto", CPU)
    protocol = resolve("paper", changes)
    paper = measure(generator, protocol="paper", repeats=1, precision=precision, **changes)
    store = stored(generator, protocol)
    x, y = plain.differences(store.read(torch.arange(protocol.pairs))), store.classes
    loop = plain.epochs(plain.make_probe(LATENTS), x, y, protocol.training_pairs)
    clock = [time.perf_counter(), *(time.perf_counter() for _ in islice(loop, PLAIN_EPOCHS))]
    each = np.diff(clock)
    whole = protocol.epochs * each.min()  # the fastest epoch, so that the ratio is not flattered
    baseline = {"epoch_seconds": each.tolist(), "extrapolated_seconds": whole}
    ratio = whole / paper["seconds"]
    return {
        "paper": paper,
        "plain": baseline,
        "ratio": ratio,
        "precision": precision,
    }


def compare(generator: Any, protocol: Protocol) -> dict[str, float]:
    """The race's score, and the plain test's best, of one trained probe."""
    train, test = torch.arange(protocol.pairs).tensor_split([protocol.training_pairs])
    store = stored(generator, protocol)
    with seeded(0):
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


if __name__ == "__main__":
    result = speed(short_run()) | {"hardware": hardware(CPU), "torch": torch.__version__}
    ending = "-bfloat16" if result["precision"] == "bfloat16" else ""
    write_json(RESULTS / f"vp-speed{ending}.json", result)
    print(result)
