"""The GAN family: VPGAN, with its latents in one layer or in several, and InfoGAN."""

from typing import TYPE_CHECKING

from vpnb.errors import InputError
from vpnb.models.family import Family, Place, Shape, Values
from vpnb.models.gan import recipes
from vpnb.models.gan.settings import GANSettings, split_latents

if TYPE_CHECKING:
    from vpnb.data.dataset import Dataset
    from vpnb.models.gan.model import GAN
    from vpnb.models.gan.trainer import GANTrainer


class GANs(Family):
    titles = recipes.TITLES
    Settings = GANSettings

    def recipe(self, model: str, dataset: str, budget: str) -> Values:
        return recipes.recipe(model, dataset, budget)

    def settle(self, model: str, usual: Values, given: Values) -> Values:
        """Whichever of layers, latent_dim and latent_split is given decides the others."""
        settings = super().settle(model, usual, given)
        settings |= split_latents(settings["layers"], given.get("latent_dim"))
        if split := given.get("latent_split"):
            settings |= {"latent_split": split, "latent_dim": given.get("latent_dim", sum(split))}
        if model == "vpgan_flat" and len(settings["latent_split"]) > 1:
            raise InputError("vpgan_flat has its latents in one layer. For several, use vpgan.")
        return settings

    def hint(self, model: str, foreign: str) -> str:
        return "Its λ is info_weight." if model == "infogan" and foreign.startswith("vp_") else ""

    def model(self, settings: GANSettings, image_shape: Shape) -> "GAN":
        from vpnb.models.gan.model import GAN

        return GAN(settings, image_shape)

    def trainer(
        self, model: "GAN", settings: GANSettings, data: "Dataset", place: Place
    ) -> "GANTrainer":
        from vpnb.models.gan.trainer import GANTrainer

        return GANTrainer(model, settings, place)
