"""The VAEs' settings at each budget. docs/method.md says why they are what they are."""

from vpnb.models.family import Values, shared_recipe

TITLES = {
    "beta_vae": "β-VAE",
    "factor_vae": "FactorVAE",
    "beta_tcvae": "β-TCVAE",
    "cascade_vae": "CascadeVAE",
    "cascade_vp": "CascadeVAE + VP",
}

_PAPER: Values = {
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
    "vp_logits": False,  # the authors' code shows logits, which makes training unsteady
}
_QUICK: Values = _PAPER | {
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
}
_RECIPES: dict[tuple[str, str], Values] = {
    ("paper", "dsprites"): _PAPER | {"beta_high": 20.0, "beta_low": 2.0, "vp_weight": 100.0},
    ("paper", "3dshapes"): _PAPER | {"beta_high": 40.0, "beta_low": 3.0, "vp_weight": 10.0},
    ("quick", "3dshapes"): _QUICK
    | {
        "latent_dim": 8,
        "colour_latents": 3,
        "staged_latents": 3,
        "cascade_share": 0.3,
        "beta_high": 400.0,
        "beta_low": "24 to 16 to 8 to 0.08 to 0.15 to 0.5 to 1.5 to 2.5 to 2.5 to 2 to 1.5",
        "vp_weight": 10.0,
    },
    ("quick", "dsprites"): _QUICK
    | {
        "lr": 0.001,
        "activation": "relu",
        "staged_latents": 4,
        "cascade_share": 0.1,
        "beta_high": 30.0,
        "beta_low": "8 to 4 to 3 to 2 to 1.5 to 1 to 0.5 to 0.3 to 0.3 to 0.3 to 0.3",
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
        "beta_low": "8 to 4 to 2 to 2 to 2",
        "vp_weight": 3.0,
    },
}
# What FactorVAE and β-TCVAE change in β-VAE. The paper budget's are usual for dSprites.
_TC: dict[tuple[str, str], Values] = {
    ("paper", "factor_vae"): {"beta": 1.0, "lr": 1e-4, "tc_weight": 10.0, "critic_width": 1.0},
    ("paper", "beta_tcvae"): {"beta": 1.0, "tc_weight": 5.0},
    ("quick", "factor_vae"): {"beta": 1.0, "tc_weight": 15.0, "critic_width": 0.125},
    ("quick", "beta_tcvae"): {"beta": 0.3, "tc_weight": 2.0},
}
# Each budget is the quick or the paper recipe, with these changes.
_BUDGETS: dict[str, tuple[str, Values]] = {
    "smoke": ("quick", {"steps": 30, "batch_size": 16, "categories": 3, "decay_share": 0.0}),
    "quick": ("quick", {}),
    "medium": ("paper", {"steps": 30_000}),
    "paper": ("paper", {}),
}


def recipe(model: str, dataset: str, budget: str) -> Values:
    """The settings of `cascade_vp`; the other VAEs are it with parts taken away or exchanged."""
    scale, changes = _BUDGETS[budget]
    settings = _RECIPES.get((scale, dataset), _RECIPES[scale, "photos"]) | changes
    if model != "cascade_vp":
        settings["vp_weight"] = 0.0
    if not model.startswith("cascade"):
        released = settings.pop("beta_low")
        settings |= {"categories": 0, "staged_latents": 0}
        settings["beta"] = released if budget == "quick" else 10.0
    return settings | _TC.get((scale, model), {}) | shared_recipe(dataset, budget)
