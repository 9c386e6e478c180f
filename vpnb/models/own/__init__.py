"""A user's own `nn.Module` as a family of one. docs/own-model.md has the contract."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from vpnb.errors import InputError
from vpnb.models.family import Family, Place, Settings, Shape, Values, checks_of, shared_recipe
from vpnb.models.own import inspection
from vpnb.values import Check

if TYPE_CHECKING:
    from vpnb.data.dataset import Dataset
    from vpnb.models.own.trainer import OwnModel, OwnTrainer

_QUICK: Values = {"steps": 20_000, "batch_size": 32, "lr": 0.001, "decay_share": 0.25, "size": 32}
_PAPER: Values = _QUICK | {"steps": 300_000, "batch_size": 64, "decay_share": 0.0, "size": 64}
_BUDGETS = {
    "smoke": _QUICK | {"steps": 30, "batch_size": 16, "decay_share": 0.0},
    "quick": _QUICK,
    "medium": _PAPER | {"steps": 30_000},
    "paper": _PAPER,
}
_VP: Values = {"vp_weight": 0.0, "vp_pairs": 16, "vp_width": 0.25, "vp_noise": 0.1}


@dataclass(frozen=True, kw_only=True)
class OwnSettings(Settings):
    keywords: Values  # of the model's constructor
    takes_progress: bool

    def at(self, step: int) -> object:
        return self.rate(step), step / self.steps if self.takes_progress else None


@dataclass
class Own(Family):
    """Without its class, as read from a record, it has settings but can build nothing."""

    name: str
    about: Values  # the keywords' defaults, and whether it encodes
    cls: type | None = field(default=None, repr=False)

    @classmethod
    def of(cls, given: str | type) -> Self:
        """Of a class, or of its name as module:Class, which is imported."""
        if isinstance(given, type):
            return cls(
                f"{given.__module__}:{given.__qualname__}", inspection.describe(given), given
            )
        from vpnb.models.own.importing import import_class

        named = cls(given.strip(), inspection.describe(found := import_class(given.strip())), found)
        named.about["code"] = named.code()  # before the model runs, and changes any global
        return named

    def __post_init__(self) -> None:
        self.titles = {self.name: re.split(r"[:.]", self.name)[-1]}
        self.encodes = self.about["encodes"]

    @property
    def checks(self) -> dict[str, Check]:
        return checks_of(Settings) | inspection.keyword_checks(self.cls, self.about["keywords"])

    def typed(self, settings: Values) -> OwnSettings:
        keywords = {name: settings[name] for name in self.about["keywords"]}
        usual = {name: value for name, value in settings.items() if name not in keywords}
        return OwnSettings(**usual, keywords=keywords, takes_progress=self.about["progress"])

    def recipe(self, model: str, dataset: str, budget: str) -> Values:
        keywords = {
            k: tuple(v) if isinstance(v, list) else v for k, v in self.about["keywords"].items()
        }
        return keywords | _BUDGETS[budget] | _VP | shared_recipe(dataset, budget)

    def settle(self, model: str, usual: Values, given: Values) -> Values:
        if missing := [name for name in self.about["required"] if name not in given]:
            raise InputError(f"{model} has no default for {missing[0]}, so it must be given.")
        return super().settle(model, usual, given)

    def code(self) -> str:
        """A class that was passed is read anew each time, since a cell may redefine a helper."""
        if self.cls is None or "code" in self.about:
            return str(self.about["code"])
        from vpnb.models.own.fingerprint import fingerprint

        return fingerprint(self.cls)

    def record(self) -> Values:
        return {"class": self.about | {"code": self.code()}}

    def rehearse(self, settings: OwnSettings, image_shape: Shape) -> None:
        from vpnb.models.own.contract import rehearse
        from vpnb.randomness import seeded

        with seeded(0):
            rehearse(self.model(settings, image_shape), needs_gradient=bool(settings.vp_weight))

    def model(self, settings: OwnSettings, image_shape: Shape) -> "OwnModel":
        from vpnb.models.own.contract import construct

        if self.cls is None:
            raise InputError(
                f"This is a run of {self.name}, and opening a run never imports code. Pass the "
                "class, as in vpnb.load_run(path, model=MyModel), or name it: "
                "--model module:Class for vpnb, or -p model module:Class for a notebook."
            )
        return construct(self.cls, image_shape, settings.keywords)

    def trainer(
        self, model: "OwnModel", settings: OwnSettings, data: "Dataset", place: Place
    ) -> "OwnTrainer":
        from vpnb.models.own.trainer import OwnTrainer

        return OwnTrainer(model, settings, place)


class OwnName(str):
    """The `model` of such a config: a name, which carries its family into the config's copies."""

    family: Own

    @classmethod
    def of(cls, family: Own) -> Self:
        name = cls(family.name)
        name.family = family
        return name
