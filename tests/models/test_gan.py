import json

import pytest
import torch
from PIL import Image

from vpnb import Config, InputError, factorvae_score, load_dataset, load_run, train, vp_score
from vpnb.models.gan import GAN, failure
from vpnb.nn.augment import augmented
from vpnb.runs.loop import start as start_trainer

GANS = ("infogan", "vpgan", "vpgan_flat")


def start(config, device="cpu"):
    data = load_dataset(config.dataset, size=config.size, source="rendered")
    images = data.images(range(0, 1000 * config.batch_size, 1000)).to(device)
    return start_trainer(config, data, torch.device(device)), images


def rng():
    return torch.Generator().manual_seed(0)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


@pytest.mark.parametrize(("model", "name"), [("vpgan", "vp_weight"), ("infogan", "info_weight")])
def test_doubling_lambda_doubles_that_terms_gradient(tiny, model, name):
    gradients = []
    for weight in (1e-30, 1, 2):
        trainer, images = start(tiny(model=model, lr=1e-30, **{name: weight}))
        torch.manual_seed(0)
        trainer.step(images, 1)
        gradients.append(flat(weight.grad for weight in trainer.model.learner.parameters()))
    none, once, twice = gradients
    assert (once - none).norm() > 0.01
    assert torch.allclose(twice - none, 2 * (once - none), atol=1e-4)


def test_lambda_zero_is_a_plain_gan(tiny):
    states = []
    for config in (tiny(model="vpgan", vp_weight=0), tiny(model="infogan", info_weight=0)):
        trainer, images = start(config)
        torch.manual_seed(0)
        assert set(trainer.step(images, 0)) == {
            "loss",
            "adversarial_G",
            "adversarial_D",
        }
        states.append(
            flat([*trainer.model.learner.parameters(), *trainer.model.discriminator.parameters()])
        )
    assert torch.equal(*states)


def test_a_step_takes_one_pass_of_the_generator_and_r1_comes_once_in_sixteen(tiny):
    (trainer, images), passes = start(tiny(model="vpgan", steps=100)), []
    trainer.model.learner.register_forward_hook(lambda _, __, output: passes.append(len(output)))
    for step in range(17):
        trainer.step(images, step)
    assert passes == [8] * 17
    assert [next(iter(adam.state.values()))["step"] for adam in trainer.optimizers] == [17, 19]


def test_augmenting_moves_each_image_a_little_and_hides_at_most_a_quarter():
    torch.manual_seed(0)
    places = torch.stack(torch.meshgrid(*[torch.arange(1.0, 65)] * 2, indexing="ij"))
    moves = set()
    for image in augmented(places.repeat(200, 1, 1, 1)):
        hidden = (image == 0).all(0)
        assert 1 / 17 < hidden.float().mean() <= 1 / 4
        (move,) = (image - places)[:, 2:-2, 2:-2][:, ~hidden[2:-2, 2:-2]].T.unique(dim=0)
        moves.add(tuple(move.tolist()))
    assert moves == {(down, across) for down in range(-2, 3) for across in range(-2, 3)}


@pytest.mark.parametrize("model", GANS)
@pytest.mark.parametrize("augment", [False, True])
def test_the_discriminator_sees_all_images_augmented_or_none(tiny, model, augment):
    (trainer, images), seen = start(tiny(model=model, augment=augment)), []
    trainer.model.discriminator.register_forward_pre_hook(lambda _, given: seen.extend(given[0]))
    trainer.step(images, 0)
    assert len(seen) == 4 * len(images)  # real, generated, R1's, and the generator's turn
    assert {bool((image == 0).float().mean() > 0.05) for image in seen} == {augment}


def test_the_larger_gans_augment_a_users_pictures():
    mine = Config(dataset="~/photos", model="vpgan", budget="medium")
    assert mine.augment
    assert not mine.replace(budget="quick").augment
    assert not mine.replace(dataset="celeba").augment


@pytest.mark.parametrize("name", ["augment", "linear_end"])
def test_a_stored_gan_that_does_not_name_a_setting_is_without_it(name):
    stored = Config(dataset="~/photos", model="vpgan", budget="medium").definition()
    assert stored.pop(name)
    assert not getattr(Config.from_record(stored | {"format": 3}), name)


@pytest.mark.parametrize(("dataset", "is_linear"), [("celeba", True), ("dsprites", False)])
def test_a_medium_generator_of_photos_ends_without_a_kink(dataset, is_linear):
    model = Config(dataset=dataset, model="vpgan", budget="medium").build((3, 64, 64))
    last, x = model.generator.layers[-1], torch.randn(1, 24, 32, 32)
    assert torch.allclose(last(-x), -last(x), atol=1e-5) == is_linear


def test_r1_is_the_squared_slope(tiny):
    trainer, images = start(tiny(model="vpgan"))
    trainer.model.discriminator.forward = lambda x: 3 * x.sum((1, 2, 3))[:, None]
    assert trainer.model.r1(images) == 9 * images[0].numel()


