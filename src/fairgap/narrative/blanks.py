"""What the blanks of a column could do to a finding."""

from collections.abc import Mapping

from fairgap.analysis.imputation.tipping import Tipping
from fairgap.core import numbers
from fairgap.core.findings import Finding, caution, note
from fairgap.narrative.terms import pair, standing


def blank_tipping_point(tipping: Tipping) -> Finding:
    shift, gap = tipping.shift, tipping.before
    blanks = f"the blank values of {shift.column}" + (
        f" where {shift.where}" if shift.where else ""
    )
    clear = "clear" if gap.side else "not clear"
    opening = f"With the blanks filled, {standing(gap)}, which is {clear}."
    if tipping.stated.amount is not None:
        opening = (
            f"The other figures have the filled values shifted: {tipping.stated}. "
            f"Without that, {standing(gap)}, which is {clear}."
        )
    stop = where_shifts_stop(shift.column, tipping.limits)
    facts = tipping.record | {"limits": dict(tipping.limits)}
    if shift.amount is None:
        size = f"{tipping.furthest:,.0f} times" if shift.label else numbers.amount(tipping.furthest)
        text = f"{opening} That holds even if {blanks} are off by {size} either way."
        return note("blank_tipping_point", text + stop, **facts).at("sure")
    claim = f"{numbers.amount(abs(shift.amount))} {'lower' if shift.amount < 0 else 'higher'}"
    if shift.label:
        claim = f"{shift.label} at {numbers.amount(shift.amount)} times the odds"
    text = (
        f"{opening} The gap between {pair(gap)} would {'cease to be' if gap.side else 'become'} "
        f"clear if {blanks} were {claim}, compared with people like them whose value is known."
    )
    return caution("blank_tipping_point", text + stop, **facts).at("sure")


def where_shifts_stop(column: str, limits: Mapping[str, float]) -> str:
    """A sentence to append, if the column has limits."""
    beyond = " or ".join(f"{side} {end:g}" for side, end in limits.items())
    return f" No known {column} is {beyond}, so shifted values stop there." if limits else ""
