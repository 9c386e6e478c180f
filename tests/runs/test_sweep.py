import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

import vpnb
from vpnb import InputError, compare, train
from vpnb.cli import main
from vpnb.runs.fit import fit
from vpnb.runs.folder import RunFolder
from vpnb.runs.grid import grid, typed
from vpnb.runs.identity import folder_for, new_record
from vpnb.runs.opening import open_data
from vpnb.runs.params_file import read_params
from vpnb.runs.sweep import RECORDS, sweep

SMALL = "dataset: dsprites\nbudget: smoke\nsize: 16\nmetrics: mig\nmodel: beta_vae\n"


def test_a_grid_has_each_combination_once():
    configs = grid({"model": ["beta_vae", "Beta-VAE", "cascade_vp"], "seed": "0, 1"})
    assert [(c.seed, c.model) for c in configs] == [
        (seed, model) for seed in (0, 1) for model in ("beta_vae", "cascade_vp")
    ]
    with pytest.raises(InputError, match="takes no `out`"):
        grid({"out": "here"})


def test_the_sweeps_in_params_are_valid(root):
    paths = [p for p in (root / "params").iterdir() if not p.name.startswith("figures")]
    sizes = {path.stem: len(grid(read_params(path))) for path in paths}
    assert [sizes[f"sweep-{name}"] for name in ("tables", "ratios", "medium")] == [30, 12, 9]


def folder(config):
    return folder_for(config, new_record(config, open_data(config)))


def test_a_run_that_diverges_goes_on_record_as_failed_and_is_not_tried_again(capfd):
    Path("s.yaml").write_text(SMALL + "lr: 1e30")
    for left in (1, 0):
        with pytest.raises(SystemExit, match="1"):
            main(["sweep", "s.yaml", "--record"])
        assert f"{left} of 1 runs are still to do" in capfd.readouterr().err
        assert "Training diverged" in compare(RECORDS).runs.failure[0]
        shutil.rmtree("runs")


def test_records_stand_in_only_if_asked_to_and_only_for_the_same_data(capfd):
    Path("s.yaml").write_text(SMALL)
    (config,) = grid(read_params("s.yaml"))
    run = train(config)
    main(["sweep", "s.yaml", "--record"])
    assert capfd.readouterr().out.splitlines()[1].endswith("finished before")
    shutil.rmtree(run.path)

    def remark(**options):
        return sweep([config], minutes=0, **options)[0].remark

    assert (remark(records=Path(RECORDS)), remark()) == ("on record", "not begun")
    path = Path(RECORDS, run.path.name, "config.json")
    path.write_text(path.read_text().replace('"rendered"', '"official"'))
    assert remark(records=Path(RECORDS)) == "not begun"


def test_a_record_is_not_replaced_by_one_with_fewer_metrics():
    def record(metrics):
        (config,) = grid(read_params("s.yaml") | {"metrics": metrics})
        run = train(config)
        sweep([config], records=Path(RECORDS))
        shutil.rmtree(run.path)
        return [*RunFolder(Path(RECORDS, run.path.name)).read("scores.json")]

    Path("s.yaml").write_text(SMALL)
    assert record("mig") == record("independence") == ["mig"]
    assert record("mig,independence") == ["mig", "independence"]


def test_a_run_in_another_precision_replaces_no_record(monkeypatch):
    Path("s.yaml").write_text(SMALL)
    for has_bfloat16 in (False, True):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda has=has_bfloat16: has)
        (config,) = grid(read_params("s.yaml") | {"precision": "auto", "device": "cpu"})
        run = train(config)
        sweep([config], records=Path(RECORDS))
        shutil.rmtree(run.path)
    assert compare(RECORDS).runs.precision.tolist() == ["bfloat16", "float32"]


@pytest.mark.parametrize("fault", ["raise ValueError('unlucky')", "os.kill(os.getpid(), 9)"])
def test_a_seed_that_fails_in_any_way_is_counted_until_it_is_mended(my_models, fault):
    crash = f"        if progress and os.path.exists('unlucky'):\n            {fault}\n"
    source = my_models.read_text().replace("        mean, log", crash + "        mean, log")
    my_models.write_text("import os\n" + source)
    Path("s.yaml").write_text(SMALL.replace("beta_vae", "my_models:MyVAE") + "seed: [0, 1]")
    first, second = grid(read_params("s.yaml"))
    train(first)
    Path("unlucky").touch()
    with pytest.raises(SystemExit, match="1"):
        main(["sweep", "s.yaml"])
    for frame in (pd.read_csv("runs/sweeps/s.csv"), compare().frame):
        assert frame[["seeds", "failed"]].to_numpy().tolist() == [[1, 1]]
    Path("unlucky").unlink()
    train(second)
    assert compare().frame[["seeds", "failed"]].to_numpy().tolist() == [[2, 0]]


def test_a_run_that_another_process_holds_fails_and_is_left_alone(capfd):
    Path("s.yaml").write_text(SMALL)
    held = folder(grid(read_params("s.yaml"))[0])
    with held.lock(), pytest.raises(SystemExit, match="1"):
        main(["sweep", "s.yaml"])
    assert "FAILED: InputError: Another process is writing" in capfd.readouterr().out
    assert held.record() is None


