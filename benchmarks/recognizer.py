"""What a VAE's recognizer reads: python -m benchmarks.recognizer RUN [RUN ...]

It is shown pairs like those of its training: whole, then only in the pixels that are black in both
images, and then only in the others. It needs the checkpoints. docs/results.md has the result.
"""

import sys
from pathlib import Path
from typing import Any

import torch

import vpnb
from vpnb.files import write_json
from vpnb.randomness import seeded
from vpnb.runs.build import build_trainer
from vpnb.runs.folder import CHECKPOINT
from vpnb.variation import shift_one

RESULT = Path(__file__).parent.parent / "figures/benchmarks/recognizer.json"
BLACK = 0.5 / 255  # anything darker is 0 in eight bits


@torch.no_grad()
def benchmark(path: str | Path, pairs: int = 2000) -> dict[str, Any]:
    run = vpnb.load_run(path, device="cpu")
    data = run.load_data()
    trainer = build_trainer(run.config, data, torch.device("cpu"))
    trainer.load_state(run.folder.load_tensors(CHECKPOINT))
    model, loss = trainer.model, trainer.vp.loss
    with seeded(0):
        images = data.images(torch.randint(len(data), (pairs,)))
        mean, std = model.posterior(images)
        varied = shift_one(torch.normal(mean, std), loss.scale)
    category = model.costs(varied.first, images).argmin(1) if model.categories else None
    first, second = model.logits(varied.first, category), model.logits(varied.second, category)
    seen = first - second if run.config.vp_logits else first.sigmoid() - second.sigmoid()
    black = torch.maximum(first, second).sigmoid() < BLACK
    views = {"whole": seen, "black": seen * black, "others": seen * ~black}
    accuracy = {
        name: (loss.recognizer(view).argmax(1) == varied.dimension).float().mean().item()
        for name, view in views.items()
    }
    share = (views["black"].square().sum() / seen.square().sum()).item()
    return {"run": run.caption, "pairs": pairs, "accuracy": accuracy, "black_share": share}


if __name__ == "__main__":
    write_json(RESULT, result := {Path(path).name: benchmark(path) for path in sys.argv[1:]})
    print(result)
