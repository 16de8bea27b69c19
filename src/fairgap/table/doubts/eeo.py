"""Doubts about the categories of the EEO-1 report, which Local Law 144 uses, and about jobs."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from fairgap.core.errors import preview
from fairgap.core.provenance import command_line
from fairgap.core.questions import Question, flag_each
from fairgap.core.words import listed
from fairgap.table.columns.blanks import is_non_answer
from fairgap.table.columns.labels import label_key
from fairgap.table.doubts.doubt import Doubt, Ending
from fairgap.table.doubts.groups import RACE_NAME, SEX_NAME, merging_flags
from fairgap.table.doubts.look import Look
from fairgap.table.table import Table

SAME_CATEGORY = Doubt("one_race_spelt_twice", "In {column!r}, spellings were joined: {changes}.")
JOINED = Doubt(
    "hispanic_joined",
    "As in the EEO-1 report, {race!r} was read as {label!r} where {column!r} is {labels}.",
)
NOT_JOINED = Doubt(
    "ethnicity_not_joined",
    "In the EEO-1 report, Hispanic or Latino people of any race are one category, and {column!r} "
    "holds {labels}. Say who they are, as in --recode {rule}. Or is it to be left out?",
    {"as_is": "Publish race without it, under a line that says so"},
)
OTHER_CATEGORIES = Doubt(
    "not_eeo_categories",
    "A published summary uses the EEO-1 categories, each once: {categories}. {column!r} holds "
    "{labels}. Give each its category, as in --recode {rule}. "
    "Or how else are they to be published?",
    {
        "unknown": "As people of unknown category",
        "as_is": "As they are, under a line that says they are not the EEO-1 categories",
    },
)
JOBS_POOLED = Doubt(
    "jobs_pooled",
    "{column!r} has {jobs:,} values. Gaps within jobs can cancel in a table of them all. Is each "
    "to be published?",
    {"by": "Yes, give tables for each", "as_is": "No, pool them, under a line that says so"},
)

SEX, RACE, HISPANIC = "sex", "race and ethnicity", "Hispanic or Latino"
_HISPANIC = r"(hispanic|latin[oaxe]( ?[oax])?)( latin[oaxe]( ?[oax])?)?( origin| any race)?"
_NOT_HISPANIC = rf"no[nt]? ?{_HISPANIC}"
# Each category's spellings, as `_words` leaves them.
CATEGORIES = {
    SEX: {"Female": r"f|females?|wom[ae]n", "Male": r"m|males?|m[ae]n"},
    RACE: {
        HISPANIC: _HISPANIC,
        "White": r"white( caucasian)?|caucasian( white)?",
        "Black or African American": r"black( african american)?|african american( black)?",
        "Native Hawaiian or Other Pacific Islander": (
            r"(native )?hawaiian|((native )?hawaiian )?(other )?pacific islander|nho?pi"
        ),
        "Asian": r"asian( american)?",
        "American Indian or Alaska Native": (
            r"(american indian|native american)( alaskan?( native)?)?|alaskan? native|ai ?an"
        ),
        "Two or More Races": r"(two|2)( more)?( races)|two more|multi ?racial|mixed( race)?",
    },
}
_NAMES = {SEX: SEX_NAME, RACE: RACE_NAME}
_HISPANIC_NAME = re.compile(r"(?i)hispanic|latin[oax]")
_JOB_NAME = re.compile(
    r"((eeo( 1)?|applied) )?(job|position|role|occupation|requisition|req|posting|vacancy)"
    r" ?(title|name|category|family|group|code|id|type|applied( for)?)?"
)
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


def category(kind: str, label: str) -> str | None:
    """The EEO-1 category that a label spells.

    >>> [category(RACE, label) for label in ("White (Not Hispanic or Latino)", "Latina", "Other")]
    ['White', 'Hispanic or Latino', None]
    """
    words = re.sub(_NOT_HISPANIC, "", _words(label)).strip()
    spelt = (name for name, forms in CATEGORIES[kind].items() if re.fullmatch(forms, words))
    return next(spelt, None)


def category_columns(
    labels: Mapping[str, Collection[str]], titles: Mapping[str, str]
) -> dict[str, str]:
    """The columns for sex and for race, among those whose `labels` are given."""

    def evidence(kind: str, column: str) -> tuple[bool, int, bool, bool]:
        name = f"{column} {titles.get(column, '')}"
        categories = len({category(kind, label) for label in labels[column]} - {None})
        is_named = bool(_NAMES[kind].search(name))
        # Beside a column for race, even one of codes, 'Hispanic' and 'Not Hispanic' is ethnicity.
        return is_named and categories > 1, categories // 2, is_named, "race" in name.lower()

    columns: dict[str, str] = {}
    for kind in CATEGORIES:
        ranks = {name: evidence(kind, name) for name in labels if name not in columns.values()}
        if likely := [name for name, rank in ranks.items() if any(rank[:3])]:
            columns[kind] = max(likely, key=ranks.__getitem__)
    return columns


def race_and_ethnicity(look: Look) -> Iterator[Ending]:
    """One label for each race, and then Hispanic ethnicity over them, since the last rule wins."""
    if look.purpose.given.get("preset") != "ll144":
        return
    table, references = look.table, {each.column: each.reference for each in look.roles.sensitive}
    labels = {column: _labels(table, column) for column in references}
    if (race := category_columns(labels, table.titles).get(RACE)) is None:
        return
    spellings: dict[str | None, list[str]] = {}
    named = label_key(references[race])
    for label in sorted(labels[race], key=lambda text: (label_key(text) != named, -len(text))):
        spellings.setdefault(category(RACE, label), []).append(label)
    merged = {
        other: label
        for name, (label, *others) in spellings.items()
        for other in others
        if name and label_key(other) != label_key(label)
    }
    if merged:
        flags = merging_flags(table, race, merged)
        changes = listed((f"{other!r} as {label!r}" for other, label in merged.items()), 6)
        yield SAME_CATEGORY.settle(race, flags, changes=changes)
    label = spellings.get(HISPANIC, [HISPANIC])[0]
    for column in _ethnicity_columns(table, race):
        if hispanic := _read_ethnicity(table, column)[0]:
            rules = (f"{label} where {test}" for test in _stored_as(table, column, hispanic))
            flags = flag_each("--recode", race, rules)
            yield JOINED.settle(column, flags, race=race, label=label, labels=preview(hispanic))


DETECTORS = (race_and_ethnicity,)


def other_categories(
    table: Table, kind: str, column: str, labels: Sequence[str]
) -> Iterator[Question]:
    """Asked only on publishing, as are the next two. `labels` are the groups, largest first."""
    names = [category(kind, label) for label in labels]
    others = [
        label
        for place, label in enumerate(labels)
        if names[place] is None or names[place] in names[:place]
    ]
    if not others:
        return
    # --as-is would undo these, and publish those who gave no answer as a category.
    settled = [
        word
        for note in table.notes
        if note.facts.get("undo") == ["--as-is", column]
        for word in note.facts["applied"]
    ]
    answers = {"unknown": flag_each("--missing", column, others)} if any(names) else {}
    yield OTHER_CATEGORIES.ask(
        column,
        answers | {"as_is": ["--as-is", column, *settled]},
        categories="; ".join(CATEGORIES[kind]),
        labels=listed(map(repr, others), 8),
        rule=command_line([f"{column}=CATEGORY where {column}={others[0]}"]),
    )


def ethnicity_apart(table: Table, race: str) -> Iterator[Question]:
    for column in _ethnicity_columns(table, race):
        hispanic, unread = _read_ethnicity(table, column)
        rules = [label_key(rule) for rule in table.rules if rule.startswith(f"{race}=")]
        tests = tuple(label_key(f"where {column}={label}") for label in unread)
        if any(rule.endswith(tests) for rule in rules):
            continue
        if labels := [*hispanic, *unread] if column in table.as_is else unread:
            answers = {"as_is": ["--as-is", column]}
            example = command_line([f"{race}={HISPANIC} where {column}=VALUE"])
            yield NOT_JOINED.ask(column, answers, rule=example, labels=preview(labels))


def pooled_jobs(column: str, jobs: int) -> Iterator[Question]:
    if jobs > 1:
        answers = {"by": ["--by", column], "as_is": ["--as-is", column]}
        yield JOBS_POOLED.ask(column, answers, jobs=jobs)


def names_a_job(column: str) -> bool:
    return bool(_JOB_NAME.fullmatch(_words(column)))


def _words(text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold())
    return " ".join(word for word in words if word not in ("or", "and", "of", "alone"))


def _labels(table: Table, column: str) -> list[str]:
    """Of the whole table: a sorted one may have no Hispanic applicant in its opening rows."""
    return table.labels(table.distinct(column)).drop_nulls().unique().sort().to_list()


def _ethnicity_columns(table: Table, race: str) -> list[str]:
    sources = table.sources.get(race, ())
    return [
        column
        for column in table.columns
        if column != race and column not in sources
        if "ethnic" in column.lower() or _HISPANIC_NAME.search(column)
    ]


def _read_ethnicity(table: Table, column: str) -> tuple[list[str], list[str]]:
    """The labels that say Hispanic, and those that may or may not."""
    labels = [
        label
        for label in _labels(table, column)
        if label_key(label) in _NO or not is_non_answer(label)
    ]
    is_ticked = (
        _HISPANIC_NAME.search(column)
        and not re.search(_NOT_HISPANIC, _words(column))
        and all(label_key(label) in (*_YES, *_NO) for label in labels)
    )
    if is_ticked:
        return [label for label in labels if label_key(label) in _YES], []
    labels = [label for label in labels if not re.search(_NOT_HISPANIC, _words(label))]
    return (
        [label for label in labels if category(RACE, label) == HISPANIC],
        [label for label in labels if category(RACE, label) is None],
    )


def _stored_as(table: Table, column: str, labels: Sequence[str]) -> Iterator[str]:
    """Conditions for these labels. A rule reads stored cells, and not what other rules wrote."""
    for label in labels:
        written = f"{column}={label} where "
        if column not in table.sources:
            yield f"{column}={label}"
        yield from (rule.removeprefix(written) for rule in table.rules if rule.startswith(written))
