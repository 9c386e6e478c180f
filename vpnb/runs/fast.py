"""Takes a trainer's steps as fast as its device and its precision allow."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from vpnb.errors import TrainingError
from vpnb.memory import keeping_memory
from vpnb.models import adam
from vpnb.models.base import Figures, Trainer
from vpnb.nn.precision import lowered
from vpnb.state import kernels

WARM_UP = 3  # eager steps of a kind, in which Adam makes its state and cuDNN chooses its kernels

Step = Callable[[Tensor, int, torch.Generator], Figures]


@contextmanager
def stepping(
    trainer: Trainer, device: torch.device, tf32: bool, graphs: bool, precision: str = "float32"
) -> Iterator[Step]:
    """A function that takes a step. What is tuned for it is put back afterwards."""

    def eager(images: Tensor, step: int, rng: torch.Generator) -> Figures:
        return trainer.update(images, trainer.prepare(step), rng)

    with ExitStack() as stack:
        stack.enter_context(training(trainer.networks, device, precision))
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            stack.enter_context(kernels(tf32, repeatable=False))
        if graphs and device.type == "cuda" and trainer.replayable:
            for optimizer in trainer.optimizers.values():
                adam.make_replayable(optimizer)
            yield Replayer(trainer)
        else:
            yield eager


@contextmanager
def training(networks: nn.Module, device: torch.device, precision: str) -> Iterator[None]:
    """Around any loop that trains these networks."""
    with ExitStack() as stack:
        if precision == "bfloat16":
            stack.enter_context(lowered(networks, device))
        if device.type == "cpu":
            stack.enter_context(keeping_memory())
        yield


class Replayer:
    """Records each kind of step as a CUDA graph."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.seen: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, Figures]] = {}

    def __call__(self, images: Tensor, step: int, rng: torch.Generator) -> Figures:
        self.seen[kind := self.trainer.prepare(step)] += 1
        if self.seen[kind] == WARM_UP + 1:
            self._record(images, kind, rng)
        if kind not in self.graphs:
            return self.trainer.update(images, kind, rng)
        graph, given, figures = self.graphs[kind]
        given.copy_(images)
        graph.replay()
        return dict(zip(figures, torch.stack([*figures.values()]), strict=True))  # copies

    def _record(self, images: Tensor, kind: Hashable, rng: torch.Generator) -> None:
        try:
            graph, given = torch.cuda.CUDAGraph(), images.clone()
            graph.register_generator_state(rng)
            with torch.cuda.graph(graph):  # which records the kernels, and runs none
                figures = self.trainer.update(given, kind, rng)
            self.graphs[kind] = graph, given, figures
        except RuntimeError as error:  # torch is left in the middle of recording, and cannot go on
            raise TrainingError(
                f"A CUDA graph could not be recorded: {error}\nRun again with cuda_graphs false, "
                "in a new process or kernel."
            ) from error
