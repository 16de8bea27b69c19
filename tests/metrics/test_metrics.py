import pickle
from functools import partial

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, fbeta_score, precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

from fairgap import InputError, metrics


def people(seed=0, rows=400):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "race": random.choice(["a", "b", "c"], rows),
            "sex": random.integers(2, size=rows),
            "site": random.choice(["x", "y"], rows),
            "skill": random.normal(size=rows),
            "weight": random.uniform(0.2, 3, rows),
        }
    )
    table["truth"] = 1 * (table.skill + random.normal(size=rows) > 0)
    table["score"] = (table.skill + 0.5 * (table.race == "a") + random.normal(size=rows)).round(1)
    return table.assign(decision=1 * (table.score > 0))


@pytest.mark.parametrize("convert", [list, np.array, pl.Series, lambda cells: np.c_[list(cells)]])
def test_every_kind_of_column_gives_the_same(convert):
    table = people()
    columns = table.truth, table.decision == 1, table.race
    *outcomes, race = (convert(cells.tolist()) for cells in columns)
    assert metrics.equalized_odds_ratio(*outcomes, sensitive_features=race) == approx(
        fairlearn.equalized_odds_ratio(table.truth, table.decision, sensitive_features=table.race)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_by_group_equals_a_metric_frame(seed):
    table = people(seed, 1_000)
    theirs = {
        "selection_rate": fairlearn.selection_rate,
        "false_negative_rate": fairlearn.false_negative_rate,
        "precision": precision_score,
        "f2": partial(fbeta_score, beta=2),
    }
    roles = {"sensitive_features": table[["race", "sex"]], "control_features": table.site}
    expected = fairlearn.MetricFrame(
        metrics=theirs,
        y_true=table.truth,
        y_pred=table.decision,
        sample_params={name: {"sample_weight": table.weight} for name in theirs},
        **roles,
    )
    ours = {name: name for name in theirs} | {"f2": theirs["f2"]}
    found = metrics.by_group(
        ours, table.truth, table.decision, sample_weight=table.weight, resamples=2, **roles
    )
    rates = found.rates.set_index(["slice", "group", "measure"]).estimate
    for (site, race, sex), figures in expected.by_group.iterrows():
        assert {name: rates[site, f"{race} & {sex}", name] for name in theirs} == approx(
            dict(figures)
        )
    overall = found.overall.dropna(subset="slice").set_index(["slice", "measure"]).estimate
    assert dict(overall) == approx(dict(expected.overall.stack()))


@pytest.mark.slow
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(
    "name, function, column",
    [("accuracy", lambda y, d: np.mean(y == d), "decision"), ("auc", roc_auc_score, "score")],
)
def test_the_bootstrap_agrees_with_the_analytic_error(name, function, column, clustered):
    table = pd.concat([people(rows=300)] * 3, ignore_index=True)
    found = metrics.by_group(
        [name, function],
        table.truth,
        table[column],
        sensitive_features=table.sex,
        cluster=table.index % 300 if clustered else None,
        resamples=150,
    )
    analytic, resampled = found.comparisons.query("contrast == 'difference'").to_dict("records")
    assert resampled["estimate"] == approx(analytic["estimate"])
    assert resampled["se"] == approx(analytic["se"], rel=0.15)


def test_a_seed_fixes_the_bootstrap():
    table = people()
    measured = partial(metrics.by_group, accuracy_score, table.truth, table.decision, resamples=5)
    first, again, other = (measured(sensitive_features=table.sex, seed=s).rates for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.se.equals(other.se)


def test_blank_groups_are_counted_bounded_and_estimated():
    random = np.random.default_rng(0)
    member = random.random(6_000) < 0.5
    decision = random.random(6_000) < np.where(member, 0.4, 0.6)
    clue = member + random.normal(size=6_000)
    hidden = random.random(6_000) < np.where((clue > 0.5) != decision, 0.7, 0.1)
    group = np.where(hidden, None, np.where(member, "b", "a"))
    truth = decision[member].mean() - decision[~member].mean()
    found = metrics.by_group(
        "selection_rate",
        None,
        decision,
        sensitive_features=group,
        features={"clue": clue},
        reference="a",
    )
    gaps = {g["method"]: g for g in found.comparisons.filter(contrast="difference").to_dicts()}
    assert gaps["robust"]["low"] < truth < gaps["robust"]["high"] < gaps["known"]["low"]
    assert found.unknown["rows"].item() == hidden.sum()
    assert found.bounds["lowest"].item() < truth < found.bounds["highest"].item()
    with pytest.warns(UserWarning, match=f"{hidden.sum():,} rows"):
        metrics.demographic_parity_ratio(None, decision, sensitive_features=group)


def test_a_group_with_one_class_gets_a_null_and_its_reason():
    truth, groups = [1, 0, 1, 0, 0, 0], list("aaaabb")
    found = metrics.by_group(
        ["auc", roc_auc_score], truth, [0.9, 0.1, 0.4, 0.5, 0.3, None], sensitive_features=groups
    )
    assert found.rates["estimate"].to_list() == [0.75, None] * 2
    assert found.rates["reason"].is_null().to_list() == [True, False] * 2
    assert found.finding("blank_values").facts["rows"] == 1
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(metrics.equal_opportunity_ratio(truth, truth, sensitive_features=groups))


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"y_true": [1, 0]}, "400 rows, but y_true has 2"),
        ({"y_true": people().truth[::-1]}, "indexes"),
        ({"y_pred": people().score}, "cut-off"),
        ({"y_pred": np.zeros((400, 2))}, "predict_proba"),
        ({"y_pred": people().race}, "pos_label"),
        ({"sensitive_features": "race"}, "name"),
        ({"sensitive_features": [None] * 400}, "blank"),
        ({"metrics": "acuracy"}, "accuracy"),
        ({"metrics": lambda y, d: 0, "sample_weight": np.ones(400)}, "sample_weight"),
        ({"reference": "z"}, "'z'"),
    ],
)
def test_bad_input_is_named(changes, cause):
    table = people()
    keywords = {"metrics": "accuracy", "y_true": table.truth, "y_pred": table.decision}
    with pytest.raises(InputError, match=cause):
        metrics.by_group(**(keywords | {"sensitive_features": table.race} | changes))


