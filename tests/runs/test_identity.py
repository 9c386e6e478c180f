"""A result belongs to what made it: a run to its identity, and a score to its basis."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import vpnb
from vpnb import InputError, compare, evaluate, train
from vpnb.models import recipes
from vpnb.runs.fit import fit
from vpnb.runs.identity import folder_for, new_record
from vpnb.runs.opening import open_data


def place(config):
    return folder_for(config, new_record(config, open_data(config))).path


def test_a_folder_is_named_after_what_is_learnt(tmp_path):
    usual = vpnb.Config()
    assert place(usual) == tmp_path / "runs/3dshapes-cascade_vp-quick-0"
    same = {"device": "cpu", "metrics": "none", "lr": usual.lr, "source": "rendered"}
    assert place(vpnb.Config(**same)) == place(usual)
    assert place(vpnb.Config(lr="1e-4")) == place(vpnb.Config(lr=0.0001))
    assert place(vpnb.Config(lr=0.0001)) != place(vpnb.Config(lr=0.0002))


def test_a_better_recipe_trains_in_a_new_folder_and_the_old_one_is_found_again(monkeypatch):
    monkeypatch.setitem(recipes.SMOKE, "steps", 2)
    config = vpnb.Config(dataset="dsprites", budget="smoke")
    old = fit(config, open_data(config))
    monkeypatch.setitem(recipes.SMOKE, "steps", 3)
    assert place(vpnb.Config(dataset="dsprites", budget="smoke")) != old.path
    assert place(vpnb.Config(dataset="dsprites", budget="smoke", steps=2)) == old.path


def test_other_pixels_get_a_new_folder_and_the_same_ones_do_not(tiny, photos):
    config = tiny(dataset=photos(), out=None)
    first = fit(config, open_data(config))
    assert (
        place(tiny(dataset=shutil.make_archive("photos", "zip", "photos"), out=None)) == first.path
    )
    Path("photos/000.png").unlink()
    assert fit(config, open_data(config)).path != first.path


def test_corrected_labels_give_new_scores_of_every_metric_that_used_them(tiny, photos):
    def label(values):
        rows = "".join(f"{i:03}.png,{value}\n" for i, value in enumerate(values))
        Path("photos/labels.csv").write_text("file,red\n" + rows)

    config, red = tiny(dataset=photos(200), metrics="mig,sap"), np.arange(200) // 50
    label(np.random.default_rng(0).permutation(red))
    wrong = train(config).scores
    label(red)
    run = train(config.replace(metrics="mig"))
    truth = vpnb.mig(run, run.load_data(), points=300)
    assert run.scores["mig"]["information"] == truth.information != wrong["mig"]["information"]
    assert run.scores["sap"]["predictability"] != wrong["sap"]["predictability"]


def test_weights_that_are_made_again_keep_their_scores(tiny):
    run = train(tiny(metrics="mig,sap"))
    scores = run.scores
    (run.path / "weights.safetensors").unlink()
    assert train(tiny(metrics="mig")).scores == scores


def test_a_vp_score_of_format_1_is_kept_as_the_authors_and_the_default_is_measured(root):
    run = vpnb.load_run(shutil.copytree(root / "tests/fixtures/format-1", "run"))
    before = run.scores
    assert compare("run").frame["vp_0.01"].tolist() == [before["vp"]["value"]]
    after = train(run.config).scores
    assert (after["vp_0.01"]["value"], after["mig"]) == (before["vp"]["value"], before["mig"])
    assert after["vp"]["protocol"]["visible"]


def patches(values):
    """Four patches on black, so that most pixels say nothing of the model."""
    images = values.sigmoid().view(-1, 1, 2, 2).repeat_interleave(4, 2).repeat_interleave(4, 3)
    return torch.nn.functional.pad(images, (12, 12, 12, 12))


def test_evaluate_gives_each_model_its_own_scores_folder_and_row(monkeypatch):
    def twins(z):
        return patches(z + z.flip(1))

    monkeypatch.setenv("VPNB_RUNS", "elsewhere")
    options = {"dataset": "dsprites", "name": "Mine", "latent_dim": 4, "metrics": "independence"}
    found = [evaluate(g, **options)["independence"]["value"] for g in (patches, twins, patches)]
    assert found == pytest.approx([1, 0, 1], abs=0.01)
    frame = compare().frame
    assert (frame.code.tolist(), frame.live.tolist()) == (["version 1", "version 2"], [4, 4])
    evaluate(twins, seed=1, **options)
    assert compare().frame[["seeds", "independence"]].round(1).to_numpy().tolist() == [
        [1, 1],
        [2, 0],
    ]
    evaluate(patches, out="one", **options)
    with pytest.raises(InputError, match="record of another model"):
        evaluate(twins, out="one", **options)


def test_a_table_gives_the_live_latents_beside_a_score_that_needs_no_labels():
    options = {"dataset": "dsprites", "latent_dim": 4, "metrics": "vp", "budget": "smoke"}
    evaluate(lambda z: patches(z * torch.tensor([1, 1, 1, 0])), name="Three", **options)
    evaluate(lambda z: patches(z[:, :1].expand(-1, 4)), name="Collapsed", **options)
    table = compare().table()
    assert table.header[1:3] == ["Live latents", "VP score"]
    assert (table.rows[0][:3], table.rows[1][:2]) == (["Collapsed", "1", "0.0"], ["Three", "3"])


def test_a_run_that_began_in_the_other_precision_goes_on_under_auto_alone(tiny):
    config = tiny(out=None, precision="auto")
    path = fit(config, open_data(config)).path / "config.json"
    record = json.loads(path.read_text())
    own = record["precision"]
    path.write_text(json.dumps(record | {"precision": ({"float32", "bfloat16"} - {own}).pop()}))
    assert place(config) == path.parent != place(config.replace(precision=own))
