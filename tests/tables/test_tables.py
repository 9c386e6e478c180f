import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vpnb import InputError
from vpnb.formats import Table
from vpnb.score.protocols import PROTOCOLS
from vpnb.tables import charts, claims, scores
from vpnb.tables.records import read_runs


def read():
    return read_runs(Path("records"), Path("params"))


def frame(table):
    return pd.DataFrame(table.rows, columns=table.header)


def test_a_cell_is_the_mean_and_deviation_and_a_missing_run_is_empty(record):
    for seed, value in enumerate([0.5, 0.6, 0.7]):
        record({"vp_0.01": value} | ({"factorvae": 0.9} if seed else {}), model="vpgan", seed=seed)
    rows = frame(scores.comparison_table(read(), "dsprites")).set_index(["From", "Model"])
    shown = ["FactorVAE score, other protocol", "VP, η = 0.01, other protocol", "Seeds"]
    ours = rows.loc["vpnb"][shown]
    assert [*ours.loc["VPGAN (λ = 0.3)"]] == ["90.0 ± 0.0 (2 of them)", "60.0 ± 10.0", "3"]
    assert [*ours.loc["InfoGAN"]] == ["", "", 0]


def test_the_papers_figure_stands_only_under_the_papers_protocol(record):
    record({"vp_0.01": 0.5}, model="vpgan")
    paper = asdict(PROTOCOLS["paper"])
    record({"vp_0.01": 0.6}, model="vpgan", budget="paper", protocol=paper)
    rows = frame(scores.comparison_table(read(), "dsprites"))
    rows = rows[rows.Model.str.startswith("VPGAN")]
    assert [*rows["VP, η = 0.01, paper protocol"]] == ["60.0", "", "38.8 ± 5.1"]
    assert [*rows["VP, η = 0.01, other protocol"]] == ["", "50.0", ""]
    assert [*rows["FactorVAE score, other protocol"]] == ["", "", ""]


@pytest.mark.parametrize(
    "change",
    [
        {"budget": "paper"},
        {"source": "official"},
        {"lr": 0.5},
        {"steps": 7},
        {"precision": "bfloat16"},
        {"protocol": {"precision": "bfloat16"}},
        {"protocol": {"repeats": 1}},
    ],
)
def test_runs_that_differ_in_more_than_the_seed_are_neither_averaged_nor_compared(record, change):
    record({"vp_0.01": 0.2}, model="cascade_vp")
    record({"vp_0.01": 0.4}, model="cascade_vp", seed=1, **change)
    record({"vp_0.01": 0.1}, model="cascade_vae")
    table = frame(scores.model_table(read(), "dsprites"))
    assert sorted(table["VP, η = 0.01"]) == ["10.0", "20.0", "40.0"]
    assert [*frame(claims.beats(read(), "cascade_vp", "cascade_vae")).Difference] == ["+10.0"]


def test_the_claims_lead_with_the_largest_budget(record):
    for dataset, budget in ("3dshapes", "quick"), ("dsprites", "medium"), ("dsprites", "paper"):
        for model in "cascade_vae", "cascade_vp":
            record({"vp_0.01": 0.5, "factorvae": 0.5}, dataset=dataset, budget=budget, model=model)
    tested = frame(claims.beats(read(), "cascade_vp", "cascade_vae")).Runs.unique()
    assert [runs.split(", ")[1] for runs in tested] == ["paper", "medium", "quick"]
    assert [own.budget.iloc[0] for own in claims.comparable(read())] == ["paper", "medium", "quick"]


def test_a_recipe_is_default_or_the_name_of_its_params_file(record):
    Path("params").mkdir()
    Path("params/mine.yaml").write_text("dataset: dsprites\nlr: 1e-2\nseed: 5")
    Path("params/other.yaml").write_text("choices: for another notebook")
    for change in ({}, {"lr": 0.01}, {"lr": 0.5}):
        record({"vp_0.01": 0.5}, **change)
    assert [*read().recipe] == ["default", "lr 0.5", "mine"]


