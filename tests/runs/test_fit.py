import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from vpnb import Config, InputError, load_run, train
from vpnb.errors import TrainingError
from vpnb.models.trainer import Trainer
from vpnb.runs.fit import fit
from vpnb.runs.folder import RunFolder
from vpnb.runs.opening import open_data


def weights(config):
    """Train without scoring or drawing, and return the file of weights."""
    return (fit(config, open_data(config)).path / "weights.safetensors").read_bytes()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupt(config, step):
    def watch(log, path):
        if log[-1]["step"] == step - 1:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fit(config, open_data(config), watch)


@pytest.mark.parametrize(
    "changes",
    [
        {"dataset": "dsprites"},
        {"vp_weight": 1},
        {"model": "cascade_vp"},
        {"model": "cascade_vp", "colour_latents": 2},
        {
            "model": "vpgan",
            "layers": "U8 M2:8 N8 U8 M2:8",
            "critic": "residual",
            "vp_view": "stack",
        },
        {"model": "infogan"},
    ],
)
def test_ctrl_c_saves_and_resuming_equals_not_stopping(tiny, tmp_path, changes):
    config, straight = tiny(**changes, decay_share=0.5), tmp_path / "straight"
    for step in (3, 8, 12):
        interrupt(config, step)
        assert RunFolder(Path(config.out)).position()[0] == step
    with pytest.raises(InputError, match="stopped at step 12 of 12"):
        load_run(Path(config.out))
    assert weights(config) == weights(config.replace(out=straight))
    states = [
        RunFolder(f).load_tensors("checkpoint.safetensors") for f in (Path(config.out), straight)
    ]
    torch.testing.assert_close(*states, rtol=0, atol=0)
    logs = [
        [row | {"seconds": 0} for row in RunFolder(f).log()] for f in (Path(config.out), straight)
    ]
    assert logs[0] == logs[1]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


DIE = """
import json, os, signal, sys, vpnb
from vpnb.runs.fit import fit
from vpnb.runs.opening import open_data

def watch(log, path):
    if log[-1]["step"] == 6:
        {action}

def cut_and_kill(descriptor):
    os.ftruncate(descriptor, 1000)
    os.kill(os.getpid(), signal.SIGKILL)

config = vpnb.Config(**json.loads(sys.argv[1]))
fit(config, open_data(config), watch)
"""


@pytest.mark.parametrize(
    ("action", "seconds", "number", "saved"),
    [
        ("os.kill(os.getpid(), signal.SIGTERM)", 1000, signal.SIGTERM, 7),
        ("os.fsync = cut_and_kill", 0, signal.SIGKILL, 5),
    ],
    ids=["SIGTERM", "SIGKILL in the middle of a write"],
)
def test_a_killed_run_resumes_to_the_same_weights(tiny, tmp_path, action, seconds, number, saved):
    config = tiny(checkpoint_seconds=seconds)
    done = subprocess.run(
        [sys.executable, "-c", DIE.format(action=action), json.dumps(config.parameters())]
    )
    assert done.returncode == -number
    assert RunFolder(Path(config.out)).position()[0] == saved
    assert weights(config) == weights(tiny(out=tmp_path / "straight"))
    assert not list(Path(config.out).glob("*.partial"))


@pytest.mark.parametrize(("writes", "saved"), [(0, 0), (1, 0), (6, 2), (7, 3), (25, 11)])
def test_a_full_disk_is_named_and_loses_nothing(tiny, tmp_path, monkeypatch, writes, saved):
    room = iter(range(writes))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    config = tiny(checkpoint_seconds=0)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(InputError, match="No space left on device"):
            weights(config)
    assert RunFolder(Path(config.out)).position()[0] == saved
    assert not list(Path(config.out).glob("*.partial"))
    assert weights(config) == weights(tiny(out=tmp_path / "straight"))


