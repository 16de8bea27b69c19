import re

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.table.directions import sense_of_amount, sense_of_event

RATIO = ("--require", "selection_rate.ratio>=0.8")
COUNTED = ("--count", "people", "--sensitive", "group=A", "--json", "-")
SELECTED = {"decision": "Selected", "sensitive": "group=A"}


def counts(name, a=100, b=500, yes="yes", no="no"):
    """How many of a thousand in each group have a yes."""
    return {"group": list("AABB"), name: [yes, no] * 2, "people": [a, 1000 - a, b, 1000 - b]}


def scored(score="s", truth="y", slope=1.0, rows=600):
    """B scores higher, and with a positive `slope` so do those whose truth is 1."""
    rng = np.random.default_rng(0)
    group, true = rng.choice(["A", "B"], rows), rng.integers(0, 2, rows)
    values = slope * true + (group == "B") + rng.normal(size=rows)
    return {"group": group.tolist(), score: values.round(3).tolist(), truth: true.tolist()}


def first(run, measure=None):
    conclusions = run.json["conclusions"]
    return next(each for each in conclusions if measure in (None, each["measure"]))


def asked(verb, table, **keywords):
    try:
        verb(table, **keywords)
    except fairgap.OpenQuestions as error:
        return [question.code for question in error.questions]
    return []


@pytest.mark.parametrize(
    "name, sense",
    [
        *(("SUSPECT_ARRESTED_FLAG", "bad"), ("selected_for_layoff", "bad"), ("no_denied", "bad")),
        *(("no_offer", "bad"), ("non_white_denied", "bad"), ("low_risk", "good")),
        *(("not_denied", "good"), ("no_hired", "good"), ("selected_for_interview", "good")),
        *(("referred", "either"), ("prediction", None), ("research", None)),
    ],
)
def test_what_a_name_says(name, sense):
    assert sense_of_event(name) == sense


def test_what_the_name_of_an_amount_says():
    names = ("RiskScore", "default_probability", "hourly_rate", "credit_score")
    assert list(map(sense_of_amount, names)) == ["bad", "bad", "good", None]


class TestHarms:
    def test_as_a_harm_it_fails(self, ask, saved):
        questions = ask("audit", saved(counts("denied")), "--decision", "denied", *COUNTED, *RATIO)
        bad, good = questions["outcome_direction"].runs
        assert (bad.json["verdict"], good.json["verdict"]) == ("fail", "pass")
        assert (first(bad)["status"], first(bad)["estimate"]) == ("worse", pytest.approx(0.4))

    def test_a_number_of_people_harmed(self, ask, saved):
        table = saved({"group": ["A", "B"], "denied": [10, 50], "of": [100, 100]})
        questions = ask("audit", table, "--decision", "denied", "--out-of", "of", *COUNTED[2:])
        runs = questions["outcome_direction"].runs
        assert [first(run)["status"] for run in runs] == ["worse", "better"]

    @pytest.mark.parametrize("no", [None, "-"])
    def test_a_harm_that_was_only_ticked(self, ask, saved, no):
        questions = ask("audit", saved(counts("denied", no=no)), "--decision", "denied", *COUNTED)
        assert first(questions["blank_outcome"].runs[0])["status"] == "worse"

    def test_a_label_can_name_the_harm(self):
        keywords = {"decision": "y", "count": "people", "sensitive": "group"}
        assert not asked(fairgap.audit, counts("y"), **keywords)
        assert asked(fairgap.audit, counts("y"), **keywords, label="y=Laid off")

    @pytest.mark.slow
    @pytest.mark.parametrize("name", ["defaulted", "selected"])
    def test_a_target(self, ask, saved, tmp_path, name):
        table, out = saved(scored(truth=name, rows=200)), tmp_path / "model.fairgap"
        questions = ask("fit", table, "--target", name, "--sensitive", "group", "--out", out)
        assert questions["outcome_direction"].question.answers[0].flags == ["--unfavorable", "1"]

    def test_a_harm_among_the_stages(self, ask, saved):
        table = saved(counts("rejected") | {"screened": ["yes"] * 4})
        questions = ask("audit", table, "--stage", "screened", "--stage", "rejected", *COUNTED)
        runs = questions["stage_direction"].runs
        assert [first(run)["estimate"] for run in runs] == pytest.approx([-0.4, 0.4])


