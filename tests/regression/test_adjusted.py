from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import root
from scipy.special import expit
from scipy.stats import ttest_ind
from statsmodels.stats.proportion import confint_proportions_2indep

from fairgap.analysis.controls import ControlColumns
from fairgap.analysis.explanation.blanks import adjusted_comparisons
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.groups.attributes import read_attributes
from fairgap.analysis.groups.options import GroupOptions
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.measures.definitions import MEASURES
from fairgap.measures.membership import Membership
from fairgap.measures.tally import Tally
from fairgap.table.options import ReadOptions, RoleOptions
from fairgap.table.roles import open_roles

NAMES = ("a", "ref", "b")


def sample(rows=3_000, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, rows, p=[0.3, 0.5, 0.2])
    income = rng.normal(size=rows) - 0.4 * (codes == 0)
    job = rng.choice(["x", "y", "z", ""], rows, p=[0.4, 0.3, 0.2, 0.1])
    score = income + (job == "y") - 0.6 * (codes == 0) + rng.logistic(size=rows)
    controls = pl.DataFrame(
        {"income": np.where(rng.random(rows) < 0.1, np.nan, income), "job": job}
    ).with_columns(pl.col("income").fill_nan(None), pl.col("job").replace("", None))
    return score, codes, controls


def run(outcome, groups, controls, binary=True, count=None, **sampling):
    """`groups` holds codes, or a matrix of memberships."""
    tally = Tally.of_rows(**{"decision" if binary else "score": outcome}, **sampling)
    if count is not None:
        tally = replace(
            tally.scaled(count), units=tally.units if tally.cluster is not None else count.sum()
        )
    if groups.ndim == 1:
        membership = Membership.of_codes("g", NAMES, 1, tally, groups)
    else:
        membership = Membership.of("robust", NAMES, 1, tally, groups, "g")
    [found], notes = adjusted_comparisons(
        Attribute("g", {membership.method: membership}, True, 0),
        MEASURES["selection_rate" if binary else "mean_score"],
        ControlColumns(controls.get_columns()),
    )
    return SimpleNamespace(**{"odds_ratio": None, **found.contrasts}, notes=tuple(notes))


def matrix(controls, *indicators):
    """The design written out in full, with the groups first."""
    income, job = controls["income"].to_numpy(), controls["job"].fill_null("blank").to_list()
    columns = [np.ones(len(job)), np.nan_to_num(income), np.isnan(income)]
    return np.column_stack([*indicators, *columns, pd.get_dummies(job, drop_first=True)]) * 1.0


def codes_of(result):
    return {note.code for note in result.notes}


def test_a_score_equals_weighted_least_squares():
    score, codes, controls = sample()
    weight = np.random.default_rng(1).lognormal(size=len(score))
    result = run(score, codes, controls, binary=False, weight=weight * 1_000)
    each = sm.WLS(score, matrix(controls, codes == 0, codes == 2), weight).fit(cov_type="HC2")
    rest = sm.WLS(score, matrix(controls, codes != 1), weight).fit(cov_type="HC2")
    gap = result.difference
    assert gap.estimate[[0, 2, 3]] == pytest.approx([*each.params[:2], rest.params[0]])
    assert gap.se[[0, 2, 3]] == pytest.approx([*each.bse[:2], rest.bse[0]])
    assert np.isnan(gap.estimate[1])
    assert (result.odds_ratio, result.notes) == (None, ())


@pytest.mark.parametrize("clustered", [False, True])
def test_a_decision_equals_logistic_regression(clustered):
    score, codes, controls = sample()
    cluster = np.argsort(np.argsort(score + np.random.default_rng(1).normal(0, 3, 3_000))) // 6
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": cluster}}
    result = run(score > 0, codes, controls, cluster=cluster if clustered else None)
    design = matrix(controls, codes == 0, codes == 2)
    peer = sm.Logit(score > 0, design).fit(disp=0, **(errors if clustered else {"cov_type": "HC0"}))
    assert np.log(result.odds_ratio.estimate[[0, 2]]) == pytest.approx(peer.params[:2])
    assert result.odds_ratio.se[[0, 2]] == pytest.approx(peer.bse[:2], rel=0.005)

    def effect(params):
        linear = design[codes == 0] @ params
        return np.atleast_1d(np.mean(expit(linear) - expit(linear - params[0])))

    gradient = sm.tools.numdiff.approx_fprime(peer.params, effect, centered=True).ravel()
    gap, se = result.difference.take(0), np.sqrt(gradient @ peer.cov_params() @ gradient)
    assert gap.estimate == pytest.approx(effect(peer.params)[0])
    assert gap.se == pytest.approx(se, rel=0.005)
    assert gap.high - gap.low == pytest.approx(2 * 1.96 * se, rel=0.03)
    assert result.notes == ()


