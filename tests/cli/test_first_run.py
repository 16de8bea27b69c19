import pickle
import shlex

import numpy as np
import polars as pl
import pytest

import fairgap

ROWS = 400
RANDOM = np.random.default_rng(0)
SEX, RACE = RANDOM.choice(["F", "M"], ROWS), RANDOM.choice(["White", "Black"], ROWS)
YES = RANDOM.integers(2, size=ROWS)
PAY = RANDOM.integers(30_000, 60_000, ROWS)
DAYS = (np.datetime64("2025-01-01") + RANDOM.integers(90, size=ROWS)).astype(str)
LOANS = {
    "name": [f"Ann Zed{row}" for row in range(ROWS)],
    "officer_race": RACE[::-1],
    "sex": SEX,
    "race": RACE,
    "salary": PAY,
    "day": DAYS,
    "approved": YES,
}


@pytest.fixture
def first_run(cli, tmp_path):
    """Run a command that lacks a role. Give what it printed, and the words that it proposed."""

    def run(columns, *flags, verb=("audit",)):
        path = tmp_path / "my table.csv"
        pl.DataFrame(columns).write_csv(path)
        first = cli(*verb, path, *flags)
        assert (first.status, first.out) == (2, "")
        last = first.err.splitlines()[-1]
        return first.err, shlex.split(last)[1:] if last.startswith("   fairgap ") else None

    return run


@pytest.mark.parametrize(
    ("columns", "layout", "command"),
    [
        (LOANS, None, "audit --decision approved --sensitive race --sensitive sex"),
        ({"gender": SEX, "Base Pay": PAY}, "payroll", "pay --pay 'Base Pay' --sensitive gender"),
        ({"sex": SEX, "ln_wage": np.log(PAY)}, None, "audit --score ln_wage --sensitive sex"),
        (
            {"sex": SEX, "hired": YES * YES[::-1], "screened": YES},
            "funnel",
            "audit --stage screened --stage hired --sensitive sex",
        ),
        (
            {"sex": list("FFMM"), "hired": [1, 0, 1, 0], "n": [20, 80, 50, 50]},
            "counts",
            "audit --decision hired --sensitive sex --count n",
        ),
        (
            {"sex": list("FM"), "applied": [100, 120], "hired": [20, 60]},
            "totals",
            "audit --decision hired --out-of applied --sensitive sex",
        ),
        (
            {"sex": list("FM"), "applied": [100, 120], "screened": [50, 90], "hired": [20, 60]},
            "totals",
            "audit --stage screened --stage hired --out-of applied --sensitive sex",
        ),
        (
            {"p_white": PAY / 60_000, "p_black": 1 - PAY / 60_000, "y": YES},
            None,
            "audit --decision y --proxy white=p_white --proxy black=p_black",
        ),
        (
            {
                "derived_race": RACE,
                "derived_ethnicity": ["Not Hispanic or Latino"] * ROWS,
                "action_taken": 1 + 2 * YES,
            },
            "hmda",
            "audit --preset hmda",
        ),
    ],
)
@pytest.mark.slow
def test_the_proposed_command_runs_as_printed(cli, first_run, columns, layout, command):
    _, words = first_run(columns)
    assert [words[0], *words[2:]] == shlex.split(command)
    assert cli(*words).status == 0
    with pytest.raises(fairgap.InputError) as raised:
        fairgap.audit(pl.DataFrame(columns))
    proposals = pickle.loads(pickle.dumps(raised.value)).proposals
    assert (proposals.layout, proposals.flags) == (layout, words[2:])
    assert getattr(fairgap, proposals.verb)(pl.DataFrame(columns), **proposals.keywords).findings


def test_a_file_alone_is_an_audit_and_a_mistyped_verb_is_not(cli, first_run):
    assert first_run(LOANS, verb=()) == first_run(LOANS)
    assert "adit" in cli("adit", "loans.csv").refusal()
    assert "absent.csv" in cli("absent.csv").refusal()


def test_values_are_shown_but_not_names_or_a_salary(first_run):
    printed, _ = first_run(LOANS)
    assert f"'F' ({np.sum(SEX == 'F')})" in printed and "'name'" in printed
    assert "Zed" not in printed and f"{PAY.max():,}" not in printed


def test_users_text_is_made_printable(first_run):
    printed, words = first_run({"sex\x1b[2J": ["F\x1b[1m", "M"] * 9, "hired": [0, 1, 1] * 6})
    assert words and "\x1b" not in printed


def test_a_harm_is_proposed_with_no_direction_and_so_asked_about(cli, first_run):
    _, words = first_run({"sex": SEX, "denied": YES})
    after = cli(*words)
    assert after.status == 2 and "--unfavorable 1" in after.err


def test_the_rule_for_a_name_with_no_meaning_is_stated(first_run):
    assert "--unfavorable" in first_run({"sex": SEX, "y": YES})[0]
    assert "--unfavorable" not in first_run({"sex": SEX, "hired": YES})[0]


@pytest.mark.parametrize(
    ("verb", "given", "added"),
    [
        ("audit", "--decision approved", "--sensitive race --sensitive sex"),
        ("audit", "--sensitive sex=M", "--decision approved"),
        ("explain", "--control salary", "--decision approved --sensitive race"),
        ("scan", "--sensitive sex", "--decision approved"),
        ("pay", "", "--pay salary --sensitive sex"),
        ("monitor", "--sensitive sex", "--decision approved --date day"),
    ],
)
def test_only_what_is_missing_is_added(cli, first_run, verb, given, added):
    _, words = first_run(LOANS, *given.split(), verb=[verb])
    assert [words[0], *words[2:]] == [verb, *given.split(), *added.split()]
    assert cli(*words).status == 0


def test_a_model_gets_a_target():
    with pytest.raises(fairgap.InputError, match="target='approved', sensitive='race'"):
        fairgap.compare(pl.DataFrame(LOANS))


def test_no_command_is_made_up(first_run):
    printed, words = first_run({"height": PAY, "sex": SEX})
    assert words is None and "'height'" in printed


def test_a_long_sorted_table_is_judged_by_its_first_rows():
    table = pl.DataFrame({"sex": ["F"] * 100_001 + ["M"], "hired": [0] * 100_001 + [1]})
    with pytest.raises(fairgap.InputError, match="first 100,000 rows") as raised:
        fairgap.audit(table)
    assert raised.value.proposals.keywords == {"decision": "hired", "sensitive": "sex"}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("hmda-2024-lender.csv.gz", "--preset hmda"),
        ("UCBAdmissions.csv", "--decision Admit --sensitive Gender --count Freq"),
        ("titanic3.csv", "--decision survived --sensitive sex"),
        ("adult.csv.gz", "--decision income --sensitive race --sensitive sex"),
        ("county-salaries-2016.csv.gz", "--pay 'Current Annual Salary' --sensitive Gender"),
        ("airquality.csv", ""),
    ],
)
def test_real_tables(shared, name, flags):
    with pytest.raises(fairgap.InputError) as raised:
        fairgap.audit(shared / "data" / name)
    assert raised.value.proposals.flags == shlex.split(flags)
