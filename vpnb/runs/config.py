"""The parameters of a run, checked in one place and completed from its recipe."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from vpnb.data.catalog import CATALOG, NAMES, SOURCES, check_source, identify, title
from vpnb.errors import InputError
from vpnb.nn import layouts
from vpnb.runs import values
from vpnb.runs.parameters import check_parameters, gather
from vpnb.runs.places import locate, runs_folder
from vpnb.runs.recipes import (
    BUDGETS,
    GANS,
    METRICS,
    MODELS,
    SUPERVISED,
    USUAL_METRICS,
    Settings,
    recipe,
    split_latents,
)
from vpnb.runs.values import count, number, one_of

NAMING = ("dataset", "model", "budget", "seed")
# These do not change what is learnt.
INCIDENTAL = (
    "labels",
    "out",
    "metrics",
    "checkpoint_seconds",
    "processes",
    "device",
    "tf32",
    "cuda_graphs",
)
BASIC = (*NAMING, "source", *INCIDENTAL)  # what every model has


def _parameter(check: values.Check, default: object = None) -> Any:
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True, init=False, repr=False)
class Config:
    """The parameters of train.ipynb, which docs/parameters.md describes.

    One that is left out, or None, takes its default or the budget's value. The settings
    that the model does not have stay None.
    """

    dataset: str = _parameter(lambda _, given: identify(given, locate(".")), "3dshapes")
    model: str = _parameter(one_of(MODELS), "cascade_vp")
    budget: str = _parameter(one_of(BUDGETS), "quick")
    seed: int = _parameter(count(0, 2**32 - 1), 0)
    source: str = _parameter(one_of(SOURCES), "auto")

    labels: str | None = _parameter(lambda name, given: str(locate(values.path(name, given))))
    out: str | None = _parameter(values.path)
    metrics: str = _parameter(values.some_of(METRICS))
    checkpoint_seconds: float = _parameter(number(), 60.0)
    processes: int = _parameter(count(), 1)
    device: str = _parameter(values.device, "auto")
    tf32: bool = _parameter(values.flag, False)
    cuda_graphs: bool = _parameter(values.flag, False)

    steps: int = _parameter(count(1, 10**9))
    batch_size: int = _parameter(count(1, 4096))
    lr: float = _parameter(number(strict=True))
    decay_share: float = _parameter(number(0, 1))
    weight_decay: float = _parameter(number())

    size: int = _parameter(values.side)
    width: float = _parameter(number(0, 16, strict=True))
    activation: str = _parameter(one_of(("relu", "silu")))
    centre: bool = _parameter(values.flag)
    latent_dim: int = _parameter(count(1, 512))
    categories: int = _parameter(count(0, 32))
    colour_latents: int = _parameter(count(0))
    movable: bool = _parameter(values.flag)

    beta_high: float = _parameter(number())
    beta_low: float | tuple[float, ...] = _parameter(values.number_or_path)
    staged_latents: int = _parameter(count(0))
    discrete_after: int = _parameter(count(0))
    cascade_share: float = _parameter(number(0, 0.95))
    tc_weight: float = _parameter(number())

    layers: str = _parameter(values.layers)
    latent_split: tuple[int, ...] = _parameter(values.counts)
    critic: str = _parameter(one_of(("residual", "strided")))
    critic_width: float = _parameter(number(0, 16, strict=True))
    r1_weight: float = _parameter(number())
    average_images: int = _parameter(count())
    info_weight: float = _parameter(number())
    encoder_steps: int = _parameter(count())
    encoder_noise: float = _parameter(number())

    vp_weight: float = _parameter(number())
    vp_pairs: int = _parameter(count())
    vp_width: float = _parameter(number(0, 16, strict=True))
    vp_noise: float = _parameter(number())
    vp_released: bool = _parameter(values.flag)
    vp_logits: bool = _parameter(values.flag)
    vp_view: str = _parameter(one_of(("difference", "stack")))
    vp_redraw: bool = _parameter(values.flag)

    def __init__(self, **given: Any) -> None:
        known = {parameter.name: parameter for parameter in fields(self)}
        check_parameters(given, known)
        clean = {k: known[k].metadata["check"](k, v) for k, v in given.items() if v is not None}
        basics: Settings = {name: parameter.default for name, parameter in known.items()} | clean
        usual = recipe(*(basics[name] for name in NAMING[:3]))
        vars(self).update(basics | usual | clean)

        if foreign := [k for k in clean if k not in (*usual, *BASIC)]:
            owners = [m for m in MODELS if foreign[0] in recipe(self.dataset, m, self.budget)]
            hint = (
                " Its λ is info_weight." if "info_weight" in usual and "vp_" in foreign[0] else ""
            )
            raise InputError(
                f"{foreign[0]} is a setting of {', '.join(owners)}, not of {self.model}.{hint}"
            )
        check_source(self.dataset, self.source)
        self._settle_metrics()
        if self.batch_size % self.processes:
            raise InputError(
                f"The {self.processes} processes share each batch, so batch_size "
                f"({self.batch_size}) must be a multiple of {self.processes}."
            )
        if self.model in GANS:
            self._settle_latents(clean.get("latent_dim"), clean.get("latent_split"))
        elif self.colour_latents + 2 * self.movable >= self.latent_dim:
            raise InputError(
                f"latent_dim ({self.latent_dim}) must be above colour_latents "
                f"({self.colour_latents}){' plus the two that movable takes' * self.movable}, "
                "or no latent is left for the layout. Change either."
            )

    def _settle_metrics(self) -> None:
        barred = () if self.dataset in CATALOG else SUPERVISED
        if self.metrics is None:
            vars(self)["metrics"] = ",".join(m for m in USUAL_METRICS if m not in barred)
        elif asked := [name for name in self.metrics.split(",") if name in barred]:
            raise InputError(
                f"{asked[0]} needs the true factors, which {title(self.dataset)} does not have. "
                f"For it, metrics may be {', '.join(m for m in METRICS if m not in barred)}, none."
            )

    def _settle_latents(self, total: int | None, split: tuple[int, ...] | None) -> None:
        """Whichever of layers, latent_dim and latent_split is given decides the others."""
        if split and total not in (None, sum(split)):
            raise InputError(f"latent_split adds up to {sum(split)}, but latent_dim is {total}.")
        own = {"latent_dim": sum(split), "latent_split": split} if split else {}
        vars(self).update(split_latents(self.layers, total) | own)
        if self.model == "vpgan_flat" and len(self.latent_split) > 1:
            raise InputError("vpgan_flat has its latents in one layer. For several, use vpgan.")
        self.generator_layers()

    def generator_layers(self) -> list[layouts.Layer]:
        """A GAN's layers, fitted to its latents and its size."""
        return layouts.arrange(layouts.parse(self.layers), self.latent_split, self.size)

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """The config that a notebook's `globals()` describe."""
        return cls(**gather(namespace, [parameter.name for parameter in fields(cls)]))

    @classmethod
    def from_record(cls, record: Mapping[str, Any], **incidental: Any) -> Self:
        """The config that a run folder's config.json describes."""
        stored = {f.name: record[f.name] for f in fields(cls) if f.name in record}
        return cls(**stored | incidental)

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in NAMING} | self.overrides()
        return f"Config({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def settings(self) -> Settings:
        """Everything that decides what is learnt."""
        return {k: v for k, v in vars(self).items() if k not in INCIDENTAL and v is not None}

    def parameters(self) -> Settings:
        """Keywords that give this config again."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def folder(self) -> Path:
        """`out`, or else a folder named after the settings."""
        if self.out is not None:
            return locate(self.out)
        parts = [re.sub(r"[^\w.-]+", "_", title(self.dataset)).lstrip(".")]
        parts += [str(getattr(self, name)) for name in NAMING[1:]]
        place = {} if self.dataset in NAMES else {"dataset": self.dataset}  # names are not unique
        if overrides := self.overrides() | place:
            parts.append(hashlib.sha256(repr(sorted(overrides.items())).encode()).hexdigest()[:6])
        return runs_folder() / "-".join(parts)

    def overrides(self) -> Settings:
        """The settings that are not the budget's."""
        usual = recipe(self.dataset, self.model, self.budget) | {"source": "auto"}
        if self.dataset not in CATALOG:
            del usual["source"]  # there is only one
        return {name: getattr(self, name) for name in usual if getattr(self, name) != usual[name]}
