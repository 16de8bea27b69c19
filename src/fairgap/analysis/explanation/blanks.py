"""Three ways with blank controls: fill them many times over, flag them, or drop their rows.

>>> import polars as pl
>>> from fairgap.analysis.groups.attributes import read_attributes
>>> from fairgap.analysis.groups.options import GroupOptions
>>> from fairgap.analysis.reading.reading import Reading
>>> from fairgap.table.options import ReadOptions, RoleOptions
>>> from fairgap.table.roles import open_roles
>>> frame = pl.DataFrame({"pay": [9, 8, 9, 5, 4, 4], "sex": list("MFMMFF"), "job": list("aaabbb")})
>>> roles = RoleOptions(score="pay", sensitive="sex=M", control="job")
>>> data = Reading.read(*open_roles(frame, roles, ReadOptions()))
>>> [sex] = read_attributes(data, GroupOptions())
>>> [known], findings = adjusted_comparisons(sex, data.reported_measure, ControlColumns.of(data))
>>> round(known.gap("F").estimate, 9)
-1.0
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fairgap.analysis.controls import WAYS, ControlColumns
from fairgap.analysis.explanation.explanation import Detail, Explanation, Specification
from fairgap.analysis.explanation.pooling import pooled
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.imputation.tipping import Tipping
from fairgap.core.findings import Finding
from fairgap.impute.shifts import Shift
from fairgap.measures.comparison import Comparison, Gap
from fairgap.measures.measure import Measure
from fairgap.table.table import Table

# Under this share of people, blanks may be too few to matter.
FEW_BLANKS = 0.02


def treated(question: Specification) -> Iterable[Specification]:
    """The question once its blanks are dealt with: once for each draw, if they are filled."""
    controls = question.controls.against(question.attribute)
    if controls.blanks == "drop" and controls.with_blanks:
        return [replace(question, kept=~controls.incomplete)]
    if controls.few_are_flagged and blank_share(question) < FEW_BLANKS:
        return [question]
    if controls.blanks == "impute" and controls.fillable.intersection(controls.with_blanks):
        from fairgap.analysis.explanation.draws import Draws

        return Draws(question).questions()
    return [question]


def explained(question: Specification, detail: Detail) -> list[Explanation]:
    """Each method's explanation, with the key `blanks`."""
    draws = [draw.explain(detail) for draw in treated(question)]
    keys = {"blanks": question.controls.blanks}
    explanations = map(pooled, zip(*draws, strict=True))
    return [replace(each, gap=replace(each.gap, keys=keys)) for each in explanations]


def adjusted_comparisons(
    attribute: Attribute,
    measure: Measure,
    controls: ControlColumns,
    confidence: float = 0.95,
    *,
    linear: bool = False,
) -> tuple[list[Comparison], list[Finding]]:
    """One for each method, in the whole table or in the attribute's slice."""
    question = Specification(attribute, measure, controls, confidence, linear=linear)
    explanations = explained(question, "cautions")
    findings = (finding for each in explanations for finding in each.findings)
    return [replace(each.gap, keys={}) for each in explanations], list(dict.fromkeys(findings))


def other_ways(questions: Iterable[Specification]) -> list[Explanation]:
    """The gaps by the ways that do not lead, where any control is blank."""
    return [
        explanation
        for question in filter(blank_rows, questions)
        for way in WAYS
        if way != question.controls.blanks
        for explanation in explained(question.having(blanks=way), "gaps")
    ]


def blank_rows(question: Specification) -> int:
    """How many people have an outcome, and a blank control."""
    tally, controls = question.attribute.main.tally, question.controls.against(question.attribute)
    if not controls.columns:
        return 0
    counted = question.measure.terms(tally)[1] > 0
    return round(tally.rows @ (counted & controls.incomplete[tally.place]))


def blank_share(question: Specification) -> float:
    tally = question.attribute.main.tally
    return blank_rows(question) / max(tally.rows @ (question.measure.terms(tally)[1] > 0), 1)


def tipping_points(
    question: Specification, gap: Gap, shifts: Sequence[Shift], table: Table
) -> Iterator[Tipping]:
    """The shifts of the filled blanks that change whether a concluded `gap` is clear."""
    controls, method = question.controls.against(question.attribute), gap.comparison.method
    columns = {
        cells.name: cells.to_numpy() if cells.dtype.is_numeric() else None
        for cells in controls.columns
        if cells.name in controls.fillable and cells.count()
    }

    def gap_at(shift: Shift) -> Gap:
        shifted = explained(replace(question.having(blanks="impute"), shifts=[shift]), "gaps")
        comparison = next(each.gap for each in shifted if each.gap.method == method)
        return comparison.at_confidence(gap.comparison.confidence).gap(gap.at)

    return (Tipping.of(shift, table, columns, gap_at) for shift in shifts)
