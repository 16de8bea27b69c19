"""Rates, disparities and their intervals, against R, published figures and direct sums."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

from fairgap import audit
from fairgap.core.questions import OpenQuestions
from tests.audit.lookup import one, selected, table


@pytest.mark.parametrize("design", ["unweighted", "weighted", "clustered", "weighted_clustered"])
def test_standard_errors_equal_rs_survey(shared, r_values, design):
    result = audit(
        shared / "reference" / "survey.csv",
        decision="decision",
        truth="truth",
        sensitive="group=g1",
        weight="weight" if "weighted" in design.split("_") else None,
        cluster="cluster" if "clustered" in design else None,
    )
    for measure, expected in r_values["survey"]["designs"][design].items():
        for at, group in enumerate(r_values["survey"]["groups"]):
            rate = one(result.rates, group=group, measure=measure)
            assert rate["n"] == expected["n"][at]
            assert rate["estimate"] == approx(expected["rate"][at], rel=1e-9)
            assert rate["se"] == approx(expected["se"][at], rel=1e-9)
        for pair in (pair for pair in expected["contrasts"] if pair["reference"] == "g1"):
            gap = one(result.disparities, group=pair["group"], measure=measure)
            ratio = one(result.disparities, group=pair["group"], measure=measure, contrast="ratio")
            assert gap["estimate"] == approx(pair["difference"]["estimate"], rel=1e-9)
            assert gap["se"] == approx(pair["difference"]["se"], rel=1e-9)
            assert np.log(ratio["estimate"]) == approx(pair["log_ratio"]["estimate"], rel=1e-9)
            assert ratio["se"] == approx(pair["log_ratio"]["se"], rel=1e-9)


def test_intervals_and_fishers_test_equal_rs(r_values):
    for case in r_values["two_by_two"]:
        rows = selected(a=(case["x1"], case["n1"]), b=(case["x2"], case["n2"]))
        result = audit(rows, decision="d", sensitive="g=b")
        gap, rate = one(result.disparities, group="a"), one(result.rates, group="a")
        assert [gap["low"], gap["high"]] == approx(case["newcombe95"], abs=1e-7)
        assert [rate["low"], rate["high"]] == approx(case["wilson95_1"], abs=1e-7)
        assert one(result.tests, group="a")["fisher_p"] == approx(case["fisher_p"], rel=1e-9)


@pytest.mark.parametrize(
    ("file", "decision", "favorable", "incomplete", "parities"),
    [
        ("adult.csv.gz", "income", ">50K", 3620, {
            "race=White": (0.1014, 0.0361, 0.1040), "sex=Male": (0.1945, 0.1117, 0.1989)}),
        ("martinez-plumed-recidivism.arff", "class", 0, 314, {
            "race=Caucasian": (0.0864, 0.0716, 0.0920), "sex=Female": (0.1161, 0.0243, 0.1186)}),
        ("martinez-plumed-titanic.arff", "class", 1, 266, {
            "pclass=1": (0.3149, 0.2722, 0.3115), "sex=female": (0.5365, 0.4727, 0.5458)}),
    ],
)  # fmt: skip
def test_parity_by_subset_equals_the_manifests(
    shared, file, decision, favorable, incomplete, parities
):
    result = audit(
        shared / "data" / file, decision=decision, favorable=favorable, sensitive=list(parities)
    )
    assert result.table["incomplete_rows"] == incomplete
    for sensitive, expected in parities.items():
        keys = {"attribute": sensitive.split("=")[0], "group": "(rest)"}
        gaps = [
            -one(result.disparities, subset=subset, **keys)["estimate"]
            for subset in ("all", "incomplete", "complete")
        ]
        assert gaps == approx(expected, abs=5.1e-5)
        assert one(result.deletion_bias, **keys)["estimate"] == approx(gaps[0] - gaps[2])


def random_table(seed, rows=300):
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=rows)
    return pl.DataFrame(
        {
            "g": random.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2]),
            "y": truth,
            "d": np.where(random.random(rows) < 0.7, truth, 1 - truth),
            "s": random.random(rows),
            "w": random.exponential(size=rows),
            "x": np.where(random.random(rows) < 0.3, np.nan, 1.0),
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_every_measure_equals_scikit_learns(seed):
    rows = random_table(seed)
    result = audit(rows, decision="d", truth="y", score="s", weight="w", sensitive="g=a")
    for group, part in [("b", rows.filter(g="b")), ("(rest)", rows.filter(pl.col("g") != "a"))]:
        y, d, s, w = (part[name].to_numpy() for name in "ydsw")
        expected = {
            "selection_rate": np.average(d, weights=w),
            "true_positive_rate": metrics.recall_score(y, d, sample_weight=w),
            "false_positive_rate": 1 - metrics.recall_score(y, d, pos_label=0, sample_weight=w),
            "precision": metrics.precision_score(y, d, sample_weight=w),
            "error_rate": 1 - metrics.accuracy_score(y, d, sample_weight=w),
            "base_rate": np.average(y, weights=w),
            "mean_score": np.average(s, weights=w),
        }
        for measure, value in expected.items():
            assert one(result.rates, group=group, measure=measure)["estimate"] == approx(value)


def test_indices_equal_direct_calculations():
    rows = random_table(1)
    result = audit(rows, decision="d", truth="y", score="s", sensitive="g=a")
    a, b = (rows.filter(g=name)["s"].to_numpy() for name in "ab")

    def index(name, **keys):
        return one(result.indices, index=name, **keys)["estimate"]

    def gap(measure):
        return one(result.disparities, group="b", measure=measure)["estimate"]

    assert index("prejudice_index") == approx(metrics.mutual_info_score(rows["g"], rows["d"]))
    assert index("strong_demographic_parity", group="b") == approx(stats.wasserstein_distance(a, b))
    cohen = stats.ttest_ind(b, a).statistic * np.sqrt(1 / len(a) + 1 / len(b))
    assert index("standardised_difference", group="b") == approx(cohen)
    widest = max(abs(gap("true_positive_rate")), abs(gap("false_positive_rate")))
    assert index("equalized_odds", group="b") == approx(widest)
    assert index("amplification", group="b") == approx(gap("selection_rate") - gap("base_rate"))


def test_consistency_equals_nearest_neighbours_by_brute_force():
    random = np.random.default_rng(0)
    x, d = random.random((80, 2)), random.integers(2, size=80)
    rows = pl.DataFrame({"p": x[:, 0], "q": 1000 * x[:, 1], "d": d, "g": ["a", "b"] * 40})
    distance = (np.abs(x[:, None] - x) / np.ptp(x, axis=0)).sum(axis=2)
    neighbours = np.argsort(distance, axis=1)[:, 1:6]
    result = audit(rows, decision="d", sensitive="g", consistency=True)
    expected = 1 - np.abs(d - d[neighbours].mean(axis=1)).mean()
    assert result.indices.filter(index="consistency")["estimate"].item() == approx(expected)


def test_deletion_bias_has_the_spread_of_a_bootstrap():
    rows = random_table(2, rows=2_000)
    group, d = rows["g"].to_numpy(), rows["d"].to_numpy()
    complete, random = rows["x"].is_not_nan().to_numpy(), np.random.default_rng(0)

    def bias(times):
        def gap(weight):
            return np.subtract(*(np.average(d, weights=weight * (group == g)) for g in "ba"))

        return gap(times * complete) - gap(times)

    draws = [bias(random.poisson(size=len(d))) for _ in range(800)]
    found = one(audit(rows, decision="d", sensitive="g=a").deletion_bias, group="b")
    assert found["estimate"] == approx(bias(np.ones(len(d))))
    assert found["se"] == approx(np.std(draws), rel=0.08)


def test_a_mean_score_takes_a_t_interval():
    rows = random_table(3, rows=60)
    rate = one(audit(rows, score="s", sensitive="g").rates, group="c", measure="mean_score")
    expected = stats.ttest_1samp(rows.filter(g="c")["s"], 0).confidence_interval()
    assert rate["high"] - rate["low"] == approx(expected.high - expected.low, rel=0.01)


def test_a_group_of_one_stays_listed_with_a_wide_interval():
    result = audit(selected(a=(6, 10), b=(1, 1)), decision="d", sensitive="g")
    for record in one(result.rates, group="b"), one(result.disparities, group="b"):
        assert record["high"] - record["low"] > 0.75


def test_an_undefined_rate_is_null_with_its_reason():
    rows = table(y="1 0 0 0", d="1 0 0 0", g="a a b b")
    result = audit(rows, decision="d", truth="y", sensitive="g=a")
    for record in (
        one(result.rates, group="b", measure="true_positive_rate"),
        one(result.disparities, group="b", measure="true_positive_rate"),
        one(result.indices, group="b", index="equalized_odds"),
    ):
        assert record["estimate"] is record["low"] is None
        assert record["reason"] == "b has no rows whose truth is favourable"
    assert result.finding("undefined").facts["measure"] == "true_positive_rate"


def test_weights_count_and_their_scale_does_not():
    rows = table(d="1 0 1 0", g="a a b b").with_columns(w=pl.Series([3, 1, 1, 1]))
    small, large = (
        audit(
            rows.with_columns(pl.col("w") * scale),
            decision="d",
            sensitive="g",
            weight="w",
            as_is="w",
        )
        for scale in (1, 1000)
    )
    assert [one(small.rates, group=group)["estimate"] for group in "ab"] == [0.75, 0.5]
    for name in ("rates", "disparities"):
        ends = (getattr(each, name).select("low", "high").to_numpy() for each in (small, large))
        np.testing.assert_allclose(*ends)
    assert small.tests.is_empty()
    assert small.finding("tests_withheld")


def test_none_of_200_has_a_ratio_interval_from_zero():
    result = audit(selected(a=(0, 200), b=(100, 200)), decision="d", sensitive="g=b")
    ratio = one(result.disparities, group="a", contrast="ratio")
    assert (ratio["estimate"], ratio["low"]) == (0, 0)
    assert 0.01 < ratio["high"] < 0.06


@pytest.mark.parametrize(
    ("values", "favorable", "rate"),
    [("good bad good bad", "good", 0.5), ("1 2 2 2", 2.0, 0.5), ("w x y z", ["w", "X"], 1)],
)
def test_the_favourable_value_is_asked_for(values, favorable, rate):
    rows = table(d=values, g="a a b b")
    with pytest.raises(OpenQuestions) as raised:
        audit(rows, decision="d", sensitive="g")
    (question,) = raised.value.questions
    assert {answer.keywords["favorable"] for answer in question.answers} == set(values.split())
    result = audit(rows, decision="d", favorable=favorable, sensitive="g")
    assert one(result.rates, group="a")["estimate"] == rate


def test_blank_outcomes_are_counted_by_group():
    rows = table(d="1 · 0 1 1 0", y="1 1 · 1 · ·", g="a a a b b b")
    result = audit(rows, decision="d", truth="y", sensitive="g=a", as_is="y")
    assert result.groups.select("blank_decision", "blank_truth").rows() == [(1, 1), (0, 2)]
    assert one(result.rates, group="a")["n"] == 2
    assert one(result.rates, group="b", measure="error_rate")["n"] == 1
    assert result.finding("blank_decision").facts["groups"] == {"a": 1, "b": 0}


def test_an_intersection_and_a_range_are_named_as_the_contract_says():
    rows = table(d="1 0 1 0 1", sex="F F M M F", age="20 30 30 61 25")
    result = audit(rows, decision="d", sensitive={"sex": "M", "age": "25..60"}, intersect=True)
    assert one(result.rates, attribute="age", group="25..60")["n"] == 3
    joint = one(result.disparities, attribute="sex & age", group="F & 25..60")
    assert (joint["reference"], joint["estimate"]) == ("M & 25..60", -0.5)


def test_rows_that_all_agree_leave_room_for_deletion_bias_and_amplification():
    table = pl.DataFrame({"g": ["a"] * 20 + ["b"] * 20, "d": [1] * 20 + [0] * 20})
    table = table.with_columns(y="d", x=pl.Series([1.0, None] * 20))
    result = audit(table, decision="d", truth="y", sensitive="g=a")
    bias = result.deletion_bias.filter(group="b", measure="selection_rate", contrast="difference")
    added = result.indices.filter(group="b", index="amplification")
    # t(9)·√(2/10² + 2/20²), and t(19)·√(4/20²).
    assert [bias["high"].item(), added["high"].item()] == pytest.approx([0.3577, 0.2093], abs=1e-4)
