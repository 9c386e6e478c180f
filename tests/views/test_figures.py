"""figures.ipynb: which latent each of the paper's figures shows."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from vpnb import Config, InputError, train
from vpnb.files import write_bytes
from vpnb.runs.params_file import read_params
from vpnb.views.traversals import Traversals

WITHOUT_EXAMPLE = "^(?!example =)"


def test_the_notebook_numbers_the_papers_figures_and_finds_the_chairs(
    execute, celeba, root, capfd, monkeypatch
):
    monkeypatch.setattr(
        Traversals, "save", lambda figure, path: write_bytes(path, figure.caption.encode())
    )
    home = celeba(count=64)
    for i in range(16):
        (folder := home / f"rendered_chairs/{i}/renders").mkdir(parents=True)
        shutil.copy(home / f"celeba/img_align_celeba/{i + 1:06}.png", folder)
    given = read_params(root / "params/figures-celeba.yaml") | {"only": WITHOUT_EXAMPLE}
    with pytest.raises(InputError, match="no run to draw"):
        execute("figures", **given)
    assert "-p model vpgan_flat -p dataset celeba -p budget paper" in capfd.readouterr().err

    train(Config(dataset="3dchairs", model="vpgan", budget="smoke", metrics="none"))
    for model in ("infogan", "vpgan_flat"):
        train(Config(dataset="celeba", model=model, budget="smoke", metrics="none"))
    changes = {"budget": "smoke", "choices": ["vpgan.smile = 3", "chairs.swivel=2"], "out": "out"}
    notebook = execute("figures", **given | changes)
    assert notebook.figures["vpgan"][-1][2].startswith("Chosen by looking. Latent 3 ")
    for kind in ("png", "pdf"):
        numbers = sorted(int(path.name[3:5]) for path in Path("out/celeba").glob(f"*.{kind}"))
        assert numbers == [*range(7, 32)]
        assert Path(f"out/3dchairs/VPGAN_hier_swivel.{kind}").exists()
    caption = Path("out/celeba/fig20_VPGAN_flat_makeup.pdf").read_text()
    assert caption.startswith("Figure 20. VPGAN-flat. The reader could not learn makeup")
    assert Path("out/celeba/VPGAN_hier_animations.gif").exists()

    effects = {"gender": [2, 0, 0.9, 0], "makeup": [1.5, 0.6, 0.2, 0], "lighting": [0, 3, 0, 0]}
    found = SimpleNamespace(effects=pd.DataFrame(effects), names={1: "lighting"}, live=[0, 1, 2])
    matched = notebook.match(found, ["gender", "makeup", "azimuth"], {})
    assert matched == {"gender": 0, "makeup": 2, "azimuth": None}
    assert notebook.match(found, ["gender", "makeup"], {"gender": 2})["makeup"] == 0
    with pytest.raises(InputError, match="no figure of smiles"):
        notebook.match(found, ["smile"], {"smiles": 1})

    effects = pd.DataFrame({"gender": [2.3, 0.7], "makeup": [2.5, 1.7]})
    found = SimpleNamespace(effects=effects, names={0: "gender"}, live=[0, 1])
    assert notebook.match(found, ["gender"], {}) == {"gender": 0}
    assert notebook.match(found, ["gender", "makeup"], {}) == {"gender": 0, "makeup": 1}


def test_the_example_faces_are_drawn_with_another_part_of_celeba(
    execute, celeba, root, monkeypatch
):
    monkeypatch.setattr(Traversals, "save", lambda figure, path: write_bytes(path, b""))
    shutil.copytree(root / "examples", "examples")
    celeba(count=64)
    given = read_params(root / "params/figures-celeba-medium.yaml") | {"only": WITHOUT_EXAMPLE}
    execute("figures", **given, budget="smoke", out="out")
    assert len([*Path("out/celeba").glob("fig*.png")]) == 25
