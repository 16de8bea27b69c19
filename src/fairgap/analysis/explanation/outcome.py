"""Replace the outcome that is measured, as by its logarithm or by a bonus."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding, caution, count
from fairgap.core.units import Logarithm
from fairgap.measures.measure import Measure
from fairgap.measures.tally import Tally


def in_logs(measure: Measure) -> Measure:
    return replace(measure, unit=Logarithm())


def logarithms(data: Reading) -> np.ndarray:
    """The score's logarithms, with NaN where it is zero or less."""
    score = data.tally.outcomes["score"]
    if not np.any(score > 0):
        raise InputError(f"Column {data.roles.score!r} is never above 0, so it has no logarithm.")
    return np.log(np.where(score > 0, score, np.nan))


def nonpositive_rows(data: Reading) -> int:
    return round(data.tally.rows @ (data.tally.outcomes["score"] <= 0))


def nonpositive(data: Reading, effect: str) -> Iterator[Finding]:
    if rows := nonpositive_rows(data):
        text = f"{data.roles.score} is zero or less in {count(rows, 'row')}. {effect}"
        yield caution("not_positive", text, column=data.roles.score, rows=rows)


def with_outcome(attribute: Attribute, role: str, values: np.ndarray) -> Attribute:
    """`values` has an entry for each audited row, and becomes the only decision or score."""

    def changed(tally: Tally) -> Tally:
        outcomes = {"decision": None, "score": None, role: values[tally.place]}
        return replace(tally, decision=outcomes["decision"], score=outcomes["score"])

    memberships = {name: m.over(changed(m.tally)) for name, m in attribute.memberships.items()}
    robust = attribute.robust
    if robust:
        unknown = replace(robust.unknown, tally=changed(robust.unknown.tally))
        robust = replace(robust, membership=memberships["robust"], unknown=unknown)
    return replace(attribute, memberships=memberships, robust=robust)
