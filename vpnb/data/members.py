"""The files of a folder, a zip or a tar, one at a time. Archives are read in place."""

import io
import os
import re
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self

from vpnb.errors import InputError

DEEPEST = 100  # folders within folders
LARGEST_FILE = 2**30  # bytes, of a file in an archive
# A file may unpack to so many times its size, or to so many bytes, whichever is more.
MOST_GROWTH, ALWAYS_ALLOWED = 500, 4 * 2**30

LITTER = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}
NOTES = (".txt", ".md", ".csv", ".tsv", ".json", ".yaml", ".xml", ".pdf", ".ipynb", ".py", ".mat")


class Member(NamedTuple):
    name: str  # a label, and never a path to write to
    open: Callable[[], IO[bytes]]
    stamp: str = ""  # changes when a folder's file does


def clean(name: str) -> str:
    """A relative path, the same whichever system wrote it."""
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def is_litter(name: str) -> bool:
    return any(part.startswith(".") or part.lower() in LITTER for part in name.split("/"))


def check_growth(path: Path, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MOST_GROWTH * path.stat().st_size):
        raise InputError(
            f"{path} would unpack to at least {unpacked / 2**30:,.0f} GiB. The limit is "
            f"{MOST_GROWTH} times a file's size, or {ALWAYS_ALLOWED // 2**30} GiB if that is more. "
            "If it is sound, save it without compression."
        )


def named(folder: Path, pattern: str) -> list[Path]:
    """What lies in a folder under such a name, in any case. `glob` would hold the whole listing."""
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(Path(e) for e in entries if re.fullmatch(pattern, e.name, re.IGNORECASE))
    return []


def in_folder(folder: Path, prefix: str = "", seen: set[Path] | None = None) -> Iterator[Member]:
    """Links are followed, and each folder is entered once. Run folders are left out."""
    seen = set() if seen is None else seen
    if prefix.count("/") > DEEPEST:
        top = folder.parents[DEEPEST]
        raise InputError(f"{top} has folders nested deeper than the limit of {DEEPEST}.")
    is_run = all(os.path.exists(folder / name) for name in (".lock", "config.json"))
    if folder.resolve() in seen or (prefix and is_run):
        return
    seen.add(folder.resolve())
    subfolders = []
    with os.scandir(folder) as entries:
        for entry in (entry for entry in entries if not is_litter(entry.name)):
            name = prefix + clean(entry.name)
            if os.path.isdir(entry):
                subfolders.append((entry.is_symlink(), name, Path(entry)))
            elif os.path.isfile(entry):
                status = entry.stat()
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                yield Member(name, partial(_open, entry.path), stamp)
            elif entry.is_symlink():
                yield _unreadable(name, "it is a link to no file")
    for _, name, subfolder in sorted(subfolders):
        yield from in_folder(subfolder, name + "/", seen)


def in_zip(path: Path, archive: zipfile.ZipFile) -> Iterator[Member]:
    check_growth(path, sum(entry.file_size for entry in archive.infolist()))
    for entry in archive.infolist():
        name = entry.filename
        if not entry.flag_bits & 0x800:  # many programs write UTF-8 without this flag
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if entry.is_dir() or is_litter(name := clean(name)):
            continue
        if entry.flag_bits & 1:
            raise InputError(f"{path} is protected by a password. Unpack it, and give the folder.")
        yield _packed(name, entry.file_size, partial(archive.read, entry))


def in_tar(path: Path) -> Iterator[Member]:
    with tarfile.open(path, tarinfo=_WholeHeader) as archive:
        unpacked = 0
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
            check_growth(path, unpacked := unpacked + entry.size)
            if is_litter(name := clean(entry.name)):
                continue
            if entry.islnk() or entry.issym():
                yield _unreadable(name, "it is a link inside the archive")
            elif entry.isfile() and (file := archive.extractfile(entry)):
                content = file.read() if entry.size <= LARGEST_FILE else b""  # only now, in order
                yield _packed(name, entry.size, partial(bytes, content))
        while archive.fileobj.read(2**20):  # a compressed stream's checksum comes last
            check_growth(path, unpacked := unpacked + 2**20)


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the archive's end, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(error) from error


def _open(path: str) -> IO[bytes]:
    return open(path, "rb")


def _packed(name: str, size: int, read: Callable[[], bytes]) -> Member:
    if size > LARGEST_FILE:
        return _unreadable(name, f"it is over the limit of {LARGEST_FILE // 2**30} GiB a file")
    return Member(name, lambda: io.BytesIO(read()))


def _unreadable(name: str, cause: str) -> Member:
    def refuse() -> IO[bytes]:
        raise FileNotFoundError(cause)

    return Member(name, refuse)
