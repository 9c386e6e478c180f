"""The GANs' settings at each budget. docs/method.md says why they are what they are."""

from vpnb.models.family import Values, shared_recipe
from vpnb.models.gan.settings import split_latents

TITLES = {"infogan": "InfoGAN", "vpgan": "VPGAN", "vpgan_flat": "VPGAN-flat"}

_PAPER: Values = {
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
_QUICK: Values = _PAPER | {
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
_MEDIUM: Values = _QUICK | {
    "steps": 28_000,
    "lr": 0.01,
    "size": 64,
    "width": 1.0,
    "critic_width": 0.5,
    "r1_weight": 2.0,
    "average_images": 5000,
    "encoder_steps": 6000,
    "vp_weight": 0.1,
}
_SMOKE: Values = _QUICK | {"steps": 30, "encoder_steps": 10, "decay_share": 0.0}
_BUDGETS = {"smoke": _SMOKE, "quick": _QUICK, "medium": _MEDIUM, "paper": _PAPER}

# The generators, hierarchical and flat. Under None are those of every other data set.
_QUICK_LAYERS: dict[str | None, tuple[str, str]] = {
    "dsprites": ("U64 M4:64 U48 M2:48 U16", "U64 M6:64 U48 C48 U16"),
    None: ("U64 M6:64 U48 M4:48 U16", "U64 M10:64 U48 C48 U16"),
}
_LAYERS: dict[str, dict[str | None, tuple[str, str]]] = {
    "smoke": _QUICK_LAYERS,
    "quick": _QUICK_LAYERS,
    "medium": {
        "dsprites": ("U96 M4:96 U64 M2:48 U32 C24 U16", "U96 M6:96 U64 C48 U32 C24 U16"),
        "3dshapes": ("U96 M6:96 U64 M4:48 U32 C24 U16", "U96 M10:96 U64 C48 U32 C24 U16"),
        None: ("U96 M8:96 U64 M8:48 U32 M4:24 U16", "U96 M20:96 U64 C48 U32 C24 U16"),
    },
    "paper": {
        **dict.fromkeys(["3dshapes", "dsprites"], ("hierarchical64", "flat64")),
        "celeba": ("table14", "table13"),
        None: ("table15", "flat64"),
    },
}
_EXCEPTIONS: dict[tuple[str, str], Values] = {
    ("quick", "dsprites"): {"steps": 6000},
    ("paper", "celeba"): {"size": 128},
}


def recipe(model: str, dataset: str, budget: str) -> Values:
    """The GANs share all but their regularizer and, for the flat one, the generator."""
    hierarchical, flat = _LAYERS[budget].get(dataset, _LAYERS[budget][None])
    settings = _BUDGETS[budget] | _EXCEPTIONS.get((budget, dataset), {})
    settings["layers"] = flat if model == "vpgan_flat" else hierarchical
    foreign = "vp_" if model == "infogan" else "info_"
    settings = {name: value for name, value in settings.items() if not name.startswith(foreign)}
    return settings | split_latents(settings["layers"]) | shared_recipe(dataset, budget)
