"""Bounds for unknown groups, against brute force over every assignment."""

from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

from fairgap import InputError, audit
from tests.audit.lookup import one, selected

TERMS = {
    "selection_rate": lambda d, y, s: (d, np.ones_like(d)),
    "true_positive_rate": lambda d, y, s: (d * y, y),
    "error_rate": lambda d, y, s: (d != y, np.ones_like(d)),
    "mean_score": lambda d, y, s: (s, np.ones_like(d)),
}


def small_table(seed, groups, unknown):
    """Each group has a known row that every measure counts, so no rate is undefined."""
    random = np.random.default_rng(seed)
    labels = [*groups, *random.choice(list(groups), 4), *[None] * unknown]
    d, y = random.integers(2, size=(2, len(labels)))
    d[: len(groups)] = y[: len(groups)] = 1
    s, w = random.integers(1, 10, size=(2, len(labels)))
    return pl.DataFrame({"g": labels, "d": d, "y": y, "s": s, "w": w})


def extremes(rows, assignments, measure, contrast, inside, reference, weighted=False):
    u, v = TERMS[measure](*(rows[name].to_numpy() for name in "dys"))
    w = rows["w"].to_numpy() if weighted else 1
    rates = [
        side @ (w * u) / (side @ (w * v))
        for side in (inside(assignments), assignments == reference)
    ]
    with np.errstate(all="ignore"):
        values = rates[0] - rates[1] if contrast == "difference" else rates[0] / rates[1]
    return approx([values.min(), values.max()])


def every(labels, choices):
    return np.array(list(product(*([label] if label else choices for label in labels))))


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["ab", "abc"]), st.integers(1, 5), st.booleans())
def test_bounds_equal_brute_force(seed, groups, unknown, weighted):
    rows = small_table(seed, groups, unknown)
    weight = "w" if weighted else None
    result = audit(
        rows, decision="d", truth="y", score="s", weight=weight, sensitive="g=a", features=[]
    )
    assignments = every(rows["g"], groups)
    sides = {"b": lambda label: label == "b", "(rest)": lambda label: label != "a"}
    for measure, contrast, group in product(TERMS, ("difference", "ratio"), sides):
        found = one(result.bounds, group=group, measure=measure, contrast=contrast)
        expected = extremes(rows, assignments, measure, contrast, sides[group], "a", weighted)
        if not np.isfinite(expected.expected).all():
            assert found["highest"] is None
            continue
        if weighted and measure == "mean_score":
            # A weighted row stands for several people, who may be in different groups.
            assert found["lowest"] <= expected.expected[0] + 1e-6
            assert found["highest"] >= expected.expected[1] - 1e-6
        else:
            assert [found["lowest"], found["highest"]] == expected
        assert (found["low"] or -np.inf) <= found["lowest"] <= found["highest"]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["ab", "abc"]), st.integers(0, 5), st.data())
def test_a_known_share_gives_the_bounds_of_brute_force(seed, groups, taken, data):
    rows, named = small_table(seed, groups, 5), data.draw(st.sampled_from(groups))
    size = (rows["g"] == named).sum() + taken
    assignments = every(rows["g"], groups)
    assignments = assignments[(assignments == named).sum(axis=1) == size]
    share = {named: size / rows.height}
    result = audit(
        rows, decision="d", truth="y", score="s", sensitive="g=a", share=share, features=[]
    )
    for measure in TERMS:
        found = one(result.bounds, group="b", measure=measure)
        expected = extremes(
            rows, assignments, measure, "difference", lambda label: label == "b", "a"
        )
        assert [found["lowest"], found["highest"]] == expected


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_an_intersections_bounds_use_the_parts_that_are_known(seed):
    rows = small_table(seed, ["ax", "ay", "bx"], 4)
    random = np.random.default_rng(seed)
    labels = [label or random.choice(["a?", "b?", "?x", "?y", "??"]) for label in rows["g"]]
    parts = {
        name: [None if label[at] == "?" else label[at] for label in labels]
        for at, name in enumerate("pq")
    }
    choices = [
        [p + q for p in label[0].replace("?", "ab") for q in label[1].replace("?", "xy")]
        for label in labels
    ]
    assignments = np.array(list(product(*choices)))
    table = rows.with_columns(pl.Series(name, cells) for name, cells in parts.items())
    result = audit(
        table,
        decision="d",
        truth="y",
        score="s",
        sensitive=["p=a", "q=x"],
        intersect=True,
        features=[],
    )
    sides = {"b & x": lambda label: label == "bx", "(rest)": lambda label: label != "ax"}
    for measure, group in product(TERMS, sides):
        found = one(result.bounds, attribute="p & q", group=group, measure=measure)
        expected = extremes(rows, assignments, measure, "difference", sides[group], "ax")
        if measure == "mean_score":
            assert found["lowest"] <= expected.expected[0] + 1e-9
            assert found["highest"] >= expected.expected[1] - 1e-9
        else:
            assert [found["lowest"], found["highest"]] == expected


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_one_unknown_row_however_it_is_spelled(blank, dtype):
    groups = pd.Series(["a", "a", "b", "b", blank], dtype=object).astype(dtype)
    result = audit(pd.DataFrame({"g": groups, "d": [1, 0, 1, 1, 0]}), decision="d", sensitive="g=b")
    assert set(result.rates["group"]) == {"a", "b", "(rest)"}
    assert result.attributes["unknown_rows"].to_list() == [1]
    found = one(result.bounds, group="a")
    assert [found["lowest"], found["highest"]] == approx([-2 / 3, -1 / 6])
    assert result.finding("unknown_groups").facts["rows"] == 1


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_sampling_margin_never_makes_an_interval_narrower_than_the_known_one(seed):
    hits = np.random.default_rng(seed).integers(20, 180, size=2)
    assume(hits[0] != hits[1])
    rows = selected(a=(hits[0], 200), b=(hits[1], 200), unknown=(1, 1))
    result = audit(rows, decision="d", sensitive="g=b")
    bounds, known = one(result.bounds, group="a"), one(result.disparities, group="a")
    assert bounds["high"] - bounds["low"] > 0.98 * (known["high"] - known["low"])


@pytest.mark.parametrize(
    ("share", "message"),
    [
        ({"a": 0.3}, "between 0.4000 and 0.6000"),
        ({"a": 0.7}, "contradicts"),
        ({"a": 0.55, "b": 0.55}, "contradict"),
        ({"a": 0.45, "b": 0.45}, "contradict"),
        ({"a": 45}, "from 0 to 1"),
        ({"z": 0.5}, "no group"),
    ],
)
def test_a_share_that_cannot_be_true_is_refused(share, message):
    rows = selected(a=(20, 40), b=(10, 40), unknown=(5, 20))
    with pytest.raises(InputError, match=message):
        audit(rows, decision="d", sensitive="g", share=share)
