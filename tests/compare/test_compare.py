import json

import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairgap import InputError
from fairgap.verbs.compare.result import SCHEMAS
from fairgap.verbs.compare.rows import Splitter

FIGURES = {"estimate", "se", "low", "high", "change", "change_low", "change_high", "p_value"}


def advice(result):
    facts = result.finding("recommendation").facts
    return facts["recommended"], facts["fairer"]


@pytest.fixture(scope="module")
def full(study, applicants, tmp_path_factory):
    return study(
        applicants(),
        treatments="listwise,drop_columns,simple,mode,indicator,chained,native",
        models="tree,logistic",
        subsets=None,
        inspect=None,
        cache=tmp_path_factory.mktemp("full"),
    )


def test_a_planted_effect_is_found(study, applicants):
    table = applicants(2_000, telling=True)
    result = study(table, treatments="simple,indicator", models="logistic", splits=10)
    gain = result.differences.filter(subset="all", metric="mcc").row(0, named=True)
    assert (gain["treatment"], gain["baseline"], gain["noise"]) == ("indicator", "simple", False)
    assert gain["low"] > 0
    assert result.finding("recommendation").facts["recommended"] == "indicator + logistic"
    assert result.finding("treatment_changes_mcc").facts["higher"] == "indicator"


@pytest.mark.parametrize("seed", range(2))
def test_a_null_effect_is_not(study, applicants, seed):
    table = applicants(2_000, seed)
    result = study(table, treatments="simple,indicator", models="logistic", splits=10)
    assert result.differences.filter(subset="all")["noise"].all()
    assert (result.cells["unbeaten"] | result.cells["within_noise"]).all()
    assert result.finding("treatments_within_noise").facts["metrics"] == ["mcc", "gap"]


@pytest.mark.slow
def test_figures_equal_those_of_a_plain_loop(full, applicants, as_data):
    table = applicants()
    X = table.select("skill", "noise", north=pl.col("district") == "north")
    X = X.with_columns(south=~pl.col("north")).to_numpy()
    y, in_b = table["hired"].to_numpy(), (table["group"] == "b").to_numpy()
    parts = []
    for split in range(3):
        tested = Splitter(0, 0.4).tested(as_data(table), split)
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[~tested], y[~tested])
        score = model.predict_proba(X[tested])[:, 1]
        parts.append([score > 0.5, y[tested], in_b[tested], score])
    d, t, b, s = np.concatenate(parts, axis=1)
    b, t = b == 1, t == 1

    def gap(values, among=True):
        return values[b & among].mean() - values[~b & among].mean()

    expected = {
        "accuracy": (d == t).mean(),
        "mcc": np.mean([matthews_corrcoef(part[1], part[0]) for part in parts]),
        "selection_rate.difference": gap(d),
        "selection_rate.ratio": d[b].mean() / d[~b].mean(),
        "true_positive_rate.difference": gap(d, t),
        "false_positive_rate.difference": gap(d, ~t),
        "precision.difference": gap(t, d == 1),
        "error_rate.difference": gap(d != t),
        "base_rate.difference": gap(t),
        "mean_score.difference": gap(s),
        "amplification.difference": gap(d) - gap(t),
        "equalized_odds.difference": max(abs(gap(d, t)), abs(gap(d, ~t))),
    }
    cell = {"treatment": "drop_columns", "model": "logistic", "trained_on": "all", "subset": "all"}
    found = dict(full.results.filter(**cell).select("metric", "estimate").iter_rows())
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    confusion = full.confusion.filter(**cell)["estimate"].to_list()
    assert confusion == pytest.approx(
        [d[t].mean(), 1 - d[t].mean(), d[~t].mean(), 1 - d[~t].mean()]
    )


def test_the_json_is_strict_and_its_records_are_unique(full):
    document = json.loads(json.dumps(full.to_dict(), allow_nan=False))
    assert document["format"] == 1
    assert document["findings"][0]["code"] == "recommendation"
    for name in SCHEMAS:
        frame = getattr(full, name)
        assert not frame.select(pl.exclude(FIGURES)).is_duplicated().any()
        if "estimate" in frame.columns:
            assert (frame["low"] <= frame["estimate"] + 1e-9).all()
            assert (frame["estimate"] <= frame["high"] + 1e-9).all()


def test_every_cell_is_scored_on_the_same_rows(full):
    found = full.results.filter(metric="base_rate.difference", group="b")
    assert found.group_by("subset").agg(pl.n_unique("estimate"))["estimate"].to_list() == [1, 1, 1]
    pairs = set(found.filter(treatment="chained").select("trained_on", "subset").iter_rows())
    assert pairs == {
        *(("all", subset) for subset in ("all", "complete", "incomplete")),
        *((subset, subset) for subset in ("complete", "incomplete")),
    }


