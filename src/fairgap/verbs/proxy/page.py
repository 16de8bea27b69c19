"""The report of `proxy`: who is probably in the table, and how sure that is."""

from collections import Counter
from collections.abc import Iterator

from fairgap.core.findings import count
from fairgap.core.numbers import decimal, percent, whole
from fairgap.core.words import capital, listed
from fairgap.document.document import (
    Cells,
    DisplayTable,
    Document,
    Exhibit,
    Methodology,
    estimate,
    sections,
)
from fairgap.document.exhibits.summary import summarise
from fairgap.verbs.proxy.findings import NOUNS, found_rows
from fairgap.verbs.proxy.result import ProxyResult

_FATES = {
    "matched": "Listed",
    "matched_in_part": "Listed in part",
    "unmatched": "Not listed",
    "blank": "Blank",
}
_ANSWERS = {True: "yes", False: "no", None: "too few to say"}
_ASSUMPTIONS = [
    "Within a group, a person's surname, first name and area are unrelated to each other.",
    "The people in the table are like the census's people with the same names and areas.",
]


def describe(result: ProxyResult) -> Document:
    without = result.rows_without_probabilities
    examined = (
        f"{count(result.rows, 'row')}, by their {listed(_looked_up(result))}. "
        f"Added {listed(result.columns.values(), 8)}. The column proxy_matched says what matched."
    )
    return Document(
        result=result,
        kind="Group probabilities",
        title=f"Group probabilities for {result.provenance.source}",
        summary=summarise(result, examined, "Who is in the table?"),
        sections=sections(
            ("groups", "Groups", "", [_groups(result), _coverage(result), _matches(result)]),
            ("known", "Against the people whose group is known", "", _checks(result)),
        ),
        making=Methodology(
            [("No probabilities", without), ("Given probabilities", result.rows - without)],
            _ASSUMPTIONS,
        ),
    )


def _looked_up(result: ProxyResult) -> dict[str, Counter[str]]:
    tables = zip(NOUNS.values(), (result.surnames, result.first_names, result.areas), strict=True)
    return {noun: Counter(fates) for noun, fates in tables if fates}


def _groups(result: ProxyResult) -> Exhibit:
    rows = [
        [group, _ANSWERS[identified], whole(people), percent(share), whole(worth)]
        for group, people, share, worth, identified in result.groups.rows()
    ]
    guide = (
        "People are the sum of a group's probabilities. A gap that is measured from them is only "
        "as precise as one from the smaller number of people in the last column would be, were "
        "their group known."
    )
    header = ["Group", "Gap measurable", "People", "Share", "Worth as many known people as"]
    table = DisplayTable(header, rows, labels=2)
    return Exhibit("groups", "People expected in each group", guide, table, main=True)


def _coverage(result: ProxyResult) -> Exhibit:
    given = result.rows - result.rows_without_probabilities
    rows = [["Read", whole(result.rows)], ["Given probabilities", whole(given)]]
    if result.provenance.settings.get("sensitive"):
        rows.append(["Checked against a known group", whole(sum(result.accuracy["members"]))])
    table = DisplayTable(["Rows", "Number"], rows)
    return Exhibit("coverage", "Rows given probabilities", "", table)


def _matches(result: ProxyResult) -> Exhibit:
    rows = []
    for noun, fates in _looked_up(result).items():
        counts = [*(fates[fate] for fate in _FATES), found_rows(fates)]
        rows.append([capital(noun), *map(whole, counts), percent(found_rows(fates) / result.rows)])
    table = DisplayTable(["Looked up", *_FATES.values(), "Found", "Share found"], rows)
    return Exhibit("matches", "Rows found in the census tables", "", table)


def _checks(result: ProxyResult) -> Iterator[Exhibit]:
    if result.accuracy.is_empty():
        return
    rows: list[Cells] = [
        [
            record["group"],
            _ANSWERS[record["calibrated"]],
            whole(record["members"]),
            percent(record["known_share"]),
            percent(record["predicted_share"]),
            percent(record["auc"]),
            estimate(record, decimal, "slope"),
        ]
        for record in result.accuracy.iter_rows(named=True)
    ]
    header = ["Group", "Fits", "Members", "Known", "Predicted", "Told apart", "Slope"]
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
