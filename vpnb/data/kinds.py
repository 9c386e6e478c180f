"""What a data file is, by its content, and why it cannot be read."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vpnb.errors import InputError

DAMAGE = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
BEGINNINGS = {
    "zip": rb"PK",
    "npy": rb"\x93NUMPY",
    "hdf5": rb"(.{512})?\x89HDF",
    "tar": rb".{257}ustar",
}
COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh": bz2, rb"\xfd7zXZ": lzma}
TIFF = rb"II[*+]|MM\0[*+]"
MISTAKES = {
    rb"\Z": "is empty. Fetch it again",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!|html|head|body|\?xml)": (
        "is an HTML page, not data: a download answered with a login or quota page. Fetch it again"
    ),
    rb"\x80[\x02-\x05]": "is a pickle, which is never loaded. Save the images as an .npy file",
    rb"MATLAB 5": "is in MATLAB's older format. Save it with save(..., '-v7.3')",
    rb"7z\xbc|Rar!": "is a 7z or RAR archive. Unpack it, and give the folder",
    TIFF + rb"|GIF8": "is one file, and pages or frames are not read. Give a folder of pictures",
    rb"\xff\xd8|\x89PNG|RIFF.{4}WEBP|BM": "is one picture. Give a folder of them",
    rb"": "is not a folder, a zip, a tar, or an .npy, .npz or HDF5 file. Give one of those",
}


def kind_of(path: Path) -> str:
    """zip, tar, npy, npz or hdf5, whatever its name says."""
    if not path.is_file():
        raise InputError(f"There is no folder or file at {path}.")
    with path.open("rb") as file:
        head = file.read(1024)
    for kind, pattern in BEGINNINGS.items():
        if re.match(pattern, head, re.DOTALL):
            if kind == "zip":
                with zipfile.ZipFile(path) as archive:
                    names = archive.namelist()
                return "npz" if names and all(name.endswith(".npy") for name in names) else kind
            return kind
    for pattern, compression in COMPRESSED.items():
        if re.match(pattern, head):
            return _compressed_tar(path, compression)
    mistake = next(text for pattern, text in MISTAKES.items() if re.match(pattern, head))
    raise InputError(f"{path} {mistake}.")


def _compressed_tar(path: Path, compression: Any) -> str:
    with compression.open(path) as file:
        header = file.read(tarfile.BLOCKSIZE)
    try:
        tarfile.TarInfo.frombuf(header, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        raise InputError(
            f"{path} is compressed, but holds no tar: its format is not one that vpnb reads. "
            "Unpack it, and save the images as an .npy file or a folder of pictures."
        ) from None
    return "tar"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the errors of reading a file into messages."""
    try:
        yield
    except InputError as error:
        if getattr(error.__cause__, "errno", 1) is not None:
            raise
        raise _damaged(path, error.__cause__) from error  # `atomic` took it for the disk's fault
    except DAMAGE as error:
        raise _damaged(path, error) from error
    except OSError as error:
        if error.errno is None:
            raise _damaged(path, error) from error
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} cannot be used: {error}.") from error


def _damaged(path: Path, error: object) -> InputError:
    cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends too soon"
    if re.search("plugin|required filter", str(error)):
        return InputError(
            f"{path} has an HDF5 compression that vpnb does not read. Save it with gzip, or none."
        )
    return InputError(f"{path} is cut off or damaged ({cause}). Download or copy it again.")
