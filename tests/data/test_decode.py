"""One picture gives one tensor, however it was saved."""

import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms, ImageOps

from vpnb import InputError, load_dataset

PIXELS = np.random.default_rng(0).integers(200, size=(2, 2, 3)).repeat(16, 0).repeat(16, 1)
COLOUR = Image.fromarray(PIXELS.astype(np.uint8))
GREY = COLOUR.getchannel("R")
DEEP = 257 * np.asarray(GREY, np.uint16)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
FINE = {"quality": 100, "subsampling": 0}


@pytest.fixture
def loaded(tmp_path):
    def load(picture, name, **options):
        (tmp_path / "one").mkdir()
        picture.save(tmp_path / "one" / name, **options)
        return (255 * load_dataset(tmp_path / "one", size=32).images(0)[0]).round()

    return load


def pixels(picture):
    return torch.tensor(np.atleast_3d(picture)).permute(2, 0, 1).float()


@pytest.mark.parametrize(
    ("picture", "name", "options", "error"),
    [
        (COLOUR, "a.PNG", {}, 0),
        (COLOUR, "été à Noël.Jpeg", FINE, 2),
        (COLOUR, "a.webp", {"lossless": True}, 0),
        (COLOUR, "a.tif", {"compression": "tiff_lzw"}, 0),
        (COLOUR, "a.bmp", {}, 0),
        (COLOUR, "a.gif", {"save_all": True, "append_images": [COLOUR.rotate(90)]}, 0),
        (COLOUR, "a.jpg", {"format": "png"}, 0),
        (COLOUR, "no extension", {"format": "png"}, 0),
        (COLOUR, "a.png", {"icc_profile": SRGB}, 1),
        (COLOUR, "a.png", {"icc_profile": b"damaged", "exif": b"Exif\0\0damaged"}, 0),
        (COLOUR.quantize(4), "a.png", {}, 0),
        (COLOUR.convert("RGBA"), "a.png", {}, 0),
        (COLOUR.convert("CMYK"), "a.jpg", FINE, 2),
        (COLOUR.convert("CMYK"), "a.tiff", {}, 0),
        (COLOUR.resize((96, 96), Image.Resampling.NEAREST), "a.png", {}, 0),
        (COLOUR.resize((1024, 1024), Image.Resampling.NEAREST), "a.jpg", FINE, 2),
        (ImageOps.expand(COLOUR, (20, 0)), "wide.png", {}, 0),
        (ImageOps.expand(COLOUR, (0, 7)), "tall.png", {}, 0),
    ],
)
def test_a_colour_picture(loaded, picture, name, options, error):
    torch.testing.assert_close(loaded(picture, name, **options), pixels(COLOUR), atol=error, rtol=0)


@pytest.mark.parametrize(
    ("picture", "name"),
    [
        (GREY, "a.png"),
        (GREY, "a.gif"),
        (GREY.convert("LA"), "a.png"),
        (GREY.convert("RGB"), "a.png"),
        (Image.fromarray(DEEP), "a.png"),
        (Image.frombytes("I;16B", GREY.size, DEEP.astype(">u2").tobytes()), "a.tiff"),
        (Image.fromarray(DEEP.astype(np.int32)), "a.tiff"),
        (Image.fromarray(DEEP.astype(np.float32) / 65535), "a.tiff"),
    ],
)
def test_a_grey_picture(loaded, picture, name):
    assert torch.equal(loaded(picture, name), pixels(GREY))


@pytest.mark.parametrize("kind", ["png", "tiff", "webp", "jpg"])
@pytest.mark.parametrize(
    ("orientation", "undo"),
    [
        (2, "FLIP_LEFT_RIGHT"),
        (3, "ROTATE_180"),
        (5, "TRANSPOSE"),
        (6, "ROTATE_90"),
        (8, "ROTATE_270"),
    ],
)
def test_exif_rotation(loaded, kind, orientation, undo):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = ImageOps.expand(COLOUR, (8, 0)).transpose(Image.Transpose[undo])
    options = {"jpg": FINE, "webp": {"lossless": True}}.get(kind, {})
    assert (loaded(stored, f"a.{kind}", exif=exif, **options) - pixels(COLOUR)).abs().max() <= 2


@pytest.mark.parametrize(
    ("picture", "options", "level"),
    [
        (Image.new("RGBA", (8, 8), (255, 0, 0, 0)), {}, 255),
        (Image.new("LA", (8, 8), (0, 51)), {}, 204),
        (Image.new("P", (8, 8), 0), {"transparency": 0}, 255),
        (Image.new("I;16", (8, 8), 1000), {"transparency": 1000}, 255),
        (Image.new("1", (8, 8), 1), {}, 255),
    ],
)
def test_what_is_clear_lies_on_white(loaded, picture, options, level):
    assert loaded(picture, "a.png", **options).unique().tolist() == [level]


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_picture_over_the_limit_is_refused_by_its_header(photos, side):
    path = photos(1) / "000.png"
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match="limit of 150,000,000 pixels"):
        load_dataset(path.parent)
