"""Progress bars and notes: in the cell under JupyterLab, and otherwise on the terminal."""

import os
import shutil
import sys
from typing import Any, NoReturn, TextIO

from tqdm import tqdm

SESSION = "JPY_SESSION_NAME"  # a Jupyter server sets this for the kernels that it starts


def bar(title: str, total: int | None, unit: str, **options: Any) -> "tqdm[NoReturn]":
    """A bar with an ETA. It is redrawn rarely when it goes to a log."""
    stream = _stream()
    watched = stream.isatty() or stream is sys.stdout
    usual: dict[str, Any] = {"mininterval": 0.25 if watched else 5, "smoothing": 0.02}
    # A pseudo-terminal may give its size as 0 × 0, and tqdm would then draw nothing.
    usual |= {"ncols": min(shutil.get_terminal_size((100, 24)).columns, 100), "nrows": 24}
    return tqdm(desc=title, total=total, unit=unit, file=stream, **usual | options)


def say(message: str) -> None:
    tqdm.write(message, file=_stream())


def _stream() -> TextIO:
    """JupyterLab paints standard error red, and papermill's user sees only the process's own."""
    if SESSION in os.environ and "ipykernel" in sys.modules:
        return sys.stdout
    return sys.__stderr__ or sys.stderr
