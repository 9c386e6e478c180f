"""The VP metric's probe: a small classifier that names the changed latent of a pair."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from vpnb.generator.visibility import visible
from vpnb.score.protocols import Protocol
from vpnb.score.store import Store

TEST_PIXELS = 2**16  # of a test batch at width 1, so that its activations stay in a CPU's cache


def make_probe(store: Store, protocol: Protocol) -> nn.Sequential:
    """The authors' probe at width 1. Pooling before a ReLU equals pooling after, and costs less."""

    def block(before: int, after: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
        conv = nn.Conv2d(before, after, kernel, stride, padding=kernel // 2, bias=False)
        return [conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]

    channels, device = view(store.read(torch.tensor([0])), protocol).shape[1], store.device
    base = max(1, round(64 * protocol.width))
    probe = nn.Sequential(
        *block(channels, base, kernel=7, stride=2),
        *block(base, base)[:2],
        nn.MaxPool2d(3, stride=2, padding=1),
        nn.ReLU(inplace=True),
        *block(base, 2 * base),
        *block(2 * base, 4 * base),
        nn.AdaptiveAvgPool2d(1),  # torch takes this as a mean, which is repeatable on CUDA too
        nn.Flatten(),
        nn.Linear(4 * base, len(store.latents)),
    )
    return probe.to(device, memory_format=layout(device))  # type: ignore[call-overload]


def layout(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but batch norm's gradient in it is wrong on Apple's GPUs."""
    return torch.channels_last if device.type in ("cpu", "cuda") else torch.contiguous_format


def view(pairs: Tensor, protocol: Protocol) -> Tensor:
    """What the probe sees of pairs (N, 2, C, H, W): images in [−1, 1], and grey ones as RGB."""
    levels = pairs.float().expand(-1, -1, 3, -1, -1) if pairs.shape[2] == 1 else pairs.float()
    if protocol.visible:
        seen = visible(levels[:, 0] - levels[:, 1]) / 127.5
    else:
        x = levels / 127.5 - 1
        seen = x.flatten(1, 2) if protocol.view == "stack" else x[:, 0] - x[:, 1]
    return seen.contiguous(memory_format=layout(seen.device))


def steps(protocol: Protocol) -> int:
    """The length of the probe's training."""
    whole = protocol.epochs * math.ceil(protocol.training_pairs / protocol.batch_size)
    return min(whole, protocol.max_steps or whole)


def fit(probe: nn.Module, store: Store, rows: Tensor, protocol: Protocol) -> Iterator[bool]:
    """Train the probe on these rows. After each step, yield whether an epoch ends with it."""
    device, left = next(probe.parameters()).device, steps(protocol)
    optimizer = torch.optim.Adam(probe.parameters(), protocol.lr, fused=True)
    is_low, classes = protocol.precision == "bfloat16", store.classes.to(device)
    while left:
        shuffled = rows[torch.randperm(len(rows))].to(device)
        batches = list(islice(shuffled.split(protocol.batch_size), left))
        left -= len(batches)
        for index, batch in enumerate(batches, 1):
            if len(batch) == 1:  # batch norm refuses a single value, as a tiny image would give it
                batch = batch.repeat(2)
            with torch.autocast(device.type, torch.bfloat16) if is_low else nullcontext():
                logits = probe(view(store.read(batch), protocol))
            F.cross_entropy(logits.float(), classes[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
            yield index == len(batches)


@torch.no_grad()
def frozen(probe: nn.Sequential) -> nn.Sequential:
    """A copy for testing, with each batch norm folded into the convolution before it."""
    layers: list[nn.Module] = []
    for layer in copy.deepcopy(probe).eval():
        if isinstance(layer, nn.BatchNorm2d):
            layers[-1] = fuse_conv_bn_eval(layers[-1], layer)  # type: ignore[type-var]
        else:
            layers.append(layer)
    return nn.Sequential(*layers)


@torch.no_grad()
def guess(probes: Sequence[nn.Module], store: Store, rows: Tensor, protocol: Protocol) -> Tensor:
    """The class that each probe gives each of these rows, (probes, rows). A row is read once."""
    device = (weight := next(probes[0].parameters())).device
    pixels = TEST_PIXELS * (1 if device.type == "cpu" else 32)
    size = math.ceil(pixels / (math.prod(store.pairs.shape[3:]) * protocol.width))
    guesses = torch.empty(len(probes), len(rows), dtype=torch.int64, device=device)
    for batch, part in zip(rows.split(size), guesses.split(size, dim=1), strict=True):
        x = view(store.read(batch), protocol).to(weight.dtype)
        for probe, its_guesses in zip(probes, part, strict=True):
            its_guesses.copy_(probe(x).argmax(1))
    return guesses.cpu()
