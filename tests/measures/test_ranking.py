import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import fairgap

BLACK, WHITE = "African-American", "Caucasian"
# R takes the higher score and the truth 1 as the positive side.
AS_IN_R = {"higher_is_better": True, "truth_favorable": 1}
# COMPAS (ProPublica), filtered as they did: people and re-offenders in each decile of risk.
DECILES = {
    BLACK: (
        [365, 346, 298, 337, 323, 318, 343, 301, 317, 227],
        [85, 105, 125, 158, 158, 187, 209, 215, 229, 190],
    ),
    WHITE: (
        [605, 321, 238, 243, 200, 160, 113, 96, 77, 50],
        [128, 100, 82, 98, 91, 93, 68, 72, 55, 35],
    ),
}


def figures(frame, **keys):
    return frame.filter(**keys).select("estimate", "se").row(0)


@pytest.mark.parametrize("turned", [False, True])
def test_compas_equals_r(turned):
    """The values are from R's pROC, and from a binomial calculation in R for calibration."""
    counts = [
        {"race": race, "risk": risk, "again": again, "n": some if again else everyone - some}
        for race, columns in DECILES.items()
        for risk, (everyone, some) in enumerate(zip(*columns, strict=True), 1)
        for again in (0, 1)
    ]
    direction = {"lower_is_better": True, "truth_favorable": 0} if turned else AS_IN_R
    roles = {"score": "risk", "truth": "again", "sensitive": f"race={WHITE}", "count": "n"}
    result = fairgap.audit(pl.DataFrame(counts), **roles, **direction)
    pair = (WHITE, BLACK) if turned else (BLACK, WHITE)
    assert figures(result.ranking, group=BLACK, against=BLACK) == approx(
        (0.704252781783, 0.009107463048)
    )
    assert figures(result.ranking, group=pair[0], against=pair[1]) == approx(
        (0.822364188123, 0.007629858481)
    )
    assert figures(result.ranking, group=pair[1], against=pair[0]) == approx(
        (0.551431971510, 0.012408830770)
    )
    assert figures(result.comparisons, measure="auc") == approx((0.011490227437, 0.014824950723))
    calibration = (-0.027473449409 if turned else 0.027473449409, 0.013830302446)
    assert figures(result.comparisons, measure="calibration_gap") == approx(calibration)
    assert "auc" not in result.rates["measure"]


def test_the_paired_test_and_propublicas_table_equal_r(shared):
    expected = json.loads((shared / "reference" / "r_scores.json").read_text())["all_rows"]
    table = pl.read_csv(shared / "data" / "compas-scores-two-years.csv.gz")
    roles = {"truth": "two_year_recid", "sensitive": "race", "features": [], **AS_IN_R}
    result = fairgap.alternatives(
        table, score=["decile_score", "v_decile_score"], cutoff=5, **roles
    )
    change, se = figures(result.changes, measure="auc")
    assert -change / se == approx(expected["paired_all_races"]["z"])
    for race in (BLACK, WHITE):
        rates = result.rates.filter(candidate="decile_score", group=race)
        found = [
            figures(rates, measure=name)[0]
            for name in ("false_positive_rate", "true_positive_rate")
        ]
        assert found == approx([expected[race]["cut_5"]["fpr"], 1 - expected[race]["cut_5"]["fnr"]])


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_a_weighted_auc_counts_every_pair(seed):
    random = np.random.default_rng(seed)
    truth, group = np.arange(40) % 2, np.arange(40) // 20
    score, weight = random.integers(6, size=40), random.uniform(0.1, 2, 40)
    found = fairgap.metrics.by_group(
        "auc", truth, score, sensitive_features=group, sample_weight=weight
    )
    wins = (1 + np.sign(score[:, None] - score)) / 2
    for name, area in found.rates["group", "estimate"].rows():
        mass = weight * (group == int(name))
        assert area == approx(np.average(wins, weights=np.outer(mass * truth, mass * (1 - truth))))


def test_a_numeric_truth_gets_its_error_and_auc_can_be_required():
    random = np.random.default_rng(0)
    cost, member = random.normal(size=3_000), random.random(3_000) < 0.5
    guess = cost + random.normal(size=3_000) * (0.3 + 2 * member)
    group = np.where(random.random(3_000) < 0.1, None, np.where(member, "b", "a"))
    table = {"cost": cost, "costly": cost > 0, "guess": guess, "group": group}
    errors = fairgap.audit(table, score="guess", truth="cost", sensitive="group", features=[]).rates
    expected = np.abs(guess - cost)[group == "b"].mean()
    assert figures(errors, measure="mean_absolute_error", group="b")[0] == approx(expected)
    gate = {"require": ["auc.difference<=0.05", "calibration_gap.difference<=0.5"], "features": []}
    result = fairgap.audit(table, score="guess", truth="costly", sensitive="group=a", **gate)
    assert result.requirements["verdict"].to_list() == ["fail", "pass"]
