"""When a VAE's latents are released, and how hard they are pressed, over the course of a run.

CascadeVAE (Jeong and Song, 2019) holds every latent under β_high, and releases them to β_low one
at a time, in stages of equal length. One more stage switches the discrete code on. All times are
shares of the run, so that the number of steps scales the schedule as a whole.
"""

from dataclasses import dataclass
from typing import NamedTuple


def decayed(lr: float, step: int, steps: int, share: float) -> float:
    """A constant rate, which falls linearly to zero over the last `share` of the steps."""
    left, decay = steps - step, share * steps
    return lr * left / decay if left < decay else lr


class Stage(NamedTuple):
    released: int  # this many latents, from the first, are no longer held
    discrete: bool


class Moment(NamedTuple):
    """All that the schedule decides for one step."""

    stage: Stage
    betas: tuple[float, ...]  # one for each latent
    lr: float


@dataclass(frozen=True)
class Schedule:
    """Its fields are the parameters of the same names in docs/parameters.md."""

    steps: int
    latent_dim: int
    categories: int
    staged_latents: int
    discrete_after: int
    cascade_share: float
    beta_high: float
    beta_low: float | tuple[float, ...]
    lr: float
    decay_share: float

    def stages(self) -> list[Stage]:
        counts = [*range(1, min(self.staged_latents + 1, self.latent_dim)), self.latent_dim]
        if not self.categories:
            return [Stage(released, False) for released in counts]
        switch = next((n for n in counts if n >= self.discrete_after), self.latent_dim)
        before = [Stage(released, False) for released in counts if released <= switch]
        return before + [Stage(released, True) for released in counts if released >= switch]

    def at(self, step: int) -> Moment:
        """The settings of a step, counted from 0."""
        stages, cascade = self.stages(), round(self.cascade_share * self.steps)
        stage = stages[step * (len(stages) - 1) // cascade if step < cascade else -1]
        held = self.latent_dim - stage.released
        betas = (self._released_beta(step),) * stage.released + (self.beta_high,) * held
        return Moment(stage, betas, decayed(self.lr, step, self.steps, self.decay_share))

    def _released_beta(self, step: int) -> float:
        """β_low, or a geometric path through its values, spaced evenly over the run."""
        if not isinstance(self.beta_low, tuple):
            return self.beta_low
        leg, along = divmod(step * (len(self.beta_low) - 1), self.steps)
        start, end = self.beta_low[leg : leg + 2]
        return start * (end / start) ** (along / self.steps)
