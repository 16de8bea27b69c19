"""`--before`: last time's gaps, and whether each change is beyond chance."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.change import conclude_change
from fairgap.analysis.conclusion import Conclusion
from fairgap.core.errors import InputError
from fairgap.core.numbers import is_withheld
from fairgap.core.proposals import RolesProposed
from fairgap.core.questions import OpenQuestions, Question
from fairgap.core.records import tidy
from fairgap.measures.multiplicity import bonferroni
from fairgap.table.columns.labels import label_key
from fairgap.table.engines.sources import kind_of_engine
from fairgap.table.groups import parse_sensitive
from fairgap.table.roles import PROXY
from fairgap.table.source import declared
from fairgap.table.table import Table
from fairgap.verbs.review.analyses import Keywords, Plan
from fairgap.verbs.review.jobs import Step
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.result import SCHEMAS
from fairgap.verbs.review.running import Analysed, analyse, hold

# A pocket is chosen for its gap, and a period has no twin in another table.
_NOT_COMPARED = ("pockets", "periods")
# These change no gap. They write files, or may name a group that last time's table lacks.
_ONLY_NOW = (
    *("pairs", "match", "within", "id", "raises", "cap", "budget"),
    *("require", "each", "set_aside", "min_group", "share"),
)
_KEYS = ("attribute", "group", "reference", "outcome", "measure", "adjusted", "by", "slice")
_LAST_TIME = ("before", "before_rate", "before_reference_rate")
_CHANGE = ("estimate", "low", "high")
Key = tuple[str | None, ...]


def last_time(plan: Plan, options: ReviewOptions) -> tuple[Plan, Analysed | None]:
    """The plan, whose table now has its twin, and last time's table under the same settings.

    Both tables' questions are asked at once.
    """
    if options.before is None:
        return plan, None
    try:
        with _naming_the_table():
            now, before = plan.table, hold(options.before, _for_source(options))
            plan = replace(plan, table=_beside(now, before, options))
            earlier = Plan.of(_beside(before, now, options), options)
            return plan, analyse(earlier, _runs(earlier))
    except InputError as error:
        # What is wrong with both tables is said of this one.
        asked = _questions(plan)
        if isinstance(error, OpenQuestions):
            asked += [each for each in error.questions if not _is_answered(each, asked)]
        raise (OpenQuestions(asked) if asked else error) from None


def _for_source(options: ReviewOptions) -> ReviewOptions:
    """Last time's table may be a file, though this one is in a database."""
    if isinstance(options.before, str) and kind_of_engine(options.before):
        return options
    return replace(options, reading=replace(options.reading, db_table=None))


def _beside(table: Table, twin: Table, options: ReviewOptions) -> Table:
    # The twin's own analyses tell of its faults.
    with suppress(InputError):
        twin = declared(twin, options.reading, checks=False)
    return replace(table, twin=twin)


def changes(now: Analysed, before: Analysed | None, confidence: float) -> pl.DataFrame:
    """The chance of error is shared among the questions, and then among each one's gaps."""
    if before is None:
        return tidy([], SCHEMAS["changes"])
    before = _with_same_references(before, now)
    pairs = list(_pairs(now, before))
    tests = Counter((pair.step.analysis, pair.now.question) for pair in pairs if pair.before)
    for_each, withheld = bonferroni(confidence, len(tests)), cache(_withheld)
    records = []
    for pair in pairs:
        facts, name = pair.now.facts, pair.step.analysis
        record = {key: facts[key] for key in _KEYS} | {"step": pair.step.name, "status": "new"}
        if pair.before:
            record |= pair.change(bonferroni(for_each, tests[name, pair.now.question]))
            if _key(facts) in withheld(before.reports[name]):
                record |= dict.fromkeys((*_LAST_TIME, *_CHANGE))
            elif _key(facts) in withheld(now.reports[name]):
                record |= dict.fromkeys(_CHANGE)
        records.append(dict.fromkeys(SCHEMAS["changes"]) | record)
    return tidy(records, SCHEMAS["changes"])


