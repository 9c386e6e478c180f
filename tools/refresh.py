"""Executes notebooks in place, as they are committed: python tools/refresh.py NOTEBOOK ...

Progress bars, notes for the terminal, timings and widget state are left out.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

for path in map(Path, sys.argv[1:]):
    notebook = nbformat.read(path, 4)
    NotebookClient(
        notebook,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--IPKernelApp.capture_fd_output=False"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    nbformat.write(notebook, path)
