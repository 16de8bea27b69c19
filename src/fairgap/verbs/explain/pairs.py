"""Comparable pairs of rows with unlike outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from fairgap.analysis.explanation.explanation import Specification
from fairgap.analysis.explanation.influence import table_rows
from fairgap.analysis.explanation.result import PAIRS
from fairgap.analysis.reading.reading import Reading
from fairgap.core.errors import InputError
from fairgap.core.records import tidy
from fairgap.regression.adjusted import Adjustment
from fairgap.regression.pairs import Pairs, find_pairs
from fairgap.table.columns.labels import Levels
from fairgap.table.output import write_table

MOST_PARTNERS = 5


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
        merit = np.rint(fit.design.predict_as_reference(fit.coefficients) / step) * step
        return expit(merit) if fit.sample.binary else merit + fit.centre

    def pairs(self, worse: int, better: int, most: int) -> tuple[np.ndarray, Pairs]:
        sample = self.adjustment.sample
        rows, others = (np.flatnonzero(sample.likeliest == code) for code in (worse, better))
        merit, outcome = self.direction * self.expected, self.direction * sample.outcome
        return rows, find_pairs(merit, outcome, self.match[sample.places], rows, others, most)

    def listed(self, code: int, rows: np.ndarray, pairs: Pairs) -> pl.DataFrame:
        """A row for each pair. `strength` is the partner's lead in outcome and lag in merit."""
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


def write_pairs(data: Reading, questions: Sequence[Specification], path: str) -> pl.DataFrame:
    """Write each person's strongest pairs, and return the counts of all pairs for each group."""
    roles, counts, frames = data.roles, [], []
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
            frames.append(cases.listed(code, members, pairs))
            sides = sample.attribute, group, sample.labels[0], len(members)
            totals = [total for n in (pairs.number, reverse) for total in (np.sum(n > 0), n.sum())]
            counts.append(dict(zip(PAIRS, [*sides, *totals], strict=True)))
    if not frames:
        raise InputError("--pairs needs rows of the reference group and of another, with outcomes.")
    listed = pl.concat(frames).sort("strength", descending=True, maintain_order=True)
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
