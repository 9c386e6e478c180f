"""Tables of any runs."""

import json
import os
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

import vpnb
from vpnb import Config, InputError, compare, evaluate
from vpnb.cli import main
from vpnb.formats import Table

NASTY = "=cmd|$x_1$ *a* <b> & 100% #1 \\ {~^}\n[x](y) 猫"


def test_a_row_for_each_model_and_setting_with_its_mean_spread_and_seeds(record):
    for weight, base in {0.1: 0.3, 10: 0.5, 1: 0.4}.items():
        for seed in range(3):
            record(
                {"vp": base + seed / 10, "fd_dinov2": 250, "dci": 0.2}, vp_weight=weight, seed=seed
            )
    record({"vp": 0.1}, model="infogan")
    table = compare("records")
    ours = table.frame[table.frame.model == "scene_vae"]
    assert ours.vp_weight.tolist() == [0.1, 1, 10]
    assert (ours.vp.tolist(), ours.vp_std.tolist()) == (
        pytest.approx([0.4, 0.5, 0.6]),
        pytest.approx([0.1] * 3),
    )
    assert ours.seeds.tolist() == [3] * 3
    text = table.save("table.md").read_text(encoding="utf-8")
    assert "| Scene VAE | 0.1 | 11 | 16,000 | 40.0 ± 10.0 | 20.0 ± 0.0 | 250.0 ± 0.0 | 3 |" in text
    assert "seeds 0, 1, 2" in text
    assert pd.read_csv(table.save("table.csv")).vp.tolist() == pytest.approx(
        table.frame.vp.tolist()
    )
    assert table.swept == ["vp_weight"]
    assert table.plot("vp").width < table.plot().width


def test_data_sets_of_one_name_are_not_averaged(record):
    for seed, (path, pixels) in enumerate([("cats", "aa"), ("dogs", "bb"), ("dogs", "cc")]):
        data = {"images": 20, "fingerprint": pixels}
        record({"vp": 0.5}, dataset=f"{path}/train", source="user", data=data, seed=seed)
    frame = compare("records").frame
    assert (frame.dataset.tolist(), frame.seeds.tolist()) == (
        ["cats/train", "dogs/train", "dogs/train"],
        [1] * 3,
    )


def lamp(z):
    return z.sigmoid()[:, :, None, None].mean(1, keepdim=True).expand(-1, 1, 8, 8)


def test_a_model_trained_elsewhere_stands_in_the_same_table():
    options = {"latent_dim": 2, "dataset": "dsprites", "name": NASTY, "budget": "smoke"}
    for seed in (0, 1):
        scores = evaluate(lamp, encoder=lambda x: x.mean((1, 2)), seed=seed, **options)
    assert [*scores] == ["vp", "factorvae", "mig"]
    run = vpnb.train(Config(dataset="dsprites", budget="smoke", size=8, steps=2))
    table = compare("runs")
    assert (table.frame.model.tolist(), table.frame.seeds.tolist()) == (
        ["scene_vae", NASTY],
        [1, 2],
    )
    assert table.frame.mig.tolist() == [run.scores["mig"]["value"], scores["mig"]["value"]]
    assert "\n\"'=cmd" in table.save("table.csv").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="needs an encoder"):
        evaluate(lamp, metrics="mig", **options)
    with pytest.raises(InputError, match="and no model"):
        vpnb.load_run(next(Path("runs").glob("*evaluated*")))


def test_users_text_stays_text_in_every_format():
    table = Table([NASTY, "x"], [[NASTY, -1.5], ["@a", "+2.0 to +3.5"]], NASTY)
    lines = table.markdown().splitlines()
    assert (len(lines), lines[-1].startswith(r"=cmd\|\$x_1\$ \*a\* \<b>")) == (6, True)
    assert table.csv().endswith(",-1.5\n'@a,+2.0 to +3.5\n")
    assert table.latex().isascii()


