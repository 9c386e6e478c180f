"""The VP metric: how well a probe with few examples tells which latent changed.

Make pairs of images whose codes differ in one dimension, train a fresh probe on a share η of them
to name that dimension from x₁ − x₂, and report its accuracy on the rest at its best epoch. With m
of K latents dead, their pairs look alike, so no probe can expect more than (K − m + 1)/K.
"""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any, overload

import numpy as np
import torch
from torch import Tensor

from vpnb import progress
from vpnb.devices import hardware, pick_device, pick_precision
from vpnb.errors import InputError, check_seed
from vpnb.memory import keeping_memory
from vpnb.metrics import probe
from vpnb.metrics.calling import opened, placed
from vpnb.metrics.pair_folder import is_pair_folder, read_pairs
from vpnb.metrics.pairs import Pairs, generate_pairs
from vpnb.metrics.protocols import Protocol, at_each
from vpnb.metrics.race import Finish, race
from vpnb.metrics.sampling import Prior, Walk
from vpnb.metrics.store import Store, storing
from vpnb.metrics.vp_report import VPScore
from vpnb.nn.precision import bfloat16_kernels
from vpnb.randomness import seeded
from vpnb.state import computation

FEW_PAIRS = 4  # to train on for each latent
FAINT, FAINT_SHARE = 1.0, 0.05  # grey levels; and as a share of the largest effect


@overload
def vp_score(
    generator: Any, latent_dim: int | None = None, *, eta: float | None = None, **options: Any
) -> VPScore: ...
@overload
def vp_score(
    generator: Any, latent_dim: int | None = None, *, eta: Iterable[float], **options: Any
) -> dict[float, VPScore]: ...
@computation()
def vp_score(
    generator: Any,
    latent_dim: int | None = None,
    *,
    protocol: str = "quick",
    eta: Any = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    value_range: tuple[float, float] = (0, 1),
    prior: Prior | None = None,
    latents: Iterable[int] | None = None,
    directions: Any = None,
    walk: Walk | None = None,
    paths: int | None = None,
    **changes: Any,
) -> VPScore | dict[float, VPScore]:
    """The VP score of a generator, a run or a pair folder.

    Args:
        generator: A callable from codes (N, K) to images (N, C, H, W), anything with such a
            `generate` method, or the path of a run or of a pair folder.
        latent_dim: K, unless the generator, the prior or the directions tell it.
        protocol: `quick`, `paper`, `orojar`, `tool` or `smoke`.
        eta: The share of the pairs to train on. A list gives a dict, with a score for each.
        device: Where the probe runs. If it is named, a plain function gets its codes there too; a
            module always gets them where its weights are.
        value_range: The values of black and white in the generator's images.
        prior: A torch distribution, or a function from N to N codes, in place of U(−2, 2).
        latents: Those to vary, if not all.
        directions: Rows (D, K) to follow in place of the axes, or what `find_directions` found.
        walk: A function (z, path, step) to the codes reached, for each of `paths` curved paths.
        changes: Other fields of the protocol: `pairs`, `epochs`, `max_steps`, `repeats`,
            `batch_size`, `lr`, `view`, `width`, `size`, `precision`.
    """
    check_seed(seed)
    eta = eta.tolist() if hasattr(eta, "tolist") else eta
    several = isinstance(eta, Iterable) and not isinstance(eta, str)
    etas, chosen = list(eta) if several else [eta], pick_device(device)
    options: dict[str, Any] = {
        "prior": prior,
        "directions": directions,
        "walk": walk,
        "paths": paths,
    }
    if is_pair_folder(generator):
        options["value_range"] = None if np.array_equal(value_range, (0, 1)) else value_range
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(f"{given[0]} is for generators. A folder's pairs are made already.")
        pairs = read_pairs(generator, changes.pop("pairs", None), latent_dim, latents)
        protocols = at_each(etas, protocol, changes | {"pairs": len(pairs.labels)})
    else:
        protocols, generator = at_each(etas, protocol, changes), opened(generator, device)
        options |= {"latent_dim": latent_dim, "value_range": value_range, "device": device}
        pairs = generate_pairs(generator, protocols[0].pairs, seed=seed, latents=latents, **options)
        if device == "auto":  # a model on the second GPU is scored there
            home = getattr(generator, "device", None) or placed(torch.empty(0), generator).device
            chosen = home if getattr(home, "type", "") == "cuda" else chosen
    scores = score_pairs(pairs, protocols, seed, chosen)
    return scores if several else scores[protocols[0].eta]


