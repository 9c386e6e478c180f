"""A user's own model gets all that ours get."""

import json
import signal
import sys
from dataclasses import replace
from pathlib import Path

import ipywidgets
import pytest
import torch

import vpnb
from vpnb import Config, InputError, load_run, train
from vpnb.cli import main
from vpnb.runs.train import fit, open_data


@pytest.fixture
def config(tmp_path):
    def make(model="my_models:MyVAE", **changes):
        small = {"dataset": "dsprites", "budget": "smoke", "size": 8, "steps": 6, "metrics": "none"}
        return Config(model=model, **small | changes)

    return make


def weights(run):
    return run.model.state_dict()


def test_it_is_trained_scored_drawn_and_explored(my_models, config, capsys):
    run = train(config(beta="2", vp_weight=1, metrics=None))
    assert run.path.name.startswith("dsprites-MyVAE-smoke-0-")
    assert (type(run.model).__name__, run.model.beta, [*run.scores]) == (
        "MyVAE",
        2,
        ["vp", "factorvae", "mig"],
    )
    assert {"loss", "kl", "vp"} < run.folder.log()[0].keys()
    assert {"traversals.gif", "samples.png", "reconstructions.png"} < {
        p.name for p in run.path.iterdir()
    }
    assert isinstance(vpnb.explore(run), ipywidgets.VBox)
    main(["score", str(run.path), "--model", "my_models:MyVAE", "--protocol", "smoke", "--json"])
    assert json.loads(capsys.readouterr().out)["value"] == run.scores["vp"]["value"]


def test_opening_a_run_never_imports_what_it_names(my_models, config):
    path, cls = train(config(metrics="mig")).path, sys.modules.pop("my_models").MyVAE
    with pytest.raises(InputError, match=r"never imports code.*model=MyModel"):
        load_run(path)
    assert vpnb.compare(path).frame.model.tolist() == ["my_models:MyVAE"]
    assert type(load_run(path, model=cls).model) is cls
    assert "my_models" not in sys.modules


@pytest.mark.parametrize("processes", [1, 2])
def test_resuming_a_class_from_a_cell_equals_not_stopping(my_models, config, processes):
    exec(my_models.read_text(), cell := {"__name__": "__main__"})
    stopped = config(cell["MyVAE"], vp_weight=1, processes=processes)
    with pytest.raises(KeyboardInterrupt):
        fit(
            stopped,
            open_data(stopped),
            lambda log: len(log) == 2 and signal.raise_signal(signal.SIGINT),
        )
    straight = replace(stopped, out="straight")
    resumed, straight = (fit(own, open_data(own)) for own in (stopped, straight))
    torch.testing.assert_close(weights(resumed), weights(straight), rtol=0, atol=0)


def test_vp_weight_reaches_the_generator_and_progress_the_loss(my_models, config):
    plain, with_vp = (train(config(vp_weight=weight)) for weight in (0, 100))
    assert not torch.equal(weights(plain)["decoder.weight"], weights(with_vp)["decoder.weight"])
    assert [row["done"] for row in plain.folder.log()] == pytest.approx(
        [i / 6 for i in range(6)], abs=1e-5
    )


def test_without_an_encoder_it_gets_what_needs_none(my_models, config):
    my_models.write_text(my_models.read_text().replace("def encode", "def other"))
    assert [*train(config(metrics=None)).scores] == ["vp"]
    with pytest.raises(InputError, match="mig needs an encoder"):
        train(config(metrics="mig"))


def test_a_run_is_not_reused_for_changed_code(my_models, config):
    path = train(config()).path
    for old, new in {
        "    def loss": "    # A comment.\n    def loss",
        "self.beta * kl": "kl",
    }.items():
        my_models.write_text(my_models.read_text().replace(old, new))
        del sys.modules["my_models"]
        if "comment" in new:
            assert train(config()).path == path
    with pytest.raises(InputError, match=r"code of MyVAE\.loss has changed"):
        train(config())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"bta": 2}, "Did you mean 'beta'"),
        ({"beta": "high"}, "beta must be a number"),
        ({"latent_dim": 2.5}, "latent_dim must be a whole number"),
        ({"beta_low": 2}, "not of my_models:MyVAE"),
        ({"model": "my_model:MyVAE"}, "no module my_model in the working folder"),
        ({"model": "my_models:MyVae"}, "Unknown class in my_models 'MyVae'.*MyVAE"),
        ({"model": "MyVAE"}, "named as module:Class"),
        ({"model": "pathlib:Path"}, "subclass of torch.nn.Module"),
    ],
)
def test_its_parameters_are_checked_like_ours(my_models, config, given, cause):
    with pytest.raises(InputError, match=cause):
        config(**given)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "import torch\n",
            "import torch, absent\n",
            "raised ModuleNotFoundError at my_models.py, line 1",
        ),
        ("def generate", "def draw", r"no method generate\(self, z\)"),
        ("self.latent_dim,", "self.size,", "must set self.latent_dim"),
        (
            ".view(-1, *self.shape)",
            "",
            r"MyVAE.loss, given images \(5, 1, 8, 8\), raised RuntimeError",
        ),
        (".sigmoid()", "", r"must return images in \[0, 1\]"),
        ("[:, : self.latent_dim]", "", r"encode must return a tensor \(5, 3\), not \(5, 6\)"),
        ("kl).mean()", "kl)", r"must return scalars, but 'loss' is \(5,\)"),
        ("kl).mean()", "kl).mean().item()", "has no gradient"),
        ("beta=4.0", "beta=4.0, lr=1", "keyword lr, a name that every run uses"),
    ],
)
def test_a_fault_is_named_before_a_folder_is_made(my_models, config, old, new, cause):
    my_models.write_text(my_models.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        train(config())
    assert not Path("runs").exists()


@pytest.mark.filterwarnings("ignore:The run in")
def test_one_that_blows_up_is_marked(my_models, config):
    assert train(config(lr=30, steps=2)).failure.startswith("diverged")
