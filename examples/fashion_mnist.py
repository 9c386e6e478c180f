"""Writes Debian's dataset-fashion-mnist as PNG files: python examples/fashion_mnist.py FOLDER

The pictures and their classes are Zalando's (Xiao, Rasul and Vollgraf, 2017; MIT licence). The
other columns of labels.csv are measured from the pixels.
"""

import csv
import gzip
import sys
from pathlib import Path

import numpy as np
from PIL import Image

SOURCE = Path("/usr/share/datasets/fashion-mnist")
CLASSES = "T-shirt trouser pullover dress coat sandal shirt sneaker bag boot"


def read(name: str, header: int) -> np.ndarray:
    parts = (
        gzip.decompress((SOURCE / f"{s}-{name}-ubyte.gz").read_bytes()) for s in ("train", "t10k")
    )
    return np.concatenate([np.frombuffer(part, np.uint8, offset=header) for part in parts])


def main(folder: Path) -> None:
    images, classes = read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)
    folder.mkdir(parents=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "class", "brightness", "width", "height"])
        for i, (image, kind) in enumerate(zip(images, classes, strict=True)):
            Image.fromarray(image).save(folder / f"{i:05}.png")
            item = image > 16
            measures = round(image[item].mean(), 1), item.any(0).sum(), item.any(1).sum()
            table.writerow([f"{i:05}.png", CLASSES.split()[kind], *measures])


if __name__ == "__main__":
    main(Path(sys.argv[1]).expanduser())
