"""Doubts about controls and features."""

from collections.abc import Callable, Iterator, Sequence

from fairgap.core.arguments import as_list
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, alert
from fairgap.core.numbers import percent
from fairgap.core.questions import Question, repeat_flag
from fairgap.core.words import listed
from fairgap.table.doubts.doubt import Doubt, Settlement
from fairgap.table.doubts.identifiers import (
    FEW_VALUES,
    is_identifier,
    is_whole,
    names_a_code,
    names_an_order,
    zigzags,
)
from fairgap.table.doubts.leaks import Evidence, giving_outcome_away, outcome_of, restating_group
from fairgap.table.doubts.look import Look
from fairgap.table.hmda import is_own_factor

CODES = Doubt(
    "codes_as_levels",
    "The numbers in {column!r} were read as {values:,} codes, and not as amounts.",
)
IDENTIFIER = Doubt(
    "identifier_left_out", "{column!r} holds names or identifiers, so it was not used."
)
NAMED_IDENTIFIER = Doubt(
    "identifier_named",
    "{evidence} Is it a name or an identifier, which says nothing about anyone else?{only}",
    {"ignore": "Yes, leave out {columns}", "keep": "No, use {columns}{stored}"},
)
LEAK = Doubt(
    "recorded_after_outcome",
    "{evidence} Was it recorded after the outcome, or worked out from it?{only}",
    {"ignore": "Yes, leave out {columns}", "keep": "No, it was known before: use {columns}"},
)
RESTATED_GROUP = Doubt(
    "feature_restates_group",
    "{evidence} A model that reads it can treat people by their group. Should it be left "
    "out?{only}",
    {"ignore": "Yes, leave out {columns}", "keep": "No, the model may read {columns}"},
)
MOSTLY_BLANK = Doubt(
    "blank_may_not_apply",
    "{evidence} Does a blank there mean 'does not apply'?{only}",
    {"ignore": "Yes, copy {columns} unfilled", "keep": "No, the values are unknown: fill them"},
)
# Its evidence is a regression's, so it is asked once the groups have been read.
BLANK_CONTROL = Doubt(
    "blank_control_may_not_apply",
    "{column!r} is blank for {share} of the people, whose {outcome!r} is unlike that of others "
    "who are otherwise alike. The gap depends on what those blanks mean. Is there no value to "
    "give, as with the years since a promotion that never came?",
    {
        "flag": "Yes, a blank means 'does not apply'",
        "fill": "No, the values are unknown: fill them",
    },
)
MANY_VALUES = "{column!r} has {values:,} different values in {rows:,} rows."
MANY_BLANKS = "{column!r} is blank in {share} of the rows."
LIKEWISE = " The same doubt holds for {columns}."
ONLY = " Nothing else would be left, so if it is to go, name other columns in its place."
STORED = ", whose values the model file will then hold"

_MODELLING = ("fit", "compare", "impute")
# More codes than this are too many for a regression.
MOST_CODES = 2_500
# A column is mostly blank above this share, given so many blanks.
MOSTLY, FEWEST_BLANKS = 0.5, 50

Finder = Callable[[Look, Sequence[str]], Evidence]


def codes(look: Look) -> Iterator[Settlement]:
    controls, given = look.roles.controls, look.purpose.given
    # A direction, a formula, a shift or a slope says that the column is an amount.
    keys = ("increasing", "decreasing", "derive", "shift", "linear")
    stated = str([given.get(key) for key in keys])
    scanned = look.roles.features if look.purpose.verb == "scan" else ()
    for name in dict.fromkeys([*_factors(look), *look.roles.explain, *scanned]):
        may_be = names_a_code(name) or (name in controls and not names_an_order(name))
        if not may_be or name not in look.columns or name.casefold() in stated.casefold():
            continue
        if not is_whole(look, name) or (values := _values(look, name)) < 3:
            continue
        if _is_too_fine(look, name) if name in controls else is_identifier(look, name):
            continue
        if names_a_code(name) or zigzags(look.numbers(name), outcome_of(look), look.people):
            yield CODES.settle(name, ["--categorical", name], values=values)


def identifiers(look: Look) -> Iterator[Settlement]:
    if look.purpose.verb in _MODELLING and not look.roles.columns("features"):
        names = _factors(look)
        unusable = [name for name, _ in _identifying(look, names)]
        for name in unusable if len(unusable) < len(names) else ():
            yield IDENTIFIER.settle(name, ["--ignore", name])


