import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.core.errors import InputError

MEN = ("--sensitive", "sex=M")


def people(men, women, name="result", **constant):
    """A row for each person, from how many of each sex have each value."""
    sexes = (("M", men), ("F", women))
    rows = [(sex, v) for sex, sizes in sexes for v, size in sizes.items() for _ in range(size)]
    table = pl.DataFrame(rows, ["sex", name], orient="row", infer_schema_length=None)
    skill = np.random.default_rng(0).normal(size=table.height)
    return table.with_columns(skill=skill, **{key: pl.lit(v) for key, v in constant.items()})


def rates(table, *answers, **keywords):
    """Of men and of women, with the keywords of some answers added."""
    keywords = {"decision": "result", "sensitive": "sex=M", **keywords}
    for keyword, value in (pair for answer in answers for pair in answer.keywords.items()):
        added = [keywords[keyword], *np.ravel(value).tolist()] if keyword in keywords else value
        keywords[keyword] = added
    impact = fairgap.audit(table, **keywords).impact
    by_group = {row["group"]: row["selected"] / row["n"] for row in impact.iter_rows(named=True)}
    return pytest.approx((by_group["M"], by_group["F"]))


def first(asked, code):
    return asked[code].question.answers[0]


class TestNotRecorded:
    @pytest.mark.parametrize("marker", ["-", "Unknown", "Not recorded"])
    def test_a_marker_is_a_blank(self, marker):
        table = people({"Y": 40, "N": 60}, {"Y": 40, "N": 10, marker: 50})
        assert rates(table, favorable="Y") == (0.4, 0.8)
        assert rates(table, favorable="Y", as_is="result") == (0.4, 0.4)
        assert rates(table, favorable="Y", not_missing=marker) == (0.4, 0.4)
        assert rates(table, favorable=["Y", marker]) == (0.4, 0.9)

    @pytest.mark.parametrize("value", ["Refused", "Declined", "None", "Not selected"])
    def test_a_real_outcome_is_kept(self, value):
        table = people({"Made": 5, "Denied": 5}, {"Made": 2, "Denied": 2, value: 6})
        assert rates(table, favorable="Made") == (0.5, 0.2)

    def test_a_marker_that_comes_late_in_a_long_table(self):
        table = people({"yes": 12_000, "no": 12_000}, {"yes": 10, "no": 30, "-": 60})
        assert rates(table) == (0.5, 0.25)

    def test_a_minus_beside_a_plus_is_kept(self):
        assert rates(people({"+": 5, "-": 5}, {"+": 2, "-": 8}), favorable="+") == (0.5, 0.2)

    def test_a_model_learns_nothing_from_it(self, cli, saved, tmp_path):
        path = saved(people({"yes": 60, "no": 60}, {"yes": 50, "no": 50, "-": 30}))
        run = cli("fit", path, "--target", "result", *MEN, "--out", tmp_path / "m", "--json", "-")
        facts = {finding["code"]: finding["facts"] for finding in run.json["findings"]}
        assert facts["rows_set_aside"]["rows"] == 30

    @pytest.mark.slow
    def test_seattle(self, shared):
        result = fairgap.audit(
            shared / "data/seattle-terry-stops.csv.gz",
            decision="FriskFlag",
            unfavorable="Y",
            sensitive="SubjectPerceivedRace=White",
        )
        rows = result.impact.select("group", 1 - pl.col("selected") / pl.col("n")).rows()
        assert dict(rows)["White"] == pytest.approx(0.1745, abs=5e-5)
        assert dict(rows)["Black"] == pytest.approx(0.2681, abs=5e-5)


class TestTicked:
    @pytest.mark.slow
    @pytest.mark.parametrize("empty", [None, "-"])
    @pytest.mark.parametrize("tick", ["yes", "1", "X"])
    def test_a_blank_may_mean_no(self, ask, saved, tick, empty):
        path = saved(people({tick: 50, empty: 50}, {tick: 10, empty: 90}))
        asked = ask("audit", path, "--decision", "result", *MEN)
        assert rates(path, *(first(asked, code) for code in asked)) == (0.5, 0.1)

    @pytest.mark.parametrize("verb", ["scan", "explain", "fit"])
    def test_other_verbs_ask_too(self, ask, saved, tmp_path, verb):
        path = saved(people({"yes": 50, None: 50}, {"yes": 30, None: 70}))
        flags = {
            "scan": ["--decision", "result"],
            "explain": ["--decision", "result", "--control", "skill"],
            "fit": ["--target", "result", "--out", tmp_path / "model.json"],
        }
        assert list(ask(verb, path, *flags[verb], *MEN)) == ["blank_outcome"]

    def test_a_slice_with_one_outcome_is_no_ticked_box(self):
        here = people({"yes": 5, None: 1}, {"yes": 5}, site="a")
        table = pl.concat([here, people({"no": 5}, {"no": 5}, site="b")])
        assert rates(table, where="site=a") == (1, 1)

    def test_a_stage_is_blank_for_those_who_never_reached_it(self):
        table = pl.DataFrame({"sex": list("FMFM"), "a": [1, 1, 0, 0], "b": [1, 1, None, None]})
        result = fairgap.audit(table, stage=["a", "b"], sensitive="sex")
        assert result.impact.filter(outcome="b")["n"].sum() == 2