class TestTruths:
    @staticmethod
    def loans(truth, yes="yes", no="no"):
        return {
            "group": list("AAAABBBB"),
            "denied": [yes, no] * 4,
            truth: [yes, yes, no, no] * 2,
            "people": [100, 900, 400, 100, 400, 600, 400, 100],
        }

    @pytest.mark.parametrize("truth, yes, no", [("repaid", "yes", "no"), ("y", "Y", "N")])
    def test_a_truth_does_not_silently_turn_with_a_harm(self, ask, saved, truth, yes, no):
        roles = ("--decision", "denied", "--unfavorable", yes, "--truth", truth)
        questions = ask("audit", saved(self.loans(truth, yes, no)), *roles, *COUNTED)
        gaps = [first(run, "true_positive_rate") for run in questions["truth_direction"].runs]
        assert [gap["estimate"] for gap in gaps] == pytest.approx([-0.3, 0])

    @pytest.mark.parametrize("truth", ["repaid", "y", "defaulted"])
    def test_it_is_asked_along_with_the_decision(self, ask, saved, truth):
        roles = ("--decision", "denied", "--truth", truth)
        questions = ask("audit", saved(self.loans(truth)), *roles, *COUNTED)
        assert list(questions) == ["outcome_direction", "truth_direction"]

    @pytest.mark.parametrize("truth", ["defaulted", "y"])
    def test_a_truth_that_is_a_harm_too_raises_nothing(self, truth):
        table = self.loans(truth) | {truth: ["no", "no", "yes", "yes"] * 2}
        keywords = {"decision": "denied", "unfavorable": "yes", "count": "people"}
        assert not asked(fairgap.audit, table, **keywords, truth=truth, sensitive="group")

    @pytest.mark.parametrize("truth", ["repaid", "defaulted"])
    def test_so_it_is_where_letters_must_be_named(self, ask, saved, truth):
        roles = ("--decision", "denied", "--truth", truth)
        assert "truth_direction" in ask(
            "audit", saved(self.loans(truth, "Y", "N")), *roles, *COUNTED
        )

    def test_a_model_of_a_harm(self):
        table = pl.DataFrame(scored(truth="defaulted", rows=80))
        keywords = {"sensitive": "group", "truth": "defaulted", "features": "s", "draws": 2}

        def audit(**answer):
            return fairgap.audit_model(lambda rows: np.asarray(rows["s"]) > 1, table, **answer)

        with pytest.raises(fairgap.OpenQuestions) as raised:
            audit(**keywords)
        results = [audit(**keywords, **a.keywords) for a in raised.value.questions[0].answers]
        gaps = [r.conclusions.filter(measure="selection_rate")["estimate"][0] for r in results]
        assert gaps == pytest.approx([-gaps[1], gaps[1], gaps[1]])


class TestScores:
    ROLES = ("--sensitive", "group=A", "--json", "-")

    def test_a_price(self, ask, saved):
        questions = ask("audit", saved(scored("apr")), "--score", "apr", *self.ROLES)
        runs = questions["score_direction"].runs
        assert [first(run)["status"] for run in runs] == ["worse", "better"]

    @pytest.mark.parametrize("verb", [("audit",), ("alternatives", "--rate", "0.5")])
    def test_a_score_that_runs_backwards(self, ask, saved, verb):
        table = saved(scored(truth="recid"))
        roles = ("--score", "s", "--truth", "recid", "--unfavorable", "1", *verb[1:])
        lower, _ = ask(verb[0], table, *roles, *self.ROLES)["score_direction"].runs
        assert (first(lower)["group"], first(lower)["status"]) == ("B", "worse")

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "score, truth, slope, flags, expected",
        [
            ("s", "y", -1, (), ["truth", "score"]),
            ("risk", "y", 1, (), ["truth", "score"]),
            ("s", "defaulted", 1, (), ["truth", "score"]),
            ("s", "defaulted", -1, (), ["truth"]),
            ("s", "y", 1, ("--lower-is-better",), ["truth"]),
            ("s", "repaid", -1, (), ["score"]),
        ],
    )
    def test_no_answer_opens_another_question(
        self, ask, saved, score, truth, slope, flags, expected
    ):
        table = saved(scored(score, truth, slope))
        questions = ask("audit", table, "--score", score, "--truth", truth, *flags, *self.ROLES)
        assert list(questions) == [f"{name}_direction" for name in expected]

    def test_nor_does_naming_the_good_truth(self, ask, saved):
        table = scored()
        table = saved(table | {"y": [("closed", "lost")[value] for value in table["y"]]})
        assert "score_direction" in ask("audit", table, "--score", "s", "--truth", "y", *self.ROLES)

    def test_a_known_truth_settles_a_name(self):
        table = scored("risk_score", "repaid")
        result = fairgap.audit(table, score="risk_score", truth="repaid", sensitive="group")
        assert result.finding("score_follows_truth").facts["applied"] == ["--higher-is-better"]

    def test_a_candidate_on_the_opposite_scale(self, ask, saved):
        table = scored()
        table = saved(table | {"new": [-value for value in table["s"]]})
        roles = ("--score", "s", "--score", "new", "--truth", "y", "--rate", "0.5")
        assert list(ask("alternatives", table, *roles, *self.ROLES)) == ["opposite_scores"]

    @pytest.mark.parametrize("slope, rows", [(1, 600), (0, 600), (-1, 20)])
    def test_only_a_clear_reversal_is_asked_about(self, slope, rows):
        table = scored(slope=slope, rows=rows)
        assert not asked(fairgap.audit, table, score="s", truth="y", sensitive="group")

    @pytest.mark.parametrize("name", ["rate", "cost"])
    def test_more_pay_is_better_whatever_its_name(self, name):
        table = {"group": ["A", "B"] * 40, name: [20, 15, 21, 16] * 20}
        assert fairgap.pay(table, pay=name, sensitive="group=A").conclusions["status"][0] == "worse"

    def test_compas(self, ask, shared):
        table = shared / "data" / "compas-scores-two-years.csv.gz"
        roles = ("--score", "decile_score", "--truth", "two_year_recid", "--unfavorable", "1")
        groups = ("--sensitive", "race=Caucasian", "--features", "age", "--json", "-")
        lower, _ = ask("audit", table, *roles, *groups)["score_direction"].runs
        assert (first(lower)["group"], first(lower)["status"]) == ("African-American", "worse")


