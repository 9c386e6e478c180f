"""The networks and the schedule of a trainer, as tables."""

from bisect import bisect_left
from typing import Any

import torch
from IPython.display import Markdown
from torch import nn

from vpnb.models.gan_trainer import GANTrainer
from vpnb.models.schedule import Schedule
from vpnb.models.vae_trainer import VAETrainer
from vpnb.nn import critics, style
from vpnb.nn.moving import MovingDecoder
from vpnb.nn.palette import PaletteDecoder
from vpnb.notebook.views import table


def tables(trainer: VAETrainer | GANTrainer) -> list[Markdown]:
    """Each network layer by layer, as in Tables 10 to 15, and a VAE's stages."""
    model: Any = trainer.model
    image, code = model.image_shape, (model.latent_dim + model.categories,)
    if isinstance(trainer, GANTrainer):
        vp, stages = trainer.vp, []
        parts = {
            "Generator": (model.generator, code),
            "Discriminator": (trainer.discriminator, image),
            "Inference network": (model.encoder, image),
        }
    else:
        vp, stages = trainer.vp.loss if trainer.vp else None, [_stages(trainer.schedule)]
        parts = {"Encoder": (model.encoder, image)}
        decoder, name = model.decoder, "Decoder"
        if isinstance(decoder, MovingDecoder):
            decoder, name = decoder.drawing, "Decoder, before the move"
        halves: Any = decoder.named_children() if isinstance(decoder, PaletteDecoder) else []
        for title, part in [(f"{name}: {n}", half) for n, half in halves] or [(name, decoder)]:
            parts[title] = part, (part[0].in_features,)
    if vp:
        parts["Recognizer"] = vp.recognizer, vp.seen_shape
    return [_layers(title, *part) for title, part in parts.items()] + stages


@torch.no_grad()
def _layers(title: str, network: nn.Module, input_shape: tuple[int, ...]) -> Markdown:
    rows: list[list[Any]] = [["Input", " × ".join(map(str, input_shape)), ""]]

    def record(layer: nn.Module, _: Any, output: torch.Tensor) -> None:
        shape = " × ".join(map(str, output.shape[1:]))
        if count := sum(p.numel() for p in layer.parameters()):
            rows.append([_name(layer), shape, f"{count:,}"])
        elif isinstance(layer, nn.ReLU | nn.SiLU):
            rows[-1][:2] = f"{rows[-1][0]}, {type(layer).__name__}", shape

    layers = [m for c in network.children() for m in (c if isinstance(c, nn.ModuleList) else [c])]
    hooks = [layer.register_forward_hook(record) for layer in layers]
    network(torch.zeros(1, *input_shape, device=next(network.parameters()).device))
    for hook in hooks:
        hook.remove()
    return table([title, "Output", "Parameters"], rows)


def _name(layer: Any) -> str:
    if isinstance(layer, critics.Residual):
        return "Residual block"
    if isinstance(layer, nn.Linear | style.Dense):
        name = f"FC {len(layer.weight)}"
    else:
        up = isinstance(layer, nn.ConvTranspose2d | style.UpConv)
        stride = 2 if up else torch.tensor(layer.stride).max().item()
        kernel = "×".join(map(str, layer.weight.shape[2:]))
        name = f"{kernel} {'Deconv' if up else 'Conv'} {len(layer.bias)}, stride {stride}"
    if isinstance(layer, style.ModulatedConv):
        name += f", modulated by {layer.affine.weight.shape[1]} latents"
    name += ", noise" * isinstance(layer, style.NoisyConv)
    return name + ", leaky ReLU" * getattr(layer, "active", False)


def _stages(schedule: Schedule) -> Markdown:
    """The first step of each stage, and the last step."""
    steps = range(schedule.steps)
    starts = [bisect_left(steps, s, key=lambda n: schedule.at(n).stage) for s in schedule.stages()]
    rows = []
    for step in sorted({min(step, steps[-1]) for step in [*starts, schedule.steps]}):
        (released, discrete), betas, _ = schedule.at(step)
        rows.append([f"{step + 1:,}", released, f"{betas[0]:.3g}", "on" if discrete else "off"])
    return table(["Step", "Latents released", "Their β", "Discrete code"], rows)
