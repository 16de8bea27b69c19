"""What must hold of the conclusions of every verb."""

import pkgutil
from importlib.util import find_spec

import polars as pl
import pytest
from pytest import approx

import fairgap
import fairgap.verbs
from tests.verbs.listing import VERBS, having, measuring, people, run, table_for, usual

FIGURES = ("status", "method", "estimate", "low", "high", "people", "other")
# A review's conclusions also hold these.
FIGURES += ("rate", "reference_rate", "standing", "rules_out_harm")
UNKNOWN = pytest.mark.parametrize("unknown", [0.0, 0.25])


def answers(result):
    """Each conclusion, by the question that it answers."""
    records = result.conclusions.to_dicts()
    by_question = {
        tuple((key, value) for key, value in record.items() if key not in FIGURES): record
        for record in records
    }
    assert records and len(by_question) == len(records)
    return by_question


def mirrored(record):
    """A conclusion about the share harmed, as one about the share spared."""
    if record.get("measure", "adverse_rate") != "adverse_rate" or record["estimate"] is None:
        return record
    turned = {"estimate": -record["estimate"], "low": -record["high"], "high": -record["low"]}
    other = {"other": mirrored(record["other"])} if record.get("other") else {}
    return record | turned | other


def assert_alike(first, second, noise=0.0, scale=1):
    """`noise` is the share of an interval's width by which a random draw may move a figure."""
    assert first.keys() == second.keys()
    for question, expected in first.items():
        found = second[question]
        if None in (expected["low"], expected["high"]):
            assert found["status"] == expected["status"], question
            continue
        slack = (noise + 1e-6) * (expected["high"] - expected["low"]) + 1e-12
        is_amount = (
            expected["measure"].endswith(("_score", "_absolute_error", "bias"))
            and not expected["adjusted"]
        )
        times = scale if is_amount else 1
        for name in ("estimate", "low", "high"):
            assert found[name] / times == approx(expected[name], abs=slack), (question, name)
        is_marginal = min(abs(expected["low"]), abs(expected["high"])) <= slack
        if not is_marginal and not (
            noise and "depends_on_unknown" in (found["status"], expected["status"])
        ):
            assert found["status"] == expected["status"], question


def test_every_verb_is_listed():
    packages = [each.name for each in pkgutil.iter_modules(fairgap.verbs.__path__) if each.ispkg]
    assert {name for name in packages if find_spec(f"fairgap.verbs.{name}.page")} == set(VERBS)


@pytest.mark.slow
@UNKNOWN
@pytest.mark.parametrize("verb", having("compares_groups"))
def test_a_status_follows_from_the_figures_that_are_quoted(verb, unknown):
    for record in answers(usual(verb, unknown)).values():
        figures = [each for each in (record, record["other"]) if each]
        sides = {((each["low"] or 0) > 0) - ((each["high"] or 0) < 0) for each in figures}
        if record["status"] == "depends_on_unknown":
            assert len(sides) == 2
        elif record["status"] in ("unclear", "too_few"):
            assert sides == {0}
        else:
            assert sides in ({1}, {-1})


@pytest.mark.slow
@UNKNOWN
@pytest.mark.parametrize("verb", having("takes_harm"))
def test_naming_the_harm_or_the_benefit_gives_mirrored_results(verb, unknown):
    harm = {
        tuple(
            (key, "selection_rate" if value == "adverse_rate" else value) for key, value in question
        ): mirrored(record)
        for question, record in answers(usual(verb, unknown, harm=True)).items()
    }
    benefit = answers(usual(verb, unknown))
    assert_alike(benefit, harm)
    assert [harm[question]["people"] for question in benefit] == approx(
        [record["people"] for record in benefit.values()]
    )


