"""Give the VP score of a pair folder or a run folder."""

import argparse
from pathlib import Path
from typing import Any

from vpnb.devices import pick_device
from vpnb.errors import InputError, check_seed
from vpnb.files import writable
from vpnb.runs.run import load_run
from vpnb.score.pair_folder import is_pair_folder, read_pairs
from vpnb.score.protocols import DEFAULT, FIELDS, PROTOCOLS, resolve
from vpnb.score.report import as_json
from vpnb.score.vp import score_folder, vp_score
from vpnb.views.confusion import save_scores

INPUT_MODES = {"diff": "difference", "concat": "stack"}
CHANNELS = {"difference": 3, "stack": 6}


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("folder", nargs="?", metavar="FOLDER", help="pair_000000.jpg, … and labels.npy; or a run")
    add("--protocol", help=f"{', '.join(PROTOCOLS)} (default: {DEFAULT})")
    add("--json", action="store_true", help="print JSON: an object, or a list for several etas")
    add("--model", metavar="MODULE:CLASS", help="the class of a run of your own model")
    add("--seed", type=int, default=0)
    add("--device", default="auto", help="auto, cpu, cuda, cuda:1 or mps")

    add = command.add_argument_group("fields of the protocol").add_argument
    add("--eta", type=float, nargs="+", help="share of the pairs to train on; one or several")
    add("--pairs", type=int, help="use the first so many of a pair folder")
    add("--epochs", type=int)
    add("--max_steps", "--max-steps", type=_limit, help="a cap on the probe's steps, or none")
    add("--repeats", type=int)
    add("--batch_size", "--batch-size", type=int)
    add("--lr", type=float)
    add("--view", help="difference or stack")
    add("--width", type=float, help="of the probe; 1 is the authors'")
    add("--size", type=_limit, help="reduce larger images to so many pixels, or none")
    add("--precision", help="of the probe: float32 (default), bfloat16 or auto")
    add("--visible", action=argparse.BooleanOptionalAction, help="score only visible change")

    add = command.add_argument_group(
        "flags of the authors' tool",
        "With --data_dir in place of FOLDER the protocol is `tool`, with that tool's defaults: "
        "--input_mode concat --test_ratio 0.5 --epochs 60 --lr 0.01 --batch_size 32, one repeat.",
    ).add_argument
    add("--data_dir", help="the pair folder")
    add("--result_dir", "--result-dir", help="where to save score.json and the confusion plot")
    add("--input_mode", choices=INPUT_MODES, help="the same as --view")
    add("--test_ratio", type=float, help="1 − eta")
    add("--out_dim", type=int, help="not needed; refused if the labels need more")
    add("--in_channels", type=int, help="3 for diff, 6 for concat; checked against the mode")
    add("--workers", type=int, default=4, help="threads that decode pictures (default: 4)")
    add("--no_gpu", action="store_const", dest="device", const="cpu", default="auto")


def _limit(text: str) -> int | str:
    return "none" if text.lower() == "none" else int(text)


def _settings(options: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The protocol's name and changes, with the tool's flags put in our terms."""
    for ours, theirs in (("folder", "data_dir"), ("eta", "test_ratio"), ("view", "input_mode")):
        if None not in (getattr(options, ours), getattr(options, theirs)):
            raise InputError(f"--{theirs} is another way to give the {ours}. Use one of the two.")
    if not (options.folder or options.data_dir):
        raise InputError("Name the folder to score: vpnb score FOLDER")
    given = {name: getattr(options, name) for name in FIELDS}
    changes = {name: None if v == "none" else v for name, v in given.items() if v is not None}
    if options.input_mode:
        changes["view"] = INPUT_MODES[options.input_mode]
    if options.test_ratio is not None:
        if not 0 < options.test_ratio < 1:
            raise InputError(f"--test_ratio must lie between 0 and 1, not {options.test_ratio}.")
        changes["eta"] = [round(1 - options.test_ratio, 12)]
    name = options.protocol or ("tool" if options.data_dir else DEFAULT)
    view = resolve(name, {"view": changes["view"]} if "view" in changes else {}).view
    if options.in_channels not in (None, CHANNELS[view]):
        raise InputError(
            f"--in_channels {options.in_channels} does not fit the {view} of two RGB images. It is "
            "3 with --input_mode diff and 6 with concat, and may be left out."
        )
    return name, changes


def run(options: argparse.Namespace) -> None:
    name, changes = _settings(options)
    check_seed(options.seed)

    folder = Path(options.folder or options.data_dir).expanduser()
    device, etas = pick_device(options.device), changes.pop("eta", [None])
    results = options.result_dir and writable(Path(options.result_dir).expanduser())
    if not is_pair_folder(folder):
        trained = load_run(folder, device=options.device, model=options.model)
        by_eta = vp_score(
            trained, protocol=name, eta=[*etas], seed=options.seed, device=device, **changes
        )
    else:
        pairs = read_pairs(folder, options.pairs, options.out_dim, workers=options.workers)
        by_eta = score_folder(pairs, etas, name, changes, options.seed, device)
    scores = [*by_eta.values()]
    print(as_json(scores) if options.json else "\n\n".join(map(str, scores)))
    if results:
        save_scores(scores, results)
