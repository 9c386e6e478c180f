"""How well the scores that need no labels choose among runs: python -m benchmarks.choosing

It trains the runs of params/sweep-example.yaml that are missing, and holds each score against
their MIG. The result goes to figures/benchmarks/; docs/comparing.md explains it.
"""

from collections import defaultdict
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

SWEEP = Path(__file__).parent.parent / "params/sweep-example.yaml"
RULES = ("vp", "independence", "udr")

if __name__ == "__main__":
    experiments = defaultdict(list)
    for config in grid(read_params(SWEEP)):
        beta = config.settings().get("beta")
        name = f"{config.model_name}, β = {beta:g}" if beta else config.model_name
        experiments[name].append(vpnb.train(config))
    rows = []
    for name, runs in experiments.items():
        for run, agreement in zip(runs, udr(runs, runs[0].load_data()), strict=True):
            scores = {metric: run.scores[metric]["value"] for metric in ("mig", "independence")}
            scores |= {"udr": agreement, "vp": vpnb.vp_score(run).value}
            rows.append({"model": name, "seed": run.config.seed, **scores})
    frame = pd.DataFrame(rows)
    result = {
        "runs": rows,
        "rho_and_p_with_mig": {rule: rank_correlation(frame[rule], frame.mig) for rule in RULES},
        "mig_of_the_choice": {
            model: {rule: own.mig[own[rule].idxmax()] for rule in RULES}
            | {"mean": own.mig.mean(), "best": own.mig.max()}
            for model, own in frame.groupby("model")
        },
        "hardware": hardware(CPU),
        "torch": torch.__version__,
    }
    write_json(RESULTS / "choosing.json", result)
    print(result)
