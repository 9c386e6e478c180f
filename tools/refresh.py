"""Executes notebooks in place, for committing: python tools/refresh.py [-f FILE] NOTEBOOK ...

Progress bars, notes for the terminal, timings and widgets are left out. The parameters of a FILE
apply to this execution only, and the notebook keeps its defaults.
"""

import argparse
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from papermill.parameterize import parameterize_notebook

from vpnb.runs.params_file import read_params

WIDGET = "application/vnd.jupyter.widget-view+json"  # without its kernel, it shows as an error

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-f", dest="file")
parser.add_argument("notebooks", nargs="+", type=Path)
options = parser.parse_args()
for path in options.notebooks:
    notebook = nbformat.read(path, 4)
    if options.file:
        notebook.metadata.papermill = {}
        for cell in notebook.cells:
            cell.metadata.setdefault("tags", [])
        notebook = parameterize_notebook(notebook, read_params(options.file))
        del notebook.metadata["papermill"]
    NotebookClient(
        notebook,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--IPKernelApp.capture_fd_output=False"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.cells = [
        c for c in notebook.cells if c.metadata.get("tags") != ["injected-parameters"]
    ]
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
    nbformat.write(notebook, path)
