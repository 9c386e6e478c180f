"""The VP metric's named protocols. docs/metrics.md says where each comes from."""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from vpnb.errors import MOST, InputError, check_count, check_names, choose
from vpnb.values import PRECISIONS

VIEWS = ("difference", "stack")
LIMITS = {"epochs": 100_000, "repeats": 1000, "max_steps": 10**12}
WIDEST = 64
DEFAULT = "visible"
PAIRS_EACH = 50  # `visible` takes at least so many for each live latent, and so trains on five


@dataclass(frozen=True)
class Protocol:
    """Every setting that a VP score depends on, once the pairs' source is given."""

    name: str
    pairs: int = 10_000
    eta: float = 0.01  # the share of the pairs that the probe trains on
    epochs: int = 200
    max_steps: int | None = None  # training ends here, if the epochs have not ended before
    repeats: int = 3
    batch_size: int = 32
    lr: float = 0.01
    view: str = "difference"  # what the probe sees: x₁ − x₂, or both images stacked by channel
    width: float = 1.0  # of the authors' probe
    size: int | None = None  # larger images are reduced to this many pixels on their shorter side
    precision: str = "float32"  # of the probe; `auto` is settled when the device is known
    visible: bool = False  # vary only the live latents, and show the probe only visible change

    def __post_init__(self) -> None:
        # Plain Python numbers, whatever came in, so that a result can be saved as JSON.
        for name in ("pairs", "epochs", "repeats", "batch_size", "max_steps", "size"):
            if (value := getattr(self, name)) is not None or name not in ("max_steps", "size"):
                check_count(name, value, most=LIMITS.get(name, MOST))
                vars(self)[name] = int(value)
        for name in ("eta", "lr", "width"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < math.inf):
                raise InputError(f"{name} must be a number above 0, not {value!r}.")
            vars(self)[name] = float(value)
        if self.width > WIDEST:
            raise InputError(f"width is {self.width:g}, and the limit is {WIDEST}.")
        vars(self)["view"] = choose("view", self.view, VIEWS)
        vars(self)["precision"] = choose("precision", self.precision, PRECISIONS)
        if not isinstance(self.visible, bool):
            raise InputError(f"visible must be True or False, not {self.visible!r}.")
        if self.visible and self.view == "stack":
            raise InputError(
                "The stack of two images shows the probe what nobody can see. Use it with the "
                "protocol quick, paper, orojar or tool."
            )
        if not 2 <= self.training_pairs <= self.pairs - 2:
            raise InputError(
                f"eta = {self.eta:g} of {self.pairs:,} pairs must leave at least two to train on "
                "and two to test on. Change eta, the share to train on, or use more pairs."
            )

    @property
    def training_pairs(self) -> int:
        return round(self.eta * self.pairs)


_QUICK = Protocol("quick", max_steps=2000, width=0.25, size=32)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        replace(_QUICK, name="visible", visible=True, pairs=1000, eta=0.1, epochs=100),
        _QUICK,
        Protocol("paper"),
        Protocol("orojar", epochs=300, lr=5e-4),
        Protocol("tool", eta=0.5, epochs=60, repeats=1, view="stack"),
        Protocol("smoke", 200, eta=0.2, epochs=3, repeats=1, width=0.25, size=32, visible=True),
    )
}
FIELDS = [field.name for field in fields(Protocol)][1:]


def resolve(name: str, changes: dict[str, Any]) -> Protocol:
    """A named protocol with some fields changed."""
    check_names("field of a protocol", changes, FIELDS)
    return replace(PROTOCOLS[choose("protocol", name, PROTOCOLS)], **changes)


def usual_pairs(name: str, live: int) -> int:
    """The number of pairs that a protocol takes with so many live latents."""
    protocol = resolve(name, {})
    return max(protocol.pairs, PAIRS_EACH * live) if protocol.name == DEFAULT else protocol.pairs


def with_pairs(etas: list[Any], name: str, changes: dict[str, Any], live: int) -> dict[str, Any]:
    """The changes, with the number of pairs. An η that is given is a share of 10,000."""
    pairs = usual_pairs(name, live)
    if etas != [None] and resolve(name, {}).name == DEFAULT:
        pairs = max(pairs, Protocol.pairs)
    return {"pairs": pairs} | changes


def at_each(etas: list[Any], name: str, changes: dict[str, Any]) -> list[Protocol]:
    """A protocol for each η; None is the protocol's own."""
    if not etas:
        raise InputError("eta must be a share of the pairs, or a list of them, not an empty list.")
    return [resolve(name, changes | ({} if eta is None else {"eta": eta})) for eta in etas]


def describe(record: dict[str, Any], but: Collection[str] = ()) -> str:
    """A recorded protocol's name, followed by whatever was changed in it."""
    usual = vars(PROTOCOLS[record["name"]])
    usual = usual | {"pairs": usual_pairs(record["name"], record.get("varied", 0))}
    shown = [key for key in FIELDS if key in record and key not in but]
    changed = [f"{key} {record[key]}" for key in shown if record[key] != usual[key]]
    return record["name"] + (f" with {', '.join(changed)}" if changed else "")
