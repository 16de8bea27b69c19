"""The report of `proxy`: who is probably in the table, and how sure that is."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from fairgap.core.findings import count, note
from fairgap.core.numbers import decimal, percent, whole
from fairgap.core.words import capital, listed
from fairgap.document.document import (
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Line,
    Methodology,
    Summary,
    estimate,
    sections,
)
from fairgap.document.exhibits.summary import MOST_RESULTS
from fairgap.verbs.proxy.result import ProxyResult

_FATES = {
    "matched": "Listed",
    "matched_in_part": "Listed in part",
    "unmatched": "Not listed",
    "blank": "Blank",
}
_ASSUMPTIONS = [
    "Within a group, a person's surname, first name and area are unrelated to each other.",
    "The people in the table are like the census's people with the same names and areas.",
]


def describe(result: ProxyResult) -> Document:
    without = result.rows_without_probabilities
    return Document(
        result=result,
        kind="Group probabilities",
        title=f"Group probabilities for {result.provenance.source}",
        summary=_summary(result),
        sections=sections(
            ("groups", "Groups", "", [_groups(result), _matches(result)]),
            ("known", "Against the people whose group is known", "", _checks(result)),
        ),
        making=Methodology(
            [("No probabilities", without), ("Given probabilities", result.rows - without)],
            _ASSUMPTIONS,
        ),
    )


def _summary(result: ProxyResult) -> Summary:
    used = _looked_up(result)
    examined = (
        f"{count(result.rows, 'row')}, by their {listed(used)}. "
        f"Added {listed(result.columns.values(), 8)}."
    )
    largest = result.groups.drop_nulls().sort("people", descending=True, maintain_order=True)
    shares = [
        f"{percent(share)} {group}" for group, share in largest.select("group", "share").rows()
    ]
    found = [
        f"{percent(1 - (fates['unmatched'] + fates['blank']) / result.rows)} of the {name}"
        for name, fates in used.items()
    ]
    certainty: list[Line] = [
        f"The census tables list {listed(found)}. Each probability is a guess from these alone: "
        "use them to compare groups, and never to label a person.",
        *(finding for finding in result.findings if finding.place == "sure"),
    ]
    if vague := result.groups.filter(identified=False)["group"].to_list():
        about = "any group" if len(vague) == len(result.groups) else listed(vague)
        certainty.append(
            f"With this many rows, the names say too little about {about} for a gap to be "
            "measured. More rows, first names or smaller areas would help."
        )
    audit = note(
        "audit_next",
        "To see who fares worse, put your column of decisions in place of DECISION.",
        command=shlex.split(result.command),
    )
    return Summary(
        examined,
        [f"About {listed(shares, MOST_RESULTS + 1)}."] if shares else [],
        certainty,
        [audit],
        question="Who is in the table?",
    )


def _looked_up(result: ProxyResult) -> dict[str, Mapping[str, Any]]:
    tables = {"surnames": result.surnames, "first names": result.first_names, "areas": result.areas}
    return {name: fates for name, fates in tables.items() if fates}


def _groups(result: ProxyResult) -> Exhibit:
    rows = [
        [group, whole(people), percent(share), whole(worth)]
        for group, people, share, worth, _ in result.groups.rows()
    ]
    guide = (
        "People are the sum of a group's probabilities. A gap that is measured from them is only "
        "as precise as one from the smaller number of people in the last column would be, were "
        "their group known."
    )
    table = DisplayTable(["Group", "People", "Share", "Worth as many known people as"], rows)
    return Exhibit("groups", "People expected in each group", guide, table, main=True)


def _matches(result: ProxyResult) -> Exhibit:
    rows = [
        [capital(name), *(whole(fates.get(fate, 0)) for fate in _FATES)]
        for name, fates in _looked_up(result).items()
    ]
    table = DisplayTable(["Looked up", *_FATES.values()], rows)
    return Exhibit("matches", "Rows found in the census tables", "", table)


def _checks(result: ProxyResult) -> Iterator[Exhibit]:
    if result.accuracy.is_empty():
        return
    verdicts = {True: "yes", False: "no", None: "too few to say"}
    rows: list[Cells] = [
        [
            record["group"],
            verdicts[record["calibrated"]],
            percent(record["known_share"]),
            percent(record["predicted_share"]),
            percent(record["auc"]),
            estimate(record, decimal, "slope"),
        ]
        for record in result.accuracy.iter_rows(named=True)
    ]
    header = ["Group", "Fits", "Known", "Predicted", "Told apart", "Slope"]
    guide = (
        "Told apart (the AUC) is how often a member has a higher probability than someone else; "
        "50% is a coin toss. The slope is 1 if the probabilities can be taken at their word. Above "
        "1 they are too timid and exaggerate a gap; below 1 they are too confident and shrink it."
    )
    yield Exhibit("accuracy", "How well they predict", guide, DisplayTable(header, rows, labels=2))
    tenths = [
        [group, f"{start:.0%} to {start + 0.1:.0%}", whole(people), percent(mean), percent(known)]
        for group, start, people, mean, known in result.calibration.rows()
    ]
    table = DisplayTable(["Group", "Probability", "People", "Predicted", "Known"], tenths, labels=2)
    guide = "Of the people given about 30% for a group, about 30% should be in it."
    yield Exhibit("calibration", "Predicted and known shares", guide, table)