def test_listwise_refuses_those_it_cannot_serve(full, applicants):
    table = applicants()
    shares = dict(table.group_by("group").agg(pl.col("score").is_null().mean()).iter_rows())
    shares[None] = table["score"].is_null().mean()
    assert dict(full.unserved.select("group", "estimate").iter_rows()) == pytest.approx(shares)
    found = full.results.filter(treatment="listwise", model="logistic", trained_on="all")
    accuracy = dict(found.filter(metric="accuracy").select("subset", "estimate").iter_rows())
    assert set(accuracy) == {"all", "complete"}
    assert accuracy["all"] < accuracy["complete"] - 0.05
    assert full.finding("unserved").facts["share"] == pytest.approx(shares[None])


def test_unbeaten_cells_are_those_that_no_other_dominates(full):
    points = full.cells.select(pl.col("mcc", "gap").round(10)).rows()
    expected = [
        not any(m >= mcc and g <= gap and (m, g) != (mcc, gap) for m, g in points)
        for mcc, gap in points
    ]
    assert full.cells["unbeaten"].to_list() == expected


def test_a_model_that_cannot_take_blanks_is_reported(full):
    assert full.cells.filter(treatment="native")["model"].to_list() == ["tree"]
    assert full.finding("cells_skipped").facts["cells"] == ["native + logistic"]


def test_the_fair_model_trades_accuracy_for_a_smaller_gap(study, applicants):
    result = study(applicants(3_000), models="boosting,fair", splits=4)
    plain, fair = result.cells.to_dicts()
    assert fair["model"] == "fair"
    assert fair["gap"] < 0.08 < 0.2 < plain["gap"]
    assert result.cells["unbeaten"].all()
    assert result.finding("recommendation").facts["fairer"] == ["simple + fair"]


def test_the_slower_choices_run(study, applicants):
    result = study(
        applicants(200), treatments="boosted", models="forest", encode="integer", splits=2
    )
    assert result.cells["mcc"][0] > 0.3


def test_two_levels_give_a_tree_the_same_figures_in_both_encodings(study, applicants):
    cells = study(applicants(), encode="integer,onehot", features="district", splits=2).cells
    assert cells["encoding"].to_list() == ["integer", "onehot"]
    assert cells["mcc"][0] == cells["mcc"][1] > 0


@pytest.mark.parametrize(("blanks", "small"), [(3, "incomplete"), (597, "complete")])
def test_a_subset_too_small_to_split_gets_a_finding(study, applicants, blanks, small):
    score = pl.when(pl.int_range(600) >= blanks).then(pl.col("noise") ** 2)
    table = applicants().with_columns(score=score)
    result = study(table, treatments="listwise,simple,chained", subsets=None, inspect=None)
    assert result.finding("subset_too_small").facts == {"subset": small, "rows": 3}
    assert small not in result.results["trained_on"]
    assert ("listwise" in result.cells["treatment"]) == (small == "incomplete")


def test_nothing_is_recommended_when_nothing_predicts(study, applicants):
    result = study(applicants(), features="noise", models="tree,logistic")
    assert result.finding("recommendation").facts["recommended"] is None


def test_a_cell_that_guesses_is_not_offered_for_its_small_gap(study, applicants):
    result = study(applicants(2_000), models=["logistic", DummyClassifier()], splits=5)
    assert result.cells["unbeaten"].all()
    assert advice(result) == ("simple + logistic", [])


def test_refusing_most_people_unseen_is_not_offered_for_its_small_gap(study, applicants):
    table = applicants(3_000).with_columns(score=pl.when(pl.col("noise") > 0.8).then("noise"))
    result = study(table, treatments="listwise,simple", models="logistic", splits=6)
    gaps = dict(result.cells.select("treatment", "gap").rows())
    assert gaps["listwise"] < gaps["simple"] / 2
    assert advice(result) == ("simple + logistic", [])


def test_a_tie_goes_to_the_treatment_that_answers_everyone(study, applicants):
    """Blanks are a little commoner among the refused, so refusing them unseen looks no worse."""
    table = applicants(1_000)
    is_blank = np.random.default_rng(1).random(1_000) < np.where(table["hired"], 0.01, 0.1)
    table = table.with_columns(score=table["noise"].set(pl.Series(is_blank), None)).drop("noise")
    result = study(table, treatments="listwise,simple", models="logistic", splits=6)
    assert result.cells.select("treatment", "chosen").rows() == [
        ("listwise", False),
        ("simple", True),
    ]
    assert advice(result) == ("simple + logistic", [])
    assert result.finding("largest_gap").facts["treatment"] == "simple"
    assert result.finding("gap").facts["treatment"] == "simple"


