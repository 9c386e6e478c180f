"""Reads the records of run-folder format 1 as those of format 2. No file is changed."""

import hashlib
from typing import Any

ONE_BETA = ("beta_vae", "factor_vae", "beta_tcvae")


def upgraded(record: dict[str, Any]) -> dict[str, Any]:
    """A config.json. Format 1 has β's schedule as a list, and a fingerprint for each method."""
    if record["format"] > 1:
        return record
    record = dict(record)
    if "class" in record:
        methods = repr(sorted(record["class"]["code"].items()))
        code = hashlib.sha256(methods.encode()).hexdigest()[:16]
        record["class"] = record["class"] | {"code": code}
    elif (beta := record.pop("beta_low", None)) is not None:
        if isinstance(beta, list):
            beta = " to ".join(f"{stop:.12g}" for stop in beta)
        record["beta" if record["model"] in ONE_BETA else "beta_low"] = beta
    return record


def upgraded_scores(scores: dict[str, Any]) -> dict[str, Any]:
    """A scores.json. In format 1, `vp` is the authors' metric, which is now called `vp_0.01`."""
    if "vp" not in scores or "visible" in scores["vp"]["protocol"]:
        return scores
    renamed = scores["vp"] | {"metric": "VP score at η = 0.01"}
    return {"vp_0.01": renamed} | {name: own for name, own in scores.items() if name != "vp"}
