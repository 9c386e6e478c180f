"""UDR among each experiment's seeds, while their weights exist: python -m benchmarks.selection runs

Each run gets an entry in figures/benchmarks/selection.json, for leaderboard.ipynb.
"""

import sys

import vpnb
from vpnb.files import read_json, write_json
from vpnb.paths import locate
from vpnb.tables.ranking import udr_of_seeds

RESULTS = locate("figures/benchmarks/selection.json")


def main(folder):
    results, runs = read_json(RESULTS), vpnb.compare(folder).runs
    for _, seeds in runs[runs.failure.isna()].groupby("row"):
        if {*seeds.run} <= results.keys():
            continue
        for index, agreement in udr_of_seeds(seeds).items():
            results[seeds.run[index]] = {"udr": agreement}
        write_json(RESULTS, dict(sorted(results.items())))


if __name__ == "__main__":
    main(sys.argv[1])