def test_weights_count_like_repeated_rows():
    score, codes, controls = sample(500)
    weight = np.arange(500) % 4
    rows = np.repeat(np.arange(500), weight)
    weighted = run(score > 0, codes, controls, weight=weight)
    repeated = run(score[rows] > 0, codes[rows], controls[rows], cluster=rows)
    assert weighted.difference.estimate == pytest.approx(repeated.difference.estimate, nan_ok=True)
    assert weighted.difference.se == pytest.approx(repeated.difference.se, rel=0.03, nan_ok=True)


@pytest.mark.parametrize(
    "counts", [(0, 200, 100, 200), (3, 15, 40, 90), (1, 1, 5, 10), (9, 20, 0, 30)]
)
def test_without_controls_the_interval_is_newcombes(counts):
    a, n1, c, n0 = counts
    outcome = np.r_[np.arange(n1) < a, np.arange(n0) < c]
    gap = run(outcome, np.repeat([0, 1], [n1, n0]), pl.DataFrame()).difference.take(0)
    limits = confint_proportions_2indep(*counts, method="newcomb")
    assert gap.estimate == pytest.approx(a / n1 - c / n0, abs=1e-7)
    assert (gap.low, gap.high) == pytest.approx(limits, abs=0.016)


def test_three_scores_get_welchs_interval_and_one_gets_none():
    scores = np.r_[1.0, 2.0, 4.0, np.random.default_rng(0).normal(size=500), 9.0]
    gap = run(scores, np.repeat([0, 1, 2], [3, 500, 1]), pl.DataFrame(), binary=False).difference
    welch = ttest_ind(scores[:3], scores[3:-1], equal_var=False).confidence_interval()
    assert (gap.low[0], gap.high[0]) == pytest.approx(welch, rel=0.02)
    assert (gap.low[2], gap.high[2]) == (-np.inf, np.inf)


def test_ignores_units_and_row_order():
    score, codes, controls = sample(600)
    changed = controls.with_columns(pl.col("income") * 1e9 + 1e11).reverse()
    first, second = run(score > 0, codes, controls), run(score[::-1] > 0, codes[::-1], changed)
    assert first.difference.low == pytest.approx(second.difference.low, nan_ok=True)


@pytest.mark.parametrize("column", [pl.col("flag").cast(pl.String), pl.col("flag") * 1.0])
def test_a_level_with_one_outcome_leaves_the_other_rows_estimates(column):
    score, codes, controls = sample()
    flag = np.arange(len(score)) < 300
    outcome = (score > 0) & ~flag
    result = run(outcome, codes, controls.with_columns(flag=flag).with_columns(column))
    without = run(outcome[~flag], codes[~flag], controls.filter(~flag))
    assert result.odds_ratio.low == pytest.approx(without.odds_ratio.low, nan_ok=True, rel=1e-5)
    share = np.mean(~flag[codes == 0])
    assert result.difference.estimate[0] == pytest.approx(without.difference.estimate[0] * share)
    [note] = result.notes
    assert note.code == "separation"
    assert note.facts == {"columns": ["flag"], "decided": 300, "rows": 3_000}


def test_a_group_that_is_never_selected_has_a_difference_but_no_odds_ratio():
    score, codes, controls = sample()
    outcome, others = (score > 0) & (codes != 0), codes != 0
    result = run(outcome, codes, controls)
    design = matrix(controls, codes == 2)
    expected = sm.Logit(outcome[others], design[others]).fit(disp=0).predict(design[~others])
    assert result.difference.estimate[0] == pytest.approx(-expected.mean())
    assert result.difference.high[0] < -0.4
    assert np.isnan(result.odds_ratio.estimate[0])
    assert np.isfinite(result.odds_ratio.estimate[2:]).all()
    assert codes_of(result) == {"separation"}


@pytest.mark.parametrize("as_text", [False, True])
def test_a_control_that_decides_everything_leaves_no_gap_to_estimate(as_text):
    score, codes, controls = sample(500)
    leak = pl.Series((score > 0).astype(str) if as_text else score)
    result = run(score > 0, codes, controls.with_columns(leak=leak))
    assert np.isnan([result.difference.estimate, result.odds_ratio.estimate]).all()
    assert codes_of(result) == {"separation"}