def test_a_failed_run_has_a_row_but_no_score_and_a_copy_counts_once(record):
    shutil.copytree(record({"vp_0.01": 0.5}, model="vpgan"), "records/copy")
    record({"vp_0.01": 0.9}, model="vpgan", seed=1, failure="collapsed")
    record({}, model="vpgan", seed=2, failure="diverged")
    record({}, model="vpgan", seed=3)  # still training
    assert read()["vp_0.01"].tolist() == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)
    (row,) = scores.model_table(read(), "dsprites").rows
    assert row[1:3] == ["50.0", "1 (2 more failed)"]


def test_table_9_compares_equal_numbers_of_latents(record):
    for model, latents in [("cascade_vae", 8), ("cascade_vae", 10), ("vpgan", 10)]:
        record({"vp_0.01": 0.5}, dataset="3dshapes", model=model, latent_dim=latents)
    assert {*frame(scores.comparison_table(read(), "3dshapes")).Latents} == {10, ""}


def test_bad_records_are_named_and_passed_over(record, capfd):
    with pytest.raises(InputError, match="no scored run in records"):
        read()
    record({"vp_0.01": 0.5})
    (record({}, seed=1) / "scores.json").write_text('{"vp_0.01": 0.5}')
    (record({}, seed=2) / "config.json").write_text("{")
    path = record({"vp_0.01": 0.5}, seed=3) / "config.json"
    path.write_text(path.read_text().replace("cascade_vp", "wgan"))
    assert [*read().seed] == [0]
    said = capfd.readouterr().err
    assert "records/1 is passed over. Its scores.json does not hold proper scores" in said
    assert "records/2 is passed over" in said
    assert "records/3 is passed over. Unknown model 'wgan'" in said


def test_an_effect_has_welchs_interval():
    high, low = pd.Series([0.6, 0.7, 0.8]), pd.Series([0.1, 0.2, 0.3])
    # The standard error is 10·√(2/3), and t's quantile at four degrees of freedom is 2.776.
    cells = ["3 and 3", "+50.0", "10.0", "+5.0", "+27.3 to +72.7", "supported"]
    assert claims.effect(high, low) == cells
    assert claims.effect(low, high)[-1] == "contradicted"
    assert claims.effect(high, high - 0.2)[-1] == "not shown"
    assert claims.effect(high, low[:1])[-1] == "too few seeds"


@pytest.mark.filterwarnings("error")
def test_seeds_that_all_score_the_same_give_an_interval_and_no_warning():
    # The standard error is 10/√3, and t's quantile at two degrees of freedom is 4.303.
    cells = claims.effect(pd.Series([0.6, 0.7, 0.8]), pd.Series([0.5932] * 3))
    assert cells[-2:] == ["−14.2 to +35.5", "not shown"]


@pytest.mark.parametrize("leader", ["cascade_vae", "beta_vae"])
def test_a_small_eta_separates_better_whichever_model_leads(record, leader):
    for model in ("cascade_vae", "beta_vae"):
        for seed in range(3):
            lead = model == leader
            values = {"vp_0.01": 0.4 + 0.2 * lead + seed / 100, "vp_0.9": 0.9 + 0.05 * lead}
            record(values, model=model, seed=seed)
    last = frame(claims.small_eta(read())).iloc[-1]
    assert (last.Difference, last["The claim"]) == ("+15.0", "supported")


@given(st.integers(3, 6))
def test_a_perfect_ranking_has_the_p_of_its_permutations(count):
    x = pd.Series(range(count))
    assert claims.rank_correlation(x, x**3) == pytest.approx((1, 2 / np.prod(x + 1)))


def test_one_run_on_other_data_still_gives_every_table_and_chart(record, photos):
    record({"vp_0.01": 0.5}, dataset=photos(), source="user")
    runs = read()
    assert scores.model_table(runs, "photos").rows[0][1] == "50.0"
    assert scores.ratio_table(runs, "dsprites").rows[0][2:9] == [""] * 6 + [0]
    assert scores.comparison_table(runs, "dsprites").rows[0][2:7] == [""] * 4 + [0]
    assert claims.small_eta(runs).rows == claims.ranking(runs).rows == []
    assert charts.eta_curves(runs).width > charts.agreement(runs).width > 0


