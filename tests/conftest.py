import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import vpnb

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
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


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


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
def tiny(tmp_path):
    """Makes the config of a run that trains in a fraction of a second."""

    def make(**changes):
        small = {"dataset": "dsprites", "budget": "smoke", "source": "rendered", "size": 16}
        short = {"steps": 12, "batch_size": 4, "width": 0.125, "metrics": "none", "device": "cpu"}
        return vpnb.Config(**small | short | {"out": tmp_path / "run"} | changes)

    return make
