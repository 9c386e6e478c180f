"""How fast a slider answers in the browser: python -m benchmarks.explorer

It saves figures/benchmarks/explorer.json and the screenshot figures/explorer.png.
"""

import statistics
import tempfile
from pathlib import Path

import torch
from playwright.sync_api import Locator

from benchmarks import lab
from vpnb.devices import hardware
from vpnb.files import write_json

ROOT = Path(__file__).parent.parent
VAE, GAN = (repr(str(ROOT / "examples" / name)) for name in ("3dshapes-cascade_vp", "celeba-vpgan"))
LINEAR = (
    "g = nn.Sequential(nn.Linear({0}, 3 * 64 * 64), nn.Sigmoid(), nn.Unflatten(1, (3, 64, 64)))\n"
    "vpnb.explore(g, latent_dim={0})"
)
CASES = {
    "example VAE": f"vpnb.explore({VAE})",
    "face VPGAN": f"vpnb.explore({GAN})",
    "30 latents": LINEAR.format(30),
    "512 latents": LINEAR.format(512),
    "both examples": f"vpnb.explore({GAN}, {VAE})",
}
PRESSES = 30
PICTURE = ".vpnb-panel img"


def timed(output: Locator) -> dict[str, float]:
    handle, picture = output.locator(".noUi-handle").nth(1), output.locator(PICTURE).first
    times = []
    for _ in range(PRESSES):
        output.page.wait_for_timeout(200)
        times.append(lab.answer(handle, picture))
    return {"median_ms": statistics.median(times), "slowest_ms": max(times)}


if __name__ == "__main__":
    result: dict[str, object] = {}
    for name, source in CASES.items():
        notebook = lab.cells(f"import vpnb\nfrom torch import nn\n{source}")
        with tempfile.TemporaryDirectory() as folder, lab.running(Path(folder), notebook) as page:
            output = page.locator(".jp-OutputArea-output").first
            output.locator(PICTURE).first.wait_for()
            page.wait_for_timeout(3000)
            result[name] = timed(output)
            if name == "both examples":
                output.get_by_text("Reset").first.click()
                page.wait_for_timeout(1000)
                output.screenshot(path=ROOT / "figures/explorer.png")
    write_json(
        ROOT / "figures/benchmarks/explorer.json",
        result | {"hardware": hardware(torch.device("cpu"))},
    )
    print(result)
