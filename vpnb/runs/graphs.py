"""Replays the steps of our models as CUDA graphs, for `cuda_graphs`.

A step launches the same kernels with the same constants for as long as its model's `schedule` gives
the same value. Each such kind of step is recorded once it has come up a few times.
"""

from collections import Counter
from collections.abc import Hashable

import torch
from torch import Tensor

from vpnb.errors import TrainingError
from vpnb.models.contract import Figures, call
from vpnb.models.trainer import Trainer, context

WARM_UP = 3  # eager steps of a kind, in which Adam makes its state and cuDNN chooses its kernels


class Replayer:
    """Takes the place of the trainer's `step`."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.seen: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, Figures]] = {}
        for group in trainer.groups:
            group |= {"lr": torch.zeros((), device=trainer.device), "capturable": True}

    def __call__(self, images: Tensor, iteration: int) -> Figures:
        trainer = self.trainer
        trainer.set_rates(iteration)
        self.seen[kind := call(trainer.model.schedule, **context(trainer.settings, iteration))] += 1
        if self.seen[kind] == WARM_UP + 1:
            self._record(images, iteration, kind)
        if kind not in self.graphs:
            return trainer.learn(images, iteration)
        graph, given, figures = self.graphs[kind]
        given.copy_(images)
        graph.replay()
        return dict(zip(figures, torch.stack([*figures.values()]), strict=True))  # copies

    def _record(self, images: Tensor, iteration: int, kind: Hashable) -> None:
        try:
            graph, given = torch.cuda.CUDAGraph(), images.clone()
            with torch.cuda.graph(graph):  # which records the kernels, and runs none
                figures = self.trainer.learn(given, iteration)
            self.graphs[kind] = graph, given, figures
        except RuntimeError as error:  # torch is left in the middle of recording, and cannot go on
            raise TrainingError(
                f"A CUDA graph could not be recorded: {error}\nRun again with cuda_graphs false, "
                "in a new process or kernel."
            ) from error
