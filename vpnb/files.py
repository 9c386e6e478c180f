"""Reading, and atomic writes: a reader or a killed process sees the old file or the new one."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from vpnb.errors import DamagedError, InputError, UnavailableError

PARTIAL, LOCK = ".partial", ".lock"


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "vpnb")
    return Path(os.environ.get("VPNB_CACHE") or usual).expanduser()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, or a folder that cannot be written, into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact. "
            "Free some space or choose a place that can be written, then run the same command."
        ) from error


def writable(folder: Path) -> Path:
    """Make a folder for results, so that a fault shows before the work rather than after it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    return folder


def check_room(needed: int, what: str, remedy: str = "") -> None:
    """Raise an error unless the cache's disk has `needed` bytes free."""
    if (free := shutil.disk_usage(cache_folder()).free) < needed:
        raise UnavailableError(
            f"{what} {needed / 1e9:.1f} GB, and {cache_folder()} has {free / 1e9:.1f} GB free. "
            f"Make room, or set VPNB_CACHE to a larger disk{remedy}."
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is making this file of the cache."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{path}.lock").acquire()
    with lock:
        yield


@contextmanager
def sole_writer(folder: Path, remedy: str) -> Iterator[None]:
    """Lock a folder, or refuse. The system frees the lock when its process dies."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is writing {folder}. {remedy}") from None
    with lock:
        yield


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on the disk.

    The partial file has a fixed name, so the next write clears what a killed one left. Writers
    that may meet must therefore hold a lock.
    """
    partial = path.with_name(path.name + PARTIAL)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, (json.dumps(content, indent=2) + "\n").encode())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path) -> str:
    """A file that a person wrote, in UTF-8, UTF-16 or Windows-1252."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(_read(path), user_encodings=["utf-8", "windows-1252"])
    return _text(path, decoded.unicode_markup or "")


def read_unicode(path: Path) -> str:
    """A file in UTF-8 or UTF-16. Sweeps read with this, since bare GPU images lack bs4."""
    content = _read(path)
    try:
        return _text(path, content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is in neither UTF-8 nor UTF-16. Save it as UTF-8.") from error


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _text(path: Path, text: str) -> str:
    if "\0" in text:
        raise InputError(
            f"{path} is not a text file. Save it as UTF-8; from a spreadsheet, as CSV."
        )
    return text


def read_json(path: Path, remedy: str = "") -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())  # as bytes, so that a byte-order mark is understood
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{path} is damaged ({error}). {remedy}".strip()) from error
    if not isinstance(content, dict):
        raise DamagedError(f"{path} is damaged (it does not hold a JSON object). {remedy}")
    return content
