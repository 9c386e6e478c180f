"""The repeats of a VP score. Each trains a new probe on a new split, and finds its best epoch."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vpnb import progress
from vpnb.files import read_json, write_json
from vpnb.randomness import seeded
from vpnb.score import probe
from vpnb.score.protocols import Protocol
from vpnb.score.race import Finish, race
from vpnb.score.store import Store


class Repeat(NamedTuple):
    value: float  # the accuracy at the best epoch
    held_out: float
    epoch: int  # that epoch, from 1
    tally: list[list[int]]  # the test pairs, [changed][guessed]


def repeats(store: Store, protocol: Protocol, seed: int, folder: Path | None) -> list[Repeat]:
    """All of a protocol's repeats. Those that the folder has, of the same pairs, are read."""
    if folder is None:
        return [_repeat(store, protocol, seed, number) for number in range(protocol.repeats)]
    digest = hashlib.sha256(repr((protocol, seed, store.classes.tolist())).encode())
    for rows in torch.arange(protocol.pairs).split(256):
        digest.update(store.read(rows).cpu().numpy().data)
    paths = [folder / f"{digest.hexdigest()[:16]}-{n}.json" for n in range(protocol.repeats)]
    for number, path in enumerate(paths):
        if not path.exists():
            write_json(path, _repeat(store, protocol, seed, number)._asdict())
    return [Repeat(**read_json(path)) for path in paths]


def _repeat(store: Store, protocol: Protocol, seed: int, number: int) -> Repeat:
    title, epochs = f"VP at η = {protocol.eta:g}, {number + 1} of {protocol.repeats}", []
    with seeded(seed, number, 3):
        train, test = torch.randperm(protocol.pairs).tensor_split([protocol.training_pairs])
        network = probe.make_probe(store, protocol)
        with progress.bar(title, probe.steps(protocol), "step", delay=3, leave=False) as bar:
            for ended in probe.fit(network, store, train, protocol):
                if ended:
                    epochs.append(probe.frozen(network).to(getattr(torch, protocol.precision)))
                bar.update()
    finish, truth = best_epoch(epochs, store, test, protocol, title), store.classes[test]
    count = len(store.latents)
    tally = (truth * count + finish.guesses).bincount(minlength=count**2).view(count, count)
    value = float((finish.guesses == truth).double().mean())
    return Repeat(value, finish.held_out, finish.epoch + 1, tally.tolist())


def best_epoch(
    epochs: list[nn.Sequential], store: Store, test: Tensor, protocol: Protocol, title: str
) -> Finish:
    with progress.bar(f"{title}, testing", len(test), "pair", delay=3, leave=False) as bar:

        def guess(running: list[int], pairs: Tensor) -> Tensor:
            guesses = probe.guess([epochs[e] for e in running], store, test[pairs], protocol)
            bar.update(len(pairs))
            return guesses

        return race(guess, len(epochs), store.classes[test])
