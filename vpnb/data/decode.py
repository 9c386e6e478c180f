"""From a picture file to 8-bit RGB pixels."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def rgb(picture: Image.Image) -> NDArray[np.uint8]:
    """Pixels (H, W, 3). What is transparent lies on white."""
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255
        picture = Image.fromarray((np.asarray(picture) / 257).round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return np.array(picture.convert("RGB"))
