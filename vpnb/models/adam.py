"""Networks with their Adam moments, as the flat tensors of a checkpoint."""

import torch
from torch import Tensor, nn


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
            # Fused Adam pairs elements by their place in memory, so layouts must match.
            optimizer.state[parameter] = {
                key: torch.empty_like(parameter).copy_(state[f"adam.{key}.{names[parameter]}"])
                for key in ("exp_avg", "exp_avg_sq")
            } | {"step": state[f"adam.step.{names[parameter]}"].to(parameter.device)}
