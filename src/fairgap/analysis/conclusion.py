"""The one answer for each group in a comparison: its status, its figure and the people affected.

>>> from fairgap.measures.definitions import MEASURES
>>> from fairgap.measures.membership import Membership
>>> from fairgap.measures.tally import Tally
>>> tally = Tally.of_rows(decision=np.repeat([1, 0, 1, 0], [60, 40, 30, 70]))
>>> sex = Membership.of_codes("sex", ("M", "F"), 0, tally, np.repeat([0, 1], 100))
>>> [women] = conclude([sex.compare(MEASURES["selection_rate"])])
>>> women.status, round(women.gap.estimate, 2), round(women.people)
('worse', -0.3, 30)
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import polars as pl

from fairgap.core.records import booleans, figures, texts, tidy
from fairgap.core.units import Logarithm
from fairgap.measures.comparison import Comparison, Gap, contrasted
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.rates import Rates
from fairgap.table.columns.labels import label_key
from fairgap.table.groups import REST

Status = Literal["worse", "better", "differs", "depends_on_unknown", "unclear", "too_few"]
_FIGURE = texts("method") | figures("estimate", "low", "high")
CONCLUSIONS = (
    texts("attribute", "group", "reference", "outcome", "measure")
    | booleans("adjusted")
    | texts("by", "slice", "status")
    | _FIGURE
    | figures("people")
    | {"other": pl.Struct(_FIGURE)}
)
# A group of fewer people is too small for an unclear gap to say anything.
TOO_FEW = 30
FEWEST_TO_SET_STANDARD = 20
# A gap matters beyond four-fifths for a rate, and beyond 5% for an amount.
FOUR_FIFTHS, AMOUNT_THAT_MATTERS = 0.8, 0.05
# Estimates that differ by less than this share of the gap, or than its error, tell the same story.
_SLIGHT = 0.1
# A perfect fit leaves an interval of at most this share of its gap.
_ROUNDING = 1e-5
# With proxies alone: the method that is quoted, and then those that stand in for it.
_PROXY_METHODS = ("proxy_likelihood", "proxy", "proxy_linear")
_gathered: "ContextVar[list[Conclusion] | None]" = ContextVar("gathered", default=None)


@dataclass(frozen=True, eq=False)
class Conclusion:
    """Every interval here is widened for the number of gaps `compared`."""

    status: Status
    # The figure to quote, and a second one where two lead.
    gap: Gap
    other: Gap | None
    # The estimates that the status rests on, with the quoted one first.
    by_method: Mapping[str, Gap]
    compared: int
    # Whether allowing for the unknown groups moves the gap by more than chance would.
    methods_differ: bool = False

    @property
    def comparison(self) -> Comparison:
        return self.gap.comparison

    @property
    def is_clear(self) -> bool:
        return self.status in ("worse", "better", "differs")

    @property
    def stands_out(self) -> bool:
        """Whether any method finds a gap."""
        return self.is_clear or self.status == "depends_on_unknown"

    @property
    def can_lead(self) -> bool:
        return self.stands_out and not self.is_incidental

    @property
    def strongest(self) -> Gap:
        """The quoted gap, unless only another method's is clear."""
        return next((gap for gap in self.by_method.values() if gap.side), self.gap)

    @property
    def people(self) -> float | None:
        """What a reader would work out from the two rates. An amount has none."""
        is_rate = self.comparison.measure.is_proportion and not self.comparison.measure.estimator
        return abs(self.gap.estimate) * self.gap.rows if is_rate else None

    @property
    def rules_out_harm(self) -> bool:
        """Whether every method's interval excludes a gap that matters, in either direction."""
        return self.status != "too_few" and all(map(_is_small, self.by_method.values()))

    @property
    def is_incidental(self) -> bool:
        """A joint application mixes groups, so that its gap is about no one kind of person."""
        return "joint" in (label_key(self.gap.group), label_key(self.gap.reference))

    @property
    def question(self) -> tuple[object, ...]:
        """The same for all the gaps that were `compared` together."""
        return _family(self.comparison)

    def holds_among(self, questions: int) -> bool:
        """Whether it is still clear as one of so many questions, each with an equal share."""
        level = bonferroni(self.comparison.confidence, questions)
        gaps = [gap.comparison.at_confidence(level).gap(gap.at) for gap in self.by_method.values()]
        return self.is_clear and _status(gaps) == self.status

    def from_worse_side(self) -> "Conclusion":
        """As the reference against the group, if it is the reference that stands out as worse.

        A reference that the user named as the standard for several groups stays the standard, and
        a handful of people set none. A gap in logs stays, since its percentage would change.
        """
        is_standard = self.comparison.reference_named and len(self.comparison.tested) > 1
        is_better = self.stands_out and not self.strongest.is_adverse
        is_better &= self.comparison.measure.has_direction
        in_logs = isinstance(self.comparison.measure.unit, Logarithm)
        is_handful = self.comparison.rests_on[self.gap.at] < FEWEST_TO_SET_STANDARD
        if is_standard or in_logs or is_handful or not is_better:
            return self
        turned = {method: gap.from_other_side() for method, gap in self.by_method.items()}
        return replace(
            self,
            status="worse" if self.is_clear else self.status,
            gap=turned[self.comparison.method],
            other=self.other and turned[self.other.comparison.method],
            by_method=turned,
        )

    def twin_among(self, others: "Iterable[Conclusion]") -> "Conclusion | None":
        """The first of the `others` that is about the same two groups."""
        return next((other for other in others if other._pair == self._pair), None)

    @property
    def _pair(self) -> tuple[str, str, str]:
        return self.comparison.attribute, self.gap.group, self.gap.reference

    @property
    def facts(self) -> dict[str, Any]:
        """Its record in `conclusions`, with the two rates: the facts of a finding about it."""
        other = self.other and {name: self.other.facts[name] for name in _FIGURE}
        return self.gap.facts | {
            "status": self.status,
            "clear": self.is_clear,
            "rows": self.gap.rows,
            "people": self.people,
            "other": other,
        }


