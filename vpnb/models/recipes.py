"""Each model's settings for a data set and a budget. docs/method.md gives the reasons.

A setting that a recipe leaves out has the default of the model's constructor, or else the value
that `of_any_model` gives. Data sets without an entry of their own take the one under None.
"""

from typing import Any

from vpnb.data.catalog import NAMES
from vpnb.values import Values


def of_any_model(dataset: str, budget: str) -> Values:
    """The settings of the training loop."""
    small = {"batch_size": 32, "lr": 0.001, "decay_share": 0.25, "size": 32}
    large = {"batch_size": 64, "lr": 0.001, "decay_share": 0.0, "size": 64}
    by_budget: dict[str, Values] = {
        "smoke": {"steps": 30} | small | SMOKE,
        "quick": {"steps": 20_000} | small,
        "medium": {"steps": 30_000} | large,
        "paper": {"steps": 300_000} | large,
    }
    return by_budget[budget] | {
        "mirror": (budget, dataset) == ("medium", "celeba"),  # a mirrored face is a face
        "precision": "auto" if budget == "medium" else "float32",
    }


SMOKE: Values = {"steps": 30, "batch_size": 16, "decay_share": 0.0}
ADDED_VP: Values = {"vp_weight": 0.0, "vp_pairs": 16, "vp_width": 0.25, "vp_noise": 0.1}

# The VAEs. `smoke` is `quick` in 30 steps, and `medium` is `paper` in a tenth of its steps.

PAPER_VAE: Values = {"weight_decay": 4e-5, "latent_dim": 6, "vp_weight": 10.0}
PAPER_VAES: dict[str | None, Values] = {
    "3dshapes": PAPER_VAE,
    "dsprites": PAPER_VAE | {"beta_high": 20.0, "beta_low": 2.0, "vp_weight": 100.0},
    None: PAPER_VAE | {"latent_dim": 10},
}
QUICK_VAE: Values = {
    "lr": 0.002,
    "width": 0.5,
    "activation": "silu",
    "centre": True,
    "categories": 0,
    "staged_latents": 4,
    "vp_pairs": 16,
    "vp_width": 0.25,
    "vp_noise": 0.1,
    "vp_released": True,
}
QUICK_VAES: dict[str | None, Values] = {
    "3dshapes": {
        "latent_dim": 8,
        "colour_latents": 3,
        "staged_latents": 3,
        "cascade_share": 0.3,
        "beta_high": 400.0,
        "beta_low": "24 to 16 to 8 to 0.08 to 0.15 to 0.5 to 1.5 to 2.5 to 2.5 to 2 to 1.5",
        "vp_weight": 10.0,
    },
    "dsprites": {
        "lr": 0.001,
        "activation": "relu",
        "latent_dim": 6,
        "cascade_share": 0.1,
        "beta_high": 30.0,
        "beta_low": "8 to 4 to 3 to 2 to 1.5 to 1 to 0.5 to 0.3 to 0.3 to 0.3 to 0.3",
        "vp_weight": 1.0,
    },
    None: {
        "steps": 12_000,
        "cascade_share": 0.25,
        "beta_high": 50.0,
        "beta_low": "8 to 4 to 2 to 2 to 2",
        "vp_weight": 3.0,
    },
}
CASCADE_ONLY = (
    "beta_high",
    "beta_low",
    "categories",
    "staged_latents",
    "discrete_after",
    "cascade_share",
    "vp_released",
)


def cascade_vp(dataset: str, budget: str) -> Values:
    if budget in ("medium", "paper"):
        return PAPER_VAES.get(dataset, PAPER_VAES[None])
    quick = QUICK_VAE | QUICK_VAES.get(dataset, QUICK_VAES[None])
    return quick | SMOKE | {"categories": 3} if budget == "smoke" else quick


def cascade_vae(dataset: str, budget: str) -> Values:
    return cascade_vp(dataset, budget) | {"vp_weight": 0.0}


def baseline(dataset: str, budget: str) -> Values:
    """The networks and the training of the cascade, with the plain decoder on every data set."""
    cascade = cascade_vae(dataset, budget)
    return {k: value for k, value in cascade.items() if k not in (*CASCADE_ONLY, "colour_latents")}


# Each baseline's own settings: at smoke and quick, and then at medium and paper.
BASELINES: dict[str, tuple[Values, Values]] = {
    "beta_vae": ({"beta": 4.0}, {"beta": 10.0}),
    "factor_vae": (
        {"beta": 1.0, "tc_weight": 3.0, "critic_width": 0.125},
        {"beta": 1.0, "lr": 1e-4},
    ),
    "beta_tcvae": ({"beta": 1.0, "tc_weight": 2.0}, {"beta": 1.0}),
    "qlae": ({"weight_decay": 0.1}, {"weight_decay": 0.1, "latent_dim": 12}),
    "tripod": ({"hessian_weight": 1e-3}, {"weight_decay": 0.0, "latent_dim": 12, "lr": 2e-4}),
    "lie_vae": ({"group_size": 10}, {"latent_dim": 10, "lr": 1e-4}),
    "ada_gvae": ({}, {"latent_dim": 10, "lr": 1e-4}),
}


