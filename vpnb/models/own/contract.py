"""Builds a user's model and tries it once, so that a fault is named at once and by its method."""

import inspect
from collections.abc import Callable
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from vpnb.errors import InputError, VpnbError
from vpnb.generator import raised
from vpnb.models.base import Model
from vpnb.models.family import Shape, Values
from vpnb.models.own.trainer import OwnModel
from vpnb.randomness import seeded

COUNT = 5  # images and codes in the trial; unlike most sizes, so that a swapped axis shows


def construct(cls: type, image_shape: Shape, keywords: Values) -> OwnModel:
    def build() -> Any:
        if "image_shape" in inspect.signature(cls).parameters:
            return cls(image_shape=image_shape, **keywords)
        return cls(image_shape, **keywords)

    module = _tried(f"{cls.__name__}, given image_shape {image_shape},", build)
    latent_dim = getattr(module, "latent_dim", None)
    if not isinstance(latent_dim, Integral) or int(latent_dim) < 1:
        raise InputError(f"{cls.__name__} must set self.latent_dim to its number of latents.")
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise InputError(f"{cls.__name__} has no parameters to learn.")
    model = OwnModel(module, image_shape)
    if _is_lazy(module):  # such layers learn their sizes from their first input
        rehearse(model.eval(), needs_gradient=False)
        model.train().zero_grad()
    if _is_lazy(module):
        raise InputError(f"{cls.__name__} has a lazy layer that none of its methods uses.")
    return model


def _is_lazy(module: torch.nn.Module) -> bool:
    return any(map(torch.nn.parameter.is_lazy, [*module.parameters(), *module.buffers()]))


def rehearse(model: OwnModel, needs_gradient: bool) -> None:
    name, images = type(model.module).__name__, torch.rand(COUNT, *model.image_shape)
    codes, given = (COUNT, model.latent_dim), f"given images {tuple(images.shape)},"

    loss = _tried(f"{name}.loss, {given}", lambda: model.losses(images, 0.0))["loss"]
    if not loss.requires_grad:
        raise InputError(f"The loss of {name} has no gradient: is it detached, or an .item()?")
    _tried(f"The gradient of {name}.loss", loss.backward)
    z = _tried(f"{name}.sample_codes({COUNT})", lambda: model.sample_codes(COUNT))
    _check_shape(f"{name}.sample_codes", z, codes)
    drawn = _tried(f"{name}.generate, given codes {codes},", lambda: model.generate(z))
    _check_shape(f"{name}.generate", drawn, tuple(images.shape))
    low, high = map(float, drawn.detach().aminmax())
    if not -0.01 <= low <= high <= 1.01:
        raise InputError(
            f"{name}.generate must return images in [0, 1], not [{low:.3g}, {high:.3g}]. If they "
            "are logits, apply the sigmoid."
        )
    if needs_gradient and not drawn.requires_grad:
        raise InputError(f"{name}.generate has no gradient, so vp_weight could teach it nothing.")
    if hasattr(model.module, "encode"):
        _check_shape(
            f"{name}.encode", _tried(f"{name}.encode, {given}", lambda: model.encode(images)), codes
        )


@torch.no_grad()
def sample_outputs(model: Model, encodes: bool) -> dict[str, list[float]]:
    """A few numbers of a model's images and codes, by which a change in its code shows."""
    with seeded(0):
        images = model.eval().generate(model.sample_codes(COUNT).cpu())
        outputs = {"images": images} | ({"codes": model.encode(images)} if encodes else {})
    rng, found = torch.Generator().manual_seed(0), {}
    for name, values in outputs.items():
        weights = torch.randn(8, values.numel(), generator=rng) / values.numel() ** 0.5
        found[name] = (weights @ values.float().flatten()).nan_to_num().tolist()
    return found


def check_outputs(model: Model, encodes: bool, recorded: dict[str, list[float]]) -> None:
    """Refuse a class that, with a run's weights, is no longer the model that was trained."""
    for name, values in sample_outputs(model, encodes).items():
        then = torch.tensor(recorded.get(name, values))
        if not torch.allclose(torch.tensor(values), then, rtol=1e-3, atol=1e-3):
            raise InputError(
                f"The code of {type(model.module).__name__} has changed since this run was "
                f"trained, and now gives other {name} from its weights. Put the code back to open "
                "the run, or train the new code."
            )


def _tried(what: str, call: Callable[[], Any]) -> Any:
    try:
        return call()
    except VpnbError:
        raise
    except Exception as error:
        raise InputError(f"{what} {raised(error)}") from error


def _check_shape(what: str, value: Any, wanted: tuple[int, ...]) -> None:
    found = tuple(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    if found != wanted:
        raise InputError(f"{what} must return a tensor {wanted}, not {found}.")
