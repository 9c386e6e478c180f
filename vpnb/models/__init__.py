"""The families of models. Each is one folder, and nothing outside asks which family it has.

This imports no torch, so that parameters are checked at once.
"""

from vpnb.models.family import Family
from vpnb.models.gan import GANs
from vpnb.models.vae import VAEs

FAMILIES: list[Family] = [VAEs(), GANs()]
MODELS = {model: family for family in FAMILIES for model in family.titles}
