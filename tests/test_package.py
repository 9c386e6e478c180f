import subprocess
import sys

import pytest

import vpnb


def test_public_names_load_and_others_do_not():
    assert all(callable(getattr(vpnb, name)) for name in vpnb.__all__)
    assert issubclass(vpnb.InputError, ValueError)
    with pytest.raises(AttributeError):
        vpnb.nothing  # noqa: B018


def test_papermill_starts_without_torch():
    script = "import sys, papermill; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "vpnb.engine" in loaded
    assert "torch" not in loaded
