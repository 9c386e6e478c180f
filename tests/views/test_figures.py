"""Matching, on a generator whose answers are known."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from vpnb import InputError
from vpnb.data.dataset import Dataset
from vpnb.generator.adapter import Generator
from vpnb.latents.evidence import Evidence
from vpnb.latents.matching import Match, match, name_of
from vpnb.views.concepts import PAPER, paper_figures
from vpnb.views.figures import find_figures

CODES = 4 * torch.rand(1500, 12, generator=torch.Generator().manual_seed(0)) - 2
ANSWERS = {"smile": 0, "lighting": 1, "gender": 2, "saturation": 4, "azimuth": 5, "brightness": 7}
ANSWERS |= {"hair colour": 8, "fringe": 9, "elevation": 11}


class Faces:
    """Three latents set an image's statistics, and its top row of pixels holds the whole code."""

    latent_dim, caption = 12, "A known generator"

    def generate(self, z):
        light, saturation, brightness = z[:, [1, 4, 7]].T[:, :, None, None, None]
        colour = 1 + (0.2 + 0.08 * saturation) * torch.tensor([1.0, 0, -1])[:, None, None]
        images = (0.4 + 0.05 * brightness) * colour * (1 + 0.1 * light * torch.linspace(-1, 1, 12))
        return torch.cat(
            [(0.5 + z / 20)[:, None, None].expand(-1, 3, 1, -1), images.expand(-1, -1, 11, -1)], 2
        )

    def encode(self, images):
        return 20 * (images[:, 0, 0] - 0.5)

    def sample_codes(self, count):
        return 4 * torch.rand(count, 12) - 2


def faces():
    z = CODES.numpy()
    signs = {
        "Smiling": z[:, 0],
        "Male": z[:, 2],
        "Heavy_Makeup": -z[:, 2] - 1,
        "Bangs": z[:, 9] - 1,
    }
    signs |= {"Blond_Hair": z[:, 8] - 1, "Black_Hair": -z[:, 8] - 1}
    labels = {k: np.sign(v) for k, v in signs.items()} | {
        "azimuth": z[:, 5],
        "elevation": -z[:, 11],
    }
    pixels = 255 * Faces().generate(CODES).numpy()
    return Dataset(
        "celeba",
        "official",
        (3, 12, 12),
        len(z),
        pixels.__getitem__,
        labels=labels,
        layout="CelebA",
    )


def test_the_paper_has_25_figures():
    assert [n for model in PAPER for n in paper_figures(model).values()] == [*range(7, 32)]
    assert paper_figures("vpgan")["elevation"] == 25
    assert paper_figures("vpgan_flat")["makeup"] == 20


def test_each_figure_finds_its_latent():
    (figures := find_figures(Faces(), "vpgan", faces(), {})).save(Path("out"))
    files = figures.files
    assert {found.concept: found.latent for found in files.values()} == ANSWERS
    assert all(found.strength > 0.7 for found in files.values())
    assert Path("out/fig31_VPGAN_hier_smile.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open("out/VPGAN_hier_animations.gif").is_animated
    assert len(list(Path("out").iterdir())) == 2 * 9 + 1


def test_one_latent_is_not_passed_off_as_two_things_and_a_choice_wins():
    files = find_figures(Faces(), "vpgan_flat", faces(), {"Hair_Colour": 3}).files
    found = {own.concept: own for own in files.values()}
    assert found["gender"].latent == 2
    assert "It also follows makeup" in str(found["gender"])
    assert found["makeup"].latent in (6, 10)  # and not those of lighting or elevation
    assert re.search("weak match.*has not learnt makeup", str(found["makeup"]))
    assert re.search(
        r"Latent 2 matches better .0.7\d., but stands for gender", str(found["makeup"])
    )
    assert str(found["hair colour"]).startswith("Latent 3, chosen in the parameters, by eye; weak")


def test_an_idle_latent_is_no_match_however_well_its_noise_follows():
    z = CODES[:, :2].numpy()
    (found,) = match(Evidence.of(np.c_[0.01 * z[:, 0], z.sum(1)], {"a": z[:, 0]}, {}), 2, ["a"], {})
    assert found.latent == 1


def test_a_concept_without_a_latent_or_labels_says_so():
    z = CODES[:, :1].numpy()
    found = match(Evidence.of(z, {"a": z[:, 0], "b": z[:, 0] > 0}, {}), 1, ["a", "b", "c"], {})
    assert [own.latent for own in found] == [0, None, None]
    assert [*map(str, found[1:])] == ["No latent is left for b.", "No labels measure c."]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"smile": 12}, "from 0 to 11"),
        ({"smile": 1, "gender": 1}, "cannot be both smile and gender"),
        ({"smiles": 1}, "Did you mean 'smile'"),
    ],
)
def test_a_mistaken_choice_gets_its_cause(choices, cause):
    with pytest.raises(InputError, match=cause):
        find_figures(Faces(), "vpgan", faces(), choices)


def test_any_model_gets_figures_which_start_from_the_middle_of_its_prior():
    figures = find_figures(Faces(), "MyVAE", faces(), {})
    assert figures.files["MyVAE_smile"].latent == ANSWERS["smile"]
    torch.testing.assert_close(figures.overview(4).starts, 0.4 * Generator(Faces()).codes(4))
    assert "non-commercial" in figures.small_print


@pytest.mark.parametrize(
    ("labels", "pixels", "name"),
    [
        ({"age": 0.36}, {"brightness": 0.8}, "brightness"),
        ({"age": 0.36}, {"brightness": 0.4}, None),
        ({"age": 0.55}, {"brightness": 0.9}, "brightness"),
        ({"redness": 0.9}, {"brightness": 0.95}, "redness"),
        ({"scale": 0.62, "shape": 0.58}, {}, None),
        ({"scale": 0.9, "shape": 0.58}, {}, "scale"),
    ],
)
def test_a_name_needs_a_strong_match_and_a_clear_lead(labels, pixels, name):
    evidence = Evidence(*({k: np.array([v]) for k, v in own.items()} for own in (labels, pixels)))
    assert name_of(0, evidence) == name


@pytest.mark.parametrize(("strength", "shown"), [(0.498, "weak match 0.49"), (0.5, "match 0.50")])
def test_a_weak_match_is_not_rounded_up_to_the_bound(strength, shown):
    assert Match("smile", 0, strength).verdict == shown
