import json
import os
import re
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from PIL import Image

import vpnb
from vpnb.data.catalog import CATALOG

if find_spec("hypothesis"):  # which a bare GPU image lacks, and test_cuda.py does without
    from hypothesis import settings

    settings.register_profile(
        "few", derandomize=True, deadline=None, max_examples=25, database=None
    )
    settings.load_profile("few")
# A shell starts background jobs with Ctrl-C ignored, and the tests that send it need it back.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test downloads a data set, or touches the user's cache, data or runs."""
    monkeypatch.setenv("VPNB_OFFLINE", "1")
    monkeypatch.setenv("VPNB_CACHE", str(tmp_path / "cache"))
    for name in ("VPNB_DATA", "VPNB_BUDGET", "VPNB_RUNS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def undrawn(request, monkeypatch):
    """Drawing takes most of a tiny run's time, so only the tests marked `draws` do it."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(
            "vpnb.runs.train.draw", lambda run, _: (run.path / "traversals.gif").touch()
        )


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def execute(root):
    """Runs a notebook's cells in this process, which spares a kernel, and returns its variables."""

    def run(name, only="", **parameters):
        variables = {}
        with matplotlib.rc_context():
            for cell in json.loads((root / f"notebooks/{name}.ipynb").read_bytes())["cells"]:
                if cell["cell_type"] == "code" and re.search(
                    only, source := "".join(cell["source"])
                ):
                    exec(source, variables)
                    if "parameters" in cell["metadata"].get("tags", []):
                        variables |= parameters
        return SimpleNamespace(**variables)

    return run


@pytest.fixture
def reference():
    """Opens frames of the official files, which the project may not hold."""

    def load(name):
        path = Path(os.environ.get("VPNB_REFERENCE", "")) / name
        if not path.is_file():
            pytest.skip(f"VPNB_REFERENCE does not name a folder with {name}")
        return dict(np.load(path))

    return load


@pytest.fixture
def photos(tmp_path):
    """Makes a folder of small pictures, each of one colour, whose red is its number."""

    def make(count=20, name="photos"):
        (folder := tmp_path / name).mkdir(parents=True)
        for i in range(count):
            Image.new("RGB", (16, 16), (i % 256, 100, 200)).save(folder / f"{i:03}.png")
        return folder

    return make


@pytest.fixture
def celeba(tmp_path, monkeypatch):
    """Makes a tree with CelebA's structure in VPNB_DATA. Only the paper's crop is not magenta."""

    def make(images="celeba/img_align_celeba", tables="celeba", csv=False, suffix="png", count=6):
        monkeypatch.setenv("VPNB_DATA", str(data := tmp_path / "data"))
        (data / images).mkdir(parents=True)
        names = [f"{i + 1:06}" for i in range(count)]
        for i, name in enumerate(names):
            face = Image.new("RGB", (178, 218), "magenta")
            face.paste((10 * i % 250, 100, 50), (25, 57, 153, 185))
            face.save(data / images / f"{name}.{suffix}", quality=100, subsampling=0)
        attributes = ["Bangs", "Male", "Smiling", "Blond_Hair", "Black_Hair", "Heavy_Makeup"]
        points = ["lefteye", "righteye", "nose", "leftmouth", "rightmouth"]
        contents = {
            "list_attr_celeba": (attributes, lambda i: [2 * (i >> k & 1) - 1 for k in range(6)]),
            "list_landmarks_align_celeba": (
                [f"{point}_{axis}" for point in points for axis in "xy"],
                lambda i: [69, 111, 109, 111, 89 + i % 9, 135 - i % 4, 72, 151, 106, 151],
            ),
        }
        for stem, (titles, row) in contents.items() if tables else []:
            (data / tables).mkdir(exist_ok=True)
            lines = [["image_id", *titles]] if csv else [[count], [*titles, ""]]
            lines += [[f"{name}.jpg", *row(i)] for i, name in enumerate(names)]
            text = "".join(("," if csv else "  ").join(map(str, line)) + "\r\n" for line in lines)
            (data / tables / f"{stem}.{'csv' if csv else 'txt'}").write_text(text)
        return data

    return make


@pytest.fixture
def tiny(tmp_path):
    """Makes the config of a run that trains in a fraction of a second."""

    def make(**changes):
        small = {"dataset": "dsprites", "budget": "smoke", "size": 16}
        small |= {"source": "rendered"} if changes.get("dataset", "dsprites") in CATALOG else {}
        short = {"steps": 12, "batch_size": 4, "width": 0.125, "metrics": "none", "device": "cpu"}
        return vpnb.Config(**small | short | {"out": tmp_path / "run"} | changes)

    return make


MY_MODELS = """import torch
from torch import nn


class MyVAE(nn.Module):
    def __init__(self, image_shape, latent_dim=3, beta=4.0):
        super().__init__()
        self.latent_dim, self.beta, self.shape = latent_dim, beta, image_shape
        pixels = torch.Size(image_shape).numel()
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(pixels, 2 * latent_dim))
        self.decoder, self.spare = nn.Linear(latent_dim, pixels), nn.Linear(1, 1)

    def loss(self, images, progress):
        mean, log_variance = self.encoder(images).chunk(2, dim=1)
        z = mean + (log_variance / 2).tanh().exp() * torch.randn_like(mean)
        kl = mean.square().sum(1) / 2
        error = (self.generate(z) - images).square().sum((1, 2, 3))
        return {"loss": (error + self.beta * kl).mean(), "kl": kl.mean(), "done": progress}

    def generate(self, z):
        return self.decoder(z).sigmoid().view(-1, *self.shape)

    def encode(self, images):
        return self.encoder(images)[:, : self.latent_dim]
"""


@pytest.fixture
def my_models(tmp_path, monkeypatch):
    """A user's file in the working folder, with a model that uses the global random numbers."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # tests edit it within the same second
    (path := tmp_path / "my_models.py").write_text(MY_MODELS)
    yield path
    sys.modules.pop("my_models", None)
