import pytest

import vpnb
from benchmarks.recognizer import benchmark
from vpnb.runs.folder import CHECKPOINT
from vpnb.runs.params_file import read_params
from vpnb.runs.train import fit, open_data


def test_the_repair_differs_from_the_papers_model_in_one_setting(root):
    given = read_params(root / "params/dsprites-vp-on-images.yaml")
    assert vpnb.Config(**given).overrides() == {"vp_logits": False}


@pytest.mark.parametrize(("shift", "share", "seen"), [(-100, 1, "black"), (100, 0, "others")])
def test_the_benchmark_tells_black_pixels_from_the_others(shift, share, seen):
    config = vpnb.Config(dataset="dsprites", budget="smoke", steps=2, vp_logits=True)
    folder = fit(config, open_data(config)).folder
    state = folder.load_tensors(CHECKPOINT)
    state["model.output_shift"].fill_(shift)
    folder.save_checkpoint(state, *folder.position())
    result = benchmark(folder.path, pairs=50)
    assert result["black_share"] == pytest.approx(share)
    assert result["accuracy"][seen] == result["accuracy"]["whole"]
