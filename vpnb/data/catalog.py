"""What is known of each public data set. It imports nothing heavy, so names are checked fast."""

from dataclasses import dataclass

from vpnb.errors import choose

SOURCES = ("auto", "official", "rendered")


@dataclass(frozen=True)
class Entry:
    """A data set of 64 px images on a full grid of factors, and its official file."""

    name: str
    factors: dict[str, int]  # the size of each, slowest first
    channels: int
    binary: bool
    files: tuple[str, ...]  # the names that a copy may have; the first is downloaded
    base_url: str
    sha256: str
    image_key: str
    label_keys: tuple[str, ...]  # a file has one of these


CATALOG = {
    "3dshapes": Entry(
        name="3dshapes",
        factors={
            "floor hue": 10,
            "wall hue": 10,
            "object hue": 10,
            "scale": 8,
            "shape": 4,
            "orientation": 15,
        },
        channels=3,
        binary=False,
        files=("3dshapes.h5",),
        base_url="https://storage.googleapis.com/3d-shapes/",
        sha256="0a0f6ed98baff276a50f3a081a7434d788da63cb135a98189b2a5b5769be1785",
        image_key="images",
        label_keys=("labels",),
    ),
    "dsprites": Entry(
        name="dsprites",
        factors={"shape": 3, "scale": 6, "orientation": 40, "x": 32, "y": 32},
        channels=1,
        binary=True,
        files=(
            "dsprites_ndarray_co1sh3sc6or40x32y32_64x64.hdf5",
            "dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz",
        ),
        base_url="https://raw.githubusercontent.com/deepmind/dsprites-dataset/master/",
        sha256="729fa22e884c9c500e1f17415d580746b4c5894fbbb780a1319bbcfa39a745bb",
        image_key="imgs",
        label_keys=("latents/classes", "latents_classes"),
    ),
}


def lookup(name: object) -> Entry:
    """The entry for a name as people type it; `shapes3d` is TensorFlow Datasets' spelling."""
    name = "3dshapes" if str(name).strip().lower() == "shapes3d" else name
    return CATALOG[choose("dataset", name, CATALOG)]
