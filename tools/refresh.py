"""Executes notebooks in place, as they are committed: python tools/refresh.py NOTEBOOK ...

Progress bars, notes for the terminal, timings and widgets are left out.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"  # without its kernel, it shows as an error

for path in map(Path, sys.argv[1:]):
    notebook = nbformat.read(path, 4)
    NotebookClient(
        notebook,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--IPKernelApp.capture_fd_output=False"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
    nbformat.write(notebook, path)
