"""A limit on a change from the first score, such as selection_rate.ratio.change>=-0.02."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import FAIL, PASS, UNDECIDED
from fairgap.core.arguments import as_number, check_choice
from fairgap.core.errors import InputError
from fairgap.measures.definitions import CONTRASTS, MEASURES
from fairgap.table.groups import REST

OVERALL = ("auc", "accuracy")
_FORM = re.compile(r"\s*(\w+)(?:\.(\w+))?\.change\s*(>=|<=)\s*(\S+)\s*")


@dataclass(frozen=True)
class Gate:
    """With no `contrast`, it limits the change in everyone's figure."""

    measure: str
    contrast: str | None
    operator: str
    limit: float

    def __str__(self) -> str:
        figure = ".".join(filter(None, [self.measure, self.contrast]))
        return f"{figure}.change{self.operator}{self.limit:.15g}"

    def judge(self, low: float, high: float) -> str:
        worst, best = low - self.limit, high - self.limit
        if self.operator == "<=":
            worst, best = -best, -worst
        return PASS if worst >= 0 else FAIL if best < 0 else UNDECIDED


def parse_gate(text: str) -> Gate:
    if not (match := _FORM.fullmatch(str(text).lower())):
        raise InputError(
            "A limit on a change reads like 'selection_rate.ratio.change>=-0.02', not "
            f"{text!r:.80}."
        )
    measure, contrast, operator, limit = match.groups()
    check_choice(measure, MEASURES if contrast else OVERALL, "The measure in --require")
    check_choice(contrast or CONTRASTS[0], CONTRASTS, "The contrast in --require")
    return Gate(
        measure, contrast, operator, as_number(limit, "The limit in --require", -1e100, 1e100)
    )


def gate_records(
    gate: Gate, changes: pl.DataFrame, attributes: Sequence[Attribute], method: str
) -> Iterator[dict[str, Any]]:
    """One for each candidate and judged group. Its interval spans those of the methods."""
    found = changes.filter(pl.col("contrast").eq_missing(gate.contrast), measure=gate.measure)
    aside = {attribute.name: {REST, *attribute.set_aside} for attribute in attributes}
    for (_, attribute, group), records in found.group_by(
        "candidate", "attribute", "group", maintain_order=True
    ):
        if group in aside.get(attribute, ()):
            continue
        if method in records["method"]:
            records = records.filter(method=method)
        low, high = (
            float(np.min(records["low"].to_numpy())),
            float(np.max(records["high"].to_numpy())),
        )
        yield records.row(0, named=True) | {
            "requirement": str(gate),
            "operator": gate.operator,
            "limit": gate.limit,
            "method": method
            if method in records["method"] or len(records) > 1
            else records["method"][0],
            "low": low,
            "high": high,
            "verdict": gate.judge(low, high),
        }
