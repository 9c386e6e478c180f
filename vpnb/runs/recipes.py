"""The settings that a data set, a model and a budget stand for. docs/method.md says why."""

from typing import Any

MODELS = ("beta_vae", "cascade_vae", "cascade_vp")
BUDGETS = ("smoke", "quick", "paper")
USUAL_METRICS = ("vp", "factorvae", "mig")
METRICS = (*USUAL_METRICS, "dci")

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
}
_SMOKE: Settings = {"steps": 30, "batch_size": 16, "categories": 3, "decay_share": 0.0}

# The keywords that each metric is called with.
SCORING: dict[str, dict[str, Settings]] = {
    "smoke": {
        "vp": {"protocol": "smoke"},
        "factorvae": {"votes": 20},
        "mig": {"points": 300},
        "dci": {"points": 100},
    },
    "quick": {"vp": {"protocol": "quick"}, "factorvae": {}, "mig": {}, "dci": {}},
    "paper": {"vp": {"protocol": "paper"}, "factorvae": {}, "mig": {}, "dci": {}},
}


def recipe(dataset: str, model: str, budget: str) -> Settings:
    """Every setting of `cascade_vp`; the other models are it with parts taken away."""
    settings = dict(_RECIPES["paper" if budget == "paper" else "quick", dataset])
    if budget == "smoke":
        settings |= _SMOKE
    if model != "cascade_vp":
        settings["vp_weight"] = 0.0
    if model == "beta_vae":
        settings |= {"categories": 0, "staged_latents": 0}
        if budget != "quick":
            settings["beta_low"] = 10.0
    return settings
