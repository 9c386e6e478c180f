"""Gives each concept a latent of its own, and says how far that can be trusted.

A match's strength is the correlation ratio η of the latent on the concept, from 0 to 1. The
strongest pair is matched first, then the strongest of what is left, and so on.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vpnb.errors import InputError
from vpnb.metrics.naming import explained

WEAK = 0.5  # below this, the concept explains less than a quarter of the latent's variance
IDLE = 0.15  # of the largest deviation; an encoder's noise on an idle latent may follow anything


@dataclass(frozen=True)
class Match:
    concept: str
    latent: int | None  # None if no latent is left, or nothing measures the concept
    strength: float | None  # None if nothing measures the concept
    chosen: bool = False  # by the user
    remarks: tuple[str, ...] = ()

    @property
    def weak(self) -> bool:
        return self.strength is not None and self.strength < WEAK

    @property
    def verdict(self) -> str:
        if self.strength is None:
            return "not measured"
        return f"{'weak match' if self.weak else 'match'} {self.strength:.2f}"

    def __str__(self) -> str:
        if self.latent is None:
            return self.remarks[0]
        chosen = ", chosen in the parameters" * self.chosen
        return " ".join([f"Latent {self.latent}{chosen}; {self.verdict}.", *self.remarks])


def owners_of(choices: Mapping[str, int], count: int) -> dict[int, str]:
    """The concept of each latent that the user has chosen."""
    owners: dict[int, str] = {}
    for concept, latent in choices.items():
        if not 0 <= latent < count:
            raise InputError(f"{concept} is given latent {latent}; they run from 0 to {count - 1}.")
        if owners.setdefault(latent, concept) != concept:
            raise InputError(f"Latent {latent} cannot be both {owners[latent]} and {concept}.")
    return owners


def match(
    codes: ArrayLike,
    measures: Mapping[str, ArrayLike],
    wanted: Collection[str],
    choices: Mapping[str, int],
) -> list[Match]:
    """A match for each wanted concept, from codes (N, K) and measures (N,).

    A concept that is measured but not wanted still keeps its latent from the others.
    """
    spread, count = np.asarray(codes).std(0), np.shape(codes)[1]
    table = np.sqrt(explained(codes, measures)) * (spread >= IDLE * spread.max())[:, None]
    strengths = dict(zip(measures, table.T, strict=True))
    owners = owners_of(choices, count)
    pairs = [(s, d, concept) for concept in measures for d, s in enumerate(strengths[concept])]
    for strength, latent, concept in sorted(pairs, key=lambda pair: -pair[0]):
        free = latent not in owners and concept not in owners.values()
        if free and (concept in wanted or strength >= WEAK):
            owners[latent] = concept

    def describe(concept: str) -> Match:
        latent = next((d for d, owner in owners.items() if owner == concept), None)
        if latent is None:
            lack = "No latent is left for" if concept in measures else "No labels measure"
            return Match(concept, None, None, remarks=(f"{lack} {concept}.",))
        if concept not in measures:
            return Match(concept, latent, None, chosen=True)
        own, remarks = strengths[concept], []
        others = {c: s[latent] for c, s in strengths.items() if c != concept and s[latent] >= WEAK}
        if others:
            listing = ", ".join(f"{c} ({s:.2f})" for c, s in others.items())
            remarks.append(f"It also follows {listing}.")
        if own.max() >= WEAK and (best := int(own.argmax())) != latent:
            use = f", but stands for {owners[best]}" if best in owners else ""
            remarks.append(f"Latent {best} matches better ({own[best]:.2f}){use}.")
        return Match(concept, latent, float(own[latent]), concept in choices, (*remarks,))

    return [describe(concept) for concept in wanted]
