"""From evidence to names: a name for a latent, or a latent for each concept of a figure."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from vpnb.data.dataset import CELEBA, Dataset
from vpnb.errors import InputError, choose
from vpnb.latents.evidence import Evidence, Measures, gather_evidence
from vpnb.state import computation

WEAK = 0.5  # an η below this is weak: the concept explains under a quarter of the latent's variance
LEAD = 1.25  # a name's η must be so many times that of any rival


def name_of(column: int, evidence: Evidence) -> str | None:
    """The factor or label that the latent follows strongly and well ahead of any other.

    Failing that, such a measure of the pixels. The two kinds overlap, as redness does with
    brightness, so a label gives way to a measure only if that is well ahead of it.
    """
    label, strength = _leader(column, evidence.labelled)
    measure, rival = _leader(column, evidence.measured)
    return label if label and rival < LEAD * strength else measure


def _leader(column: int, strengths: Measures) -> tuple[str | None, float]:
    ranked = sorted(
        ((float(ratios[column]), name) for name, ratios in strengths.items()), reverse=True
    )
    (best, name), (second, _), *_ = [*ranked, (0.0, ""), (0.0, "")]
    return (name, best) if best >= max(WEAK, LEAD * second) else (None, 0.0)


def followed(column: int, evidence: Evidence) -> dict[str, float]:
    """The concepts that a latent follows strongly, the strongest first."""
    strong = {
        k: float(ratios[column])
        for k, ratios in evidence.strengths.items()
        if ratios[column] >= WEAK
    }
    return dict(sorted(strong.items(), key=lambda pair: -pair[1]))


@dataclass(frozen=True)
class Match:
    concept: str
    latent: int | None  # None if no latent is left, or nothing measures the concept
    strength: float | None  # None if nothing measures the concept
    chosen: bool = False  # by eye
    remarks: tuple[str, ...] = ()

    @property
    def weak(self) -> bool:
        return self.strength is not None and self.strength < WEAK

    @property
    def verdict(self) -> str:
        if self.strength is None:
            return "not measured"
        if self.weak:  # which is never rounded up to the bound
            return f"weak match {min(self.strength, WEAK - 0.01):.2f}"
        return f"match {self.strength:.2f}"

    def __str__(self) -> str:
        if self.latent is None:
            return self.remarks[0]
        how = ", chosen in the parameters, by eye" if self.chosen else ""
        sentences = [f"Latent {self.latent}{how}; {self.verdict}."]
        if self.weak and not self.chosen:
            sentences.append(f"By this measure the model has not learnt {self.concept}.")
        return " ".join([*sentences, *self.remarks])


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
    evidence: Evidence, count: int, wanted: Collection[str], choices: Mapping[str, int]
) -> list[Match]:
    """One of the first `count` latents for each wanted concept, and never the same for two.

    The strongest pair is matched first, then the strongest of what is left. A concept that is
    measured but not wanted still keeps its latent from the others.
    """
    strengths = {concept: ratios[:count] for concept, ratios in evidence.strengths.items()}
    owners = owners_of(choices, count)
    pairs = [(s, d, concept) for concept in strengths for d, s in enumerate(strengths[concept])]
    for strength, latent, concept in sorted(pairs, key=lambda pair: -pair[0]):
        free = latent not in owners and concept not in owners.values()
        if free and (concept in wanted or strength >= WEAK):
            owners[latent] = concept

    def describe(concept: str) -> Match:
        latent = next((d for d, owner in owners.items() if owner == concept), None)
        if latent is None:
            lack = "No latent is left for" if concept in strengths else "No labels measure"
            return Match(concept, None, None, remarks=(f"{lack} {concept}.",))
        if concept not in strengths:
            return Match(concept, latent, None, chosen=True)
        ratios, remarks = strengths[concept], []
        others = {c: s for c, s in followed(latent, evidence).items() if c != concept}
        if others:
            listing = ", ".join(f"{c} ({s:.2f})" for c, s in others.items())
            remarks.append(f"It also follows {listing}.")
        if ratios.max() >= WEAK and (best := int(ratios.argmax())) != latent:
            use = f", but stands for {owners[best]}" if best in owners else ""
            remarks.append(f"Latent {best} matches better ({ratios[best]:.2f}){use}.")
        return Match(concept, latent, float(ratios[latent]), concept in choices, (*remarks,))

    return [describe(concept) for concept in wanted]


@computation()
def match_latents(
    run: Any,
    data: Dataset,
    concepts: Collection[str] = (),
    choices: Mapping[str, int] | None = None,
) -> list[Match]:
    """A latent for each of the concepts, or else for each of the data's factors or labels.

    `choices` are latents chosen by eye. On data without labels they are the only names.
    """
    if not getattr(run, "encodes", True):
        raise InputError(
            "The model has no `encode`, so nothing can be matched. Use vpnb.traversals."
        )
    choices, is_faces = choices or {}, data.layout == CELEBA
    if not (is_faces or data.factor_names or data.labels):
        named, every = owners_of(choices, run.latent_dim), range(run.latent_dim)
        return [Match(named.get(d, f"latent {d}"), d, None, d in named) for d in every]
    evidence = gather_evidence(run, data)
    wanted = [*(concepts or evidence.labelled)]
    chosen = {choose("concept", name, wanted): latent for name, latent in choices.items()}
    return match(evidence, run.latent_dim, wanted, chosen)
