"""Orders the seeds of each experiment without labels."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from vpnb import progress
from vpnb.errors import InputError
from vpnb.formats import Table
from vpnb.metrics.udr import POINTS, udr
from vpnb.models.method import Method
from vpnb.runs.folder import RunFolder
from vpnb.runs.run import load_run

FEWEST = 3  # two seeds agree with each other equally well


def by_udr(groups: Sequence[pd.DataFrame], models: Sequence[Any]) -> Table:
    classes = {m if isinstance(m, str) else Method.of(m).name: m for m in models if m is not None}
    rows = []
    for group in groups:
        sound = group[group.failure.isna() & group.path.map(lambda path: RunFolder(path).finished)]
        if len(sound) < FEWEST:
            continue
        try:
            runs = [load_run(run.path, model=classes.get(run.model)) for run in sound.itertuples()]
            ranked = sound.assign(udr=udr(runs, runs[0].load_data())).sort_values(
                "udr", ascending=False
            )
        except InputError as error:
            progress.say(f"{sound.run.iloc[0]} and its other seeds are not ranked. {error}")
            continue
        for run in ranked.itertuples():
            vp = "" if pd.isna(run.vp) else f"{100 * run.vp:.1f}"
            live = "" if pd.isna(run.live) else run.live
            scores = f"{100 * run.udr:.1f}", vp, live
            rows.append([run.title, run.recipe, run.seed, *scores, run.run])
    caption = (
        f"Each experiment's seeds, the best first by UDR on {POINTS:,} images, times 100. "
        f"It takes the weights of {FEWEST} or more seeds, and an encoder."
    )
    return Table(
        ["Model", "Recipe", "Seed", "UDR", "VP score", "Live latents", "Run"], rows, caption
    )
