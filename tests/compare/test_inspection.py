import numpy as np
import polars as pl
import pytest
from sklearn.metrics import matthews_corrcoef

from fairgap.verbs.compare.fold import Fold
from fairgap.verbs.compare.inspection import measure_features, rank_features
from fairgap.verbs.compare.models import Choice
from fairgap.verbs.compare.rows import Splitter
from fairgap.verbs.compare.treatments import TreatedFeatures


@pytest.fixture(scope="module")
def result(study, applicants, tmp_path_factory):
    table, cache = applicants(3_000, telling=True), tmp_path_factory.mktemp("inspected")
    return study(table, treatments="indicator", inspect=None, select=3, splits=4, cache=cache)


def test_importances_are_by_original_column(result):
    for kind in ("impurity", "permutation"):
        found = result.importances.filter(kind=kind)
        assert sorted(found["column"]) == ["district", "noise", "score", "skill"]
        assert found["column"][-1] == "noise"
    assert result.importances.filter(kind="impurity")["estimate"].sum() == pytest.approx(1)
    # Nearly all that `score` says is in its blanks, so its indicator must be shuffled with it.
    assert result.importances.filter(kind="permutation", column="score")["low"][0] > 0.1


def test_the_ablation_finds_the_proxy(result):
    change = {(c, m): v for c, m, v in result.ablation.select("column", "metric", "change").rows()}
    assert change["district", "gap"] < -0.05
    assert change["skill", "mcc"] < -0.1
    assert abs(change["noise", "mcc"]) < 0.02
    assert result.finding("gap_driver").facts["column"] == "district"


def test_a_flag_reads_as_a_blank_in_the_tree(result):
    assert {"score is blank", "score is not blank"} <= set(result.tree["condition"])


def test_permutation_importance_equals_that_of_shuffling_every_row(applicants, as_data):
    data, tree = as_data(applicants(5_000)), Choice("tree")
    names = {name: name for name in data.features.columns}
    treated = TreatedFeatures(data.features, data.features, names)
    fold = Fold.of(data, data, treated, "onehot", "all", "all", "all")
    model, order = fold.fit(tree, 0, {}), np.random.default_rng(1).permutation(5_000)

    def mcc(features):
        return matthews_corrcoef(data.truth, model.predict(fold.encoder.transform(features)))

    shuffled = {name: data.features.with_columns(pl.col(name).gather(order)) for name in names}
    expected = {name: mcc(data.features) - mcc(frame) for name, frame in shuffled.items()}
    assert fold.permutation(tree, model, names, np.random.default_rng(1)) == pytest.approx(expected)


def test_the_selector_drops_the_useless_column(result):
    last = result.ranking.row(-1, named=True)
    assert (last["column"], last["rank"], last["kept"]) == ("noise", 4, 0)
    assert result.ranking.filter(column="district")["association"][0] > 0.7
    same = ["metric", "estimate", "change"]
    assert result.selection[same].equals(result.ablation.filter(column="noise")[same])


def test_the_ranking_weighs_importance_against_what_is_left_unexplained():
    merits = {"strong": [0.3, -0.2, 0], "both": [0.2, 0.01, 0], "neither": [0.0, 0.1, 0]}
    assert rank_features(merits) == ["both", "strong", "neither"]


def test_an_identifier_explains_nothing_and_blanks_can_be_left_out(applicants, as_data):
    table = applicants().with_columns(id=pl.format("p{}", pl.int_range(600)))
    table = table.with_columns(flag=pl.when(pl.col("skill") > 0).then(1))

    def gap(rows):
        return rows.filter(group="b")["hired"].mean() - rows.filter(group="a")["hired"].mean()

    merits = measure_features(as_data(table), 0, skip_blanks=True)
    assert merits["id"][1] == pytest.approx(gap(table))
    assert merits["flag"][1] == pytest.approx(gap(table.drop_nulls("flag")))


@pytest.mark.parametrize("encoding", ["integer", "onehot"])
def test_the_tree_s_conditions_select_the_rows_that_it_counts(study, applicants, as_data, encoding):
    table = applicants(1_500, telling=True)
    tree = study(table, treatments="native", inspect=None, encode=encoding, splits=2).tree
    rows = {None: table.filter(~Splitter(0, 0.4).tested(as_data(table), 0))}
    for node in tree.iter_rows(named=True):
        here = rows[node["node"]] = rows[node["parent"]].filter(holds(node["condition"]))
        assert node["rows"] == len(here)
        assert node["favorable_share"] == pytest.approx(here["hired"].mean())
    assert tree["depth"].max() == 3
    assert {"score", "district", "skill"} <= set(tree["column"])


def test_the_tree_shows_nobody_s_name(study, applicants):
    name = (
        pl.when(hired=1).then(pl.format("person {}", pl.int_range(600))).otherwise(pl.lit("anon"))
    )
    tree = study(
        applicants().with_columns(name=name), inspect=None, encode="integer", as_is="name"
    ).tree
    assert tree["condition"].to_list() == [None, "name is a rare value", "name is anon"]


def holds(condition):
    if condition is None:
        return pl.lit(True)
    name, sign, value = condition.removesuffix(" or blank").split(" ", 2)
    column = pl.col(name)
    if sign != "is":
        test = column <= np.float64(value) if sign == "≤" else column > np.float64(value)
        return test.fill_null(condition.endswith(" or blank"))
    level = value.removeprefix("not ")
    test = column.is_null() if level == "blank" else column == level
    return test if level == value else ~test
