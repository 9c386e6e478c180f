"""What `vpnb score` and score.ipynb share: the parameters of a report, and saving it."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vpnb import progress, values
from vpnb.files import write_bytes, writing
from vpnb.places import brief
from vpnb.score.protocols import PROTOCOLS
from vpnb.score.report import VPScore


def as_json(scores: list[VPScore]) -> str:
    """An object for one score, and a list for several."""
    records = [asdict(score) for score in scores]
    return json.dumps(records if len(records) > 1 else records[0], indent=2)


def prepare(folder: Path) -> Path:
    """Make sure that a report can be saved, before the work rather than after it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    return folder


def save(scores: list[VPScore], folder: Path) -> None:
    from vpnb.views.confusion import plot_confusion
    from vpnb.views.pictures import png

    write_bytes(folder / "score.json", f"{as_json(scores)}\n".encode())
    for score in scores:
        suffix = f"-{score.protocol['eta']:g}" if len(scores) > 1 else ""
        write_bytes(folder / f"confusion{suffix}.png", png(plot_confusion(score)))


def announce(scores: list[VPScore], folder: Path | None) -> None:
    """Tell the terminal, and save the report if a folder was named for it."""
    progress.say("\n\n".join(map(str, scores)))
    if folder:
        save(scores, folder)
        progress.say(f"Saved in {brief(folder)}")


def _etas(name: str, value: Any) -> list[float]:
    parts = value if isinstance(value, list | tuple) else str(value).strip("[] ").split(",")
    return [values.number(strict=True)(f"Each value of {name}", part) for part in parts]


CHECKS: dict[str, values.Check] = {
    "folder": values.place,
    "model": lambda _, given: given,  # load_run checks it
    "protocol": values.one_of(PROTOCOLS),
    "eta": _etas,
    "seed": values.seed,
    "device": values.device,
    "out": lambda name, value: prepare(values.place(name, value)),
    "demonstrate": values.flag,
}
