"""The style generators, as lists of layers after a 4×4 constant.

    U512    a 3×3 convolution to 512 channels that doubles the resolution
    C415    a plain 3×3 convolution
    N337    one that adds noise
    M10     one that 10 latents modulate, to 128 channels; M10:64 has 64

`×2` repeats a layer. A linear 1×1 convolution to the image's channels follows the last. The tables
give no widths: entry i of their lists has ⌊512 · 2^(−0.15 i)⌋ channels, as in the authors' code.
"""

import math
import re
from itertools import accumulate, pairwise
from typing import NamedTuple

from vpnb.errors import InputError

LAYOUTS = {
    "table13": (  # VPGAN-flat on CelebA, 128 px
        "U512 M30 C415 C374 N337×2 "
        "U304 C274 N247×2 "
        "U222 C200 C181 N163×2 C147 N132×2 "
        "U119 C107 N97×2 C87 C78 "
        "U71 C64"
    ),
    "table14": (  # VPGAN-hierarchical and InfoGAN on CelebA, 128 px
        "U512 M10 C415×2 N374×2 "
        "U337 M10 C274 N247×2 "
        "U222 M5 C181×2 N163×2 C147 N132×2 "
        "U119 M5 C97 N87×2 C78×2 "
        "U71 C64"
    ),
    "table15": "U512 M5 U415 M5 U337 M3 U274 C247",  # 3D Chairs, 64 px
    # The supplement gives none for dSprites and 3D Shapes.
    "flat64": "U512 M6 C415 C374 U337 C304 C274 U247 C222 C200 U181 C163",
    "hierarchical64": "U512 M3 C415 C374 U337 M3 C274 C247 U222 C200 C181 U163 C147",
}
CONSTANT = MODULATED = 128  # channels
ENTRY = re.compile(r"(?:([UCN])([1-9]\d*)|M([1-9]\d*)(?::([1-9]\d*))?)(?:[×X*]([1-9]\d?))?")


class Layer(NamedTuple):
    kind: str  # U, C, N or M
    channels: int
    latents: int = 0


def parse(text: str) -> list[Layer]:
    """The layers of a list, or of the one of this name."""
    layers = []
    for word in re.findall(r"[^\s,·]+", LAYOUTS.get(text.strip().lower(), text).upper()):
        if not (match := ENTRY.fullmatch(word)):
            raise InputError(
                f"layers must be one of {', '.join(LAYOUTS)}, or a list such as "
                f"'U64 M4 C48 U32 M4 N24×2'. {word!r} is neither."
            )
        kind, channels, latents, modulated, times = match.groups()
        layer = Layer(kind or "M", int(channels or modulated or MODULATED), int(latents or 0))
        layers += [layer] * int(times or 1)
    if not {"U", "M"} <= {layer.kind for layer in layers} or layers[0].kind != "U":
        raise InputError(f"layers must begin with a U and hold an M, which {text!r} does not.")
    return layers


def latent_split(layers: list[Layer], total: int | None = None) -> tuple[int, ...]:
    """The latents of each modulated layer. Another `total` is shared out in proportion."""
    split = [layer.latents for layer in layers if layer.latents]
    ends = accumulate(split, initial=0)
    scaled = [math.ceil((total or sum(split)) * end / sum(split)) for end in ends]
    return tuple(end - start for start, end in pairwise(scaled) if end > start)


def arrange(layers: list[Layer], split: tuple[int, ...], size: int) -> list[Layer]:
    """Fit a list to another split of the latents and another image size.

    A level runs from one U to the next. Larger images repeat the last level without its latents, at
    three quarters of the channels. In smaller ones, the last levels stop doubling the resolution.
    A split with another number of groups puts one after each U, from the first.
    """
    levels, doublings = sum(layer.kind == "U" for layer in layers), size.bit_length() - 3
    last = layers[max(i for i, layer in enumerate(layers) if layer.kind == "U") :]
    for extra in range(1, doublings - levels + 1):
        layers = layers + [Layer(k, max(1, int(c * 0.75**extra))) for k, c, n in last if not n]
    modulated = [layer for layer in layers if layer.latents]
    if len(split) != len(modulated):
        layers = [layer for layer in layers if not layer.latents]
        ups = [i for i, layer in enumerate(layers) if layer.kind == "U"]
        if len(split) > len(ups):
            raise InputError(
                f"latent_split has {len(split)} groups, but the generator has {len(ups)} levels. "
                "Choose deeper layers, such as table14, or a larger size."
            )
        for up in reversed(ups[: len(split)]):
            layers.insert(up + 1, modulated[0])
    groups, arranged = iter(split), []
    for kind, channels, latents in layers:
        doublings -= kind == "U"
        kind = "C" if kind == "U" and doublings < 0 else kind
        arranged.append(Layer(kind, channels, next(groups) if latents else 0))
    return arranged
