"""Single rows: those that move a gap by themselves, and comparable pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit

from fairgap.core.errors import InputError
from fairgap.core.records import tidy
from fairgap.regression.adjusted import Adjustment
from fairgap.regression.pairs import Pairs, find_pairs
from fairgap.table.levels import Levels
from fairgap.table.output import write_table
from fairgap.workflows.explain.explanation import Question
from fairgap.workflows.explain.result import PAIRS, SCHEMAS
from fairgap.workflows.reading.data import Data

# A row stands out if leaving it out moves a gap by this many standard errors. In a smaller group
# most rows would.
LEAST_MOVE, FEWEST_PEOPLE, MOST_NAMED = 0.5, 20, 3
MOST_PARTNERS = 5


def table_rows(data: Data) -> np.ndarray:
    """The place of each audited row in the table as it was read."""
    if not data.roles.where:
        return data.positions
    stored = data.table.collect(list({condition.column: None for condition in data.roles.where}))
    unused = "#" + max(stored.columns, key=len)
    return data.where.apply(stored.with_row_index(unused))[unused].to_numpy()[data.positions]


def influential_rows(data: Data, questions: Sequence[Question]) -> pl.DataFrame:
    """Found by a first-order guess, and then measured by fitting again without each."""
    records = [record for question in questions for record in _influential(data, question)]
    return tidy(records, SCHEMAS["influential"])


def _influential(data: Data, question: Question) -> Iterator[dict[str, object]]:
    if np.any(data.tally.rows != 1) or not (adjustment := question.known()):
        return
    sample = adjustment.sample
    for move, row, group in sorted(_moves(adjustment), reverse=True)[:MOST_NAMED]:
        kept = np.isin(np.arange(data.rows), np.delete(sample.places, row))
        if move >= LEAST_MOVE and (without := replace(question, kept=kept).known()):
            gaps = (each.contrasts["difference"].estimate[group] for each in (adjustment, without))
            yield {
                "attribute": sample.attribute,
                "group": question.attribute.main.names[group],
                "reference": sample.labels[0],
                "row": table_rows(data)[sample.places[row]] + 1,
                **dict(zip(("gap", "gap_without"), gaps, strict=True)),
            }


def _moves(adjustment: Adjustment) -> Iterator[tuple[float, int, int]]:
    """For each group, the rows that move its coefficient most, in standard errors."""
    fit, sizes = adjustment.fit, np.bincount(adjustment.sample.likeliest)
    for group, (errors, code) in adjustment.sides.items():
        if min(sizes[code], sizes[0]) < FEWEST_PEOPLE or adjustment.effects[group].cause:
            continue
        sensitivity = fit.sensitivity(fit.unit(fit.design.column_of(code)))
        se = np.linalg.norm(errors.influence(sensitivity))
        moves = np.abs(sensitivity * fit.residuals)[0] / np.maximum(1 - fit.leverage, 1e-4)
        for row in np.flatnonzero(moves > max(LEAST_MOVE * se, 1e-9 * np.ptp(fit.sample.outcome))):
            yield moves[row] / se, int(row), group


@dataclass(frozen=True)
class _Cases:
    """One attribute's rows of known group, scored by the controls alone."""

    adjustment: Adjustment
    # 1 where more of the outcome is good for the person, and else −1.
    direction: int
    match: np.ndarray

    @property
    def expected(self) -> np.ndarray:
        """The chance, the score or its logarithm that a row would have in the reference group."""
        fit = self.adjustment.fit
        # Rounded, so that rows with the same controls tie.
        step = 1e-11 * (np.ptp(fit.sample.outcome) or 1)
        merit = np.rint(fit.design.merit(fit.coefficients) / step) * step
        return expit(merit) if fit.sample.binary else merit + fit.centre

    def pairs(self, worse: int, better: int, most: int) -> tuple[np.ndarray, Pairs]:
        sample = self.adjustment.sample
        rows, others = (np.flatnonzero(sample.likeliest == code) for code in (worse, better))
        merit, outcome = self.direction * self.expected, self.direction * sample.outcome
        return rows, find_pairs(merit, outcome, self.match[sample.places], rows, others, most)

    def listed(self, code: int, rows: np.ndarray, pairs: Pairs) -> pl.DataFrame:
        """How far the partner is ahead in outcome and behind in merit, as `strength`."""
        sample, expected = self.adjustment.sample, self.expected
        member, place = np.nonzero(pairs.partners >= 0)
        worse, better = rows[member], pairs.partners[member, place]
        ahead = 0 if sample.binary else sample.outcome[better] - sample.outcome[worse]
        return pl.DataFrame(
            {
                "strength": self.direction * (ahead + expected[worse] - expected[better]),
                "partners": pairs.number[member],
                "expected": expected[worse],
                "partner_expected": expected[better],
                "row": sample.places[worse],
                "partner_row": sample.places[better],
            }
        ).select(
            pl.lit(sample.attribute).alias("attribute"),
            pl.lit(sample.labels[code]).alias("group"),
            pl.lit(sample.labels[0]).alias("reference"),
            pl.all(),
        )


def write_pairs(data: Data, questions: Sequence[Question], path: str) -> pl.DataFrame:
    """Write each person's strongest pairs, and return the counts of all pairs for each group."""
    roles, counts, found = data.roles, [], []
    names = [*roles.columns("id"), roles.decision or roles.score, *roles.controls]
    names = list(dict.fromkeys([*filter(None, names), *roles.columns("match")]))
    rows = table_rows(data)
    stored = data.table.collect(names)[rows]
    matched = [Levels.of(data.table.labels(stored[name])).codes for name in roles.columns("match")]
    match = np.unique([*matched, np.zeros(len(rows), int)], axis=1, return_inverse=True)[1].ravel()
    for question in questions:
        if not (adjustment := question.known()):
            continue
        sample = adjustment.sample
        cases = _Cases(adjustment, 1 if question.measure.higher_is_better else -1, match)
        for code, group in enumerate(sample.labels[1:], 1):
            members, pairs = cases.pairs(code, 0, MOST_PARTNERS)
            reverse = cases.pairs(0, code, 0)[1].number
            found.append(cases.listed(code, members, pairs))
            sides = sample.attribute, group, sample.labels[0], len(members)
            totals = [total for n in (pairs.number, reverse) for total in (np.sum(n > 0), n.sum())]
            counts.append(dict(zip(PAIRS, [*sides, *totals], strict=True)))
    if not found:
        raise InputError("--pairs needs rows of the reference group and of another, with outcomes.")
    listed = pl.concat(found).sort("strength", descending=True, maintain_order=True)
    places = {"member": listed["row"].to_numpy(), "reference": listed["partner_row"].to_numpy()}
    listed = listed.with_columns(
        *(
            stored[name][at].alias(f"{side}_{name}")
            for name in names
            for side, at in places.items()
        ),
        row=rows[places["member"]] + 1,
        partner_row=rows[places["reference"]] + 1,
    )
    write_table([listed], path, composed=listed.columns)
    return tidy(counts, PAIRS)
