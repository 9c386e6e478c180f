"""What a family of models gives the rest of vpnb. It imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from vpnb import values
from vpnb.values import Check, count, number

if TYPE_CHECKING:
    import torch

    from vpnb.data.dataset import Dataset
    from vpnb.models.base import Model, Trainer

BUDGETS = ("smoke", "quick", "medium", "paper")

OF_THE_RECOGNIZER = (
    "vp_pairs",
    "vp_width",
    "vp_noise",
    "vp_logits",
    "vp_released",
    "vp_view",
    "vp_redraw",
)

Values = dict[str, Any]  # settings by name
Shape = tuple[int, int, int]


def setting(check: Check, absent: Any = MISSING) -> Any:
    """A field that `check` converts. `absent` is its value in a model that does not have it."""
    return field(default=absent, metadata={"check": check})


def checks_of(kind: Any) -> dict[str, Check]:
    return {own.name: own.metadata["check"] for own in fields(kind) if "check" in own.metadata}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every model has. docs/parameters.md describes the fields."""

    steps: int = setting(count(1, 10**9))
    batch_size: int = setting(count(1, 4096))
    lr: float = setting(number(strict=True))
    decay_share: float = setting(number(0, 1))
    size: int = setting(values.side)
    mirror: bool = setting(values.flag)
    precision: str = setting(values.one_of(values.PRECISIONS))

    vp_weight: float = setting(number(), 0.0)
    vp_pairs: int = setting(count(), 0)
    vp_width: float = setting(number(0, 16, strict=True), 0.0)
    vp_noise: float = setting(number(), 0.0)

    def rate(self, step: int) -> float:
        """A constant learning rate, which falls linearly to zero over the last of the steps."""
        left, decay = self.steps - step, self.decay_share * self.steps
        return self.lr * left / decay if left < decay else self.lr

    def at(self, step: int) -> object:
        """All that changes with the step, counted from 0. A longer run must agree in it."""
        return self.rate(step)

    @property
    def regularizer(self) -> str:
        """The weight of the VP term or its rival, as tables show it."""
        return f"α = {self.vp_weight:g}" if self.vp_weight else ""


class Place(NamedTuple):
    """Where and how a trainer runs."""

    seed: int
    processes: int
    device: "torch.device"


class Family(ABC):
    titles: Mapping[str, str]  # of its models, by their names
    Settings: type[Settings]
    encodes = True

    @property
    def checks(self) -> dict[str, Check]:
        return checks_of(self.Settings)

    def typed(self, settings: Values) -> Any:
        """The settings as one object, which checks them against each other."""
        return self.Settings(**settings)

    @abstractmethod
    def recipe(self, model: str, dataset: str, budget: str) -> Values:
        """Every setting that the model has, at the budget's value."""

    def settle(self, model: str, usual: Values, given: Values) -> Values:
        """The recipe with the user's changes. One that would decide nothing is left out."""
        settings = usual | given
        if not settings.get("vp_weight"):
            settings |= {name: usual[name] for name in OF_THE_RECOGNIZER if name in usual}
        return settings

    def hint(self, model: str, foreign: str) -> str:
        """What to add when the model is given a setting that only others have."""
        return ""

    def record(self) -> Values:
        """What config.json must hold of the family, beside the settings."""
        return {}

    def code(self) -> str:
        """The fingerprint of a user's code."""
        return ""

    def rehearse(self, settings: Any, image_shape: Shape) -> None:  # noqa: B027
        """Try the model once, so that its faults are named before anything is spent."""

    @abstractmethod
    def model(self, settings: Any, image_shape: Shape) -> "Model": ...

    @abstractmethod
    def trainer(self, model: Any, settings: Any, data: "Dataset", place: Place) -> "Trainer": ...


def shared_recipe(dataset: str, budget: str) -> Values:
    """What `medium` adds for every model. The other budgets were released without it."""
    is_medium = budget == "medium"
    return {
        "mirror": is_medium and dataset == "celeba",  # a mirrored face is a face
        "precision": "auto" if is_medium else "float32",
    }
