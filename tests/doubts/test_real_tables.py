"""On each real table, the most natural command is right or asks, and a well-stated one is right.

The right gap is counted here from the file's cells, and shares no code with the reader.
"""

import csv
import gzip
import shlex
from dataclasses import dataclass
from statistics import fmean

import pytest

import fairgap

pytestmark = pytest.mark.slow

ADULT = "age,work,fnlwgt,school,years,marital,job,relationship,race,sex,gain,loss,hours,home,income"
SALARY = "Yearly brutto salary (without bonus and stocks) in EUR"
HMDA_2017 = "audit --decision action_taken --favorable 1 --favorable 2 --favorable 8"
HMDA_DECIDED = dict.fromkeys("128", 1) | dict.fromkeys("37", 0)
YES = {"Y": 1, "N": 0}
ONE = {"1": 1, "0": 0}


@dataclass(frozen=True)
class Case:
    file: str
    natural: str
    # What a careful user adds. With none, the natural command must ask nothing.
    stated: str
    # The columns by name, or by position in a file with no header.
    outcome: str | int
    groups: str | int
    group: str
    reference: str
    # What each outcome counts for. Rows with another take no part. None is for amounts.
    coding: dict | None = None
    separator: str = ","
    count: str | None = None


CASES = [
    Case(
        "adult.csv.gz",
        "audit --decision income --favorable '>50K' --sensitive sex",
        "",
        *("income", "sex", "Female", "Male", {">50K": 1, "<=50K": 0}),
    ),
    *(
        Case(
            name,
            f"audit --columns {ADULT} --decision income --favorable '>50K{dot}' --sensitive sex",
            "",
            *(14, 9, "Female", "Male", {f">50K{dot}": 1, f"<=50K{dot}": 0}),
        )
        for name, dot in (("adult.data.gz", ""), ("adult.test.gz", "."))
    ),
    Case(
        "bank-additional-full.csv.gz",
        "audit --decision y --sensitive marital",
        "",
        *("y", "marital", "single", "married", {"yes": 1, "no": 0}, ";"),
    ),
    Case(
        "lsac.csv.gz",
        "audit --decision pass_bar --sensitive race1",
        "",
        *("pass_bar", "race1", "black", "white", ONE),
    ),
    Case(
        "compas-scores-two-years.csv.gz",
        "audit --decision two_year_recid --sensitive race=Caucasian",
        "--unfavorable 1",
        *("two_year_recid", "race", "African-American", "Caucasian", ONE),
    ),
    Case(
        "titanic3.csv",
        "audit --decision survived --sensitive sex",
        "",
        *("survived", "sex", "female", "male", ONE),
    ),
    *(
        Case(
            f"hmda-2017-{state}.csv.gz",
            f"{HMDA_2017} --sensitive applicant_sex_name",
            "--unfavorable 3 --unfavorable 7",
            *("action_taken", "applicant_sex_name", "Female", "Male", HMDA_DECIDED),
        )
        for state in ("il", "la", "wi")
    ),
    Case(
        "hmda-2024-lender.csv.gz",
        "audit --decision action_taken --favorable 1 --sensitive derived_sex=Male",
        "--favorable 2 --favorable 8 --unfavorable 3 --unfavorable 7",
        *("action_taken", "derived_sex", "Female", "Male", HMDA_DECIDED),
    ),
    Case(
        "hmda-post2018-extract.csv.gz",
        "audit --decision action_taken --sensitive derived_sex=Male",
        "",
        *("action_taken", "derived_sex", "Female", "Male", ONE),
    ),
    Case(
        "UCBAdmissions.csv",
        "audit --decision Admit --favorable Admitted --sensitive Gender",
        "--count Freq",
        *("Admit", "Gender", "Female", "Male", {"Admitted": 1, "Rejected": 0}, ",", "Freq"),
    ),
    Case(
        "nypd-stops-2020.csv.gz",
        "audit --decision FRISKED_FLAG --sensitive SUSPECT_RACE_DESCRIPTION=WHITE",
        "--unfavorable Y",
        *("FRISKED_FLAG", "SUSPECT_RACE_DESCRIPTION", "BLACK", "WHITE", YES),
    ),
    Case(
        "seattle-terry-stops.csv.gz",
        "audit --decision FriskFlag --sensitive SubjectPerceivedRace=White",
        "--unfavorable Y",
        *("FriskFlag", "SubjectPerceivedRace", "Black", "White", YES),
    ),
    Case(
        "open-policing-ri.csv.gz",
        "audit --ragged --decision search_conducted --sensitive driver_race",
        "--unfavorable TRUE",
        *("search_conducted", "driver_race", "Black", "White", {"TRUE": 1, "FALSE": 0}),
    ),
    Case(
        "birdie-pseudo-voters.csv",
        "audit --decision turnout --sensitive race",
        "",
        *("turnout", "race", "black", "white", {"yes": 1, "no": 0}),
    ),
    Case(
        "SouthGermanCredit.asc",
        "audit --separator ' ' --decision credit_risk --sensitive foreign_worker",
        "--favorable 1",
        *("credit_risk", "foreign_worker", "1", "2", ONE, " "),
    ),
    Case(
        "county-salaries-2016.csv.gz",
        "pay --pay 'Current Annual Salary' --sensitive Gender",
        "",
        *("Current Annual Salary", "Gender", "F", "M"),
    ),
    Case(
        "eu-it-salaries-2020.csv.gz",
        f"pay --pay '{SALARY}' --sensitive Gender",
        f"--missing '{SALARY}=99999999999' --missing '{SALARY}=500000000'",
        *(SALARY, "Gender", "Female", "Male"),
    ),
    Case("wage1.csv", "pay --pay wage --sensitive female", "", "wage", "female", "1", "0"),
    Case(
        "chicago.csv",
        "audit --score ln.real.wage --sensitive foreign.born=0",
        "",
        *("ln.real.wage", "foreign.born", "1", "0"),
    ),
    Case(
        "logib_prepared.csv",
        "pay --pay standardized_salary --sensitive sex",
        "",
        *("standardized_salary", "sex", "F", "M"),
    ),
]
# Commands with controls, features or other verbs, which must run as they stand.
WELL_STATED = {
    "adult.csv.gz": "explain --decision income --favorable '>50K' --sensitive sex "
    "--control age,education-num,hours-per-week,capital-gain --not-missing capital-gain=99999",
    "airquality.csv": "impute --out {out}",
    "nhanes.csv": "impute --out {out}",
    "titanic3.xls": "audit --decision survived --sensitive sex --control pclass,age,fare",
    "martinez-plumed-titanic.arff": "fit --target class --sensitive sex --estimator logistic "
    "--out {out}.fairgap",
    "martinez-plumed-recidivism.arff": "audit --decision class --favorable 0 --sensitive race",
    "compas-scores-two-years.csv.gz": "audit --score v_decile_score --lower-is-better "
    "--truth two_year_recid --truth-favorable 0 --sensitive race --features age,sex",
    "hmda-2024-lender.csv.gz": "audit --preset hmda",
    "lsac.csv.gz": "explain --decision pass_bar --sensitive race1 --control lsat,ugpa "
    "--features lsat,ugpa",
    "county-salaries-2016.csv.gz": "pay --pay 'Current Annual Salary' --sensitive Gender=M "
    "--control 'Assignment Category,Date First Hired' --features ''",
    "wage1.csv": "pay --pay wage --sensitive female=0 --control educ,exper,tenure",
    "logib_prepared.csv": "pay --pay standardized_salary --sensitive sex=M --control "
    "years_of_training,years_of_service,professional_position",
    "nypd-stops-2020.csv.gz": "monitor --decision FRISKED_FLAG --unfavorable Y --sensitive "
    "SUSPECT_SEX --date STOP_FRISK_DATE --where STOP_FRISK_DATE>=2020-01-01 --features ''",
    "UCBAdmissions.csv": "scan --decision Admit --favorable Admitted --sensitive Gender "
    "--count Freq",
    "birdie-pseudo-voters.csv": "proxy --surname last_name --out {out} "
    "--surnames {data}/census-surnames-2010.csv.gz",
}


