"""Lay out the notebooks, params files, example runs and manual in a folder. Nothing is replaced."""

import argparse
import filecmp
import os
import shlex
from pathlib import Path

from vpnb.files import write_bytes

PARTS = ("notebooks", "params", "examples", "docs", "benchmarks", "figures")
OF_THE_REPOSITORY = ("docs/contributing.md", "figures/celeba/", "figures/3dshapes/")


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", metavar="DIR", type=Path, help="it is made if it is missing")


def project_files() -> dict[Path, Path]:
    """Each file's place in a project, and its copy in the wheel or the checkout."""
    package = Path(__file__).parent.parent
    home = package / "project" if (package / "project").is_dir() else package.parent
    found = {p.relative_to(home): p for part in PARTS for p in (home / part).rglob("*.*")}
    return {
        place: path
        for place, path in sorted(found.items())
        if path.is_file()
        and not any(name.startswith((".", "__py")) for name in place.parts)
        and not place.as_posix().startswith(OF_THE_REPOSITORY)
    }


def run(options: argparse.Namespace) -> None:
    folder, files = Path(os.path.expanduser(options.folder)), project_files()
    kept = [place for place in files if os.path.lexists(folder / place)]
    for place, path in files.items():
        if place not in kept:
            write_bytes(folder / place, path.read_bytes())
    print(f"Wrote {len(files) - len(kept)} files in {folder}; {len(kept)} were there already.")
    for place in kept:
        if not (folder / place).is_file() or not filecmp.cmp(folder / place, files[place], False):
            print(f"  {place} differs from this version's, and is kept.")
    print(f"To train a model:\n  cd {shlex.quote(str(folder))}")
    print("  papermill notebooks/train.ipynb -p dataset 3dshapes")
