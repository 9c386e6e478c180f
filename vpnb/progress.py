"""Progress bars and notes, on the process's own standard error.

A kernel's `sys.stderr` leads only into the notebook, where papermill's user cannot see it.
"""

import shutil
import sys
from typing import Any, NoReturn

from tqdm import tqdm


def bar(title: str, total: int | None, unit: str, **options: Any) -> "tqdm[NoReturn]":
    """A bar with an ETA. It is redrawn rarely when it goes to a log rather than to a terminal."""
    stream = sys.__stderr__ or sys.stderr
    usual: dict[str, Any] = {"mininterval": 0.25 if stream.isatty() else 5, "smoothing": 0.02}
    # A pseudo-terminal may give its size as 0 × 0, and tqdm would then draw nothing.
    usual |= {"ncols": min(shutil.get_terminal_size((100, 24)).columns, 100), "nrows": 24}
    return tqdm(desc=title, total=total, unit=unit, file=stream, **usual | options)


def say(message: str) -> None:
    tqdm.write(message, file=sys.__stderr__)
