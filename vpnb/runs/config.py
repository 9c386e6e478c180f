"""The parameters of a run, checked in one place and completed from its model's recipe."""

import re
from collections.abc import Mapping
from typing import Any, Self

import torch

from vpnb import values
from vpnb.data.catalog import IN_MEMORY, SOURCES, check_source, grid_entry, identify, title
from vpnb.errors import InputError, choose
from vpnb.models import MODELS
from vpnb.models.contract import Model
from vpnb.models.method import OF_THE_LOOP, Method
from vpnb.models.rehearsal import construct
from vpnb.models.trainer import Trainer
from vpnb.nn.conv import Shape
from vpnb.paths import locate
from vpnb.randomness import seeded
from vpnb.runs.formats import upgraded
from vpnb.runs.metrics import METRICS, usual_metrics
from vpnb.runs.parameters import cell_values, check_parameters, gather
from vpnb.values import BUDGETS, Check, Values, count, number, one_of
from vpnb.variation import small_vp_loss

NAMING = ("dataset", "model", "budget", "seed")
CHECKS: dict[str, Check] = {
    "dataset": lambda _, given: identify(given, locate(".")),
    "model": lambda _, given: Method.of(given),
    "budget": one_of(BUDGETS),
    "seed": values.seed,
    "source": one_of(SOURCES),
    "labels": lambda name, given: str(values.project_path(name, given)),
    "out": values.path,
    "metrics": values.some_of(METRICS),
    "score_every": count(0),
    "score_metrics": values.some_of(METRICS),
    "checkpoint_seconds": number(),
    "processes": count(1, 4096),
    "device": values.device,
    "tf32": values.flag,
    "cuda_graphs": values.flag,
}
OUR_SETTINGS = {name: Method.of(name).checks for name in MODELS}
# What config.json holds beside the parameters.
RECORDED = (
    "format",
    "data",
    "versions",
    "hardware",
    "failure",
    "error",
    "evaluated",
    "retired",
    "supervision",
)


