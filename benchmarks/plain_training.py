"""Training steps as a careful PyTorch user would write them first, to measure vpnb's against.

They are eager and float32, with the default layout and Adam, a pass for each image of a pair, and
grouped convolutions for modulation. To be fair to them, no image is generated twice, and neither
player computes the other's gradients. Each starts from a copy of a vpnb trainer's weights and draws
the same random numbers, so that a test can compare the losses.
"""

import copy
import math
from types import SimpleNamespace

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn import functional as F

from vpnb.models.trainer import Trainer
from vpnb.nn import critics, style
from vpnb.variation import redraw_one


def plain_copy(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).to(memory_format=torch.contiguous_format)


def capped(logits: Tensor, d: Tensor) -> Tensor:
    return F.nll_loss((logits.softmax(1) + 1e-12).log(), d)


def moved(z: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    d = torch.rand(z.shape, device=z.device).argmax(1)
    delta = scale * torch.randn(len(z), 1, device=z.device)
    return z + delta * F.one_hot(d, z.shape[1]), d


def stock(network: nn.Module, x: Tensor) -> Tensor:
    """One of Tables 10 to 12, by torch's own functions."""
    for layer in network.children():
        if isinstance(layer, nn.ConvTranspose2d):
            x = F.conv_transpose2d(x, layer.weight, layer.bias, stride=2, padding=1)
        elif isinstance(layer, nn.Conv2d):
            x = F.conv2d(x, layer.weight, layer.bias, stride=2, padding=1)
        else:
            x = (F.relu(x) if isinstance(layer, nn.ReLU) else layer(x)).contiguous()
    return x


class PlainVAE:
    """`cascade_vp` at the paper budget, in its last stage."""

    def __init__(self, ours: Trainer) -> None:
        parts = ours.model.encoder, ours.model.decoder, ours.model.vp.recognizer
        self.encoder, self.decoder, self.recognizer = self.networks = nn.ModuleList(
            map(plain_copy, parts)
        )
        self.categories, self.beta = ours.model.categories, ours.model.beta_low
        self.alpha, decay = ours.model.vp_weight, ours.model.weight_decay
        self.adam = torch.optim.Adam(
            self.networks.parameters(), ours.settings["lr"], weight_decay=decay
        )

    def decode(self, z: Tensor, category: Tensor) -> Tensor:
        return stock(self.decoder, torch.cat([z, F.one_hot(category, self.categories)], dim=1))

    def step(self, images: Tensor, step: int) -> dict[str, Tensor]:
        def error(logits: Tensor) -> Tensor:
            return F.binary_cross_entropy_with_logits(logits, images, reduction="none").sum(
                (1, 2, 3)
            )

        count, device = len(images), images.device
        mean, spread = stock(self.encoder, images).chunk(2, dim=1)
        std = F.softplus(spread) + 1e-6
        z = mean + std * torch.randn(mean.shape, device=device)
        with torch.no_grad():
            each = (torch.full((count,), c, device=device) for c in range(self.categories))
            costs = torch.stack([error(self.decode(z, c)) for c in each], dim=1).cpu().numpy()
        slots = (costs[:, :, None] + 0.001 * np.arange(count)).reshape(count, -1)
        category = torch.as_tensor(linear_sum_assignment(slots)[1] // count, device=device)
        first = self.decode(z, category)
        other, d = moved(z, 2.0)
        seen = first.sigmoid() - self.decode(other, category).sigmoid()
        vp = capped(stock(self.recognizer, seen), d)
        kl = ((mean**2 + std**2 - 1) / 2 - std.log()).sum(1).mean()
        loss = error(first).mean() + self.beta * kl + self.alpha * vp
        self.adam.zero_grad()
        loss.backward()
        self.adam.step()
        return {"loss": loss.detach(), "vp": vp.detach()}


def blur(x: Tensor, layer: style.Blur) -> Tensor:
    return F.conv2d(x, layer.taps, padding=layer.padding, groups=x.shape[1])


def stylegan(layer: nn.Module, x: Tensor, z: Tensor | None = None) -> Tensor:
    """One layer of StyleGAN2, by its definition."""
    if isinstance(layer, nn.Sequential):
        for part in layer:
            x = stylegan(part, x)
        return x
    if isinstance(layer, critics.Residual):
        skip = F.conv2d(blur(x, layer.blur), layer.skip / math.sqrt(x.shape[1]), stride=2)
        return (stylegan(layer.main, x) + skip) / math.sqrt(2)
    if isinstance(layer, style.Blur):
        return blur(x, layer)
    if not isinstance(layer, style.Conv | style.Dense):
        return layer(x)
    weight, bias = layer.weight / math.sqrt(layer.weight[0].numel()), layer.bias[:, None, None]
    if isinstance(layer, style.Dense):
        y = F.linear(x, weight, layer.bias)
    elif isinstance(layer, style.UpConv):
        y = blur(F.conv_transpose2d(x, weight.transpose(0, 1), stride=2), layer.blur) + bias
    elif isinstance(layer, style.ModulatedConv):
        own = weight * (stylegan(layer.affine, z) + 1)[:, None, :, None, None]
        own = own * (own.square().sum((2, 3, 4), keepdim=True) + 1e-8).rsqrt()
        y = F.conv2d(x.flatten(0, 1)[None], own.flatten(0, 1), padding=1, groups=len(x))
        y = y.reshape(len(x), -1, *x.shape[2:]) + bias
    else:
        y = F.conv2d(x, weight, layer.bias, layer.stride, layer.padding)
    if isinstance(layer, style.NoisyConv):
        y = y + layer.strength * torch.randn(y[:, :1].shape, device=y.device)
    return math.sqrt(2) * F.leaky_relu(y, 0.2) if layer.active else y


class PlainGAN:
    """`vpgan` at the paper or the medium budget."""

    def __init__(self, ours: Trainer) -> None:
        model = ours.model
        parts = model.learner, model.generator, model.discriminator, model.vp.recognizer
        self.generator, self.average, self.discriminator, self.recognizer = map(plain_copy, parts)
        self.settings = SimpleNamespace(**ours.settings)
        learners = [*self.generator.parameters(), *self.recognizer.parameters()]
        self.drawing, self.judging = (
            torch.optim.Adam(own, self.settings.lr * slowing, (0.0, 0.99**slowing))
            for own, slowing in ((learners, 4 / 5), (self.discriminator.parameters(), 16 / 17))
        )

    def generate(self, z: Tensor) -> Tensor:
        generator = self.generator
        x = generator.constant.repeat(len(z), 1, 1, 1)
        for layer, own in zip(generator.layers, z.split(generator.split, dim=1), strict=True):
            x = stylegan(layer, x, own)
        return stylegan(generator.to_image, x)

    def vary(self, z: Tensor) -> tuple[Tensor, Tensor]:
        if not self.settings.vp_redraw:
            return moved(z, 6.0)
        return redraw_one(z, 4 * torch.rand(z.shape, device=z.device) - 2)[1:]

    def step(self, images: Tensor, step: int) -> dict[str, Tensor]:
        def learn(adam: torch.optim.Adam, loss: Tensor) -> None:
            adam.zero_grad()
            loss.backward()
            adam.step()

        def judge(x: Tensor) -> Tensor:
            return stylegan(self.discriminator, x)[:, 0]

        real, settings = 2 * images - 1, self.settings
        shape = len(images), settings.latent_dim
        z = 4 * torch.rand(shape, device=real.device) - 2
        other, d = self.vary(z[: settings.vp_pairs])
        first, second = self.generate(z), self.generate(other)
        pair = first[: len(second)], second
        seen = torch.cat(pair, dim=1) if settings.vp_view == "stack" else torch.sub(*pair)
        if settings.vp_noise:
            seen = seen + settings.vp_noise * torch.randn(seen.shape, device=z.device)

        self.discriminator.requires_grad_(True)
        judging = F.softplus(-judge(real)).mean() + F.softplus(judge(first.detach())).mean()
        learn(self.judging, judging)
        if step % 16 == 0:
            (slope,) = torch.autograd.grad(
                judge(real.requires_grad_()).sum(), real, create_graph=True
            )
            learn(self.judging, 16 * settings.r1_weight / 2 * slope.square().sum((1, 2, 3)).mean())

        self.discriminator.requires_grad_(False)
        vp = capped(stylegan(self.recognizer, seen), d)
        loss = F.softplus(-judge(first)).mean() + settings.vp_weight * vp
        learn(self.drawing, loss)
        with torch.no_grad():
            for mean, now in zip(
                self.average.parameters(), self.generator.parameters(), strict=True
            ):
                mean.lerp_(now, 1 - 0.5 ** (len(real) / settings.average_images))
        return {"loss": loss.detach(), "vp": vp.detach(), "adversarial_D": judging.detach()}