def test_the_average_goes_half_way_in_its_half_life(tiny):
    trainer, images = start(tiny(model="vpgan", average_images=4))
    before = flat(trainer.model.generator.parameters())
    trainer.step(images, 0)
    middle = (before + flat(trainer.model.learner.parameters())) / 2
    assert torch.allclose(flat(trainer.model.generator.parameters()), middle, atol=1e-6)
    assert not torch.allclose(before, middle, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "changes"),
    [
        *((model, {}) for model in GANS),
        ("vpgan_flat", {"layers": "table13", "size": 128}),
        ("vpgan", {"layers": "table14", "size": 128}),
        ("infogan", {"layers": "table14", "size": 128}),
        ("vpgan", {"layers": "table15"}),
    ],
)
def test_every_paper_size_network_takes_a_real_step(model, changes):
    trainer, images = start(Config(model=model, budget="paper", batch_size=2, **changes))
    before = {name: p.detach().clone() for name, p in trainer.networks.named_parameters()}
    assert all(loss.isfinite() for loss in trainer.step(images, 0).values())
    for name, parameter in trainer.networks.named_parameters():
        assert parameter.isfinite().all()
        assert name.startswith(("model.generator", "model.encoder")) or not torch.equal(
            parameter, before[name]
        ), name


@pytest.mark.parametrize("model", ["vpgan", "infogan"])
@pytest.mark.parametrize("budget", ["smoke", "paper"])
def test_a_step_makes_no_tensor_on_another_device(model, budget, monkeypatch, one_device):
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)  # fused Adam has no meta kernel
    config = Config(model=model, budget=budget, layers="table14", encoder_steps=1, augment=True)
    trainer, images = start(config, "meta")
    with one_device:
        assert trainer.step(images, 0)["loss"].is_meta
        trainer.model.fit_encoder()


def test_the_inference_network_recovers_the_codes(tiny):
    config = tiny(
        model="vpgan", layers="U16 M2:16 U16", width=0.5, encoder_steps=150, encoder_noise=0
    )
    model = start(config)[0].model
    torch.manual_seed(0)
    model.fit_encoder()
    z = 4 * torch.rand(100, 2, generator=rng()) - 2
    assert (model.encode(model.generate(z)) - z).square().mean() < 0.1 * z.var()


@pytest.mark.parametrize("dataset", ["dsprites", "3dshapes"])
def test_collapse_and_divergence_are_told_from_roughness(dataset):
    data = load_dataset(dataset, size=16, source="rendered")
    real, other = data.images(torch.randint(len(data), [512], generator=rng())).chunk(2)
    noise = 0.002 * torch.randn(real.shape, generator=rng())
    assert failure(0.8 * other + 0.2 * real.mean(0), real) is None
    assert failure(other[:1].expand_as(real), real).startswith("collapsed")
    assert failure(other[:8].repeat(32, 1, 1, 1) + noise, real).startswith("collapsed")
    assert failure((noise > 0).float(), real).startswith("diverged")
    assert failure(other * torch.nan, real).startswith("diverged")


def test_a_collapsed_run_says_so_wherever_it_is_shown(tiny, monkeypatch, capfd):
    monkeypatch.setattr(GAN, "after_step", lambda self: self.generator.to_image.weight.zero_())
    with pytest.warns(UserWarning, match="collapsed"):
        run = load_run(train(tiny(model="vpgan", metrics="mig")).path)
    with pytest.warns(UserWarning, match="collapsed"):
        vp_score(run, protocol="smoke")
    assert run.failure.startswith("collapsed")
    assert run.scores["mig"]["failure"] == run.failure
    for text in (capfd.readouterr().err, repr(run), run.caption):
        assert "FAILED RUN, collapsed" in text


def test_the_flat_gan_refuses_latents_in_several_layers(tiny):
    with pytest.raises(InputError, match="vpgan_flat has its latents in one layer"):
        tiny(model="vpgan_flat", layers="U8 M2:8 U8 M3:8")


@pytest.mark.draws
@pytest.mark.parametrize("model", ["infogan", "vpgan_flat"])
def test_a_gan_fills_the_same_run_folder(tiny, model):
    one = model == "vpgan_flat"
    layers, split = ("U8 M5:8 N8 U8", [5]) if one else ("U8 M2:8 N8 U8 M3:8", [2, 3])
    run = load_run(train(tiny(model=model, metrics=None, layers=layers)).path)
    assert list(run.scores) == ["vp", "factorvae", "mig"]
    assert json.loads((run.path / "config.json").read_text())["latent_split"] == split
    for name in ("samples.png", "curves.png", "reconstructions.png", "traversals.gif"):
        with Image.open(run.path / name) as picture:
            assert picture.width > 250
    images = run.generate(z := run.sample_codes(50))
    assert torch.equal(images, run.generate(z))
    assert 0 <= images.min() <= images.max() <= 1 < z.abs().max() <= 2
    assert run.encode(images).shape == (50, 5)
    data = load_dataset("dsprites", source="rendered")
    with pytest.raises(InputError, match="no posterior"):
        factorvae_score(run, data, protocol="cascade_vae", votes=2)
