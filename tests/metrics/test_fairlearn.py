"""Every name against the installed Fairlearn, and then each difference that the manual lists."""

import inspect
import pickle
import subprocess
import sys
from functools import partial
from itertools import product

import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from pytest import approx
from sklearn import metrics as skm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from fairgap import InputError, metrics

NAMES = [name for name in fairlearn.__all__ if not name.startswith("plot_")]
BASE = [name for name in NAMES if name.endswith("_rate")] + ["mean_prediction", "count"]
SCALARS = sorted({*NAMES} - {*BASE, "MetricFrame", "make_derived_metric"})
METHODS = ("between_groups", "to_overall")
GAPS = list(product(("difference", "ratio"), METHODS))
INTERVAL = {"n_boot": 200, "ci_quantiles": [0.025, 0.975]}


def people(seed, rows=240):
    """Each combination of the features has both truths and both decisions."""
    random = np.random.default_rng(seed)
    labels = ["NA", "a", "A"], [1, 0], ["y", "x"], [0, 1], [0, 1]
    table = pd.DataFrame(product(*labels), columns=["race", "sex", "site", "truth", "decision"])
    table = pd.concat([table, table.sample(rows - len(table), replace=True, random_state=seed)])
    return table.set_axis(random.permutation(rows)).assign(
        weight=random.uniform(0.2, 3, rows),
        score=random.random(rows),
        kind=random.choice(["cat", "dog", "eel"], rows),
        guess=random.choice(["cat", "dog", "eel"], rows),
    )


def features(table, form):
    return [
        table.race,
        table[["race", "sex"]],
        table.race.tolist(),
        table[["sex", "race"]].to_numpy(),
        {"one": table.sex.to_numpy() == 1, "other": table.race.tolist()},
        table.race.astype(pd.CategoricalDtype(["a", "unused", "NA", "A"])),
        pd.cut(table.sex, 2),
        table.sex.to_numpy("int32"),
    ][form % 8]


def assert_same(ours, theirs, values=True):
    assert type(ours) is type(theirs)
    if isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, values)
    elif isinstance(theirs, pd.Series | pd.DataFrame):
        if not values:
            ours, theirs = ours.where(ours.isna(), 0.0), theirs.where(theirs.isna(), 0.0)
        is_series = isinstance(theirs, pd.Series)
        check = pd.testing.assert_series_equal if is_series else pd.testing.assert_frame_equal
        check(ours, theirs, rtol=1e-9, atol=1e-12)
    elif values:
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def frames(chosen, **keywords):
    return [
        module.MetricFrame(metrics=chosen(module), **keywords) for module in (metrics, fairlearn)
    ]


def assert_same_frames(ours, theirs):
    assert_same(ours.overall, theirs.overall)
    assert_same(ours.by_group, theirs.by_group)
    for name in ("sensitive_levels", "control_levels", "n_boot", "ci_quantiles"):
        assert getattr(ours, name) == getattr(theirs, name)
    for name, argument in [*GAPS, *product(("group_min", "group_max"), ("raise", "coerce"))]:
        assert_same(getattr(ours, name)(argument), getattr(theirs, name)(argument))


def test_every_name_has_fairlearns_signature():
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert {*NAMES} <= {*metrics.__all__}
    pairs = [(getattr(metrics, name), getattr(fairlearn, name)) for name in NAMES]
    for name, member in vars(fairlearn.MetricFrame).items():
        if not name.startswith("_"):
            assert hasattr(metrics.MetricFrame, name)
            pairs += [(getattr(metrics.MetricFrame, name), member)] * callable(member)
    for ours, theirs in pairs:
        expected, given = parameters(theirs), parameters(ours)
        assert given in (expected, [*expected, ("pos_label", inspect.Parameter.KEYWORD_ONLY, None)])


