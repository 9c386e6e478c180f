"""The data sets that have no grid of factors: CelebA, 3D Chairs and the user's own."""

from pathlib import Path

from PIL import Image

from vpnb import progress
from vpnb.data import celeba
from vpnb.data.catalog import DOWNLOADS, title
from vpnb.data.dataset import Dataset
from vpnb.data.download import official_file
from vpnb.data.labels import Labels, read_labels
from vpnb.data.members import named
from vpnb.data.pictures import Layout, decoded

LENGTHS = {"celeba": 202_599, "3dchairs": 86_366}


def _chair(picture: Image.Image) -> Image.Image:
    """The middle 400 of the 600 pixels."""
    left, top = picture.width // 6, picture.height // 6
    return picture.crop((left, top, picture.width - left, picture.height - top))


CHAIRS = Layout("3D Chairs", r"(^|/)renders/[^/]+$", _chair)


def cropped(picture: Image.Image, layout: str | None) -> Image.Image:
    """A picture that has the size of a data set's own frames, with that data set's crop."""
    for own, frame in ((celeba.LAYOUT, celeba.FRAME), (CHAIRS, (600, 600))):
        if own.crop and (own.name, frame) == (layout, picture.size):
            return own.crop(picture)
    return picture


def load_photos(dataset: str, size: int | None, labels: Path | None) -> Dataset:
    """`dataset` is a name or a path. A path to CelebA or 3D Chairs gets that data set's crop."""
    path, layout = Path(dataset), Layout()
    if dataset == "3dchairs":
        path, layout = official_file(DOWNLOADS[dataset]), CHAIRS
    elif faces := celeba.find() if dataset == "celeba" else celeba.pictures_in(path):
        path, layout = faces, celeba.LAYOUT
    elif path.name in DOWNLOADS["3dchairs"].files or (path / "rendered_chairs").is_dir():
        layout = CHAIRS
    size = size or (128 if layout is celeba.LAYOUT else 64)
    cache = decoded(path, size, layout)
    length, channels = cache.rows.shape[:2]
    if layout.crop and length != LENGTHS.get(dataset):
        whole = f", of the {LENGTHS[dataset]:,} in the whole set" if dataset in LENGTHS else ""
        progress.say(f"Reading {path} as {layout.name}: {length:,} pictures{whole}.")

    found: tuple[Labels, Labels] = {}, {}
    if layout is celeba.LAYOUT:
        found = celeba.annotations(path, cache.folder, cache.names())
    table = labels or next(
        iter(named(path if path.is_dir() else cache.folder, r"labels\.csv")), None
    )
    return Dataset(
        name=title(dataset),
        source="official" if dataset in LENGTHS else "user",
        shape=(channels, size, size),
        length=length,
        read=cache.read,
        labels=found[0] | (read_labels(table, cache.names()) if table else {}),
        landmarks=found[1],
        fingerprint=cache.fingerprint,
        layout=layout.name,
    )
