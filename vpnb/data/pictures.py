"""Decodes a folder, an archive or an array into the cache, or says what is wrong with it."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from vpnb import progress
from vpnb.data import arrays, members
from vpnb.data.cache import Cache, Item, cached, store
from vpnb.data.decode import on_white, read_picture, square
from vpnb.data.kinds import explained, kind_of
from vpnb.data.members import NOTES, Member
from vpnb.errors import InputError
from vpnb.files import check_room, write_bytes

# A file with such a name is reported if it cannot be read. Any other is tried, and passed over.
PICTURE = re.compile(
    r"\.(jpe?g|jfif|png|webp|tiff?|bmp|gif|avif|p[bgp]m|hei[cf]|jxl|jp2|dng|cr[23]|nef|arw)$", re.I
)
LISTED = 5  # of the unreadable pictures, on the terminal


@dataclass(frozen=True)
class Layout:
    """Which files are a data set's pictures, and which part of each is used."""

    name: str | None = None
    pattern: str = ""
    crop: Callable[[Image.Image], Image.Image] | None = None
    tables: tuple[str, ...] = ("labels.csv",)  # an archive's files of these names are kept


def decoded(path: Path, size: int, layout: Layout) -> Cache:
    with explained(path):
        kind, stamp, count = "folder", 0, 0
        if path.is_dir():
            for member in _wanted(members.in_folder(path), layout):  # a sum needs no order
                digest = sha256(ascii((member.name, member.stamp)).encode()).digest()
                stamp, count = stamp + int.from_bytes(digest), count + 1
        else:
            kind, status = kind_of(path), path.stat()
            stamp = hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))

        def fill(folder: Path) -> None:
            with _items(path, kind, size, layout, folder) as (items, known):
                needed = 3 * size**2 * (known or count)
                check_room(needed, "The decoded pictures take", ", or lower size")
                length, skipped = store(items, known or count or None, size, folder)
            if not length:
                raise InputError(_nothing(path, folder, skipped, layout))

        cache = cached((path.resolve(), size, layout.name), stamp, fill)
    if cache.skipped:
        listing = _faults(cache.folder, cache.skipped)
        progress.say(f"Skipped {listing}\nThe list is in {cache.folder / 'skipped.txt'}")
    return cache


@contextmanager
def _items(
    path: Path, kind: str, size: int, layout: Layout, folder: Path
) -> Iterator[tuple[Iterable[Item], int]]:
    """The work of decoding, and how many items there are, or 0 if that is not known."""

    def files(found: Iterable[Member]) -> Iterator[Item]:
        for member in _wanted(found, layout):
            yield Item(member.name, partial(_pixels, member, size, layout))

    def keeping_tables(found: Iterable[Member]) -> Iterator[Member]:
        """Of each name, the one that is nearest to the top, unless two are equally near."""
        depths = dict.fromkeys(layout.tables, 3)
        for member in found:
            *parents, name = member.name.lower().split("/")
            if len(parents) < depths.get(name, 0):
                depths[name] = len(parents)
                write_bytes(folder / name, member.open().read())
            elif len(parents) == depths.get(name):
                (folder / name).unlink(missing_ok=True)
            yield member

    if kind == "folder":
        yield files(members.in_folder(path)), 0
    elif kind == "tar":
        yield files(keeping_tables(members.in_tar(path))), 0
    elif kind == "zip":
        with zipfile.ZipFile(path) as archive:
            count = sum(1 for _ in _wanted(members.in_zip(path, archive), layout))
            yield files(keeping_tables(members.in_zip(path, archive))), count
    else:
        with arrays.opened(path, kind) as array:
            scaled = (partial(square, on_white(p), size) for p in arrays.pictures(array))
            count = len(array) if array.shape else 0
            yield (Item(f"{row:012}", work) for row, work in enumerate(scaled)), count


def _wanted(found: Iterable[Member], layout: Layout) -> Iterator[Member]:
    pattern = re.compile(layout.pattern, re.IGNORECASE)
    return (m for m in found if pattern.search(m.name) and not m.name.lower().endswith(NOTES))


def _pixels(member: Member, size: int, layout: Layout) -> NDArray[np.uint8] | str | None:
    try:
        with member.open() as file:
            picture = read_picture(file, None if layout.crop else size)
            return square(layout.crop(picture) if layout.crop else picture, size)
    except UnidentifiedImageError:
        fault = "it is damaged, or is not JPEG, PNG, WebP, TIFF, BMP or GIF"
    except (FileNotFoundError, PermissionError) as error:
        fault = error.strerror or str(error)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        return str(error) or type(error).__name__
    return fault if PICTURE.search(member.name) else None


def _faults(folder: Path, count: int) -> str:
    with (folder / "skipped.txt").open(encoding="utf-8") as lines:
        first = "".join(f"\n  {line.rstrip()}" for line in islice(lines, LISTED))
    more = f"\n  and {count - LISTED:,} more" * (count > LISTED)
    return f"{count:,} unreadable picture{'s' * (count > 1)}:{first}{more}"


def _nothing(path: Path, folder: Path, skipped: int, layout: Layout) -> str:
    if skipped:
        return f"{path} has no picture that can be used, only {_faults(folder, skipped)}"
    if layout.pattern:
        return f"{path} has no pictures that are named as those of {layout.name} are."
    held = sorted(islice(os.listdir(path), 1000))[:LISTED] if path.is_dir() else None
    if held == []:
        return f"{path} is an empty folder, with no pictures."
    hint = f" It holds {', '.join(held)}; an archive or array must be named itself." if held else ""
    return f"{path} has no pictures (JPEG, PNG, WebP, TIFF, BMP or GIF).{hint}"