def test_listwise_is_recommended_if_it_predicts_clearly_better(study, applicants):
    table = applicants(2_000)
    is_blank = (table["hired"] == 0) & (table["noise"] > -0.8)
    table = table.with_columns(score=table["score"].fill_null(0).set(is_blank, None)).drop("noise")
    result = study(table, treatments="listwise,simple", models="logistic", splits=6, as_is="score")
    assert advice(result)[0] == "listwise + logistic"


def test_conclusions_count_the_tables_people_once(study, applicants):
    table = applicants(2_000)
    result = study(table, models="logistic", splits=10, unfavorable=0)
    [record] = result.conclusions.filter(pl.col("by").is_null()).to_dicts()
    assert (record["group"], record["measure"], record["status"]) == ("b", "adverse_rate", "worse")
    assert record["people"] == pytest.approx(record["estimate"] * (table["group"] == "b").sum())
    [groups] = [each for each in result.document().exhibits if each.name.startswith("groups:")]
    assert [cell.text[0] for cell in groups.table.cells()[0][1:]] == ["+", "+"]


def test_the_group_that_a_treatment_hurts_is_named(study, applicants):
    score = pl.when((pl.col("group") == "a") | (pl.col("noise") > 0)).then("noise")
    table = applicants(2_000).with_columns(score=score)
    result = study(table, treatments="listwise,simple", models="logistic", splits=6)
    facts = result.finding("treatment_hurts_group").facts
    assert (facts["group"], facts["lower"], facts["higher"]) == ("b", "listwise", "simple")


def test_a_table_without_blanks_says_so(study, applicants):
    result = study(applicants().drop("score"), treatments="listwise,simple", subsets=None)
    assert advice(result) == ("simple + tree", [])
    assert result.finding("no_blanks")
    assert set(result.results["subset"]) == {"all"}


def test_a_marker_that_was_not_declared_is_asked_about(study, applicants):
    table = applicants().with_columns(pl.col("score").fill_null(-999))
    with pytest.raises(ValueError, match="score=-999"):
        study(table, splits=2)
    assert study(table, splits=2, not_missing=-999).results.height


def test_a_group_of_one_keeps_a_wide_interval(study, applicants):
    group = pl.when(pl.int_range(600) == 5).then(pl.lit("c")).otherwise("group")
    result = study(applicants().with_columns(group=group), splits=10)
    lone = result.results.filter(subset="all", metric="selection_rate.difference", group="c")
    assert lone["high"][0] - lone["low"][0] > 0.7
    assert result.cells["group"][0] != "c"


def test_a_gap_that_is_undefined_is_not_called_noise(study, applicants, as_data):
    tested = [Splitter(0, 0.4).tested(as_data(applicants()), split) for split in range(3)]
    untested = int(np.flatnonzero(~np.any(tested, axis=0))[0])
    group = pl.when(pl.int_range(600) == untested).then(pl.lit("c")).otherwise("group")
    table = applicants().with_columns(group=group)
    result = study(table, sensitive="group=c", treatments="simple,mode")
    assert result.cells["gap"][0] is None
    assert result.finding("treatments_within_noise").facts["metrics"] == ["mcc"]
    assert result.finding("undefined_rates").facts["metric"] == "selection_rate.difference"


def test_rows_without_an_outcome_or_a_group_are_counted(study, applicants):
    row = pl.int_range(600)
    outcome = pl.when(row >= 20).then(pl.col("hired").cast(str)).when(row >= 5).then(pl.lit("left"))
    table = applicants().with_columns(hired=outcome, group=pl.when(row < 590).then("group"))
    result = study(table, favorable=1, unfavorable=0)
    assert result.table["set_aside_rows"] == 20
    assert result.table["complete_rows"] + result.table["incomplete_rows"] == 580
    assert result.finding("unknown_group").facts["rows"] == 10


def test_spelling_and_the_kind_of_frame_change_nothing(study, applicants):
    table = applicants()
    shouted = pl.when(pl.int_range(600) % 7 == 0).then(pl.col("district").str.to_uppercase())
    messy = table.with_columns(district=shouted.otherwise("district")).to_pandas()
    assert study(messy).results.equals(study(table).results)


def test_dates_are_ordered_in_time_however_they_are_spelled(study, applicants):
    table = applicants()
    sent = (18_000 + 200 * table["skill"]).cast(pl.Int32).cast(pl.Date)
    expected = study(table.with_columns(skill=sent.cast(pl.Int32))).results
    for column in (sent, sent.dt.strftime("%d/%m/%Y"), sent.dt.strftime("%m/%d/%Y")):
        assert study(table.with_columns(skill=column)).results.equals(expected)


