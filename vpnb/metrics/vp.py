"""The VP metric: how well a probe with few examples tells which latent changed.

Make pairs of images whose codes differ in one dimension, train a fresh probe on a share η of them
to name that dimension from x₁ − x₂, and report its accuracy on the rest at its best epoch.
"""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor

from vpnb import progress
from vpnb.data.dataset import resize
from vpnb.errors import InputError, check_count, choose, unknown
from vpnb.metrics import probe
from vpnb.metrics.codes import Score, evaluating
from vpnb.nn.conv import seeded
from vpnb.variation import Generator, redraw_one

BATCH = 100
DEAD = 1 / 255  # the root-mean-square change under which a latent counts as dead


@dataclass(frozen=True)
class Protocol:
    """Every setting that a VP score depends on."""

    pairs: int = 10_000
    eta: float = 0.01  # the share of the pairs that the probe trains on
    epochs: int = 200
    repeats: int = 3
    batch_size: int = 32
    lr: float = 0.01
    width: float = 0.25  # of the authors' probe
    size: int | None = 32  # larger images are reduced to this many pixels on their shorter side

    def __post_init__(self) -> None:
        for name in ("pairs", "epochs", "repeats", "batch_size"):
            check_count(name, getattr(self, name))
        if self.size is not None:
            check_count("size", self.size)
        if not (self.lr > 0 and self.width > 0):
            raise InputError(f"lr and width must be above 0, not {self.lr} and {self.width}.")
        if not 2 <= round(self.eta * self.pairs) < self.pairs:
            raise InputError(
                f"eta = {self.eta} of {self.pairs} pairs must leave at least two to train on and "
                "one to test on. Change eta or pairs."
            )


PROTOCOLS = {
    "quick": Protocol(),
    "paper": Protocol(width=1.0, size=None),
    "smoke": Protocol(pairs=200, eta=0.2, epochs=3, repeats=1),
}


@dataclass(frozen=True, repr=False)
class VPScore(Score):
    """A VP score. It compares with others only at the same `chance` and count of `dead` latents."""

    std: float  # over the repeats
    chance: float
    per_dimension: list[float]  # the accuracy on each latent's pairs
    dead: list[int]

    def _details(self) -> str:
        spread = f"deviation {self.std:.3f}, chance {self.chance:.3f}"
        return f"{spread}, dead latents {self.dead}, protocol {self.protocol['name']}"


def vp_score(
    generator: Any,
    latent_dim: int | None = None,
    *,
    protocol: str = "quick",
    seed: int = 0,
    **changes: Any,
) -> VPScore:
    """Score a run, or a callable from codes (N, latent_dim) to images (N, C, H, W) in [0, 1].

    Further keywords change fields of the protocol, such as `eta`, `pairs`, `epochs` or `repeats`.
    """
    name = choose("protocol", protocol, PROTOCOLS)
    for key in changes.keys() - (known := [field.name for field in fields(Protocol)]):
        raise unknown("field of a protocol", key, known)
    settings = replace(PROTOCOLS[name], **changes)
    classes: Any = getattr(generator, "latent_dim", None) if latent_dim is None else latent_dim
    check_count("latent_dim", classes)
    generate = getattr(generator, "generate", generator)

    rng = torch.Generator().manual_seed(seed)
    with evaluating(generate) as device:
        inputs, labels, change = _pairs(generate, classes, settings, rng, device)
    device = getattr(generator, "device", device)
    values, right, tested = [], torch.zeros(classes), torch.zeros(classes)
    with progress.bar("VP score", settings.repeats, "repeat", delay=3) as bar:
        for _ in range(settings.repeats):
            hits, truth = _repeat(inputs, labels, classes, settings, rng, device)
            values.append(hits.double().mean())
            right += truth[hits].bincount(minlength=classes)
            tested += truth.bincount(minlength=classes)
            bar.update()
    return VPScore(
        metric="VP score",
        value=torch.stack(values).mean().item(),
        protocol={"name": name, **asdict(settings), "seed": seed},
        std=torch.stack(values).std(correction=0).item(),
        chance=1 / classes,
        per_dimension=(right / tested.clamp(min=1)).tolist(),
        dead=[d for d in range(classes) if change[labels == d].mean().sqrt() < DEAD],
    )


def _pairs(
    generate: Generator,
    classes: int,
    settings: Protocol,
    rng: torch.Generator,
    device: torch.device,
) -> tuple[Tensor, Tensor, Tensor]:
    """Differences of images scaled to [−1, 1], their labels, and their mean squares in [0, 1]."""
    first, second, labels = redraw_one(settings.pairs, classes, rng)
    inputs, change = [], []
    for pair in zip(first.split(BATCH), second.split(BATCH), strict=True):
        one, other = (_images(generate, z.to(device)) for z in pair)
        difference = one - other
        shrink = min(1, settings.size / min(difference.shape[2:])) if settings.size else 1
        size = tuple(round(shrink * side) for side in difference.shape[2:])
        inputs.append(2 * resize(difference, size).half())
        change.append(difference.square().mean((1, 2, 3)))
    return torch.cat(inputs), labels, torch.cat(change)


def _images(generate: Generator, z: Tensor) -> Tensor:
    """Images rounded to 8 bits, as in the authors' files, so that fainter changes do not count."""
    images = torch.as_tensor(generate(z)).float().cpu()
    if images.ndim != 4 or len(images) != len(z) or images.shape[1] > 4:
        found = tuple(images.shape)
        raise InputError(f"The generator must return images ({len(z)}, C, H, W), not {found}.")
    low, high = images.aminmax()
    if not (low > -0.5 and high < 1.5):
        raise InputError(f"The generator's images must lie in [0, 1], not [{low:.3g}, {high:.3g}].")
    return (255 * images.clamp(0, 1)).round() / 255


def _repeat(
    inputs: Tensor,
    labels: Tensor,
    classes: int,
    settings: Protocol,
    rng: torch.Generator,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """With a new split and probe: which test pairs the best epoch gets right, and their labels."""
    order = torch.randperm(len(labels), generator=rng)
    train, test = order.tensor_split([round(settings.eta * len(labels))])
    with seeded(int(torch.randint(2**62, (), generator=rng))):
        network = probe.make_probe(inputs.shape[1], classes, settings.width).to(device)
    epochs = probe.fit(
        network,
        inputs[train],
        labels[train],
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        lr=settings.lr,
        rng=rng,
    )
    return probe.race(list(epochs), inputs[test], labels[test]), labels[test]
