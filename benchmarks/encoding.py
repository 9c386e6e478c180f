"""The time of the full FactorVAE score, beside a plain loop: python -m benchmarks.encoding

The encoder is the paper's, untrained, on dSprites at 64 px. The plain loop encodes each vote's
images with torch's own layers, and its time is that of its first votes, scaled to all of them.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

import vpnb
from benchmarks.plain_training import plain_copy, stock
from vpnb.devices import hardware
from vpnb.files import write_json
from vpnb.metrics.codes import Codes
from vpnb.metrics.factorvae import POINTS, PROTOCOLS
from vpnb.nn.conv import ConvNet, channels_last
from vpnb.randomness import seeded

RESULT = Path(__file__).parent.parent / "figures/benchmarks/encoding.json"
TIMED_VOTES = 200


@torch.no_grad()
def benchmark() -> dict[str, Any]:
    data, rules = vpnb.load_dataset("dsprites", source="rendered"), PROTOCOLS["disentanglement_lib"]
    with seeded(0):
        channels_last(encoder := ConvNet(data.shape, 6))
    drawn = POINTS + (rules.votes + rules.votes // 2) * rules.images

    plain, start = plain_copy(encoder), time.perf_counter()
    for rows in np.random.default_rng(0).integers(len(data), size=(TIMED_VOTES, rules.images)):
        stock(plain, data.images(rows))
    plain_seconds = (time.perf_counter() - start) * drawn / (TIMED_VOTES * rules.images)

    codes, start = Codes(encoder, data), time.perf_counter()
    score = vpnb.factorvae_score(codes, data)
    seconds = time.perf_counter() - start
    assert score.active, "without an active latent, no vote is encoded"
    return {
        "drawn": drawn,
        "encoded": int(codes.filled.sum()),
        "seconds": seconds,
        "plain_seconds": plain_seconds,
        "hardware": hardware(torch.device("cpu")),
        "torch": torch.__version__,
    }


if __name__ == "__main__":
    write_json(RESULT, result := benchmark())
    print(result)