def test_a_chart_is_captioned_with_the_runs_that_it_shows(record, monkeypatch):
    record({"vp_0.01": 0.5, "factorvae": 0.6}, seed=1)
    record({"vp_0.01": 0.5, "fd_dinov2": 700}, model="vpgan", seed=4)
    monkeypatch.setattr(charts, "with_caption", lambda _, caption: caption)
    assert charts.agreement(read()).startswith(
        "Scores are times 100. A point is one of the seeds 1, at"
    )


def test_a_model_with_fewer_seeds_than_the_others_is_said_to_have_them(record, monkeypatch):
    found = {"vp_0.01": 0.5, "vp_0.5": 0.6, "vp_0.9": 0.7}
    for model, seed in [("beta_vae", 0), ("beta_vae", 1), ("cascade_vae", 0)]:
        record(found, model=model, seed=seed)
    assert "seeds 0, 1 (some models have fewer), at" in scores.method(read())

    monkeypatch.setattr(charts, "drawn", lambda figure: figure)
    monkeypatch.setattr(charts, "with_caption", lambda figure, _: figure)
    _, labels = charts.eta_curves(read()).axes[0].get_legend_handles_labels()
    assert [label.split(", ")[-1] for label in labels[-2:]] == ["2 seeds", "1 seed"]

    record(found, model="cascade_vae", seed=1)
    assert "seeds 0, 1, at" in scores.method(read())


def test_a_table_of_ratios_is_described_by_the_runs_that_it_shows(record):
    found = {"vp_0.01": 0.5, "vp_0.5": 0.6, "vp_0.9": 0.7}
    record(found, model="beta_vae", seed=0)
    dataset = read().dataset[0]
    alone = scores.ratio_table(read(), dataset).markdown()
    assert "seeds 0, at" in alone

    record(found | {"vp_paper": 0.4}, model="cascade_vp", seed=1)
    assert scores.ratio_table(read(), dataset).markdown() == alone


def test_each_format_escapes_what_it_must():
    table = Table(["η"], [["a_b | 5%, ±"]], "A & B")
    assert r"| a_b \| 5%, ± |" in table.markdown()
    assert table.csv() == 'η\n"a_b | 5%, ±"\n'
    assert r"a\_b $|$ 5\%, $\pm$ \\" in table.latex()
    assert table.latex().isascii()


def test_the_committed_tables_are_those_of_the_records(root):
    folder = root / "figures/tables"
    runs = read_runs(folder / "records", root / "params")
    stored = pd.read_csv(folder / "runs.csv")
    assert [*stored.run] == [*runs.run]
    assert [*stored["vp_0.01"]] == pytest.approx([*runs["vp_0.01"]], abs=1e-6, nan_ok=True)
    assert scores.comparison_table(runs, "3dshapes").markdown() == (folder / "table9.md").read_text(
        encoding="utf-8"
    )
    for run in runs.itertuples():  # so a recipe cannot change without its runs
        assert run.recipe == "default" or (root / f"params/{run.recipe}.yaml").exists()


def test_a_verdict_counts_the_tests_and_names_those_that_are_decided(record):
    for model, vp, distance in [("vpgan", 0.6, 300), ("infogan", 0.2, 100)]:
        for seed in range(3):
            record(
                {"vp_0.01": vp + seed / 100, "mig": seed / 9, "fd_dinov2": distance + seed},
                model=model,
                seed=seed,
            )
    sentence = claims.verdict("It is better.", claims.beats(read(), "vpgan", "infogan"))
    assert sentence.startswith(
        "It is better. Of 3 tests, it is supported by 1 (VP, η = 0.01 on dSprites"
    )
    assert "contradicted by 1 (FD-DINOv2 on" in sentence
    assert sentence.endswith("and not shown by 1.")
