"""Ratios, rates, costs, small groups and odds, each checked on a simulated population."""

import numpy as np
import polars as pl
import pytest

import fairgap
from benchmarks.fair_world import draw, true_gap, true_ratio
from fairgap import FairClassifier, InputError

LINEAR = {"estimator": "logistic", "group_estimator": "logistic"}
TRAIN, NEW = draw(6000, 2, 0), draw(30_000, 2, 99)


def fit(people=TRAIN, z=None, **settings):
    z = people.z if z is None else z
    return FairClassifier(**LINEAR | settings).fit(people.X, people.y, sensitive_features=z)


@pytest.mark.parametrize(("groups", "ratio"), [(2, 0.8), (6, 0.7)])
def test_the_ratio_holds_without_waste(groups, ratio):
    model, new = fit(draw(6000, groups, 0), ratio=ratio), draw(30_000, groups, 99, even=True)
    result = model.result_
    assert (result.supported, result.held_ratio, model.bound_) == (True, ratio, None)
    assert true_ratio(new, model.predict_risk(new.X) > 0.5) < ratio
    assert ratio <= true_ratio(new, model.predict(new.X)) < ratio + 0.17
    assert result.frontier.filter("chosen")["ratio"].item() >= ratio


def test_the_ratio_that_is_held_is_the_audits_lower_limit():
    table = pl.DataFrame({"score": TRAIN.X[:, 0], "y": TRAIN.y, "z": TRAIN.z})
    model = FairClassifier(score_column="score", group_input="true", ratio=0.8, rate=0.4)
    model.fit(table.select("score"), table["y"], sensitive_features=table["z"])
    table = table.with_columns(d=model.predict(table, sensitive_features=table["z"]))
    audited = fairgap.audit(table, decision="d", sensitive="z", confidence=0.9).comparisons
    low = audited.filter(group="1", contrast="ratio", measure="selection_rate")["low"]
    assert model.result_.frontier.filter("chosen")["ratio"].item() == pytest.approx(low[0])


def test_an_unsupported_ratio_names_the_largest_which_then_fits():
    people = draw(500, 2, 0)
    with pytest.warns(UserWarning):
        result = fit(people, ratio=0.99).result_
    assert not result.supported
    assert 0.7 < result.held_ratio <= result.largest_ratio < 0.99
    assert result.finding("bound_unsupported").facts["rows_needed"] > 500
    assert fit(people, ratio=result.largest_ratio).result_.supported


@pytest.mark.parametrize("settings", [{"ratio": 0.8}, {"constraint": "equal_opportunity"}])
@pytest.mark.parametrize("rate", [0.25, 0.7])
def test_the_rate_is_met_on_new_rows(rate, settings):
    model = fit(rate=rate, **settings | ({} if "ratio" in settings else {"bound": 0.1}))
    assert model.result_.supported and not model.result_.finding("rate_unreachable")
    assert model.predict(NEW.X).mean() == pytest.approx(rate, abs=0.015)


def test_a_rate_that_the_bound_forbids_gets_the_nearest():
    with pytest.warns(UserWarning):
        model = fit(draw(3000, 2, 0), rate=0.03, ratio=0.8)
    facts = model.result_.finding("rate_unreachable").facts
    assert (model.result_.supported, facts["cause"], facts["asked"]) == (True, "bound", 0.03)
    assert 0.04 < facts["rate"] < 0.15
    assert model.predict(NEW.X).mean() == pytest.approx(facts["rate"], abs=0.015)


def test_tied_scores_get_the_nearest_rate():
    X = np.digitize(TRAIN.X[:, :1], [0])
    with pytest.warns(UserWarning):
        model = FairClassifier(rate=0.4, bound=1).fit(X, TRAIN.y, sensitive_features=TRAIN.z)
    facts = model.result_.finding("rate_unreachable").facts
    assert facts["cause"] == "ties"
    assert model.predict(X).mean() == pytest.approx(facts["rate"], abs=0.01)


