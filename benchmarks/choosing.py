"""How well the scores that need no labels choose among runs: python -m benchmarks.choosing

It trains the runs of params/sweep-choosing.yaml that are missing, and holds each score against
their MIG. The result goes to figures/benchmarks/; docs/comparing.md explains it.
"""

from pathlib import Path

import pandas as pd
import torch

import vpnb
from benchmarks.vp import CPU, RESULTS
from vpnb.devices import hardware
from vpnb.files import write_json
from vpnb.metrics.udr import udr
from vpnb.runs.grid import grid
from vpnb.runs.params_file import read_params
from vpnb.tables.claims import rank_correlation

SWEEP = Path(__file__).parent.parent / "params/sweep-choosing.yaml"
RULES = ("vp", "independence", "udr")

if __name__ == "__main__":
    runs = [vpnb.train(config) for config in grid(read_params(SWEEP))]
    rows = []
    for model in dict.fromkeys(run.config.model for run in runs):
        seeds = [run for run in runs if run.config.model == model]
        for run, agreement in zip(seeds, udr(seeds, seeds[0].load_data()), strict=True):
            scores = {name: run.scores[name]["value"] for name in ("mig", "vp", "independence")}
            rows.append({"model": model, "seed": run.config.seed, **scores, "udr": agreement})
    frame = pd.DataFrame(rows)
    result = {
        "runs": rows,
        "rho_and_p_with_mig": {rule: rank_correlation(frame[rule], frame.mig) for rule in RULES},
        "mig_of_the_choice": {
            model: {rule: own.mig[own[rule].idxmax()] for rule in RULES}
            | {"mean": own.mig.mean(), "best": own.mig.max()}
            for model, own in frame.groupby("model")
        },
    }
    write_json(
        RESULTS / "choosing.json", result | {"hardware": hardware(CPU), "torch": torch.__version__}
    )
    print(result)
