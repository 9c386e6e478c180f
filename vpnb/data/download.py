"""Finds an official file: the user's copy, else an earlier download, else a checked new one."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from vpnb import progress
from vpnb.data.catalog import Download
from vpnb.errors import InputError, UnavailableError
from vpnb.files import atomic, cache_folder, locked, sha256

PATIENCE = 5.0  # seconds for a server to answer at all
STALL = 20.0  # seconds that a download may then stand still


def is_offline() -> bool:
    return os.environ.get("VPNB_OFFLINE", "").lower() not in ("", "0", "false")


def data_folders(name: str) -> list[Path]:
    """Where a data set is looked for: in VPNB_DATA, and then in the cache."""
    roots = [cache_folder()]
    if own := os.environ.get("VPNB_DATA"):
        roots.insert(0, Path(own).expanduser())
        if not roots[0].is_dir():
            raise InputError(f"VPNB_DATA is {own}, which is not a folder. Correct it or unset it.")
    return [folder for root in roots for folder in (root, root / name)]


def official_file(entry: Download) -> Path:
    """The path of the data set's official file; raises UnavailableError if there is none."""
    for path in (folder / name for folder in data_folders(entry.name) for name in entry.files):
        if path.exists():
            return path

    url, path = entry.base_url + entry.files[0], cache_folder() / entry.files[0]
    remedy = f"Fetch {url} into a folder, and set VPNB_DATA to that folder."
    if is_offline():
        raise UnavailableError(f"{path.name} is not here, and VPNB_OFFLINE is set. {remedy}")
    unchecked = path.with_name(path.name + ".unchecked")
    with locked(path):
        if path.exists():
            return path
        if not unchecked.exists() and (failure := _download(url, unchecked)):
            raise UnavailableError(f"{path.name} could not be downloaded: {failure}. {remedy}")
        if entry.sha256 and (found := sha256(unchecked)) != entry.sha256:
            raise UnavailableError(
                f"The download of {url} has the SHA-256 {found}, not the expected {entry.sha256}. "
                f"It is kept as {unchecked}. To accept it, rename it to {path.name}; "
                "to download it again, delete it."
            )
        return unchecked.replace(path)


def _download(url: str, path: Path) -> str | None:
    """Fetch the file, or return why that failed."""
    import pooch
    import requests

    # A socket's timeout holds for each of a host's addresses and not for its name look-up, so
    # only a thread bounds the wait for a network that drops packets.
    def knock() -> None:
        with suppress(requests.RequestException):  # the download itself will say what is wrong
            requests.head(url, timeout=2 * PATIENCE)

    thread = threading.Thread(target=knock, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    if thread.is_alive():
        return f"the server did not answer in {PATIENCE:g} s"
    try:
        with atomic(path) as file, progress.bar("Downloading", 1, "B", unit_scale=True) as bar:
            pooch.HTTPDownloader(progressbar=bar, timeout=STALL, chunk_size=2**16)(url, file, None)
    except InputError as error:  # to `atomic`, the errors of requests look like the disk's
        cause = error.__cause__
        if isinstance(cause, requests.HTTPError):
            return str(cause)
        if isinstance(cause, requests.exceptions.ChunkedEncodingError):
            return "it was cut off. Run the same command to try again"
        if isinstance(cause, requests.RequestException):
            return f"the connection failed ({type(cause).__name__})"
        raise
    return None
