"""A network as a table of its layers, like Tables 10 to 15."""

from typing import Any

import torch
from torch import nn

from vpnb.formats import Table
from vpnb.nn import critics, style

LAYERS = (nn.Linear, nn.Conv2d, nn.ConvTranspose2d, style.Dense, style.Conv, critics.Residual)
ACTIVATIONS = (nn.ReLU, nn.SiLU)


@torch.no_grad()
def layer_table(title: str, network: nn.Module, input_shape: tuple[int, ...]) -> Table:
    """The layers in the order in which they are called."""
    rows: list[list[Any]] = [["Input", _shape(input_shape), ""]]

    def record(layer: nn.Module, _: Any, output: torch.Tensor) -> None:
        if isinstance(layer, ACTIVATIONS):
            rows[-1][:2] = f"{rows[-1][0]}, {type(layer).__name__}", _shape(output.shape[1:])
        else:
            count = sum(parameter.numel() for parameter in layer.parameters())
            rows.append([_name(layer), _shape(output.shape[1:]), f"{count:,}"])

    hooks = [layer.register_forward_hook(record) for layer in _outermost(network)]
    network(torch.zeros(1, *input_shape, device=next(network.parameters()).device))
    for hook in hooks:
        hook.remove()
    return Table([title, "Output", "Parameters"], rows)


def _outermost(module: nn.Module) -> list[nn.Module]:
    if isinstance(module, (*LAYERS, *ACTIVATIONS)):
        return [module]
    return [layer for child in module.children() for layer in _outermost(child)]


def _shape(sides: tuple[int, ...]) -> str:
    return " × ".join(map(str, sides))


def _name(layer: Any) -> str:
    if isinstance(layer, critics.Residual):
        return "Residual block"
    if isinstance(layer, nn.Linear | style.Dense):
        parts = [f"FC {len(layer.weight)}"]
    else:
        up = isinstance(layer, nn.ConvTranspose2d | style.UpConv)
        stride = 2 if up else torch.tensor(layer.stride).max().item()
        kernel = "×".join(map(str, layer.weight.shape[2:]))
        parts = [f"{kernel} {'Deconv' if up else 'Conv'} {len(layer.bias)}", f"stride {stride}"]
    if isinstance(layer, style.ModulatedConv):
        parts.append(f"modulated by {layer.affine.weight.shape[1]} latents")
    if isinstance(layer, style.NoisyConv):
        parts.append("noise")
    if getattr(layer, "active", False):
        parts.append("leaky ReLU")
    return ", ".join(parts)
