"""From a picture file, however it was saved, to 8-bit sRGB pixels."""

import io
from contextlib import suppress
from functools import lru_cache
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

MOST_PIXELS = 150_000_000
# Pillow knows more formats, but hands some of them to other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "PPM")
SPARE = 8  # a JPEG is decoded at a fraction of its size only down to so many times what is needed


def read_picture(file: IO[bytes], size: int | None = None) -> Image.Image:
    """The first frame, upright and in RGB. It may come reduced if only `size` pixels are needed."""
    Image.init()
    too_large = ValueError(f"it has more than the limit of {MOST_PIXELS:,} pixels")
    try:
        picture: Image.Image = Image.open(file, formats=[f for f in FORMATS if f in Image.OPEN])
    except Image.DecompressionBombError:
        raise too_large from None
    if picture.width * picture.height > MOST_PIXELS:
        raise too_large
    if size:
        picture.draft(None, (SPARE * size, SPARE * size))
    picture.load()
    with suppress(Exception):  # damaged EXIF data leaves the pixels usable
        ImageOps.exif_transpose(picture, in_place=True)
    if (profile := picture.info.get("icc_profile")) and picture.mode in ("RGB", "RGBA", "CMYK"):
        with suppress(OSError, TypeError, ImageCms.PyCMSError):  # and so does a damaged profile
            picture = _to_srgb(profile, picture.mode).apply(picture)
    return on_white(picture)


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    target = ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(io.BytesIO(profile), target, mode, mode.replace("CMYK", "RGB"))


def on_white(picture: Image.Image) -> Image.Image:
    """A picture of any mode as RGB."""
    if picture.mode[0] in "IF":  # deep grey, which Pillow would clip at 255
        levels = np.asarray(picture)
        white = 65535 if picture.mode[0] == "I" else white_level(levels)
        clear = levels == picture.info.get("transparency")
        picture = Image.fromarray(eight_bits(np.where(clear, white, levels), white))
    if picture.has_transparency_data:
        ground = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(ground, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def white_level(values: NDArray[np.generic]) -> int:
    """Whether values with these extremes run to 1, to 255 or, in 16 bits, to 65,535."""
    low, high, whole = float(values.min()), float(values.max()), values.dtype.kind in "bui"
    for white in (1, 255, 65535) if values.dtype.name == "uint16" else (1, 255):
        slack = 0 if whole else 0.05 * white  # resampling overshoots a little
        # Floats that pass 1 but stay small are more likely standardized than almost black.
        if -slack <= low and high <= white + slack and (whole or white == 1 or high > 16):
            return white
    raise ValueError(
        f"its values run from {low:.5g} to {high:.5g}, and must run from 0 to 1 or from 0 to 255"
    )


def eight_bits(values: NDArray[np.generic], white: int) -> NDArray[np.uint8]:
    return (values.astype(np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8)


def square(picture: Image.Image, size: int) -> NDArray[np.uint8]:
    """The largest square in the middle of an RGB picture, as pixels (3, size, size)."""
    side = min(picture.size)
    left, top = (picture.width - side) // 2, (picture.height - side) // 2
    # Whole multiples are averaged by area, which is how a run scales the images that it is given.
    method = Image.Resampling.BICUBIC if side % size else Image.Resampling.BOX
    middle = picture.crop((left, top, left + side, top + side))
    return np.asarray(middle.resize((size, size), method)).transpose(2, 0, 1)
