"""The record of a VP score, and how it reads in a terminal and in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from vpnb.formats import Table
from vpnb.metrics.protocols import describe
from vpnb.metrics.score import Score
from vpnb.words import listing

LISTED = 32  # latents that a report names


@dataclass(frozen=True, repr=False)
class VPScore(Score):
    """`value` is the figure that papers report: the best test epoch, as a mean over the repeats.

    It compares with others only under the same protocol, at the same `chance`, and with `dead` in
    view. `per_dimension`, `confusion` and `effects` follow the order of `latents`.
    """

    held_out: float  # of the epoch that is best on one half of the test pairs, on the other half
    values: list[float]  # of each repeat
    std: float  # of those
    best_epochs: list[int]  # of each repeat, from 1
    chance: float
    ceiling: float  # the most that can be expected with these dead latents
    dead: list[int]
    latents: list[int]  # those that were varied
    per_dimension: list[float | None]  # None for a latent without a test pair
    confusion: list[list[float]]  # [changed][guessed], as shares of a row
    effects: list[float] = field(default_factory=list)  # grey levels, as a root mean square
    faint: list[int] = field(default_factory=list)  # the dead, and those that are hardly seen

    @property
    def caption(self) -> str:
        """What it was measured on."""
        return ". ".join(f"{name}: {note}" for name, _, note in self._rows()[-3:])

    def __str__(self) -> str:
        lines = (f"{name:<13}{value:<7}{note}" for name, value, note in self._rows())
        return "\n".join(lines)

    def _repr_markdown_(self) -> str:
        header, *rows = map(list, self._rows())
        return Table(header, rows).markdown()

    def _details(self) -> str:
        return (
            f"held out {self.held_out:.3f}, {self._spread()}, chance {self.chance:.3f}, "
            f"{len(self.dead)} of {len(self.latents)} latents dead, {len(self.faint)} faint, "
            f"protocol {self._protocol()}"
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        accuracies = ["untested" if a is None else f"{a:.2f}" for a in self.per_dimension]
        dead = f"dead: {_latents(self.dead)}" if self.dead else "no latent is dead"
        effects = self._each(f"{effect:.1f}" for effect in self.effects)
        rows = [
            ("VP score", f"{self.value:.3f}", f"best test epoch; {self._spread()}"),
            ("Held out", f"{self.held_out:.3f}", "epoch chosen on other pairs than those scored"),
            ("Chance", f"{self.chance:.3f}", f"{len(self.latents)} latents"),
            ("Ceiling", f"{self.ceiling:.3f}", dead),
            ("Each latent", "", self._each(accuracies)),
            ("Effects", "", f"{effects} (grey levels)"),
        ]
        if self.faint:
            note = "too slight to see, though the probe may read it"
            rows.append(("Faint", "", f"{_latents(self.faint)}: {note}"))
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
        return f"deviation {self.std:.3f} over {count} repeats" if count > 1 else "one repeat"

    def _protocol(self) -> str:
        return describe(self.protocol)


def _latents(numbers: list[int]) -> str:
    return f"latent {numbers[0]}" if len(numbers) == 1 else f"latents {listing(numbers, LISTED)}"