def counted_gap(path, case):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        rows = [
            [cell.strip() for cell in row] for row in csv.reader(file, delimiter=case.separator)
        ]

    def place(column):
        return column if isinstance(column, int) else rows[0].index(column)

    def value(row):
        cell = row[place(case.outcome)]
        if case.coding:
            return case.coding.get(cell)
        amount = float(cell.lstrip("$")) if cell not in ("", "NA") else None
        return amount if amount is None or amount < 1e8 else None

    def mean(group):
        whole = (row for row in rows if len(row) > max(place(case.groups), place(case.outcome)))
        members = [row for row in whole if row[place(case.groups)] == group]
        members = [row for row in members if value(row) is not None]
        people = [int(row[place(case.count)]) for row in members] if case.count else None
        return fmean(map(value, members), people)

    return mean(case.group) - mean(case.reference)


def reported_gap(document, case):
    """The gap among known groups, in the measure that the result concludes on first."""
    measure = "mean_score" if case.coding is None else document["conclusions"][0]["measure"]
    wanted = {"group": case.group, "reference": case.reference, "measure": measure, "by": None}
    wanted |= {"contrast": "difference", "method": "known", "adjusted": False}
    (gap,) = (row for row in document["comparisons"] if wanted.items() <= row.items())
    return gap["estimate"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
def test_the_natural_command_is_right_or_asks(cli, ask, shared, case):
    path, (verb, *flags) = shared / "data" / case.file, shlex.split(case.natural)
    # Features serve only the second estimate for unknown groups, which is slow.
    natural = (verb, path, *flags, "--features", "", "--json", "-")
    if case.stated:
        assert ask(*natural)
    run = cli(*natural, *shlex.split(case.stated))
    assert run.status == 0, run.err
    assert reported_gap(run.json, case) == pytest.approx(counted_gap(path, case))


@pytest.mark.parametrize("file", WELL_STATED)
def test_a_well_stated_command_asks_nothing(cli, shared, tmp_path, file):
    places = {"out": tmp_path / "out.csv", "data": shared / "data"}
    verb, *flags = (word.format(**places) for word in shlex.split(WELL_STATED[file]))
    run = cli(verb, shared / "data" / file, *flags)
    assert run.status in (0, 1, 3), run.err


def test_a_loan_s_amount_is_no_code(shared):
    path = shared / "data" / "hmda-post2018-extract.csv.gz"
    roles = {"decision": "action_taken", "sensitive": "derived_sex", "features": []}
    result = fairgap.audit(path, control="loan_amount", **roles)
    assert result.column_types.filter(column="loan_amount")["type"].item() == "number"