def conclude(comparisons: Iterable[Comparison], method: str = "auto") -> list[Conclusion]:
    """A conclusion for each group that is not set aside, the weightiest first.

    Give the comparisons by every method. Those of one attribute and measure are corrected together
    for their groups and slices, and for nothing else, so that the answer to one question does not
    depend on what other questions a verb asks. Naming a `method` rests the status on it alone.
    """
    questions: dict[tuple[object, ...], dict[str, Comparison]] = {}
    for comparison in contrasted(map(_with_a_reference, comparisons)):
        slices = (_family(comparison), comparison.slice)
        questions.setdefault(slices, {})[comparison.method] = comparison
    deciding = [_deciding(by_method, method) for by_method in questions.values()]
    tests = Counter[object]()
    for first, *_ in deciding:
        tests[_family(first)] += len(first.tested)
    return ranked(
        conclusion
        for each in deciding
        for conclusion in _conclusions(each, tests[_family(each[0])])
    )


def ranked(conclusions: Iterable[Conclusion]) -> list[Conclusion]:
    """By certainty, and then by the least number of people, or of people × share, affected."""
    return sorted(conclusions, key=_rank)


def first_of_each(conclusions: Iterable[Conclusion]) -> dict[str, Conclusion]:
    """The first conclusion of each attribute."""
    firsts: dict[str, Conclusion] = {}
    for conclusion in conclusions:
        firsts.setdefault(conclusion.comparison.attribute, conclusion)
    return firsts


def any_can_lead(conclusions: Iterable[Conclusion]) -> bool:
    return any(conclusion.can_lead for conclusion in conclusions)


def conclusion_frame(
    conclusions: Iterable[Conclusion], schema: Mapping[str, Any] = CONCLUSIONS
) -> pl.DataFrame:
    """A result's `conclusions`. `schema` may add the comparisons' `keys`."""
    conclusions = list(conclusions)
    if (gathered := _gathered.get()) is not None:
        gathered += conclusions
    facts = (conclusion.facts for conclusion in conclusions)
    return tidy(({name: record.get(name) for name in schema} for record in facts), schema)


@contextmanager
def gathering() -> Iterator[list[Conclusion]]:
    """The conclusions of the result that is made in the block.

    A result does not keep them itself, because they hold on to the table's rows.
    """
    conclusions: list[Conclusion] = []
    token = _gathered.set(conclusions)
    try:
        yield conclusions
    finally:
        _gathered.reset(token)


def _family(comparison: Comparison) -> tuple[object, ...]:
    measure = comparison.measure.name, comparison.measure.outcome, comparison.adjusted
    return comparison.attribute, *measure, comparison.by, *comparison.keys.items()


def _with_a_reference(comparison: Comparison) -> Comparison:
    """In a slice that lacks the reference, the largest group stands in."""
    present = [at for at in comparison.compared if comparison.labels[at] != REST]
    present = [at for at in present if comparison.labels[at] not in comparison.set_aside]
    if comparison.adjusted or comparison.reference not in comparison.absent or len(present) < 2:
        return comparison
    # Labels come largest first in the whole table, which gives every method the same choice.
    return replace(comparison, reference=present[0], reference_named=False, change_from_known=None)


def _deciding(by_method: Mapping[str, Comparison], asked: str) -> list[Comparison]:
    """The comparisons that a status rests on, with the quoted one first."""
    if asked in by_method:
        return [by_method[asked]]
    names = ("known", "robust") if "known" in by_method else _PROXY_METHODS
    chosen = [by_method[name] for name in names if name in by_method]
    return chosen or list(by_method.values())[:1]


