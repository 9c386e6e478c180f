import json
from dataclasses import asdict
from pathlib import Path

import pytest

from vpnb import Config
from vpnb.score.protocols import PROTOCOLS


def write_record(values, protocol=None, failure=None, data=None, precision="float32", **parameters):
    """A run's record, in which every metric but those in `values` is missing."""
    config = Config(**{"dataset": "dsprites", "source": "rendered"} | parameters)
    folder = Path(f"records/{len([*Path().glob('records/*')])}")
    folder.mkdir(parents=True)
    about = {
        "format": 2,
        "precision": precision,
        "hardware": "a CPU, 2 threads",
        "failure": failure,
        "data": data or {},
    }
    (folder / "config.json").write_text(json.dumps(config.definition() | about))
    used = asdict(PROTOCOLS["quick"]) | (protocol or {})
    found = {
        name: {"value": value, "protocol": used if "vp" in name else {"name": "usual"}}
        for name, value in values.items()
    }
    (folder / "scores.json").write_text(json.dumps(found))
    return folder


@pytest.fixture
def record():
    return write_record
