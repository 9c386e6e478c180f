"""Whether bfloat16 gives float32's results: python -m benchmarks.precision

It trains one pair of runs, and scores one generator with the probe in each precision. The result is
printed, and saved in figures/benchmarks/ with the curves. docs/performance.md explains it.
"""

from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

import vpnb
from vpnb.devices import hardware, has_bfloat16
from vpnb.files import write_json
from vpnb.runs.run import Run
from vpnb.runs.train import fit, open_data

RESULTS = Path(__file__).parent.parent / "figures/benchmarks"
CPU = torch.device("cpu")
PAIR = ("float32", "bfloat16")
RUN = {"dataset": "dsprites", "source": "rendered", "model": "cascade_vp", "steps": 5000}
CURVES = {"reconstruction": "Reconstruction", "kl": "KL of all latents", "vp": "VP loss"}
PROBE = {"protocol": "paper", "size": 16, "device": "cpu"}


def scores(run: Run) -> dict[str, float]:
    data = run.load_data()
    return {
        "factorvae": vpnb.factorvae_score(run, data).value,
        "mig": vpnb.mig(run, data).value,
        "vp": vpnb.vp_score(run, protocol="quick").value,
    }


def curves(run: Run) -> dict[str, list[float]]:
    log = run.folder.log()
    kl = [sum(value for name, value in row.items() if name.startswith("kl_")) for row in log]
    others = {name: [row[name] for row in log] for name in ("step", "reconstruction", "vp")}
    return others | {"kl": kl}


def draw(runs: dict[str, Run]) -> None:
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, 3), CURVES.items(), strict=True):
        for precision, run in runs.items():
            own = curves(run)
            axes.plot(own["step"], own[name], label=precision, linewidth=1)
        axes.set(title=title, xlabel="Step", ylim=(0, None))
    axes.legend(frameon=False)
    figure.supxlabel(runs["float32"].caption, fontsize=8)
    figure.savefig(RESULTS / "precision.png", dpi=110)


def benchmark() -> dict[str, Any]:
    configs = {
        precision: vpnb.Config(**RUN, precision=precision, device="cpu") for precision in PAIR
    }
    runs = {precision: fit(config, open_data(config)) for precision, config in configs.items()}
    draw(runs)
    result: dict[str, Any] = {}
    for precision, run in runs.items():
        last = {
            name: sum(values[-10:]) / 10 for name, values in curves(run).items() if name in CURVES
        }
        probe = vpnb.vp_score(runs["float32"], precision=precision, **PROBE)
        result[precision] = {"last_tenth": last, "scores": scores(run), "probe": probe.values}
    about = {"run": RUN, "probe": PROBE, "hardware": hardware(CPU), "torch": torch.__version__}
    return result | about | {"native": has_bfloat16(CPU)}


if __name__ == "__main__":
    write_json(RESULTS / "precision.json", result := benchmark())
    print(result)
