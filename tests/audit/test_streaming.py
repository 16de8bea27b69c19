"""One result, whatever the order of the rows, the kind of table or the size of a batch."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from fairgap import InputError, audit
from fairgap.analysis.groups import robust as robust_groups
from fairgap.analysis.reading import cells, scan
from fairgap.table import table as table_module
from fairgap.verbs.demo import admissions
from tests.audit.lookup import one, table

SETTINGS = {"decision": "admitted", "sensitive": ["sex=Male", "ethnicity"], "ignore": "applicant"}
EVERYTHING = SETTINGS | {
    "score": "test_score",
    "cluster": "applicant",
    "weight": "w",
    "control": "gpa",
    "by": "programme",
    "explain": "experience",
    "where": "experience!=0",
    "require": "selection_rate.ratio>=0.8",
}


@pytest.fixture(scope="module")
def rows():
    return admissions().head(2_500).with_columns(w=1 + pl.col("experience") / 3)


def flat(value, path=""):
    if path.endswith("/command"):  # It names the table.
        return {}
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, each in pairs for k, v in flat(each, f"{path}/{key}").items()}
    return {path: value}


def assert_same(first, second):
    expected = {
        path: approx(value, rel=1e-5, abs=1e-9) if isinstance(value, float) else value
        for path, value in flat(second.to_dict()).items()
    }
    assert flat(first.to_dict()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("settings", [SETTINGS, EVERYTHING])
def test_row_order_and_the_kind_of_table_change_nothing(rows, settings, tmp_path):
    expected = audit(rows, **settings)
    rows.write_csv(tmp_path / "t.csv")
    rows.write_parquet(tmp_path / "t.parquet")
    others = [rows.to_pandas(), rows.to_arrow(), tmp_path / "t.csv", tmp_path / "t.parquet"]
    for other in [rows.sample(fraction=1, shuffle=True, seed=1), *others]:
        assert_same(audit(other, **settings), expected)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [SETTINGS | {"weight": "w"}, EVERYTHING])
def test_small_batches_change_nothing(rows, settings, monkeypatch):
    monkeypatch.setattr(scan, "FEWEST_SAMPLE_ROWS", 100)
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 700)
    expected = audit(rows, **settings)
    monkeypatch.setattr(cells, "_FEWEST_TO_MERGE", 1)
    whole = table_module.Table.batches

    def in_slices(self, columns=None):
        return (part for batch in whole(self, columns) for part in batch.iter_slices(333))

    monkeypatch.setattr(table_module.Table, "batches", in_slices)
    assert_same(audit(rows, **settings), expected)


def test_models_fitted_on_a_sample_are_applied_to_every_row(monkeypatch):
    random, size = np.random.default_rng(0), 30_000
    x = random.normal(size=size)
    inside = random.random(size) < 1 / (1 + np.exp(-2 * x))
    d = random.random(size) < 0.6 - 0.2 * inside
    hidden = random.random(size) < np.where(~d & (x > 0), 0.6, 0.1)
    groups = pl.Series(np.where(inside, "a", "b")).set(pl.Series(hidden), None)
    rows = pl.DataFrame({"x": x, "d": d, "g": groups})
    whole = audit(rows, decision="d", sensitive="g=b")
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 5_000)
    monkeypatch.setattr(robust_groups, "MOST_SHIFTED_ROWS", 3_000)
    sampled = audit(rows, decision="d", sensitive="g=b")
    assert sampled.table["sample_rows"] == 5_000 and sampled.finding("sampled")
    assert one(sampled.disparities, group="a") == one(whole.disparities, group="a")
    assert sampled.rates.filter(method="robust", subset="all")["n"][:2].sum() == approx(size, abs=1)
    robust, truth = (
        one(sampled.disparities, group="a", method="robust"),
        d[inside].mean() - d[~inside].mean(),
    )
    assert robust["estimate"] == approx(truth, abs=0.012)
    assert abs(one(sampled.disparities, group="a")["estimate"] - truth) > 0.08
    assert robust["se"] == approx(one(whole.disparities, group="a", method="robust")["se"], rel=0.1)
    odds = (one(each.bounds, group="a")["tipping_odds"] for each in (sampled, whole))
    assert next(odds) == approx(next(odds), rel=0.25)


def test_rows_that_are_neither_outcome_are_set_aside_and_counted():
    rows = table(d="yes no gone gone no", g="a b c a ·", x="1 · · 1 1")
    result = audit(rows, decision="d", favorable="yes", unfavorable="no", sensitive="g")
    counts = [
        result.table[f"{each}rows"] for each in ("", "set_aside_", "complete_", "incomplete_")
    ]
    assert counts == [5, 2, 2, 1]
    assert result.groups["group"].to_list() == ["a", "b"]
    assert result.attributes["unknown_rows"].item() == 1
    assert result.finding("rows_set_aside").facts["rows"] == 2
    lumped = audit(rows, decision="d", favorable="yes", sensitive="g")
    assert lumped.finding("several_unfavorable").facts["values"] == ["gone", "no"]


def test_more_than_64_features_keep_their_own_blanks():
    random = np.random.default_rng(0)
    values = np.where(random.random((60, 150)) < np.linspace(0, 0.3, 150), np.nan, 1.0)
    rows = pl.DataFrame(values).with_columns(d=pl.int_range(60) % 2, g=pl.int_range(60) % 3)
    found = dict(
        audit(rows, decision="d", sensitive="g")
        .missingness.columns.select("column", "missing")
        .rows()
    )
    assert [found[f"column_{at}"] for at in range(150)] == np.isnan(values).sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitive": "applicant"}, "limit is 500 groups"),
        ({"sensitive": "sex=Mael"}, "Did you mean 'Male'"),
        ({"sensitive": "admitted"}, "two roles"),
        ({"sensitive": None}, "`sensitive`"),
        ({"decision": "admited"}, "Did you mean 'admitted'"),
        ({"decision": None}, "`decision`"),
        ({"weight": "gpa"}, "blank in some rows"),
        ({"score": "programme"}, "must hold finite numbers"),
        ({"features": "sex"}, "cannot be a feature"),
        ({"control": "admitted"}, "is the outcome"),
        ({"confidence": 95}, "`confidence` takes a number from 0.5"),
        ({"odds": 0.5}, "`odds`"),
        ({"method": "proxy"}, "`proxy`"),
        ({"set_aside": "Male"}, "is the reference"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(rows, settings, message):
    with pytest.raises(InputError, match=message):
        audit(rows, **(SETTINGS | settings))


@pytest.mark.parametrize("weight", [None, "weight"])
def test_clusters_give_the_same_figures_from_merged_cells_as_from_rows(weight):
    random, rows = np.random.default_rng(0), 3_000
    person = random.integers(0, 700, rows)
    hired = random.random(700)[person] + random.random(rows) > 1
    table = pl.DataFrame(
        {
            "person": person,
            "sex": np.where((person + (random.random(rows) < 0.1)) % 3, "M", "F"),
            "hired": np.where(random.random(rows) < 0.1, "withdrew", np.where(hired, "yes", "no")),
            "years": np.where(random.random(rows) < 0.3, np.nan, 1.0),
            "weight": random.lognormal(size=rows),
            "score": 1.0,
        }
    )
    # Hundreds of patterns of blanks, of which the last column's are the most of its cells.
    blanks = {f"x{share}": random.random(rows) < share / 100 for share in (*range(5, 13), 80)}
    table = table.with_columns(**{name: np.where(blanks[name], np.nan, 1) for name in blanks})
    roles = {"decision": "hired", "favorable": "yes", "unfavorable": "no", "sensitive": "sex"}
    roles |= {"cluster": "person", "weight": weight, "features": ["years", *blanks]}
    # A score keeps every row apart.
    merged, by_row = (audit(table, **roles, score=score) for score in (None, "score"))
    for name in ("rates", "disparities", "deletion_bias"):
        expected = getattr(by_row, name).filter(measure="selection_rate")
        assert_frame_equal(getattr(merged, name), expected, rel_tol=1e-9)
    assert_frame_equal(merged.people, by_row.people)
    assert_frame_equal(merged.missingness.by_group, by_row.missingness.by_group)
    assert_frame_equal(merged.missingness.dependence, by_row.missingness.dependence)
    # A share of blanks is the rate of a decision to leave the cell blank.
    kept = table.filter(pl.col("hired") != "withdrew")
    figures = ["group", "estimate", "low", "high"]
    for name in ("x5", "x80"):
        as_decision = kept.select("sex", "person", "weight", hired=kept[name].is_nan())
        rates = audit(
            as_decision, decision="hired", sensitive="sex", cluster="person", weight=weight
        )
        expected = rates.rates.filter(subset="all", measure="selection_rate").select(figures)
        shares = merged.missingness.by_group.filter(column=name).select(figures)
        assert_frame_equal(shares, expected.head(2), rel_tol=1e-9)


def test_clusters_that_all_agree_have_no_error():
    person = np.repeat(np.arange(700), 3)
    hired = np.tile([1, 0, 0], 700)
    rows = {"person": person, "sex": np.where(person % 7, "M", "F"), "hired": hired}
    rows |= {"w": 1 + person / 7, "years": np.where(hired, np.nan, 1)}
    result = audit(
        pl.DataFrame(rows), decision="hired", sensitive="sex", cluster="person", weight="w"
    )
    assert result.rates["se"].max() < 1e-12
    for rates in (result.rates.filter(subset="all"), result.missingness.by_group):
        assert (rates["low"] < 1 / 3).all() and (rates["high"] > 1 / 3).all()