class TestUncounted:
    TABLE = people(
        {"Hired": 40, "Rejected": 40, "Withdrawn": 5},
        {"Hired": 25, "Rejected": 25, "Withdrawn": 30, "In progress": 10},
    )

    @pytest.mark.parametrize("side", [{"favorable": "Hired"}, {"unfavorable": "Rejected"}, {}])
    def test_withdrawn_and_open_cases(self, ask, saved, side):
        flags = [word for key, value in side.items() for word in (f"--{key}", value)]
        asked = ask("audit", saved(self.TABLE), "--decision", "result", *flags, *MEN)
        assert list(asked) == [*([] if side else ["favorable_value"]), "undecided_cases"]
        assert rates(self.TABLE, *(first(asked, code) for code in asked), **side) == (0.5, 0.5)

    def test_every_value_of_a_long_table_is_asked_about_at_once(self):
        table = people({"Rejected": 24_000, "Hired": 50}, {"Hired": 10, "Pending": 60})
        with pytest.raises(fairgap.OpenQuestions) as raised:
            rates(table)
        answers = [question.answers[0] for question in raised.value.questions]
        assert rates(table, *answers) == (50 / 24_050, 1)

    def test_naming_both_sides_leaves_no_doubt(self):
        assert rates(self.TABLE, favorable="Hired", unfavorable="Rejected") == (0.5, 0.5)

    def test_withdrawal_may_be_the_outcome(self):
        table = people({"Completed": 8, "Withdrawn": 2}, {"Completed": 5, "Withdrawn": 5})
        assert rates(table, favorable="Completed") == (0.8, 0.5)

    @pytest.mark.parametrize("codes", [(-1, -8), (8, 9), (77, 99)])
    def test_survey_codes(self, ask, saved, codes):
        table = people({1: 60, 2: 30}, {1: 40, 2: 20, **dict.fromkeys(codes, 15)})
        asked = ask("audit", saved(table), "--decision", "result", "--favorable", "1", *MEN)
        assert rates(table, first(asked, "outcome_codes"), favorable=1) == (2 / 3, 2 / 3)

    @pytest.mark.parametrize("scale", [[-1, 1], range(-2, 3), range(1, 10), range(11)])
    def test_a_scale_holds_no_codes(self, scale):
        table = people(dict.fromkeys(scale, 3), dict.fromkeys(scale, 3))
        assert rates(table, favorable=1) == (1 / len(scale),) * 2


class TestWhichIsGood:
    def test_a_harm_is_offered_first_as_a_harm(self, ask, saved):
        path = saved(people({"Y": 20, "N": 80}, {"Y": 40, "N": 60}, "frisked"))
        asked = ask("audit", path, "--decision", "frisked", *MEN)
        assert first(asked, "favorable_value").flags == ["--unfavorable", "Y"]

    @pytest.mark.parametrize(
        ("truth", "columns"),
        [(["Granted", "Denied"], 1), (["yes", "no"], 2), (["good", "poor"], 2)],
    )
    def test_a_truth_in_other_words_has_its_own_question(self, ask, saved, truth, columns):
        table = people({"Granted": 30, "Denied": 20}, {"Granted": 20, "Denied": 30})
        path = saved(table.with_columns(later=pl.Series(truth * 50)))
        with pytest.raises(fairgap.OpenQuestions) as raised:
            fairgap.audit(path, decision="result", truth="later", sensitive="sex")
        assert len(raised.value.questions) == columns
        assert ask("audit", path, "--decision", "result", "--truth", "later", *MEN)

    def test_stages_in_the_same_words_share_a_question(self, ask, saved):
        stages = {"a": ["Pass"] * 6 + ["Fail"] * 2, "b": ["Pass"] * 2 + ["Fail"] * 6}
        path = saved({"sex": list("FM") * 4, **stages})
        with pytest.raises(fairgap.OpenQuestions) as raised:
            fairgap.audit(path, stage=["a", "b"], sensitive="sex")
        (question,) = raised.value.questions
        result = fairgap.audit(path, stage=["a", "b"], sensitive="sex", favorable="Pass")
        assert question.answers[0].flags == ["--favorable", "Pass"]
        assert result.impact.filter(outcome="b")["selected"].sum() == 2
        asked = ask("audit", path, "--stage", "b", "--stage", "a", *MEN)
        assert list(asked) == ["favorable_value", "stage_order"]


