"""A grid of images over a caption, for print: the PDF keeps its text as text."""

import io
import textwrap

from matplotlib import rc_context
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional as F

from vpnb.plots.pictures import FAINT, INK

DPI, MARGIN, LINE = 100, 10, 18  # the last two in pixels


def plate(images: Tensor | None, caption: str, small_print: str) -> dict[str, bytes]:
    """The PNG and PDF files of images (rows, columns, C, H, W), or of the caption alone."""
    width, height, mosaic = 660, 0, None
    if images is not None:
        spaced = F.pad(images.cpu().expand(-1, -1, 3, -1, -1), (0, 1, 0, 1), value=1)
        mosaic = spaced.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1).clamp(0, 1).numpy()
        scale = max(1, round(width / mosaic.shape[1]))
        height, width = scale * mosaic.shape[0], scale * mosaic.shape[1]
    lines = [(line, 10.0, INK) for line in textwrap.wrap(caption, int(width / 7.6))]
    lines += [(line, 7.5, FAINT) for line in textwrap.wrap(small_print, int(width / 5.7))]
    below = 2 * MARGIN + LINE * len(lines)
    across, down = width + 2 * MARGIN, height + below + MARGIN

    figure = Figure((across / DPI, down / DPI), DPI)
    if mosaic is not None:
        axes = figure.add_axes((MARGIN / across, below / down, width / across, height / down))
        axes.imshow(mosaic, interpolation="none")
        axes.set_axis_off()
    for i, (line, size, colour) in enumerate(lines, 1):
        place = MARGIN / across, (below - MARGIN / 2 - i * LINE) / down
        figure.text(*place, line, size=size, color=colour, parse_math=False)
    files = {}
    for kind, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default Type 3 fonts
            figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
        files[kind] = buffer.getvalue()
    return files
