import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from threadpoolctl import threadpool_limits

from fairgap.membership.robust import estimate_groups


class People:
    """Two groups. Being unknown depends on a feature and on the decision, not on the group."""

    def __init__(self, rows, seed=0):
        self.random = random = np.random.default_rng(seed)
        self.group = (random.random(rows) < 0.35).astype(int)
        self.merit = random.normal(-0.8 * self.group)
        town = (random.integers(4, size=rows) + self.group * random.integers(3, size=rows)) % 6
        self.features = pl.DataFrame({"merit": self.merit, "town": [f"Town {t}" for t in town]})
        self.decision = 1.0 * (random.random(rows) < expit(0.6 + self.merit - self.group))
        self.hide(expit(-1.5 - 0.7 * self.merit + 1.2 * (1 - self.decision)))

    def hide(self, chance):
        self.codes = np.where(self.random.random(len(self.group)) < chance, -1, self.group)

    def estimate(self, features=None, outcomes=None, **options):
        return estimate_groups(
            self.features if features is None else features,
            outcomes or {"decision": self.decision},
            self.codes,
            [f"g{code}" for code in range(self.group.max() + 1)],
            attribute="race",
            **options,
        )

    def error(self, membership, outcome=None, weight=1.0):
        """The largest error in a group's rate, against the table with nothing hidden."""
        outcome = self.decision if outcome is None else outcome
        truth = np.eye(membership.shape[1])[self.group]
        weight = weight * np.ones(len(outcome))
        rates = [(weight * outcome) @ each / (weight @ each) for each in (membership, truth)]
        return np.abs(rates[0] - rates[1]).max()

    @property
    def dropped(self):
        return self.codes[:, None] == np.arange(self.group.max() + 1)


def notes(estimates):
    return {note.code: note.facts for note in estimates.notes}


def test_it_recovers_the_rates_that_dropping_rows_gets_wrong():
    people = People(20_000)
    assert people.error(people.dropped) > 0.1
    assert people.error(people.estimate().membership) < 0.012


def test_errors_average_out_over_many_small_tables():
    errors = []
    for seed in range(100):
        people = People(600, seed)
        found, truth = people.estimate().membership, np.eye(2)[people.group]
        errors.append(np.diff([people.decision @ m / m.sum(axis=0) for m in (found, truth)]))
    error = np.diff(np.array(errors)[..., 0]).ravel()
    assert abs(error.mean()) < 3 * error.std() / 10


def test_an_interaction_behind_both_group_and_blanks_is_found():
    people = People(12_000)
    a, b = people.random.normal(size=(2, 12_000))
    corner = (a > 0) != (b > -0.3)
    people.group = (people.random.random(12_000) < 0.15 + 0.6 * corner).astype(int)
    people.decision = 1.0 * (people.random.random(12_000) < 0.6)
    people.hide(0.1 + 0.6 * corner * (1 - people.decision))
    assert people.error(people.estimate(pl.DataFrame()).membership) > 0.04
    assert people.error(people.estimate(pl.DataFrame({"a": a, "b": b})).membership) < 0.012


def test_truth_and_score_are_in_the_models():
    people = People(8_000)
    truth = 1.0 * (people.random.random(8_000) < 0.7 - 0.3 * people.group)
    people.hide(expit(-2 - people.merit + 1.5 * (1 - truth)))
    outcomes = {"decision": people.decision, "truth": truth, "score": people.merit}
    membership = people.estimate(pl.DataFrame(), outcomes).membership
    assert people.error(people.dropped, people.merit) > 0.15
    assert people.error(membership, people.merit) < 0.05
    assert people.error(membership, truth) < 0.02


def test_weighted_rates_are_recovered_in_any_unit_of_weight():
    people = People(2_900)
    weight = people.random.lognormal(0.5 * people.merit, 0.3)
    membership = people.estimate(weight=weight).membership
    assert people.error(membership, weight=weight) < 0.025
    np.testing.assert_allclose(people.estimate(weight=1000 * weight).membership, membership)


