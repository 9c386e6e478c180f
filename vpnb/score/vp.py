"""The VP metric: how well a probe with few examples tells which latent changed.

Make pairs of images whose codes differ in one dimension, train a fresh probe on a share η of them
to name that dimension from x₁ − x₂, and report its accuracy on the rest at its best epoch.

As the authors define it, that pays for marks that nobody can see, and for a latent that does
nothing, which the probe knows by the lack of change. So the protocol `visible` varies only the live
latents, and shows the probe only what is visible of x₁ − x₂.
"""

import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch

from vpnb.devices import hardware, pick_device, pick_precision
from vpnb.errors import InputError, check_seed, subset
from vpnb.generator.adapter import Generator
from vpnb.generator.calling import like_weights
from vpnb.generator.prior import Sampler
from vpnb.generator.sampling import Walk
from vpnb.score.pair_folder import is_pair_folder, read_pairs
from vpnb.score.pairs import Pairs, generate_pairs
from vpnb.score.protocols import DEFAULT, Protocol, at_each, with_pairs
from vpnb.score.repeats import Repeat, repeats
from vpnb.score.report import VPScore
from vpnb.score.store import Store, collect
from vpnb.state import computation

FEW_PAIRS = 4  # to train on for each latent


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
    protocol: str = DEFAULT,
    eta: Any = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    value_range: tuple[float, float] = (0, 1),
    prior: Sampler | None = None,
    latents: Iterable[int] | None = None,
    directions: Any = None,
    walk: Walk | None = None,
    paths: int | None = None,
    resume: str | os.PathLike[str] | None = None,
    **changes: Any,
) -> VPScore | dict[float, VPScore]:
    """The VP score of a generator, a run or a pair folder.

    Args:
        generator: A callable from codes (N, K) to images (N, C, H, W), anything with such a
            `generate` method, or the path of a run or of a pair folder.
        latent_dim: K, unless the generator, the prior or the directions tell it.
        protocol: `visible`; the authors' `quick`, `paper`, `orojar` or `tool`; or `smoke`.
        eta: The share of the pairs to train on. A list gives a dict, with a score for each.
        device: Where the probe runs. If it is named, a plain function gets its codes there too; a
            module always gets them where its weights are.
        value_range: The values of black and white in the generator's images.
        prior: A torch distribution, or a function from N to N codes, in place of the model's own
            `sample_codes`, or of U(−2, 2).
        latents: Those to vary, if not all.
        directions: Rows (D, K) to follow in place of the axes, or what `find_directions` found.
        walk: A function (z, path, step) to the codes reached, for each of `paths` curved paths.
        resume: A folder that keeps each repeat as it ends, so that a score that is cut off goes on.
        changes: Other fields of the protocol: `pairs`, `epochs`, `max_steps`, `repeats`,
            `batch_size`, `lr`, `view`, `width`, `size`, `precision`, `visible`.
    """
    check_seed(seed)
    eta = eta.tolist() if hasattr(eta, "tolist") else eta
    several = isinstance(eta, Iterable) and not isinstance(eta, str)
    etas, chosen = list(eta) if several else [eta], pick_device(device)
    options: dict[str, Any] = {"prior": prior, "directions": directions}
    options |= {"walk": walk, "paths": paths}
    if is_pair_folder(generator):
        options["value_range"] = None if np.array_equal(value_range, (0, 1)) else value_range
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(f"{given[0]} is for generators. A folder's pairs are made already.")
        pairs = read_pairs(generator, changes.get("pairs"), latent_dim, latents)
        scores = score_folder(pairs, etas, protocol, changes, seed, chosen, resume)
    else:
        options |= {"value_range": value_range, "device": device, "seed": seed}
        generate = Generator(generator, latent_dim, **options)
        if device == "auto":  # a model on the second GPU is scored there
            model = generate.model
            home = getattr(model, "device", None) or like_weights(torch.empty(0), model).device
            chosen = home if getattr(home, "type", "") == "cuda" else chosen
        among = subset("latents", latents, generate.sampling.ways)
        scores = _score_generator(generate, among, etas, protocol, changes, chosen, resume)
    return scores if several else next(iter(scores.values()))


