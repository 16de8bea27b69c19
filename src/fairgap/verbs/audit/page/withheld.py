"""The tables of adverse impact, where some groups' figures are withheld."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import FOUR_FIFTHS
from fairgap.core.numbers import WITHHELD, is_number, is_withheld
from fairgap.document.exhibits.shared import split
from fairgap.measures.definitions import MEASURES
from fairgap.measures.significance import one_person_flips
from fairgap.verbs.audit.result import AuditResult
from fairgap.verbs.audit.tables.compliance import significance

OPENING = " A group whose figures are withheld does not count as the highest here."


def has_withheld(impact: pl.DataFrame) -> bool:
    return any(map(is_withheld, impact["rate"]))


def against_shown(result: AuditResult) -> AuditResult:
    """A withheld group at the top would blank every ratio, and show that it is at the top."""
    if not has_withheld(result.impact):
        return result
    tables = split(result.impact, "attribute", "outcome", "by", "slice")
    records = (
        record
        for _, table in tables
        for record in _rebased(table.to_dicts(), result.design.adverse)
    )
    return replace(result, impact=pl.DataFrame(records, schema=result.impact.schema))


def _rebased(records: list[dict[str, Any]], is_harm: bool) -> Iterator[dict[str, Any]]:
    tests = dict.fromkeys(("z", "fisher_p", "shortfall"), WITHHELD)
    records = [record | tests if is_withheld(record["rate"]) else record for record in records]
    shown = [record for record in records if is_number(record["rate"])]
    if not any(r["group"] == r["reference"] and is_withheld(r["rate"]) for r in records):
        yield from records
        return
    best = max(shown, key=lambda record: (not record["set_aside"], record["rate"]), default=None)
    for record in records:
        figures = _figures(record, best, is_harm) if best and record in shown else {}
        yield record | figures | {"reference": best["group"] if best else ""}


def _figures(record: dict[str, Any], best: dict[str, Any], is_harm: bool) -> dict[str, Any]:
    """A test that did not apply is null, and stays so."""
    figures: dict[str, Any] = {"ratio": None}
    if best["rate"]:
        ratio = record["rate"] / best["rate"]
        figures = {"ratio": ratio, "below_four_fifths": round(ratio, 12) < FOUR_FIFTHS}
    if record["shortfall"] is None:
        return figures
    favoured = [(round(side["selected"]), round(side["n"])) for side in (record, best)]
    counted = [(n - selected if is_harm else selected, n) for selected, n in favoured]
    measure = MEASURES["adverse_rate" if is_harm else "selection_rate"]
    test = significance(np.array(counted[0]), np.array(counted[1]), measure)
    figures |= {"shortfall": test.shortfall, "flips": one_person_flips(*favoured[0], *favoured[1])}
    return figures | ({} if record["z"] is None else {"z": test.z, "fisher_p": test.fisher_p})
