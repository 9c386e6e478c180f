"""What `vpnb score` and score.ipynb share: opening a run folder, and saving a report."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from vpnb.files import write_bytes, writing
from vpnb.metrics.pair_folder import LABELS
from vpnb.metrics.vp_report import VPScore
from vpnb.runs.folder import CONFIG
from vpnb.runs.run import Run, load_run


def open_run(folder: Path, device: str) -> Run | None:
    """The run in a folder, unless it is a pair folder."""
    is_run = (folder / CONFIG).exists() and not (folder / LABELS).exists()
    return load_run(folder, device=device) if is_run else None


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
    from vpnb.plots.confusion import plot_confusion
    from vpnb.plots.pictures import png

    write_bytes(folder / "score.json", f"{as_json(scores)}\n".encode())
    for score in scores:
        suffix = f"-{score.protocol['eta']:g}" if len(scores) > 1 else ""
        write_bytes(folder / f"confusion{suffix}.png", png(plot_confusion(score)))