@pytest.mark.filterwarnings("ignore:Skipping features without")
def test_awkward_columns_are_taken_as_they_are(study, applicants):
    row = pl.int_range(600)
    table = applicants().with_columns(
        (row * 1e300).alias("*"),
        pl.when(row == 0).then(pl.lit("once")).alias("^.*$"),
        pl.when(row == 1).then(pl.lit("x")).otherwise((row % 3).cast(str)).alias("count"),
        pl.format("id{}", row).alias("level"),
        empty=None,
        constant=1,
    )
    treatments = ["drop_columns", "indicator", "chained", "native", SimpleImputer()]
    result = study(table, treatments=treatments, inspect=None, ampute="value", splits=2)
    assert len(result.cells) == 5
    assert result.finding("empty_features").facts["columns"] == ["empty"]
    assert result.finding("identifier_left_out").facts["column"] == "level"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"treatments": "simpel"}, "Did you mean 'simple'"),
        ({"treatments": []}, "`treatments` is empty"),
        ({"models": "tree,tree"}, "'tree' twice"),
        ({"models": 5}, "instances with fit and predict"),
        ({"models": [LogisticRegression]}, "instances with fit and predict"),
        ({"models": {"tree": LogisticRegression()}}, "another name"),
        ({"encode": "binary"}, "`encode` cannot be"),
        ({"preset": "thesis"}, "`preset` cannot be"),
        ({"splits": 1}, "`splits` takes a number from 2"),
        ({"tune": 10**9}, "`tune` takes"),
        ({"seed": -1}, "`seed` takes"),
        ({"jobs": 0}, "`jobs` takes"),
        ({"confidence": 95}, "`confidence`"),
        ({"inspect": "tree"}, "TREATMENT:MODEL"),
        ({"inspect": "simple:forest"}, "model of `inspect`"),
        ({"inspect": None, "select": 9}, "`select` takes a whole number from 1 to 4"),
        ({"features": "skill,group"}, "cannot be a feature"),
        ({"ignore": "skill,score,district,noise"}, "No column is left"),
        ({"sensitive": "hired"}, "two roles"),
        ({"sensitive": []}, "Name the sensitive column"),
        ({"cluster": "district"}, "only 2 values"),
        ({"favorable": [0, 1]}, "one outcome only"),
        ({"ampute": "random:20"}, "between 0 and 1"),
        ({"ampute": "group:0.2:everywhere"}, "train, test or both"),
        ({"ampute_columns": "skill"}, "needs `ampute`"),
        ({"ampute": "random", "ampute_columns": "group"}, "takes features"),
        ({"ampute": "features", "features": "skill"}, "a feature that gets no blanks"),
        ({"treatments": "native", "models": "logistic"}, "No cell could be run"),
        ({"treatments": "drop_columns", "features": "score"}, "No column is left"),
    ],
)
def test_bad_settings_are_refused(study, applicants, keywords, message):
    with pytest.raises(InputError, match=message):
        study(applicants(100), **keywords)


def test_a_table_that_cannot_be_studied_is_refused(study, applicants):
    with pytest.raises(InputError, match="too small to split: 15 rows"):
        study(applicants(15))
    with pytest.raises(InputError, match="A gap needs two groups"):
        study(applicants().with_columns(group=pl.lit("a")))


def test_robust_gaps_recover_the_truth_where_known_groups_mislead(study, applicants):
    """People in the south, mostly of group b, hide their group when their skill is low."""
    whole = applicants(6_000)
    shy = (whole["skill"] < 0) & (whole["district"] == "south")
    hidden = np.random.default_rng(1).random(6_000) < np.where(shy, 0.7, 0.1)
    holed = whole.with_columns(group=whole["group"].set(pl.Series(hidden), None))
    keys = {"measure": "selection_rate", "contrast": "difference", "group": "b"}

    def gaps(table):
        found = study(table, models="logistic", splits=6, sensitive="group=a").comparisons
        return {
            gap["method"]: gap for gap in found.filter(pl.col("by").is_null(), **keys).to_dicts()
        }

    truth, found = gaps(whole), gaps(holed)
    assert list(truth) == ["known"]
    assert found["robust"]["estimate"] == pytest.approx(truth["known"]["estimate"], abs=0.025)
    assert found["robust"]["low"] < truth["known"]["estimate"] < found["robust"]["high"]
    assert found["known"]["low"] > truth["known"]["estimate"]


def test_pandas_output_set_for_scikit_learn_changes_nothing(study, applicants):
    grid = {"treatments": "chained", "models": "logistic", "splits": 2}
    with config_context(transform_output="pandas"):
        found = study(applicants(200), **grid)
    assert found.results.equals(study(applicants(200), **grid).results)