@dataclass(frozen=True)
class _Pair:
    step: Step
    now: Conclusion
    before: Conclusion | None

    @property
    def contrast(self) -> str:
        """A raise for everyone, or a longer period, would widen a difference and change nothing."""
        comparison = self.now.comparison
        is_pay = self.step.analysis == "pay" and not comparison.measure.is_proportion
        is_relative = comparison.measure.is_per_head or (is_pay and not comparison.adjusted)
        return "ratio" if is_relative else "difference"

    def change(self, confidence: float) -> dict[str, Any]:
        assert self.before is not None
        change = conclude_change(self.now, self.before, confidence, self.contrast)
        status = self._direction(self.before) if change.is_clear else "unclear"
        gap = self.before.gap
        figures = dict(zip(_LAST_TIME, (gap.estimate, gap.rate, gap.reference_rate), strict=True))
        figures |= {name: getattr(change.gap, name) for name in _CHANGE}
        return figures | {"contrast": self.contrast, "status": status}

    def _direction(self, earlier: Conclusion) -> str:
        """A share's gap is also told as a ratio, which may not have moved with the difference."""
        now, before = self.now.gap, earlier.gap
        if now.estimate * before.estimate < 0 and self.now.is_clear == earlier.is_clear:
            return "reversed" if earlier.is_clear else "unclear"
        rates = np.array([[gap.rate, gap.reference_rate] for gap in (now, before)])
        growth = [abs(now.estimate) - abs(before.estimate)]
        if self.contrast == "ratio":
            growth = [_growth_of_ratio(rates)]
        elif now.comparison.measure.is_proportion and now.estimate * before.estimate > 0:
            growth += [_growth_of_ratio(side) for side in (rates, 1 - rates) if (side > 0).all()]
        return "wider" if min(growth) > 0 else "narrower" if max(growth) < 0 else "unclear"


def _growth_of_ratio(rates: np.ndarray) -> float:
    """How far the ratio moved away from 1. The rows are this time's rates and last time's."""
    now, before = rates.min(axis=1) / rates.max(axis=1)
    return round(float(before - now), 12)


def _pairs(now: Analysed, before: Analysed) -> Iterator[_Pair]:
    """Each gap that has a figure, with last time's if that had one."""
    for step in _steps(now.plan):
        earlier = {_key(each.facts): each for each in _defined(before, step)}
        # Those against another reference have no change, and yet are not new.
        present = {(key[0], group, *key[3:]) for key in earlier for group in key[1:3]}
        for conclusion in _defined(now, step):
            key = _key(conclusion.facts)
            if key in earlier or (*key[:2], *key[3:]) not in present:
                yield _Pair(step, conclusion, earlier.get(key))


def _steps(plan: Plan) -> list[Step]:
    steps = (step for step in plan.job.steps if step.analysis not in _NOT_COMPARED)
    return [step for step in steps if step.measures]


def _runs(plan: Plan) -> dict[str, Keywords]:
    compared = {step.analysis for step in _steps(plan)}
    return {
        name: {keyword: value for keyword, value in keywords.items() if keyword not in _ONLY_NOW}
        for name, keywords in plan.runs().items()
        if name in compared
    }


def _defined(analysed: Analysed, step: Step) -> list[Conclusion]:
    return [each for each in analysed.answers(step) if not np.isnan(each.gap.estimate)]


def _key(record: Mapping[str, Any]) -> Key:
    """Two exports may spell a label differently."""
    return tuple(None if record[name] is None else label_key(record[name]) for name in _KEYS)


def _withheld(report: Any) -> set[Key]:
    shown = report.document().result.conclusions.iter_rows(named=True)
    return {_key(record) for record in shown if is_withheld(record["estimate"])}


def _with_same_references(before: Analysed, now: Analysed) -> Analysed:
    """A reference that nobody named is the largest group, which may then have been another."""
    runs = {}
    for name, keywords in _runs(before.plan).items():
        current, earlier = (
            [each.gap for each in side.conclusions.get(name, ()) if each.comparison.by is None]
            for side in (now, before)
        )
        references = {(gap.comparison.attribute, label_key(gap.reference)) for gap in current}
        moved = {
            label_key(gap.comparison.attribute): gap.group
            for gap in earlier
            if (gap.comparison.attribute, label_key(gap.group)) in references
        }
        named = parse_sensitive(keywords.get("sensitive"), before.plan.table)
        groups = {each.column: each.reference for each in named}
        if "proxy" in keywords:
            groups.setdefault(PROXY, None)
        if renamed := {
            column: moved[key] for column in groups if (key := label_key(column)) in moved
        }:
            runs[name] = keywords | {"sensitive": groups | renamed}
    if not runs:
        return before
    with _naming_the_table():
        again = analyse(before.plan, runs)
    reports, conclusions = before.reports | again.reports, before.conclusions | again.conclusions
    return replace(before, reports=reports, conclusions=conclusions)


@contextmanager
def _naming_the_table() -> Iterator[None]:
    try:
        yield
    except OpenQuestions as error:
        asked = [replace(q, text=f"In last time's table: {q.text}") for q in error.questions]
        raise OpenQuestions(asked) from None
    except InputError as error:
        cause = error.reason if isinstance(error, RolesProposed) else error
        raise InputError(f"In last time's table (--before): {cause}") from None


def _questions(plan: Plan) -> list[Question]:
    """Those of this time's table, which raises its own faults too."""
    try:
        analyse(plan, plan.runs(), only_read=True)
    except OpenQuestions as error:
        return error.questions
    return []


def _is_answered(question: Question, asked: list[Question]) -> bool:
    """An answer holds for both tables."""
    return any(question.answers == other.answers for other in asked)
