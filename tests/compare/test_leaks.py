"""Nothing that is fitted may depend on a test row."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.neighbors import KNeighborsClassifier

from fairgap.verbs.compare import fold as folds
from fairgap.verbs.compare.inspection import Inspection
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.rows import Splitter
from fairgap.verbs.compare.trial import Trial
from fairgap.verbs.compare.tuning import ParameterSearch, candidates

SPLITTER = Splitter(0, 0.4)


def spoiled(data, rows):
    """The same table with other features and groups in `rows`."""
    chosen = pl.lit(pl.Series(rows))
    features = data.features.with_columns(
        *(
            pl.when(chosen).then(pl.col(n) * -3 + 9).otherwise(n).alias(n)
            for n in ("skill", "score")
        ),
        district=pl.when(chosen).then(pl.lit("east")).otherwise("district"),
    )
    groups = replace(data.groups[0], codes=np.where(rows, 1, data.groups[0].codes))
    return replace(data, features=features, groups=(groups,))


@pytest.mark.parametrize(
    ("treatment", "on_codes"),
    [(name, False) for name in ("listwise", "simple", "mode", "indicator", "chained", "native")]
    + [("chained", True)],
)
def test_test_rows_reach_no_treatment_model_tuning_or_selector(
    applicants, as_data, monkeypatch, treatment, on_codes
):
    data, seen, fit_model = as_data(applicants(300)), [], folds.fit_model

    def watched(choice, matrix, *others):
        seen.append(matrix.tobytes())
        return fit_model(choice, matrix, *others)

    monkeypatch.setattr(folds, "fit_model", watched)
    grid = Choice(treatment), (Choice("tree"),), ("onehot",), ("all",)
    inspection = Inspection(("tree",), "onehot", (), 2, False)
    trial = Trial(SPLITTER, 0, *grid, 3, {}, on_codes, False, inspection=inspection)
    (before,) = trial.run(data)
    fits = len(seen)
    (after,) = trial.run(spoiled(data, SPLITTER.tested(data, 0)))
    assert seen[:fits] == seen[fits:]
    for learnt in ("parameters", "impurity", "merits", "kept", "tree"):
        assert before[learnt] == after[learnt]
    assert before["counts"] != after["counts"]


def test_tuning_once_sees_no_row_that_any_split_tests(applicants, as_data):
    data, splitter, tree = as_data(applicants()), Splitter(0, 0.4, 0.25), Choice("tree")
    ever_tested = np.any([splitter.tested(data, split) for split in range(30)], axis=0)
    search = ParameterSearch(splitter, tree, "integer", tuple(candidates(tree, 4, 0)))
    assert search.run(data) == search.run(spoiled(data, ever_tested))
    assert search.run(data) == search.run(spoiled(data, ~data.complete))
    assert search.run(data) != search.run(spoiled(data, ~ever_tested))


def test_clusters_stop_a_model_from_recognising_people(study):
    random = np.random.default_rng(0)
    people = pl.DataFrame(
        {"person": range(200), "mark": random.normal(size=200), "hired": random.random(200) < 0.5}
    )
    table = pl.concat([people] * 5).with_columns(group=pl.col("person") % 2)
    memory = KNeighborsClassifier(1)
    assert study(table, models=memory, ignore="person", as_is="person").cells["mcc"][0] > 0.9
    assert abs(study(table, models=memory, cluster="person").cells["mcc"][0]) < 0.25


def test_a_treatment_is_fitted_once_for_each_split_on_its_training_rows(study, applicants, as_data):
    fitted = []

    class Watcher(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            fitted.append(X)
            return self

        def transform(self, X):
            return X.fill_null(0)

    table = applicants()
    study(table, treatments=[Watcher()], models="tree,logistic", subsets=None, inspect=None)
    assert len(fitted) == 3
    for split, X in enumerate(fitted):
        assert X.columns == ["skill", "score", "district", "noise"]
        assert X["skill"].equals(table["skill"].filter(~SPLITTER.tested(as_data(table), split)))
