"""A review runs its job's steps, and each figure is that of the verb run alone."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairgap
from fairgap.analysis.conclusion import CONCLUSIONS
from fairgap.table import source
from tests.verbs.listing import people

POPULATION = pl.DataFrame({"group": list("ABC"), "population": [5_000, 2_000, 1_500]})
GROUPS = {"sensitive": "group=A"}
DENIED = {"decision": "denied", "unfavorable": "1"}
MODEL = {"decision": "action", "favorable": "approved"}


def table(columns):
    rows = people(unknown=0.1, size=1_200).with_columns(
        denied=(pl.col("action") == "denied").cast(int),
        found=(pl.col("truth") == "approved").cast(int),
        screened=(pl.col("today") > 2).cast(int),
        age=20 + pl.int_range(1_200) % 45,
        rate=pl.col("today") / 2 + 3,
    )
    rows = rows.with_columns(hired=pl.col("screened") * (1 - pl.col("denied")))
    return rows.select("group", *columns.split())


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        rows.write_csv(tmp_path / "table.csv")
        return tmp_path / "table.csv"

    return save


def needs(result):
    return dict(result.steps.filter(done=False).select("step", "needs").rows())


# For each job: its columns, its keywords, and each analysis as a user would run it.
JOBS = {
    "lending": (
        "denied grade region rate",
        DENIED | {"control": "grade", "price": "rate"},
        {
            "decisions": ("audit", DENIED | {"ignore": "rate"}),
            "comparable": ("explain", DENIED | {"control": "grade", "ignore": "rate"}),
            "prices": (
                "audit",
                {"score": "rate", "lower_is_better": True, "control": "grade", "ignore": "denied"},
            ),
            "pockets": ("scan", DENIED | {"ignore": "rate"}),
        },
    ),
    "hiring": (
        "screened hired region",
        {"stage": ["screened", "hired"], "by": "region"},
        {"decisions": ("audit", {"stage": ["screened", "hired"], "by": "region"})},
    ),
    "layoffs": (
        "denied grade region",
        {"decision": "denied", "by": "region", "control": "grade"},
        {"decisions": ("audit", DENIED | {"by": "region", "control": "grade"})},
    ),
    "pay": (
        "salary grade region",
        {"pay": "salary", "by": "region", "control": "grade"},
        {"pay": ("pay", {"pay": "salary", "by": "region", "control": "grade"})},
    ),
    "stops": (
        "denied found day",
        {"decision": "denied", "found": "found", "date": "day", "population": POPULATION},
        {
            "population": (
                "audit",
                {"population": POPULATION, "lower_is_better": True, "ignore": "denied,found"},
            ),
            "decisions": ("audit", DENIED | {"found": "found"}),
            "periods": ("monitor", DENIED | {"date": "day", "ignore": "found"}),
        },
    ),
    "model": (
        "action truth today region",
        MODEL | {"truth": "truth", "score": "today"},
        {
            "decisions": ("audit", MODEL | {"truth": "truth", "score": "today"}),
            "pockets": ("scan", MODEL | {"ignore": "truth,today"}),
        },
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_each_figure_is_that_of_the_verb_run_alone(job):
    columns, keywords, alone = JOBS[job]
    result = fairgap.review(table(columns), job=job, **GROUPS, **keywords)
    assert set(result.analyses) == set(alone)
    assert "B" in result.conclusions.filter(standing="finding")["group"]
    for name, (verb, own) in alone.items():
        expected = getattr(fairgap, verb)(table(columns), **GROUPS, **own).conclusions
        assert_frame_equal(result.analyses[name].conclusions, expected)
        shown = result.conclusions.filter(analysis=name).select(list(CONCLUSIONS))
        assert shown.height and set(map(str, shown.rows())) <= set(map(str, expected.rows()))


def test_the_table_is_read_once(saved, monkeypatch):
    path, opened, open_files = saved(table("denied grade rate")), [], source.open_files

    def open_and_remove(name, *rest):
        opened.append(name)
        stored = open_files(name, *rest)
        path.unlink()
        return stored

    monkeypatch.setattr(source, "open_files", open_and_remove)
    result = fairgap.review(path, job="lending", **GROUPS, **JOBS["lending"][1])
    assert len(opened) == 1 and len(result.analyses) == 4


def test_a_step_without_its_columns_or_its_rows_is_not_done():
    rows = table("denied grade").with_columns(rate=pl.lit(None, pl.Float64))
    result = fairgap.review(rows, job="lending", price="rate", **GROUPS, **DENIED)
    assert set(result.steps.filter(done=True)["step"]) == {"Denials", "Pockets"}
    assert "'rate'" in needs(result)["Pricing"]
    assert not any("--" in text for text in needs(result).values())


@pytest.mark.parametrize("rows", [table("denied"), table("denied grade").head(20)])
def test_a_search_with_no_column_or_too_few_rows_is_not_done(rows):
    result = fairgap.review(rows, job="lending", **GROUPS, **DENIED)
    assert result.steps.filter(done=True)["step"].to_list() == ["Denials"]
    assert "--" not in needs(result)["Pockets"]


def test_a_score_is_reviewed_without_a_decision():
    keywords = {"score": "today", "truth": "truth", "favorable": "approved", "cutoff": 4}
    result = fairgap.review(table("today truth region"), job="model", **GROUPS, **keywords)
    assert set(needs(result)) == {"Selection", "Errors"}


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"job": "lending", "price": "cost"}, "cost"),
        ({"job": "lending", "pairs": "pairs.csv"}, "pairs"),
        ({"job": "lending", "require": "rate_per_head.ratio<=2"}, "population"),
        ({"job": "hiring", "price": "grade"}, "price"),
        ({"job": "pay", "preset": "hmda"}, "hmda"),
        ({}, "job"),
    ],
)
def test_bad_input_ends_the_review(keywords, named):
    with pytest.raises(fairgap.InputError, match=named):
        fairgap.review(table("denied grade"), **GROUPS, **DENIED, **keywords)


def test_every_step_asks_its_questions_at_once():
    """Only the pricing reads the price, and only the regression of denials needs a direction."""
    rows = table("grade rate denied").rename({"denied": "selected"})
    rows = rows.with_columns(rate=pl.when(pl.int_range(1_200) % 20 > 0).then("rate").otherwise(999))
    with pytest.raises(fairgap.OpenQuestions) as raised:
        fairgap.review(
            rows, job="lending", decision="selected", control="grade", price="rate", **GROUPS
        )
    assert sorted(question.column for question in raised.value.questions) == ["rate", "selected"]


@pytest.mark.parametrize(("column", "gap"), [("selected", 0.5), ("retained", -0.5)])
def test_a_layoff_is_the_harm_and_ages_are_compared_from_forty(column, gap):
    rows = {"age": [25, 39, 40, 48] * 50, column: [0, 0, 1, 0] * 50}
    result = fairgap.review(rows, job="layoffs", decision=column, sensitive="age")
    assert result.conclusions.select("reference", "measure", "estimate", "n").rows() == [
        ("..39", "adverse_rate", gap, 100)
    ]


def test_a_gap_that_holds_only_by_itself_is_a_lead():
    rows = pl.DataFrame(
        {
            "sex": ["M"] * 200 + ["F"] * 200,
            "hired": [1] * 110 + [0] * 90 + [1] * 88 + [0] * 112,
            "race": ["A", "B"] * 200,
            "veteran": ["yes", "yes", "no", "no"] * 100,
        }
    )

    def about_sex(*others):
        result = fairgap.review(rows, job="hiring", decision="hired", sensitive=["sex=M", *others])
        row = result.conclusions.filter(attribute="sex").row(0, named=True)
        return result.questions, row["status"], row["standing"]

    assert about_sex() == (1, "worse", "finding")
    assert about_sex("race", "veteran") == (3, "worse", "lead")


def test_the_remedy_and_the_pairs_are_counted_with_or_without_a_file(tmp_path):
    pay = {"job": "pay", "pay": "salary", "control": "grade", **GROUPS}
    counted = fairgap.review(table("salary grade"), **pay).analyses["pay"].remedy
    fairgap.review(table("salary grade"), **pay, raises=tmp_path / "raises.csv")
    assert pl.read_csv(tmp_path / "raises.csv")["raise"].sum() == pytest.approx(counted.cost)
    lending = {"job": "lending", "control": "grade", **GROUPS, **DENIED}
    pairs = fairgap.review(table("denied grade"), **lending).analyses["comparable"].pairs
    fairgap.review(table("denied grade"), **lending, pairs=tmp_path / "pairs.csv")
    assert pl.read_csv(tmp_path / "pairs.csv").height == pairs["pairs"].sum() > 0


def test_a_remedy_that_cannot_be_priced_leaves_the_other_steps():
    rows = table("salary grade").with_columns(weight=1.5 + pl.int_range(1_200) % 2)
    keywords = {"pay": "salary", "control": "grade", "weight": "weight"}
    result = fairgap.review(rows, job="pay", **GROUPS, **keywords)
    assert set(needs(result)) == {"Categories", "Remedy"}


@pytest.mark.parametrize(("limit", "status"), [(0.5, 0), (0.99, 1)])
def test_the_exit_status_is_the_audit_s(cli, saved, limit, status):
    flags = ["--job", "pay", "--pay", "salary", "--sensitive", "group=A"]
    path = saved(table("salary").drop_nulls())
    assert cli("review", path, *flags, "--require", f"mean_score.ratio>={limit}").status == status
