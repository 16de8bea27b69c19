"""`--preset hmda` in each layout and each verb."""

import shlex

import numpy as np
import polars as pl
import pytest

import fairgap
from fairgap.table.hmda_layouts import in_public_layout
from fairgap.table.source import open_table

LEI, ADDRESS = "MADEUP00000000000000", "12 Secret Lane"
ROWS = 400
BLACK = "Black or African American"
# Places from 1 in the CFPB's specifications: in the filed register, and in the modified one.
PLACES = {
    "loan_type": (5, 3),
    "loan_amount": (10, 8),
    "action_taken": (11, 9),
    "applicant_ethnicity_1": (19, 13),
    "applicant_race_1": (33, 25),
    "applicant_sex": (51, 37),
    "income": (57, 45),
    "rate_spread": (59, 47),
    "debt_to_income_ratio": (80, 63),
}


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    race, score = random.choice([3, 5], ROWS), random.integers(580, 820, ROWS)
    is_denied = random.random(ROWS) < 0.1 + 0.3 * (race == 3) + 0.2 * (score < 650)
    return pl.DataFrame(
        {
            "loan_type": random.integers(1, 3, ROWS),
            "loan_amount": random.integers(100, 500, ROWS) * 1_000,
            "action_taken": np.where(is_denied, 3, random.choice([1, 1, 1, 2, 4, 6], ROWS)),
            "applicant_ethnicity_1": 2,
            "applicant_race_1": race,
            "applicant_sex": random.integers(1, 3, ROWS),
            "income": random.integers(40, 200, ROWS),
            "rate_spread": (random.random(ROWS) + 0.5 * (race == 3)).round(2),
            "debt_to_income_ratio": random.integers(20, 50, ROWS),
            "score": np.where(np.arange(ROWS) < 6, [7777, 8888] * (ROWS // 2), score),
            "age": random.integers(25, 80, ROWS),
        }
    )


def register(loans, path, is_filed=True):
    lines = [f"1|Bank|2024|4|Ann|555-555-5555|a@b.c|{ADDRESS}|Town|UT|84096|9|{ROWS}|01-1|{LEI}"]
    for number, loan in enumerate(loans.to_dicts()):
        cells = {1: 2024, 2: LEI}
        if is_filed:
            day = f"2024{number % 12 + 1:02}{number % 28 + 1:02}"
            cells |= {1: 2, 3: f"{LEI}ULI{number}", 12: day, 13: ADDRESS}
            cells |= {55: loan["age"], 62: loan["score"]}
        cells |= {places[not is_filed]: loan[name] for name, places in PLACES.items()}
        width = 110 if is_filed else 85
        lines.append("|".join(str(cells.get(place + 1, "")) for place in range(width)))
    path.write_text("\n".join(lines[not is_filed :]) + "\n")
    return path


@pytest.fixture
def filed(loans, tmp_path):
    return register(loans, tmp_path / "filed.txt")


def rates(result, attribute):
    every = result.rates.filter(attribute=attribute, subset="all", method="known")
    return dict(every.filter(measure=result.design.measure).select("group", "estimate").rows())


def approvals(loans, column, code):
    actions = loans.filter(pl.col(column) == code, pl.col("action_taken") <= 3)["action_taken"]
    return (actions < 3).mean()


def earlier(loans, labelled):
    names = {"income": "applicant_income_000s", "applicant_ethnicity_1": "applicant_ethnicity"}
    table = loans.rename(names).with_columns(loan_amount_000s=pl.col("loan_amount") // 1_000)
    table = table.drop("loan_amount", "score", "age")
    if not labelled:
        return table
    actions = {
        1: "Loan originated",
        2: "Application approved but not accepted",
        3: "Application denied by financial institution",
        4: "Application withdrawn by applicant",
        6: "Loan purchased by the institution",
    }
    return table.select(
        "loan_amount_000s",
        action_taken_name=pl.col("action_taken").replace_strict(actions),
        applicant_race_name_1=pl.col("applicant_race_1").replace_strict({3: BLACK, 5: "White"}),
        applicant_ethnicity_name=pl.lit("Not Hispanic or Latino"),
    )


@pytest.mark.parametrize("layout", ["filed", "modified", "headed", "codes", "labels"])
def test_every_layout_gives_the_same_rates(loans, tmp_path, layout):
    path = tmp_path / "loans.txt"
    if layout in ("filed", "modified"):
        register(loans, path, layout == "filed")
    elif layout == "headed":
        loans.select(*PLACES).write_csv(path, separator="|")
    else:
        earlier(loans, layout == "labels").write_csv(path)
    result = fairgap.audit(path, preset="hmda")
    expected = {BLACK: 3, "White": 5}
    expected = {race: approvals(loans, "applicant_race_1", code) for race, code in expected.items()}
    by_race = rates(result, "derived_race")
    assert {race: by_race[race] for race in expected} == pytest.approx(expected)
    assert "loan_amount" in result.design.controls
    assert ("applicant_credit_score" in result.design.controls) == (layout == "filed")
    assert (result.finding("no_credit_scores") is None) == (layout == "filed")


def test_an_exempt_filer_has_no_credit_scores(loans, tmp_path):
    path = register(loans.with_columns(score=1111), tmp_path / "exempt.txt")
    result = fairgap.audit(path, preset="hmda")
    assert result.finding("no_credit_scores")
    assert "applicant_credit_score" not in result.design.controls


@pytest.mark.parametrize(
    ("trait", "own", "other", "derived"),
    [
        ("race", [21, 22], [8], "Asian"),
        ("race", [5, 3], [8], BLACK),
        ("race", [3], [5], "Joint"),
        ("race", [5], [41], "Joint"),
        ("race", [3], [2], BLACK),
        ("race", [3, 2], [8], "2 or more minority races"),
        ("race", [6], [5], "Race Not Available"),
        ("ethnicity", [11], [3], "Hispanic or Latino"),
        ("ethnicity", [2], [12], "Joint"),
        ("ethnicity", [3], [1], "Ethnicity Not Available"),
        ("sex", [1], [2], "Joint"),
        ("sex", [6], [5], "Joint"),
        ("sex", [2], [2], "Female"),
        ("sex", [3], [1], "Sex Not Available"),
    ],
)
def test_the_derived_groups(trait, own, other, derived):
    cells = {f"applicant_{trait}-{place}": [float(code)] for place, code in enumerate(own, 1)}
    table = open_table(pl.DataFrame(cells | {f"co-applicant_{trait}-1": other}))
    assert in_public_layout(table).collect()[f"derived_{trait}"].item() == derived


@pytest.mark.parametrize("decision", [None, "action_taken"])
def test_only_originated_loans_are_priced(loans, filed, decision):
    result = fairgap.audit(filed, preset="hmda", score="rate_spread", decision=decision)
    means = result.rates.filter(group=BLACK, subset="all", method="known", measure="mean_score")
    priced = loans.filter(action_taken=1, applicant_race_1=3)
    assert means["estimate"].item() == pytest.approx(priced["rate_spread"].mean())
    assert result.design.direction == "lower"


def test_the_advice_lists_comparable_files(cli, filed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    findings = fairgap.audit(filed.name, preset="hmda").findings
    (words,) = (finding.facts["command"] for finding in findings if "command" in finding.facts)
    assert cli(*words[1:]).status == 0
    pairs = pl.read_csv("pairs.csv").filter(group=BLACK)
    assert pairs.height
    assert set(pairs["member_action_taken"]) == {3}


@pytest.mark.parametrize("match", [None, "loan_type"])
def test_pairs_agree_on_the_product_unless_the_user_says_otherwise(tmp_path, match):
    product = {"loan_type": 2, "loan_purpose": 3, "lien_status": 2, "occupancy_type": 3}
    row = pl.int_range(pl.len())
    table = pl.select(
        action_taken=pl.Series([1, 3, 1, 1, 3] * 120),
        derived_ethnicity=pl.lit("Not Hispanic or Latino"),
    ).with_columns(
        derived_race=pl.when(row % 2 == 0).then(pl.lit("White")).otherwise(pl.lit(BLACK)),
        income=50 + row % 37,
        **{name: row.shuffle(seed) % size + 1 for seed, (name, size) in enumerate(product.items())},
    )
    path = tmp_path / "pairs.csv"
    fairgap.explain(table, preset="hmda", control="income", pairs=path, match=match)
    pairs = pl.read_csv(path)
    own, other = table[pairs["row"] - 1], table[pairs["partner_row"] - 1]
    agreed = [name for name in product if own[name].equals(other[name])]
    assert pairs.height
    assert agreed == ([match] if match else list(product))


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--favorable 1,2,8", "--favorable 1 --favorable 2 --favorable 8"),
        ("--favorable 1 --unfavorable 3 --unfavorable 4,5", "--unfavorable 4 --unfavorable 5"),
        ("--favorable Orignated", "'Originated'?"),
    ],
)
def test_a_mistyped_action_is_refused_before_any_question(cli, filed, flags, remedy):
    assert remedy in cli("audit", filed, "--preset", "hmda", *flags.split()).refusal()


def test_codes_are_no_credit_scores(loans, filed):
    coded = loans.filter(pl.col("score") > 850, pl.col("action_taken") <= 3)
    assert fairgap.explain(filed, preset="hmda").table["blank_control_rows"] == coded.height > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "audit",
        "explain",
        "scan",
        "monitor --every quarter",
        "fit --estimator logistic --group-estimator logistic --bound 0.4 --out model.fairgap",
        "compare --treatments simple --models logistic --splits 2 --inspect none --jobs 1",
        "alternatives --score applicant_credit_score --truth action_taken --rate 0.5",
        "impute --out filled.csv",
    ],
)
def test_each_verb_asks_nothing_and_quotes_no_loan(cli, filed, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    verb, *flags = shlex.split(command)
    run = cli(verb, filed, "--preset", "hmda", *flags, "--json", "r.json", "--html", "r.html")
    assert run.status == 0
    reports = (tmp_path / "r.json").read_text(), (tmp_path / "r.html").read_text()
    assert "derived_race" in reports[0]
    assert not any(secret in report for report in reports for secret in (ADDRESS, f"{LEI}ULI"))


def test_a_model_decides_alike_in_another_layout(cli, loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans.write_csv("new.csv")
    earlier(loans, False).write_csv("old.csv")
    quick = "--estimator", "logistic", "--group-estimator", "logistic"
    assert cli("fit", "new.csv", "--preset=hmda", *quick, "--out=m.fairgap").status == 0
    for name in ("new", "old"):
        cli(
            "predict", "m.fairgap", f"{name}.csv", "--preset=hmda", "--scores", f"--out={name}2.csv"
        )
    assert pl.read_csv("new2.csv")["risk"].equals(pl.read_csv("old2.csv")["risk"])


def test_a_public_file_has_no_date_to_monitor(loans):
    with pytest.raises(fairgap.InputError, match="activity_year"):
        fairgap.monitor(loans, preset="hmda")


class TestRealFiles:
    def test_the_derived_groups_are_the_publishers(self, shared):
        whole = pl.read_csv(shared / "data/hmda-2024-lender.csv.gz", infer_schema=False)
        names = ["derived_race", "derived_ethnicity", "derived_sex"]
        made = in_public_layout(open_table(whole.drop(names))).collect(names)
        assert made.equals(whole.select(names))

    def test_labels_say_what_the_codes_do(self, shared):
        whole = pl.read_csv(shared / "data/hmda-2017-il.csv.gz", infer_schema=False)
        names = ["action_taken", "loan_type", "loan_purpose", "occupancy_type", "derived_race"]
        names += ["derived_ethnicity", "derived_sex"]
        coded, labelled = (
            in_public_layout(open_table(part)).collect(names)
            for part in (whole.select(pl.exclude("^.*_name.*$")), whole.select("^.*_name.*$"))
        )
        assert coded.equals(labelled)

    def test_a_modified_register(self, shared):
        result = fairgap.audit(shared / "cases/modified_lar.txt", preset="hmda")
        by_race = rates(result, "derived_race")
        assert (by_race[BLACK], by_race["White"]) == pytest.approx((11 / 25, 46 / 57))

    @pytest.mark.slow
    def test_the_filers_sample(self, shared):
        path = shared / "data/hmda-filer-test-2018.txt.gz"
        result = fairgap.audit(path, preset="hmda")
        by_sex = rates(result, "applicant_sex")
        assert (by_sex["Male"], by_sex["Female"]) == pytest.approx((30 / 60, 80 / 110))