def test_a_stopped_sweep_finishes_a_slow_step_and_leaves_no_run_training(my_models):
    slow = (
        "        if progress:\n            open('slow', 'w').close()\n            time.sleep(2)\n"
    )
    source = my_models.read_text().replace("        mean, log", slow + "        mean, log")
    my_models.write_text("import time\n" + source)
    Path("s.yaml").write_text(SMALL.replace("beta_vae", "my_models:MyVAE"))
    with subprocess.Popen([sys.executable, "-m", "vpnb", "sweep", "s.yaml"]) as process:
        while process.poll() is None and not Path("slow").exists():
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
    stopped = folder(grid(read_params("s.yaml"))[0])
    with stopped.lock():
        assert (process.returncode, stopped.position()[0]) == (130, 2)


def test_a_sweep_whose_time_is_up_says_how_far_each_run_is(capfd):
    Path("s.yaml").write_text(SMALL + "steps: 1e6\nseed: [0, 1]")
    config = grid(read_params("s.yaml"))[0]
    with pytest.raises(KeyboardInterrupt):
        fit(config, open_data(config), lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(SystemExit, match="75"):
        main(["sweep", "s.yaml", "--minutes", "0.001", "--workers", "1", "--record"])
    first, second = capfd.readouterr().out.splitlines()[1:]
    assert first.endswith("stopped at step 201 of 1,000,000")
    assert second.endswith("not begun")
    assert not Path(RECORDS).exists()


def test_a_list_is_a_list_of_runs_for_any_parameter(my_models):
    Path("s.yaml").write_text(
        "model: [my_models:MyVAE, cascade_vp]\nbeta: [1, 2]\nvp_weight: [0.1, 1, 10]\n"
        "beta_low: [4 to 1, 2]\nmetrics: [vp, mig]"
    )
    configs = grid(read_params("s.yaml"))
    assert [(c.beta, c.vp_weight) for c in configs[:6]] == [
        (b, w) for b in (1, 2) for w in (0.1, 1, 10)
    ]
    assert [c.beta_low for c in configs[6:]] == ["4 to 1", 2] * 3
    assert {config.metrics for config in configs} == {"vp,mig"}
    assert [c.beta for c in grid({"model": "beta_vae", "beta": [1, 2, 4]})] == [1, 2, 4]
    gans = grid({"model": "vpgan", "layers": ["table13", "flat64"], "latent_split": [[5], [7]]})
    assert len(gans) == 4
    for text in ("0.1,1", "[0.1, 1]"):
        assert [c.vp_weight for c in grid({"vp_weight": typed("vp_weight", text)})] == [0.1, 1]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"vp_weight": "0,5"}, "vp_weight must be a number"),
        ({"model": "cascade_vae", "vp_noise": [0.1, 0.3]}, "vp_noise 0.3 would change no run"),
        ({"model": "beta_vae", "beta_high": [1, 2]}, "not of beta_vae"),
        ({"vp_pairs": [32, 64]}, "vp_pairs 64 would change no run"),
        ({"seed": []}, "empty list"),
        ({"model": "vpgan", "latent_split": [6, 4]}, r"For one run, write \[\[6, 4\]\]"),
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


def test_an_own_model_goes_from_a_sweep_to_a_table_and_changed_data_is_noticed(my_models, photos):
    Path("s.yaml").write_text(
        f"dataset: {photos()}\nmodel: my_models:MyVAE\nbudget: smoke\nsteps: 2\nbeta: [1, 2]"
    )
    train(grid(read_params("s.yaml"))[0])
    main(["sweep", "s.yaml"])
    latex = Path("runs/sweeps/s.tex").read_text()
    assert ("MyVAE & 1 & " in latex, "MyVAE & 2 & " in latex) == (True, True)
    assert Path("runs/sweeps/s.png").exists()
    Path("photos/000.png").unlink()
    assert [own.remark for own in sweep(grid(read_params("s.yaml")), minutes=0)] == [
        "not begun"
    ] * 2
    with pytest.raises(SystemExit, match="-p beta is given twice"):
        main(["sweep", "s.yaml", "-p", "beta", "1", "-p", "beta", "2"])


def test_a_method_with_two_optimizers_and_an_average_joins_the_leaderboards_sweep(root):
    shutil.copy(root / "examples/my_models.py", "mine.py")
    small = "model mine:AdversarialAE, dataset dsprites, budget smoke, seed 0, steps 4, size 8"
    changes = [word for pair in small.split(", ") for word in ["-p", *pair.split()]]
    main(["sweep", str(root / "params/leaderboard.yaml"), *changes, "-p", "metrics", "mig"])
    assert "AdversarialAE" in Path("runs/sweeps/leaderboard.tex").read_text()
    run = vpnb.load_run(next(Path("runs").glob("dsprites-*")), model="mine:AdversarialAE")
    assert (run.latent_dim, run.config.width) == (10, vpnb.Config(model="qlae").width)
