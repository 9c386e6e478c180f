"""Progress bars and notes, on the process's own standard error.

A kernel's `sys.stderr` leads only into the notebook, where papermill's user cannot see it.
"""

import sys
from typing import Any, NoReturn

from tqdm import tqdm


def bar(title: str, total: int, unit: str, **options: Any) -> "tqdm[NoReturn]":
    """A bar with an ETA. It is redrawn rarely when it goes to a log rather than to a terminal."""
    stream = sys.__stderr__ or sys.stderr
    interval = 0.25 if stream.isatty() else 5
    options = {"mininterval": interval, "smoothing": 0.02, "dynamic_ncols": True, **options}
    return tqdm(desc=title, total=total, unit=unit, file=stream, **options)


def say(message: str) -> None:
    tqdm.write(message, file=sys.__stderr__)
