from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import norm

import fairgap
from benchmarks import pockets

ROLES = {"decision": "approved", "sensitive": "sex=M"}


def loans(
    inside=lambda rows: rows["income"].is_null() & (rows["channel"] == "online"),
    rows=12_000,
    seed=0,
):
    random = np.random.default_rng(seed)
    income = np.where(random.random(rows) < 0.2, np.nan, random.lognormal(4, 0.5, rows).round(2))
    table = pl.DataFrame(
        {
            "sex": random.choice(["M", "F"], rows, p=[0.6, 0.4]),
            "income": pl.Series(income, nan_to_null=True),
            "channel": random.choice(["online", "branch", "broker"], rows),
            "term": random.choice([10, 20, 30], rows),
            "day": [date(2024, 1, 1) + timedelta(int(n)) for n in random.integers(366, size=rows)],
        }
    )
    harmed = (inside(table).fill_null(False) & (table["sex"] == "F")).to_numpy()
    return table.with_columns(approved=random.random(rows) < 0.6 - 0.35 * harmed)


def gap(rows, column="approved"):
    return rows.filter(sex="F")[column].mean() - rows.filter(sex="M")[column].mean()


def test_a_pocket_of_blanks_is_found_once_with_the_figures_of_a_direct_count():
    table = loans()
    [pocket] = fairgap.scan(table, **ROLES).pockets.to_dicts()
    assert pocket["conditions"] == [
        {"column": "income", "value": ""},
        {"column": "channel", "value": "online"},
    ]
    inside = pl.col("income").is_null() & (pl.col("channel") == "online")
    assert pocket["rows"] == table.filter(inside).height
    assert (pocket["inside"], pocket["outside"]) == approx(
        (gap(table.filter(inside)), gap(table.filter(~inside)))
    )
    assert pocket["low"] < -0.35 < pocket["high"] < 0
    assert pocket["people"] == approx(-pocket["excess"] * table.filter(inside, sex="F").height)


@pytest.mark.parametrize(
    "inside, columns",
    [
        (lambda rows: rows["income"] > 55, ["income"]),
        (lambda rows: (rows["day"] > date(2024, 10, 1)) & (rows["term"] == 30), ["term", "day"]),
        (lambda rows: rows["channel"] == "broker", ["channel"]),
    ],
)
def test_a_pockets_flags_audit_exactly_its_rows(inside, columns, tmp_path):
    loans(inside).with_columns(income="$" + pl.col("income").cast(pl.String)).write_csv(
        tmp_path / "t.csv"
    )
    result = fairgap.scan(tmp_path / "t.csv", **ROLES)
    pocket = result.pockets.row(0, named=True)
    assert [each["column"] for each in pocket["conditions"]] == columns
    audited = fairgap.audit(tmp_path / "t.csv", **ROLES, where=pocket["where"], features=[])
    assert audited.groups["rows"].sum() == pocket["rows"]
    assert audited.disparities["estimate"][0] == approx(pocket["inside"])
    assert result.comparisons.filter(slice=pocket["rule"])["estimate"][0] == approx(
        pocket["inside"]
    )


def test_two_pockets_are_both_found():
    table = loans(
        lambda rows: (
            (rows["channel"] == "online") & (rows["term"] == 10)
            | (rows["channel"] == "broker") & (rows["term"] == 30)
        )
    )
    found = {frozenset(where) for where in fairgap.scan(table, **ROLES).pockets["where"]}
    assert found == {
        frozenset({"channel=online", "term=10"}),
        frozenset({"channel=broker", "term=30"}),
    }


