"""Drives a real JupyterLab on loopback, for the explorer's tests."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import Locator, Page, expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTINGS = {
    "ServerApp": {"ip": "127.0.0.1", "port": 0, "allow_root": True, "open_browser": False},
    "LabApp": {
        "expose_app_in_browser": True,
        "news_url": None,
        "extension_manager": "readonly",
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
}
PATIENCE = 180  # seconds


@contextmanager
def running(folder: Path, notebook: nbformat.NotebookNode, width: int = 1600) -> Iterator[Page]:
    """A browser page on which all of the notebook's cells have been started, in `folder`."""
    nbformat.write(notebook, folder / "test.ipynb")
    home, token = folder / ".jupyter", secrets.token_hex()
    home.mkdir()
    settings = SETTINGS | {"IdentityProvider": {"token": token}}
    (home / "jupyter_server_config.json").write_text(json.dumps(settings))
    places = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "RUNTIME", "DATA")}
    command = [sys.executable, "-m", "jupyterlab", f"--config={home}/jupyter_server_config.json"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | places) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
                page = browser.new_page(viewport={"width": width, "height": 1800})
                page.set_default_timeout(1000 * PATIENCE)
                page.goto(f"{_address(home, server)}lab/tree/test.ipynb?token={token}")
                session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
                page.wait_for_function(f"{session}?.kernel?.status == 'idle'")
                page.evaluate("jupyterapp.shell.collapseLeft()")
                page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
                yield page
        finally:
            server.terminate()


def _address(home: Path, server: subprocess.Popen[bytes]) -> str:
    for _ in range(10 * PATIENCE):
        time.sleep(0.1)
        for path in home.glob("jpserver-*.json"):
            if path.stat().st_size:
                return json.loads(path.read_text())["url"]
        if server.poll() is not None:
            break
    raise RuntimeError("JupyterLab did not start.")


def cells(*sources: str) -> nbformat.NotebookNode:
    kernel = {"name": "python3", "display_name": "Python 3"}
    made = [nbformat.v4.new_code_cell(source) for source in sources]
    return nbformat.v4.new_notebook(cells=made, metadata={"kernelspec": kernel})


def answer(handle: Locator, picture: Locator, key: str = "ArrowRight") -> float:
    """Press a key on a slider. The milliseconds in the browser until the picture is new."""
    handle.focus()
    picture.evaluate(
        """image => { window.answered = new Promise((resolve, reject) => {
            let pressed;
            const once = {once: true, capture: true};
            addEventListener('keydown', event => pressed = event.timeStamp, once);
            image.addEventListener('load', () => resolve(performance.now() - pressed), once);
            setTimeout(() => reject('The picture did not change.'), 60000);
        })}"""
    )
    handle.page.keyboard.press(key)
    return handle.page.evaluate("window.answered")


@contextmanager
def changing(picture: Locator) -> Iterator[None]:
    """Afterwards, wait until the picture is another."""
    before = picture.get_attribute("src")
    yield
    expect(picture).not_to_have_attribute("src", before, timeout=1000 * PATIENCE)


def drag(handle: Locator, distance: int, steps: int) -> None:
    box, mouse = handle.bounding_box(), handle.page.mouse
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + distance, y, steps=steps)
    mouse.up()
