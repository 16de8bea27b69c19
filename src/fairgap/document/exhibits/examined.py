"""The opening words and the accounts of a result that has `examined` and `table`."""

from collections.abc import Iterator, Mapping, Sequence

from fairgap.analysis.scope import ASSUMPTIONS, Examined
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.document import Methodology
from fairgap.document.exhibits.wording import Wording


def subject(examined: Examined, wording: Wording) -> str:
    """'Hired by sex and race'."""
    groups = listed(map(wording.column, examined.methods))
    return capital(f"{wording.column(examined.outcome)} by {groups}")


def scope(examined: Examined, table: Mapping[str, int], wording: Wording, source: str) -> str:
    """'1,204 rows in loans.csv. The good outcome of action is “approved”.'"""
    used, outcome = (
        table["complete_rows"] + table["incomplete_rows"],
        wording.column(examined.outcome),
    )
    rows = count(table["rows"], "row")
    text = (
        f"{used:,} of the {rows} in {source}." if used < table["rows"] else f"{rows} in {source}."
    )
    is_good = wording.measure(examined.measure, examined.outcome).higher_is_better
    if not examined.values:
        return f"{text} {'Higher' if is_good else 'Lower'} {outcome} is better."
    values = listed((f"“{value}”" for value in examined.values), joined="or")
    return f"{text} The {'good' if is_good else 'bad'} outcome of {outcome} is {values}."


def making(
    examined: Examined,
    table: Mapping[str, int],
    assumptions: Sequence[str],
    apart: Mapping[str, int] | None = None,
) -> Methodology:
    """`apart` counts the rows that the verb itself could not use, by their cause."""
    apart = apart or {}
    used = table["complete_rows"] + table["incomplete_rows"] - sum(apart.values())
    rows = [
        ("Left out by a filter", table["filtered_rows"]),
        ("Set aside: neither favourable nor unfavourable", table["set_aside_rows"]),
        *apart.items(),
        ("Analysed", used),
    ]
    among = {
        f"a blank {role}": table[f"blank_{role}_rows"] for role in ("decision", "truth", "score")
    }
    among |= {f"{name} unknown": size for name, size in examined.unknown_rows.items()}
    overlapping = [(f"with {which}", size) for which, size in among.items()]
    return Methodology(rows, [*_assumptions(examined), *assumptions], overlapping_rows=overlapping)


def _assumptions(examined: Examined) -> Iterator[str]:
    units = f"Rows with different {examined.cluster!r}" if examined.cluster else "Rows"
    yield (
        f"Intervals are at {numbers.level(examined.confidence)}. {units} are taken as independent."
    )
    if examined.weight:
        yield f"Figures are weighted by {examined.weight!r}. Counts of rows are not."
    for name, method in examined.methods.items():
        if examined.unknown_rows[name]:
            yield (
                f"Figures by {name} use the method {method!r}. It assumes that, "
                f"{ASSUMPTIONS[method]}."
            )
