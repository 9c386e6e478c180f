"""A class's fingerprint changes with all that it computes with, and with nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from vpnb.models.fingerprint import fingerprint
from vpnb.models.importing import import_class

HELPERS = "def near(x):\n    return x + 11\n\ndef far(x):\n    return x + 12\n\nSPARE = 13\n"
MODEL = """
import functools, logging, pandas, torch
import helpers

WIDTH, KINDS, UNUSED = 21, {"a", "b", "c"}, 22
TABLE = {"scale": torch.tensor([23.0]), "act": torch.nn.LeakyReLU(0.24)}
BETAS, SEEN = pandas.Series([31]), ["a"]
LOG = logging.getLogger("first")

@functools.cache
def layers(size=25):
    return [torch.nn.SiLU() for _ in range(size * WIDTH)]

def by_name(first, second):
    return first - second - 32

def scaler(factor):
    return lambda x: factor * x

scale = scaler(26)

class Block(torch.nn.Module):
    gain = 27

    @property
    def twice(self):
        return 28 * self.gain

class Base(torch.nn.Module):
    @staticmethod
    def prior():
        return 29

class Model(Base):
    rate = functools.partial(max, 30)

    @torch.no_grad()
    def generate(self, z):
        from helpers import far
        LOG.info(KINDS)
        SEEN.append(z.clamp(min=BETAS[0]) + globals()["by_name"](z, 1))
        return Block(), layers(), scale(helpers.near(far(z))), TABLE, Model
"""


@pytest.fixture(autouse=True)
def forgetful(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)  # edits within a second must show too
    yield
    for name in ("edited", "helpers"):
        sys.modules.pop(name, None)


def of(old="", new=""):
    for name, source in {"edited": MODEL, "helpers": HELPERS}.items():
        Path(f"{name}.py").write_text(source.replace(old, new))
    return fingerprint(import_class("edited:Model"))


@pytest.mark.parametrize("number", ["11", "12", "21", *map(str, range(23, 33))])
def test_it_changes_with_anything_that_the_class_reaches(number):
    assert of() != of(number, "99")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SiLU", "Tanh"),
        ("LeakyReLU", "ELU"),
        ("max", "min"),
        ("min=", "max="),
        ("first, second", "second, first"),
        ("no_grad", "enable_grad"),
    ],
)
def test_it_changes_with_the_names_that_it_uses(old, new):
    assert of() != of(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("13", "99"),
        ("22", "99"),
        ('["a"]', '["a", "b"]'),
        ('"first"', '"second"'),
        ("        return 29", '        """Documented."""\n\n        return (29)  # and commented'),
    ],
)
def test_it_does_not_change_with_comments_or_with_what_the_class_leaves_alone(old, new):
    assert of() == of(old, new)


def test_a_module_that_the_user_imported_first_is_imported_again_after_an_edit(monkeypatch):
    Path("edited.py").write_text(MODEL)
    Path("helpers.py").write_text(HELPERS)
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("edited")
    assert of() != of("12", "99")


def test_it_is_the_same_in_another_process():
    script = "import edited, vpnb.models.fingerprint as f; print(f.fingerprint(edited.Model))"
    here, environment = of(), os.environ | {"PYTHONHASHSEED": "7"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == (
        here.encode()
    )
