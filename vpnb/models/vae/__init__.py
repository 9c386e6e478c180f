"""The VAE family: β-VAE, FactorVAE, β-TCVAE, CascadeVAE, and any of them with the VP objective."""

from typing import TYPE_CHECKING

from vpnb.models.family import Family, Place, Shape, Values
from vpnb.models.vae import recipes
from vpnb.models.vae.settings import VAESettings

if TYPE_CHECKING:
    from vpnb.data.dataset import Dataset
    from vpnb.models.vae.model import VAE
    from vpnb.models.vae.trainer import VAETrainer


class VAEs(Family):
    titles = recipes.TITLES
    Settings = VAESettings

    def recipe(self, model: str, dataset: str, budget: str) -> Values:
        return recipes.recipe(model, dataset, budget)

    def settle(self, model: str, usual: Values, given: Values) -> Values:
        settings = super().settle(model, usual, given)
        if not settings["staged_latents"]:  # no latent is ever held
            settings["beta_high"] = usual["beta_high"]
        return settings

    def hint(self, model: str, foreign: str) -> str:
        hints = {"beta_low": "Its β is beta.", "beta": "Its βs are beta_high and beta_low."}
        return hints.get(foreign, "")

    def model(self, settings: VAESettings, image_shape: Shape) -> "VAE":
        from vpnb.models.vae.model import VAE

        return VAE(settings, image_shape)

    def trainer(
        self, model: "VAE", settings: VAESettings, data: "Dataset", place: Place
    ) -> "VAETrainer":
        from vpnb.models.vae.trainer import VAETrainer

        return VAETrainer(model, settings, data, place)
