import json
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image

from vpnb import InputError, load_dataset, load_run, train, vp_score
from vpnb.runs.train import announce


@pytest.fixture
def stored(root):
    return load_run(root / "tests/fixtures/format-1", device="cpu")


@pytest.mark.parametrize("model", ["beta_vae", "cascade_vp"])
@pytest.mark.draws
def test_a_run_folder_has_everything(tiny, model):
    run = train(tiny(model=model, metrics=None, source="auto"))
    record = json.loads((run.path / "config.json").read_text())
    assert (record["format"], record["source"]) == (3, "rendered")
    assert record["versions"]["torch"].startswith("2.")
    assert str(run.path.parent) not in json.dumps([record, run.scores])
    assert list(run.scores) == ["vp", "factorvae", "mig"]
    assert all(0 <= s["value"] <= 1 and s["protocol"]["name"] for s in run.scores.values())
    assert run.scores["vp"]["value"] == vp_score(load_run(run.path), protocol="smoke").value
    assert [row["step"] for row in run.folder.log()] == list(range(1, 13))
    assert "not the official data" in repr(run)
    for name in ("curves.png", "reconstructions.png", "traversals.png", "traversals.gif"):
        with Image.open(run.path / name) as picture:
            assert picture.width > 400


def test_format_1_opens_and_computes_what_it_did(stored, root):
    expected = json.loads((root / "tests/fixtures/format-1-outputs.json").read_text())
    codes = stored.encode(torch.linspace(0, 1, 3 * 8 * 8).view(1, 3, 8, 8))
    assert codes[0].tolist() == pytest.approx(expected["code"], abs=1e-4)
    assert stored.generate(codes)[0, :, 3, 5].tolist() == pytest.approx(expected["pixel"], abs=1e-4)
    assert list(stored.scores) == ["vp", "factorvae", "mig"]


@pytest.mark.parametrize("name", ["format-2", "format-3"])
def test_later_formats_open_and_compute_what_they_did(root, name):
    run = load_run(root / "tests/fixtures" / name)
    expected = json.loads((root / f"tests/fixtures/{name}-outputs.json").read_text())
    codes = run.encode(torch.linspace(0, 1, 8 * 8).view(1, 1, 8, 8))
    assert codes[0].tolist() == pytest.approx(expected["code"], abs=1e-4)
    assert run.generate(codes)[0, 0, 3].tolist() == pytest.approx(expected["row"], abs=1e-4)
    assert (run.config.beta, [*run.scores], run.names) == ("4 to 4", ["vp", "mig"], {1: "mine"})


def test_a_gan_of_format_1_opens_computes_what_it_did_and_resumes(root, tmp_path):
    run = load_run(shutil.copytree(root / "tests/fixtures/format-1-gan", tmp_path / "run"))
    expected = json.loads((root / "tests/fixtures/format-1-gan-outputs.json").read_text())
    codes = run.encode(torch.linspace(0, 1, 8 * 8).view(1, 1, 8, 8))
    assert codes[0].tolist() == pytest.approx(expected["code"], abs=1e-4)
    assert run.generate(codes)[0, 0, 3].tolist() == pytest.approx(expected["row"], abs=1e-4)
    longer = train(run.config.replace(steps=run.config.steps + 1, metrics="none"))
    assert len(longer.folder.log()) == run.config.steps + 1


def test_codes_go_with_or_without_their_category(stored):
    z = torch.randn(3, stored.latent_dim)
    drawn = [stored.generate(torch.cat([z, torch.full((3, 1), c)], 1)) for c in (0, 1)]
    assert torch.equal(stored.generate(z.double().numpy()), drawn[0])
    assert not torch.equal(*drawn)


def test_training_and_evaluation_see_the_same_tensor(stored):
    large, small = (
        load_dataset("3dshapes", size=s, source="rendered").images([5, 6]) for s in (64, 8)
    )
    assert torch.allclose(stored.encode(large), stored.encode(small), atol=1e-5)


def test_mistakes_are_named(stored, tmp_path):
    with pytest.raises(InputError, match="Codes must be"):
        stored.generate(torch.zeros(1, 40))
    with pytest.raises(InputError, match="a category from 0 to 2"):
        stored.generate(torch.full((1, stored.latent_dim + 1), 0.5))
    with pytest.raises(InputError, match=r"must lie in \[0, 1\], not \[255, 255\]"):
        stored.encode(torch.full((1, 3, 8, 8), 255))
    with pytest.raises(InputError, match="no run at"):
        load_run(tmp_path)
    shutil.copytree(stored.path, tmp_path / "copy")
    (tmp_path / "copy/weights.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        load_run(tmp_path / "copy")


def test_a_quick_run_on_a_gpu_suggests_the_papers_model(stored, capfd):
    announce(stored)
    assert "papermill" not in capfd.readouterr().err
    announce(
        replace(stored, config=stored.config.replace(budget="quick"), device=torch.device("cuda"))
    )
    assert "-p source rendered -p budget paper -p steps" in capfd.readouterr().err
