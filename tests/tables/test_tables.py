"""The runs that tables are made of, and tables.ipynb."""

import math
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vpnb import InputError, compare, notebook
from vpnb.formats import Table
from vpnb.score.protocols import PROTOCOLS


def read():
    return compare("records").runs


@pytest.fixture
def tables(execute, monkeypatch):
    """Executes tables.ipynb on the records. What it would save and show is kept in `shown`."""

    def run():
        shown = {}
        monkeypatch.setattr(
            notebook.Gallery, "__call__", lambda _, name, *result: shown.update({name: result})
        )
        variables = execute("tables", records="records", out="out")
        variables.shown = shown
        variables.table = lambda name: frame(shown[name][0])
        return variables

    return run


def frame(table):
    return pd.DataFrame(table.rows, columns=table.header)


def test_a_cell_is_the_mean_and_deviation_and_a_missing_run_is_empty(record, tables):
    for seed, value in enumerate([0.5, 0.6, 0.7]):
        record({"vp_0.01": value} | ({"factorvae": 0.9} if seed else {}), model="vpgan", seed=seed)
    rows = tables().table("table8").set_index(["From", "Model"])
    shown = ["FactorVAE score, other protocol", "VP, η = 0.01, other protocol", "Seeds"]
    ours = rows.loc["vpnb"][shown]
    assert [*ours.loc["VPGAN (λ = 0.3)"]] == ["90.0 ± 0.0 (2 of them)", "60.0 ± 10.0", "3"]
    assert len(ours) == 1


def test_the_papers_figure_stands_only_under_the_papers_protocol(record, tables):
    record({"vp_0.01": 0.5}, model="vpgan")
    paper = asdict(PROTOCOLS["paper"])
    record({"vp_0.01": 0.6}, model="vpgan", budget="paper", protocol=paper)
    rows = tables().table("table8")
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
def test_runs_that_differ_in_more_than_the_seed_are_neither_averaged_nor_compared(
    record, tables, change
):
    record({"vp_0.01": 0.2}, model="cascade_vp")
    record({"vp_0.01": 0.4}, model="cascade_vp", seed=1, **change)
    record({"vp_0.01": 0.1}, model="cascade_vae")
    table = tables().table("models-dsprites")
    assert sorted(table["VP, η = 0.01"]) == ["10.0", "20.0", "40.0"]
    assert [*tables().table("claim3").Difference] == ["+10.0"]


def test_the_claims_lead_with_the_largest_budget(record, tables):
    for dataset, budget in ("3dshapes", "quick"), ("dsprites", "medium"), ("dsprites", "paper"):
        for model in "cascade_vae", "cascade_vp":
            record({"vp_0.01": 0.5, "factorvae": 0.5}, dataset=dataset, budget=budget, model=model)
    tested = tables().table("claim3").Runs.unique()
    assert [runs.split(", ")[1] for runs in tested] == ["paper", "medium", "quick"]
    assert [own.budget.iloc[0] for own in tables().comparable] == ["paper", "medium", "quick"]


def test_the_scene_vae_is_compared_with_its_vp_seed_by_seed(record, tables):
    for seed, (plain, added) in enumerate([(0.2, 0.21), (0.5, 0.52), (0.8, 0.83)]):
        record({"mig": plain}, model="scene_vae", seed=seed)
        record({"mig": added}, model="scene_vae", seed=seed, vp_weight=1)
    record({"mig": 0.1}, model="scene_vae", seed=3)
    (row,) = tables().table("scene-vp").to_dict("records")
    assert (row["Difference"], row["95% interval"]) == ("+2.0", "−0.5 to +4.5")


def test_a_recipe_is_default_or_the_name_of_its_params_file(record):
    Path("params").mkdir()
    Path("params/mine.yaml").write_text("dataset: dsprites\nlr: 1e-2\nseed: 5")
    Path("params/other.yaml").write_text("choices: for another notebook")
    for change in ({}, {"lr": 0.01}, {"lr": 0.5}):
        record({"vp_0.01": 0.5}, **change)
    assert [*read().recipe] == ["default", "lr 0.5", "mine"]


def test_a_failed_run_has_a_row_but_no_score_and_a_copy_counts_once(record, tables):
    shutil.copytree(record({"vp_0.01": 0.5}, model="vpgan"), "records/copy")
    record({"vp_0.01": 0.9}, model="vpgan", seed=1, failure="collapsed")
    record({}, model="vpgan", seed=2, failure="diverged")
    record({}, model="vpgan", seed=3)  # still training
    assert read()["vp_0.01"].tolist() == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)
    (row,) = tables().shown["models-dsprites"][0].rows
    assert row[1:3] == ["50.0", "1 (2 more failed)"]


def test_table_9_compares_equal_numbers_of_latents(record, tables):
    for model, latents in [("cascade_vae", 8), ("cascade_vae", 10), ("vpgan", 10)]:
        record({"vp_0.01": 0.5}, dataset="3dshapes", model=model, latent_dim=latents)
    assert {*tables().table("table9").Latents} == {"10", ""}