def _score_generator(
    generator: Generator,
    latents: list[int],
    etas: list[Any],
    name: str,
    changes: dict[str, Any],
    device: torch.device,
    resume: Any,
) -> dict[float, VPScore]:
    first, *_ = at_each(etas, name, with_pairs(etas, name, changes, live=0))
    live = generator.live(latents) if first.visible else None
    if live is None:
        generator.take_authors_prior()
    protocols = at_each(etas, name, with_pairs(etas, name, changes, len(live or [])))
    pairs = generate_pairs(generator, protocols[0].pairs, live or latents)
    store = collect(pairs, protocols[0].size, device)
    store = store if live is None else replace(store, live=live)
    return _score(store, latents, protocols, {"seed": int(generator.seed)} | pairs.record, resume)


@computation()
def score_folder(
    pairs: Pairs,
    etas: list[Any],
    name: str,
    changes: dict[str, Any],
    seed: int,
    device: torch.device,
    resume: Any = None,
) -> dict[float, VPScore]:
    """The score at each η of a pair folder, whose live latents are found from its pairs."""
    protocol, *_ = at_each(etas, name, changes | {"pairs": len(pairs.labels)})
    store = collect(pairs, protocol.size, device)
    latents = store.latents
    if protocol.visible and store.live:
        most = with_pairs(etas, name, changes, len(store.live))["pairs"]
        store = store.of_live_latents(most)
    protocols = at_each(etas, name, changes | {"pairs": len(store.classes)})
    return _score(store, latents, protocols, {"seed": int(seed)} | pairs.record, resume)


def _score(
    store: Store, latents: list[int], protocols: list[Protocol], record: dict[str, Any], resume: Any
) -> dict[float, VPScore]:
    """The score at each η, from the same pairs. `latents` are all that were to be scored."""
    device, is_visible = store.device, protocols[0].visible
    varied = store.live if is_visible else store.latents
    record = record | {"varied": len(varied), "image_shape": list(store.image_shape)}
    record["hardware"] = hardware(device)
    precision, scores = pick_precision(protocols[0].precision, device), {}
    for protocol in dict.fromkeys(replace(each, precision=precision) for each in protocols):
        found = []
        if len(varied) > 1:
            _warn(store.classes.bincount(), protocol.training_pairs)
            found = repeats(store, protocol, record["seed"], resume and Path(resume))
        scores[protocol.eta] = _report(found, store, latents, asdict(protocol) | record)
    return scores


def _warn(counts: torch.Tensor, training: int) -> None:
    if training < FEW_PAIRS * len(counts):
        warnings.warn(
            f"The probe trains on {training} pairs, only {training / len(counts):.2g} for each, so "
            f"it will not see all {len(counts)} latents often enough, and the score will be low "
            "for that alone. Raise eta or pairs, or vary fewer latents.",
            stacklevel=1,
        )
    if (share := float(counts.max() / counts.sum())) > 1 / len(counts) + 0.1:
        warnings.warn(
            f"One latent has {share:.0%} of the pairs, so guessing it alone scores {share:.2f}. "
            "The chance level and the ceiling assume equal shares.",
            stacklevel=1,
        )


def _report(
    found: list[Repeat], store: Store, latents: list[int], record: dict[str, Any]
) -> VPScore:
    """Without two latents to tell apart there are no repeats, and the score is 0."""
    varied = store.live if record["visible"] else store.latents
    count, values = len(varied), [repeat.value for repeat in found]
    faint = [latent for latent in latents if latent not in store.live]
    tally = sum((np.array(repeat.tally) for repeat in found), np.zeros((count, count)))
    confusion = (tally / tally.sum(1, keepdims=True).clip(min=1)).tolist()
    value = held_out = chance = ceiling = told_apart = 0.0
    if found:
        value, chance = float(np.mean(values)), 1 / count
        held_out = float(np.mean([repeat.held_out for repeat in found]))
        ceiling = 1.0 if record["visible"] else min(1, (count - len(store.dead) + 1) / count)
        told_apart = max(0.0, count * (value - chance) / (1 - chance))
    return VPScore(
        metric="VP score",
        value=value,
        protocol=record,
        told_apart=told_apart if record["visible"] else None,
        held_out=held_out,
        values=values,
        std=float(np.std(values or [0])),
        best_epochs=[repeat.epoch for repeat in found],
        chance=chance,
        ceiling=ceiling,
        live=store.live,
        faint=faint,
        dead=faint if record["visible"] else store.dead,
        latents=varied,
        per_dimension=[row[d] if any(row) else None for d, row in enumerate(confusion)],
        confusion=confusion,
        effects=[store.effects[latent] for latent in varied],
    )
