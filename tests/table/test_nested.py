import json

import polars as pl
import pytest

import fairgap
from fairgap.table.source import open_table

RECORDS = [
    {"status": {"name": "hired" if row < hired else "rejected"}, "eeo": {"gender": {"text": sex}}}
    for sex, hired in (("Female", 10), ("Male", 25))
    for row in range(50)
] + [{"status": {"name": "hired"}, "eeo": None}]


@pytest.mark.parametrize("ending", ["json", "jsonl", "parquet", "arrow", "frame"])
def test_nested_values_have_dotted_names(tmp_path, ending):
    source = tmp_path / f"t.{ending}"
    if ending == "frame":
        source = pl.DataFrame(RECORDS)
    elif ending.startswith("json"):
        lines = [RECORDS] if ending == "json" else RECORDS
        source.write_text("\n".join(map(json.dumps, lines)))
    else:
        frame = pl.DataFrame(RECORDS)
        (frame.write_parquet if ending == "parquet" else frame.write_ipc)(source)
    assert open_table(source, expect=["status.name"]).columns == ["status.name", "eeo.gender.text"]
    roles = {"decision": "status.name", "favorable": "hired", "sensitive": "eeo.gender.text"}
    rates = fairgap.audit(source, **roles).rates.filter(method="known", subset="all")
    by_group = dict(rates.select("group", "estimate").rows())
    assert (by_group["Female"], by_group["Male"]) == pytest.approx((0.2, 0.5))


def test_a_name_that_is_also_nested_is_refused(refusal):
    assert "'a.b'" in refusal('{"a.b": 1, "a": {"b": 2}}', name="t.jsonl")
