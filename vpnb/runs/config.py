"""The parameters of a run, checked in one place and completed from its model's recipe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from vpnb import values
from vpnb.data.catalog import (
    IN_MEMORY,
    SOURCES,
    check_source,
    grid_entry,
    identify,
    title,
)
from vpnb.errors import InputError, choose
from vpnb.metrics.table import METRICS, usual_metrics
from vpnb.models import FAMILIES, MODELS
from vpnb.models.family import BUDGETS, Family, Values, checks_of, setting
from vpnb.models.own import Own, OwnName
from vpnb.places import locate
from vpnb.runs.parameters import cell_values, check_parameters, gather
from vpnb.values import Check, count, number, one_of

NAMING = ("dataset", "model", "budget", "seed")
LEARNING = (*NAMING, "source")  # with the model's settings, these decide what is learnt


def _model(name: str, given: Any) -> str:
    if isinstance(given, OwnName):
        return given
    if isinstance(given, type) or (isinstance(given, str) and ":" in given):
        return OwnName.of(Own.of(given))
    if not isinstance(given, str) and callable(given):
        raise InputError(f"model must be a name or a class, not a {type(given).__name__}.")
    try:
        return choose(name, given, MODELS)
    except InputError as error:
        raise InputError(f"{error} A model of your own is named as module:Class.") from None


def family_of(model: str) -> Family:
    return model.family if isinstance(model, OwnName) else MODELS[model]


@dataclass(frozen=True, init=False, repr=False)
class Config:
    """The parameters of train.ipynb, which docs/parameters.md describes.

    One that is left out, or None, takes its default or the budget's value. The model's settings
    are given and read as the others are, as in `Config(steps=100).steps`.
    """

    dataset: str = setting(lambda _, given: identify(given, locate(".")), "3dshapes")
    model: str = setting(_model, "cascade_vp")
    budget: str = setting(one_of(BUDGETS), "quick")
    seed: int = setting(values.seed, 0)
    source: str = setting(one_of(SOURCES), "auto")

    labels: str | None = setting(lambda name, given: str(values.place(name, given)), None)
    out: str | None = setting(values.path, None)
    metrics: str = setting(values.some_of(METRICS), None)
    checkpoint_seconds: float = setting(number(), 60.0)
    processes: int = setting(count(1, 4096), 1)
    device: str = setting(values.device, "auto")
    tf32: bool = setting(values.flag, False)
    cuda_graphs: bool = setting(values.flag, False)

    settings: Values = field(hash=False, default_factory=dict)  # the model's settings
    _chosen: tuple[str, ...] = field(compare=False, default=())  # those that the user gave

    def __init__(self, /, **given: Any) -> None:
        # `dataclasses.replace` passes the last two fields back.
        own, chosen = given.pop("settings", {}), [*given.pop("_chosen", ()), *given]
        given = own | given
        given = {name: value for name, value in given.items() if not name.startswith("PAPERMILL_")}
        model = _model("model", given.get("model") or Config.model)
        check_parameters(given, checks := parameter_checks(model))
        clean = {k: checks[k](k, v) for k, v in (given | {"model": model}).items() if v is not None}
        vars(self).update(
            {name: clean.pop(name, getattr(Config, name)) for name in checks_of(Config)}
        )

        usual = self.family.recipe(self.model, self.dataset, self.budget)
        if foreign := [name for name in clean if name not in usual]:
            raise self._not_its_setting(foreign[0])
        vars(self)["settings"] = self.family.settle(self.model, usual, clean)
        vars(self)["_chosen"] = tuple(name for name in clean if name in chosen)
        vars(self)["metrics"] = self.metrics or self.usual_metrics()
        self.typed()
        check_source(self.dataset, self.source)
        if self.batch_size % self.processes:
            raise InputError(
                f"The {self.processes} processes share each batch, so batch_size "
                f"({self.batch_size}) must be a multiple of {self.processes}."
            )

    def _not_its_setting(self, name: str) -> InputError:
        owners = [m for m, f in MODELS.items() if name in f.recipe(m, self.dataset, self.budget)]
        hint = self.family.hint(self.model, name)
        return InputError(
            f"{name} is a setting of {', '.join(owners)}, not of {self.model}. {hint}".strip()
        )

    def __getattr__(self, name: str) -> Any:
        """A setting of the model. One that only other models have is None."""
        if name in (own := vars(self).get("settings", {})):
            return own[name]
        if any(name in family.checks for family in FAMILIES):
            return None
        raise AttributeError(f"Config has no parameter {name!r}")

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """The config that a notebook's `globals()` describe."""
        given = cell_values(namespace, core := ("dataset", "model", "budget"))
        model = _model("model", given.get("model") or Config.model)
        return cls(**gather(namespace, given, parameter_checks(model), core) | {"model": model})

    @classmethod
    def from_record(cls, record: Mapping[str, Any], **changes: Any) -> Self:
        """The config that a config.json describes. No code that it names is imported."""
        if "class" in record and changes.get("model") is None:
            model: str = OwnName.of(Own(record["model"], record["class"]))
        else:
            model = _model(
                "model", changes.get("model") or choose("model", record.get("model"), MODELS)
            )
        stored = {name: record[name] for name in parameter_checks(model) if name in record}
        stored["precision"] = record.get("precision_asked")
        return cls(**stored | changes | {"model": model})

    def with_data(self, dataset: str, source: str) -> Self:
        """The same choices for another data set, which may have another recipe."""
        chosen = {name: self.settings[name] for name in self._chosen}
        common = {name: getattr(self, name) for name in checks_of(Config)}
        if self.metrics == self.usual_metrics():
            del common["metrics"]
        return type(self)(**common | chosen | {"dataset": dataset, "source": source})

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in NAMING} | self.overrides()
        return f"Config({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    @property
    def family(self) -> Family:
        return family_of(self.model)

    @property
    def encodes(self) -> bool:
        return self.family.encodes

    @property
    def code(self) -> str:
        return self.family.code()

    @property
    def title(self) -> str:
        return self.family.titles[self.model]

    @property
    def model_name(self) -> str:
        """One of ours as it is typed, and a user's by its class alone."""
        return self.model if self.model in MODELS else self.family.titles[self.model]

    def typed(self) -> Any:
        """The model's settings, as its family's class, which checks them against each other."""
        return self.family.typed(self.settings)

    def usual_metrics(self) -> str:
        """The defaults. The data may turn out not to allow them all."""
        has_factors = grid_entry(self.dataset) or self.dataset.startswith(IN_MEMORY)
        return ",".join(usual_metrics(bool(has_factors) and self.family.encodes))

    def definition(self) -> Values:
        """Everything that decides what is learnt."""
        return {name: getattr(self, name) for name in LEARNING} | self.settings

    def parameters(self) -> Values:
        """Keywords that give this config again."""
        every = {name: getattr(self, name) for name in checks_of(Config)}
        return {name: value for name, value in (every | self.settings).items() if value is not None}

    def overrides(self) -> Values:
        """The settings that are not the budget's."""
        usual = self.family.recipe(self.model, self.dataset, self.budget)
        return {name: self.settings[name] for name in usual if self.settings[name] != usual[name]}

    @property
    def stem(self) -> str:
        """How the name of its default folder begins."""
        data = re.sub(r"[^\w.-]+", "_", title(self.dataset)).lstrip(".")
        return f"{data}-{self.model_name}-{self.budget}-{self.seed}"


def parameter_checks(model: Any = None) -> dict[str, Check]:
    """Every parameter that there is. Where families check one differently, the model's own wins."""
    families = [*FAMILIES, family_of(_model("model", model))] if model else FAMILIES
    settings = {name: check for family in families for name, check in family.checks.items()}
    return checks_of(Config) | settings


def list_settings(model: Any) -> set[str]:
    """The settings of which one value is a list itself."""
    return {
        k for k, check in parameter_checks(model).items() if getattr(check, "takes_list", False)
    }


def parameter_names(model: Any) -> list[str]:
    """The parameters of a run of this model."""
    name = _model("model", model)
    return [*checks_of(Config), *family_of(name).recipe(name, "3dshapes", "quick")]
