"""UDR among each experiment's seeds, while their weights exist: python -m benchmarks.selection runs

Each run gets an entry in figures/benchmarks/selection.json, for leaderboard.ipynb.
"""

import sys

import vpnb
from vpnb.files import read_json, write_json
from vpnb.metrics.udr import udr
from vpnb.paths import locate

RESULTS = locate("figures/benchmarks/selection.json")


def main(folder):
    results, runs = read_json(RESULTS), vpnb.compare(folder).runs
    for _, seeds in runs[runs.failure.isna()].groupby("row"):
        if len(seeds) < 3 or {*seeds.run} <= results.keys():
            continue
        opened = [vpnb.load_run(path) for path in seeds.path]
        for run, agreement in zip(opened, udr(opened, opened[0].load_data()), strict=True):
            results[run.path.name] = {"udr": agreement}
        write_json(RESULTS, dict(sorted(results.items())))


if __name__ == "__main__":
    main(sys.argv[1])
