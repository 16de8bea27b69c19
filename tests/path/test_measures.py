"""The measures that are given on request, against scikit-learn, NumPy and brute force."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from fairgap import InputError
from fairgap.analysis.verdict.judging import judge
from fairgap.analysis.verdict.options import VerdictOptions
from fairgap.analysis.verdict.requirements import parse_requirement
from fairgap.measures.bounds import PartlyKnown
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally

MEDIAN = MEASURES["median_score"]
PEERS = {
    "adverse_rate": lambda y, d, w: np.average(~d, weights=w),
    "accuracy": lambda y, d, w: metrics.accuracy_score(y, d, sample_weight=w),
    "false_negative_rate": lambda y, d, w: 1 - metrics.recall_score(y, d, sample_weight=w),
    "true_negative_rate": lambda y, d, w: metrics.recall_score(~y, ~d, sample_weight=w),
    "false_omission_rate": lambda y, d, w: 1 - metrics.precision_score(~y, ~d, sample_weight=w),
}


def medians(scores, codes, **tally):
    tally = Tally.of_rows(score=np.array(scores), **tally)
    return Membership.of_codes("g", ("a", "b"), 0, tally, np.array(codes)).compare(MEDIAN)


def test_rates_equal_scikit_learns(staff, read):
    roles = {"decision": "d", "truth": "y", "weight": "w", "sensitive": "true_group=a"}
    data, attribute = read(staff, list(PEERS), **roles)
    assert [measure.name for measure in data.measures][-5:] == list(PEERS)
    columns = [cells.to_numpy() for cells in staff.filter(true_group="b").select("y", "d", "w")]
    for name, peer in PEERS.items():
        assert attribute.compare(data.measure(name), 0.95).gap("b").rate == approx(peer(*columns))


def test_a_truth_of_amounts_gives_the_mean_absolute_error(staff, read):
    roles = {"score": "pay", "truth": "w", "sensitive": "true_group=a"}
    data, attribute = read(staff, ["mean_absolute_error"], **roles)
    assert [measure.name for measure in data.measures] == ["mean_score", "mean_absolute_error"]
    rows = staff.filter(true_group="b")
    gap = attribute.compare(data.measures[1], 0.95).gap("b")
    assert gap.rate == approx(metrics.mean_absolute_error(rows["w"], rows["pay"]))


def test_the_error_of_a_risk_score_is_from_the_truth_as_written(read):
    table = pl.DataFrame({"risk": [0.9, 0.1] * 2, "y": [1, 0] * 2, "g": list("aabb")})
    roles = {"score": "risk", "truth": "y", "truth_favorable": 0, "sensitive": "g"}
    data, attribute = read(table, ["mean_absolute_error"], **roles)
    assert attribute.compare(data.measures[-1], 0.95).gap(1).rate == approx(0.1)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-1, 1)), min_size=1, max_size=30))
def test_the_median_is_the_usual_one(rows):
    scores, codes = np.array(rows).T
    found = medians(scores, codes).rates.estimate
    for group in (0, 1):
        expected = np.median(scores[codes == group]) if group in codes else np.nan
        assert found[group] == approx(expected, nan_ok=True)


def test_the_medians_error_is_the_textbook_one_in_a_large_sample():
    size = 120_000
    scores = np.random.default_rng(0).normal(size=size)
    found = medians(scores, np.arange(size) % 2).rates.se
    assert found[:2] == approx(np.sqrt(np.pi / size), rel=0.15)


def test_medians_on_a_coarse_scale_are_seldom_called_different_by_chance():
    random, codes = np.random.default_rng(0), np.arange(600) % 2
    gaps = [medians(random.integers(1, 11, 600), codes).gap(1) for _ in range(200)]
    assert np.mean([gap.low > 0 or gap.high < 0 for gap in gaps]) <= 0.05


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.lists(st.integers(1, 9), min_size=1, max_size=5),
    st.sampled_from([2, 3]),
)
def test_the_medians_bounds_are_those_of_every_assignment(first, second, unknown, groups):
    scores = np.array([*first, *second, *unknown], float)
    known = [0] * len(first) + [1] * len(second)
    gaps = [
        np.median(scores[codes == 1]) - np.median(scores[codes == 0])
        for guess in product(range(groups), repeat=len(unknown))
        for codes in [np.array([*known, *guess])]
    ]
    partly = PartlyKnown(Tally.of_rows(score=scores), np.array(known + [-1] * len(unknown)), groups)
    bounds = partly.bounds(MEDIAN, "difference", [1], [0])
    assert (bounds.lowest, bounds.highest) == approx((min(gaps), max(gaps)))


def test_the_robust_median_holds_the_truth_and_can_be_required(staff, read):
    roles = {"decision": "d", "score": "pay", "sensitive": "group=a", "features": "x,job"}
    _, attribute = read(staff, [MEDIAN.name], **roles)
    true = dict(staff.group_by("true_group").agg(pl.median("pay")).rows())
    known, robust = (each.gap("b") for each in attribute.comparisons([MEDIAN], 0.95))
    assert robust.low < true["b"] - true["a"] < robust.high
    assert robust.estimate < known.estimate - 1

    shift = attribute.robust.shift(MEDIAN, robust.at, attribute.main.reference)
    assert np.subtract(*shift.at(1, True).estimate) == approx(robust.estimate)
    assert np.subtract(*shift.at(shift.odds_to_reverse(), True).estimate) == approx(0, abs=0.1)
    [ruling] = judge([attribute], VerdictOptions(require="median_score.difference<=9"), 0.95)
    assert ruling.status == "pass"
    assert ruling.low < robust.low and ruling.high >= known.high


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"measure": "median"}, "median_score"),
        ({"measure": "median_score"}, "needs --score"),
        ({"require": "accuracy.ratio>=0.9"}, "needs --truth"),
        ({"require": "selection_rate.ratio<=1e999"}, "too large"),
    ],
)
def test_a_measure_that_cannot_be_given_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        VerdictOptions(**settings).check(["decision", "sensitive"])


def test_any_text_is_a_requirement_with_a_finite_limit_or_is_refused():
    random = np.random.default_rng(0)
    pieces = [
        [*MEASURES, "equalized_odds", "", "RATE", "é", "\0"],
        [".", ".", ".", "..", " "],
        ["ratio", "difference", "Ratio", ""],
        [">=", "<=", "<=", " >= ", "=", "≥", "\n<="],
        ["", "", "", "-", "+", "--"],
        ["0.8", ".5", "1", "0", "1.", "9" * 400, "٣", "nan", "inf", "1_0", "0." + "0" * 400 + "1"],
        ["", "", "", "e999", "e-999", "e+2", "e", "%", "\n"],
    ]
    accepted = 0
    for _ in range(3_000):
        try:
            found = parse_requirement("".join(each[random.integers(len(each))] for each in pieces))
        except InputError as error:
            assert "\n" not in str(error) and len(str(error)) < 500
            continue
        accepted += 1
        assert np.isfinite(found[0].limit)
        assert parse_requirement(str(found[0])) == found[:1]
    assert accepted > 30


@pytest.mark.parametrize("name", ["mean_score", "median_score"])
@pytest.mark.parametrize("least", [1.0, -1.0])
def test_an_average_reaches_below_zero_only_if_some_score_does(name, least):
    tally = Tally.of_rows(score=np.array([900, 1000, 1100, 1200, least, 20, 900]))
    groups = Membership.of_codes("g", ("a", "b"), 0, tally, np.repeat([0, 1], [4, 3]))
    comparison = groups.compare(MEASURES[name])
    lows = comparison.levels.low[1], comparison.gap("b", "ratio").low
    assert lows == (0, 0) if least > 0 else max(lows) < 0


@pytest.mark.parametrize("highest", [1500, 1e9])
def test_a_median_within_a_long_tie_has_some_width_and_a_plain_gap_stays_clear(highest):
    scores = np.repeat([500, 1000, highest, 100, 500, 1000], [60, 280, 60, 60, 280, 60])
    gap = medians(scores, np.repeat([0, 1], 400)).gap(1)
    assert -600 < gap.low < -510 and -490 < gap.high < -400


@pytest.mark.parametrize("name", ["mean_score", "median_score"])
@pytest.mark.parametrize(("people", "ends"), [(3, (0, np.inf)), (40, (0.5, 0.5))])
def test_only_many_people_on_one_amount_leave_no_doubt(name, people, ends):
    tally = Tally.of_rows(score=np.repeat([20.2, 10.1], people))
    groups = Membership.of_codes("g", ("a", "b"), 0, tally, np.repeat([0, 1], people))
    gap = groups.compare(MEASURES[name]).gap("b", "ratio")
    assert (gap.low, gap.high) == approx(ends)
