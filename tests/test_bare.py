"""A bare GPU image has torch and the scientific packages, but no Jupyter, network or vpnb."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MISSING = """
IPython ipykernel ipywidgets jupyter_client nbclient nbformat nbval papermill traitlets
bs4 cloudpickle hypothesis platformdirs pooch pydantic requests submitit xdist
"""


@pytest.fixture
def bare(root, tmp_path):
    """Runs Python in the checkout, where it and its children find none of those packages."""
    blocking = f"import sys\nsys.modules.update(dict.fromkeys({MISSING.split()}))"
    (tmp_path / "sitecustomize.py").write_text(blocking)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "VPNB_RUNS": str(tmp_path / "runs")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "VPNB_CACHE": ""}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def run(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)

    return run


def test_a_sweep_trains_scores_and_makes_its_table(bare, tmp_path):
    Path("s.yaml").write_text(
        "# β\ndataset: dsprites\nmodel: beta_vae\nbudget: smoke\nsize: 8\nsteps: 2", "utf-16"
    )
    done = bare("vpnb", "sweep", tmp_path / "s.yaml")
    assert done.returncode == 0, done.stderr
    assert "FactorVAE score" in Path("runs/sweeps/s.tex").read_text()


def test_the_gpu_command_stops_when_its_time_is_up(bare, tmp_path):
    assert bare("tools.reproduce", tmp_path / "out", "--smoke", "--minutes", 0).returncode == 75
    assert json.loads(Path("out/checks.json").read_text())["cuda-tests"]["state"] == "cut off"


@pytest.mark.slow
def test_one_command_does_the_checks_in_slices_and_keeps_each_result(bare, tmp_path):
    command = "tools.reproduce", tmp_path / "out", "--smoke"
    assert bare(*command, "--minutes", 0).returncode == 75
    done = bare(*command, "--checks-only")
    assert done.returncode == 0, done.stdout + done.stderr
    states = json.loads(Path("out/checks.json").read_text())
    assert {name: own["state"] for name, own in states.items()} == {
        "cuda-tests": "passed",
        "benchmark": "passed",
    }
    assert next(Path("out").glob("training-*.json")).stat().st_size

    done = bare(*command, "--minutes", 0)
    waiting = [line.split("-")[1] for line in done.stdout.splitlines() if "not begun" in line]
    assert (done.returncode, waiting) == (75, ["beta_vae", "cascade_vae", "cascade_vp"])


@pytest.mark.slow
def test_that_command_ends_well_with_a_record_of_every_run(bare, tmp_path):
    done = bare("tools.reproduce", tmp_path / "out", "--smoke", "--minutes", 60)
    assert done.returncode == 0, done.stdout + done.stderr
    records = {
        path.parent.name.split("-")[1]: path for path in Path("out/records").glob("*/s*.json")
    }
    assert {*records} == {"beta_vae", "cascade_vae", "cascade_vp", "infogan", "vpgan"}
    assert {"vp", "vp_0.9", "factorvae_paper"} < json.loads(records["beta_vae"].read_text()).keys()
    assert Path("out/table.csv").exists()
