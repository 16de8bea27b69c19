"""Who the probabilities say is in the table, and what became of the rows that were not found."""

from collections import Counter
from collections.abc import Iterator

from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.words import capital, listed
from fairgap.membership.bisg import NOWHERE, Bisg

# Above this share of names matched in part, the column probably holds first names too.
MOSTLY_PARTS = 0.5
# Below this share of rows found, a table's codes or names are probably not the column's.
FEW_FOUND = 0.5
_NOUNS = {"surname": "surnames", "first_name": "first names", "area": "areas"}


def found_rows(fates: Counter[str]) -> int:
    return fates["matched"] + fates["matched_in_part"]


def match_findings(bisg: Bisg) -> Iterator[Finding]:
    matches, none = bisg.matches, Counter[str]()
    names, firsts, areas = (matches.fates.get(role, none) for role in _NOUNS)
    more = [noun for role, noun in _NOUNS.items() if role != "surname" and role in bisg.listings]
    nameless = f"what the tables of {listed(more)} say, if anything" if more else "no probabilities"
    unlisted = {
        role: "the shares of all other names"
        for role, listing in bisg.listings.items()
        if listing.other_names != NOWHERE
    }
    by_part, by_name = "the shares of its first listed part", "the name's shares"
    without_first = "probabilities without it"
    for code, rows, found, given in (
        ("surname_in_part", names["matched_in_part"], "an unlisted compound surname", by_part),
        (
            "surname_unmatched",
            names["unmatched"],
            "an unlisted surname",
            unlisted.get("surname", nameless),
        ),
        ("surname_blank", names["blank"], "no surname", nameless),
        (
            "first_name_in_part",
            firsts["matched_in_part"],
            "an unlisted compound first name",
            by_part,
        ),
        (
            "first_name_unmatched",
            firsts["unmatched"],
            "an unlisted first name",
            unlisted.get("first_name", without_first),
        ),
        ("first_name_blank", firsts["blank"], "no first name", without_first),
        ("area_unmatched", areas["unmatched"], "an unlisted area", by_name),
        ("area_blank", areas["blank"], "no area", by_name),
        (
            "area_conflicts",
            matches.conflicting,
            "an area where nobody is of a group that the surname allows",
            by_name,
        ),
        (
            "no_probabilities",
            matches.unestimated if more else 0,
            "no usable name or area",
            "no probabilities",
        ),
    ):
        if rows:
            verb = "gets" if rows == 1 else "get"
            yield note(code, f"{count(rows, 'row')} with {found} {verb} {given}.", rows=rows)
    if matches.null_like:
        yield caution(
            "surname_like_blank",
            f"NULL, NAN or NA is read as a surname in {count(matches.null_like, 'row')}. "
            "If one of them means blank here, declare it so.",
            rows=matches.null_like,
            flags=["--missing", "NULL"],
        )
    if names["matched_in_part"] > MOSTLY_PARTS * names.total():
        yield alert(
            "surname_is_full_name",
            "Most names matched by one word only. If the column holds first names too, these "
            "probabilities are wrong: give the surname a column of its own.",
            rows=names["matched_in_part"],
        ).at("reading")
    for role, fates in matches.fates.items():
        if fates["unmatched"] >= 20 and found_rows(fates) < FEW_FOUND * fates["unmatched"]:
            yield alert(
                "few_matched",
                f"{capital(_NOUNS[role])} are unlisted in {count(fates['unmatched'], 'row')}, and "
                f"found in only {found_rows(fates):,}. Check that their table is the right one.",
                role=role,
                rows=fates["unmatched"],
            ).at("reading")
