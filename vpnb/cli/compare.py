"""Make the table of the runs below some folders, as Markdown, CSV and LaTeX."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vpnb.errors import InputError
from vpnb.files import write_bytes
from vpnb.paths import brief, locate, runs_folder
from vpnb.tables import ranking
from vpnb.tables.comparison import compare
from vpnb.views.pictures import png


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("folders", nargs="*", metavar="FOLDER", help="default: runs")
    add("--out", help="the files' path, without an ending (default: runs/table)")
    add("--by", choices=ranking.TITLES, default="told_apart", help="what the seeds are ranked by")
    add("--model", action="append", metavar="MODULE:CLASS", help="your own model, for --by udr")


def run(options: argparse.Namespace) -> None:
    stem = locate(options.out) if options.out else runs_folder() / "table"
    if not report(options.folders or [runs_folder()], stem, by=options.by, model=options.model):
        raise SystemExit(1)


def report(folders: Sequence[Any], stem: Path, **ranked: Any) -> bool:
    """Print and save the table, the plot and the ranking of seeds. False if no run is scored."""
    try:
        comparison = compare(folders)
    except InputError as error:
        print(error)
        return False
    print(f"\n{comparison}")
    endings = [comparison.save(f"{stem}.{kind}").suffix for kind in ("md", "csv", "tex")]
    if comparison.swept and comparison.metrics:
        write_bytes(Path(f"{stem}.png"), png(comparison.plot()))
        endings.append(".png")
    if (order := comparison.ranking(**ranked)).rows:
        print(f"\n{order}")
    print(f"\nSaved as {brief(stem)} with {', '.join(endings)}")
    return True