def doubtful_factors(look: Look) -> Iterator[Question]:
    """One question for each kind of doubt. Whatever the answers, a verb keeps what it needs."""
    verb, suspects = look.purpose.verb, list(_suspects(look))
    needs_one = verb in (*_MODELLING, "explain") or "raises" in look.purpose.given
    is_all = sum(len(evidence) for _, evidence in suspects) == len(_factors(look))
    for doubt, evidence in suspects:
        names, is_only = list(evidence), needs_one and is_all and doubt is suspects[-1][0]
        keep = repeat_flag("--as-is", names)
        # --as-is would also undo the reading of codes as levels.
        if coded := [name for name in names if name in look.table.categorical]:
            keep += ["--categorical", ",".join(coded)]
        yield doubt.ask(
            names[0],
            {"keep": keep} if is_only else {"ignore": ["--ignore", ",".join(names)], "keep": keep},
            evidence=_in_words(evidence),
            columns=listed([preview([name]) for name in names], 3),
            only=ONLY if is_only else "",
            stored=STORED if verb == "fit" else "",
        )


def alerts(look: Look) -> Iterator[Finding]:
    """The same doubts, for an estimator that fits what it is given."""
    for doubt, evidence in _suspects(look):
        text = doubt.text.format(evidence=_in_words(evidence), only="")
        yield alert(doubt.code, f"{text} If so, drop it from X.", columns=list(evidence))


DETECTORS = (codes, identifiers, doubtful_factors)


def _factors(look: Look) -> list[str]:
    """The controls or features that the verb's result rests on."""
    roles, verb, seen = look.roles, look.purpose.verb, set(look.columns)
    names = roles.offered if verb == "impute" else roles.features
    return [name for name in (names if verb in _MODELLING else roles.controls) if name in seen]


def _suspects(look: Look) -> Iterator[tuple[Doubt, dict[str, str]]]:
    """Each doubt with its columns and their evidence. A column is in the first doubt that fits."""
    verb, given = look.purpose.verb, look.purpose.given
    finders: list[tuple[Doubt, Finder]] = [
        (NAMED_IDENTIFIER, _identifying if verb in _MODELLING else _too_many_codes)
    ]
    if verb != "impute":
        finders.append((LEAK, giving_outcome_away))
    elif not as_list(given.get("features")):
        finders.append((MOSTLY_BLANK, _mostly_blank))
    if verb == "fit" and given.get("group_input") != "true":
        finders.append((RESTATED_GROUP, restating_group))
    names = [name for name in _factors(look) if name not in look.table.as_is]
    names = [name for name in names if not is_own_factor(look.roles.options, name)]
    for doubt, find in finders:
        if names and (evidence := dict(find(look, names))):
            names = [name for name in names if name not in evidence]
            yield doubt, evidence


def _identifying(look: Look, names: Sequence[str]) -> Evidence:
    # An imputation copies a complete column, and it may show which rows belong together.
    for name in _to_fill(look, names) if look.purpose.verb == "impute" else names:
        if is_identifier(look, name):
            yield name, _many_values(look, name)


def _too_many_codes(look: Look, names: Sequence[str]) -> Evidence:
    for name in filter(names_a_code, names):
        if is_whole(look, name) and _is_too_fine(look, name):
            yield name, _many_values(look, name)


def _mostly_blank(look: Look, names: Sequence[str]) -> Evidence:
    rows = look.cells.height
    for name in _to_fill(look, names):
        blanks = int(look.table.blank_cells(look.cells, name).sum())
        if max(FEWEST_BLANKS, MOSTLY * rows) < blanks < rows:
            yield name, MANY_BLANKS.format(column=name, share=percent(blanks / rows))


def _to_fill(look: Look, names: Sequence[str]) -> list[str]:
    free = (name for name in names if name not in look.roles.taken)
    return [name for name in free if look.table.blank_cells(look.cells, name).any()]


def _is_too_fine(look: Look, name: str) -> bool:
    """Whether a regression would refuse the column's values as levels."""
    people = look.people @ look.labels(name).is_not_null().to_numpy()
    return _values(look, name) > min(MOST_CODES, max(FEW_VALUES, people / 2))


def _values(look: Look, name: str) -> int:
    return look.labels(name).drop_nulls().n_unique()


def _many_values(look: Look, name: str) -> str:
    return MANY_VALUES.format(column=name, values=_values(look, name), rows=look.cells.height)


def _in_words(evidence: dict[str, str]) -> str:
    first, *others = evidence
    return evidence[first] + (LIKEWISE.format(columns=preview(others, 20)) if others else "")
