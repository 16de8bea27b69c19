import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.cluster.hierarchy import linkage
from scipy.special import expit

import fairgap
from fairgap.document.terminal import show
from fairgap.verbs.compare.treatments import preferring_incomplete

STUDY = {"target": "hired", "sensitive": "sex", "models": "logistic", "splits": 3, "jobs": 1}


def candidates(rows=3_000):
    random = np.random.default_rng(0)
    man, skill = random.random(rows) < 0.5, random.normal(size=rows)
    hired = random.random(rows) < expit(2 * skill + 2 * man - 1)
    columns = {"sex": np.where(man, "M", "F"), "skill": skill, "hired": hired}
    proxies = {name: man + random.normal(0, 0.1, rows) for name in ("height", "shoe")}
    return pl.DataFrame(columns | proxies)


def test_two_proxies_matter_only_when_dropped_together():
    result = fairgap.compare(candidates(), **STUDY, treatments="simple", drop="height,shoe")
    gaps = {record["column"]: record for record in result.ablation.filter(metric="gap").to_dicts()}
    assert gaps["height + shoe"]["change"] < -0.2
    assert gaps["height + shoe"]["p_value"] < 0.05
    assert abs(gaps["height"]["change"]) < 0.03


def test_weighting_undoes_a_selection_on_the_outcome():
    table = candidates()
    blank = np.random.default_rng(1).random(table.height) < np.where(table["hired"], 0.85, 0.05)
    table = table.with_columns(shoe=pl.when(pl.Series(~blank)).then("shoe"))
    study = {"treatments": "listwise,weighted", "inspect": "none", "as_is": "shoe"}
    result = fairgap.compare(table, **STUDY, **study)
    served = result.confusion.filter(
        subset="complete", trained_on="all", truth="favorable", predicted="favorable"
    )
    found = dict(served["treatment", "estimate"].rows())
    assert found["weighted"] > found["listwise"] + 0.2


def test_the_audit_counts_people_as_well_as_rows():
    table = candidates(600).with_columns(person=pl.concat_str("sex", pl.int_range(600) % 70))
    people = table.filter(sex="F").group_by("person").agg(pl.len(), pl.mean("hired"))
    result = fairgap.audit(table, decision="hired", sensitive="sex", cluster="person")
    found = result.people.filter(group="F").row(0, named=True)
    assert (found["people"], found["most_rows"]) == (people.height, people["len"].max())
    assert (found["mean_share"], found["sd_share"]) == approx(
        (people["hired"].mean(), people["hired"].std())
    )
    assert found["never"] == approx((people["hired"] == 0).mean())


def test_the_tree_of_blanks_equals_scipys_average_linkage():
    random = np.random.default_rng(0)
    blank = (
        random.normal(size=(500, 2)) @ random.normal(size=(2, 6)) + random.normal(size=(500, 6))
    ) > 1
    columns = pl.DataFrame(np.where(blank, np.nan, random.normal(size=blank.shape)))
    table = candidates(500).select("sex", "hired").hstack(columns)
    tree = fairgap.audit(table, decision="hired", sensitive="sex").missingness.tree
    assert 1 - tree["correlation"].to_numpy() == approx(
        linkage(blank.T, "average", "correlation")[:, 2]
    )


def shown(result, name):
    """The texts in the rows of one of the report's tables."""
    [exhibit] = [exhibit for exhibit in result.document().exhibits if exhibit.name == name]
    return [[cell.text for cell in row] for row in exhibit.table.cells()]


@pytest.mark.slow
def test_the_preset_leads_with_table_5_2_and_inspects_the_mode(applicants, monkeypatch):
    others = {name: np.random.default_rng(n).choice(["x", "y"], 600) for n, name in enumerate("pq")}
    table = applicants().drop("noise").with_columns(**{k: pl.Series(v) for k, v in others.items()})
    roles = {"target": "hired", "sensitive": {"group": "a", "p": "x", "q": "x"}}
    quick = {"treatments": "simple,mode,chained", "models": "forest", "tune": 1, "splits": 2}
    result = fairgap.compare(table, preset="fricke", jobs=1, **roles, **quick)
    assert set(result.importances.filter(kind="permutation")["treatment"]) == {"mode"}

    rows = shown(result, "model_fairness")
    assert [row[0] for row in rows[:5]] == ["group", "data", "mode", "chained", "p"]
    blank = table["score"].is_null()
    subsets = {"all": table, "incomplete": table.filter(blank), "complete": table.filter(~blank)}
    for place, (subset, part) in enumerate(subsets.items(), 1):
        reference, rest = (part.filter(group=group)["hired"].mean() for group in "ab")
        assert rows[1][place] == f"{reference - rest:.4f}"
        own = result.results.filter(treatment="chained", trained_on=subset, subset=subset)
        gap = own.filter(metric="selection_rate.difference", group="b")["estimate"].item()
        scores = (own.filter(metric=metric)["estimate"].item() for metric in ("mcc", "accuracy"))
        assert rows[3][place::3] == [f"{value:.4f}" for value in (-gap, *scores)]
    missing = subsets["incomplete"].filter(group="b").height
    assert shown(result, "dataset_fairness")[0] == ["group", "a", str(missing), *rows[1][1:4]]

    def printed(width):
        monkeypatch.setenv("COLUMNS", str(width))
        show(result.document(), file=(screen := io.StringIO()))
        return screen.getvalue()

    lines = [line.split() for line in printed(100).splitlines()]
    assert all(list(filter(None, row)) in lines for row in rows)
    assert {text for row in rows for text in row if text} <= set(printed(60).split())