@pytest.mark.parametrize("seed", range(6))
def test_base_rates(seed):
    table = people(seed)
    (low, high), label = [((0, 1), None), ((-1, 1), None), (("b", "a"), "b")][seed % 3]
    outcomes = [np.where(table[name], high, low) for name in ("truth", "decision")]
    for name in BASE:
        keywords = {"sample_weight": table.weight} if seed % 2 and name != "count" else {}
        keywords |= {"pos_label": label} if label and name.endswith("rate") else {}
        arguments = (table.truth, table.score) if name == "mean_prediction" else outcomes
        assert_same(*(getattr(m, name)(*arguments, **keywords) for m in (metrics, fairlearn)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_scalars(seed):
    table = people(seed)
    for place, name in enumerate(SCALARS):
        keywords = {
            "sensitive_features": features(table, seed + place),
            "method": METHODS[seed % 2],
        }
        keywords |= {"sample_weight": table.weight} if seed > 1 else {}
        keywords |= {"agg": "mean"} if "odds" in name and seed % 3 else {}
        takes_scores = name.startswith(("roc", "log", "mean", "r2"))
        outcomes = table.truth, table.score if takes_scores else table.decision
        assert_same(*(getattr(m, name)(*outcomes, **keywords) for m in (metrics, fairlearn)))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_metric_frame(seed):
    table = people(seed)
    if seed % 5 == 0:
        table = table.query("not (site == 'x' and race == 'a')")
    controls = [None, table.site, {"site": table.site, "copy": table.site}][seed % 3]
    weights = {"sample_weight": table.weight}
    chosen, params = [
        (lambda m: {name: getattr(m, name) for name in BASE}, {"false_positive_rate": weights}),
        (lambda m: m.true_positive_rate, weights),
        (lambda m: m.count, None),
        (lambda m: partial(m.selection_rate, pos_label=0), None),
        (lambda m: {"accuracy": skm.accuracy_score, "n": m.count}, {"accuracy": weights}),
        (lambda m: {"n": m.count}, None),
        (lambda m: lambda y, p, extra: np.mean(extra - p), {"extra": table.score.tolist()}),
    ][seed % 7]
    ours, theirs = frames(
        chosen,
        y_true=table.truth,
        y_pred=table.decision.to_numpy(),
        sensitive_features=features(table, seed),
        control_features=controls,
        sample_params=params,
        **({"n_boot": 2, "ci_quantiles": [0.9, 0.5], "random_state": 1} if seed > 8 else {}),
    )
    assert_same_frames(ours, theirs)
    if ours.n_boot:
        assert_same(ours.overall_ci, theirs.overall_ci, values=False)
        assert_same(ours.by_group_ci, theirs.by_group_ci, values=False)
        for name, *method in [*GAPS, ["group_min"], ["group_max"]]:
            assert_same(*(getattr(f, f"{name}_ci")(*method) for f in (ours, theirs)), values=False)


@pytest.mark.parametrize("controlled", [False, True])
def test_many_classes_and_metrics_that_return_arrays(controlled):
    table = people(0)
    keywords = {"y_true": table.kind, "y_pred": table.guess, "sensitive_features": table.race}
    keywords["control_features"] = table.site if controlled else None

    def scalars(module):
        dogs = partial(module.selection_rate, pos_label="dog")
        return {"f1": partial(skm.f1_score, average="macro"), "dogs": dogs, "n": module.count}

    assert_same_frames(*frames(scalars, **keywords))
    for chosen in (
        lambda m: skm.confusion_matrix,
        lambda m: scalars(m) | {"c": skm.confusion_matrix},
    ):
        ours, theirs = frames(chosen, **keywords)
        assert_same(ours.overall, theirs.overall)
        assert_same(ours.by_group, theirs.by_group)
        assert_same(ours.difference(), theirs.difference())
        assert_same(ours.group_max("coerce"), theirs.group_max("coerce"))
        for frame in (ours, theirs):
            with pytest.raises(ValueError):
                frame.group_min()


def test_rows_that_are_vectors_or_objects():
    table = people(1)
    for y_pred, metric in [
        (np.c_[1 - table.score, table.score], skm.log_loss),
        ([{"p": p} for p in table.score], lambda y, rows: sum(row["p"] for row in rows)),
        (table[["decision"]], skm.accuracy_score),
    ]:
        keywords = {"y_true": table.truth, "y_pred": y_pred, "sensitive_features": table.sex}
        assert_same_frames(*frames(lambda m, metric=metric: metric, **keywords))


@pytest.mark.parametrize("transform", ["difference", "ratio", "group_min", "group_max"])
def test_a_derived_metric_serves_as_a_scorer(transform):
    table, scores = people(2), []
    for module in (metrics, fairlearn):
        derived = module.make_derived_metric(metric=skm.fbeta_score, transform=transform)
        derived.__name__ = "derived"  # scikit-learn needs one, which Fairlearn's lacks
        with sklearn.config_context(enable_metadata_routing=True):
            scorer = skm.make_scorer(pickle.loads(pickle.dumps(derived)), beta=2)
            scorer.set_score_request(sensitive_features=True)
            routed = {"sensitive_features": table.sex}
            data = LogisticRegression(), table[["score", "decision"]], table.truth
            folds = cross_val_score(*data, scoring=scorer, params=routed, cv=2, error_score="raise")
        keywords = {"beta": 0.5, "sample_weight": table.weight, "method": "to_overall", **routed}
        scores.append([folds, derived(table.truth, table.decision, **keywords)])
    assert_same(*scores)


@pytest.mark.parametrize("labels", [("EU", "NA"), ("a", "A"), ("a", "a "), ("?", "null")])
def test_labels_in_arrays_are_taken_as_given(labels):
    groups, decisions = np.repeat(labels, 2), [1, 1, 0, 0]
    assert metrics.demographic_parity_difference(None, decisions, sensitive_features=groups) == 1
    result = metrics.by_group(
        "selection_rate", None, decisions, sensitive_features=groups, reference=labels[1]
    )
    assert dict(result.rates["group", "estimate"].rows()) == {labels[0]: 1, labels[1]: 0}
    assert set(result.comparisons["reference"]) == {labels[1]}
    assert bool(result.finding("likely_marker")) == (labels[1] in ("NA", "null"))


def test_equalized_odds_ratio_passes_over_a_rate_that_is_0_everywhere():
    truth, decisions = np.array([[1, 1, 0, 1, 1, 0], [1, 0, 0, 1, 1, 0]])
    ratio = partial(metrics.equalized_odds_ratio, sensitive_features=list("aaabbb"))
    assert ratio(truth, decisions) == ratio(truth, decisions, agg="mean") == 0.5
    assert ratio(1 - truth, decisions) == 0.5
    with pytest.raises(InputError, match="pos_label"):
        ratio(truth + 1, decisions + 1)
    assert ratio(truth + 1, decisions + 1, pos_label=2) == 0.5


def test_demographic_parity_says_which_of_other_labels_it_took():
    arguments = {"y_true": [0] * 4, "y_pred": [1, 2, 1, 1], "sensitive_features": list("aabb")}
    with pytest.warns(UserWarning, match="pos_label"):
        ratio = metrics.demographic_parity_ratio(**arguments)
    assert ratio == fairlearn.demographic_parity_ratio(**arguments)
    with pytest.warns(UserWarning, match="never 3"):
        assert metrics.demographic_parity_difference(**arguments, pos_label=3) == 0


def frame_of(metric, y_pred, groups, y_true=None, **keywords):
    return metrics.MetricFrame(
        metrics=metric, y_true=y_true, y_pred=y_pred, sensitive_features=groups, **keywords
    )


def test_an_undefined_rate_is_nan_and_a_blank_outcome_is_left_out():
    with pytest.warns(UserWarning, match="'b'"):
        frame = frame_of(metrics.true_positive_rate, [1, 0, 1], list("aab"), [1, 1, 0], **INTERVAL)
    assert frame.by_group["a"] == 0.5
    assert np.isnan([frame.by_group["b"], frame.difference(), *frame.ratio_ci()]).all()
    with pytest.warns(UserWarning, match="undefined"):
        assert np.isnan(metrics.true_positive_rate([0, 0], [0, 1]))
    for decisions in ([1, None, 0], ["yes", np.nan, "no"], pd.array([True, None, False])):
        with pytest.warns(UserWarning, match="1 row"):
            assert metrics.selection_rate(None, decisions) == 0.5


def test_limits_are_wilsons_and_newcombes():
    decisions, groups = np.repeat([1, 0, 1, 0], [30, 10, 9, 21]), np.repeat(["a", "b"], [40, 30])
    frame = frame_of(metrics.selection_rate, decisions, groups, **INTERVAL)
    assert [end["b"] for end in frame.by_group_ci] == approx(
        proportion_confint(9, 30, method="wilson")
    )
    assert pickle.loads(pickle.dumps(frame)).ratio_ci() == frame.ratio_ci()
    assert frame.overall_ci == approx(proportion_confint(39, 70, method="wilson"))
    assert frame.difference_ci() == approx(confint_proportions_2indep(30, 40, 9, 30, "newcomb"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric",
    [metrics.false_positive_rate, metrics.mean_prediction, metrics.count]
    + [getattr(skm, f"{name}_score") for name in ("accuracy", "recall", "precision", "roc_auc")]
    + [skm.zero_one_loss, skm.mean_absolute_error, skm.mean_squared_error],
)
def test_a_formula_agrees_with_resampling(metric):
    table = people(3, 1_000)
    decisions = np.where(table.score < 0.2 + 0.5 * table.sex, table.truth, table.decision)
    both = {"formula": metric, "resampled": lambda y, p: metric(y, p)}
    frame = frame_of(both, decisions, table.sex, table.truth, n_boot=200, ci_quantiles=[0.16, 0.84])
    low, high = frame.by_group_ci
    width = (high - low).mean()
    assert width.formula == approx(width.resampled, rel=0.3)
    assert ((low <= frame.by_group) & (frame.by_group <= high)).all(axis=None)


@pytest.mark.slow
def test_a_functions_limits_are_fairlearns_but_for_chance():
    table = people(4)
    keywords = {"y_true": table.truth, "y_pred": table.score, "sensitive_features": table.sex}
    keywords |= {"n_boot": 200, "ci_quantiles": [0.16, 0.84], "random_state": 0}
    ours, theirs = frames(lambda m: lambda y, p: p.mean(), **keywords)
    assert np.array(ours.by_group_ci) == approx(np.array(theirs.by_group_ci), abs=0.015)
    assert ours.difference_ci() == approx(theirs.difference_ci(), abs=0.02)
    assert (
        metrics.MetricFrame(metrics=lambda y, p: p.mean(), **keywords).ratio_ci() == ours.ratio_ci()
    )


@pytest.mark.parametrize("rates", [[0.4] * 4, [0.2, 0.4, 0.45, 0.5]])
def test_the_limits_of_an_extreme_cover_it_even_where_groups_are_equal(rates):
    random, rates, held = np.random.default_rng(0), np.array(rates), []
    groups, low, high, mean = np.repeat(range(4), 80), rates.min(), rates.max(), rates.mean()
    truths = [low, high, high - low, low / high, mean - low, low / mean]
    for _ in range(100):
        frame = frame_of(
            metrics.selection_rate, random.random(320) < rates[groups], groups, **INTERVAL
        )
        limits = [frame.group_min_ci(), frame.group_max_ci()]
        limits += [
            gap(method) for method in METHODS for gap in (frame.difference_ci, frame.ratio_ci)
        ]
        held.append([a - 1e-9 <= t <= b + 1e-9 for t, (a, b) in zip(truths, limits, strict=True)])
    assert np.mean(held, axis=0).min() >= 0.9


@pytest.mark.parametrize("seed", range(4))
def test_blank_groups_are_counted_and_bounded(seed):
    names = "abc"[: 2 + seed % 2]
    known = [*names * 5]
    decisions = np.random.default_rng(seed).integers(2, size=len(known) + 4)
    with pytest.warns(UserWarning, match="4 rows"):
        frame = frame_of(metrics.selection_rate, decisions, [*known, None, np.nan, pd.NA, None])
    assert (frame.unknown_rows, frame.overall) == (4, approx(decisions.mean()))
    filled = [np.array([*known, *blanks]) for blanks in product(names, repeat=4)]
    rates = np.array([[decisions[groups == name].mean() for name in names] for groups in filled])
    gaps, ratios = np.ptp(rates, axis=1), rates.min(axis=1) / rates.max(axis=1)
    (least, most), (lowest, highest) = frame.difference_bounds(), frame.ratio_bounds()
    assert (most, lowest) == approx((gaps.max(), ratios.min()))
    assert least <= gaps.min() + 1e-12 and highest >= ratios.max() - 1e-12


def test_a_blank_control_is_a_stratum_and_polars_is_read():
    groups, controls = pl.DataFrame({"g": list("abab")}), pl.Series("c", ["x", "x", None, None])
    frame = frame_of(
        metrics.selection_rate, pl.Series([1, 0, 1, 1]), groups, control_features=controls
    )
    assert frame.by_group.index.names == ["c", "g"]
    assert frame.difference().tolist() == frame.difference_bounds()[1].tolist() == [1, 0]


def test_rows_pair_by_position_unless_an_index_is_another_reordered():
    decisions, groups = pd.Series([1, 1, 0], [7, 8, 9]), pd.Series(list("aab"))
    assert frame_of(metrics.selection_rate, decisions, groups).difference() == 1
    with pytest.raises(InputError, match="indexes"):
        frame_of(metrics.selection_rate, decisions, groups.set_axis([9, 8, 7]))


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"y_pred": [0.2, 0.7]}, "cut-off"),
        ({"y_pred": ["cat", "dog"]}, "pos_label"),
        ({"y_pred": np.eye(2)}, "predict_proba"),
        ({"y_pred": [1]}, "2 rows"),
        ({"groups": "sex"}, "name"),
        ({"groups": [None, None]}, "blank"),
        ({"metric": "selection_rate"}, "function"),
        ({"metric": metrics.true_positive_rate}, "y_true"),
        ({"sample_params": {"sample_weight": [1, -1]}}, "negative"),
        ({"metric": {"n": metrics.count}, "sample_params": {"sample_weight": [1, 1]}}, "names"),
        ({"n_boot": 5}, "both"),
        ({"n_boot": 5, "ci_quantiles": [95]}, "between"),
    ],
)
def test_bad_input_is_named(changes, cause):
    keywords = {"metric": metrics.selection_rate, "y_pred": [1, 0], "groups": ["a", "b"]}
    with pytest.raises(InputError, match=cause):
        frame_of(**keywords | changes)


