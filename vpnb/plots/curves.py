"""Training curves."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from PIL import Image

from vpnb.plots.pictures import drawn

TITLES = {
    "reconstruction": "Reconstruction loss (nats)",
    "kl": "KL of each latent (nats)",
    "tc": "Total correlation (nats)",
    "adversarial": "Adversarial losses",
    "info": "InfoGAN loss (nats)",
    "vp": "VP loss (nats)",
}


def curves(log: Sequence[Mapping[str, float]], steps: int) -> Image.Image:
    """A panel for each part of the loss. Keys such as `kl_0` and `kl_1` share one."""
    logged = log[0] if log else {}
    panels = {part: [key for key in logged if key.split("_")[0] == part] for part in TITLES}
    panels = {part: keys for part, keys in panels.items() if keys} or {"vp": []}
    figure = Figure(figsize=(3.3 * len(panels), 2.7), dpi=90, layout="constrained")
    for axes, (part, keys) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for key in keys:
            axes.plot(
                [row["step"] for row in log],
                [row[key] for row in log],
                lw=1.2,
                label=key.split("_")[-1],
            )
        axes.set(xlabel="step", xlim=(0, steps))
        axes.set_title(TITLES[part], fontsize=10)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        if 1 < len(keys) <= 10:
            axes.legend(
                fontsize=7,
                frameon=False,
                handlelength=1,
                loc="center left",
                bbox_to_anchor=(1, 0.5),
            )
    return drawn(figure)
