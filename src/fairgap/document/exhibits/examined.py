"""The opening words and the accounts of a result that has `examined` and `table`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fairgap.analysis.scope import ASSUMPTIONS, Scope
from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.document import Methodology
from fairgap.document.exhibits.wording import Wording
from fairgap.table.outcomes import EVERY_ROW

_FORMS = {
    "line": "Allowed for by a straight line: {}.",
    "curve": "Allowed for by a curve (a natural cubic spline): {}.",
    "levels": "Allowed for by a level for each value: {}.",
}
_BLANKS = {
    "impute": "Blanks were filled in from similar people, by multiple imputation: {}.",
    "indicator": "Blanks were kept, and marked as blank: {}.",
    "drop": "Rows with a blank were left out of the gap among comparable people: {}.",
}


def subject(examined: Scope, wording: Wording) -> str:
    """'Hired by sex and race'."""
    groups = listed(map(wording.column, examined.methods))
    return capital(f"{wording.column(examined.outcome)} by {groups}")


def scope(examined: Scope, table: Mapping[str, Any], wording: Wording, source: str) -> str:
    """'1,204 rows in loans.csv. The good outcome of action is “approved”.'"""
    used, rows = table["complete_rows"] + table["incomplete_rows"], count(table["rows"], "row")
    rows = f"{used:,} of the {rows}" if used < table["rows"] else rows
    period = f", for {examined.about['period']}" if "period" in examined.about else ""
    sentences, outcome = [f"{rows} in {source}{period}."], wording.column(examined.outcome)
    if examined.where and table["filtered_rows"]:
        sentences.append(f"Only rows with {examined.where} are used.")
    if examined.stages:
        sentences.append(f"The stages are {listed(map(wording.column, examined.stages), 8)}.")
    elif examined.decision == EVERY_ROW:
        event = "a bad event" if examined.adverse else "a good event"
        event = "an event" if examined.decision in examined.undirected else event
        sentences.append(f"Each row is {'a search' if examined.found else event}.")
    elif examined.outcome in examined.undirected:
        sentences.append(f"Which way is good in {outcome} was not said.")
    elif examined.decision:
        is_bad = examined.events_are_harms if examined.population else examined.adverse
        side = "bad" if is_bad else "good"
        sentences.append(f"The {side} outcome of {outcome} is {quoted(examined.values)}.")
    else:
        sentences.append(f"{capital(examined.direction)} {outcome} is better.")
    if examined.population:
        sentences.append(f"The rows are set against {examined.population}.")
    if examined.truth_favorable:
        truth = wording.column(examined.truth)
        sentences.append(f"The truth is {truth}, where {quoted(examined.truth_favorable)} is good.")
    if table["incomplete_rows"]:
        sentences.append(f"Rows with blanks are kept: {table['incomplete_rows']:,}.")
    return " ".join(sentences)


def quoted(values: Sequence[object]) -> str:
    return listed((f"“{value}”" for value in values), joined="or") or "none that occurs"


def making(
    examined: Scope,
    table: Mapping[str, Any],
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
    among["a blank feature"] = table["incomplete_rows"]
    among |= {f"{name} unknown": size for name, size in examined.unknown_rows.items()}
    overlapping = [(f"of which with {which}", size) for which, size in among.items()]
    return Methodology(rows, [*_assumptions(examined), *assumptions], overlapping_rows=overlapping)


def _assumptions(examined: Scope) -> Iterator[str]:
    units = f"Rows with different {examined.cluster!r}" if examined.cluster else "Rows"
    yield (
        f"Intervals are at {numbers.level(examined.confidence)}. {units} are taken as independent "
        "draws from the process that made the outcomes."
    )
    if examined.weight:
        yield f"Figures are weighted by {examined.weight!r}. Counts of rows are not."
    yield from _about_controls(examined.forms, _FORMS)
    for name, label in examined.slopes_within.items():
        yield f"The slope of {name} differs for each {label}."
    yield from _about_controls(examined.control_blanks, _BLANKS)
    for name, method in examined.methods.items():
        if examined.unknown_rows[name]:
            yield (
                f"Figures by {name} use the method {method!r} unless they say otherwise. It "
                "assumes "
                f"that, {ASSUMPTIONS[method]}."
            )


def _about_controls(treatments: Mapping[str, str], sentences: Mapping[str, str]) -> Iterator[str]:
    for treatment, sentence in sentences.items():
        if names := [name for name in treatments if treatments[name] == treatment]:
            yield sentence.format(listed(names, 50))