@pytest.mark.parametrize("cost", [0.25, 4])
def test_costs_move_the_threshold_and_lower_the_cost(cost):
    free = fit(cost_ratio=cost, bound=1)
    assert np.array_equal(free.predict(NEW.X), free.predict_risk(NEW.X) > cost / (1 + cost))
    weighed, plain = (fit(bound=0.08, cost_ratio=c).predict(NEW.X) for c in (cost, 1))
    paid = [np.mean(np.where(d, cost * (1 - NEW.chance), NEW.chance)) for d in (weighed, plain)]
    assert paid[0] < 0.8 * paid[1]
    assert true_gap(NEW, weighed, "demographic_parity") <= 0.08


def test_a_small_group_can_be_left_out_of_the_promise():
    z = np.where(np.arange(6000) < 18, "few", TRAIN.z.astype(str))
    model = fit(z=z, min_group=30)
    result = model.result_
    assert (result.supported, result.omitted_groups) == (True, ("few",))
    assert "'few'" in result.promise and "few" in result.rates["group"]
    assert "few" not in {*result.gaps["highest"], *result.gaps["lowest"]}
    assert model.score(NEW.X, NEW.y) == pytest.approx(fit().score(NEW.X, NEW.y), abs=0.003)
    with pytest.raises(InputError, match="fewer than two groups"):
        fit(min_group=3000)


@pytest.mark.slow
def test_odds_train_for_the_audits_verdict():
    def hidden(people):
        return np.where(np.random.default_rng(1).random(len(people.z)) < 0.7, np.nan, people.z)

    verdicts = {}
    for odds in (None, 2):
        model = fit(z=hidden(TRAIN), bound=0.2, odds=odds)
        assert model.result_.supported
        table = pl.DataFrame(NEW.X).with_columns(d=model.predict(NEW.X), z=hidden(NEW))
        gate = "selection_rate.difference<=0.2"
        verdicts[odds] = fairgap.audit(table, decision="d", sensitive="z", require=gate).verdict
    assert verdicts == {None: "undecided", 2: "pass"}
    with pytest.warns(UserWarning):
        result = fit(z=hidden(TRAIN), bound=0.05, odds=2).result_
    assert result.finding("bound_unsupported").facts["cause"] == "unknown_groups"


def test_a_nearly_constant_model_is_named():
    random = np.random.default_rng(0)
    flagged, z = np.arange(4000) < 20, random.integers(0, 2, 4000)
    y = ~flagged & (random.random(4000) < 0.8)
    result = FairClassifier(**LINEAR).fit(flagged[:, None], y, sensitive_features=z).result_
    assert result.performance["estimate"][2] > y.mean()
    assert result.finding("no_better_than_constant").facts["rate"] == pytest.approx(0.995)


def test_a_gap_that_widens_is_named_and_no_bound_is_drawn_over_it():
    random = np.random.default_rng(0)
    z = random.integers(0, 2, 4000)
    y = random.random(4000) < np.where(z, 0.7, 0.3)
    X = np.column_stack([y + random.normal(0, 0.4, 4000), z + random.normal(0, 0.3, 4000)])
    result = FairClassifier(**LINEAR).fit(X, y, sensitive_features=z).result_
    widened = {f.facts["measure"]: f.facts for f in result.findings if f.code == "gap_widened"}
    gaps = result.gaps.filter(measure="true_positive_rate")["estimate"].to_list()
    assert [widened["true_positive_rate"][key] for key in ("before", "after")] == gaps
    page = result.document()
    assert result.finding("gap_widened") in page.summary.results
    axes = {e.name: e.draw.args[1] for e in page.exhibits if e.name.endswith("gaps")}
    assert (list(axes["gaps"].limits), list(axes["other_gaps"].limits)) == ([0.05], [])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rate_gives_way_to_the_bound_wherever_it_was_asked():
    random = np.random.default_rng(0)
    z = random.random(300) < 0.4
    X = random.normal(size=(300, 2)) - np.outer(z, [0.3, 0])
    y = X[:, 0] + 0.4 * random.normal(size=300) > 0
    settings = {"group_input": "unused", "constraint": "equal_opportunity", "ratio": 0.9}
    rates = []
    for asked in (0.1, 0.4, 0.5):
        result = FairClassifier(rate=asked, **settings).fit(X, y, sensitive_features=z).result_
        assert result.supported
        rates.append(result.finding("rate_unreachable").facts["rate"])
    assert np.ptp(rates) < 0.06