class Config:
    """The parameters of a run, which docs/reference.md describes.

    One that is left out, or None, takes its default or the budget's value. The model's settings
    are given and read as the others are, as in `Config(steps=100).steps`.
    """

    dataset: str = "3dshapes"
    model: str  # by default, as `method_of` chooses
    budget: str = "quick"
    seed: int = 0
    source: str = "auto"
    labels: str | None = None
    out: str | None = None
    metrics: str = ""
    score_every: int = 0
    score_metrics: str | None = None
    checkpoint_seconds: float = 60.0
    processes: int = 1
    device: str = "auto"
    tf32: bool = False
    cuda_graphs: bool = False

    method: Method
    settings: Values  # the model's, and the loop's
    given: Values

    def __init__(self, /, **given: Any) -> None:
        method = method_of(given)
        check_parameters(given, all_parameters(method))
        given = {k: v for k, v in given.items() if v is not None and not k.startswith("PAPERMILL_")}
        given |= {"model": method} if "model" in given else {}
        checks = CHECKS | method.checks
        _check_names(method, [name for name in given if name not in checks])
        clean = {name: checks[name](name, value) for name, value in given.items()}
        vars(self).update({name: clean[name] for name in CHECKS if name in clean})
        chosen = {name: value for name, value in clean.items() if name not in CHECKS}
        settings = method.settings(self.dataset, self.budget, chosen)
        vars(self).update(model=method.name, method=method, settings=settings, given=clean)
        vars(self)["metrics"] = self.metrics or self.usual_metrics()
        check_source(self.dataset, self.source)
        if self.batch_size % self.processes:
            raise InputError(
                f"The {self.processes} processes share each batch, so batch_size "
                f"({self.batch_size}) must be a multiple of {self.processes}."
            )

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """The config that a notebook's `globals()` describe."""
        given = cell_values(namespace, core := ("dataset", "model", "budget"))
        return cls(**gather(namespace, given, all_parameters(method_of(given)), core))

    @classmethod
    def from_record(cls, record: Mapping[str, Any], **changes: Any) -> Self:
        """The config that a config.json describes. No code that it names is imported."""
        record = upgraded(dict(record))
        if changes.get("model") is not None:
            method = Method.of(changes["model"])
        elif "class" in record:
            method = Method(record["model"], recorded=record["class"])
        else:
            method = Method.of(choose("model", record.get("model"), MODELS))
        stored = {name: record[name] for name in CHECKS | method.checks if name in record}
        stored["precision"] = record.get("precision_asked")
        return cls(**stored | changes | {"model": method})

    def replace(self, **changes: Any) -> Self:
        """A config with these parameters changed. What was not given follows the new recipe."""
        return type(self)(**self.given | changes)

    def build(self, image_shape: Shape) -> Model:
        """The untrained model, for images of this (C, H, W)."""
        with seeded(self.seed):
            return construct(self.method, image_shape, self.settings)

    def trainer(self, image_shape: Shape, device: torch.device) -> Trainer:
        """The untrained model on a device, with its optimizers."""
        model, vp = self.build(image_shape), None
        with seeded(self.seed, 1):
            if self.method.takes_added_vp and self.vp_weight:
                vp = small_vp_loss(int(model.latent_dim), image_shape, self.vp_width, self.vp_noise)
            return Trainer(model, vp, self.settings, device)

    def __getattr__(self, name: str) -> Any:
        """A setting of the model. One that only other models have is None."""
        if name in (settings := vars(self).get("settings", {})):
            return settings[name]
        if any(name in checks for checks in OUR_SETTINGS.values()):
            return None
        raise AttributeError(f"Config has no parameter {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A Config does not change. Use config.replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.parameters() == other.parameters()

    def __hash__(self) -> int:
        return hash(self.stem)

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in NAMING} | self.overrides()
        return f"Config({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def usual_metrics(self) -> str:
        """The default metrics. The data may turn out not to allow them all."""
        has_factors = grid_entry(self.dataset) or self.dataset.startswith(IN_MEMORY)
        return ",".join(usual_metrics(bool(has_factors) and self.method.encodes))

    def definition(self) -> Values:
        """The parameters that decide what is learnt."""
        return {name: getattr(self, name) for name in (*NAMING, "source")} | self.settings

    def parameters(self) -> Values:
        """Keywords that give this config again."""
        every = {name: getattr(self, name) for name in CHECKS} | self.settings
        return {name: value for name, value in every.items() if value is not None}

    def overrides(self) -> Values:
        """The settings that are not the budget's."""
        usual = self.method.recipe(self.dataset, self.budget)
        return {name: value for name, value in self.settings.items() if value != usual[name]}

    @property
    def stem(self) -> str:
        """How the name of its default folder begins."""
        data = re.sub(r"[^\w.-]+", "_", title(self.dataset)).lstrip(".")
        return f"{data}-{self.method.short_name}-{self.budget}-{self.seed}"


def method_of(given: Mapping[str, Any]) -> Method:
    """The model that these parameters name, or else the VAE that suits their data and budget."""
    if given.get("model"):
        return Method.of(given["model"])
    dataset = CHECKS["dataset"]("dataset", given.get("dataset") or Config.dataset)
    budget = CHECKS["budget"]("budget", given.get("budget") or Config.budget)
    has_own_recipe = dataset == "3dshapes" or budget in ("medium", "paper")
    return Method.of("cascade_vp" if has_own_recipe else "scene_vae")


def all_parameters(method: Method) -> list[str]:
    """The names of a run's parameters, with the settings of this model and of each of ours."""
    ours = (name for checks in OUR_SETTINGS.values() for name in checks)
    return [*dict.fromkeys([*CHECKS, *method.checks, *ours])]


def _check_names(method: Method, foreign: list[str]) -> None:
    """Refuse a setting of another model, and a keyword whose name means something else."""
    for name in foreign:
        if name == "vp_weight" and not method.is_ours:
            raise InputError(
                f"{method.short_name} takes its own steps, so vpnb cannot add the VP loss to it. "
                "Give it a keyword vp_weight, and use vpnb.VPLoss in its `step`."
            )
        owners = ", ".join(model for model, checks in OUR_SETTINGS.items() if name in checks)
        raise InputError(
            f"{name} is a setting of {owners}, not of {method.name}, whose settings are "
            f"{', '.join(method.checks)}."
        )
    for name in method.keywords.keys() & {*CHECKS, *RECORDED, *OF_THE_LOOP, "precision_asked"}:
        raise InputError(
            f"{method.short_name} has a keyword {name}, a name that every run uses. Rename it."
        )
