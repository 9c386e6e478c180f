import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vpnb import Config, InputError
from vpnb.cli import main
from vpnb.runs.folder import RunFolder
from vpnb.runs.params_file import read_params
from vpnb.runs.sweep import RECORDS, grid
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
    assert [sizes[f"sweep-{name}"] for name in ("tables", "ratios", "baselines")] == [30, 12, 6]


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
    assert capfd.readouterr().out.endswith("finished before\n")
    shutil.rmtree(second.folder)
    main(["sweep", "s.yaml", "-p", "seed", "1"])
    assert capfd.readouterr().out.split()[-4:] == [*rows[2].split()[:2], "on", "record"]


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
