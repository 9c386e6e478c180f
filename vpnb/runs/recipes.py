"""The settings that a data set, a model and a budget stand for. docs/method.md says why."""

import math
from itertools import accumulate, pairwise
from typing import Any

from vpnb.data.catalog import CATALOG
from vpnb.nn import layouts

VAES = ("beta_vae", "factor_vae", "beta_tcvae", "cascade_vae", "cascade_vp")
GANS = ("infogan", "vpgan", "vpgan_flat")
MODELS = VAES + GANS
BUDGETS = ("smoke", "quick", "paper")
USUAL_METRICS = ("vp", "factorvae", "mig")
SUPERVISED = ("factorvae", "mig", "dci")
ETAS = {"vp_0.5": 0.5, "vp_0.9": 0.9}  # the VP score again, for Tables 6 and 7
METRICS = (*USUAL_METRICS, *ETAS, "dci", "fd_dinov2")

Settings = dict[str, Any]

_PAPER: Settings = {
    "steps": 300_000,
    "batch_size": 64,
    "lr": 0.001,
    "decay_share": 0.0,
    "weight_decay": 4e-5,
    "size": 64,
    "width": 1.0,
    "activation": "relu",
    "centre": False,
    "latent_dim": 6,
    "categories": 3,
    "colour_latents": 0,
    "movable": False,
    "staged_latents": 6,
    "discrete_after": 4,
    "cascade_share": 0.4,  # six stages of 20,000 steps come before the last
    "vp_pairs": 64,
    "vp_width": 1.0,
    "vp_noise": 0.0,
    "vp_released": False,
    "vp_logits": True,
}
_QUICK: Settings = _PAPER | {
    "steps": 20_000,
    "batch_size": 32,
    "lr": 0.002,
    "decay_share": 0.25,
    "weight_decay": 0.0,
    "size": 32,
    "width": 0.5,
    "activation": "silu",
    "centre": True,
    "categories": 0,
    "vp_pairs": 16,
    "vp_width": 0.25,
    "vp_noise": 0.1,
    "vp_released": True,
    "vp_logits": False,
}
_RECIPES: dict[tuple[str, str], Settings] = {
    ("paper", "dsprites"): _PAPER | {"beta_high": 20.0, "beta_low": 2.0, "vp_weight": 100.0},
    ("paper", "3dshapes"): _PAPER | {"beta_high": 40.0, "beta_low": 3.0, "vp_weight": 10.0},
    ("quick", "3dshapes"): _QUICK
    | {
        "latent_dim": 8,
        "colour_latents": 3,
        "staged_latents": 3,
        "cascade_share": 0.3,
        "beta_high": 400.0,
        "beta_low": (24.0, 16.0, 8.0, 0.08, 0.15, 0.5, 1.5, 2.5, 2.5, 2.0, 1.5),
        "vp_weight": 10.0,
    },
    ("quick", "dsprites"): _QUICK
    | {
        "lr": 0.001,
        "activation": "relu",
        "staged_latents": 4,
        "cascade_share": 0.1,
        "beta_high": 30.0,
        "beta_low": (8.0, 4.0, 3.0, 2.0, 1.5, 1.0, 0.5, 0.3, 0.3, 0.3, 0.3),
        "vp_weight": 1.0,
    },
    ("paper", "photos"): _PAPER
    | {"latent_dim": 10, "beta_high": 40.0, "beta_low": 3.0, "vp_weight": 10.0},
    ("quick", "photos"): _QUICK
    | {
        "steps": 12_000,
        "latent_dim": 10,
        "staged_latents": 4,
        "cascade_share": 0.25,
        "beta_high": 50.0,
        "beta_low": (8.0, 4.0, 2.0, 2.0, 2.0),
        "vp_weight": 3.0,
    },
}
# What FactorVAE and β-TCVAE change in β-VAE. The paper budget's are usual for dSprites.
_TC: dict[tuple[str, str], Settings] = {
    ("paper", "factor_vae"): {"beta_low": 1.0, "lr": 1e-4, "tc_weight": 10.0, "critic_width": 1.0},
    ("paper", "beta_tcvae"): {"beta_low": 1.0, "tc_weight": 5.0},
    ("quick", "factor_vae"): {"beta_low": 1.0, "tc_weight": 15.0, "critic_width": 0.125},
    ("quick", "beta_tcvae"): {"beta_low": 0.3, "tc_weight": 2.0},
}
_SMOKE: Settings = {"steps": 30, "batch_size": 16, "categories": 3, "decay_share": 0.0}

