"""The explorer in a real JupyterLab."""

import os
import shutil

import nbformat
import pytest

from benchmarks import lab

pytestmark = pytest.mark.skipif(
    not (lab.CHROMIUM or os.environ.get("CI")), reason="chromium is not on PATH"
)

SLOW = """
import time
seen = []

def slow(z):
    time.sleep(0.5 * bool(armed and len(z) == 1))
    seen.append(z[0, 0].item())
    open("seen.txt", "w").write(" ".join(map(str, seen[armed:])))
    return (0.5 + z[:, :, None, None] / 6).expand(-1, 1, 8, 8)

armed = 0
view = vpnb.explore(slow, latent_dim=1)
armed = len(seen)
view
"""


def test_the_notebook_in_a_browser(root, tmp_path):
    shutil.copytree(root / "examples", tmp_path / "examples")
    notebook = nbformat.read(root / "notebooks/explore.ipynb", 4)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"][:3]
    notebook.cells += lab.cells(SLOW).cells
    with lab.running(tmp_path, notebook) as page:
        views = page.locator(".jp-OutputArea-output").filter(has=page.locator(".noUi-handle"))
        both, slow = views.nth(0), views.nth(1)
        slow.wait_for()
        picture = both.locator("img").first
        before = picture.screenshot()
        for _ in range(5):
            lab.answer(both.locator(".noUi-handle").first, picture)
        assert picture.screenshot() != before

        name = "<u>$x$</u>\\(y\\)"
        both.get_by_placeholder("Name it").first.fill(name)
        page.keyboard.press("Enter")
        both.locator(".widget-label", has_text="<u>").wait_for()
        page.wait_for_timeout(1000)  # for MathJax to do its worst
        assert name in both.locator(".widget-label", has_text="<u>").inner_text()

        lab.drag(slow.locator(".noUi-handle"), distance=100, steps=60)
        for _ in range(600):
            if (seen := (tmp_path / "seen.txt").read_text().split())[-1:] == ["3.0"]:
                break
            page.wait_for_timeout(100)
        assert seen[-1] == "3.0"
        assert len(seen) < 25  # of some 50 values on the way
