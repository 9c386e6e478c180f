"""A model with its optimizers: one step of training, and the state that a checkpoint keeps."""

import json
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from vpnb import ranks
from vpnb.errors import InputError
from vpnb.models.contract import Figures, Model, as_figures, call, has, sample_codes
from vpnb.nn import tiny
from vpnb.values import Values
from vpnb.variation import VPLoss

OPTIMIZERS = "optimizers"  # in a checkpoint: their state_dicts as JSON, which names their tensors


def rate(settings: Values, iteration: int) -> float:
    """The share of the learning rate at a step: 1, and then falling linearly to 0 at the end."""
    left, decay = settings["steps"] - iteration, settings["decay_share"] * settings["steps"]
    return left / decay if left < decay else 1.0


def context(settings: Values, iteration: int) -> Values:
    """What a model's methods may ask for at a step, which is counted from 0."""
    progress = iteration / settings["steps"]
    return {"progress": progress, "iteration": iteration, "batch_size": settings["batch_size"]}


class Trainer:
    def __init__(
        self, model: Model, vp: VPLoss | None, settings: Values, device: torch.device
    ) -> None:
        self.model, self.vp, self.settings, self.device = model, vp, settings, device
        self.networks = nn.ModuleDict({"model": model} | ({"vp": vp} if vp else {}))
        self.networks.to(device).train()
        self.optimizers = _optimizers(model, settings["lr"])
        if vp:
            self.optimizers.append(Adam(vp.parameters(), settings["lr"], fused=True))
        self.full_rates = [float(group["lr"]) for group in self.groups]

    @property
    def groups(self) -> list[Values]:
        return [group for optimizer in self.optimizers for group in optimizer.param_groups]

    def step(self, images: Tensor, iteration: int, **supervision: Tensor) -> Figures:
        self.set_rates(iteration)
        decays = any(group.get("weight_decay") for group in self.groups)
        if decays and images.is_cpu and iteration % 100 == 1:
            tiny.flush(self.state().values())
        return self.learn(images, iteration, **supervision)

    def set_rates(self, iteration: int) -> None:
        """A rate that is a tensor is changed in place, so that a CUDA graph sees it change."""
        for group, full in zip(self.groups, self.full_rates, strict=True):
            lr = full * rate(self.settings, iteration)
            group["lr"] = group["lr"].fill_(lr) if isinstance(group["lr"], Tensor) else lr

    def learn(self, images: Tensor, iteration: int, **supervision: Tensor) -> Figures:
        """Learn from one batch, and return the figures to log."""
        model, offered = self.model, context(self.settings, iteration)
        if has(model, "step"):
            result = call(model.step, images, self.optimizers, **offered, **supervision)
            figures = as_figures(result, f"{type(model).__name__}.step", images)
        else:
            figures = self.losses(images, iteration, **supervision)
            self.networks.zero_grad()
            figures["loss"].backward()
            for optimizer in self.optimizers:
                optimizer.step()
        if has(model, "after_step"):
            call(model.after_step, **offered)
        return {name: value.detach() for name, value in figures.items()}

    def losses(self, images: Tensor, iteration: int, **supervision: Tensor) -> Figures:
        """The model's `loss`, with the added VP loss on codes from its prior."""
        result = call(self.model.loss, images, **context(self.settings, iteration), **supervision)
        figures = as_figures(result, f"{type(self.model).__name__}.loss", images)
        if self.vp:
            z = sample_codes(self.model, ranks.share(self.settings["vp_pairs"])).to(images.device)
            figures["vp"] = self.vp(self.model.generate, z)
            figures["loss"] = figures["loss"] + self.settings["vp_weight"] * figures["vp"]
        return figures

    def state(self) -> dict[str, Tensor]:
        """All that resuming needs, as named tensors."""
        tensors = dict(self.networks.state_dict())

        def put_aside(value: Any) -> Values:
            if not isinstance(value, Tensor):
                raise InputError(
                    f"An optimizer's state holds a {type(value).__name__}, which a checkpoint "
                    "cannot. It may hold tensors, numbers and text."
                )
            tensors[name := f"{OPTIMIZERS}.{len(tensors)}"] = value
            return {"tensor": name}

        text = json.dumps([each.state_dict() for each in self.optimizers], default=put_aside)
        return tensors | {OPTIMIZERS: torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)}

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        def restored(item: Values) -> Any:
            if item.keys() == {"tensor"}:
                return tensors[item["tensor"]]
            return {int(key) if key.isdecimal() else key: value for key, value in item.items()}

        weights = {name: t for name, t in tensors.items() if not name.startswith(OPTIMIZERS)}
        self.networks.load_state_dict(weights)
        states = json.loads(tensors[OPTIMIZERS].numpy().tobytes(), object_hook=restored)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            for saved, group in zip(state["param_groups"], optimizer.param_groups, strict=True):
                saved |= {key: group[key] for key in ("lr", "capturable") if key in group}
            optimizer.load_state_dict(state)
            # Fused Adam pairs elements by their place in memory, so layouts must match.
            for weight, moments in optimizer.state.items():
                for key, value in moments.items():
                    if isinstance(value, Tensor) and value.ndim and value.shape == weight.shape:
                        moments[key] = torch.empty_like(weight, dtype=value.dtype).copy_(value)


def _optimizers(model: Model, lr: float) -> list[Optimizer]:
    if not has(model, "optimizers"):
        return [Adam([w for w in model.parameters() if w.requires_grad], lr, fused=True)]
    found, name = model.optimizers(lr), type(model).__name__
    found = [*found] if isinstance(found, list | tuple) else [found]
    if not found or not all(isinstance(optimizer, Optimizer) for optimizer in found):
        raise InputError(f"{name}.optimizers must return a list of torch optimizers.")
    trained = {w for each in found for group in each.param_groups for w in group["params"]}
    if not trained <= {*model.parameters()}:
        raise InputError(
            f"An optimizer of {name} trains a tensor that is not among the model's parameters, so "
            "a checkpoint would lose it. Make it an nn.Parameter of the model."
        )
    return found
