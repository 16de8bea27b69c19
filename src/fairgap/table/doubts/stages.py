"""Doubts about the order of a funnel's stages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fairgap.core.findings import count
from fairgap.core.questions import Question, flag_each, repeat_flag
from fairgap.table.doubts.doubt import Doubt
from fairgap.table.doubts.look import Look
from fairgap.table.doubts.outcomes import SOUNDS_GOOD

ORDER = Doubt(
    "stage_order",
    "For {rows}, {column!r} was failed and a later stage was passed.{fits} Which is right?",
    {
        "reordered": "The order is {order}",
        "waived": "Those people went on, and the failure does not count",
        "lost": "The order is as given, and they were lost at their first failure",
    },
)

# A real funnel has a few exceptions. Up to this share of those who failed are only counted.
EXCEPTIONS = 0.01


def stage_order(look: Look) -> Iterator[Question]:
    stages = look.roles.columns("stage")
    # With --out-of, a stage that holds more people than the one before is refused.
    if len(stages) < 2 or look.purpose.given.get("out_of") or set(stages) - set(look.columns):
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


DETECTORS = (stage_order,)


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
