"""What a reader should know about an imputation, and whom it serves less well."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairgap.analysis.conclusion import Conclusion
from fairgap.analysis.imputation.rows import RowsToFill
from fairgap.analysis.imputation.tipping import shift_limits
from fairgap.core.findings import Finding, caution, note
from fairgap.core.numbers import is_number
from fairgap.core.words import listed
from fairgap.impute.shifts import Shift
from fairgap.narrative.blanks import where_shifts_stop
from fairgap.narrative.conclusions import headline, next_step
from fairgap.narrative.terms import Terms, apart, size


def summary_findings(
    columns: pl.DataFrame, conclusions: Sequence[Conclusion], terms: Terms, is_shifted: bool
) -> Iterator[Finding]:
    """The sentence that concludes, the gaps that are clear, and what the draws assume."""
    # A bias is near zero, so no share of it marks a gap that matters. It counts only if clear.
    weighed = [c for c in conclusions if c.is_clear or c.comparison.measure.has_direction]
    if not weighed:
        yield _what_was_filled(columns)
    elif weighed[0].is_clear:
        yield headline(weighed, terms)
        yield from (_uneven(conclusion, terms) for conclusion in weighed if conclusion.is_clear)
    else:
        yield headline(weighed, terms, "in how well the blanks are filled")
        yield _nearest_to_clear(weighed[0])
    if columns["filled"].sum():
        text = (
            "Filled values are plausible, not true. They assume that blanks are like the known "
            f"values of similar people{', but for the shift' * is_shifted}."
        )
        yield note("missing_at_random", text).at("sure")


def shift_findings(rows: RowsToFill, shifts: Sequence[Shift]) -> Iterator[Finding]:
    """One line that names every shift, and the limits at which shifted values stop."""
    if not shifts:
        return
    text, limits = f"The filled values were shifted: {'; '.join(map(str, shifts))}.", {}
    for name in dict.fromkeys(rows.table.find(s.column) for s in shifts if s.label is None):
        column = rows.columns[name]
        if finite := shift_limits(column.values, column.coding.type.unit):
            limits[name] = finite
            text += where_shifts_stop(name, finite)
    yield caution("shifted", text, shifts=list(map(str, shifts)), limits=limits).at("sure")


def next_steps(
    columns: pl.DataFrame, conclusions: Sequence[Conclusion], draws: int
) -> Iterator[Finding]:
    if columns.is_empty():
        yield note("nothing_missing", "If a marker means blank, declare it.").at("next")
    elif not columns["filled"].sum():
        yield next_step("features", "Include a column that has both blanks and known values.")
    elif draws > 1:
        yield next_step("pool", "Run your analysis on each table, and pool the results.")
    else:
        text = "For estimates with honest ranges, draw several tables and pool the results."
        yield next_step("draws", text)
    if any(conclusion.is_clear for conclusion in conclusions):
        text = "Keep the group among the columns used, or try the boosted method, and check again."
        yield next_step("refill", text)


def _what_was_filled(columns: pl.DataFrame) -> Finding:
    filled = columns.filter(pl.col("filled") > 0)["column"].to_list()
    if columns.is_empty():
        text = "No cell is blank, so nothing was filled."
    elif not filled:
        text = "No blank was filled."
    elif len(filled) == len(columns):
        text = "Every blank was filled."
    else:
        text = f"The blanks of {listed(filled, 4)} were filled, and the others remain."
    return note("conclusion", text, filled=filled).at("conclusion")


def _nearest_to_clear(conclusion: Conclusion) -> Finding:
    gap, measure = conclusion.gap, conclusion.comparison.measure
    text = "No column is filled worse for one group than for another, beyond chance."
    if is_number(gap.estimate) and gap.estimate:
        text += (
            f" The nearest is the {measure.label}, where {gap.title} is "
            f"{apart(measure, gap.estimate)} than {gap.reference_title}."
        )
    return note("no_clear_gap", text, **conclusion.facts).at("who")


def _uneven(conclusion: Conclusion, terms: Terms) -> Finding:
    gap = conclusion.gap if conclusion.gap.side > 0 else conclusion.gap.from_other_side()
    measure = gap.comparison.measure
    column, amount = terms.column(str(measure.outcome)), size(measure, gap.estimate)
    opening = f"By {terms.column(gap.comparison.attribute)}"
    if measure.name == "bias":
        text = (
            f"{opening}, filled values of {column} run {amount} higher against the truth for "
            f"{gap.title} than for {gap.reference_title}."
        )
        return caution("imputation_bias_gap", text, **conclusion.facts).at("who")
    text = (
        f"{opening}, {column} is filled less accurately for {gap.title} than for "
        f"{gap.reference_title}: the error is higher by {amount}."
    )
    return caution("imputation_error_gap", text, worse_off=gap.group, **conclusion.facts).at("who")
