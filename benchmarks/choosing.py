"""How well the scores that need no labels choose among runs: python -m benchmarks.choosing

It trains those of twelve short runs that are missing, and holds each score against their MIG. The
result goes to figures/benchmarks/; docs/comparing.md explains it.
"""

from collections import defaultdict

import pandas as pd
import torch

import vpnb
from benchmarks.vp import CPU, RESULTS
from vpnb.devices import hardware
from vpnb.files import write_json
from vpnb.metrics.udr import udr
from vpnb.runs.grid import grid
from vpnb.tables.claims import rank_correlation

SHARED = {"seed": [0, 1, 2], "steps": 2000, "metrics": "mig,independence"}
OWN = {"model": "examples.my_models:MyVAE", "beta": [1, 4]}
RULES = ("vp", "independence", "udr")
PROTOCOL = {"protocol": "quick", "pairs": 2000, "eta": 0.05, "epochs": 100, "repeats": 1}

if __name__ == "__main__":
    experiments = defaultdict(list)
    for config in grid(SHARED | OWN) + grid(SHARED | {"model": ["beta_tcvae", "cascade_vp"]}):
        beta = config.definition().get("beta")
        name = f"{config.model_name}, β = {beta:g}" if beta else config.model_name
        experiments[name].append(vpnb.train(config))
    rows = []
    for name, runs in experiments.items():
        for run, agreement in zip(runs, udr(runs, runs[0].load_data()), strict=True):
            scores = {metric: run.scores[metric]["value"] for metric in ("mig", "independence")}
            scores |= {"udr": agreement, "vp": vpnb.vp_score(run, **PROTOCOL).value}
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
        "changes_to_quick": PROTOCOL,
        "hardware": hardware(CPU),
        "torch": torch.__version__,
    }
    write_json(RESULTS / "choosing.json", result)
    print(result)
