import pytest

import vpnb
from benchmarks.recognizer import benchmark
from vpnb.runs.folder import CHECKPOINT
from vpnb.runs.params_file import read_params
from vpnb.runs.train import fit, open_data


@pytest.mark.parametrize("budget", ["medium", "paper"])
@pytest.mark.parametrize("dataset", ["dsprites", "3dshapes"])
def test_the_recognizer_sees_images_unless_logits_are_asked_for(root, dataset, budget):
    assert not vpnb.Config(dataset=dataset, budget=budget).vp_logits
    given = read_params(root / f"params/{dataset}-vp-on-logits.yaml")
    assert vpnb.Config(**given).overrides() == {"vp_logits": True}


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