def test_pandas_in_gives_pandas_out_and_a_notebook_view():
    table = people()
    found = metrics.by_group("auc", table.truth, table.score, sensitive_features=table.race)
    assert isinstance(found.comparisons, pd.DataFrame)
    first = table[table.race == "a"]
    assert f"{roc_auc_score(first.truth, first.score):.1%}" in found._repr_html_()
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_scorers_get_the_groups_by_routing_or_from_a_column():
    table, folds = people(), KFold(2)
    X, y = table[["score", "sex"]], table.truth.map({0: "bad", 1: "good"})
    expected = []
    for train, test in folds.split(X):
        decided = LogisticRegression().fit(X.iloc[train], y[train]).predict(X.iloc[test]) == "good"
        rates = pd.Series(decided).groupby(table.sex[test].to_numpy()).mean()
        expected.append([rates.min() / rates.max(), rates.min() - rates.max()])
    scoring = {
        "ratio": metrics.scorer("selection_rate.ratio"),
        "gap": metrics.scorer("selection_rate.difference"),
        "auc": metrics.scorer("auc.difference"),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"sensitive_features": table.sex}
        found = cross_validate(LogisticRegression(), X, y, cv=folds, scoring=scoring, params=routed)
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring=scoring["ratio"], cv=folds)
        assert search.fit(X, y, **routed).best_score_ == approx(np.mean(expected, axis=0)[0])
    assert np.c_[found["test_ratio"], found["test_gap"]] == approx(np.array(expected))
    assert (found["test_auc"] < 0).all()
    by_column = metrics.scorer("selection_rate.ratio", column="sex")
    found = cross_validate(LogisticRegression(), X, y, cv=folds, scoring=by_column)
    assert found["test_score"] == approx(np.array(expected)[:, 0])


def test_a_function_has_no_direction_and_pos_label_gives_a_measure_its_own():
    decisions, groups = (
        np.repeat([1, 0, 1, 0], [160, 40, 40, 60]),
        np.repeat(["a", "b"], [200, 100]),
    )
    both = {"share": "selection_rate", "own": lambda truth, decided: decided.mean()}
    for pos_label, status in ((None, "worse"), (0, "better")):
        result = metrics.by_group(
            both, None, decisions, sensitive_features=groups, pos_label=pos_label
        )
        statuses = dict(result.conclusions["measure", "status"].rows())
        assert statuses == {"share": status, "own": "differs"}
        assert "<svg" in result.to_html()
