import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

import fairgap
from benchmarks.scores import biased, table

ROLES = {"truth": "truth", "sensitive": "group=a", "features": []}
FLAGS = ["--truth", "truth", "--sensitive", "group=a", "--rate", "0.4"]


@pytest.fixture(scope="module")
def rows():
    return table(0, 4_000).drop("person")


def ratio(rows, selected):
    rates = dict(rows.select("group", d=selected).group_by("group").mean().rows())
    return rates["b"] / rates["a"]


def top(name, share=0.4):
    return pl.col(name).rank(descending=True) <= share * pl.len()


def test_changes_and_movers_equal_a_direct_count(rows):
    result = fairgap.alternatives(rows, score=["old", "new"], rate=0.4, **ROLES)
    change = result.changes.filter(group="b", measure="selection_rate", contrast="ratio")
    assert change["estimate"].item() == approx(ratio(rows, top("new")) - ratio(rows, top("old")))
    areas = [roc_auc_score(rows["truth"], rows[name]) for name in ("old", "new")]
    assert result.candidates["auc"].to_list() == approx(areas)
    assert result.changes.row(0, named=True)["estimate"] == approx(areas[1] - areas[0])
    moved = rows.select("group", gained=top("new") & ~top("old"), lost=top("old") & ~top("new"))
    assert sorted(result.movers["group", "gained", "lost"].rows()) == sorted(
        moved.group_by("group").sum().rows()
    )


@pytest.mark.parametrize("roles", [{}, {"cluster": "person"}])
def test_every_point_of_a_curve_is_an_audit_at_that_cutoff(roles):
    rows = table(1, 2_000, size=2).with_columns(pl.col("old").round())
    wanted = "selection_rate.ratio>=0.8"
    curve = fairgap.alternatives(
        rows, score="old", cutoff=1, require=wanted, **ROLES, **roles
    ).curves
    assert curve["cutoff"].to_list() == sorted(set(rows["old"]), reverse=True)[:-1]
    for point in curve.to_dicts()[2::2]:
        decided = rows.with_columns(d=pl.col("old") >= point["cutoff"])
        audited = fairgap.audit(decided, decision="d", require=wanted, **ROLES, **roles)
        [ruling] = audited.requirements.to_dicts()
        assert (point["ratio"], point["low"], point["high"]) == approx(
            (ruling["estimate"], ruling["low"], ruling["high"])
        )
        assert point["verdict"] == audited.verdict
        assert point["accuracy"] == approx((decided["d"] == decided["truth"]).mean())


def test_only_a_clear_gain_at_no_clear_cost_is_better(rows):
    random, member = np.random.default_rng(1), pl.col("group") == "b"
    rows = rows.with_columns(
        twin=pl.col("old") + random.normal(0, 0.01, rows.height),
        coin=random.random(rows.height),
        harsh=pl.col("old") - member,
    )
    scores = ["old", "new", "twin", "coin", "harsh"]
    result = fairgap.alternatives(rows, score=scores, rate=0.4, **ROLES)
    assert result.candidates["better"].to_list() == [None, True, False, False, False]
    assert result.candidates["reason"][2:].to_list() == [
        "no_clear_gain",
        "less_accurate",
        "harms_a_group",
    ]
    lenient = fairgap.alternatives(rows, score=["old", "coin"], rate=0.4, margin=0.5, **ROLES)
    assert lenient.candidates["better"][1]


def chosen(rows, **keywords):
    return fairgap.alternatives(rows, **{"score": ["old", "new"], "rate": 0.4} | ROLES | keywords)


@pytest.mark.parametrize(
    "size, after, choice, reason",
    [
        (4_000, (-0.5, 0), "keep", "reverses_a_gap"),
        (4_000, (0, -0.5), "keep", "no_clear_gain"),
        (4_000, (0, 0), "switch", None),
        (100, (0, -0.4), "too_few", "too_few"),
        (20, (0, -0.5), "too_few", "too_few"),
    ],
)
def test_the_first_line_says_which_score_to_use(size, after, choice, reason):
    result = chosen(biased(0, size, (0, -0.5), after))
    facts = result.findings[0].facts
    assert (facts["choice"], facts["use"]) == (choice, "new" if choice == "switch" else "old")
    assert result.candidates["reason"][1] == reason


