"""A user's own `nn.Module` as a family of one. docs/own-model.md has the contract."""

import re
from dataclasses import dataclass, field, make_dataclass
from functools import cached_property
from importlib import import_module, invalidate_caches
from typing import TYPE_CHECKING, Any, Self

from vpnb.errors import InputError
from vpnb.models.family import Family, Place, Settings, Shape, Values, setting, shared_recipe
from vpnb.models.own import inspection
from vpnb.places import importable_project

if TYPE_CHECKING:
    from vpnb.data.dataset import Dataset
    from vpnb.models.own.trainer import OwnModel, OwnTrainer

NAME = re.compile(r"([\w./\\-]+):([\w.<>]+)")  # module:Class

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
    """Each model's own subclass adds its constructor's keywords."""

    takes_progress = False

    def at(self, step: int) -> object:
        return self.rate(step), step / self.steps if self.takes_progress else None


@dataclass
class Own(Family):
    """Without its class, as read from a record, it has settings but can build nothing."""

    name: str
    about: Values  # the keywords' defaults, whether it encodes, and fingerprints of its code
    cls: type | None = field(default=None, repr=False)

    @classmethod
    def of(cls, given: str | type) -> Self:
        """Of a class, or of its name as module:Class, which is imported."""
        found = given if isinstance(given, type) else _imported(given.strip())
        name = (
            given.strip() if isinstance(given, str) else f"{found.__module__}:{found.__qualname__}"
        )
        return cls(name, inspection.describe(found), found)

    def __post_init__(self) -> None:
        self.titles = {self.name: re.split(r"[:.]", self.name)[-1]}
        self.encodes = self.about["encodes"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Own, (self.name, self.about, self.cls)

    @cached_property
    def Settings(self) -> type[OwnSettings]:  # type: ignore[override]
        checks = inspection.keyword_checks(self.cls, self.about["keywords"])
        fields = [(name, object, setting(check)) for name, check in checks.items()]
        namespace = {"takes_progress": self.about["progress"]}
        options: Any = {"bases": (OwnSettings,), "frozen": True, "kw_only": True}
        return make_dataclass("OwnSettings", fields, namespace=namespace, **options)

    def recipe(self, model: str, dataset: str, budget: str) -> Values:
        keywords = {
            k: tuple(v) if isinstance(v, list) else v for k, v in self.about["keywords"].items()
        }
        return keywords | _BUDGETS[budget] | _VP | shared_recipe(dataset, budget)

    def settle(self, model: str, usual: Values, given: Values) -> Values:
        if missing := [name for name in self.about["required"] if name not in given]:
            raise InputError(f"{model} has no default for {missing[0]}, so it must be given.")
        return usual | given

    def record(self) -> Values:
        return {"class": self.about}

    def check_record(self, record: Values) -> None:
        if changed := inspection.changed_methods(record.get("class", self.about), self.about):
            raise InputError(
                f"The code of {self.titles[self.name]}.{changed[0]} has changed since this run "
                "began, so the run is of another model. Put the code back, delete the run's "
                "folder, or choose another `out`."
            )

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
        keywords = {name: getattr(settings, name) for name in self.about["keywords"]}
        return construct(self.cls, image_shape, keywords)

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


def _imported(name: str) -> type:
    from vpnb.metrics.calling import raised

    if not (match := NAME.fullmatch(name)):
        raise InputError(f"A model of your own is named as module:Class, not as {name!r}.")
    module = re.sub(r"[/\\]", ".", match[1].removesuffix(".py").removeprefix("./"))
    invalidate_caches()  # the file may have been written a moment ago
    try:
        with importable_project():
            found: Any = import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise InputError(
                f"There is no module {module} in the working folder, or among those installed."
            ) from error
        raise InputError(f"Importing {module} {raised(error)}") from error
    for part in match[2].split("."):
        if not hasattr(found, part):
            raise inspection.no_such_class(found, part)
        found = getattr(found, part)
    return found