@pytest.mark.parametrize("binary", [False, True])
def test_collinear_controls_change_nothing(binary):
    score, codes, controls = sample()
    outcome = score > 0 if binary else score
    extra = controls.with_columns(
        cents=pl.col("income") * 100, role="job", one=1.0, none=pl.lit(None, pl.Float64)
    )
    plain, padded = run(outcome, codes, controls, binary), run(outcome, codes, extra, binary)
    assert padded.difference.low == pytest.approx(plain.difference.low, nan_ok=True)
    assert codes_of(padded) == {"collinear_controls"}


@pytest.mark.parametrize("binary", [False, True])
def test_a_control_that_is_a_group_leaves_only_that_group_undefined(binary):
    score, codes, controls = sample()
    controls = controls.with_columns(club=(codes == 2).astype(str))
    result = run(score > 0 if binary else score, codes, controls, binary)
    assert np.isnan(result.difference.estimate).tolist() == [False, True, True, False]
    assert codes_of(result) == {"collinear_controls", "control_is_proxy"}


def test_an_outlier_in_a_control_is_not_separation():
    score, codes, controls = sample()
    wild = controls.with_columns(controls["income"].scatter(int(np.argmax(score)), 1e9))
    plain, result = run(score > 0, codes, controls), run(score > 0, codes, wild)
    assert result.odds_ratio.estimate[0] == pytest.approx(plain.odds_ratio.estimate[0], rel=0.01)
    assert result.notes == ()


def test_an_identifier_is_refused():
    score, codes, controls = sample(200)
    with pytest.raises(InputError, match=r"'id' has 200 different values.*identifier"):
        run(score > 0, codes, controls.with_columns(id=pl.format("n{}", pl.int_range(200))))


def test_hundreds_of_levels_recover_the_true_odds_ratio():
    rng = np.random.default_rng(0)
    branch = rng.integers(300, size=40_000)
    level = rng.normal(size=300)[branch]
    codes = (rng.random(40_000) < expit(level / 2)).astype(int)
    outcome = level - 0.5 * (codes == 0) + rng.logistic(size=40_000) > 0
    ratio = run(outcome, codes, pl.DataFrame({"branch": branch.astype(str)})).odds_ratio
    assert ratio.low[0] < np.exp(-0.5) < ratio.high[0] < 0.7


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 25), st.booleans(), st.booleans())
def test_tiny_tables_give_sane_figures_or_none(seed, rows, binary, clustered):
    score, codes, controls = sample(rows, seed)
    cluster = np.arange(rows) // 3 if clustered else None
    result = run(score > 0 if binary else score, codes, controls, binary, cluster=cluster)
    gap = result.difference.take(np.flatnonzero(~np.isnan(result.difference.estimate)))
    assert (gap.low < gap.high).all()
    assert ((gap.low <= gap.estimate) & (gap.estimate <= gap.high)).all()
    assert not binary or (np.abs([gap.low, gap.high]) <= 1 + 1e-9).all()


def figures(result):
    return np.array(
        [list(vars(each).values()) for each in (result.difference, result.odds_ratio) if each]
    )