def test_bad_records_are_named_and_passed_over(record, capfd):
    Path("records").mkdir()
    with pytest.raises(InputError, match="no scored run in records"):
        read()
    record({"vp_0.01": 0.5})
    (record({}, seed=1) / "scores.json").write_text('{"vp_0.01": 0.5}')
    (record({}, seed=2) / "config.json").write_text("{")
    path = record({"vp_0.01": 0.5}, seed=3) / "config.json"
    path.write_text(path.read_text().replace("scene_vae", "wgan"))
    assert [*read().seed] == [0]
    said = capfd.readouterr().err
    assert "records/1 is passed over. Its scores.json does not hold proper scores" in said
    assert "records/2 is passed over" in said
    assert "records/3 is passed over. Unknown model 'wgan'" in said


@pytest.fixture
def effect(tables, record):
    record({"vp_0.01": 0.5})
    return tables().effect


def test_an_effect_has_welchs_interval(effect):
    high, low = pd.Series([0.6, 0.7, 0.8]), pd.Series([0.1, 0.2, 0.3])
    # The standard error is 10·√(2/3), and t's quantile at four degrees of freedom is 2.776.
    cells = ["3 and 3", "+50.0", "10.0", "+27.3 to +72.7", "supported"]
    assert effect(high, low) == cells
    assert effect(low, high)[-1] == "contradicted"
    assert effect(high, high - 0.2)[-1] == "not shown"
    assert effect(high, low[:1])[-1] == "too few seeds"


@pytest.mark.filterwarnings("error")
def test_seeds_that_all_score_the_same_give_an_interval_and_no_warning(effect):
    # The standard error is 10/√3, and t's quantile at two degrees of freedom is 4.303.
    cells = effect(pd.Series([0.6, 0.7, 0.8]), pd.Series([0.5932] * 3))
    assert cells[-2:] == ["−14.2 to +35.5", "not shown"]


@pytest.mark.parametrize("leader", ["cascade_vae", "beta_vae"])
def test_a_small_eta_separates_better_whichever_model_leads(record, tables, leader):
    for model in ("cascade_vae", "beta_vae"):
        for seed in range(3):
            lead = model == leader
            values = {"vp_0.01": 0.4 + 0.2 * lead + seed / 100, "vp_0.9": 0.9 + 0.05 * lead}
            record(values, model=model, seed=seed)
    last = tables().table("claim1").iloc[-1]
    assert (last.Difference, last["The claim"]) == ("+15.0", "supported")


def test_each_format_escapes_what_it_must():
    table = Table(["η"], [["a_b | 5%, ±"]], "A & B")
    assert r"| a_b \| 5%, ± |" in table.markdown()
    assert table.csv() == 'η\n"a_b | 5%, ±"\n'
    assert r"a\_b $|$ 5\%, $\pm$ \\" in table.latex()
    assert table.latex().isascii()


def test_a_perfect_ranking_has_the_p_of_its_permutations(record, tables):
    record({"vp_0.01": 0.5})
    rank_correlation = tables().rank_correlation
    for count in (3, 5):
        x = pd.Series(range(count))
        assert rank_correlation(x, x**3) == pytest.approx((1, 2 / math.factorial(count)))


def test_one_run_on_other_data_still_gives_every_table(record, tables, photos):
    record({"vp_0.01": 0.5}, dataset=photos(), source="user")
    found = tables()
    assert [*found.table("models-photos")["VP, η = 0.01"]] == ["50.0"]
    assert {*found.table("table6").From, *found.table("table8").From} == {"The paper"}
    assert all(verdict.startswith("Not tested") for verdict in found.verdicts)


def test_a_caption_describes_the_runs_that_are_shown(record, tables):
    found = {"vp_0.01": 0.5, "vp_0.5": 0.6, "vp_0.9": 0.7}
    for model, seed in [("beta_vae", 0), ("beta_vae", 1), ("cascade_vae", 0)]:
        record(found, model=model, seed=seed)
    record({"vp_0.01": 0.5, "factorvae": 0.6}, seed=2)
    record({"vp_0.01": 0.5, "fd_dinov2": 700}, model="vpgan", seed=4)
    shown = tables().shown
    assert "seeds 0, 1 (some models have fewer), at" in shown["table6"][0].caption
    assert "Scores are times 100. They are of seeds 2, at" in shown["agreement"][1]
    _, labels = shown["eta"][0].axes[0].get_legend_handles_labels()
    assert [label.split("; ")[2] for label in labels[-2:]] == ["seeds: 2", "seeds: 1"]


def test_a_verdict_leads_with_the_outcome_and_names_what_supports_it(record, tables):
    for model, vp, distance in [("vpgan", 0.6, 300), ("infogan", 0.2, 100)]:
        for seed in range(3):
            scores = {"vp_0.01": vp + seed / 100, "mig": seed / 9, "fd_dinov2": distance + seed}
            record(scores, model=model, seed=seed)
    assert tables().verdicts[1] == (
        "Partly reproduced: VPGAN beat InfoGAN in 1 of 3 comparisons (VP, η = 0.01 on dSprites). "
        "The opposite held in 1."
    )


def test_the_committed_tables_are_those_of_the_records(root, execute):
    shutil.copytree(root / "params", "params")
    shutil.copytree(root / "figures/benchmarks", "figures/benchmarks")
    folder = root / "figures/tables"
    runs = execute("tables", records=folder / "records", out="out").runs
    execute("leaderboard", records=folder / "records", out="out")
    for path in [*folder.glob("*.md"), *folder.glob("*.csv"), *folder.glob("*.tex")]:
        assert Path("out", path.name).read_bytes() == path.read_bytes()
    for recipe in {*runs.recipe} - {"default"}:  # so a recipe cannot change without its runs
        assert (root / f"params/{recipe}.yaml").exists()
