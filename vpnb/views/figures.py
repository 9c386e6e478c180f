"""Finds the latent of each of a run's figures, and saves them with an animation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vpnb.data.dataset import CELEBA, Dataset
from vpnb.errors import InputError, choose
from vpnb.files import write_bytes
from vpnb.formats import Table
from vpnb.generator.adapter import Generator
from vpnb.latents.evidence import gather_evidence
from vpnb.latents.matching import WEAK, Match, match, owners_of
from vpnb.state import computation
from vpnb.views.concepts import paper_figures
from vpnb.views.traversals import FROM_THE_MIDDLE, Row, Traversals

TITLES = {"infogan": "InfoGAN", "vpgan_flat": "VPGAN-flat", "vpgan": "VPGAN-hierarchical"}
STEMS = {"infogan": "InfoGAN", "vpgan_flat": "VPGAN_flat", "vpgan": "VPGAN_hier"}
SAMPLES = 4
TERMS = "CelebA is for non-commercial research only; these faces are generated."


@dataclass(frozen=True)
class Figures:
    """The figures of a run, or of anything with a run's methods and a `caption`."""

    run: Any
    model: str
    matches: list[Match]
    numbers: Mapping[str, int]  # in the paper, by concept
    small_print: str

    @property
    def files(self) -> dict[str, Match]:
        """Each figure's file name, without its ending."""
        files: dict[str, Match] = {}
        for found in self.matches:
            stem = f"{self._stem}_" + re.sub(r"\W+", "_", found.concept)[:60]
            if number := self.numbers.get(found.concept):
                stem = f"fig{number:02}_{stem}"
            if stem.lower() in map(str.lower, files):
                stem += f"_{len(files) + 1}"
            files[stem] = found
        return files

    def table(self) -> Table:
        rows = [[found.concept, found, f"{stem}.png"] for stem, found in self.files.items()]
        return Table(["Figure", "Its latent", "File"], rows)

    def overview(self, samples: int = 1, steps: int = 10) -> Traversals:
        """A row for each figure that has a latent."""
        generator, rows = Generator(self.run), []
        for found in self.matches:
            if found.latent is not None:
                title = (
                    f"{found.concept} (weak)" if found.weak and not found.chosen else found.concept
                )
                verdict = "chosen by eye" if found.chosen else found.verdict
                note = (
                    f"latent {found.latent}, {verdict}"
                    if found.chosen or found.strength is not None
                    else ""
                )
                rows.append(Row(found.latent, title, note))
        starts = generator.typical(SAMPLES)[:samples]
        return Traversals(generator, starts, rows, steps=steps, small_print=self.small_print)

    def save(self, folder: Path) -> None:
        """Each figure as PNG and PDF, and one GIF of them all."""
        every = self.overview(SAMPLES)
        for stem, found in self.files.items():
            rows = [] if found.latent is None else [Row(found.latent, "")]
            plate = replace(every, rows=rows, caption=self._caption(found)).plate
            for kind in ("png", "pdf"):
                write_bytes(folder / f"{stem}.{kind}", plate.render(kind))
        self.overview(2).save(folder / f"{self._stem}_animations.gif")

    @property
    def _stem(self) -> str:
        return STEMS.get(self.model, self.model)

    def _caption(self, found: Match) -> str:
        concept = found.concept[:1].upper() + found.concept[1:]
        caption = f"{concept} of {TITLES.get(self.model, self.model)}."
        if number := self.numbers.get(found.concept):
            caption = f"Figure {number}. {caption}"
        is_plain = found.strength is None and not found.chosen and found.latent is not None
        return caption if is_plain else f"{caption} {found}"


@computation()
def find_figures(run: Any, model: str, data: Dataset, choices: Mapping[str, int]) -> Figures:
    """A figure for each concept; or for each latent, if the data has no factors or labels."""
    if not getattr(run, "encodes", True):
        raise InputError(
            f"{model} has no `encode`, so nothing can be matched. Use vpnb.traversals."
        )
    faces, small_print = data.layout == CELEBA, [FROM_THE_MIDDLE]
    numbers = paper_figures(model) if faces else {}
    if faces or data.factor_names or data.labels:
        evidence = gather_evidence(run, data)
        wanted = [*(numbers or (evidence.strengths if faces else evidence.labelled))]
        known = [
            *dict.fromkeys([*wanted, *(paper_figures("vpgan") if faces and not numbers else ())])
        ]
        chosen = {choose(f"figure of {model}", name, known): d for name, d in choices.items()}
        matches = match(evidence, run.latent_dim, [*dict.fromkeys([*wanted, *chosen])], chosen)
        small_print.append(
            f"A match is a correlation ratio on {evidence.basis}, and is weak below {WEAK}."
        )
    else:
        named, every = owners_of(choices, run.latent_dim), range(run.latent_dim)
        matches = [Match(named.get(d, f"latent {d}"), d, None, d in named) for d in every]
    small_print += [f"{run.caption}.", TERMS] if faces else [run.caption]
    return Figures(run, model, matches, numbers, " ".join(small_print))
