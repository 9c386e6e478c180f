"""A run's pictures: its curves, samples, reconstructions and traversals."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from vpnb.data.dataset import Dataset
from vpnb.files import write_bytes
from vpnb.generator.adapter import Generator
from vpnb.latents.evidence import Evidence, gather_evidence
from vpnb.latents.matching import followed, name_of
from vpnb.models.contract import sample_codes
from vpnb.models.trainer import Trainer
from vpnb.randomness import seeded
from vpnb.runs.config import Config
from vpnb.runs.folder import ANIMATION, CURVES, GRID, LATENTS, RECONSTRUCTIONS, SAMPLES, RunFolder
from vpnb.runs.run import Run
from vpnb.state import computation
from vpnb.views import pictures
from vpnb.views.curves import curves
from vpnb.views.plate import Plate
from vpnb.views.traversals import Row, Traversals

SAMPLED = 30
KEY = "The figures are correlation ratios, from 0 to 1."


@torch.no_grad()
def draw_samples(
    trainer: Trainer, config: Config, data: Dataset, folder: RunFolder, step: int
) -> None:
    """Save samples of a model in training, always of the same codes."""
    with seeded(0):
        codes = sample_codes(trainer.model.eval(), SAMPLED).to(trainer.device)
        images = trainer.model.generate(codes).nan_to_num()
    trainer.model.train()
    caption = (
        f"Samples of {config.method.short_name} on {data}; {config.budget} budget, "
        f"seed {config.seed}; step {step:,} of {config.steps:,}"
    )
    write_bytes(folder / SAMPLES, Plate(images.split(10), (), caption).render("png"))


@computation()
def draw(run: Run, data: Dataset) -> None:
    """Put the curves, the reconstructions and the traversals in the run folder."""
    run.check_data(data)
    wanted = [CURVES, GRID, ANIMATION, *([RECONSTRUCTIONS] if run.encodes else [])]
    if all((run.folder / name).exists() for name in [*wanted, LATENTS]) and not data.labels:
        return  # labels, though, may have been added or changed since
    generator, files = Generator(run), {}
    if run.encodes:
        images = data.images(np.random.default_rng(0).integers(len(data), size=32))
        with seeded(0):
            codes = generator.encode(images)
        labels = [("data", ""), ("reconstruction", "")]
        files[RECONSTRUCTIONS] = Plate(
            [images[:10], generator(codes[:10])], labels, run.caption
        ).render("png")
    else:
        codes = generator.codes(32)
    evidence = gather_evidence(run, data)
    effects = _effects(generator, codes)
    unused = sorted({*range(run.latent_dim)} - {*generator.live()})
    names = {
        j: name for j in range(len(effects)) if j not in unused and (name := name_of(j, evidence))
    }
    rows = [
        _row(j, run, names.get(j), j in unused, evidence)
        for j in np.argsort(effects)[::-1].tolist()
    ]
    typical = codes[codes[:, : run.latent_dim].norm(dim=1).argsort()]
    grid = Traversals(generator, typical[:1], rows, small_print=f"{KEY} {run.caption}")
    files[CURVES] = pictures.png(
        pictures.with_caption(curves(run.folder.log(), run.config.steps), run.caption)
    )
    files[GRID] = grid.plate.render("png")
    files[ANIMATION] = pictures.gif(
        replace(grid, starts=typical[:3], small_print=run.caption).frames()
    )
    found = {j: name for j, name in names.items() if j < run.latent_dim}
    with run.writing():
        run.folder.write(LATENTS, {"names": found, "unused": unused})
        for name, content in files.items():
            write_bytes(run.folder / name, content)


def _effects(generator: Generator, codes: Tensor) -> list[float]:
    """How much the images change as each column takes the values that it has in the codes."""
    effects = []
    for column, values in enumerate(codes[:16].T):
        swept = (codes[:8].index_fill(1, torch.tensor(column), value) for value in values)
        effects.append(torch.stack([*map(generator, swept)]).var(0).mean().sqrt().item())
    return effects


def _row(column: int, run: Run, name: str | None, unused: bool, evidence: Evidence) -> Row:
    is_category = column in run.discrete_columns
    plain, strong = "category" if is_category else f"latent {column}", followed(column, evidence)
    if unused:
        title, note = "unused", plain
    elif name:
        title, note = name, f"{plain}, {strong[name]:.2f}"
    else:
        title, note = (
            plain,
            ", ".join(f"{concept} {eta:.2f}" for concept, eta in [*strong.items()][:2]),
        )
    return Row(column, title, note, run.categories if is_category else 0)
