from pathlib import Path

import pytest

from vpnb import Config, InputError
from vpnb.runs.params_file import read_params

PLAIN = "# Café\nmodel: Beta-VAE\nlr: 1e-3\nseed: 010\ncentre: no\nbeta: 4 to 1\nout: é\n"


def read(content):
    Path("p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_params("p.yaml")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "  \r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("lr", "  lr").replace("seed: ", "\tseed :\t"),
        "---\n" + PLAIN.replace(" [4, 1]", "\n  - 4\n  - 1  # the last") + "steps: null",
    ],
)
def test_a_file_means_the_same_however_it_was_typed(content):
    meant = Config(model="beta_vae", lr=0.001, seed=10, centre=False, beta="4 to 1", out="é")
    assert Config(**read(content)) == meant


@pytest.mark.parametrize("path", ["~/Anna’s photos", "~/photos2024年", "9\u202fAM €", "~"])
def test_a_path_is_kept_as_it_is(path):
    assert read(f"dataset: {path}\t# mine\nmodel: vpgan")["dataset"] == path


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("seed: 1\nseed: 2", "line 2: seed is given twice"),
        ("steps:\nseed: 1", "line 1: steps has no value"),
        ("out: a\nseed 1", "(?s)line 2.*name: value"),
        ("```yaml\nseed: 1\n```", "(?s)line 1.*name: value"),
        ("seed: 1\nout: 'a", "line 2"),
        ("seed = 1", "line 1.*name: value"),
        ("- seed", "name: value"),
        ("seed: {a: 1}", "a word, a number or a list"),
    ],
)
def test_a_mistake_gets_its_line(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_no_break_space_is_a_space(tmp_path):
    (path := tmp_path / "p.yaml").write_text("seed:\N{NBSP}1\nsteps: 2", encoding="utf-8")
    assert read_params(path) == {"seed": "1", "steps": "2"}
