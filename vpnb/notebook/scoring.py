"""The parameters of score.ipynb, and what it shows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import torch
from IPython.display import Markdown
from PIL import Image

from vpnb import progress, reports
from vpnb.devices import pick_device
from vpnb.metrics.pair_folder import read_pairs
from vpnb.metrics.pairs import generate_pairs
from vpnb.metrics.protocols import FIELDS, PROTOCOLS
from vpnb.metrics.vp_report import VPScore
from vpnb.notebook.views import table
from vpnb.plots.pictures import contact_sheet, with_caption
from vpnb.plots.traversals import REACH, sweep
from vpnb.runs import values
from vpnb.runs.parameters import gather
from vpnb.runs.places import brief, locate
from vpnb.variation import Generator

CHECKS: dict[str, values.Check] = {
    "folder": lambda name, value: locate(values.path(name, value)),
    "protocol": values.one_of(PROTOCOLS),
    "eta": values.number_or_path,
    "seed": values.count(0, 2**32 - 1),
    "device": values.device,
    "out": lambda name, value: reports.prepare(locate(values.path(name, value))),
    "demonstrate": values.flag,
}
SCORING_ONLY = ("protocol", *FIELDS)
SHOWN = 8  # latents whose pairs are shown


@dataclass(frozen=True)
class Job:
    folder: Path | None
    etas: list[float | None]
    options: dict[str, Any]  # of vp_score
    out: Path | None
    demonstrate: bool

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        given = gather(namespace, CHECKS, budget="protocol")
        clean = {k: CHECKS[k](k, v) for k, v in given.items() if v is not None}
        folder, eta, out = (clean.pop(name, None) for name in ("folder", "eta", "out"))
        demonstrate = clean.pop("demonstrate", folder is None)
        return cls(folder, [*eta] if isinstance(eta, tuple) else [eta], clean, out, demonstrate)

    def open(self) -> Any:
        assert self.folder
        run = reports.open_run(self.folder, self.options.get("device", "auto"))
        return run or os.path.relpath(self.folder)

    def finish(self, scores: dict[float, VPScore]) -> None:
        """Tell the terminal, and save the report if a folder was named for it."""
        progress.say("\n\n".join(map(str, scores.values())))
        if self.out:
            reports.save([*scores.values()], self.out)
            progress.say(f"Saved in {brief(self.out)}")


def example_pairs(generator: Any, **options: Any) -> Image.Image:
    """Three pairs of each of the first few latents."""
    if isinstance(generator, str | os.PathLike):
        pairs = read_pairs(generator)
    else:
        options = {name: value for name, value in options.items() if name not in SCORING_ONLY}
        device = pick_device(options.pop("device")) if "device" in options else None
        pairs = generate_pairs(generator, PROTOCOLS["quick"].pairs, device=device, **options)
    images = torch.cat([batch.images[:, :, :3] for batch in islice(pairs.batches, 3)]) / 255
    labels = pairs.labels[: len(images)]
    triples = torch.cat([images, (1 + images[:, :1] - images[:, 1:]) / 2], dim=1)
    latents = labels.unique()[:SHOWN].tolist()
    strips = [triples[labels == d][:3].flatten(0, 1) for d in latents]
    sheet = contact_sheet([(f"latent {d}", "") for d in latents], strips)
    return with_caption(sheet, f"From {pairs.record['source']}")


def sweeps(generator: Generator, latent_dim: int, name: str) -> Image.Image:
    code, values = torch.zeros(1, latent_dim), torch.linspace(-REACH, REACH, 7)
    strips = [sweep(generator, code, d, values)[:, 0] for d in range(latent_dim)]
    sheet = contact_sheet([(f"latent {d}", name) for d in range(latent_dim)], strips)
    return with_caption(sheet, f"Each latent of the {name} generator, from −{REACH:g} to {REACH:g}")


def comparison(scores: dict[str, VPScore]) -> Markdown:
    rows: list[list[Any]] = [
        [name, f"{s.value:.3f}", f"{s.held_out:.3f}", f"{s.ceiling:.2f}"]
        for name, s in scores.items()
    ]
    caption = next(iter(scores.values())).caption
    return table(["Generator", "VP score", "Held out", "Ceiling"], rows, caption)
