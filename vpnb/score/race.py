"""Finds the probe's best epoch without testing every epoch on every pair.

All epochs are tested on a few pairs, and then on more and more. After n of the N pairs, let δ be an
epoch's hit minus the leader's, on each pair. The epoch drops out once

    mean(δ) + Z · sqrt(var(δ) · (1/n − 1/N)) < TOLERANCE,

that is, once it cannot plausibly finish ahead by a margin that matters. The pairs come with their
classes evenly mixed, so var(δ) is the variance within classes. That is small even where epochs
differ only in the dead latent that they favour.

The winner's accuracy is exact, so it can only be below the true best.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Z = 3.5
TOLERANCE = 0.003
FIRST_HEAT = 100  # pairs at least, and four of each class

Guess = Callable[[list[int], Tensor], Tensor]  # epochs and pairs to classes, (epochs, pairs)


class Finish(NamedTuple):
    epoch: int  # the best, from 0
    guesses: Tensor  # its class for each pair, (N,)
    held_out: float  # the accuracy on the second half of the epoch that led after the first


def race(guess: Guess, epochs: int, classes: Tensor) -> Finish:
    """Race the epochs on pairs whose true `classes` (N,) are in random order."""
    order, total = _evenly_mixed(classes), len(classes)
    truth, half = classes[order], total // 2
    first = max(FIRST_HEAT, 4 * len(classes.unique()))
    stops = {stop for k in range(64) if (stop := int(total / 2 ** (k / 2))) >= first}
    guesses = torch.full((epochs, total), -1, dtype=torch.int32)
    running, start, chosen = torch.arange(epochs), 0, 0
    for stop in sorted(stops | {half, total}):
        guesses[running, start:stop] = guess(running.tolist(), order[start:stop]).int()
        hits = (guesses[running, :stop] == truth[:stop]).float()
        lead = int(hits.sum(1).argmax())
        leader = int(running[lead])
        chosen = leader if stop <= half else chosen
        hopeful = _best_case(hits - hits[lead], truth[:stop], total) >= TOLERANCE
        running, start = running[hopeful | (running == leader) | (running == chosen)], stop
    held_out = (guesses[chosen, half:] == truth[half:]).double().mean()
    return Finish(leader, guesses[leader, order.argsort()].long(), float(held_out))


def _evenly_mixed(classes: Tensor) -> Tensor:
    """An order of the pairs in which every stretch holds each class in its share."""
    place = torch.empty(len(classes))
    for in_class in classes == classes.unique()[:, None]:
        place[in_class] = (torch.arange(int(in_class.sum())) + 0.5) / in_class.sum()
    return place.argsort(stable=True)


def _best_case(gains: Tensor, classes: Tensor, total: int) -> Tensor:
    """The most by which each epoch may finish ahead of the leader, from its δ (epochs, n)."""
    seen, counts = len(classes), classes.bincount()
    sums = torch.zeros(len(gains), len(counts)).index_add_(1, classes, gains)
    squares = gains.square().sum(1) - (sums.square() / counts.clamp(min=1)).sum(1)
    # One more disagreement than was seen, so that agreeing on a few pairs is no certainty.
    variance = (squares.clamp(min=0) + 1) / max(1, seen - int(counts.count_nonzero()))
    return gains.mean(1) + Z * (variance * (1 / seen - 1 / total)).sqrt()
