"""The explorer in a real JupyterLab."""

import os
import shutil

import nbformat
import numpy as np
import pytest
from PIL import Image

from tests import lab
from vpnb import load_run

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
MANY = """
def many(z):
    open("calls.txt", "a").write("x")
    return z.sigmoid().view(-1, 1, 16, 32)

vpnb.explore(many, latent_dim=512)
"""
STOP = """
import signal
from vpnb.runs.fit import fit
from vpnb.runs.opening import open_data

config = vpnb.Config(dataset="dsprites", budget="smoke")
fit(config, open_data(config), lambda *_: signal.raise_signal(signal.SIGINT))
"""


def test_the_notebook_in_a_browser(root, tmp_path):
    shutil.copytree(root / "examples", tmp_path / "examples")
    notebook = nbformat.read(root / "notebooks/explore.ipynb", 4)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"][:3]
    notebook.cells += lab.cells(SLOW, MANY, STOP).cells
    with lab.running(tmp_path, notebook, width=1280) as page:
        views = page.locator(".jp-OutputArea-output").filter(has=page.locator(".noUi-handle"))
        both, slow, many = (views.nth(i) for i in range(3))
        check_stop(page)
        check_layout(both)
        check_double_click(many, tmp_path / "calls.txt")
        picture = both.locator(".vpnb-panel img").first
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

        check_name_without_enter(both, tmp_path / "examples/celeba-vpgan")
        check_upload(both, picture, tmp_path / "phone.png")

        lab.drag(slow.locator(".noUi-handle"), distance=160, steps=60)
        for _ in range(600):
            if (seen := (tmp_path / "seen.txt").read_text().split())[-1:] == ["2.0"]:
                break
            page.wait_for_timeout(100)
        assert seen[-1] == "2.0"
        assert len(seen) < 25  # of some 50 values on the way


def check_stop(page):
    """It ends with one line, and nothing before that is on the red background."""
    red = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    red.filter(has_text="Stopped.").wait_for()
    assert [len(text.strip().splitlines()) for text in red.all_inner_texts()] == [1]
    assert page.get_by_text("Training scene_vae on dsprites").count() == 1


def check_layout(both):
    left, right = (both.locator(".vpnb-panel").nth(i).bounding_box() for i in range(2))
    assert left["y"] == right["y"] > both.get_by_text("Upload").bounding_box()["y"]
    arrow = both.locator("select").last.evaluate("e => getComputedStyle(e).appearance")
    assert arrow == "auto"  # the browser's own, which shows in the dark theme too
    assert left["height"] < 720 - 115  # JupyterLab's bars take the rest of such a window


def check_double_click(many, calls):
    calls.write_text("")
    many.get_by_text("Random").dblclick()
    while len(calls.read_text()) < 4:
        many.page.wait_for_timeout(100)
    many.get_by_text(
        "PNG"
    ).click()  # which the kernel handles after anything that the clicks caused
    many.page.wait_for_timeout(2000)
    many.get_by_text("Download").wait_for()
    assert len(calls.read_text()) == 4 + 2
    assert many.locator("select").last.input_value() == "0"


def check_name_without_enter(both, folder):
    """A name is typed, and then another slider's track is clicked."""
    before = load_run(folder).names
    both.get_by_placeholder("Name it").first.click()
    both.page.keyboard.press("Control+A")
    both.page.keyboard.type("typed")
    both.locator(".noUi-base").nth(3).click(position={"x": 8, "y": 2})
    both.locator(".widget-label", has_text="typed").wait_for()
    assert load_run(folder).names == before | {0: "typed"}


def check_upload(both, picture, path):
    """A photograph of over 10 MiB starts the models, and does so again after Random."""
    Image.fromarray(
        np.random.default_rng(0).integers(256, size=(2100, 2100, 3), dtype="uint8")
    ).save(path)
    assert path.stat().st_size > 13e6
    for _ in range(2):
        with lab.changing(picture):
            both.get_by_text("Random").first.click()
        both.locator(".vpnb-panel").first.get_by_text("phone.png").wait_for(state="detached")
        with both.page.expect_file_chooser() as chooser:
            both.get_by_text("Upload").click()
        with lab.changing(picture):
            chooser.value.set_files(path)
    both.get_by_text("phone.png").last.wait_for()
