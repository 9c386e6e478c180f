"""Pictures that are decoded once, into rows that are then memory-mapped.

A cache is a folder that gets its name only when it is whole, so a kill leaves nothing to mistake
for one. Nothing that grows with the number of pictures is held in memory: rows are written as they
arrive, and SQLite sorts their names on the disk.
"""

import hashlib
import json
import shutil
import sqlite3
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import commonpath, dirname
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.devices import cores
from vpnb.files import PARTIAL, atomic, cache_folder, locked, write_json, writing

VERSION = 1  # a change in how pictures are decoded must raise it
DARK = 17  # the white of 12 bits, read as 16, is below this
GREY = 2  # a picture is grey if no pixel's channels differ by more


class Item(NamedTuple):
    name: str
    pixels: Callable[[], NDArray[np.uint8] | str | None]  # or the fault; or None, for no picture


@dataclass(frozen=True)
class Cache:
    folder: Path
    rows: NDArray[np.uint8]  # (N, channels, size, size), in the order of arrival
    order: NDArray[np.int64]  # the rows in the order of their names
    fingerprint: str  # of the pixels, wherever and however they were saved
    skipped: int

    def read(self, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.rows[self.order[rows]])

    def names(self) -> list[str]:
        """The pictures' paths within the deepest folder that holds them all."""
        with (self.folder / "names.jsonl").open() as lines:
            names = [json.loads(line) for line in lines]
        shared = len(top + "/") if (top := commonpath([*map(dirname, names)])) else 0
        return [name[shared:] for name in names]


def cached(subject: object, stamp: object, fill: Callable[[Path], None]) -> Cache:
    """The cache of `subject`. If its stamp has changed, `fill` makes it again in a new folder."""
    base = cache_folder() / "pictures" / _hash(subject)
    folder = base.with_name(f"{base.name}-{_hash((VERSION, stamp))}")
    with locked(base):
        with suppress(OSError, ValueError, KeyError):
            return _open(folder)
        for stale in base.parent.glob(f"{base.name}-*"):
            shutil.rmtree(stale, ignore_errors=True)
        draft = folder.with_name(folder.name + PARTIAL)
        try:
            with writing(draft):
                draft.mkdir()
            fill(draft)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return _open(folder)


def store(items: Iterable[Item], count: int | None, size: int, folder: Path) -> tuple[int, int]:
    """Decode into a folder, and return the numbers of pictures and of unreadable ones."""
    with closing(sqlite3.connect("")) as index:
        index.execute("create table rows (name blob, row integer, digest blob)")
        length, skipped, colour, dark = 0, 0, False, True
        bar = progress.bar("Decoding", count, "file", delay=1)
        with atomic(folder / "rows") as rows, atomic(folder / "skipped.txt") as faults, bar:
            for name, result in _on_all_cores(items):
                bar.update()
                if isinstance(result, str):
                    faults.write(f"{name}: {result}\n".encode(errors="replace"))
                    skipped += 1
                elif result is not None:
                    rows.write(content := result.tobytes())
                    key = name.encode(errors="surrogateescape")
                    entry = key, length, hashlib.sha256(content).digest()[:8]
                    index.execute("insert into rows values (?, ?, ?)", entry)
                    length, colour = length + 1, colour or np.ptp(result, axis=0).max() > GREY
                    dark = dark and result.max() < DARK
        if length and dark:
            progress.say("Every picture is nearly black. If they have 12 bits, scale them to 16.")
        whole = hashlib.sha256()
        with atomic(folder / "order") as order, atomic(folder / "names.jsonl") as names:
            for name, row, digest in index.execute("select * from rows order by name, row"):
                order.write(np.int64(row).tobytes())
                names.write(f"{json.dumps(name.decode(errors='replace'))}\n".encode())
                whole.update(digest)
    about = {"length": length, "size": size, "colour": bool(colour), "skipped": skipped}
    write_json(folder / "about.json", about | {"fingerprint": whole.hexdigest()[:16]})
    return length, skipped


def _on_all_cores(items: Iterable[Item]) -> Iterator[tuple[str, Any]]:
    """Pillow decodes and scales without Python's lock, so threads are enough."""
    waiting: deque[tuple[str, Future[Any]]] = deque()
    with ThreadPoolExecutor(workers := cores()) as pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of large pictures and odd metadata
        for item in items:
            waiting.append((item.name, pool.submit(item.pixels)))
            if len(waiting) > 4 * workers:
                name, future = waiting.popleft()
                yield name, future.result()
        yield from ((name, future.result()) for name, future in waiting)


def _open(folder: Path) -> Cache:
    about = json.loads((folder / "about.json").read_bytes())
    length, size = about["length"], about["size"]
    rows = np.memmap(folder / "rows", np.uint8, "r", shape=(length, 3, size, size))
    order = np.memmap(folder / "order", np.int64, "r", shape=(length,))
    shown = rows if about["colour"] else rows[:, 1:2]
    return Cache(folder, shown, order, about["fingerprint"], about["skipped"])


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
