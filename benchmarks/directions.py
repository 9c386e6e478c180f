"""find_directions beside other directions, and its cost: python -m benchmarks.directions NAME

NAME is `quality`, `speed` or `memory`. `quality MODULE` adds the generators of MODULE.SUBJECTS,
which has the form of ours. Results go to figures/benchmarks/; docs/results.md explains them.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

import vpnb
from benchmarks.memory import peak_gb
from benchmarks.vp import CPU, RESULTS, Timed
from vpnb.devices import hardware
from vpnb.files import write_json

EXAMPLES = Path(__file__).parent.parent / "examples"
PROTOCOL = {"protocol": "quick", "pairs": 2000, "eta": 0.1, "epochs": 50, "repeats": 2}


class Subject(NamedTuple):
    generator: Callable[[Tensor], Tensor]
    first_layer: Tensor  # (latents, units), for SeFa
    encoder: Callable[[Tensor], Tensor] | None = None
    data: Any = None
    options: dict[str, Any] | None = None  # prior and value_range
    count: int | None = None


def rotation(size: int, seed: int) -> Tensor:
    return torch.linalg.qr(torch.randn(size, size, generator=torch.Generator().manual_seed(seed))).Q


def of_run(run: Any) -> Subject:
    """Each group of a run's latents has a first layer of its own."""
    if hasattr(run.model, "generator"):
        layers = [layer.affine for layer in run.model.generator.layers if hasattr(layer, "affine")]
    else:
        layers = [run.model.decoder.palette[0], run.model.decoder.layout[0]]
    first = torch.block_diag(*(layer.weight.T for layer in layers))
    return Subject(run.generate, first, run.encode, run.load_data())


def trained(**parameters: Any) -> Subject:
    return of_run(vpnb.train(vpnb.Config(**parameters, metrics="none")))


def example(name: str) -> Subject:
    return of_run(vpnb.load_run(EXAMPLES / name))


def rotated(own: Subject) -> Subject:
    turn = rotation(len(own.first_layer), seed=10)
    return own._replace(
        generator=lambda z: own.generator(z @ turn),
        first_layer=turn @ own.first_layer,
        encoder=lambda images: own.encoder(images) @ turn.T,
    )


SUBJECTS: dict[str, Callable[[], Subject]] = {
    "the example VAE": lambda: example("3dshapes-cascade_vp"),
    "the same, rotated": lambda: rotated(example("3dshapes-cascade_vp")),
    "the example VPGAN": lambda: example("3dshapes-vpgan"),
    "a plain GAN, 5,000 steps": lambda: trained(model="vpgan", vp_weight=0, steps=5000),
    "β-TCVAE, 3,000 steps": lambda: trained(model="beta_tcvae", steps=3000),
}


def sefa(first_layer: Tensor, count: int) -> Tensor:
    """Shen and Zhou (2021): the top eigenvectors of A Aᵀ, with A's columns of length 1."""
    scaled = F.normalize(first_layer, dim=0)
    return torch.linalg.eigh(scaled @ scaled.T).eigenvectors.T.flip(0)[:count]


def compare(subject: Subject) -> dict[str, Any]:
    """Every contender has as many directions as were found, so that chance is the same."""
    generator, width, options = subject.generator, len(subject.first_layer), subject.options or {}
    found = vpnb.find_directions(generator, width, count=subject.count, **options)
    count = len(found.directions)
    effects = torch.tensor(vpnb.independence(generator, width, **options).effects)
    contenders = {
        "own latents": torch.eye(width)[effects.argsort(descending=True)[:count]],
        "random": rotation(width, seed=11)[:count],
        "SeFa": sefa(subject.first_layer, count),
        "found": found.directions,
    }
    result = {"latents": width, "directions": count, "before": found.before, "after": found.after}
    for name, rows in contenders.items():
        score = vpnb.vp_score(generator, width, directions=rows, **PROTOCOL, **options)
        result[name] = {"vp": score.value, "vp_std": score.std}
        if subject.encoder:
            mig = vpnb.mig(lambda images, rows=rows: subject.encoder(images) @ rows.T, subject.data)
            result[name]["mig"] = mig.value
    return result


def quality(*modules: str) -> dict[str, Any]:
    subjects, rows = dict(SUBJECTS), {}
    for module in modules:
        subjects |= import_module(module).SUBJECTS
    for name, subject in subjects.items():
        rows[name] = compare(subject())
        print(name, rows[name], flush=True)
    return {"generators": rows, "changes_to_quick": PROTOCOL}


def cost(latents: int, size: int) -> dict[str, Any]:
    """On a linear generator. The seconds leave out its own."""
    weights, asked = torch.randn(latents, 3 * 16 * 16) / latents**0.5, []

    def generator(z: Tensor) -> Tensor:
        asked.append(len(z))
        return F.interpolate((z @ weights).sigmoid().view(-1, 3, 16, 16), size)

    timed, start = Timed(generator), time.perf_counter()
    vpnb.find_directions(timed, latents)
    seconds = time.perf_counter() - start - timed.seconds
    return {
        "latents": latents,
        "size": size,
        "seconds": seconds,
        "images": sum(asked),
        "peak_gb": peak_gb(),
    }


BENCHMARKS = {"quality": quality, "speed": lambda: cost(10, 64), "memory": lambda: cost(512, 256)}

if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    result = BENCHMARKS[name](*arguments) | {"hardware": hardware(CPU), "torch": torch.__version__}
    write_json(RESULTS / f"directions-{name}.json", result)
    print(result)
