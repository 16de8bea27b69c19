"""Users' own transformers and estimators, and the thesis's treatments."""

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from fairgap import ChainedImputer, InputError
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.treatments import Encoder, treat


def test_own_transformers_run_on_a_table_with_text(study, applicants):
    treatments = {
        "knn": KNNImputer(),
        "flags": SimpleImputer(add_indicator=True),
        "pca": make_pipeline(SimpleImputer(), PCA(4)),
        "columns": make_column_transformer((SimpleImputer(), ["score"]), remainder="passthrough"),
        "draws": ChainedImputer(sweeps=1),
    }
    result = study(applicants(), treatments=treatments, models="logistic", inspect="flags:logistic")
    assert set(result.cells["treatment"]) == set(treatments)
    assert (result.cells["mcc"] > 0.45).all()
    assert set(result.ablation["column"]) == {"skill", "score", "district", "noise"}
    assert not hasattr(treatments["knn"], "n_features_in_")


def test_a_transformer_gets_the_kind_of_frame_that_the_user_gave(study, applicants):
    zeros = FunctionTransformer(lambda frame: frame.fillna(0))
    assert study(applicants().to_pandas(), treatments=("zeros", zeros)).cells["mcc"][0] > 0.4


def test_own_models_are_seeded_and_need_no_probabilities(study, applicants):
    filling = make_pipeline(SimpleImputer(), LogisticRegression())
    models = [ExtraTreesClassifier(5), ("svm", LinearSVC()), ("filling", filling)]
    grid = {"treatments": "simple,native", "models": models, "splits": 2}
    first, second = (study(applicants(), **grid) for _ in "ab")
    assert first.results.equals(second.results)
    assert "mean_score.ratio" not in first.results.filter(model="svm")["metric"]
    assert set(first.cells.filter(treatment="native")["model"]) == {
        "ExtraTreesClassifier",
        "filling",
    }


def test_objects_that_break_the_contract_are_refused(study, applicants):
    with pytest.raises(InputError, match="one row for each row"):
        study(applicants(), treatments=FunctionTransformer(pl.DataFrame.drop_nulls))
    with pytest.raises(InputError, match="must be a classifier"):
        study(applicants(), models=LinearRegression())


def test_the_thesis_draws_new_numbers_and_rounds_codes_to_levels(applicants, as_data):
    district = pl.when(pl.int_range(600) % 5 > 0).then("district")
    data = as_data(applicants().with_columns(district=district))
    for on_codes in (False, True):
        filled = treat(Choice("chained"), data, data.features, 0, on_codes=on_codes, pandas=False)
        assert set(filled.test["district"]) == {"north", "south"}
        assert (set(filled.test["score"]) <= set(data.features["score"])) != on_codes


def test_a_marker_that_the_user_keeps_is_not_filled(applicants, as_data):
    data = as_data(applicants())
    test = data.features.with_columns(district=pl.lit("NA"))
    filled = treat(Choice("simple"), data, test, 0, on_codes=False, pandas=False)
    assert set(filled.test["district"]) == {"NA"}


def test_encodings_take_blanks_and_rare_or_unseen_levels():
    train = pl.DataFrame({"x": ["B", "a"] * 5 + ["rare", None]})
    test = pl.DataFrame({"x": ["B", "new", "rare", None]})
    integer, one_hot = (Encoder.fitted(train, e).transform(test) for e in ("integer", "onehot"))
    np.testing.assert_array_equal(integer, [[1], [-1], [-1], [np.nan]])
    np.testing.assert_array_equal(one_hot, [[0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]])
