"""The VP metric as a careful PyTorch user would write it first, to measure vpnb's against.

It has the authors' probe, and tests on every pair after every epoch. To be fair to it, its pairs
are in memory and decoded already, and it saves no checkpoints.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BATCH = 32


def make_probe(classes: int, base: int = 64) -> nn.Sequential:
    def block(before: int, after: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
        conv = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
        return [conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

    early = [*block(3, base, 7, 2), *block(base, base), nn.MaxPool2d(3, 2, 1)]
    late = [*block(base, 2 * base), *block(2 * base, 4 * base), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*early, *late, nn.Flatten(), nn.Linear(4 * base, classes))


def differences(pairs: Tensor) -> Tensor:
    """x₁ − x₂ of 8-bit pairs (N, 2, C, H, W), with the images scaled to [−1, 1]."""
    return ((pairs[:, 0].float() - pairs[:, 1]) / 127.5).expand(-1, 3, -1, -1)


@torch.no_grad()
def accuracy(probe: nn.Module, x: Tensor, y: Tensor) -> float:
    probe.eval()
    guesses = torch.cat([probe(batch).argmax(1) for batch in x.split(BATCH)])
    return float((guesses == y).double().mean())


def epochs(probe: nn.Module, x: Tensor, y: Tensor, training: int) -> Iterator[float]:
    """Train on the first pairs, and yield the accuracy on the rest after each epoch."""
    optimizer = torch.optim.Adam(probe.parameters(), 0.01)
    while True:
        probe.train()
        for batch in torch.randperm(training).split(BATCH):
            optimizer.zero_grad()
            F.cross_entropy(probe(x[batch]), y[batch]).backward()
            optimizer.step()
        yield accuracy(probe, x[training:], y[training:])
