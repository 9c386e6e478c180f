"""All that needs a GPU, the most valuable first: python -m tools.reproduce FOLDER

It runs the CUDA tests, train.ipynb if papermill is there, the benchmark, the paper's VAEs, their VP
scores at a large η, and the GANs. Each result goes into FOLDER as it arrives. When the minutes are
up it saves and exits with 75, and the same command goes on. It needs only a checkout.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import torch

import vpnb
from vpnb.cli.compare import report
from vpnb.cli.sweep import UNFINISHED
from vpnb.devices import cores
from vpnb.files import read_json, read_unicode, write_json
from vpnb.runs import sweep
from vpnb.runs.grid import grid
from vpnb.runs.params_file import read_params

ROOT = Path(__file__).parent.parent
LARGE_ETA = ("vp_0.5", "vp_0.9")
VAE_MEMORY = 12e9  # bytes of a GPU for each VAE at a time, most of them for its data
NO_GRAPHS = "no-cuda-graphs"  # a file that turns them off, once a run could not record one
TRIES = 3  # slices that a check may take, before the runs go on without it
SMOKE = {"budget": "smoke", "dataset": "dsprites", "seed": 0, "size": 8, "steps": 2}
BENCHMARK = """
import sys
from pathlib import Path
from benchmarks import training
folder, smoke = Path(sys.argv[1]), sys.argv[2] == "True"
result = training.benchmark("auto", 1 if smoke else 3, smoke, keep=folder / "rounds.json")
training.write_json(folder / f"training-{result['device']}.json", result)
"""


def checks(folder: Path, smoke: bool) -> dict[str, list[str]]:
    """The arguments of Python for each."""
    notebook = ["notebooks/train.ipynb", str(folder / "train.ipynb")]
    notebook += ["-p", "budget", "smoke" if smoke else "quick", "-r", "out", str(folder / "quick")]
    found = {"cuda-tests": ["-m", "pytest", "-v", "-p", "no:cacheprovider", "tests/test_cuda.py"]}
    found |= {"notebook": ["-m", "papermill", *notebook]} if find_spec("papermill") else {}
    return found | {"benchmark": ["-c", BENCHMARK, str(folder), str(smoke)]}


def run_checks(folder: Path, smoke: bool, deadline: float) -> dict[str, str]:
    """What has become of each check so far: passed, failed, or cut off so many times."""
    path = folder / "checks.json"
    states = read_json(path) if path.exists() else {}
    for name, arguments in checks(folder, smoke).items():
        cuts = states.get(name, {}).get("cuts", 0)
        if states.get(name, {}).get("state") in ("passed", "failed"):
            continue
        with (
            (folder / f"{name}.log").open("ab") as log,
            subprocess.Popen(
                [sys.executable, *arguments], stdout=log, stderr=log, start_new_session=True
            ) as job,
        ):
            try:
                state = "failed" if job.wait(max(0, deadline - time.monotonic())) else "passed"
            except subprocess.TimeoutExpired:
                cuts += 1
                state = "failed" if cuts == TRIES else "cut off"
            finally:
                if job.poll() is None:
                    os.killpg(job.pid, signal.SIGTERM)  # with the processes that it started
        write_json(path, states := states | {name: {"state": state, "cuts": cuts}})
        print(f"{name}: {state} (log: {log.name})", flush=True)
        if time.monotonic() >= deadline:
            break
    return {name: states.get(name, {}).get("state", "cut off") for name in checks(folder, smoke)}


def stages(smoke: bool, graphs: bool) -> list[tuple[list[vpnb.Config], int | None]]:
    """Each stage's runs, and how many train at a time. A VAE alone leaves most of a GPU idle."""
    given = read_params(ROOT / "params/sweep-paper.yaml", read_unicode) | (SMOKE if smoke else {})
    configs = grid(given | {"tf32": True, "cuda_graphs": graphs})
    # Without a network there is no official file, and then the rendered data must be asked for.
    sources = {name: vpnb.load_dataset(name).source for name in {c.dataset for c in configs}}
    configs = [config.replace(source=sources[config.dataset]) for config in configs]
    configs.sort(key=lambda config: (config.dataset != "dsprites", config.seed))
    ratios = [config for config in configs if config.model in ("beta_vae", "cascade_vae")]

    def without_large_eta(config: vpnb.Config) -> vpnb.Config:
        return config.replace(metrics=[m for m in config.metrics.split(",") if m not in LARGE_ETA])

    vaes, gans = ([without_large_eta(c) for c in configs if _is_gan(c) == g] for g in (False, True))
    gpus = [torch.cuda.get_device_properties(n) for n in range(torch.cuda.device_count())]
    room = sum(int(gpu.total_memory // VAE_MEMORY) for gpu in gpus)
    return [(vaes, max(1, min(room, cores() // 2))), (ratios, None), (gans, None)]


def _is_gan(config: vpnb.Config) -> bool:
    return "gan" in config.model


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).expanduser().absolute())
    parser.add_argument("--minutes", type=float, default=9, help="of this slice (default: 9)")
    parser.add_argument("--checks-only", action="store_true", help="leave the paper's runs out")
    parser.add_argument("--smoke", action="store_true", help="tiny runs, on any device")
    options = parser.parse_args()
    folder, deadline = options.folder, time.monotonic() + 60 * options.minutes
    if not (options.smoke or torch.cuda.is_available()):
        sys.exit("This Python has no CUDA device. --smoke tries the command without one.")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)

    states = run_checks(folder, options.smoke, deadline)
    if "cut off" in states.values():
        return UNFINISHED
    failed, unfinished = "failed" in states.values(), False
    if options.checks_only:
        return int(failed)
    graphs = states["cuda-tests"] == "passed" and not (folder / NO_GRAPHS).exists()
    for configs, workers in stages(options.smoke, graphs):
        minutes = (deadline - time.monotonic()) / 60
        places = {"home": folder / "runs", "records": folder / "records"}
        outcomes = sweep.sweep(configs, workers=workers, minutes=minutes, **places)
        print(sweep.table(outcomes), flush=True)
        if graphs and any("CUDA graph" in str(outcome.failure) for outcome in outcomes):
            (folder / NO_GRAPHS).touch()
            return UNFINISHED
        # A divergence is a result. Any other failure is tried again by the next slice.
        failed |= any(own.failure and "diverged" not in own.failure for own in outcomes)
        if unfinished := any(outcome.folder is None for outcome in outcomes):
            break
    if (folder / "records").exists():
        report([folder / "records"], folder / "table")
    return UNFINISHED if unfinished else int(failed)


if __name__ == "__main__":
    sys.exit(main())
