"""Whether the probabilities can be relied on, and what became of the rows not found."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from fairgap.core.findings import Finding, alert, count, note
from fairgap.core.numbers import percent
from fairgap.core.words import capital, listed
from fairgap.membership.bisg import NOWHERE, Bisg, Matches

# Below this share of rows found, a table's codes or names are probably not the column's.
FEW_FOUND = 0.5
NOUNS = {"surname": "surnames", "first_name": "first names", "area": "areas"}
_BIASES = {"areas_cover_part", "first_names_uncounted"}


def found_rows(fates: Counter[str]) -> int:
    return fates["matched"] + fates["matched_in_part"]


def conclusion(
    matches: Matches, groups: pl.DataFrame, accuracy: pl.DataFrame, findings: Sequence[Finding]
) -> Finding:
    """How many rows got probabilities, and the weightiest reason to trust or to doubt them."""
    rows = matches.statuses["surname"].total()
    given = rows - matches.unestimated
    warnings = {finding.code for finding in findings if finding.level != "note"}
    measurable = groups.filter(identified=True)["group"].to_list()
    checked = [name for name in accuracy.filter(calibrated=True)["group"] if name in measurable]
    if not given:
        status, clause = "none", "so no groups can be compared"
    elif "few_matched" in warnings:
        status, clause = "mismatched", "but the census tables match too poorly to rely on them"
    elif "proxy_miscalibrated" in warnings:
        status = "miscalibrated"
        clause = "but they cannot be relied on: they do not fit the people whose group is known"
    elif not measurable:
        status, clause = "uninformative", "but they say too little for a gap to be measured"
    elif checked:
        status = "calibrated"
        which = "they" if len(checked) == len(groups) else f"those for {listed(checked, 8)}"
        clause = f"and {which} fit the people whose group is known"
    elif warnings & _BIASES:
        status, clause = "biased", "but these census tables bias them"
    else:
        status, clause = "unchecked", "but no check against known groups shows that they are right"
    share = f"All {rows:,} rows" if given == rows > 1 else f"{given:,} of {count(rows, 'row')}"
    text = f"{share} got group probabilities, {clause}."
    return note("proxy_conclusion", text, rows=rows, given=given, status=status).at("conclusion")


def group_findings(matches: Matches, groups: pl.DataFrame) -> Iterator[Finding]:
    """Who is probably in the table, and how much the census tables say about them."""
    largest = groups.drop_nulls().sort("people", descending=True, maintain_order=True)
    if shares := dict(largest.select("group", "share").rows()):
        text = listed((f"{percent(share)} {group}" for group, share in shares.items()), 6)
        yield note("group_shares", f"About {text}.", shares=shares).at("who")
    coverage = {role: found_rows(fates) / fates.total() for role, fates in matches.statuses.items()}
    text = listed(f"{percent(share)} of the {NOUNS[role]}" for role, share in coverage.items())
    yield note(
        "census_coverage",
        f"The census tables list {text}. Each probability is a guess from these alone: use them "
        "to compare groups, and never to label a person.",
        shares=coverage,
    ).at("sure")
    if vague := groups.filter(identified=False)["group"].to_list():
        about = "any group" if len(vague) == len(groups) else listed(vague)
        yield note(
            "groups_unidentified",
            f"With this many rows, the names say too little about {about} for a gap to be "
            "measured. More rows, first names or smaller areas would help.",
            groups=vague,
        ).at("sure")


def match_findings(bisg: Bisg) -> Iterator[Finding]:
    matches = bisg.matches
    for code, rows, lack, fallback in _fallbacks(bisg):
        if rows:
            verb = "gets" if rows == 1 else "get"
            yield note(code, f"{count(rows, 'row')} with {lack} {verb} {fallback}.", rows=rows)
    if matches.null_like:
        text = f"NULL, NAN or NA is read as a surname in {count(matches.null_like, 'row')}."
        yield note("surname_like_blank", text, rows=matches.null_like, flags=["--missing", "NULL"])
    for role, fates in matches.statuses.items():
        if fates["unmatched"] >= 20 and found_rows(fates) < FEW_FOUND * fates["unmatched"]:
            yield alert(
                "few_matched",
                f"{capital(NOUNS[role])} are unlisted in {count(fates['unmatched'], 'row')}, and "
                f"found in only {found_rows(fates):,}. Check that their table is the right one.",
                role=role,
                rows=fates["unmatched"],
            ).at("reading")


def _fallbacks(bisg: Bisg) -> Iterator[tuple[str, int, str, str]]:
    """Each way to miss a full match: its code, its rows, what they have and what they get."""
    matches = bisg.matches
    others = listed(NOUNS[role] for role in bisg.listings if role != "surname")
    by_others = f"what the tables of {others} say, if anything" if others else "no probabilities"
    by_part, by_name = "the shares of its first listed part", "the name's shares"
    without = {"surname": by_others, "first_name": "probabilities without it", "area": by_name}
    for role, fates in matches.statuses.items():
        noun = role.replace("_", " ")
        has_rest = role != "area" and bisg.listings[role].other_names != NOWHERE
        unlisted = "the shares of all other names" if has_rest else without[role]
        yield f"{role}_in_part", fates["matched_in_part"], f"an unlisted compound {noun}", by_part
        yield f"{role}_unmatched", fates["unmatched"], f"an unlisted {noun}", unlisted
        yield f"{role}_blank", fates["blank"], f"no {noun}", without[role]
    conflict = "an area where nobody is of a group that the surname allows"
    yield "area_conflicts", matches.conflicting, conflict, by_name
    if others:
        yield "no_probabilities", matches.unestimated, "no usable name or area", "no probabilities"