def test_auc_agrees_with_scikit_learn():
    from sklearn.metrics import roc_auc_score

    people = People(1_500)
    found, known = people.estimate(), people.codes >= 0
    expected = roc_auc_score(people.group[known], found.probabilities[known, 1])
    assert found.auc == pytest.approx(expected, abs=1e-4)
    assert notes(found)["group_predictability"]["auc"] == found.auc


@pytest.mark.slow
def test_two_thousand_useless_columns_predict_nothing_and_hide_nothing():
    people = People(800)
    noise = pl.DataFrame(people.random.normal(size=(800, 2_000)))
    assert people.estimate(noise).auc == pytest.approx(people.estimate(pl.DataFrame()).auc)
    badge = people.random.normal(3 * people.group)
    assert people.estimate(noise.with_columns(badge=badge)).auc > 0.95


def test_a_cluster_does_not_predict_itself():
    people = People(2_400)
    family = np.arange(2_400) // 24
    people.group = people.random.integers(2, size=100)[family]
    people.hide(0.2)
    features = pl.DataFrame({"surname": family.astype(str)})
    assert people.estimate(features).auc > 0.95
    assert people.estimate(features, cluster=family).auc < 0.6


@pytest.mark.parametrize(("rows", "clustered"), [(900, False), (900, True), (4_000, False)])
def test_row_order_spelling_and_threads_change_nothing(rows, clustered):
    people = People(rows)
    day = pl.Series(np.datetime64("2020-01-01") + people.random.integers(150, size=rows))
    cluster = people.random.integers(200, size=rows) if clustered else None
    plain = people.features.with_columns(day=day.dt.strftime("%Y-%m-%d"))
    first = people.estimate(plain, cluster=cluster)
    shout = pl.Series(people.random.random(rows) < 0.5)
    town = pl.when(shout).then(pl.col("town").str.to_uppercase()).otherwise("town")
    respelled = people.features.with_columns(town, day=day.dt.strftime("%d %b %Y"))
    order = people.random.permutation(rows)
    people.codes, people.decision = people.codes[order], people.decision[order]
    with threadpool_limits(2):
        second = people.estimate(respelled[order], cluster=-cluster[order] if clustered else None)
    # Rows that agree in all that the models see may swap folds, which changes no rate.
    for cells in (people.decision == 0, people.decision == 1):
        found = [np.sort(each[cells, 0]) for each in (second.membership, first.membership[order])]
        np.testing.assert_allclose(*found, atol=1e-8)


def test_row_order_changes_no_sum_when_many_rows_are_equal():
    people = People(2_000)
    features, order = people.features.select("town"), people.random.permutation(2_000)
    first = people.decision @ people.estimate(features).membership
    people.codes, people.decision = people.codes[order], people.decision[order]
    np.testing.assert_allclose(people.decision @ people.estimate(features[order]).membership, first)


def test_a_fit_applies_to_new_rows_whatever_the_batches():
    fitted, people = People(6_000).estimate(), People(40_000, seed=1)
    whole = fitted.apply(people.features, {"decision": people.decision}, people.codes)
    assert people.error(whole.membership) < 0.012
    part = fitted.apply(people.features[:3], {"decision": people.decision[:3]}, people.codes[:3])
    np.testing.assert_allclose(part.membership, whole.membership[:3])


def test_new_rows_may_hold_what_the_sample_did_not():
    features = pl.DataFrame({"merit": [None, 1e300], "town": ["Elsewhere", None]})
    outcomes = {"decision": np.array([np.nan, 1])}
    found = People(600).estimate().apply(features, outcomes, np.array([-1, 1]))
    np.testing.assert_allclose(found.membership.sum(axis=1), 1)