def of_baseline(name: str) -> Any:
    """The `recipe` of one of those."""

    def recipe(dataset: str, budget: str) -> Values:
        small, large = BASELINES[name]
        return baseline(dataset, budget) | (large if budget in ("medium", "paper") else small)

    return staticmethod(recipe)


SCENE_VAES: dict[str, Values] = {
    "smoke": SMOKE,
    "quick": {"steps": 16_000},
    "medium": {"batch_size": 32},
    "paper": {"width": 1.0},
}


def scene_vae(dataset: str, budget: str) -> Values:
    return {"lr": 0.002, "decay_share": 0.4} | SCENE_VAES[budget]


# The GANs. They share all but their regularizer and, for the flat one, the generator.

QUICK_GAN: Values = {
    "steps": 16_000,
    "batch_size": 16,
    "lr": 0.02,
    "decay_share": 0.25,
    "width": 0.5,
    "critic": "strided",
    "critic_width": 0.1875,
    "r1_weight": 0.7,
    "average_images": 2000,
    "encoder_steps": 1000,
    "encoder_noise": 0.1,
}
MEDIUM_GAN: Values = {
    "steps": 24_000,
    "lr": 0.01,
    "decay_share": 0.0,
    "width": 1.0,
    "linear_end": True,
    "critic_width": 0.5,
    "r1_weight": 2.0,
    "average_images": 8000,
    "encoder_steps": 6000,
}
GANS: dict[str, Values] = {
    "smoke": QUICK_GAN | SMOKE | {"encoder_steps": 10},
    "quick": QUICK_GAN,
    "medium": QUICK_GAN | MEDIUM_GAN,
    "paper": {"steps": 781_250, "batch_size": 32, "lr": 0.002},  # 25 million images
}
GAN_EXCEPTIONS: dict[tuple[str, str], Values] = {
    ("quick", "dsprites"): {"steps": 6000},
    ("medium", "dsprites"): {"linear_end": False},  # flat shapes need sharp edges
    ("medium", "3dshapes"): {"linear_end": False},
    ("paper", "celeba"): {"size": 128},
}
GENERATORS: dict[str, dict[str | None, tuple[str, str]]] = {  # hierarchical, and flat
    "quick": {
        "dsprites": ("U64 M4:64 U48 M2:48 U16", "U64 M6:64 U48 C48 U16"),
        None: ("U64 M6:64 U48 M4:48 U16", "U64 M10:64 U48 C48 U16"),
    },
    "medium": {
        "dsprites": ("U96 M4:96 U64 M2:48 U32 C24 U16", "U96 M6:96 U64 C48 U32 C24 U16"),
        "3dshapes": ("U96 M6:96 U64 M4:48 U32 C24 U16", "U96 M10:96 U64 C48 U32 C24 U16"),
        None: ("U96 M8:96 U64 M8:48 U32 M4:24 U16", "U96 M20:96 U64 C48 U32 C24 U16"),
    },
    "paper": {
        "dsprites": ("hierarchical64", "flat64"),
        "3dshapes": ("hierarchical64", "flat64"),
        "celeba": ("table14", "table13"),
        None: ("table15", "flat64"),
    },
}


def _generators(dataset: str, budget: str) -> tuple[str, str]:
    by_dataset = GENERATORS["quick" if budget == "smoke" else budget]
    return by_dataset.get(dataset, by_dataset[None])


def _gan(dataset: str, budget: str) -> Values:
    hierarchical, _ = _generators(dataset, budget)
    may_overfit = budget in ("medium", "paper") and dataset not in NAMES  # a user's pictures
    settings = {"layers": hierarchical, "augment": may_overfit}
    return GANS[budget] | GAN_EXCEPTIONS.get((budget, dataset), {}) | settings


def infogan(dataset: str, budget: str) -> Values:
    return _gan(dataset, budget) | {"info_weight": 0.1 if budget == "paper" else 0.04}


def vpgan(dataset: str, budget: str) -> Values:
    if budget == "paper":
        return _gan(dataset, budget)
    return _gan(dataset, budget) | {
        "vp_weight": 0.1 if budget == "medium" else 0.3,
        "vp_pairs": 8,
        "vp_width": 0.125,
        "vp_noise": 0.1,
        "vp_view": "difference",
        "vp_redraw": True,
    }


def vpgan_flat(dataset: str, budget: str) -> Values:
    _, flat = _generators(dataset, budget)
    return vpgan(dataset, budget) | {"layers": flat}
