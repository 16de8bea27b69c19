"""Non-answers, numbers as groups, the reference for pay, and percentages."""

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.analysis.reading import settled

YES = {"decision": "hired"}


def hiring(column, *labels):
    """Forty people with each label, of whom half are hired."""
    return {
        column: [label for label in labels for _ in range(40)],
        "hired": [0, 1] * 20 * len(labels),
    }


def rates(rows):
    known = (row for row in rows if (row["method"], row["subset"]) == ("known", "all"))
    selected = (row for row in known if row["measure"] == "selection_rate")
    return {row["group"]: row["estimate"] for row in selected if row["group"] != "(rest)"}


def groups(table, sensitive, **keywords):
    return set(rates(fairgap.audit(table, sensitive=sensitive, **YES, **keywords).rates.to_dicts()))


def test_those_who_decline_fail_no_one(cli, saved):
    people = [500, 500, 490, 510, 45, 5]
    table = {"sex": [*"MMFF", "Declined", "Declined"], "hired": [1, 0] * 3, "people": people}
    command = ("audit", saved(table), "--decision", "hired", "--count", "people")
    command += ("--sensitive", "sex", "--require", "selection_rate.ratio>=0.8")
    assert (cli(*command).status, cli(*command, "--as-is", "sex").status) == (0, 1)


@pytest.mark.parametrize("first_rows", [20_000, 50])
@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("sex", ("M", "F", "U")),
        ("race", ("White", "Black", "-", "Unknown", "unknown", "None")),
        ("g", ("a", "b", "I don't wish to answer")),
        ("g", (1, 2, -9)),
        ("g", (1.0, 2.0, 999.0)),
    ],
)
def test_a_non_answer_is_an_unknown_group(monkeypatch, first_rows, column, labels):
    monkeypatch.setattr(settled, "FIRST_ROWS", first_rows)
    assert len(groups(hiring(column, *labels), column)) == 2


@pytest.mark.parametrize(
    ("sensitive", "keywords"),
    [
        ("sex=Declined", {}),
        ("sex", {"not_missing": "declined"}),
        ("sex", {"not_missing": {"sex": "Declined"}}),
        ("sex", {"set_aside": "sex:Declined"}),
        ("sex", {"where": ["sex=Declined", "sex=M"]}),
    ],
)
def test_a_label_that_the_user_names_stays(sensitive, keywords):
    assert "Declined" in groups(hiring("sex", "M", "F", "Declined"), sensitive, **keywords)


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("religion", ("Hindu", "Sikh", "None")),
        ("status", ("Dyslexia", "Deaf", "No known disability")),
        ("form", ("Disclosed", "Not disclosed")),
        ("g", (-1, 1)),
        ("g", (-1, 0, 1)),
        ("race", tuple(range(1, 10))),
    ],
)
def test_real_answers_stay(column, labels):
    assert len(groups(hiring(column, *labels), column)) == len(labels)


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        *((1, 2, code) for code in (9, 99, -1)),
        *(("DE", "FR", label) for label in ("None", "Other/Unknown", "DK", "Missing limb")),
        ("a", "b", "Jane Roe declined to answer"),
    ],
)
def test_a_label_that_may_be_an_answer_is_asked_about(ask, saved, labels):
    path = saved(hiring("g", *labels))
    asked = ask("audit", path, "--decision", "hired", "--sensitive", "g", "--json", "-")
    runs = asked["group_may_be_unknown"].runs
    assert [len(rates(run.json["rates"])) for run in runs] == [2, 3]


def test_impute_overwrites_no_refusal_unasked(ask, saved, tmp_path):
    path = saved(hiring("sex", "M", "F", "Declined") | {"x": [None, *range(119)]})
    ask("impute", path, "--sensitive", "sex", "--out", tmp_path / "filled.csv")
    assert (pl.read_csv(tmp_path / "filled.csv")["sex"] == "Declined").sum() == 40


def test_arrays_keep_a_non_answer_with_an_alert():
    table = pl.DataFrame(hiring("sex", "M", "F", "Declined"))
    features = np.random.default_rng(0).normal(size=(120, 1))
    model = fairgap.FairClassifier().fit(features, table["hired"], sensitive_features=table["sex"])
    assert model.result_.finding("likely_marker").facts["marker"] == "Declined"


@pytest.mark.slow
def test_seattle(shared):
    path = shared / "data" / "seattle-terry-stops.csv.gz"
    roles = {"decision": "FriskFlag", "unfavorable": "Y", "missing": "FriskFlag=-"}
    result = fairgap.audit(path, sensitive="SubjectPerceivedRace=White", **roles)
    frisked = result.rates.filter(method="known", subset="all", measure="adverse_rate")
    shares = dict(frisked.select("group", "estimate").rows())
    assert not {"-", "Unknown"} & shares.keys()
    both = shares["Black"], shares["White"]
    assert both == pytest.approx((0.2681, 0.1745), abs=1e-4)


