"""The models. Each is one file, written on the contract that users' models keep: contract.py."""

from typing import Any

from vpnb.models.ada_gvae import AdaGVAE
from vpnb.models.beta_tcvae import BetaTCVAE
from vpnb.models.beta_vae import BetaVAE
from vpnb.models.cascade_vp import CascadeVAE, CascadeVP
from vpnb.models.factor_vae import FactorVAE
from vpnb.models.infogan import InfoGAN
from vpnb.models.lie_vae import LieVAE
from vpnb.models.qlae import QLAE
from vpnb.models.scene_vae import SceneVAE
from vpnb.models.tripod import Tripod
from vpnb.models.vpgan import VPGAN, FlatVPGAN

MODELS: dict[str, Any] = {
    "beta_vae": BetaVAE,
    "factor_vae": FactorVAE,
    "beta_tcvae": BetaTCVAE,
    "cascade_vae": CascadeVAE,
    "cascade_vp": CascadeVP,
    "scene_vae": SceneVAE,
    "qlae": QLAE,
    "tripod": Tripod,
    "lie_vae": LieVAE,
    "ada_gvae": AdaGVAE,
    "infogan": InfoGAN,
    "vpgan": VPGAN,
    "vpgan_flat": FlatVPGAN,
}