class TestEitherWay:
    SIDED = re.compile(r"worse|better|four-fifths|adverse|good outcome|for action|favour", re.I)

    @staticmethod
    def staff(shares=(0.07, 0.25)):
        rng = np.random.default_rng(0)
        is_b = rng.random(1200) < 0.5
        return {
            "group": np.where(rng.random(1200) < 0.02, None, np.where(is_b, "B", "A")).tolist(),
            "Selected": np.where(rng.random(1200) < np.take(shares, is_b), "Yes", "No").tolist(),
            "rating": rng.integers(1, 6, 1200).tolist(),
            "on": [f"2024-0{month}-15" for month in rng.integers(1, 5, 1200)],
        }

    @pytest.mark.slow
    @pytest.mark.parametrize("shares", [(0.07, 0.25), (0.25, 0.07), (0.2, 0.2)])
    @pytest.mark.parametrize(
        "verb",
        [("audit",), ("explain", "--control", "rating"), ("scan",), ("monitor", "--date", "on")],
    )
    def test_the_first_screen_takes_no_side(self, cli, saved, verb, shares):
        roles = ("--decision", "Selected", "--sensitive", "group=A", *verb[1:])
        run = cli(verb[0], saved(self.staff(shares)), *roles)
        assert run.status == 0
        assert not self.SIDED.findall(run.out.replace("--unfavorable", ""))

    def test_a_gap_differs_until_the_direction_is_said(self):
        result = fairgap.audit(self.staff(), **SELECTED)
        assert result.conclusions["status"][0] == "differs"
        assert not result.finding("adverse_impact")
        assert result.finding("direction_unknown").facts["flags"] == ["--unfavorable", "Yes"]
        named = fairgap.audit(self.staff(), **SELECTED, unfavorable="Yes")
        assert named.conclusions["status"][0] == "worse"

    def test_a_rank_has_no_direction(self):
        result = fairgap.audit(scored("rank"), score="rank", sensitive="group=A")
        assert result.conclusions["status"][0] == "differs"

    def test_a_pass_that_would_turn_is_asked_about(self, ask, saved):
        table = saved(counts("Selected", 70, 330))
        questions = ask("audit", table, "--decision", "Selected", *COUNTED, *RATIO)
        verdicts = [run.json["verdict"] for run in questions["outcome_direction"].runs]
        assert verdicts == ["fail", "pass"]

    def test_so_are_pairs(self, tmp_path):
        keywords = SELECTED | {"control": "rating", "pairs": str(tmp_path / "pairs.csv")}
        assert asked(fairgap.explain, self.staff(), **keywords) == ["outcome_direction"]

    @pytest.mark.parametrize(
        "b, limit, verdict",
        [
            (900, "selection_rate.difference<=0.1", "fail"),
            (505, "selection_rate.ratio>=0.7", "pass"),
        ],
    )
    def test_a_verdict_that_holds_both_ways_is_given(self, b, limit, verdict):
        table, keywords = counts("Selected", 500, b), SELECTED | {"count": "people"}
        for sides in ({}, {"unfavorable": "yes"}):
            assert fairgap.audit(table, **keywords, **sides, require=limit).verdict == verdict

    def test_a_preset_or_applicants_settle_it(self):
        keywords = SELECTED | {"require": RATIO[1]}
        table = counts("Selected", 500, 100)
        by_preset = fairgap.audit(table, **keywords, count="people", preset="ll144")
        table = {"group": ["A", "B"], "Selected": [50, 10], "applicants": [100, 100]}
        for result in (by_preset, fairgap.audit(table, **keywords, out_of="applicants")):
            assert (result.verdict, result.conclusions["status"][0]) == ("fail", "worse")
