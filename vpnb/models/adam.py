"""Adam as the trainers use it, and its moments as the flat tensors of a checkpoint."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from vpnb import ranks


def make(parameters: Iterable[Tensor], **options: Any) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, fused=True, **options)


def make_replayable(optimizer: torch.optim.Adam) -> None:
    """For CUDA graphs. The rate becomes a tensor, so that a recorded step sees it change."""
    (group,) = optimizer.param_groups
    group |= {"lr": torch.zeros((), device=group["params"][0].device), "capturable": True}


def set_rate(optimizer: torch.optim.Adam, lr: float) -> None:
    (group,) = optimizer.param_groups
    group["lr"] = group["lr"].fill_(lr) if isinstance(group["lr"], Tensor) else lr


def descend(optimizer: torch.optim.Adam, loss: Tensor) -> None:
    """One step on the mean of all processes' gradients, of this optimizer's parameters alone."""
    parameters = optimizer.param_groups[0]["params"]
    optimizer.zero_grad()
    loss.backward(inputs=parameters)
    ranks.average(parameter.grad for parameter in parameters)
    optimizer.step()


def state(networks: nn.Module, *optimizers: torch.optim.Adam) -> dict[str, Tensor]:
    moments = {
        f"adam.{key}.{name}": value
        for name, parameter in networks.named_parameters()
        for optimizer in optimizers
        for key, value in optimizer.state.get(parameter, {}).items()
    }
    return networks.state_dict() | moments


def load_state(
    state: dict[str, Tensor], networks: nn.Module, *optimizers: torch.optim.Adam
) -> None:
    networks.load_state_dict({k: v for k, v in state.items() if not k.startswith("adam.")})
    names = {parameter: name for name, parameter in networks.named_parameters()}
    for optimizer in optimizers:
        for parameter in optimizer.param_groups[0]["params"]:
            if f"adam.step.{names[parameter]}" not in state:
                continue  # it has had no gradient yet
            # Fused Adam pairs elements by their place in memory, so layouts must match.
            optimizer.state[parameter] = {
                key: torch.empty_like(parameter).copy_(state[f"adam.{key}.{names[parameter]}"])
                for key in ("exp_avg", "exp_avg_sq")
            } | {"step": state[f"adam.step.{names[parameter]}"].to(parameter.device)}