def test_ages_need_a_range(ask, saved):
    ages = np.tile(np.arange(20, 66), 6)
    path = saved({"Age": ages, "hired": (ages < 40).astype(int)})
    asked = ask("audit", path, "--decision", "hired", "--sensitive", "Age", "--json", "-")
    at_40, at_62, each = (rates(run.json["rates"]) for run in asked["groups_need_range"].runs)
    assert (at_40, at_62["outside ..61"], len(each)) == ({"..39": 1, "outside ..39": 0}, 0, 46)


def test_other_amounts_are_split_in_the_middle_and_codes_are_groups(ask, saved):
    table = {"bmi": np.arange(600) / 20, "precinct": np.arange(600) % 20, "hired": [0, 1, 1] * 200}
    asked = ask("audit", saved(table), "--decision", "hired", "--sensitive", "bmi")
    (answer,) = asked["groups_need_range"].question.answers
    assert answer.flags == ["--sensitive", "bmi=..14.95"]
    assert len(groups(table, "precinct")) == 20


def payroll(column, men, women):
    return {column: [women] * 6 + [men] * 4, "hourly": [15, 17] * 3 + [19, 21] * 2}


@pytest.mark.parametrize(
    "labels",
    [
        ("sex", "Male", "Female"),
        ("g", "M", "F"),
        ("Geschlecht", "männlich", "weiblich"),
        ("sexo", "H", "M"),
        ("female", 0, 1),
    ],
)
def test_pay_is_measured_from_men(labels):
    table, column = payroll(*labels), labels[0]
    result = fairgap.pay(table, pay="hourly", sensitive=column)
    assert result.reported["gap"][0] == pytest.approx(0.2)
    assert not result.finding("default_reference")
    stated = fairgap.pay(table, pay="hourly", sensitive={column: labels[2]})
    assert stated.reported["gap"][0] == pytest.approx(-0.25)


def test_a_code_does_not_say_who_the_men_are(ask, saved):
    path = saved(payroll("SEX", 1, 2))
    asked = ask("pay", path, "--pay", "hourly", "--sensitive", "SEX", "--json", "-")
    gaps = [run.json["reported"][0]["gap"] for run in asked["men_not_named"].runs]
    assert gaps == pytest.approx([0.2, -0.25])


@pytest.mark.parametrize(
    "bands",
    [
        ("[40-50)", "[50-60)", "[60-70)"),
        ("18 - 35", "36 - 59", "60 and Above"),
        ("0-15 Min", "16-59 Min", "60+ Min"),
    ],
)
def test_bands_meet_a_range(bands):
    table = hiring("age", *bands) | {"hired": [1] * 56 + [0] * 48 + [1] * 16}
    result = fairgap.audit(table, **YES, sensitive="age=..59")
    assert rates(result.rates.to_dicts()) == pytest.approx({"..59": 0.7, "outside ..59": 0.4})


def test_bands_in_two_units_have_no_order():
    with pytest.raises(fairgap.InputError):
        groups(hiring("wait", "0-5 days", "6-9 weeks"), "wait=..5")


def test_percentages_are_probabilities():
    random = np.random.default_rng(0)
    share = random.integers(0, 101, 300)
    table = pl.DataFrame({"a": share, "b": 100 - share, "hired": random.integers(0, 2, 300)})
    roles = {**YES, "proxy": {"A": "a", "B": "b"}}
    divided = table.with_columns(pl.col("a", "b") / 100)
    estimates = (fairgap.audit(rows, **roles).rates["estimate"] for rows in (table, divided))
    np.testing.assert_allclose(*estimates, rtol=1e-6)
    divided[0, "a"] = 45.0
    for rows, as_is in ((table, "b"), (divided, None)):
        with pytest.raises(fairgap.InputError, match="between"):
            fairgap.audit(rows, **roles, as_is=as_is)


def test_a_withheld_percentage_is_blank():
    table = {"pctblack": ["(S)", "12.5", "80", "3"] * 10, "hired": [0, 1, 1, 0, 1] * 8}
    result = fairgap.audit(table, **YES, proxy="black=pctblack")
    assert result.finding("proxy_blank").facts["rows"] == 10


@pytest.mark.parametrize(("named", "men"), [("sex", "Male"), ("sex=M", "M")])
def test_two_spellings_of_a_sex_are_one_group(named, men):
    table = hiring("sex", "M", "Male", "F", "Female", "f")
    assert groups(table, named) == {men, "Female"}
    assert len(groups(table, named, as_is="sex")) == 4


def test_hmda_s_codes_for_no_answer_are_no_sex():
    table = hiring("applicant_sex", 1, 2, 3, 4)
    assert groups(table | {"action_taken": table["hired"]}, "applicant_sex") == {"1", "2"}
    assert len(groups(table, "applicant_sex")) == 4


def test_the_user_s_own_rule_outlasts_the_joining_of_spellings():
    table = hiring("sex", "M", "Male", "F", "Female") | {"form": [*"ab"] * 80}
    assert groups(table, "sex", recode="sex=X where sex=F and form=a") == {"Male", "Female", "X"}