@pytest.mark.parametrize("reference", "abc")
@pytest.mark.slow
def test_the_spread_is_between_the_extremes_whatever_the_reference(reference):
    rows = biased(0, 9_000, (0, -0.6, 0.1), (0, -0.1, -0.1))
    result = chosen(rows, sensitive=f"group={reference}")
    rates = rows.select("group", old=top("old"), new=top("new")).group_by("group").mean()
    expected = [rates[name].min() / rates[name].max() for name in ("old", "new")]
    assert result.spreads["before", "after"].row(0) == approx(expected)
    assert result.candidates["better"][1]


def test_a_handful_of_people_do_not_set_the_spread():
    rows = biased(0, 4_000, (0, -0.5), (0, 0))
    few = rows.head(3).with_columns(group=pl.lit("z"), old=-9.0, new=-9.0)
    result = chosen(pl.concat([rows, few]))
    assert result.candidates["better"][1]
    assert result.finding("left_out_of_spread").facts["groups"] == ["z"]


def test_the_fairest_of_the_better_scores_is_chosen():
    rows = biased(0, 8_000, (0, -0.6), (0, 0)).with_columns(half=pl.mean_horizontal("old", "new"))
    result = chosen(rows, score=["old", "half", "new"])
    assert result.candidates["better"].to_list() == [None, True, True]
    assert result.findings[0].facts["use"] == "new"


def test_a_loss_beyond_the_margin_must_be_ruled_out():
    rows = biased(0, 400, (0, -0.8), (0, 0))
    noisy = rows.with_columns(pl.col("new") + np.random.default_rng(1).normal(0, 0.6, 400))
    assert chosen(noisy).findings[0].facts["choice"] == "too_few"
    assert chosen(noisy, margin=0.2).findings[0].facts["choice"] == "switch"


def test_a_risk_score_gives_the_mirror_image(rows):
    keywords = {"score": ["old", "new"], **ROLES}
    plain = fairgap.alternatives(rows, cutoff=0.5, **keywords)
    turned = rows.with_columns(-pl.col("old", "new"))
    risks = fairgap.alternatives(turned, cutoff=-0.5, lower_is_better=True, **keywords)
    for name in ("changes", "comparisons"):
        figures = (getattr(each, name)["estimate", "se"].to_numpy() for each in (plain, risks))
        assert np.allclose(*figures)


def test_ties_share_the_places_and_blank_scores_count_for_no_candidate(rows):
    rows = rows.with_columns(new=pl.when(pl.int_range(pl.len()) >= 100).then(pl.col("new").round()))
    result = fairgap.alternatives(rows, score=["old", "new"], rate=0.4, **ROLES)
    assert result.candidates["selection_rate"].to_list() == approx([0.4, 0.4])
    assert result.finding("unscored_rows").facts["rows"] == 100
    assert result.movers["n"].sum() == 3_900
    assert result.finding("tied_at_cutoff").facts["candidate"] == "new"


def test_counts_give_what_their_rows_give(rows):
    rows = rows.with_columns(pl.col("old", "new").round())
    keywords = {"score": ["old", "new"], "rate": 0.4, **ROLES}
    counted = fairgap.alternatives(rows.group_by(rows.columns).len("n"), count="n", **keywords)
    expected = fairgap.alternatives(rows, **keywords).changes["estimate", "se", "low"]
    assert np.allclose(counted.changes["estimate", "se", "low"], expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scores, require, status",
    [
        (("old", "new"), "selection_rate.ratio.change>=-0.02", 0),
        (("new", "old"), "selection_rate.ratio.change>=-0.02", 1),
        (("old", "new"), "selection_rate.ratio.change>=0.25", 3),
        (("new", "old"), "auc.change>=-0.01", 1),
        (("old", "new"), "selection_rate.ratio>=0.8", 0),
        (("old",), "auc.change>=0", 2),
        (("old", "new"), "precision.change>=0", 2),
    ],
)
def test_the_gate_has_the_audits_statuses(cli, rows, tmp_path, scores, require, status):
    rows.write_csv(tmp_path / "t.csv")
    named = [word for name in scores for word in ("--score", name)]
    assert (
        cli("alternatives", tmp_path / "t.csv", *named, *FLAGS, "--require", require).status
        == status
    )


