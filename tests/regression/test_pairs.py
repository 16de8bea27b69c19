from collections import Counter
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fairgap.regression.pairs import Cases


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 250),
    outcomes=st.sampled_from([2, 5, 1000]),
    controls=st.integers(0, 3),
    tolerance=st.sampled_from([1, 3, 70]),
    most=st.sampled_from([-1, 30, 300, 10**6]),
)
def test_pairs_equal_a_search_of_every_two_rows(seed, rows, outcomes, controls, tolerance, most):
    rng = np.random.default_rng(seed)
    merit, outcome = rng.integers(8, size=rows) / 7, rng.integers(outcomes, size=rows) * 1.0
    values = rng.integers(2 * tolerance + 1, size=(rows, controls))
    match, label = rng.integers(2, size=(2, rows))
    side = np.append([0, 1], rng.random(rows - 2) < rng.random())
    worse, better = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    every = sorted(
        (label[row] != label[other], apart, row, other)
        for row in worse
        for other in better
        if match[other] == match[row] and merit[other] <= merit[row]
        if outcome[other] > outcome[row]
        if (apart := np.abs(values[row] - values[other]).max(initial=0)) <= tolerance
    )
    uses, taken = Counter(), []
    for *_, row, other in every:
        if uses[row] < 3 and uses[other] < 3:
            uses.update([row, other])
            taken.append((row, other))
    cases = Cases(merit, outcome, values / tolerance, [2 * match + label, match])
    with patch("fairgap.regression.pairs._MOST_LISTED", most):
        assert [(pair.row, pair.partner) for pair in cases.pairs(worse, better)] == taken
