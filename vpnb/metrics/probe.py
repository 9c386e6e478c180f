"""The VP metric's probe: a small classifier, and the search for its best epoch."""

import copy
import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TEST_BATCH = 200
FIRST_HEAT = 200  # pairs that every epoch is tested on
CUT = 4  # each heat keeps one epoch in this many, and tests on this many times the pairs


def make_probe(channels: int, classes: int, width: float) -> nn.Sequential:
    """The authors' probe at width 1, from image differences to the logits of the changed latent."""

    def block(before: int, after: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
        conv = nn.Conv2d(before, after, kernel, stride, padding=kernel // 2, bias=False)
        return [conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

    base = max(1, round(64 * width))
    return nn.Sequential(
        *block(channels, base, kernel=7, stride=2),
        *block(base, base),
        nn.MaxPool2d(3, stride=2, padding=1),
        *block(base, 2 * base),
        *block(2 * base, 4 * base),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * base, classes),
    )


def fit(
    probe: nn.Module,
    inputs: Tensor,
    labels: Tensor,
    *,
    epochs: int,
    batch_size: int,
    lr: float,
    rng: torch.Generator,
) -> Iterator[nn.Module]:
    """Train the probe, and yield a frozen copy of it after each epoch."""
    optimizer = torch.optim.Adam(probe.parameters(), lr)
    for _ in range(epochs):
        for batch in torch.randperm(len(labels), generator=rng).split(batch_size):
            with torch.enable_grad():
                logits = _apply(probe, inputs[batch])
                F.cross_entropy(logits, labels[batch].to(logits.device)).backward()
            optimizer.step()
            optimizer.zero_grad()
        yield copy.deepcopy(probe).eval()


@torch.no_grad()
def race(probes: list[nn.Module], inputs: Tensor, labels: Tensor) -> Tensor:
    """Which pairs the most accurate probe gets right, (N,).

    Testing every epoch on every pair would be nearly all of the metric's cost. So all are tested
    on a few pairs, and only the leaders on more. The winner's accuracy is exact, and can only be
    below the true best.
    """
    hits = {probe: torch.zeros(0, dtype=torch.bool) for probe in probes}
    start, stop = 0, FIRST_HEAT
    while start < len(labels):
        for probe in probes:
            guesses = [_apply(probe, x).argmax(1) for x in inputs[start:stop].split(TEST_BATCH)]
            hits[probe] = torch.cat([hits[probe], torch.cat(guesses).cpu() == labels[start:stop]])
        probes = sorted(probes, key=lambda probe: -int(hits[probe].sum()))
        probes = probes[: max(CUT, math.ceil(len(probes) / CUT))]
        start, stop = stop, stop * CUT
    return hits[probes[0]]


def _apply(probe: nn.Module, inputs: Tensor) -> Tensor:
    device = next(probe.parameters()).device
    return probe(inputs.to(device, torch.float32, memory_format=torch.channels_last))