def partly_hidden(codes, seed=1):
    """Augmented weights for groups of which 40% are hidden: some are negative."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([6, 10, 4], len(codes))
    boost = (rng.random(len(codes)) < 0.6) / 0.6
    return chances + boost[:, None] * (np.eye(3)[codes] - chances)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_a_matrix_of_known_groups_gives_the_known_figures(binary, clustered):
    score, codes, controls = sample(600)
    outcome = score > 0 if binary else score
    sampling = (
        {"cluster": np.arange(600) // 4, "weight": 1 + np.arange(600) % 3} if clustered else {}
    )
    known = run(outcome, codes, controls, binary, **sampling)
    matrix = run(outcome, np.eye(3)[codes], controls, binary, **sampling)
    assert figures(matrix) == pytest.approx(figures(known), nan_ok=True, rel=1e-9)


@pytest.mark.parametrize("binary", [False, True])
def test_negative_memberships_solve_the_stacked_equations(binary):
    score, codes, controls = sample()
    outcome, shares = (score > 0) * 1.0 if binary else score, partly_hidden(codes)
    assert shares.min() < 0
    everyone = np.ones(len(score))
    stacked = np.array(
        [matrix(controls, everyone * (at == 0), everyone * (at == 2)) for at in range(3)]
    )

    def terms(params):
        fitted = expit(stacked @ params) if binary else stacked @ params
        return np.einsum("ia,ai,aij->ij", shares, outcome - fitted, stacked)

    solved = root(lambda params: terms(params).sum(axis=0), np.zeros(stacked.shape[2]), tol=1e-12).x
    bread = np.linalg.inv(sm.tools.numdiff.approx_fprime(solved, lambda at: terms(at).sum(axis=0)))
    errors = np.linalg.norm(terms(solved) @ bread, axis=0)
    result = run(outcome, shares, controls, binary)
    found = result.odds_ratio if binary else result.difference
    estimates = found.estimate[[0, 2]]
    assert (np.log(estimates) if binary else estimates) == pytest.approx(solved[:2])
    assert found.se[[0, 2]] == pytest.approx(errors[:2], rel=0.01)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("clustered", [False, True])
def test_a_count_is_exactly_that_many_rows(binary, hidden, clustered):
    score, codes, controls = sample(150)
    outcome, groups = score > 0 if binary else score, partly_hidden(codes) if hidden else codes
    count, weight = np.arange(150) % 5, 1.0 + np.arange(150) % 3
    rows, cluster = np.repeat(np.arange(150), count), np.arange(150) // 3 if clustered else None
    counted = run(outcome, groups, controls, binary, count, weight=weight, cluster=cluster)
    repeated = {"weight": weight[rows], "cluster": cluster[rows] if clustered else None}
    expanded = run(outcome[rows], groups[rows], controls[rows], binary, **repeated)
    assert figures(counted) == pytest.approx(figures(expanded), nan_ok=True, rel=1e-8)
    assert counted.notes == expanded.notes


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(5, 60), st.booleans())
def test_tiny_tables_with_negative_memberships_give_sane_figures_or_none(seed, rows, binary):
    score, codes, controls = sample(rows, seed)
    gap = run(
        score > 0 if binary else score, partly_hidden(codes, seed), controls, binary
    ).difference
    gap = gap.take(np.flatnonzero(~np.isnan(gap.estimate)))
    assert ((gap.low <= gap.estimate) & (gap.estimate <= gap.high) & (gap.low < gap.high)).all()


@pytest.mark.parametrize("binary", [False, True])
def test_years_of_schooling_are_no_codes(binary):
    rng = np.random.default_rng(0)
    codes = rng.integers(2, size=20_000)
    years = np.clip(rng.normal(12 + codes, 3).round(), 0, 20)
    # Diplomas pay, so levels do fit better than a line.
    score = 0.1 * years + 0.3 * (years >= 16) - 0.2 * (codes == 0) + rng.logistic(0, 0.3, 20_000)
    assert (
        run(score > 1.2 if binary else score, codes, pl.DataFrame({"years": years}), binary).notes
        == ()
    )


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("groups", "tolerance"), [(2, 0.003), (3, 0.03)])
def test_the_tipping_point_is_where_a_new_fit_finds_no_gap(binary, groups, tolerance):
    score, codes, controls = sample(1_500)
    codes, hidden = np.minimum(codes, groups - 1), np.random.default_rng(2).random(1_500) < 0.4
    outcome = 1.0 * (score > 0) if binary else score
    table = controls.with_columns(y=outcome, g=pl.when(~pl.Series(hidden)).then(pl.Series(codes)))
    roles = {"decision" if binary else "score": "y", "sensitive": "g=1", "control": "income,job"}
    data = Reading.read(*open_roles(table, RoleOptions(**roles), ReadOptions()))
    [attribute] = read_attributes(data, GroupOptions())
    known, robust = adjusted_comparisons(attribute, data.reported_measure, ControlColumns.of(data))[
        0
    ]
    assert (known.odds_to_reverse, robust.method) == (None, "robust")
    order = [attribute.main.names.index(str(code)) for code in range(groups)]
    shares = np.pad(attribute.robust.membership.matrix[:, order], [(0, 0), (0, 3 - groups)])
    without_gap = matrix(controls, *shares.T[2:groups])
    above = outcome > (0.5 if binary else sm.OLS(score, without_gap).fit().predict())
    factors = robust.odds_to_reverse[order[0]] ** np.outer(above - 0.5, [1, -1, 0])
    moved = (shares * factors)[hidden]
    shares[hidden] = moved / moved.sum(axis=1, keepdims=True)
    left = run(outcome, shares, controls, binary).difference.estimate[0]
    assert abs(left) < tolerance * -robust.gap("0").estimate
