import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vpnb import Config, InputError, train
from vpnb.cli import main
from vpnb.runs.folder import RunFolder
from vpnb.runs.grid import grid, typed
from vpnb.runs.params_file import read_params
from vpnb.runs.sweep import RECORDS
from vpnb.runs.train import fit, open_data
from vpnb.tables.records import read_runs

SMALL = "dataset: dsprites\nbudget: smoke\nsize: 16\nmetrics: mig\nmodel: beta_vae\n"


@pytest.fixture(autouse=True)
def project(root, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)  # ipykernel behaves otherwise with it
    Path("notebooks").mkdir()
    shutil.copy(root / "notebooks/train.ipynb", "notebooks")


def test_a_grid_has_each_combination_once_and_other_lists_are_values():
    configs = grid(
        {"model": ["beta_vae", "Beta-VAE", "cascade_vp"], "seed": "0, 1", "beta_low": [4, 1]}
    )
    assert [(c.seed, c.model) for c in configs] == [
        (seed, model) for seed in (0, 1) for model in ("beta_vae", "cascade_vp")
    ]
    assert {config.beta_low for config in configs} == {(4, 1)}
    with pytest.raises(InputError, match="takes no `out`"):
        grid({"out": "here"})


def test_the_sweeps_in_params_are_valid(root):
    paths = [p for p in (root / "params").iterdir() if not p.name.startswith("figures")]
    sizes = {path.stem: len(grid(read_params(path))) for path in paths}
    assert [sizes[f"sweep-{name}"] for name in ("tables", "ratios", "medium")] == [30, 12, 9]


def test_a_run_that_diverges_goes_on_record_as_failed():
    Path("s.yaml").write_text(SMALL + "lr: 1e30")
    with pytest.raises(SystemExit, match="1"):
        main(["sweep", "s.yaml", "--record"])
    assert [*read_runs(Path(RECORDS), Path("params")).failure] == ["diverged"]


def test_a_sweep_goes_past_a_failure_and_skips_what_is_done(capfd):
    Path("s.yaml").write_text(SMALL + "seed: [0, 1]")
    first, second = grid(read_params("s.yaml"))
    with RunFolder(first.folder).lock(), pytest.raises(SystemExit, match="1"):
        main(["sweep", "s.yaml", "--record"])
    rows = capfd.readouterr().out.splitlines()
    assert "FAILED: InputError: Another process is writing" in rows[1]
    assert rows[2].endswith("trained")

    shutil.rmtree("figures")
    main(["sweep", "s.yaml", "-p", "seed", "1", "--record"])
    assert capfd.readouterr().out.splitlines()[1].endswith("finished before")
    shutil.rmtree(second.folder)
    main(["sweep", "s.yaml", "-p", "seed", "1"])
    assert capfd.readouterr().out.splitlines()[1].split() == [*rows[2].split()[:2], "on", "record"]


def test_a_stopped_sweep_leaves_a_checkpoint_for_the_next():
    Path("s.yaml").write_text(SMALL + "steps: 1e6\ncheckpoint_seconds: 1000")
    config, steps = Config(**read_params("s.yaml")), [0]
    log = Path(f"runs/sweeps/{config.folder.name}.log")
    for _ in range(2):
        log.unlink(missing_ok=True)
        with subprocess.Popen([sys.executable, "-m", "vpnb", "sweep", "s.yaml"]) as sweep:
            while sweep.poll() is None and not (log.exists() and b"Training:" in log.read_bytes()):
                time.sleep(0.1)
            time.sleep(0.5)
            sweep.send_signal(signal.SIGTERM)
        assert sweep.returncode == 130
        steps.append(RunFolder(config.folder).position()[0])
    assert 0 < steps[1] < steps[2]
    assert f"Resuming from step {steps[1]:,}" in log.read_text()


def test_a_sweep_whose_time_is_up_says_how_far_each_run_is(capfd):
    Path("s.yaml").write_text(SMALL + "steps: 1e6\nseed: [0, 1]")
    config = grid(read_params("s.yaml"))[0]
    with pytest.raises(KeyboardInterrupt):
        fit(config, open_data(config), lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(SystemExit, match="75"):
        main(["sweep", "s.yaml", "--minutes", "0.001", "--workers", "1", "--record"])
    first, second = capfd.readouterr().out.splitlines()[1:]
    assert first.endswith("stopped at step 201 of 1,000,000")
    assert second.endswith("not begun")
    assert not Path(RECORDS).exists()


def test_any_parameter_may_be_a_list_and_lists_of_lists_sweep_those_that_take_one(my_models):
    Path("s.yaml").write_text(
        "model: [my_models:MyVAE, cascade_vp]\nbeta: [1, 2]\nvp_weight: [0.1, 1, 10]\n"
        "beta_low: [[4, 1], [2]]\nmetrics: [vp, mig]"
    )
    configs = grid(read_params("s.yaml"))
    assert [(c.beta, c.vp_weight) for c in configs[:6]] == [
        (b, w) for b in (1, 2) for w in (0.1, 1, 10)
    ]
    assert [c.beta_low for c in configs[6:]] == [(4, 1), 2] * 3
    assert {config.metrics for config in configs} == {"vp,mig"}
    for text in ("0.1,1", "[0.1, 1]"):
        assert [c.vp_weight for c in grid({"vp_weight": typed("vp_weight", text)})] == [0.1, 1]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"vp_weight": "0,5"}, "vp_weight must be a number"),
        ({"bta": [1, 2]}, "Unknown parameter 'bta'"),
        ({"r1_weight": [1, 2]}, "not of cascade_vp"),
        ({"device": ["cpu", "cuda"]}, "would share a folder"),
        ({"seed": [*range(200)], "lr": [*range(1, 200)]}, "the limit is 10,000"),
    ],
)
def test_a_mistaken_grid_gets_its_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        grid(given)


def test_a_path_with_a_comma_is_one_path(photos):
    cats, both = photos(1, "cats"), photos(1, "cats, dogs")
    assert [c.dataset for c in grid({"dataset": "cats, dogs"})] == [str(both)]
    assert [c.dataset for c in grid({"dataset": "dsprites,./cats"})] == ["dsprites", str(cats)]


def test_an_own_model_goes_from_a_sweep_to_a_table_and_changed_data_is_noticed(
    my_models, photos, capfd
):
    Path("s.yaml").write_text(
        f"dataset: {photos()}\nmodel: my_models:MyVAE\nbudget: smoke\nsteps: 2\nbeta: [1, 2]"
    )
    train(grid(read_params("s.yaml"))[0])
    main(["sweep", "s.yaml"])
    latex = Path("runs/sweeps/s.tex").read_text()
    assert ("MyVAE & 1 & " in latex, "MyVAE & 2 & " in latex) == (True, True)
    assert Path("runs/sweeps/s.png").exists()
    Path("photos/000.png").unlink()
    with pytest.raises(SystemExit, match="1"):
        main(["sweep", "s.yaml", "-p", "beta", "1"])
    assert "The data has changed" in capfd.readouterr().out
