import json

import nbformat
import numpy as np
import pytest

from vpnb import Config, InputError
from vpnb.models import MODELS
from vpnb.models.method import Method
from vpnb.paths import locate, runs_folder
from vpnb.runs.config import all_parameters
from vpnb.runs.parameters import assigned
from vpnb.runs.params_file import read_params
from vpnb.values import BUDGETS

NAMES = all_parameters(Method.of("cascade_vp"))


def test_values_are_understood_as_people_type_them():
    typed = Config(
        dataset="Shapes3D",
        model="Beta-VAE",
        steps="1e5",
        lr="1e-3",
        centre="FALSE",
        seed=np.int64(2),
        metrics="MIG, vp",
        beta="4.0 TO 1",
        size=64.0,
    )
    clean = {"model": "beta_vae", "steps": 100_000, "lr": 0.001, "centre": False, "seed": 2}
    assert typed == Config(**clean, metrics="vp,mig", beta="4 to 1", size=64)
    assert isinstance(typed.steps, int)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"dataset": "dsprite"}, "Did you mean 'dsprites'"),
        ({"model": "cascade_pv"}, "Did you mean 'cascade_vp'"),
        ({"budget": "fast"}, "Choose from: smoke, quick, medium, paper"),
        ({"step": 5}, "Unknown parameter 'step'. Did you mean 'steps'"),
        ({"metrics": "vp,factor"}, "Did you mean 'factorvae'"),
        ({"device": "cude"}, "Did you mean 'cuda'"),
        (
            {"steps": 0},
            "steps must be a whole number of at least 1 and at most 1,000,000,000, not 0",
        ),
        ({"steps": "20.000"}, "may be 20 or 20000"),
        ({"dataset": " "}, "dataset is empty"),
        ({"dataset": "celeba", "source": "rendered"}, "Choose from: auto, official"),
        ({"steps": 2.5}, "whole number"),
        ({"steps": True}, "whole number"),
        ({"seed": -1}, "seed must be"),
        ({"lr": 0}, "lr must be a number above 0"),
        ({"lr": "nan"}, "lr must be"),
        ({"vp_weight": float("inf")}, "vp_weight must be"),
        ({"beta_low": "1 to 0"}, "Each value of beta_low"),
        ({"beta_low": "1,5"}, "Write one number, as 1.5"),
        ({"beta_low": [4, 1]}, "A list is a list of runs"),
        ({"model": "beta_vae", "beta_low": 4}, "not of beta_vae, whose settings are .* beta"),
        ({"size": 48}, "power of two"),
        ({"mirror": "maybe"}, "true or false"),
        ({"out": 7}, "-r instead of -p"),
        ({"model": "vpgan", "beta_low": 1}, "cascade_vp, not of vpgan"),
        ({"layers": "table13"}, "a setting of infogan, vpgan"),
        ({"model": "infogan", "vp_weight": 0}, "whose settings are .* info_weight"),
        ({"model": "vpgan_flat", "latent_split": "5,5"}, "in one layer"),
        ({"model": "vpgan", "latent_split": "2,2", "latent_dim": 5}, "adds up to 4"),
        ({"model": "vpgan", "latent_split": [1] * 9}, "9 groups"),
        ({"model": "vpgan", "latent_split": "2,0"}, "Each value of latent_split"),
        (
            {"model": "cascade_vp", "latent_dim": 2, "colour_latents": 2},
            "must be above colour_latents",
        ),
    ],
)
def test_a_mistake_gets_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        Config(**given).build((3, 32, 32))


