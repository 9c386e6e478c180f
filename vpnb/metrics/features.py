"""DINOv2's features (Oquab et al., 2023), from the optional package transformers."""

import os
from collections.abc import Callable
from importlib.util import find_spec

import torch
from torch import Tensor
from torch.nn import functional as F

from vpnb.errors import InputError

MODEL = "facebook/dinov2-small"
SIDE, MEAN, STD = 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # as it was trained


def check_installed() -> None:
    if find_spec("transformers") is None:
        raise InputError("DINOv2 needs an optional package: pip install 'vpnb[fid]'.")


def dinov2(name: object, device: torch.device) -> tuple[Callable[[Tensor], Tensor], str]:
    """The class token of RGB images in [0, 1], and the model's name. VPNB_DINOV2 picks another."""
    if str(name).strip().lower() != "dinov2":
        raise InputError(
            f"features must be 'dinov2' or a function from images to features, not {name!r}. vpnb "
            "has no Inception network, because every library that has one needs torchvision; if "
            "you have one, pass it as a function."
        )
    check_installed()
    from transformers import AutoModel

    source = os.environ.get("VPNB_DINOV2") or MODEL
    try:
        model = AutoModel.from_pretrained(source, use_safetensors=True).to(device).eval()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {source}: {error}\nWithout a connection, set VPNB_DINOV2 to a folder "
            "that holds the model's files."
        ) from error
    mean, std = (torch.tensor(values, device=device)[:, None, None] for values in (MEAN, STD))

    def extract(images: Tensor) -> Tensor:
        scaled = F.interpolate(images.cpu(), (SIDE, SIDE), mode="bicubic", antialias=True)
        return model((scaled.clamp(0, 1).to(device) - mean) / std).pooler_output

    return extract, os.path.basename(source.rstrip("/"))
