"""An engine gives the figures that the same rows give as a file."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import fairgap
from tests.engines.conftest import ENGINES, SPARK

RACE, DECIDED, INCOME, PRICE = 'race "self".id', "was `approved`?", "income; drop table", "a.b %s"
QUOTED, REGION = 'O\'Brien "X" \\', "${spark.app.name}'s"
NAMED = {"decision": DECIDED, "favorable": "yes", "sensitive": f"{RACE}=White"}
BY_KNOWN = pl.col("method") == "known"


def applications(rows, seed=0):
    random = np.random.default_rng(seed)

    def holed(values, share, blank=None):
        return pl.Series(values).set(pl.Series(random.random(rows) < share), blank)

    race = random.choice(["White", "white ", QUOTED, "Asian"], rows, p=[0.4, 0.1, 0.3, 0.2])
    income = random.normal(50 - 8 * (race == QUOTED), 10).round(1)
    approved = random.logistic(size=rows) < (income - 45) / 10 - 0.5 * (race == QUOTED)
    start = datetime(2025, 1, 1)
    return pl.DataFrame(
        {
            RACE: holed(holed(holed(race, 0.06), 0.03, "N/A"), 0.03, "Declined"),
            DECIDED: holed(np.where(approved, "yes", "no"), 0.02, " NA "),
            INCOME: holed(holed(income, 0.05), 0.05, float("nan")),
            PRICE: holed(random.gamma(4, 1 + 0.1 * (race == QUOTED)), 0.03, float("nan")),
            "region": holed(random.choice([REGION, "South", "East"], rows), 0.04, "?"),
            "age": holed(random.integers(20, 70, rows), 0.02, 999),
            "sex": random.choice([1, 2], rows),
            "on": [start + timedelta(hours=int(h)) for h in random.integers(0, 24 * 181, rows)],
        }
    )


def figures(value, path=""):
    """Every number and word of the JSON, by its place, but for where the table came from."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        others = ((k, v) for k, v in items if k not in ("provenance", "findings"))
        return {place: v for k, item in others for place, v in figures(item, f"{path}/{k}").items()}
    return {path: pytest.approx(value, rel=1e-7, abs=1e-10) if isinstance(value, float) else value}


def assert_same(result, expected):
    got, wanted = figures(result.to_dict()), figures(expected.to_dict())
    plain = {key: getattr(value, "expected", value) for key, value in got.items()}
    assert got.keys() == wanted.keys()
    assert {key: (plain[key], wanted[key]) for key in got if plain[key] != wanted[key]} == {}


def assert_close(got, wanted, *keys):
    assert len(wanted)
    got, wanted = (frame.sort(keys).select(pl.selectors.numeric()) for frame in (got, wanted))
    np.testing.assert_allclose(
        got.to_numpy().astype(float), wanted.to_numpy().astype(float), 1e-6, 1e-9
    )


@pytest.fixture
def as_file(tmp_path):
    def written(frame):
        frame.write_parquet(tmp_path / "file.parquet")
        return tmp_path / "file.parquet"

    return written


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_gives_the_files_figures(engine, stored_in, as_file, fetched):
    frame = applications(3_000)
    if engine == "sqlite":
        frame = frame.cast({"on": pl.String})
    (source, where), file = stored_in(engine, frame), as_file(frame)
    selecting = {
        "where": [f"region={REGION}", "region=south", "age>=25"],
        "missing": "age=999",
        "recode": ["sex=F where sex=2", "sex=M where sex=1"],
    }
    keywords = NAMED | selecting | {"by": "sex", "require": "selection_rate.ratio>=0.8"}
    wanted = fairgap.audit(file, **keywords)

    # Up to the stated number of rows, every figure is the same.
    assert_same(fairgap.audit(source, **keywords, **where), wanted)

    # With no features, only cells leave the engine.
    fetched.clear()
    plain = keywords | {"features": []}
    assert_same(fairgap.audit(source, **plain, **where), fairgap.audit(file, **plain))
    assert sum(map(len, fetched)) < 200

    # Past that number, all that is summed is the same, and the rest is a sample's.
    scored = keywords | {"score": PRICE, "lower_is_better": True}
    large, wanted = (
        fairgap.audit(source, fetch_rows=1_000, **scored, **where),
        fairgap.audit(file, **scored),
    )
    summed = BY_KNOWN & (pl.col("measure") != "median_score") & ~pl.col("adjusted")
    order = "measure", "group", "by", "slice", "contrast"
    assert_close(large.comparisons.filter(summed), wanted.comparisons.filter(summed), *order)
    of_rates = pl.col("measure") == "selection_rate"
    bounds = (each.bounds.filter(of_rates).drop("tipping_odds") for each in (large, wanted))
    assert_close(*bounds, "group", "contrast")
    assert_close(large.missingness.columns, wanted.missingness.columns, "column")
    assert large.table | {"sample_rows": 0} == wanted.table | {"sample_rows": 0}
    assert large.finding("engine_sample").facts["rows"] <= 1_000

    timed = NAMED | {"date": "on", "every": "quarter", "features": [INCOME], "control": "sex"}
    watched, wanted = (
        fairgap.monitor(source, fetch_rows=1_000, **timed, **where),
        fairgap.monitor(file, **timed),
    )
    assert_close(watched.comparisons.filter(summed), wanted.comparisons.filter(summed), *order)
    assert watched.periods.equals(wanted.periods)


