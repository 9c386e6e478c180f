import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

from vpnb import load_dataset
from vpnb.data.catalog import CATALOG

LAYOUTS = {
    "3dshapes": ((64, 64, 3), (15_000, 4, 4, 1), 256),
    "dsprites": ((64, 64), (23_040, 2, 4), 2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_full_size_file_is_unpacked_in_little_memory(name, tmp_path, monkeypatch):
    """Needs 6 GB of disk. Each block of the file is blank but for a random first and last image."""
    entry, (shape, chunks, levels) = CATALOG[name], LAYOUTS[name]
    sizes, rng, marked = tuple(entry.factors.values()), np.random.default_rng(0), {}
    with h5py.File(tmp_path / entry.files[0], "w") as file:
        labels = file[entry.label_keys[0]] = np.indices(sizes).reshape(len(sizes), -1).T
        images = file.create_dataset(
            entry.image_key, (len(labels), *shape), np.uint8, chunks=chunks, compression=1
        )
        for start in range(0, len(labels), chunks[0]):
            block = np.zeros((chunks[0], *shape), np.uint8)
            block[[0, -1]] = ends = rng.integers(levels, size=(2, *shape))
            marked[start], marked[start + chunks[0] - 1] = ends
            images[start : start + chunks[0]] = block
    monkeypatch.setenv("VPNB_DATA", str(tmp_path))

    process = subprocess.Popen([sys.executable, "-c", f"import vpnb; vpnb.load_dataset('{name}')"])
    _, status, usage = os.wait4(process.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{name}: peak memory {peak / 1e9:.2f} GB")
    assert status == 0
    assert peak < 1.5e9

    read = load_dataset(name).images(list(marked)).permute(0, 2, 3, 1).reshape(-1, *shape)
    assert np.allclose((levels - 1) * read, list(marked.values()), atol=1e-3)
    next((tmp_path / "cache").glob("*.rows")).unlink()
