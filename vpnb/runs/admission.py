"""Whether a config and its data may go on with the run that a folder holds."""

from typing import Any

from vpnb.data.catalog import NAMES
from vpnb.data.dataset import Identity
from vpnb.errors import InputError
from vpnb.places import brief
from vpnb.runs.config import Config
from vpnb.runs.folder import RunFolder, precision_of


def admit(config: Config, data: Identity, folder: RunFolder, record: dict[str, Any]) -> None:
    """Raise an error that lists the differences, unless the run is this one or a shorter one."""
    started = Config.from_record(record)
    there, here = started.settings(), config.settings()
    if not {started.dataset, config.dataset} & {*NAMES}:
        del here["dataset"]  # pictures are known by their pixels, and so may move
    if here["source"] == "auto":
        del here["source"]
    there["precision"] = precision_of(record)
    if here["precision"] == "auto":
        del here["precision"]
    changed = [name for name in here if name in there and here[name] != there[name]]
    obstacle = _obstacle(started, config, folder) if changed == ["steps"] else ""
    if obstacle or set(changed) - {"steps"}:
        listing = "".join(f"\n  {name}: {there[name]} there, {here[name]} here" for name in changed)
        advice = f"{obstacle} Choose another `out`, or use its settings.".strip()
        raise InputError(
            f"{brief(folder.path)} holds a run with other settings:{listing}\n{advice}"
        )
    config.family.check_record(record)
    check_same_data(Identity.from_record(record), data, folder)


def check_same_data(then: Identity, now: Identity, folder: RunFolder) -> None:
    if then.matches(now):
        return
    if then.name != now.name or not then.fingerprint:
        raise InputError(
            f"{brief(folder.path)} was trained on {then}, and this data is {now}. In a notebook, "
            "run the cells again from the top, so that the run and the data belong together."
        )
    raise InputError(
        f"The data has changed since {brief(folder.path)} began: {now.name} holds other pictures "
        f"({then.images:,} then, {now.images:,} now). Put them back as they were, or choose "
        "another `out` to train on these."
    )


def _obstacle(started: Config, config: Config, folder: RunFolder) -> str:
    """A run may change its length only if the new one would have taken the same steps so far."""
    taken = folder.position()[0]
    if not taken:
        return "It has no checkpoint to continue from."
    if config.steps < taken:
        return f"It has taken {taken:,} steps, and cannot be shortened."
    old, new = started.typed(), config.typed()
    if any(old.at(step) != new.at(step) for step in range(taken)):
        return "`steps` scales its schedule, so the new run differs in steps already taken."
    return ""