@pytest.mark.parametrize("engine", ["duckdb", SPARK])
def test_what_leaves_the_engine_does_not_grow_with_the_table(engine, stored_in, fetched):
    sent = []
    for rows in (5_000, 50_000):
        source, _ = stored_in(engine, applications(rows))
        fetched.clear()
        fairgap.audit(source, fetch_rows=1_000, features=[INCOME], **NAMED)
        sent.append(sum(map(len, fetched)))
        assert max(frame.width for frame in fetched) <= 4
    assert sent[1] < 1.15 * sent[0] < 1_500


@pytest.fixture
def large(stored_in, as_file):
    frame = applications(12_000).drop("age", "on")
    return stored_in("duckdb", frame)[0], as_file(frame)


@pytest.mark.slow
def test_what_needs_rows_has_the_samples_intervals_and_the_verdict_allows_for_the_unknown(large):
    keywords = NAMED | {
        "control": INCOME,
        "blanks": "impute",
        "require": "selection_rate.ratio>=0.6",
    }
    sampled, whole = (fairgap.audit(source, fetch_rows=3_000, **keywords) for source in large)
    chosen = {"group": QUOTED.strip(), "contrast": "difference", "by": None}
    for method, adjusted, times in (("known", False, 1), ("known", True, 2)):
        [part], [full] = (
            result.comparisons.filter(
                *(pl.col(k).eq_missing(v) for k, v in chosen.items()),
                method=method,
                adjusted=adjusted,
            ).to_dicts()
            for result in (sampled, whole)
        )
        assert (part["high"] - part["low"]) / (full["high"] - full["low"]) == pytest.approx(
            times, rel=0.15
        )
        assert abs(part["estimate"] - full["estimate"]) < part["high"] - part["low"]
    assert set(sampled.requirements["method"]) == set(whole.requirements["method"]) == {"auto"}
    assert (sampled.requirements["low"] < whole.requirements["low"] + 0.03).all()


@pytest.mark.slow
def test_weights_stages_and_heads_are_summed_exactly(stored_in, as_file):
    frame = (
        applications(6_000)
        .drop("age", "on")
        .with_columns(
            weight=pl.col(PRICE).fill_nan(1),
            hired=(pl.col("sex") == 1) & (pl.col(DECIDED) == "yes"),
        )
    )
    source, file = stored_in("duckdb", frame)[0], as_file(frame)
    heads = pl.DataFrame({RACE: ["White", QUOTED, "Asian"], "population": [9e4, 2e4, 3e4]})
    for keywords in (
        NAMED | {"weight": "weight"},
        {"sensitive": RACE, "stage": [DECIDED, "hired"]},
        {"sensitive": RACE, "stage": [DECIDED, "hired"], "features": ""},
        {"sensitive": RACE, "population": heads, "lower_is_better": True},
    ):
        got, wanted = (fairgap.audit(each, fetch_rows=2_000, **keywords) for each in (source, file))
        order = "measure", "outcome", "group", "slice", "contrast"
        assert_close(got.comparisons.filter(BY_KNOWN), wanted.comparisons.filter(BY_KNOWN), *order)
        robust, full = (
            r.rates.filter(~BY_KNOWN, subset="all").sort("measure", "group") for r in (got, wanted)
        )
        np.testing.assert_allclose(robust["estimate"], full["estimate"], rtol=0.2)