@pytest.mark.parametrize("when", ["before", "after"])
def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tiny, monkeypatch, when):
    healthy, steps = Trainer.step, itertools.count()

    def poisoned(self, images, iteration):
        step = next(steps)
        images = images * torch.nan if (when, step) == ("before", 8) else images
        figures = healthy(self, images, iteration)
        if (when, step) == ("after", 8):
            self.model.encoder[0].bias.data.fill_(torch.nan)
        return figures

    monkeypatch.setattr(Trainer, "step", poisoned)
    config = tiny(checkpoint_seconds=0)
    with pytest.raises(
        TrainingError, match=r"NaN or infinite by step 9\. The checkpoint of step 8"
    ):
        train(config)
    state = RunFolder(Path(config.out)).load_tensors("checkpoint.safetensors")
    assert all(tensor.isfinite().all() for tensor in state.values())
    assert not RunFolder(Path(config.out)).finished


def test_a_finished_run_is_reused_and_gains_only_what_it_lacks(tiny):
    before = contents(train(tiny(metrics="mig")).path)
    assert contents(train(tiny(metrics="mig", source="auto", checkpoint_seconds=5)).path) == before
    run = train(tiny(metrics="factorvae"))
    assert list(run.scores) == ["mig", "factorvae"]
    assert contents(run.path) | {"scores.json": b""} == before | {"scores.json": b""}


def test_more_steps_continue_a_run_whose_schedule_is_constant(tiny, tmp_path, capfd):
    short = train(tiny(model="beta_vae", steps=5, metrics="mig"))
    assert weights(tiny(model="beta_vae")) == weights(
        tiny(model="beta_vae", out=tmp_path / "straight")
    )
    assert "Resuming from step 5" in capfd.readouterr().err
    assert load_run(short.path).config.steps == 12
    assert short.scores == {}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lr": 0.5, "seed": 4}, r"seed: 0 there, 4 here\n  lr: \S+ there, 0.5 here"),
        ({"dataset": "3dshapes"}, "data: dsprites there, 3dshapes here"),
        ({"model": "vpgan"}, "model: scene_vae there, vpgan here"),
        ({"steps": 6}, "cannot be shortened"),
        ({"steps": 24}, "scales its schedule"),
    ],
)
def test_other_settings_are_refused_with_the_differences(tiny, changes, cause):
    weights(tiny())
    before = contents(Path(tiny().out))
    with pytest.raises(InputError, match=cause):
        train(tiny(**changes))
    assert contents(Path(tiny().out)) == before


def test_a_continuation_that_was_a_mistake_can_be_ended(tiny):
    weights(tiny(model="beta_vae", steps=4))
    interrupt(tiny(model="beta_vae", steps=100), step=6)
    assert train(tiny(model="beta_vae", steps=6)).config.steps == 6


def test_a_folder_whose_run_saved_nothing_takes_other_settings(tiny):
    with pytest.raises(TrainingError, match="Nothing was saved"):
        train(tiny(lr=1e30))
    assert "lr 0.003" in train(tiny(lr=0.003)).caption


def test_two_writers_never_share_a_folder(tiny):
    with RunFolder(Path(tiny().out)).lock(), pytest.raises(InputError, match="Another process"):
        train(tiny())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.json", '{"layers": 12}', "not written by vpnb"),
        ("config.json", '{"format": 99}', "Upgrade vpnb"),
        ("weights.safetensors", "precious", "but no config.json"),
    ],
)
def test_somebody_elses_folder_is_left_alone(tiny, name, text, cause):
    Path(tiny().out).mkdir()
    (Path(tiny().out) / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        train(tiny())
    assert contents(Path(tiny().out)) == {name: text.encode()}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"budget": "paper"}, "only if source is 'rendered'"),
        ({"source": "official"}, "VPNB_OFFLINE"),
        ({"device": "cuda:99"}, "torch finds only"),
    ],
)
def test_what_is_missing_is_refused_before_a_folder_is_made(tmp_path, given, cause):
    with pytest.raises(InputError, match=cause):
        train(Config(**given))
    assert not (tmp_path / "runs").exists()


def test_training_leaves_global_random_state_alone(tiny):
    state = torch.get_rng_state()
    train(tiny())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_an_unfinished_run_of_each_format_resumes(root, tmp_path, name):
    shutil.copytree(root / "tests/fixtures" / name, tmp_path / "run")
    (tmp_path / "run/weights.safetensors").unlink()
    record = RunFolder(tmp_path / "run").record()
    run = train(Config.from_record(record, out=tmp_path / "run", steps=record["steps"] + 2))
    assert run.hardware.startswith(record["hardware"])
    assert [row["step"] for row in run.folder.log()] == list(range(1, record["steps"] + 3))
