"""Reads the records, scores and checkpoints of earlier run folders as today's. No file changes.

Format 1 has a schedule as a list, and a fingerprint for each method of a user's class. Formats 1
and 2 give every VAE the cascade's settings, and name Adam's moments after their parameters.
A GAN of any format that does not say `augment` or `linear_end` was trained without them.
"""

import hashlib

from torch import Tensor

from vpnb.models.gan import GAN
from vpnb.models.recipes import CASCADE_ONLY
from vpnb.models.trainer import OPTIMIZERS, Trainer
from vpnb.values import Values

FORMAT = 3
ONE_BETA = ("beta_vae", "factor_vae", "beta_tcvae")
GAN_PARTS = {"generator": "learner", "average": "generator", "discriminator": "discriminator"}


def upgraded(record: Values) -> Values:
    """The content of a config.json."""
    if "r1_weight" in record and "class" not in record:
        record = {"augment": False, "linear_end": False} | record
    if record.get("format", FORMAT) >= FORMAT or "evaluated" in record:
        return record
    record = dict(record)
    if "class" in record:
        if isinstance(methods := record["class"]["code"], dict):
            code = hashlib.sha256(repr(sorted(methods.items())).encode()).hexdigest()[:16]
            record["class"] = record["class"] | {"code": code}
        return record
    if isinstance(stops := record.get("beta_low"), list):
        record["beta_low"] = " to ".join(f"{stop:.12g}" for stop in stops)
    if record["model"] not in ONE_BETA:
        return record
    beta = record.pop("beta", record.get("beta_low"))
    if not (record.get("staged_latents") or record.get("categories")):
        return {k: v for k, v in record.items() if k not in CASCADE_ONLY} | {"beta": beta}
    # With stages or categories it has a cascade's networks, and a β-VAE has its loss too.
    if record["model"] != "beta_vae":
        record["retired"] = f"{record['model']} with tc_weight {record['tc_weight']}"
    return record | {"model": "cascade_vae", "beta_low": beta}


def upgraded_scores(scores: Values) -> Values:
    """The content of a scores.json. In format 1, `vp` is the metric that is now `vp_0.01`."""
    if "vp" not in scores or "visible" in scores["vp"]["protocol"]:
        return scores
    renamed = scores["vp"] | {"metric": "VP score at η = 0.01"}
    return {"vp_0.01": renamed} | {name: score for name, score in scores.items() if name != "vp"}


def upgraded_checkpoint(old: dict[str, Tensor], trainer: Trainer) -> dict[str, Tensor]:
    """The tensors of a checkpoint, as this untrained trainer's `state` names them."""
    if OPTIMIZERS in old:
        return old

    def renamed(name: str) -> str:
        part, _, rest = name.partition(".")
        if isinstance(trainer.model, GAN):
            return f"model.{GAN_PARTS.get(part, part)}.{rest}"
        if part == "vp" and not trainer.vp:
            return f"model.{name}"
        return f"model.{rest}" if part == "tc" else name

    weights = dict(trainer.networks.named_parameters())
    for name in (name for name in old if name.startswith("adam.")):
        _, moment, owner = name.split(".", 2)
        weight = weights[renamed(owner)]
        for optimizer in trainer.optimizers:
            if any(weight is w for group in optimizer.param_groups for w in group["params"]):
                optimizer.state[weight][moment] = old[name]
    networks = {renamed(name): old[name] for name in old if not name.startswith("adam.")}
    return trainer.state() | networks
