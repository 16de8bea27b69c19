import json
from pathlib import Path

import polars as pl
import pytest
from jsonschema import Draft202012Validator

import fairgap
from fairgap.verbs.demo import admissions
from scripts.schemas import FOLDER, schemas

ROLES = "--sensitive sex --cluster applicant --ignore ethnicity"
COMMANDS = [
    "audit t.csv --decision admitted --sensitive sex --features ''",
    "audit t.csv --decision admitted --truth passed --score gpa --sensitive sex --sensitive "
    "ethnicity --control test_score --by programme --explain experience --consistency "
    "--require selection_rate.ratio>=0.8 --ignore applicant",
    "audit t.csv --decision admitted --sensitive sex --preset ll144",
    f"compare t.csv --target admitted {ROLES} --treatments listwise,simple --models tree "
    "--splits 2 --tune 1 --ampute random --jobs 1 --cache cache",
    f"fit t.csv --target admitted {ROLES} --estimator logistic --group-estimator logistic "
    "--out model.fairgap",
    "impute t.csv --sensitive sex --ignore applicant --draws 2 --out filled.csv",
    "explain t.csv --decision admitted --sensitive sex --control gpa,test_score --by programme",
    "pay t.csv --pay gpa --sensitive sex --control experience --by programme --raises r.csv",
    "alternatives t.csv --score gpa --score test_score --truth passed --sensitive sex --rate 0.4",
    "scan t.csv --decision admitted --sensitive sex --ignore applicant",
    "monitor t.csv --decision admitted --sensitive sex --date day --features ''",
    "review t.csv --job hiring --decision admitted --sensitive sex --features ''",
    "proxy people.csv --surname name --surnames surnames.csv --out proxied.csv",
]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = admissions(0).head(1_500).with_columns(passed=pl.col("admitted").shuffle(0))
    rows.with_columns(day=pl.date(2024, 1 + pl.row_index() % 6, 1)).write_csv("t.csv")
    Path("people.csv").write_text("name,id\nSmith,1\nNobody,2\n")
    Path("surnames.csv").write_text("name,pctwhite,pctblack\nSMITH,75,25\n")
    return rows


def closed(schema):
    """The schema, refusing any key that it does not list."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "required" in schema else {}
    return {key: closed(part) for key, part in schema.items()} | extra


def errors(name, document):
    schema = json.loads((FOLDER / f"{name}.json").read_text())
    Draft202012Validator.check_schema(schema)
    return [error.message for error in Draft202012Validator(closed(schema)).iter_errors(document)]


def test_the_published_schemas_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
    assert published == schemas(), "Run: uv run python -m scripts.schemas"


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_command_s_json_has_exactly_the_published_keys(cli, table, command):
    words = [word.strip("'") for word in command.split()]
    document = cli(*words, "--json", "-").json
    assert errors(words[0], document) == []
    assert errors(words[0], document | {"findings": [{"code": "gap"}]}) != []


def test_a_pooled_audit_has_exactly_the_published_keys(table):
    result = fairgap.audit_model(
        lambda rows: rows["gpa"] > 3, table, sensitive="sex", features=["gpa"], draws=2
    )
    assert errors("audit_model", result.to_dict()) == []