def test_a_cutoff_that_selects_nobody_is_refused(rows):
    with pytest.raises(fairgap.InputError, match="nobody"):
        fairgap.alternatives(rows, score="old", cutoff=50, **ROLES)


FOUR_FIFTHS = "selection_rate.ratio>=0.8"


def even_scores(size, shortfalls):
    """Each group has the scores 0 to 19 equally often, less its shortfall."""
    scores = np.arange(size) % 20
    return pl.concat(
        pl.DataFrame({"group": group, "old": scores - shortfall, "truth": scores % 3 > 0})
        for group, shortfall in shortfalls.items()
    )


@pytest.mark.parametrize("method", ["auto", "known", "robust", "bounds"])
def test_unknown_groups_get_one_verdict_at_a_cutoff(method):
    rows = even_scores(3_000, {"a": 0, "b": 1})
    hidden = np.random.default_rng(0).random(rows.height) < 0.3
    rows = rows.with_columns(group=pl.when(~pl.Series(hidden)).then("group"))
    result = fairgap.alternatives(
        rows, score="old", cutoff=10, require=FOUR_FIFTHS, method=method, **ROLES
    )
    assert result.verdict == ("pass" if method in ("known", "robust") else "undecided")
    assert set(result.curves.filter(cutoff=10)["verdict"]) == {result.verdict}
    assert result.findings[0].facts["verdict"] == result.verdict
    is_recommended = result.finding("cutoff_that_holds").facts["cutoff"] == 10
    assert is_recommended == (result.verdict == "pass")


def test_a_recommended_cutoff_allows_for_the_search():
    rows = even_scores(400, {"a": 0, "b": 2})
    result = fairgap.alternatives(rows, score="old", cutoff=15, **ROLES)
    cutoffs = result.curves["cutoff"].to_list()

    def highest_pass(alpha):
        for cutoff in cutoffs:
            a, b = (len(rows.filter(pl.col("old") >= cutoff, group=name)) for name in "ab")
            interval = confint_proportions_2indep(b, 400, a, 400, compare="ratio", alpha=alpha)
            if interval[0] >= 0.8:
                return cutoff

    assert result.curves.filter(verdict="pass")["cutoff"].max() == highest_pass(0.05)
    recommended = result.finding("cutoff_that_holds").facts["cutoff"]
    assert recommended == highest_pass(0.05 / len(cutoffs)) < highest_pass(0.05)


def test_the_chart_draws_the_deciding_group_and_counts_the_rest():
    rows = pl.concat([even_scores(400, dict.fromkeys("abcdefg", 0)), even_scores(200, {"z": 6})])
    result = fairgap.alternatives(rows, score="old", cutoff=10, require=FOUR_FIFTHS, **ROLES)
    assert result.findings[0].facts["group"] == "z"
    [curve] = [each for each in result.document().exhibits if each.name == "curve:old:group"]
    drawn = curve.draw.args[0]
    assert "z" in drawn and set("bcdefgz") <= set(curve.table.header)
    assert f"leaves out {7 - len(drawn)}" in curve.notes[0]


def test_one_candidate_is_not_counted_aloud(rows):
    result = fairgap.alternatives(rows, score=["old", "new"], rate=0.4, **ROLES)
    assert not any("1 candidate" in finding.text for finding in result.findings)
    selection = result.conclusions.filter(measure="selection_rate")
    assert dict(selection["candidate", "status"].rows()) == {"old": "worse", "new": "unclear"}


def test_a_failed_change_allows_for_the_candidates_tried(rows):
    def judged(*others):
        table = rows.with_columns(pl.col("old").alias(name) for name in others)
        limit = "selection_rate.ratio.change>=-0.02"
        result = fairgap.alternatives(
            table, score=["new", *others], rate=0.4, require=limit, **ROLES
        )
        return result.requirements.row(0, named=True)

    alone, of_two = judged("x"), judged("x", "y")
    assert (alone["corrected"], of_two["corrected"]) == (False, True)
    assert of_two["low"] < alone["low"] < alone["high"] < of_two["high"]
