"""The single rows that move a gap by themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.analysis.explanation.blanks import treated
from fairgap.analysis.explanation.explanation import Explanation, Specification
from fairgap.analysis.explanation.result import SCHEMAS
from fairgap.analysis.reading.reading import Reading
from fairgap.core.records import tidy
from fairgap.measures.comparison import Comparison
from fairgap.regression.adjusted import Adjustment

# A row stands out if leaving it out moves a gap by this many standard errors. In a smaller group
# most rows would.
LEAST_MOVE, FEWEST_PEOPLE, MOST_NAMED = 0.5, 20, 3


def table_rows(data: Reading) -> np.ndarray:
    """The place of each audited row in the table as it was read."""
    if not data.roles.where:
        return data.positions
    stored = data.table.collect(list({condition.column: None for condition in data.roles.where}))
    unused = "#" + max(stored.columns, key=len)
    return data.where.apply(stored.with_row_index(unused))[unused].to_numpy()[data.positions]


def influential_rows(
    data: Reading, questions: Sequence[Specification], explanations: Sequence[Explanation]
) -> pl.DataFrame:
    """The rows that move a gap: picked by a first-order guess, and measured by a new fit."""
    known = {
        each.gap.attribute: each.gap
        for each in explanations
        if (each.gap.method, each.gap.by) == ("known", None)
    }
    records = [
        record
        for question in questions
        if question.attribute.name in known and np.all(data.tally.rows == 1)
        for record in _influential(data, question, known[question.attribute.name])
    ]
    return tidy(records, SCHEMAS["influential"])


def _influential(
    data: Reading, question: Specification, gaps: Comparison
) -> Iterator[dict[str, object]]:
    """Where blanks are filled, the first draw shows how far a row moves the pooled gap."""
    question = next(iter(treated(question)))
    if not (adjustment := question.known()):
        return
    sample = adjustment.sample
    for move, row, group in sorted(_moves(adjustment), reverse=True)[:MOST_NAMED]:
        kept = np.zeros(data.rows, bool)
        kept[np.delete(sample.places, row)] = True
        if move >= LEAST_MOVE and (without := replace(question, kept=kept).known()):
            before, after = (
                each.contrasts["difference"].estimate[group] for each in (adjustment, without)
            )
            gap = gaps.gap(group).estimate
            # Without the row, the group may have no figure at all.
            if np.isnan(gap + after - before):
                continue
            yield {
                "attribute": sample.attribute,
                "group": question.attribute.main.names[group],
                "reference": sample.labels[0],
                "row": table_rows(data)[sample.places[row]] + 1,
                "gap": gap,
                "gap_without": gap + after - before,
            }


def _moves(adjustment: Adjustment) -> Iterator[tuple[float, int, int]]:
    """For each group, the rows that move its coefficient most, in standard errors."""
    fit, sizes = adjustment.fit, np.bincount(adjustment.sample.likeliest)
    for group in adjustment.sample.columns[1:]:
        errors, code = adjustment.side(group)
        if min(sizes[code], sizes[0]) < FEWEST_PEOPLE or adjustment.effects[group].cause:
            continue
        sensitivity = fit.sensitivity(fit.unit(fit.design.column_of(code)))
        se = np.linalg.norm(errors.influence(sensitivity))
        moves = np.abs(sensitivity * fit.residuals)[0] / np.maximum(1 - fit.leverage, 1e-4)
        for row in np.flatnonzero(moves > max(LEAST_MOVE * se, 1e-9 * np.ptp(fit.sample.outcome))):
            yield moves[row] / se, int(row), group