def test_a_few_incomplete_rows_do_not_follow_from_table_5_1(applicants, study):
    table = applicants()
    is_kept = (pl.col("group") == "a") | pl.col("score").is_not_null() | (pl.int_range(600) < 15)
    table = table.filter(is_kept)
    assert 0 < table.filter(pl.col("score").is_null(), group="b").height < 5
    result = study(table, preset="fricke", tune=1, splits=2)
    assert shown(result, "dataset_fairness")[0][4:] == ["withheld", "withheld"]


def test_sampling_keeps_every_incomplete_row_and_half_of_the_others(applicants, as_data):
    data = as_data(applicants())
    kept = preferring_incomplete(data, 0)
    assert kept[~data.complete].all()
    assert kept[data.complete].sum() == approx(data.complete.sum() / 2, abs=0.5)
    assert preferring_incomplete(data.filter(data.complete), 0).all()


def test_sampling_moves_the_model_toward_the_incomplete_rows(study):
    """The complete rows, 60% of all, follow one rule and the incomplete ones its opposite."""
    random = np.random.default_rng(0)
    flag, blank = random.random(2_000) < 0.5, random.random(2_000) < 0.4
    columns = {"flag": flag * 1, "hired": flag ^ blank, "group": random.integers(2, size=2_000)}
    noise = pl.Series(np.where(blank, np.nan, random.normal(size=2_000)), nan_to_null=True)
    table = pl.DataFrame(columns).with_columns(noise=noise)
    result = study(table, treatments="chained,sampled", models="logistic", as_is="noise")
    right = result.results.filter(subset="incomplete", metric="accuracy")
    assert dict(right["treatment", "estimate"].rows()) == {"chained": 0, "sampled": 1}


@pytest.mark.slow
def test_only_boosting_needs_openmp(applicants, tmp_path):
    applicants().write_csv(tmp_path / "table.csv")
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    script = """
import fairgap
study = dict(target="hired", sensitive="group", splits=2, jobs=1)
assert len(fairgap.compare("table.csv", models="logistic", **study).ranking) == 4
try:
    fairgap.compare("table.csv", **study)
except fairgap.InputError as error:
    print(error)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "libgomp1" in run.stdout, run.stderr


def repeated(sizes):
    """Each person applies 8 times. In every group, one alone is never hired."""
    random = np.random.default_rng(0)
    people = [(sex, f"{sex}{n}", n) for sex, size in sizes.items() for n in range(size)]
    rows = [
        (sex, person, n > 0 and (turn < 2 or random.random() < 0.7), random.choice([None, 1, 2]))
        for sex, person, n in people
        for turn in range(8)
    ]
    table = pl.DataFrame(rows, ["sex", "person", "hired", "grade"], orient="row")
    return table, fairgap.audit(table, decision="hired", sensitive="sex=M", cluster="person")


def test_the_audit_gives_tables_3_3_5_1_and_a_2():
    table, result = repeated({"M": 150, "F": 120, None: 100})
    rows = shown(result, "quartiles:sex")
    names = ["lowest_share", "lower_quartile", "median_share", "upper_quartile", "highest_share"]
    for record, row in zip(result.people.to_dicts(), rows, strict=True):
        own = table.filter(pl.col("sex").eq_missing(record["group"]))
        shares = own.group_by("person").agg(pl.mean("hired"))["hired"]
        quartiles = np.percentile(shares, [0, 25, 50, 75, 100])
        assert [record[name] for name in names] == approx(quartiles)
        assert row[4:] == ["withheld", *(f"{value:.1%}" for value in quartiles[1:])]
    assert shown(result, "people:sex")[-1][1:3] == ["100", "800"]
    assert shown(result, "subsets:sex")[0][1] == str(table.filter(sex="F")["grade"].null_count())


@pytest.mark.parametrize(("unknown", "withheld"), [(2, 7), (6, 5)])
def test_the_quartiles_of_a_few_people_are_withheld(unknown, withheld):
    _, result = repeated({"M": 60, "F": 60, None: unknown})
    assert shown(result, "quartiles:sex")[-1][-withheld:] == ["withheld"] * withheld