class TestMortgages:
    def records(self, men, women):
        layout = {"derived_race": "White", "derived_ethnicity": "Not Hispanic or Latino"}
        return people(men, women, "action_taken", **layout)

    def test_the_preset_and_the_flags_give_one_reading(self, ask, saved):
        table = self.records({1: 50, 2: 10, 3: 20, 4: 5}, {1: 20, 8: 10, 7: 10, 4: 40, 6: 9})
        command = ["--decision", "action_taken", "--favorable", "1", *MEN]
        preset, flags, _ = ask("audit", saved(table), *command)["mortgage_actions"].question.answers
        assert preset.flags == ["--preset", "hmda"]
        for answer in (preset, flags):
            assert rates(table, answer, decision="action_taken", favorable=1) == (0.75, 0.75)

    @pytest.mark.parametrize("side", [[], ["--unfavorable", "3"]])
    def test_a_scan_with_none_of_the_preset_s_factors_is_offered_flags(self, ask, saved, side):
        path = saved(self.records({1: 50, 3: 20, 4: 5}, {1: 20, 3: 10, 4: 40}))
        asked = ask("scan", path, "--decision", "action_taken", *side, *MEN)
        assert first(asked, "mortgage_actions").flags[:2] == ["--favorable", "1"]

    def test_an_invalid_code_hides_no_withdrawal(self, ask, saved):
        path = saved(self.records({1: 50, 3: 20, 0: 5}, {1: 20, 3: 10, 4: 40}))
        asked = ask("audit", path, "--decision", "action_taken", "--favorable", "1", *MEN)
        assert first(asked, "mortgage_actions").flags == ["--unfavorable", "3"]

    def test_approvals_and_denials_alone_leave_no_doubt(self):
        table = self.records({1: 5, 3: 5}, {1: 2, 3: 8})
        assert rates(table, decision="action_taken", favorable=1) == (0.5, 0.2)

    def test_an_invalid_code_is_refused_and_exempt_is_blank(self):
        keywords = {"decision": "action_taken", "preset": "hmda"}
        with pytest.raises(InputError, match="'0'"):
            rates(self.records({1: 8, 3: 2}, {1: 4, 3: 1, 0: 5}), **keywords)
        assert rates(self.records({1: 8, 3: 2}, {1: 4, 3: 1, 1111: 5}), **keywords) == (0.8, 0.8)

    @pytest.mark.slow
    def test_a_real_lender(self, shared):
        path = shared / "data/hmda-2024-lender.csv.gz"
        keywords = {"decision": "action_taken", "sensitive": "derived_race"}
        with pytest.raises(fairgap.OpenQuestions) as raised:
            fairgap.audit(path, **keywords, favorable=1)
        assert raised.value.questions[0].answers[0].keywords == {"preset": "hmda"}
        answered = fairgap.audit(path, **keywords, favorable=1, preset="hmda")
        assert answered.impact.equals(fairgap.audit(path, **keywords, preset="hmda").impact)


def test_y_is_yes_only_under_a_benefit_s_name(ask, cli, saved):
    letters, groups = list("YYYNYNNN") * 20, list("AAAABBBB") * 20
    table = saved({"hired": letters, "flag": letters, "g": groups})
    run = cli("audit", table, "--decision", "hired", "--sensitive", "g=A", "--json", "-")
    assert run.json["conclusions"][0]["estimate"] == -0.5
    assert "letter_for_yes" in [finding["code"] for finding in run.json["findings"]]
    assert list(ask("audit", table, "--decision", "flag", "--sensitive", "g")) == [
        "favorable_value"
    ]


@pytest.mark.parametrize(("yes", "no"), ["YN", "10"])
@pytest.mark.parametrize("name", ["offer_rescinded", "passed_over", "paid_late"])
@pytest.mark.slow
def test_a_benefit_that_is_undone_is_asked_about(ask, saved, name, yes, no):
    table = saved({name: [yes, no, no, no] * 20, "g": list("AABB") * 20})
    (asked,) = ask("audit", table, "--decision", name, "--sensitive", "g").values()
    assert asked.question.answers[0].flags == ["--unfavorable", yes]


@pytest.mark.parametrize("values", [("Hired", "Rejected", "On file"), ("A", "D", "W")])
def test_a_value_that_names_no_side_is_asked_about(ask, saved, values):
    good, bad, unclear = values
    status = [good, bad] * 40 + [good, bad, unclear, unclear] * 20
    table = saved({"status": status, "g": [*"M" * 80, *"F" * 80]})
    roles = ("--decision", "status", "--sensitive", "g=M", "--json", "-")
    runs = ask("audit", table, *roles, "--favorable", good)["undecided_cases"].runs
    assert [run.json["conclusions"][0]["estimate"] for run in runs] == [0, -0.25]


def test_a_code_is_asked_about_under_a_range_too(ask, saved):
    rating = [1, 2, 4, 5] * 20 + [1, 5, -9, -9] * 20
    table = saved({"rating": rating, "g": [*"M" * 80, *"F" * 80]})
    roles = ("--decision", "rating", "--favorable", "3..", "--sensitive", "g=M", "--json", "-")
    runs = ask("audit", table, *roles)["outcome_codes"].runs
    assert [run.json["conclusions"][0]["estimate"] for run in runs] == [0, -0.25]