_PAPER_GAN: Settings = {
    "steps": 781_250,  # 25 million images
    "batch_size": 32,
    "lr": 0.002,
    "decay_share": 0.0,
    "size": 64,
    "width": 1.0,
    "critic": "residual",
    "critic_width": 1.0,
    "r1_weight": 100.0,
    "average_images": 10_000,
    "info_weight": 0.1,
    "encoder_steps": 20_000,
    "encoder_noise": 0.0,
    "vp_weight": 0.1,
    "vp_pairs": 32,
    "vp_width": 1.0,
    "vp_noise": 0.0,
    "vp_view": "stack",
    "vp_redraw": False,
}
_QUICK_GAN: Settings = _PAPER_GAN | {
    "steps": 16_000,
    "batch_size": 16,
    "lr": 0.02,
    "decay_share": 0.25,
    "size": 32,
    "width": 0.5,
    "critic": "strided",
    "critic_width": 0.1875,
    "r1_weight": 0.7,
    "average_images": 2000,
    "info_weight": 0.04,
    "encoder_steps": 1000,
    "encoder_noise": 0.1,
    "vp_weight": 0.3,
    "vp_pairs": 8,
    "vp_width": 0.125,
    "vp_noise": 0.1,
    "vp_view": "difference",
    "vp_redraw": True,
}
_QUICK_GANS: dict[str, Settings] = {
    "3dshapes": _QUICK_GAN | {"layers": "U64 M6:64 U48 M4:48 U16"},
    "dsprites": _QUICK_GAN | {"layers": "U64 M4:64 U48 M2:48 U16", "steps": 6000},
    "photos": _QUICK_GAN | {"layers": "U64 M6:64 U48 M4:48 U16"},
}
# The paper's generators, hierarchical and flat, and their image size. Own pictures take 3D Chairs'.
_PAPER_LAYERS = {
    "3dshapes": ("hierarchical64", "flat64", 64),
    "dsprites": ("hierarchical64", "flat64", 64),
    "celeba": ("table14", "table13", 128),
    "3dchairs": ("table15", "flat64", 64),
}
_SMOKE_GAN: Settings = {"steps": 30, "encoder_steps": 10, "decay_share": 0.0}

# The keywords that each metric is called with.
SCORING: dict[str, dict[str, Settings]] = {
    "smoke": {
        "vp": {"protocol": "smoke"},
        "factorvae": {"votes": 20},
        "mig": {"points": 300},
        "dci": {"points": 100},
        "fd_dinov2": {"samples": 8},
    },
    "quick": {"vp": {"protocol": "quick"}, "fd_dinov2": {"samples": 500}},
    "paper": {"vp": {"protocol": "paper"}},
}


def recipe(dataset: str, model: str, budget: str) -> Settings:
    """Every setting that the model has."""
    return (_gan if model in GANS else _vae)(dataset, model, budget)


def _family(dataset: str) -> str:
    return dataset if dataset in CATALOG else "photos"


def _gan(dataset: str, model: str, budget: str) -> Settings:
    """The GANs share all but their regularizer and, for the flat one, the generator."""
    if budget == "paper":
        hierarchical, flat, size = _PAPER_LAYERS.get(dataset, _PAPER_LAYERS["3dchairs"])
        settings: Settings = _PAPER_GAN | {"layers": hierarchical, "size": size}
    else:
        settings = _QUICK_GANS[_family(dataset)] | (_SMOKE_GAN if budget == "smoke" else {})
        flat = f"U64 M{split_latents(settings['layers'])['latent_dim']}:64 U48 C48 U16"
    if model == "vpgan_flat":
        settings["layers"] = flat
    foreign = "vp_" if model == "infogan" else "info_"
    settings = {name: value for name, value in settings.items() if not name.startswith(foreign)}
    return settings | split_latents(settings["layers"])


def split_latents(layers: str, latent_dim: int | None = None) -> Settings:
    """The latents of a GAN's layers; another number of them is shared out in proportion."""
    split = layouts.latent_split(layouts.parse(layers))
    total = latent_dim or sum(split)
    ends = [math.ceil(total * end / sum(split)) for end in accumulate(split, initial=0)]
    return {"latent_dim": total, "latent_split": tuple(b - a for a, b in pairwise(ends) if b > a)}


def _vae(dataset: str, model: str, budget: str) -> Settings:
    """The settings of `cascade_vp`; the other VAEs are it with parts taken away or exchanged."""
    scale = "paper" if budget == "paper" else "quick"
    settings = _RECIPES[scale, _family(dataset)] | (_SMOKE if budget == "smoke" else {})
    if model != "cascade_vp":
        settings["vp_weight"] = 0.0
    if not model.startswith("cascade"):
        settings |= {"categories": 0, "staged_latents": 0}
        if budget != "quick":
            settings["beta_low"] = 10.0
    return settings | _TC.get((scale, model), {})
