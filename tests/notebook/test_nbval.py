import subprocess
import sys

import nbformat
import pytest


@pytest.mark.parametrize(("stored", "code"), [("480,000", 0), ("480,001", 1)])
def test_nbval_fails_when_a_checked_result_changes(root, tmp_path, monkeypatch, stored, code):
    notebook = nbformat.read(root / "notebooks/train.ipynb", 4)
    tags = [cell.metadata.get("tags", []) for cell in notebook.cells]
    notebook.cells = notebook.cells[: tags.index(["nbval-check-output"]) + 1]
    (output,) = notebook.cells[-1].outputs
    output.text = output.text.replace("480,000", stored)
    nbformat.write(notebook, tmp_path / "train.ipynb")
    monkeypatch.setenv("VPNB_BUDGET", "smoke")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "train.ipynb"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stdout
    assert ("480,001" in done.stdout) == bool(code)


def test_committed_notebooks_are_executed_and_small(root):
    for path in (root / "notebooks").glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
        assert "widgets" not in notebook.metadata
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert "stderr" not in [output.get("name") for output in outputs]  # warnings name paths
        assert path.stat().st_size < 2**20


@pytest.mark.slow
def test_nbval_fails_when_the_model_does_not_learn(root, tmp_path, monkeypatch):
    notebook = nbformat.read(root / "notebooks/train.ipynb", 4)
    notebook.cells[2].source = (
        "import torch\ntorch.optim.Adam.step = lambda _: None\n" + notebook.cells[2].source
    )
    nbformat.write(notebook, tmp_path / "train.ipynb")
    monkeypatch.setenv("VPNB_BUDGET", "smoke")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "train.ipynb"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "closer: False" in done.stdout) == (1, True)
