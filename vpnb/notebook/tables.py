"""The parameters of tables.ipynb, and where what it shows is saved."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython import display
from PIL import Image

from vpnb import progress
from vpnb.files import write_bytes
from vpnb.formats import Table
from vpnb.plots.pictures import png
from vpnb.runs import values
from vpnb.runs.parameters import gather
from vpnb.runs.places import brief, locate, runs_folder
from vpnb.tables.records import read_runs


@dataclass(frozen=True)
class Job:
    runs: pd.DataFrame
    out: Path

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        given = gather(namespace, ("records", "out"))
        records, out = (locate(values.path(name, given[name])) for name in ("records", "out"))
        checking = os.environ.get("VPNB_BUDGET") == "smoke"  # nbval must leave the project alone
        return cls(
            read_runs(records, locate("params")), runs_folder() / "tables" if checking else out
        )

    def show(self, name: str, result: Table | Image.Image) -> None:
        """Save a table or a chart, and put it in the notebook."""
        if isinstance(result, Table):
            result.save(self.out, name)
            display.display(display.Markdown(result.markdown()))
        else:
            write_bytes(self.out / f"{name}.png", content := png(result))
            display.display(display.Image(content))

    def finish(self) -> None:
        text = self.runs.to_csv(index=False, float_format="%.6g", lineterminator="\n")
        write_bytes(self.out / "runs.csv", text.encode())
        progress.say(f"The tables of {len(self.runs)} runs are in {brief(self.out)}")
