"""The record of a VP score, and how it reads in a terminal and in a notebook."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from vpnb.formats import Table
from vpnb.metrics.score import Score
from vpnb.score.protocols import describe
from vpnb.words import counted, listing

LISTED = 32  # latents that a report names


@dataclass(frozen=True, repr=False)
class VPScore(Score):
    """`value` is the accuracy at the best test epoch, as a mean over the repeats.

    It compares with others only under the same protocol, and with the number of `live` latents in
    view. `per_dimension`, `confusion` and `effects` follow the order of `latents`.
    """

    told_apart: float | None  # L · (value − 1/L) / (1 − 1/L) of L live latents, under `visible`
    held_out: float  # of the epoch that is best on one half of the test pairs, on the other half
    values: list[float]  # of each repeat
    std: float  # of those
    best_epochs: list[int]  # of each repeat, from 1
    chance: float
    ceiling: float  # the most that can be expected: dead latents that are varied all look alike
    live: list[int]  # the latents that change the image visibly
    faint: list[int]  # all the others
    dead: list[int]  # those of the others that the probe cannot see either
    latents: list[int]  # those that were varied
    per_dimension: list[float | None]  # None for a latent without a test pair
    confusion: list[list[float]]  # [changed][guessed], as shares of a row
    effects: list[float]  # grey levels, as a root mean square

    @property
    def meaning(self) -> str:
        """What the score says, in one sentence."""
        count = len(self.latents)
        if not self.values:
            return "There are not two latents that change the image, so none can be told apart."
        among = (
            f"the {count} live latents"
            if self.protocol["visible"]
            else f"{count} latents, of which {len(self.live)} change the image visibly,"
        )
        return (
            f"From two images, a small classifier names which of {among} was changed in "
            f"{self.value:.0%} of pairs, where guessing gets {self.chance:.0%}."
        )

    @property
    def caption(self) -> str:
        """What it was measured on."""
        return ". ".join(f"{name}: {note}" for name, _, note in self._rows()[-3:])

    def __str__(self) -> str:
        lines = (f"{name:<13}{value:<7}{note}" for name, value, note in self._rows())
        return "\n".join([self.meaning, *lines])

    def _repr_markdown_(self) -> str:
        header, *rows = map(list, self._rows())
        return f"{self.meaning}\n\n{Table(header, rows).markdown()}"

    def _details(self) -> str:
        return (
            f"held out {self.held_out:.3f}, {self._spread()}, chance {self.chance:.3f}, "
            f"{len(self.live)} of {len(self.live + self.faint)} latents live, "
            f"protocol {self._protocol()}"
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        accuracies = ["untested" if a is None else f"{a:.2f}" for a in self.per_dimension]
        effects = self._each(f"{effect:.1f}" for effect in self.effects)
        unseen = f"; no visible change from {_latents(self.faint)}" if self.faint else ""
        rows = [
            ("VP score", f"{self.value:.3f}", f"best test epoch; {self._spread()}"),
            ("Live latents", str(len(self.live)), f"of {len(self.live + self.faint)}{unseen}"),
        ]
        if self.told_apart is None:
            dead = f"dead: {_latents(self.dead)}" if self.dead else "no latent is dead"
            rows.append(("Ceiling", f"{self.ceiling:.3f}", dead))
        else:
            rows.append(
                ("Told apart", f"{self.told_apart:.1f}", "latents, after taking off chance")
            )
        rows += [
            ("Held out", f"{self.held_out:.3f}", "epoch chosen on other pairs than those scored"),
            ("Chance", f"{self.chance:.3f}", counted(len(self.latents), "latent")),
            ("Each latent", "", self._each(accuracies)),
            ("Effects", "", f"{effects} (grey levels)"),
        ]
        if noise := self.protocol.get("own_noise"):
            note = f"one code gives images {noise:g} grey levels apart, which lowers the score"
            rows.append(("Own noise", "", note))
        shape = " × ".join(map(str, self.protocol["image_shape"]))
        return [
            *rows,
            ("Protocol", "", f"{self._protocol()}; seed {self.protocol['seed']}"),
            ("Pairs", "", f"{shape}, from {self.protocol['source']}"),
            ("Scored on", "", self.protocol["hardware"]),
        ]

    def _each(self, figures: Iterable[str]) -> str:
        return listing((f"{d}: {x}" for d, x in zip(self.latents, figures, strict=False)), LISTED)

    def _spread(self) -> str:
        count = len(self.values)
        return (
            f"deviation {self.std:.3f} over {count} repeats"
            if count > 1
            else counted(count, "repeat")
        )

    def _protocol(self) -> str:
        return describe(self.protocol)


def _latents(numbers: list[int]) -> str:
    return f"latent {numbers[0]}" if len(numbers) == 1 else f"latents {listing(numbers, LISTED)}"


def as_json(scores: list[VPScore]) -> str:
    """An object for one score, and a list for several."""
    records = [asdict(score) for score in scores]
    return json.dumps(records if len(records) > 1 else records[0], indent=2)
