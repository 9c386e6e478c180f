import subprocess
import sys

import pytest

import vpnb


def modules_after(code):
    script = f"import sys, vpnb\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_public_names_load_and_others_do_not():
    assert all(callable(getattr(vpnb, name)) for name in vpnb.__all__)
    assert issubclass(vpnb.InputError, ValueError)
    with pytest.raises(AttributeError):
        vpnb.nothing  # noqa: B018


def test_papermill_starts_without_torch():
    loaded = modules_after("import papermill")
    assert "vpnb.engine" in loaded
    assert "torch" not in loaded


def test_training_and_scoring_need_no_jupyter_package():
    loaded = modules_after("vpnb.train(vpnb.Config(dataset='dsprites', budget='smoke', steps=2))")
    assert not loaded & {
        "IPython",
        "ipywidgets",
        "papermill",
        "nbformat",
        "pooch",
        "h5py",
        "submitit",
    }
