"""Where runs go: the same place under papermill, JupyterLab and nbval."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def locate(path: str | os.PathLike[str]) -> Path:
    """A path as seen from the project, although JupyterLab and nbval work in its notebooks/."""
    here = Path.cwd()
    inside = here.name == "notebooks" and (here / "train.ipynb").exists()
    return (here.parent if inside else here) / os.path.expanduser(path)


@contextmanager
def importable_project() -> Iterator[None]:
    """Let modules be imported from the working folder, or from the project's."""
    folders = [str(Path.cwd()), str(locate("."))]
    sys.path[:0] = folders
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)


def runs_folder() -> Path:
    return locate(os.environ.get("VPNB_RUNS") or "runs")


def brief(path: Path) -> str:
    """A path for people: relative to the project where it lies inside it."""
    return str(path.relative_to(locate(".")) if path.is_relative_to(locate(".")) else path)