@computation()
def score_pairs(
    pairs: Pairs, protocols: list[Protocol], seed: int, device: torch.device
) -> dict[float, VPScore]:
    """The score at each η, from the same pairs."""
    _warn(pairs.labels, min(protocol.training_pairs for protocol in protocols))
    precision = pick_precision(protocols[0].precision, device)
    protocols = [replace(protocol, precision=precision) for protocol in protocols]
    kernels = bfloat16_kernels(device) if precision == "bfloat16" else nullcontext()
    with storing(pairs, protocols[0].size) as store, kernels:
        record = {"seed": int(seed), **pairs.record, "image_shape": list(store.image_shape)}
        record["hardware"] = hardware(device)
        return {p.eta: _score(store, p, record, device) for p in dict.fromkeys(protocols)}


def _warn(labels: Tensor, training: int) -> None:
    counts = labels.unique(return_counts=True)[1]
    if training < FEW_PAIRS * len(counts):
        warnings.warn(
            f"The probe trains on {training} pairs, only {training / len(counts):.2g} for each, so "
            f"it will not see all {len(counts)} latents often enough, and the score will be low "
            "for that alone. Raise eta or pairs, or vary fewer latents.",
            stacklevel=1,
        )
    if (share := int(counts.max()) / len(labels)) > 1 / len(counts) + 0.1:
        warnings.warn(
            f"One latent has {share:.0%} of the pairs, so guessing it alone scores {share:.2f}. "
            "The chance level and the ceiling assume equal shares.",
            stacklevel=1,
        )


@keeping_memory()
def _score(
    store: Store, protocol: Protocol, record: dict[str, Any], device: torch.device
) -> VPScore:
    count = len(store.latents)
    tally, values, finishes = torch.zeros(count, count, dtype=torch.float64), [], []
    for repeat in range(protocol.repeats):
        title = f"VP at η = {protocol.eta:g}, {repeat + 1} of {protocol.repeats}"
        epochs, test = train_probe(store, protocol, (record["seed"], repeat), device, title)
        finish, truth = best_epoch(epochs, store, test, protocol, title), store.classes[test]
        del epochs  # or two repeats' worth would be held at once
        tally += (truth * count + finish.guesses).bincount(minlength=count**2).view(count, count)
        values.append(float((finish.guesses == truth).double().mean()))
        finishes.append(finish)
    confusion = (tally / tally.sum(1, keepdim=True).clamp(min=1)).tolist()
    least = max(FAINT, FAINT_SHARE * max(store.effects))
    return VPScore(
        metric="VP score",
        value=float(np.mean(values)),
        protocol=asdict(protocol) | record,
        held_out=float(np.mean([finish.held_out for finish in finishes])),
        values=values,
        std=float(np.std(values)),
        best_epochs=[finish.epoch + 1 for finish in finishes],
        chance=1 / count,
        ceiling=min(count, count - len(store.dead) + 1) / count,
        dead=store.dead,
        latents=store.latents,
        per_dimension=[row[d] if any(row) else None for d, row in enumerate(confusion)],
        confusion=confusion,
        effects=store.effects,
        faint=[d for d, effect in zip(store.latents, store.effects, strict=True) if effect < least],
    )


def train_probe(
    store: Store, protocol: Protocol, keys: tuple[int, int], device: torch.device, title: str
) -> tuple[list[torch.nn.Sequential], Tensor]:
    """With a new split and a new probe: its copy after each epoch, and the rows left to test."""
    epochs = []
    with seeded(*keys, 3):
        train, test = torch.randperm(protocol.pairs).tensor_split([protocol.training_pairs])
        network = probe.make_probe(store, protocol, device)
        with progress.bar(title, probe.steps(protocol), "step", delay=3, leave=False) as bar:
            for ended in probe.fit(network, store, train, protocol):
                if ended:
                    epochs.append(probe.frozen(network).to(getattr(torch, protocol.precision)))
                bar.update()
    return epochs, test


def best_epoch(
    epochs: list[torch.nn.Sequential], store: Store, test: Tensor, protocol: Protocol, title: str
) -> Finish:
    with progress.bar(f"{title}, testing", len(test), "pair", delay=3, leave=False) as bar:

        def guess(running: list[int], pairs: Tensor) -> Tensor:
            guesses = probe.guess([epochs[e] for e in running], store, test[pairs], protocol)
            bar.update(len(pairs))
            return guesses

        return race(guess, len(epochs), store.classes[test])
