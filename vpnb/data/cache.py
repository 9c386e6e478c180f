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
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import commonpath, dirname
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vpnb import progress
from vpnb.data.decode import Reading, Window
from vpnb.devices import cores
from vpnb.files import PARTIAL, atomic, cache_folder, locked, sha256, write_json, writing
from vpnb.words import one_line

VERSION = 3  # a change in how pictures are decoded must raise it
GREY = 2  # a picture is grey if no pixel's channels differ by more


class Item(NamedTuple):
    name: str
    reading: Reading
    pixels: Callable[[], NDArray[np.uint8] | str | None]  # or the fault; or None, for no picture


@dataclass
class Findings:
    """What decoding found, over all the items."""

    length: int = 0
    skipped: int = 0  # unreadable pictures
    passed_over: int = 0  # other files
    colour: bool = False
    side: int | None = None  # of the smallest square
    notices: Counter[str] = field(default_factory=Counter)  # the pictures that each applies to
    extremes: tuple[float, float] | None = None  # over the floating-point pictures
    used: Window | None = None  # by the pictures of over 8 bits
    stretched: bool = False
    fingerprint: str = ""

    def add(self, reading: Reading, pixels: NDArray[np.uint8] | str | None) -> None:
        self.extremes = _spanning(self.extremes, reading.extremes)
        self.used = _spanning(self.used, reading.used)
        self.stretched |= reading.stretched
        if pixels is None:
            self.passed_over += 1
        elif isinstance(pixels, str):
            self.skipped += 1
        else:
            self.length += 1
            self.colour = self.colour or bool(np.ptp(pixels, axis=0).max() > GREY)
            self.side = min(filter(None, (self.side, reading.side)))
            self.notices.update(reading.notices)


def _spanning(*ranges: tuple[float, float] | None) -> tuple[float, float] | None:
    ends = [end for own in ranges for end in own or ()]
    return (min(ends), max(ends)) if ends else None


@dataclass(frozen=True)
class Cache:
    folder: Path
    rows: NDArray[np.uint8]  # (N, channels, size, size), in the order of arrival
    order: NDArray[np.int64]  # the rows in the order of their names
    fingerprint: str  # of the pixels, wherever and however they were saved
    skipped: int
    side: int
    notices: list[str]

    def read(self, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.rows[self.order[rows]])

    @property
    def nested(self) -> bool:
        """Whether any picture lies in a folder. It is found without holding the names."""
        with (self.folder / "names.jsonl").open() as lines:
            return any("/" in line for line in lines)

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
        with suppress(OSError, ValueError, KeyError, TypeError):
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


def store(items: Iterable[Item], count: int | None, folder: Path) -> Findings:
    """Decode the items into a folder."""
    found = Findings()
    with closing(sqlite3.connect("")) as index:
        index.execute("create table rows (name blob, row integer, digest blob)")
        bar = progress.bar("Decoding", count, "file", delay=1)
        with atomic(folder / "rows") as rows, atomic(folder / "skipped.txt") as faults, bar:
            for item, result in _on_all_cores(items):
                bar.update()
                if isinstance(result, str):
                    faults.write(f"{one_line(item.name)}: {result}\n".encode(errors="replace"))
                elif result is not None:
                    rows.write(content := result.tobytes())
                    key = item.name.encode(errors="surrogateescape")
                    entry = key, found.length, hashlib.sha256(content).digest()[:8]
                    index.execute("insert into rows values (?, ?, ?)", entry)
                found.add(item.reading, result)
        whole = hashlib.sha256()
        with atomic(folder / "order") as order, atomic(folder / "names.jsonl") as names:
            for name, row, digest in index.execute("select * from rows order by name, row"):
                order.write(np.int64(row).tobytes())
                names.write(f"{json.dumps(name.decode(errors='replace'))}\n".encode())
                whole.update(digest)
    found.fingerprint = whole.hexdigest()[:16]
    return found


def seal(folder: Path, size: int, found: Findings, notices: list[str]) -> None:
    """Describe a folder that has been filled. The notices are repeated each time it is opened."""
    about = {name: getattr(found, name) for name in ("length", "colour", "skipped", "side")}
    about |= {"size": size, "fingerprint": found.fingerprint, "notices": notices}
    write_json(folder / "about.json", about | {"checksums": _checksums(folder)})


def _checksums(folder: Path) -> dict[str, str]:
    """Of all but the rows, which are too large to read at each opening."""
    small = (path for path in folder.iterdir() if path.name not in ("rows", "about.json"))
    return {path.name: sha256(path) for path in small}


def _on_all_cores(items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
    """Pillow decodes and scales without Python's lock, so threads are enough."""
    waiting: deque[tuple[Item, Future[Any]]] = deque()
    with ThreadPoolExecutor(workers := cores()) as pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of large pictures and odd metadata
        for item in items:
            waiting.append((item, pool.submit(item.pixels)))
            if len(waiting) > 4 * workers:
                first, future = waiting.popleft()
                yield first, future.result()
        yield from ((item, future.result()) for item, future in waiting)


def _open(folder: Path) -> Cache:
    about = json.loads((folder / "about.json").read_bytes())
    if any(sha256(folder / name) != digest for name, digest in about["checksums"].items()):
        raise ValueError("a file of the cache is damaged")
    length, size = about["length"], about["size"]
    rows = np.memmap(folder / "rows", np.uint8, "r", shape=(length, 3, size, size))
    order = np.memmap(folder / "order", np.int64, "r", shape=(length,))
    shown = rows if about["colour"] else rows[:, 1:2]
    facts = (about[name] for name in ("fingerprint", "skipped", "side", "notices"))
    return Cache(folder, shown, order, *facts)


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