@UNKNOWN
@pytest.mark.parametrize("verb", having("takes_counts"))
@pytest.mark.slow
def test_counts_equal_their_rows(verb, unknown):
    counted = table_for(verb, unknown=unknown).group_by(pl.all(), maintain_order=True).len("people")
    assert counted.height < 500
    rows, counts = usual(verb, unknown), run(verb, counted, count="people")
    assert_alike(answers(rows), answers(counts))
    robust = [
        measuring(each).comparisons.filter(method="robust", contrast="difference")
        for each in (rows, counts)
    ]
    assert (robust[0].height > 0) == (unknown > 0)
    assert ((robust[0]["estimate"] - robust[1]["estimate"]).abs() <= 0.5 * robust[0]["se"]).all()


@pytest.mark.parametrize("verb", having("compares_groups"))
@pytest.mark.slow
def test_the_order_of_rows_changes_nothing(verb):
    shuffled = run(verb, table_for(verb).sample(fraction=1, shuffle=True, seed=1))
    assert_alike(answers(usual(verb)), answers(shuffled), noise=0.5 * VERBS[verb].draws)


@pytest.mark.parametrize("verb", having("compares_groups"))
@pytest.mark.slow
def test_units_change_nothing(verb):
    # A power of two that leaves the remainders by which the listing makes its blanks.
    rescaled = run(verb, table_for(verb).with_columns(pl.col(pl.Float64) * 1024))
    assert_alike(
        answers(usual(verb)), answers(rescaled), noise=0.01 * VERBS[verb].draws, scale=1024
    )


def whole(result, **keys):
    shared = [
        name
        for name in result.conclusions.columns
        if name in fairgap.AuditResult.SCHEMAS["conclusions"]
    ]
    found = result.conclusions.filter(pl.col("by").is_null(), **keys).select(shared)
    return {record["group"]: record for record in found.to_dicts()}


@UNKNOWN
@pytest.mark.parametrize("verb", ["explain", "scan", "monitor", "by_group"])
def test_two_verbs_give_one_conclusion_about_a_raw_gap(verb, unknown):
    audit, other = (whole(usual(name, unknown), adjusted=False) for name in ("audit", verb))
    assert_alike(audit, other)
    assert [bool(other[group]["other"]) for group in audit] == [
        bool(each["other"]) for each in audit.values()
    ]


@UNKNOWN
def test_audit_and_explain_give_one_conclusion_in_every_slice(unknown):
    audit, explain = (answers(usual(name, unknown)) for name in ("audit", "explain"))
    shared = fairgap.AuditResult.SCHEMAS["conclusions"]
    explain = {
        tuple(pair for pair in key if pair[0] in shared): each for key, each in explain.items()
    }
    assert_alike(audit, explain)


@UNKNOWN
def test_audit_and_pay_give_one_conclusion_about_mean_pay(unknown):
    table = table_for("pay", unknown=unknown)
    audit = fairgap.audit(table, score="salary", sensitive="group=A")
    keys = {"measure": "mean_score", "adjusted": False}
    assert_alike(whole(audit, **keys), whole(usual("pay", unknown), **keys))


def test_monitor_gives_both_figures_in_a_period_where_the_unknown_move_the_gap():
    is_hidden = (pl.col("group") == "B") & (pl.col("action") == "denied") & (pl.col("grade") > 2)
    table = (
        people(size=6_000)
        .with_columns(group=pl.when(~is_hidden | (pl.row_index() % 4 == 0)).then("group"))
        .select("group", "action", "grade", "day", "salary")
    )
    periods = run("monitor", table).conclusions.drop_nulls("by").filter(group="B")
    assert periods["other"].count() == 3


def test_monitor_and_an_audit_by_period_give_one_conclusion():
    audit = fairgap.audit(
        people(), decision="action", favorable="approved", sensitive="group=A", by="day"
    )
    periods = [
        dict(enumerate(each.conclusions.drop_nulls("by").sort("slice", "group").to_dicts()))
        for each in (audit, usual("monitor"))
    ]
    assert_alike(*periods)
