import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from PIL import Image

import vpnb
from benchmarks.generators import disc
from vpnb.cli import main


@pytest.fixture(autouse=True)
def pairs(isolated):
    return vpnb.write_pairs(lambda z: disc(z, 8), "pairs", 6, pairs=60)


@pytest.fixture
def score(capsys):
    def run(line):
        main(["score", *line.split(), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


def test_the_installed_command_prints_only_what_the_library_gives():
    command = [Path(sys.executable).with_name("vpnb"), "score", "pairs", "--protocol", "smoke"]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == asdict(vpnb.vp_score("pairs", protocol="smoke"))


def test_the_report_is_for_people_unless_json_is_asked_for(capsys):
    main(["score", "pairs", "--protocol", "smoke"])
    assert capsys.readouterr().out == f"{vpnb.vp_score('pairs', protocol='smoke')}\n"


def test_data_dir_brings_the_tools_defaults(score):
    protocol = score("--data_dir pairs --no_gpu")["protocol"]
    expected = {"view": "stack", "eta": 0.5, "epochs": 60, "lr": 0.01, "batch_size": 32}
    assert protocol.items() >= (expected | {"width": 1, "size": None, "repeats": 1}).items()


def test_the_tools_flags_keep_their_meanings(score):
    result = score(
        "--result_dir out/1 --data_dir pairs --in_channels 3 --out_dim 30 --lr 0.02 --workers 0 "
        "--batch_size 4 --epochs 2 --input_mode diff --test_ratio 0.9"
    )
    expected = {"view": "difference", "eta": 0.1, "epochs": 2, "lr": 0.02, "batch_size": 4}
    assert result["protocol"].items() >= expected.items()
    assert json.loads(Path("out/1/score.json").read_text()) == result
    with Image.open("out/1/confusion.png") as plot:
        assert plot.width > 300


def test_several_etas_give_a_list_and_a_limit_can_be_lifted(score):
    results = score("pairs --protocol smoke --eta 0.2 0.5 --size none --result_dir out")
    assert [(r["protocol"]["eta"], r["protocol"]["size"]) for r in results] == [
        (0.2, None),
        (0.5, None),
    ]
    assert Path("out/confusion-0.5.png").exists()


def test_a_run_folder_is_scored(score, root):
    result = score(f"{root / 'tests/fixtures/format-1'} --protocol smoke")
    assert "3dshapes" in result["protocol"]["source"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Name the folder"),
        ("nowhere", "Cannot open the pair folder nowhere"),
        ("pairs --protocol quick", "eta = 0.01 of 60 pairs"),
        ("pairs --data_dir pairs", "Use one of the two"),
        ("pairs --eta 0.1 --test_ratio 0.9", "Use one of the two"),
        ("--data_dir pairs --test_ratio 90", "between 0 and 1"),
        ("--data_dir pairs --in_channels 3", "3 with --input_mode diff"),
        ("--data_dir pairs --out_dim 5", "names latent 5"),
        ("pairs --result_dir pairs/labels.npy", "Cannot write"),
    ],
)
def test_mistakes_end_in_one_line(score, line, cause):
    with pytest.raises(SystemExit, match=cause):
        score(line)
