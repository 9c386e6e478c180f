import re
import subprocess
import sys

import nbformat
import pytest

import vpnb
from vpnb import notebook as helpers


def test_nbval_checks_a_result_in_every_notebook_which_uses_only_documented_names(root):
    reference = (root / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in helpers.__all__ if f"`{name}(" not in reference] == []
    for path in (root / "notebooks").glob("*.ipynb"):
        cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert any("nbval-check-output" in cell.metadata.get("tags", []) for cell in cells), path
        code = "\n".join(cell.source for cell in cells)
        assert {*re.findall(r"\bvpnb\.(\w+)", code)} <= {*vpnb.__all__, "notebook"}, path
        assert {*re.findall(r"\bnotebook\.(\w+)", code)} <= {*helpers.__all__}, path
        assert {*re.findall(r"from vpnb\S* import (.*)", code)} <= {"notebook", "Table"}, path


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