@pytest.mark.skipif(
    os.system("kpsewhich adjustbox.sty") != 0, reason="needs pdflatex, with booktabs and adjustbox"
)
def test_the_latex_compiles(record):
    record({"vp": 0.5, "betavae": 0.5}, dataset="/a/my_cats 100%", source="user", beta_low="4 to 1")
    tables = (
        compare("records").table().latex()
        + Table([NASTY], [[NASTY], ["[a]"], ["*"]], NASTY).latex()
    )
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    Path("a.tex").write_text(preamble + tables + r"\end{document}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "a.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout


def test_seeds_are_ranked_by_the_latents_told_apart_and_not_by_the_vp_score(record, capsys):
    def scored(value, told_apart, **parameters):
        path = record({"vp": value}, protocol={"visible": True}, **parameters) / "scores.json"
        scores = json.loads(path.read_text())
        path.write_text(json.dumps({"vp": scores["vp"] | {"told_apart": told_apart}}))

    scored(0.9, 1.6, seed=0)
    scored(0.6, 4.3, seed=1)
    scored(0.99, 7.9, seed=2, failure="diverged")
    record({"mig": 0.5}, seed=3)
    scored(0.7, 5.0, model="qlae")  # one seed leaves nothing to choose
    ranking = compare("records").ranking()
    assert [row[2:5] for row in ranking.rows] == [[1, "4.3", "60.0"], [0, "1.6", "90.0"]]
    main(["compare", "records"])
    assert str(ranking) in capsys.readouterr().out
    with pytest.raises(InputError, match="udr"):
        compare("records").ranking(by="mig")


def test_udr_ranks_seeds_by_how_well_they_agree(my_models, capsys):
    runs = []
    for seed in range(3):
        given = {"dataset": "dsprites", "budget": "smoke", "size": 8, "steps": 1, "metrics": "mig"}
        runs.append(vpnb.train(Config(model="my_models:MyVAE", seed=seed, **given)))
    # Seeds 0 and 2 become the same model.
    shutil.copy(runs[0].path / "weights.safetensors", runs[2].path)
    assert not compare(runs).ranking(by="udr").rows
    ranking = compare(runs).ranking(type(runs[0].model), by="udr")
    assert (ranking.rows[-1][2], ranking.rows[0][3]) == (1, ranking.rows[1][3])
    main(["compare", str(runs[0].path.parent), "--by", "udr", "--model", "my_models:MyVAE"])
    assert str(ranking) in capsys.readouterr().out


def test_runs_with_tf32_are_not_averaged_with_those_without(record):
    record({"vp": 0.5})
    path = record({"vp": 0.5}, seed=1) / "config.json"
    path.write_text(path.read_text().replace("a CPU, 2 threads", "a GPU, TF32"))
    assert sorted(compare("records").frame.precision) == ["TF32", "float32"]


def test_the_latex_is_what_a_paper_needs(record):
    scores = {"beta_vae": (0.05, 300), "qlae": (0.5, 400)}
    for (model, (mig, distance)), seed in product(scores.items(), (0, 1)):
        record({"mig": mig + seed / 50, "fd_dinov2": distance}, model=model, seed=seed)
        record({"mig": mig / 2}, model=model, seed=seed, dataset="3dshapes", latent_dim=6)
    record({"mig": 0.01}, model="cascade_vae", beta_high=7)
    table = compare("records")
    text = table.save("my table.tex").read_text()
    assert r"dSprites, as the mean $\pm$ the sample deviation over seeds.}" in text
    assert r"\label{tab:my-table}" in text
    assert r"{MIG~$\uparrow$} & \multicolumn{2}{c}{FD-DINOv2~$\downarrow$}" in text
    assert re.findall(r"textbf{(.*?)}", text) == ["25.0", "300.0", "51.0"]
    assert r"6.0 & {\small\ $\pm$ 1.4}" in text
    assert text.count("midrule") == 2
    note = text.partition("footnotesize")[2]
    assert all(fact in note for fact in ("a CPU", "MIG: usual", r"on dSprites: beta\_high 7"))
    assert {*pd.read_csv(table.save("table.csv")).hardware} == {"a CPU, 2 threads"}
