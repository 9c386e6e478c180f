"""A VAE's settings, and the schedule that they make. docs/parameters.md describes them.

CascadeVAE (Jeong and Song, 2019) holds every latent under β_high, and releases them to β_low one
at a time, in stages of equal length. One more stage switches the discrete code on. All times are
shares of the run, so that the number of steps scales the schedule as a whole.
"""

from dataclasses import dataclass
from typing import NamedTuple

from vpnb import values
from vpnb.errors import InputError
from vpnb.models.family import Settings, setting
from vpnb.values import count, number, one_of


class Stage(NamedTuple):
    released: int  # this many latents, from the first, are no longer held
    discrete: bool


class Moment(NamedTuple):
    """All that the schedule decides for one step."""

    stage: Stage
    betas: tuple[float, ...]  # one for each latent
    lr: float


@dataclass(frozen=True, kw_only=True)
class VAESettings(Settings):
    weight_decay: float = setting(number())
    width: float = setting(number(0, 16, strict=True))
    activation: str = setting(one_of(("relu", "silu")))
    centre: bool = setting(values.flag)
    latent_dim: int = setting(count(1, 512))
    categories: int = setting(count(0, 32))
    colour_latents: int = setting(count(0))
    movable: bool = setting(values.flag)

    beta_high: float = setting(number())
    beta_low: float | str | None = setting(values.schedule, None)  # a cascade's
    beta: float | str | None = setting(values.schedule, None)  # any other VAE's
    staged_latents: int = setting(count(0))
    discrete_after: int = setting(count(0))
    cascade_share: float = setting(number(0, 0.95))

    tc_weight: float = setting(number(), 0.0)
    critic_width: float = setting(number(0, 16, strict=True), 0.0)  # FactorVAE alone has a critic
    vp_released: bool = setting(values.flag)
    vp_logits: bool = setting(values.flag)

    def __post_init__(self) -> None:
        if self.colour_latents + self.moving_latents >= self.latent_dim:
            moving = " plus the two that movable takes" if self.movable else ""
            raise InputError(
                f"latent_dim ({self.latent_dim}) must be above colour_latents "
                f"({self.colour_latents}){moving}, or no latent is left for the layout."
            )

    @property
    def moving_latents(self) -> int:
        return 2 if self.movable else 0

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
        return Moment(stage, betas, self.rate(step))

    def _released_beta(self, step: int) -> float:
        """A constant, or a geometric path through a schedule's stops, spaced evenly."""
        stops = str(self.beta_low if self.beta is None else self.beta).split(" to ")
        if len(stops) == 1:
            return float(stops[0])
        leg, along = divmod(step * (len(stops) - 1), self.steps)
        start, end = map(float, stops[leg : leg + 2])
        return start * (end / start) ** (along / self.steps)