def test_the_base_rates_load_neither_pandas_nor_scikit_learn():
    program = (
        "import sys; from fairgap.metrics import selection_rate_ratio as ratio;"
        "assert ratio(None, [1, 0, 1], sensitive_features=['a', 'a', 'b']) == 0.5;"
        "assert not {'pandas', 'sklearn'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.filterwarnings("ignore:The group is blank")
def test_a_pickled_frame_holds_every_result_and_no_row():
    import pickle

    from fairgap.metrics import MetricFrame, selection_rate

    rng = np.random.default_rng(0)
    y, groups = rng.integers(2, size=20_000), rng.choice(np.array(["a", "b", None]), 20_000)
    frame = MetricFrame(
        metrics={"rate": selection_rate, "mean": lambda truth, predicted: predicted.mean()},
        y_true=y,
        y_pred=y,
        sensitive_features=groups,
        n_boot=5,
        ci_quantiles=[0.1, 0.9],
    )
    saved = pickle.dumps(frame)

    def results(frame):
        gaps = [frame.ratio(), *frame.difference_ci(), *frame.ratio_bounds(), frame.overall]
        return [*gaps, frame.by_group, *frame.by_group_ci]

    assert len(saved) < 10_000
    assert pickle.loads(saved).unknown_rows == frame.unknown_rows
    assert all(map(lambda a, b: a.equals(b), results(pickle.loads(saved)), results(frame)))


def test_scores_that_reach_one_are_no_decisions():
    from fairgap.metrics import selection_rate

    with pytest.raises(ValueError, match="scores"):
        selection_rate([1, 0, 1], [1.0, 0.2, 0.7])