def _conclusions(comparisons: Sequence[Comparison], tests: int) -> Iterator[Conclusion]:
    level = bonferroni(comparisons[0].confidence, tests)
    first, *others = (comparison.at_confidence(level) for comparison in comparisons)
    robust = others[-1] if others else first
    # It takes a pass over the rows, which few tables need.
    change = cache(partial(robust.change_from_known, level)) if robust.change_from_known else None
    for at in first.compared:
        group = first.labels[at]
        if group == REST or group in first.set_aside:
            continue
        gaps = [each.gap(group) for each in (first, *others) if group in each.labels]
        defined = [gap for gap in gaps if not np.isnan(gap.estimate)]
        if first.method in _PROXY_METHODS and defined:
            yield _by_proxies(defined, tests, is_identified=defined[0] is gaps[0])
        elif np.isnan(gaps[0].estimate):
            yield Conclusion("too_few", gaps[0], None, {first.method: gaps[0]}, tests)
        else:
            yield _by_known_groups(defined, tests, change)


def _by_known_groups(
    gaps: Sequence[Gap], tests: int, change: Callable[[], Estimates] | None
) -> Conclusion:
    """Without the `change` between the methods, each estimate must miss the other's interval."""
    known, robust, status = gaps[0], gaps[-1], _status(gaps)
    differ = abs(robust.estimate - known.estimate) > max(_SLIGHT * abs(known.estimate), known.se)
    if differ and change:
        differ = bool(change().low[known.at] > 0 or change().high[known.at] < 0)
    elif differ:
        differ = known.contradicts(robust)
    other = robust if differ or status == "depends_on_unknown" else None
    return Conclusion(status, known, other, _by_method(gaps), tests, differ)


def _by_proxies(gaps: Sequence[Gap], tests: int, is_identified: bool) -> Conclusion:
    """Two estimates always lead, since each assumes what the other doubts."""
    status = _status(gaps)
    if not is_identified:
        status = "depends_on_unknown" if any(gap.side for gap in gaps) else "too_few"
    return Conclusion(status, gaps[0], gaps[1] if len(gaps) > 1 else None, _by_method(gaps), tests)


def _by_method(gaps: Sequence[Gap]) -> dict[str, Gap]:
    return {gap.comparison.method: gap for gap in gaps}


def _status(gaps: Sequence[Gap]) -> Status:
    gap, sides = gaps[0], {gap.side for gap in gaps}
    if len(sides) > 1:
        return "depends_on_unknown"
    # A few people who happen to agree show no spread, which is not certainty.
    has_no_spread = gap.high - gap.low <= _ROUNDING * abs(gap.estimate)
    if sides == {0} or (has_no_spread and _smaller_side(gap) < TOO_FEW):
        return "too_few" if _smaller_side(gap) < TOO_FEW else "unclear"
    if not gap.comparison.measure.has_direction:
        return "differs"
    return "worse" if gap.is_adverse else "better"


def _smaller_side(gap: Gap) -> float:
    return float(gap.comparison.rests_on[[gap.at, gap.comparison.reference]].min())


def _baseline(gap: Gap) -> float:
    comparison = gap.comparison
    return float((comparison.raw or comparison.rates).estimate[comparison.reference])


def _is_small(gap: Gap) -> bool:
    """With no reference named, the group must be as near to each of the others."""
    comparison, measure = gap.comparison, gap.comparison.measure
    least, most = 1 - AMOUNT_THAT_MATTERS, 1 + AMOUNT_THAT_MATTERS
    if measure.is_proportion or measure.is_per_head:
        least, most = FOUR_FIFTHS, 1 / FOUR_FIFTHS
    if (
        isinstance(comparison.source, Rates)
        and _baseline(gap) > 0
        and not isinstance(measure.unit, Logarithm)
    ):
        peers = [] if comparison.reference_named else comparison.tested
        others = [at for at in (comparison.reference, *peers) if at != gap.at]
        ratios = contrast_intervals(
            comparison.source, "ratio", gap.at, others, comparison.confidence
        )
        return bool((ratios.low >= least).all() and (ratios.high <= most).all())
    low, high = (1 + measure.unit.relative(end, _baseline(gap)) for end in (gap.low, gap.high))
    return low >= least and high <= most


def _rank(conclusion: Conclusion) -> tuple[object, ...]:
    """An intersection repeats its parts, and so follows them. A group that fares better than a
    reference which the user named follows those that fare worse.
    """
    gap, comparison = conclusion.strongest, conclusion.comparison
    least = gap.low if gap.estimate > 0 else -gap.high
    if not comparison.measure.is_proportion:
        least = comparison.measure.unit.relative(least, _baseline(conclusion.gap) or 1)
    rates = comparison.raw or comparison.rates
    # With weights, a group is as large as its share of them.
    size = gap.rows
    if (total := rates.weight.sum()) > 0:
        size = rates.weight[gap.at] / total * rates.rows.sum()
    is_ahead = comparison.reference_named and conclusion.stands_out and not gap.is_adverse
    is_ahead &= comparison.measure.has_direction
    return (
        conclusion.is_incidental,
        not conclusion.stands_out,
        conclusion.status == "too_few",
        " & " in comparison.attribute,
        is_ahead,
        # An unclear gap's least is below zero, which the group's size must not stretch.
        -np.nan_to_num(least * size if least > 0 else least, nan=-np.inf),
    )
