"""What commit 8462ffd released keeps working: its notebooks, folder names and weights."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from vpnb import Config

RELEASE = "8462ffd"
RELEASED = Path(__file__).parent / "fixtures/released"
# Later settings, with the value that means what the release did.
ADDED_SINCE = {"mirror": False, "precision": "float32"}
MODELS = "beta_vae factor_vae beta_tcvae cascade_vae cascade_vp infogan vpgan vpgan_flat"
TRAIN = f"""
import vpnb
from vpnb.pipeline import fit, open_data

for dataset in ("3dshapes", "dsprites"):
    for model in {MODELS.split()}:
        config = vpnb.Config(dataset=dataset, model=model, budget="smoke")
        fit(config, open_data(config))
"""
# One process runs the cells of all the notebooks, since starting a kernel costs more than they do.
CELLS = """
import json, sys
for path in sys.argv[1:]:
    namespace = {}
    for cell in json.load(open(path, encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
"""


def test_the_same_parameters_give_the_same_folder_and_settings():
    for given, folder, digest in json.loads((RELEASED / "folders.json").read_text()):
        config = Config(**given)
        settings = dict(config.settings().items() - ADDED_SINCE.items())
        text = json.dumps(settings, sort_keys=True)
        assert config.folder.name == folder
        assert hashlib.sha256(text.encode()).hexdigest()[:10] == digest, given


@pytest.mark.parametrize(
    "names",
    [
        "train figures score tables explore",
        pytest.param("method benchmark", marks=pytest.mark.slow),
    ],
)
def test_the_notebooks_that_users_copied_still_run(root, names, monkeypatch):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    for part in ("examples", "params", "figures/tables/records"):
        shutil.copytree(root / part, part)
    monkeypatch.setenv("VPNB_BUDGET", "smoke")
    paths = [f"notebooks/{name}.ipynb" for name in names.split()]
    done = subprocess.run([sys.executable, "-c", CELLS, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_smoke_run_of_each_model_ends_with_the_weights_of_the_release(root):
    packed = subprocess.run(["git", "-C", root, "archive", RELEASE, "vpnb"], capture_output=True)
    if packed.returncode:
        pytest.skip(f"this checkout does not have commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall("release", filter="data")
    for name, code in {"then": Path("release").absolute(), "now": root}.items():
        environment = os.environ | {"VPNB_RUNS": name, "PYTHONPATH": str(code)}
        subprocess.run([sys.executable, "-c", TRAIN], env=environment, check=True)
    files = [*Path("then").glob("*/*.safetensors")]
    assert len(files) == 32
    for path in files:
        now = Path("now") / path.relative_to("then")
        torch.testing.assert_close(load_file(now), load_file(path), rtol=0, atol=0)
