"""Every medium reads one document."""

import pickle
from dataclasses import replace

import polars as pl

import fairgap


def test_a_result_keeps_its_document_but_its_copies_do_not():
    table = pl.DataFrame({"sex": ["F", "M"] * 60, "hired": [0, 1, 1] * 40})
    result = fairgap.audit(table, sensitive="sex", decision="hired")
    assert result.document() is result.document()
    assert replace(result, findings=()).document().result.findings == ()
    assert pickle.loads(pickle.dumps(result)).to_html() == result.to_html()
