"""`review --disclose`: those laid off and kept, by job title and single age."""

import polars as pl
import pytest

import fairgap

STAFF = pl.DataFrame(
    [
        ("Ann", "Clerk", 41.9, "east", "yes"),
        ("Bo", "clerk", 41.0, "east", "no"),
        ("Cy", "Clerk", 28.0, "east", "no"),
        ("Di", "=Driver", 63.0, "east", "yes"),
        ("Ed", "Clerk", None, "east", "no"),
        ("Flo", None, 33.0, "east", "yes"),
        ("Gus", "Clerk", 52.0, "west", "yes"),
    ],
    schema=["name", "Job Title", "age", "site", "laid_off"],
    orient="row",
)
SETTINGS = {"job": "layoffs", "decision": "laid_off", "sensitive": "age"}


@pytest.fixture
def disclosed(tmp_path):
    def run(table, name="owbpa.parquet", **settings):
        fairgap.review(table, disclose=str(tmp_path / name), **(SETTINGS | settings))
        return (pl.read_csv if name.endswith("csv") else pl.read_parquet)(tmp_path / name)

    return run


def test_everyone_in_the_unit_is_counted_at_a_single_age(disclosed):
    counts = disclosed(STAFF, where="site=east")
    assert counts.columns == ["job_title", "age", "selected", "not_selected"]
    assert counts.rows() == [
        ("=Driver", 63, 1, 0),
        ("Clerk", 28, 0, 1),
        ("Clerk", 41, 1, 1),
        ("Clerk", None, 0, 1),
        (None, 33, 1, 0),
    ]


def test_a_title_cannot_become_a_formula(disclosed):
    assert disclosed(STAFF, "owbpa.csv")["job_title"][0] == "'=Driver"


def test_a_column_of_those_kept_and_rows_that_are_counts(disclosed):
    kept = pl.Series(["no", "yes", "yes", "no", "yes", "no", None])
    table = STAFF.drop("laid_off").with_columns(retained=kept, people=10)
    totals = disclosed(table, decision="retained", count="people").drop("job_title", "age").sum()
    assert totals.to_dicts() == [{"selected": 30, "not_selected": 30, "no_decision": 10}]


def test_an_age_from_a_birth_is_in_completed_years(disclosed):
    born = pl.Series(["1986-06-30", "1986-07-01"] * 3 + ["1960-01-15"])
    table = STAFF.drop("age").with_columns(born=born, notice=pl.lit("2026-06-30"))
    counts = disclosed(table, compute="age=years(born, notice)")
    assert set(counts["age"]) == {39, 40, 66}


@pytest.mark.parametrize(
    ("table", "settings", "keyword"),
    [
        (STAFF.rename({"Job Title": "work"}), {}, "`job_title`"),
        (STAFF, {"sensitive": "site"}, "`age`"),
        (STAFF.with_columns(band=pl.lit("40-49")), {"age": "band"}, "`age`"),
        (STAFF.with_columns(over_40=pl.lit(1)), {"age": "over_40"}, "`age`"),
        (STAFF.with_columns(w=2.0), {"weight": "w"}, "`weight`"),
        (STAFF, {"job": "hiring"}, "`disclose`"),
    ],
)
def test_it_says_what_it_needs_and_writes_nothing(disclosed, tmp_path, table, settings, keyword):
    with pytest.raises(fairgap.InputError, match=keyword):
        disclosed(table, **settings)
    assert not list(tmp_path.iterdir())


def test_the_columns_can_be_named(disclosed):
    table = STAFF.rename({"Job Title": "work", "age": "years"})
    assert disclosed(table, sensitive="site", job_title="work", age="years").equals(
        disclosed(STAFF)
    )


def test_the_counts_are_in_no_report(tmp_path):
    result = fairgap.review(STAFF, disclose=str(tmp_path / "owbpa.csv"), **SETTINGS)
    assert "Driver" not in result.to_html()
