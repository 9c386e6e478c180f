import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.test_docs import dead_links
from vpnb.cli import main
from vpnb.cli.init import project_files


def test_init_replaces_nothing_and_names_what_differs(root, capsys):
    Path("a b/notebooks").mkdir(parents=True)
    Path("a b/notebooks/train.ipynb").write_text("mine")
    Path("a b/notebooks/score.ipynb").symlink_to("nowhere")
    for _ in range(2):
        main(["init", "a b"])
        assert capsys.readouterr().out.count("differs") == 2
    assert Path("a b/notebooks/train.ipynb").read_text() == "mine"
    assert Path("a b/notebooks/score.ipynb").is_symlink()
    name = "examples/3dshapes-vpgan/weights.safetensors"
    assert Path("a b", name).read_bytes() == (root / name).read_bytes()


def test_init_on_a_file_says_so():
    Path("taken").touch()
    with pytest.raises(SystemExit, match="Cannot write taken"):
        main(["init", "taken"])


def test_the_wheel_lays_out_a_project_whose_links_and_commands_work(root, tmp_path, monkeypatch):
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    assert {path.name.split("-")[0] for path in Path("site").iterdir()} == {"vpnb"}
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    subprocess.run([sys.executable, "-m", "vpnb", "init", "work"], check=True)
    laid_out = {path.relative_to("work") for path in Path("work").rglob("*") if path.is_file()}
    assert laid_out == {*project_files()}

    for page in [*Path("work").rglob("*.md"), *Path("work").rglob("*.ipynb")]:
        assert dead_links(page) == []
        text = page.read_text(encoding="utf-8")
        assert not re.search(r"(`|^ *|\" +)make [a-z]+", text, re.MULTILINE), page
        for path in re.findall(r"\b(?:params|notebooks|examples|tools|tests)/[\w./-]+\w", text):
            assert Path("work", path).exists(), f"{page}: {path}"