@pytest.mark.parametrize(("rows", "share"), [(1_500, 0.04), (1_500, 0.2), (10_000, 0.01)])
def test_a_channel_that_never_asks_is_poor_overlap_and_not_a_twin(rows, share):
    people = People(rows)
    online = people.random.random(rows) < share
    people.codes[online] = -1
    found = people.estimate(people.features.with_columns(channel=np.where(online, "web", "shop")))
    assert found.left_out == ()
    assert found.below_floor[online].mean() > 0.95
    assert found.below_floor[~online].mean() < 0.02
    assert notes(found)["poor_overlap"]["column"] == "channel"


def test_a_small_random_survey_is_not_poor_overlap():
    people = People(10_000)
    people.hide(0.97)
    assert not people.estimate().below_floor.any()


def test_hundreds_of_groups_keep_their_sizes():
    people = People(2_900)
    people.group = np.minimum(people.random.geometric(0.02, 2_900) - 1, 299)
    people.hide(0.1 + 0.3 * (1 - people.decision))
    found = people.estimate()
    sizes = np.bincount(people.group)
    assert np.abs(found.membership.sum(axis=0) - sizes).max() < 4 * np.sqrt(0.4 * sizes.max())
    assert notes(found)["rare_groups"]["attribute"] == "race"


def test_small_tables_fall_back_and_tiny_ones_get_no_estimate():
    assert People(15).estimate() is None
    assert notes(People(90).estimate())["simple_group_model"]["known_rows"] < 100


def test_without_features_it_is_weighting_within_each_decision():
    people = People(1_000)
    known = people.codes >= 0
    chance = np.array([known[people.decision == d].mean() for d in (0, 1)])
    weighted = people.dropped / chance[people.decision.astype(int), None]
    found = people.estimate(pl.DataFrame()).membership
    np.testing.assert_allclose(people.decision @ found, people.decision @ weighted, rtol=1e-3)


@pytest.mark.parametrize("unknown", [0, 1])
def test_with_almost_nothing_hidden_it_is_the_known_rate(unknown):
    people = People(1_000)
    people.hide(np.arange(1_000) < unknown)
    assert people.error(people.estimate().membership) < 1e-4 + unknown / 300


@given(
    rows=st.integers(1, 300),
    groups=st.integers(1, 30),
    hidden=st.sampled_from([0, 0.01, 0.5, 0.9, 1]),
    selected=st.sampled_from([0, 0.5, 1]),
    seed=st.integers(0, 99),
)
def test_awkward_tables_give_probabilities_or_nothing(rows, groups, hidden, selected, seed):
    random = np.random.default_rng(seed)
    codes = np.where(random.random(rows) < hidden, -1, random.integers(groups, size=rows))
    features = pl.DataFrame(
        {
            "id": [f"row {at}" for at in range(rows)],
            "no number": pl.Series([None] * rows, dtype=pl.Float64),
            "no text": pl.Series([None] * rows, dtype=pl.String),
            "^huge$": random.normal(size=rows) * 1e300,
            "zero or blank": [0.0 if at % 3 else None for at in range(rows)],
        }
    )
    blank = np.where(random.random(rows) < 0.1, np.nan, 0)
    outcomes = {"decision": blank + (random.random(rows) < selected), "score": blank[::-1]}
    weight = random.integers(3, size=rows) if seed % 2 else None
    names = list(map(str, range(groups)))
    found = estimate_groups(features, outcomes, codes, names, attribute="g", weight=weight)
    if found is None:
        assert (codes >= 0).sum() < 60
        return
    for each in (found, found.apply(features, outcomes, codes)):
        assert each.probabilities.min() >= 0
        np.testing.assert_allclose(each.probabilities.sum(axis=1), 1)
        np.testing.assert_allclose(each.membership.sum(axis=1), 1)


def test_importing_it_loads_no_learner():
    check = "import sys, fairgap.membership.robust; print({'sklearn', 'lightgbm'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
