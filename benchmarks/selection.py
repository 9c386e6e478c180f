"""Two measures without labels that need a run's weights: python -m benchmarks.selection FOLDER

They are UDR among an experiment's seeds, and the path length (Zhu, Xu and Tao, 2021): the
perceptual distance between neighbouring frames of a sweep, summed over the live latents. Each run
gets an entry in figures/benchmarks/selection.json, for leaderboard.ipynb.
"""

import sys

import torch
from torch.nn import functional as F
from transformers import AutoModel

import vpnb
from vpnb.files import read_json, write_json
from vpnb.generator.adapter import Generator
from vpnb.metrics.features import MEAN, STD
from vpnb.metrics.udr import udr
from vpnb.paths import locate

NETWORK = "microsoft/resnet-50"  # in place of LPIPS, whose weights need torchvision
STARTS, FRAMES, SIDE = 8, 9, 64
RESULTS = locate("figures/benchmarks/selection.json")


@torch.no_grad()
def path_length(run, network):
    generator, length = Generator(run), 0.0
    mean, std = (torch.tensor(values)[:, None, None] for values in (MEAN, STD))
    for latent in generator.live():
        frames = torch.cat([*generator.sweep(generator.codes(STARTS), latent, FRAMES)])
        images = (F.interpolate(frames, SIDE, mode="bilinear") - mean) / std
        for maps in network(images, output_hidden_states=True).hidden_states:
            steps = F.normalize(maps, dim=1).unflatten(0, (FRAMES, STARTS)).diff(dim=0)
            length += float(steps.square().sum((0, 2)).mean())
    return length


def main(folder):
    results = read_json(RESULTS) if RESULTS.exists() else {}
    network, runs = AutoModel.from_pretrained(NETWORK).eval(), vpnb.compare(folder).runs
    for _, seeds in runs[runs.failure.isna()].groupby("row"):
        if len(seeds) < 3 or {*seeds.run} <= results.keys():
            continue
        opened = [vpnb.load_run(path) for path in seeds.path]
        for run, agreement in zip(opened, udr(opened, opened[0].load_data()), strict=True):
            results[run.path.name] = {"udr": agreement, "path": path_length(run, network)}
        write_json(RESULTS, dict(sorted(results.items())))


if __name__ == "__main__":
    main(sys.argv[1])
