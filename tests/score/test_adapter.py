"""Every entry point calls a model alike: in its range, its shape of codes and its prior."""

import ipywidgets
import numpy as np
import pytest
import torch
from torch.nn import functional as F

import vpnb
from vpnb.generator.adapter import Generator

SMOKE = {"protocol": "smoke", "width": 0.0625}


def sliders(widget):
    own = [widget] if isinstance(widget, ipywidgets.FloatSlider) else []
    return own + [found for child in getattr(widget, "children", ()) for found in sliders(child)]


class Narrow(torch.nn.Module):
    """Its prior is U(10, 10.01)."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def sample_codes(self, count):
        return 10 + torch.rand(count, 4) / 100

    def generate(self, z):
        self.seen.append(z.flatten())
        return (50 * (z - 10) + 0.25).clamp(0, 1).view(-1, 1, 2, 2)


def slide(model, **options):
    slider = sliders(vpnb.explore(model, **options))[0]
    assert (slider.max - slider.min) / slider.step > 50
    slider.value = slider.min
    slider.value = slider.max


USES = {
    "visible": lambda model: vpnb.vp_score(model, **SMOKE),
    "the authors' protocols": lambda model: vpnb.vp_score(model, visible=False, **SMOKE),
    "pair folders": lambda model: vpnb.write_pairs(model, "pairs", pairs=8),
    "directions": lambda model: vpnb.vp_score(model, directions=torch.eye(4), **SMOKE),
    "independence": vpnb.independence,
    "find_directions": vpnb.find_directions,
    "traversals": lambda model: vpnb.traversals(model).images,
    "traversals of directions": lambda m: vpnb.traversals(m, directions=torch.eye(4)).images,
    "sliders": slide,
    "sliders of directions": lambda model: slide(model, directions=torch.eye(4)),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_models_own_prior_is_used(use):
    use(model := Narrow())
    distances = (torch.cat(model.seen) - 10.005).abs()
    assert 0.004 < distances.max() < 0.02


@pytest.mark.parametrize(
    ("prior", "span"),
    [
        (lambda n: torch.randn(n, 20), [-2, 2]),
        (lambda n: 4 * torch.rand(n, 20) - 2, [-2, 2]),
        (lambda n: torch.rand(n, 20), [0, 1]),
        (lambda n: 5 + torch.randn(n, 20) / 100, [4.98, 5.02]),
    ],
)
def test_a_sweep_reaches_two_deviations_or_the_priors_end(prior, span):
    np.testing.assert_allclose(Generator(print, prior=prior).prior.span, [span] * 20, atol=1e-6)


def test_the_authors_protocols_score_a_vae_on_their_uniform_prior(root):
    run = vpnb.load_run(root / "tests/fixtures/format-1")
    options = SMOKE | {"visible": False}
    plain = vpnb.vp_score(lambda z: run.generate(z), run.latent_dim, **options)
    score = vpnb.vp_score(run, **options)
    assert (score.effects, score.protocol["prior"]) == (plain.effects, "U(-2, 2)")


@pytest.mark.parametrize(("shape", "latents"), [((2, 2, 3), 12), ((3, 4), 4), ((4, 1, 1), 4)])
def test_maps_are_a_latent_for_each_value_and_layers_share_theirs(shape, latents):
    def generator(z):
        assert z.shape[1:] == shape
        values = z.mean(1) if z.ndim == 3 else z.flatten(1)
        return values.sigmoid().view(len(z), 1, 2, -1)

    def prior(count):
        return torch.randn(count, *shape)

    score = vpnb.independence(generator, prior=prior)
    assert (score.value, len(score.latents)) == (pytest.approx(1), latents)
    assert len(vpnb.vp_score(generator, prior=prior, eta=0.5, **SMOKE).live) == latents
    assert vpnb.find_directions(generator, prior=prior).directions.shape == (latents, latents)
    assert len(sliders(vpnb.explore(generator, prior=prior))) == latents
    start = {"images": torch.rand(1, 1, 2, 2), "encoder": lambda images: prior(len(images))}
    for given in (start, {"codes": prior(1)}):
        images = torch.stack(vpnb.traversals(generator, prior=prior, **given).images)[:, 0]
        assert (images.std(1).flatten(1) > 0).equal(torch.eye(latents, dtype=torch.bool))


class Signed(torch.nn.Module):
    """It works in [−1, 1], and its latents are how far each half lies below middle grey."""

    latent_dim = 2

    def generate(self, z):
        return -z.tanh().view(-1, 1, 1, 2).repeat(1, 1, 2, 1)

    def encode(self, images):
        return (-images).relu().view(len(images), -1, 2).mean(1).view(-1, 2, 1, 1)


def test_evaluate_gives_an_encoder_the_models_range_and_takes_its_maps():
    factors = np.array([*np.ndindex(5, 5)] * 8) / 10
    data = vpnb.factor_dataset(factors[:, None].repeat(2, 1), factors)
    options = {"name": "Signed", "value_range": (-1, 1), "metrics": "mig"}
    assert vpnb.evaluate(Signed(), dataset=data, **options)["mig"]["value"] > 0.9


def test_an_encoder_gets_contiguous_images():
    def encoder(images):
        return images.view(len(images), -1)[:, :2]

    images = torch.rand(1, 4, 4, 3).permute(0, 3, 1, 2)
    starts = vpnb.traversals(Signed(), value_range=(-1, 1), images=images, encoder=encoder).starts
    assert starts.equal(images[:, 0, 0, :2])


@pytest.mark.parametrize(
    "change",
    [
        lambda x: F.interpolate(x, scale_factor=4) + torch.tensor([0.02, -0.02] * 16),
        lambda x: F.pad(x, (4, 4), value=1),
        lambda x: torch.cat([x.expand(-1, 3, -1, -1), torch.ones_like(x)], 1),
    ],
    ids=["larger", "wider", "with an alpha channel"],
)
def test_real_and_generated_images_are_prepared_alike(change):
    levels = np.random.default_rng(0).integers(20, 230, (32, 8, 8), dtype=np.uint8)
    data = vpnb.factor_dataset(levels, {"row": np.arange(32) % 2})

    def prior(count):
        return torch.arange(count)[:, None]

    def generator(z):
        return change(data.images(z[:, 0].long()))

    options = {"prior": prior, "features": torch.nn.Flatten(), "samples": 32}
    assert vpnb.frechet_distance(generator, data, **options).value < 1e-6


@pytest.mark.parametrize("rounding", [lambda x: (255 * x).round() / 255, torch.Tensor.bfloat16])
def test_rounding_does_not_pass_for_independence(rounding):
    rng = torch.Generator().manual_seed(1)
    effects = (torch.randn(1, 400, generator=rng) + torch.randn(3, 400, generator=rng) / 3) / 40

    def exact(z):
        return (0.6 + z @ effects).clamp(0, 1).view(-1, 1, 20, 20)

    rounded = vpnb.independence(lambda z: rounding(exact(z)), 3).value
    assert rounded == pytest.approx(vpnb.independence(exact, 3).value, abs=0.02)


@pytest.mark.parametrize("measure", [vpnb.independence, vpnb.find_directions])
def test_too_many_latents_for_the_memory_are_refused_and_a_choice_of_them_is_not(measure):
    def generator(z):
        return z[:, :4].sigmoid().view(-1, 1, 2, 2)

    with pytest.raises(vpnb.InputError, match="at most 2,048 latents"):
        measure(generator, 65_536)
    assert "1.00" in repr(measure(generator, 65_536, latents=range(4)))