def test_many_rows_need_only_cells_where_features_could_add_nothing(stored_in, as_file, fetched):
    frame = applications(6_000).select(DECIDED, sex=pl.col("sex").cast(pl.String), on="on")
    keywords = {"decision": DECIDED, "sensitive": "sex"}
    got = fairgap.audit(stored_in("duckdb", frame)[0], fetch_rows=1_000, **keywords)
    assert_same(got, fairgap.audit(as_file(frame), **keywords))
    assert sum(map(len, fetched)) < 10


def test_the_same_seed_gives_the_same_sample_whatever_the_threads(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    applications(20_000).drop("age").write_parquet(tmp_path / "t.parquet", row_group_size=2_000)

    def explained(threads, seed):
        source = duckdb.connect(config={"threads": threads}).read_parquet(
            str(tmp_path / "t.parquet")
        )
        keywords = NAMED | {"control": "sex", "features": [], "fetch_rows": 1_000, "seed": seed}
        return fairgap.explain(source, **keywords)

    first = explained(1, 0)
    assert first.conclusions.equals(explained(4, 0).conclusions)
    assert not first.conclusions.equals(explained(1, 1).conclusions)
    assert first.finding("engine_sample") in first.document().doubts


@pytest.mark.slow
def test_a_review_counts_in_the_engine_and_says_what_was_sampled(large):
    keywords = NAMED | {"job": "lending", "price": PRICE, "features": [INCOME], "fetch_rows": 1_500}
    got, wanted = (fairgap.review(source, **keywords) for source in large)
    raw = BY_KNOWN & (pl.col("step") != "Pockets")
    assert_close(
        *(
            r.conclusions.filter(raw).select("step", "group", "estimate", "low", "n")
            for r in (got, wanted)
        ),
        "step",
        "group",
    )
    assert "seeded sample" in got.to_html().partition('id="findings"')[0]


@pytest.mark.slow
def test_the_allowance_for_unknown_groups_covers_the_whole_tables_figure(stored_in, as_file):
    frame = applications(20_000).select(RACE, DECIDED, INCOME)
    # Those who were refused are less often known, so that the allowance matters.
    hidden = (pl.col(DECIDED) == "no") & (pl.int_range(pl.len()) % 2 == 0)
    frame = frame.with_columns(pl.when(~hidden.fill_null(False)).then(pl.col(RACE)).alias(RACE))
    source = stored_in("duckdb", frame)[0]

    def rate(result, method="robust"):
        chosen = {"group": QUOTED, "measure": "selection_rate", "subset": "all", "method": method}
        return result.rates.filter(**chosen).select("estimate", "low", "high")

    whole = fairgap.audit(as_file(frame), **NAMED)
    rates = pl.concat(
        rate(fairgap.audit(source, fetch_rows=2_000, seed=seed, **NAMED)) for seed in range(12)
    )
    truth, known = (rate(whole, method)["estimate"].item() for method in ("robust", "known"))
    assert rates.filter(pl.col("low") < truth, pl.col("high") > truth).height >= 10
    assert abs(rates["estimate"].mean() - truth) < abs(known - truth) / 10


@pytest.mark.parametrize("spread", [0.3, 2])
def test_bounds_on_a_mean_are_the_files_within_a_thousandth_of_their_width(
    spread, stored_in, as_file
):
    random, rows = np.random.default_rng(0), 30_000
    groups = pl.Series(random.choice(["A", "B", "C"], rows, p=[0.6, 0.37, 0.03]))
    groups = groups.set(pl.Series(random.random(rows) < 0.3), None)
    frame = pl.DataFrame({"g": groups, "pay": random.lognormal(10, spread, rows)})
    got, wanted = (
        fairgap.audit(source, score="pay", sensitive="g", as_is="pay", fetch_rows=2_000)
        .bounds.filter(measure="mean_score", contrast="difference")
        .sort("group")["lowest", "highest"]
        .to_numpy()
        for source in (stored_in("duckdb", frame)[0], as_file(frame))
    )
    assert len(wanted) == 3 and (abs(got - wanted) < np.diff(wanted) / 1_000).all()


def test_a_group_that_the_sample_misses_never_passes(stored_in):
    rows = np.arange(30_000)
    groups = np.where(rows < 2, "C", np.where(rows % 2, "A", "B"))
    frame = pl.DataFrame({"g": groups, "hired": (rows % 4 < 2) & (rows > 1), "unit": rows})
    source = stored_in("duckdb", frame)[0]
    keywords = {"decision": "hired", "sensitive": "g", "cluster": "unit", "fetch_rows": 1_000}
    assert fairgap.audit(source, **keywords).finding("missed_by_sample").facts["values"] == ["C"]
    with pytest.raises(fairgap.InputError, match="'C'"):
        fairgap.audit(source, require="selection_rate.ratio>=0.8", **keywords)


def test_a_rare_code_outside_the_sample_is_asked_about(stored_in):
    pay = np.random.default_rng(0).normal(40_000, 5_000, 30_000).round()
    pay[[5, 17_000, 29_000]] = 9_999_999
    source = stored_in("duckdb", pl.DataFrame({"sex": ["F", "M"] * 15_000, "pay": pay}))[0]
    with pytest.raises(fairgap.OpenQuestions) as asked:
        fairgap.audit(source, score="pay", sensitive="sex", fetch_rows=1_000)
    assert "pay=9999999" in asked.value.questions[0].answers[0].flags


def test_counts_are_asked_about_even_with_no_features(stored_in):
    frame = pl.DataFrame({"sex": list("FFMM"), "hired": [1, 0, 1, 0], "n": [10, 90, 30, 70]})
    with pytest.raises(fairgap.OpenQuestions):
        fairgap.audit(stored_in("duckdb", frame)[0], decision="hired", sensitive="sex", features="")


@pytest.mark.parametrize("name", ["hmda-2017-wi", "hmda-2024-lender"])
@pytest.mark.slow
def test_mortgage_records_of_any_layout_are_counted_in_full(name, shared, stored_in, as_file):
    frame = pl.read_csv(shared / "data" / f"{name}.csv.gz", infer_schema=False)
    keywords = {"preset": "hmda", "control": [], "sensitive": "derived_race=White"}
    got = fairgap.audit(stored_in("duckdb", frame)[0], fetch_rows=1_000, **keywords)
    wanted = fairgap.audit(as_file(frame), **keywords)
    order = "measure", "group", "slice", "contrast"
    assert_close(got.comparisons.filter(BY_KNOWN), wanted.comparisons.filter(BY_KNOWN), *order)


def steps(result):
    return [each.facts["step"] for each in result.findings if each.code == "next_step"]


def test_nothing_is_said_of_columns_that_stayed_in_the_engine(stored_in, as_file):
    row = np.arange(6_000)
    sex, senior = np.where(row % 2, "F", "M"), row % 10 < np.where(row % 2, 2, 8)
    frame = pl.DataFrame({"sex": sex, "grade": np.where(senior, "high", "low")})
    frame = frame.with_columns(hired=row % 7 < np.where(senior, 5, 1))
    sources = stored_in("duckdb", frame)[0], as_file(frame)
    got, wanted = (fairgap.audit(each, decision="hired", sensitive="sex") for each in sources)
    assert "explain_columns" in steps(wanted)
    assert got.finding("engine_cells") and "other column" not in got.findings[-1].text


def test_what_a_sample_leaves_open_is_not_blamed_on_the_data(stored_in):
    row = np.arange(60_000)
    frame = pl.DataFrame({"sex": np.where(row % 2, "F", "M"), "hired": row % 40 < 2, "unit": row})
    source = stored_in("duckdb", frame)[0]
    keywords = {"decision": "hired", "sensitive": "sex", "features": [], "fetch_rows": 1_000}
    # A cluster needs rows, and so leaves only the sample.
    assert steps(fairgap.audit(source, cluster="unit", **keywords)) == ["fetch_rows", "more_rows"]
    assert steps(fairgap.audit(source, **keywords)) == ["repeat"]


def test_no_requirement_is_monitored_on_a_sample_alone(stored_in):
    source = stored_in("duckdb", applications(3_000).drop("age"))[0]
    keywords = NAMED | {"date": "on", "cluster": "region", "require": "selection_rate.ratio>=0.8"}
    with pytest.raises(fairgap.InputError, match="fetch_rows"):
        fairgap.monitor(source, fetch_rows=1_000, **keywords)


@pytest.mark.parametrize("features", [[], [INCOME]])
def test_a_question_gives_no_row_number_of_an_engine(features, stored_in, as_file):
    frame = applications(3_000).drop("age")
    frame[1_234, "on"] = datetime(1925, 3, 1)
    texts = []
    for source in (stored_in("duckdb", frame)[0], as_file(frame)):
        with pytest.raises(fairgap.OpenQuestions) as asked:
            fairgap.monitor(source, date="on", features=features, **NAMED)
        texts.append(re.findall(r"rows? ([\d,]+)", asked.value.questions[0].text))
    assert texts == [[], ["1235"]]
