"""Orders the seeds of each experiment without labels. docs/scoring.md says how well that works."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from vpnb import progress
from vpnb.errors import InputError, choose
from vpnb.formats import Table
from vpnb.metrics.udr import POINTS, udr
from vpnb.models.method import Method
from vpnb.runs.folder import RunFolder
from vpnb.runs.run import load_run

FEWEST = 3  # for UDR, since two seeds agree with each other equally well
TITLES = {"told_apart": "Latents told apart", "udr": "UDR"}
CAPTIONS = {
    "told_apart": "the latents that the VP score's probe tells apart. It takes two or more seeds "
    "with the metric vp. This is a weak guide, so look at the traversals too",
    "udr": f"UDR on {POINTS:,} images, times 100. It takes the weights of {FEWEST} or more seeds, "
    "and an encoder",
}


def rank(groups: Sequence[pd.DataFrame], by: str, models: Sequence[Any]) -> Table:
    by, rows = choose("measure", by, TITLES), []
    for group in groups:
        sound = group[group.failure.isna()]
        merits = 100 * udr_of_seeds(sound, models) if by == "udr" else sound.told_apart.dropna()
        if len(merits) < 2:
            continue
        for index, merit in merits.sort_values(ascending=False).items():
            run = sound.loc[index]
            vp = "" if pd.isna(run.vp) else f"{100 * run.vp:.1f}"
            live = "" if pd.isna(run.live) else run.live
            rows.append([run.title, run.recipe, run.seed, f"{merit:.1f}", vp, live, run.run])
    header = ["Model", "Recipe", "Seed", TITLES[by], "VP score", "Live latents", "Run"]
    return Table(header, rows, f"Each experiment's seeds, the best first by {CAPTIONS[by]}.")


def udr_of_seeds(seeds: pd.DataFrame, models: Sequence[Any] = ()) -> pd.Series:
    """The UDR of each seed that has its weights, or of none if they cannot be compared."""
    classes = {m if isinstance(m, str) else Method.of(m).name: m for m in models if m is not None}
    finished = [run for run in seeds.itertuples() if RunFolder(run.path).finished]
    if len(finished) >= FEWEST:
        try:
            runs = [load_run(run.path, model=classes.get(run.model)) for run in finished]
            return pd.Series(udr(runs, runs[0].load_data()), [run.Index for run in finished])
        except InputError as error:
            progress.say(f"{finished[0].run} and its other seeds are not ranked. {error}")
    return pd.Series(dtype=float)
