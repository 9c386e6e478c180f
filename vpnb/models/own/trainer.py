"""One training step of a user's model: its own loss, plus the VP loss on draws from its prior."""

import copy
import inspect
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.formats import Table
from vpnb.models import adam
from vpnb.models.base import Figures, Log, Model, Trainer, divergence
from vpnb.models.family import Place, Settings, Shape
from vpnb.nn.conv import ConvNet
from vpnb.randomness import seeded
from vpnb.variation import VPLoss

PREVIEWED = 30


class OwnModel(Model):
    def __init__(self, own: Any, image_shape: Shape) -> None:
        super().__init__()
        self.own, self.image_shape, self.latent_dim = own, image_shape, int(own.latent_dim)
        self.takes_progress = "progress" in inspect.signature(own.loss).parameters

    @property
    def module(self) -> nn.Module:
        return self.own

    def generate(self, codes: Tensor) -> Tensor:
        return self.own.generate(codes)

    def encode(self, images: Tensor) -> Tensor:
        if not hasattr(self.own, "encode"):
            raise InputError(f"{type(self.own).__name__} has no method encode(self, images).")
        return self.own.encode(images.contiguous())

    def sample_codes(self, count: int) -> Tensor:
        return getattr(self.own, "sample_codes", super().sample_codes)(count)

    def losses(self, images: Tensor, progress: float) -> Figures:
        found = self.own.loss(images, **{"progress": progress} if self.takes_progress else {})
        parts = dict(found) if isinstance(found, Mapping) else {"loss": found}
        what = f"{type(self.own).__name__}.loss"
        if "loss" not in parts or {"step", "seconds"} & parts.keys():
            raise InputError(
                f"The dict of {what} must have the key 'loss', and neither 'step' nor 'seconds'; "
                f"it has {', '.join(map(repr, parts))}."
            )
        for name, value in parts.items():
            if not isinstance(value, float | int) and getattr(value, "numel", int)() != 1:
                shape = tuple(value.shape) if isinstance(value, Tensor) else type(value).__name__
                raise InputError(
                    f"{what} must return scalars, but {name!r} is {shape}. Take its mean."
                )
        return {str(name): _scalar(value, images) for name, value in parts.items()}


def _scalar(value: Tensor | float, like: Tensor) -> Tensor:
    return value.to(like).reshape(()) if isinstance(value, Tensor) else like.new_full((), value)


class OwnTrainer(Trainer):
    model: OwnModel
    replayable = False  # the user's code may read values, or branch on them

    def __init__(self, model: OwnModel, settings: Settings, place: Place) -> None:
        self.model, self.settings, self.place = model, settings, place
        self.untrained = copy.deepcopy(model.module.state_dict())
        self.networks, self.vp = nn.ModuleDict({"model": model.module}), None
        if settings.vp_weight:
            count, shape, width = model.latent_dim, model.image_shape, settings.vp_width
            with seeded(place.seed, 1):
                recognizer = ConvNet(shape, count, width, hidden=math.ceil(256 * width))
            self.vp = VPLoss(
                count, shape, noise=settings.vp_noise, value_range=None, recognizer=recognizer
            )
            self.networks["vp"] = self.vp
        self.networks.to(place.device).train()
        self.learners = [weight for weight in self.networks.parameters() if weight.requires_grad]
        self.optimizers = {"all": adam.make(self.learners)}

    def prepare(self, step: int) -> float:
        """The share of the run that is done."""
        adam.set_rate(self.optimizers["all"], self.settings.rate(step))
        return step / self.settings.steps

    def update(self, images: Tensor, kind: float, rng: torch.Generator) -> Figures:
        with seeded(rng.initial_seed()):  # the model may use the global random numbers
            parts = self.model.losses(images, kind)
            if self.vp:
                pairs = math.ceil(self.settings.vp_pairs / self.place.processes)
                z = self.model.sample_codes(pairs).to(images.device)
                parts["vp"] = self.vp(self.model.generate, z, rng=rng)
                parts["loss"] = parts["loss"] + self.settings.vp_weight * parts["vp"]
            loss = parts["loss"]
            if self.place.processes > 1:  # each process must have a gradient of every weight
                loss = loss + 0 * sum(weight.sum() for weight in self.learners)
            adam.descend(self.optimizers["all"], loss)
        with torch.no_grad():  # so that the leader's checkpoint holds every process's state
            ranks.average(b for b in self.networks.buffers() if b.is_floating_point())
        return {name: value.detach() for name, value in parts.items()}

    def preview(self) -> Tensor:
        self.model.eval()
        try:
            with torch.no_grad(), seeded(0):
                return self.model.generate(self.model.sample_codes(PREVIEWED).to(self.place.device))
        finally:
            self.model.train()

    def finish(self, real: Tensor, log: Log, rng: torch.Generator) -> str | None:
        """The loss may follow a schedule, so the first and last weights are tried at its end."""
        module, losses = self.model.module, []
        trained = copy.deepcopy(module.state_dict())
        batch = real[: self.settings.batch_size].to(self.place.device)
        for weights in (self.untrained, trained):
            module.load_state_dict(weights)
            with seeded(0):
                losses.append(float(self.model.losses(batch, 1.0)["loss"].detach()))
        module.load_state_dict(trained)  # again, since a batch moves batch norm's statistics
        return divergence(*losses)

    def tables(self) -> list[Table]:
        parts = dict(self.model.module.named_children()) | {"all": self.model.module}
        rows = [
            [name, f"{sum(p.numel() for p in part.parameters()):,}"] for name, part in parts.items()
        ]
        return [Table([type(self.model.module).__name__, "Parameters"], rows)]
