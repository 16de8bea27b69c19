import numpy as np
import polars as pl
import pytest
from scipy import stats

from fairgap.table.groups import Groups
from fairgap.verbs.compare.rows import Splitter, StudyRows
from fairgap.verbs.compare.scores import CellScores, RepeatedSplits, count_decisions


def test_the_correction_is_nadeau_and_bengios():
    values = np.array([0.02, 0.01, 0.04, -0.01, 0.03])
    repeats = RepeatedSplits(5, Splitter(0, 0.2).overlap, 0.95)
    se = np.sqrt((1 / 5 + 200 / 800) * values.var(ddof=1))
    found = repeats.interval(values)
    assert (found["low"], found["high"]) == pytest.approx(stats.t.interval(0.95, 4, 0.018, se))
    assert repeats.p_value(values) == pytest.approx(2 * stats.t.sf(0.018 / se, 4))
    assert repeats.p_value(np.zeros(5)) == 1
    assert repeats.p_value(np.full(5, 0.1)) == stats.binomtest(5, 5).pvalue


def scores_of(random, rates, people, copies, splits):
    """A fixed rule that selects each group at its rate, in a table of people who repeat."""
    codes = (random.random(people) < 0.15).astype(int)
    decision, truth = (random.random((2, people)) < [np.take(rates, codes), [0.5] * people]) * 1
    person = np.repeat(np.arange(people), copies)
    groups = Groups("g", ("a", "b"), codes[person], 0, False)
    data = StudyRows(pl.DataFrame({"x": person}), truth[person], (groups,), person)
    splitter, counts = Splitter(0, 0.3), []
    for split in range(splits):
        tested = splitter.tested(data, split)
        chosen = decision[person][tested]
        counts.append(count_decisions(data.filter(tested), chosen, chosen * 1.0))
    return CellScores.of(counts, data, RepeatedSplits(splits, splitter.overlap, 0.95, 1 / copies))


@pytest.mark.parametrize(("copies", "splits"), [(1, 2), (4, 10)])
def test_the_gap_s_interval_covers_the_truth(copies, splits):
    random = np.random.default_rng(0)
    gaps = [scores_of(random, (0.5, 0.2), 400, copies, splits).gap.interval for _ in range(120)]
    assert np.mean([gap["low"] <= 0.3 <= gap["high"] for gap in gaps]) >= 0.92
    if splits == 10:
        # One audit of all 400 people would give a width of about 0.23.
        assert np.median([gap["high"] - gap["low"] for gap in gaps]) < 0.32


def test_a_group_that_is_never_selected_keeps_an_interval():
    results = scores_of(np.random.default_rng(0), (0.5, 0), 400, 1, 10).results()
    ratio = next(record for record in results if record["metric"] == "selection_rate.ratio")
    assert ratio["estimate"] == ratio["low"] == 0
    assert 0.05 < ratio["high"] < 0.3
