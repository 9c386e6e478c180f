"""The real papermill command, on the real notebook."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import click
import nbformat
import pytest
from papermill.cli import papermill

from vpnb import launch, load_run, write_pairs
from vpnb.runs.folder import RunFolder

COMMAND = [str(Path(sys.executable).with_name("papermill")), "notebooks/train.ipynb"]
SMOKE = ["-p", "dataset", "dsprites", "-p", "budget", "smoke"]


@pytest.fixture(autouse=True)
def source(root, tmp_path, monkeypatch):
    """A copy of the notebook, which every test must leave as it was."""
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)  # ipykernel behaves otherwise with it
    (tmp_path / "notebooks").mkdir()
    path = Path(shutil.copy(root / "notebooks/train.ipynb", tmp_path / "notebooks"))
    yield path
    assert path.read_bytes() == (root / "notebooks/train.ipynb").read_bytes()


def piped(*command):
    return subprocess.run(command, input="", capture_output=True, text=True, timeout=600)


def in_terminal(*command):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
    return process.wait(), screen.decode()


def test_the_main_command_works_in_a_terminal(tmp_path):
    code, screen = in_terminal(*COMMAND, *SMOKE)
    assert code == 0, screen
    assert "30/30 [" in screen
    assert "FactorVAE score" in screen
    assert (tmp_path / "runs/dsprites-scene_vae-smoke-0/traversals.gif").exists()
    (executed,) = (path.read_text("utf-8") for path in (tmp_path / "runs/notebooks").iterdir())
    assert executed.count('"image/png"') == 5
    assert "step/s" not in executed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "vp-weight", "5"], "Did you mean 'vp_weight'"),
        (["-p", "stpes", "5"], "Did you mean 'steps'"),
    ],
)
def test_a_mistake_ends_with_its_cause_and_makes_no_run(tmp_path, arguments, cause):
    done = piped(*COMMAND, *arguments)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["notebooks"]


def test_a_signal_to_papermill_saves_a_checkpoint(tmp_path):
    """SIGTERM is turned into Ctrl-C, so this tests both."""
    endless = ["-p", "steps", "20000", "-p", "checkpoint_seconds", "1000", "-p", "out", "run"]
    with subprocess.Popen(
        [*COMMAND, *SMOKE, *endless], stderr=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith("Training:") for line in process.stderr)
        time.sleep(0.5)
        process.send_signal(signal.SIGTERM)
        said = process.communicate(timeout=120)[1]
    assert "The same command resumes" in said
    assert "Traceback" not in said
    assert process.returncode != 0
    assert 0 < RunFolder(tmp_path / "run").position()[0] < 20_000


@pytest.mark.draws
def test_an_own_model_takes_its_keywords_and_a_distance_ends_well(my_models, monkeypatch, execute):
    from transformers import Dinov2Config, Dinov2Model

    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    Dinov2Model(Dinov2Config(**shape)).save_pretrained("untrained")
    monkeypatch.setenv("VPNB_DINOV2", "untrained")
    given = {"model": "my_models:MyVAE", "beta": 2, "vp_weight": 1, "metrics": "vp,fd_dinov2"}
    run = execute("train", dataset="dsprites", budget="smoke", size=8, **given).run
    assert (run.model.beta, [*run.scores]) == (2, ["vp", "fd_dinov2"])


def test_a_gan_trains_on_own_photos_from_a_params_file_as_typed(tmp_path, photos, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (photos() / "broken.jpg").write_text("no")
    typed = b"\xef\xbb\xbf model: VPGAN\r\nbudget: smoke \r\n  steps: 2e0\r\nsize: 8\r\n"
    Path("mine.yaml").write_bytes(typed + b"layers: U8 M2:8")
    done = piped(*COMMAND, "-p", "dataset", "~/photos", "-f", "mine.yaml")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert "Skipped 1 unreadable picture:\n  broken.jpg" in done.stderr
    assert "unknown parameter" not in done.stderr
    (run,) = map(load_run, Path("runs").glob("photos-vpgan-smoke-0-*"))
    assert (run.config.steps, [*run.scores]) == (2, ["vp"])


@pytest.mark.parametrize("kind", ["run", "pairs"])
def test_the_score_notebook_scores_a_folder(root, kind, execute, capfd):
    folder = root / "tests/fixtures/format-1"
    if kind == "pairs":
        folder = write_pairs(load_run(folder), "pairs", pairs=100)
    execute("score", folder=str(folder), protocol="smoke", eta="0.2,0.5", out="report")
    assert capfd.readouterr().err.count("Held out") == 2
    saved = json.loads(Path("report/score.json").read_text())
    assert [score["protocol"]["eta"] for score in saved] == [0.2, 0.5]


def test_an_output_path_is_respected_and_python_m_works(tmp_path):
    assert piped(*COMMAND, "mine.ipynb", "--prepare-only").returncode == 0
    assert (tmp_path / "mine.ipynb").exists()
    assert not (tmp_path / "runs").exists()
    assert (
        piped(sys.executable, "-m", "papermill", "--prepare-only", *SMOKE, COMMAND[1]).returncode
        == 0
    )
    assert len(list((tmp_path / "runs/notebooks").iterdir())) == 1


def test_a_stray_word_is_not_taken_for_the_output(tmp_path):
    assert "'mig' would be the output" in piped(*COMMAND, "-p", "metrics", "vp", "mig").stderr
    assert not (tmp_path / "mig").exists()


def test_a_strangers_notebook_is_left_alone(tmp_path):
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "other.ipynb")
    code, screen = in_terminal(COMMAND[0], "other.ipynb")
    assert code == 2
    assert "Missing argument 'OUTPUT_PATH'" in screen
    assert not (tmp_path / "runs").exists()


def test_another_program_that_imports_papermill_keeps_its_arguments():
    done = piped(sys.executable, "-c", "import sys, papermill; print(sys.argv[1:])", COMMAND[1])
    assert done.stdout.strip() == "['notebooks/train.ipynb']"


def test_we_know_each_option_of_papermill_that_takes_a_value():
    options = [p for p in papermill.params if isinstance(p, click.Option) and not p.is_flag]
    assert {" ".join(option.opts): option.nargs for option in options} == launch.OPTIONS