@pytest.mark.parametrize(
    ("given", "split"),
    [
        ({"layers": "Table14"}, (10, 10, 5, 5)),
        ({"layers": "table14", "latent_dim": 12}, (4, 4, 2, 2)),
        ({"layers": "table14", "latent_dim": 1}, (1,)),
        ({"layers": "u8, m3:8, n8x2"}, (3,)),
        ({"latent_split": "5 + 5 + 3"}, (5, 5, 3)),
        ({"latent_split": 7}, (7,)),
    ],
)
def test_a_gans_latents_follow_whichever_setting_is_given(given, split):
    config = Config(model="vpgan", **given)
    assert (config.latent_split, config.latent_dim) == (split, sum(split))
    assert config.replace(seed=1).settings == config.settings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("3DShapes", "3dshapes"),
        ("3D Shapes ", "3dshapes"),
        ("dSprites", "dsprites"),
        ("CelebA", "celeba"),
        ("3D-Chairs", "3dchairs"),
        ("./celeba", "{}/celeba"),
        ("~/my photos/", "{}/home/my photos"),
        (2024, "{}/2024"),
    ],
)
def test_a_data_set_is_a_name_or_else_a_path(tmp_path, monkeypatch, typed, meant):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "2024").mkdir()
    assert Config(dataset=typed).dataset == meant.format(tmp_path)


def test_a_run_on_an_archive_is_named_after_it():
    cats, dogs = Config(dataset="cats/all.tar.gz"), Config(dataset="dogs/all.tar.gz")
    assert cats.stem == dogs.stem == "all-scene_vae-quick-0"
    assert cats.metrics == "vp"


def test_runs_go_to_the_same_place_from_inside_notebooks(tmp_path, monkeypatch):
    outside = runs_folder(), locate("mine")
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/train.ipynb").touch()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert (runs_folder(), locate("mine")) == outside


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("dataset", ["dsprites", "3dshapes", "celeba", "3dchairs", "~/photos"])
def test_every_recipe_is_whole_valid_and_survives_json(dataset, model, budget):
    config = Config(dataset=dataset, model=model, budget=budget)
    assert None not in config.definition().values()
    assert Config.from_record(json.loads(json.dumps(config.definition()))) == config


def test_the_notebook_shows_a_few_parameters_and_the_manual_has_all(root):
    cells = nbformat.read(root / "notebooks/train.ipynb", 4).cells
    (source,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))
    assert {*assigned(source)} < {*NAMES}
    assert len(assigned(source)) <= 10
    namespace = {}
    exec(source, namespace)
    assert Config.from_notebook(namespace) == Config()
    manual = (root / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}`" not in manual] == []


def test_each_params_file_named_after_a_model_is_an_experiment_of_the_paper(root):
    paths = [
        path for path in (root / "params").glob("*.yaml") if path.stem.split("-")[-1] in MODELS
    ]
    assert len(paths) == 14
    for path in paths:
        given = read_params(path)
        assert path.stem == f"{given['dataset']}-{given['model']}"
        assert Config(**given) == Config(**{name: given[name] for name in NAMES[:3]})
        assert given["budget"] == "paper"


def test_a_config_reads_flat_and_survives_copying():
    config = Config(model="infogan", steps=5)
    assert (config.steps, config.vp_weight, config.beta_low) == (5, None, None)
    assert Config(**json.loads(json.dumps(config.parameters()))) == config.replace() == config
    assert len({config, config.replace(), config.replace(steps=6)}) == 2
    with pytest.raises(AttributeError, match="no parameter 'step'"):
        config.step  # noqa: B018


@pytest.mark.parametrize("model", ["beta_vae", "factor_vae", "cascade_vp"])
def test_a_medium_vae_is_the_papers_on_a_tenth_of_its_schedule(model):
    medium, paper = (
        Config(dataset="dsprites", model=model, budget=b).settings for b in ("medium", "paper")
    )
    assert medium == paper | {"steps": paper["steps"] // 10, "precision": "auto"}


def test_the_medium_gans_share_all_but_their_regularizer_and_mirror_only_faces():
    gans = [
        Config(dataset="celeba", model=m, budget="medium")
        for m in ("infogan", "vpgan", "vpgan_flat")
    ]
    shared = {(c.size, c.latent_dim, c.steps, c.lr, c.critic_width, c.mirror) for c in gans}
    assert shared == {(64, 20, 24_000, 0.01, 0.5, True)}
    assert not Config(dataset="~/photos", model="vpgan", budget="medium").mirror
