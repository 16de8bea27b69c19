"""Doubts about a funnel: the order of its stages, and who left it undecided."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.core.errors import preview
from fairgap.core.findings import count
from fairgap.core.questions import Question, flag_each, repeat_flag
from fairgap.table.columns.conditions import Filter
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.outcomes import MOST_VALUES, SOUNDS_GOOD, sounds_undecided
from fairgap.table.funnels import (
    has_dates,
    left_filters,
    precedence,
    read_progress,
    stage_days,
    without_leavers,
)

ORDER = Doubt(
    "stage_order",
    "For {rows}, {column!r} was failed and a later stage was passed.{fits} Which is right?",
    {
        "reordered": "The order is {order}",
        "waived": "Those people went on, and the failure does not count",
        "lost": "The order is as given, and they were lost at their first failure",
    },
)
DATED_ORDER = Doubt(
    "stage_date_order",
    "In most rows that have both, {column!r} is dated before {earlier!r}. Which is right?",
    {"reordered": "The order is {order}", "given": "The order is as given"},
)
LEAVERS = Doubt(
    "who_left",
    "{column!r} holds {values} in {rows} that stopped short of the last stage.{others} Did those "
    "people withdraw, or are they still open? If only some did, give --left for their values.",
    {
        "left": "Yes, count them only at the stages that judged them",
        "lost": "No, they were turned down where they stopped",
    },
)

_STATUS = re.compile(r"(?i)status|state|disposition|outcome|result|reason|decision")
_WITHDREW = r"(?i)withdr[ae]w"
_FATE = re.compile(r"(?i)status|state|disposition|outcome|decision")
_ONLY_FATE = re.compile(
    r"(?i)((applica\w+|candidate|current|final|hiring)[ _.]?)?status|.*disposition.*"
)
# An offer is turned down by the candidate.
_REJECTED = re.compile(
    r"(?i)(?!.*(offer|by.(the.)?(candidate|applicant)))"
    r".*(reject|unsuccessful|fail|denied|turned.down|(dis|un)qualified"
    r"|not.?(selected|hired|qualified|shortlisted|successful|suitable))"
)
_HIRED = re.compile(r"(?i)hired?|(offer.)?accepted|selected|successful|admitted|approved|passed")
# A real funnel has a few exceptions. Up to this share of those who failed are only counted.
EXCEPTIONS = 0.01


def stage_order(look: Look) -> Iterator[Question]:
    stages = look.roles.columns("stage")
    # With --out-of, a stage that holds more people than the one before is refused.
    if len(stages) < 2 or look.purpose.given.get("out_of") or set(stages) - set(look.columns):
        return
    if has_dates(look.table, look.roles):
        yield from _dated_order(look, stages)
        return
    labels, passed, people = _funnel(look, stages)
    returned = _returned(passed)
    rows, allowed = people @ returned.any(axis=0), EXCEPTIONS * (people @ (passed == 0).any(axis=0))
    order = np.argsort(-((passed == 1) @ people), kind="stable")
    reordered = people @ _returned(passed[order]).any(axis=0)
    fits = reordered < rows and reordered <= allowed
    if not fits and rows <= allowed:
        return
    names, column = [stages[place] for place in order], stages[(returned @ people).argmax()]
    flags = {"reordered": repeat_flag("--stage", names)}
    flags = flags if fits else {"waived": _waivers(labels, passed)}
    # A dash that was settled as a blank must stay one.
    markers = look.table.blanks.by_column.get(column, ())
    blanks = flag_each("--missing", column, markers)
    yield ORDER.ask(
        column,
        flags | {"lost": ["--as-is", column, *blanks]},
        rows=count(int(people @ returned[stages.index(column)]), "person", "people"),
        fits=" Another order fits the table." if fits else "",
        order=", then ".join(map(repr, names)),
    )


def who_left(look: Look) -> Iterator[Question]:
    """A tracker shows those who withdrew as stopping, just like those who were turned down."""
    table, roles, stages = look.table, look.roles, look.roles.columns("stage")
    if not (stages or roles.column("reached")) or look.purpose.given.get("out_of"):
        return
    if not (names := [name for name in table.columns if _may_tell_who_left(look, name)]):
        return
    stored = Filter(table, roles.where).apply(table.collect())
    progress = read_progress(table, roles, stored, np.ones(stored.height, bool))
    whole = replace(look, cells=stored, is_whole=True)
    passed = progress.passed if progress else _funnel(whole, stages)[1]
    is_lost = (without_leavers(passed, left_filters(table, roles), stored) == 0).any(axis=0)
    for name in names:
        labels = table.labels(stored[name].filter(is_lost)).drop_nulls()
        held = labels.unique().sort().to_list()
        is_named = re.search(_WITHDREW, name)
        if is_named and table.is_dated(name):
            values, others, flags = held, [], ["--left", f"{name}!="]
        else:
            values = [v for v in held if sounds_undecided(v) or (is_named and SOUNDS_GOOD.match(v))]
            if _FATE.search(name):
                at_end = table.labels(stored[name].filter((passed == 1).all(axis=0)))
                values = sorted({*values, *_unclear_fates(name, held, set(at_end.unique()))})
            values = values if len(held) <= MOST_VALUES else []
            others = [value for value in held if value not in values]
            flags = flag_each("--left", name, values)
        if values:
            yield LEAVERS.ask(
                name,
                {"left": flags, "lost": ["--as-is", name]},
                values=preview(values),
                rows=count(int(labels.is_in(values).sum()), "row"),
                others=f" The rest have {preview(others)}." if others else "",
            )


DETECTORS = (stage_order, who_left)


def _unclear_fates(name: str, held: list[str], at_end: set[str]) -> list[str]:
    """There is no end to the words for leaving, so all is in doubt but a rejection or a hire."""
    unclear = [value for value in held if not (_REJECTED.match(value) or _HIRED.fullmatch(value))]
    if any(map(_REJECTED.match, held)):
        return unclear
    # This may be a marital status. And a word that the hired share, as 'Closed', tells nothing.
    return [value for value in unclear if value not in at_end and _ONLY_FATE.fullmatch(name)]


def _may_tell_who_left(look: Look, name: str) -> bool:
    if name in look.roles.taken or name in look.table.as_is:
        return False
    if _STATUS.search(name) or re.search(_WITHDREW, name):
        return True
    is_text = name in look.columns and look.cells[name].dtype in (
        pl.String,
        pl.Categorical,
        pl.Enum,
    )
    return is_text and look.cells[name].cast(pl.String).str.contains(_WITHDREW).any()


def _dated_order(look: Look, stages: tuple[str, ...]) -> Iterator[Question]:
    cells = [look.cells[name] if look.is_whole else look.whole(name)[0] for name in stages]
    before = precedence(stage_days(look.table, pl.DataFrame(cells)))
    is_before = before > before.T
    if len(backwards := np.argwhere(np.tril(is_before))):
        column, earlier = (stages[place] for place in backwards[0])
        names = [stages[place] for place in np.argsort(is_before.sum(axis=0), kind="stable")]
        flags = {"reordered": repeat_flag("--stage", names), "given": ["--as-is", column]}
        yield DATED_ORDER.ask(
            column, flags, earlier=earlier, order=", then ".join(map(repr, names))
        )


def _funnel(look: Look, stages: tuple[str, ...]) -> tuple[list[pl.Series], np.ndarray, np.ndarray]:
    """Each stage's labels; stages × rows of 1, 0 or NaN; and each row's people."""
    cells = [look.cells[name] if look.is_whole else look.whole(name)[0] for name in stages]
    labels = [look.table.labels(column) for column in cells]
    roles = look.roles
    if not any(roles.sides("stage")):
        # Which value passes may be an open question too, so its likeliest answer stands in.
        values = pl.concat([text.drop_nulls().unique() for text in labels])
        likely = sorted(set(filter(SOUNDS_GOOD.match, values)))
        roles = replace(roles, options=replace(roles.options, favorable=likely))
    outcomes = [roles.outcome(look.table, "stage", column) for column in cells]
    passed = np.array([outcome.code(text) for outcome, text in zip(outcomes, labels, strict=True)])
    return labels, passed, look.people if look.is_whole else np.ones(passed.shape[1])


def _returned(passed: np.ndarray) -> np.ndarray:
    """Where a stage was failed by someone who passed a later one."""
    return (passed == 0) & np.logical_or.accumulate(passed[::-1] == 1)[::-1]


def _waivers(labels: list[pl.Series], passed: np.ndarray) -> list[str]:
    """Rules that blank each such failure: a blank before a later pass is a skipped step."""
    flags = []
    for early, late in zip(*np.triu_indices(len(labels), 1), strict=True):
        first, second = labels[early], labels[late]
        pairs = pl.DataFrame([first, second]).filter((passed[early] == 0) & (passed[late] == 1))
        for failure, success in sorted(pairs.unique().rows()):
            rule = f"{first.name}= where {first.name}={failure} and {second.name}={success}"
            flags += ["--recode", rule]
    return flags