def test_a_region_where_both_groups_fare_badly_is_no_pocket():
    table = pockets.table("planted", rows=200_000)
    table = table.select("c0", "c1", "c2", "c3", "c4", "group", "hired")
    assert fairgap.scan(table, **pockets.ROLES).pockets["where"].to_list() == [
        ["c0=a", "c1=b", "c2=c"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("kind", pockets.NULLS)
def test_tables_without_a_pocket_seldom_report_one(kind):
    assert sum(bool(pockets.rules(kind, seed, 4_000)) for seed in range(4)) <= 1


def test_no_pocket_says_what_was_searched_and_what_could_be_missed():
    table = loans(lambda rows: rows["term"] == 0).select("sex", "channel", "term", "approved")
    result = fairgap.scan(table, **ROLES)
    assert result.finding("no_pocket").facts["rules"] == 3 + 3 + 9
    missed = result.finding("could_be_missed").facts
    error = np.sqrt(0.24 / 12_000 * (1 / 0.6 + 1 / 0.4) / (0.02 * 0.98))
    assert (missed["missed_share"], missed["missed_excess"]) == approx(
        (0.02, (2.935 + 0.84) * error), rel=0.02
    )


def test_counts_give_what_their_rows_give():
    table = loans().select("sex", "channel", "approved", blank=pl.col("income").is_null())
    counted = table.group_by(table.columns).len("people")
    rows, counts = fairgap.scan(table, **ROLES), fairgap.scan(counted, **ROLES, count="people")
    assert rows.pockets.height == 1
    figures = ["rows", "inside", "outside", "low", "high", "p_value"]
    assert counts.pockets[figures].row(0) == approx(rows.pockets[figures].row(0))


def test_a_harm_and_a_score_have_the_same_pocket():
    table = loans().with_columns(refused=~pl.col("approved"), price=5 - 1.0 * pl.col("approved"))
    table, common = table.drop("approved"), {"sensitive": "sex=M", "features": "income,channel"}
    harm = fairgap.scan(table, decision="refused", unfavorable=True, **common).pockets
    price = fairgap.scan(table, score="price", lower_is_better=True, **common).pockets
    assert harm["where"].to_list() == price["where"].to_list() == [["income=", "channel=online"]]
    assert harm["excess"][0] == approx(price["excess"][0])


def test_unknown_groups_are_allowed_for():
    table = loans()
    hidden = np.random.default_rng(1).random(table.height) < np.where(table["approved"], 0.45, 0.15)
    result = fairgap.scan(table.with_columns(sex=pl.when(pl.Series(~hidden)).then("sex")), **ROLES)
    [pocket] = result.pockets.to_dicts()
    assert (pocket["method"], pocket["where"]) == ("robust", ["income=", "channel=online"])
    assert pocket["low"] < -0.35 < pocket["high"]


def test_columns_that_are_no_conditions_are_left_out_with_a_note():
    table = (
        loans()
        .with_row_index("serial")
        .with_columns(
            name="person " + pl.col("serial").cast(pl.String),
            title=pl.col("sex").replace({"M": "Mr", "F": "Ms"}),
            reason=pl.when(~pl.col("approved")).then(pl.lit("debt")),
        )
    )
    findings = fairgap.scan(table, **ROLES).findings
    left_out = {
        f.facts["reason"]: f.facts["columns"] for f in findings if f.code == "columns_left_out"
    }
    assert left_out == {
        "identifier": ["serial", "name"],
        "restates_outcome": ["reason"],
        "restates_group": ["title"],
    }


def test_many_columns_lower_the_depth():
    noise = np.random.default_rng(2).integers(2, size=(30, 1_500))
    table = loans(rows=1_500).with_columns(
        pl.Series(f"x{at}", cells) for at, cells in enumerate(noise)
    )
    result = fairgap.scan(table, **ROLES)
    assert result.finding("depth_lowered").facts["depth"] == result.searches["depth"].item() == 2


def branches():
    """Women do somewhat worse in a small branch, and far better in a larger one."""
    hired = {"a": (3_000, 0.6, 0.6), "b": (3_000, 0.6, 0.6), "c": (3_000, 0.6, 0.6)}
    hired |= {"worse": (400, 0.6, 0.35), "better": (800, 0.35, 0.8)}
    rows = [
        (branch, sex, approved, round(size * (rate if approved else 1 - rate)))
        for branch, (size, *rates) in hired.items()
        for sex, rate in zip("MF", rates, strict=True)
        for approved in (True, False)
    ]
    return pl.DataFrame(rows, ["branch", "sex", "approved", "people"], orient="row")


def test_the_pocket_where_people_are_harmed_leads_and_is_the_one_to_audit():
    result = fairgap.scan(branches(), **ROLES, count="people")
    assert result.pockets["where"].to_list() == [["branch=worse"], ["branch=better"]]
    facts = result.findings[0].facts
    assert (facts["group"], facts["status"], facts["people"]) == ("F", "worse", approx(100))
    assert result.finding("next_step").facts["command"][-2:] == ["--where", "branch=worse"]


def test_a_pockets_conclusion_allows_for_the_search():
    result = fairgap.scan(branches(), **ROLES, count="people")
    inside = result.conclusions.filter(slice="branch is worse").row(0, named=True)
    error = np.sqrt((0.6 * 0.4 + 0.35 * 0.65) / 400)
    # Five rules were searched, and two pockets are compared.
    margin = norm.isf(0.025 / 5 / 2) * error
    assert (inside["high"] - inside["low"]) / 2 == approx(margin, rel=0.02)


def test_a_pocket_where_the_gap_is_only_narrower_does_not_conclude():
    table = loans().select("sex", "channel")
    behind = np.where(table["channel"] == "broker", 0.15, 0.5) * (table["sex"] == "F").to_numpy()
    approved = np.random.default_rng(3).random(table.height) < 0.8 - behind
    result = fairgap.scan(table.with_columns(approved=approved), **ROLES)
    assert result.pockets["where"].to_list() == [["channel=broker"]]
    assert result.findings[0].facts["slice"] is None
    assert result.finding("next_step").facts["step"] == "audit"
