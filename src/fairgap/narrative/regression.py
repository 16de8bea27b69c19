"""What a regression says, in words: who fares worse among comparable people, and how surely."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairgap.analysis.explanation.explanation import Explanation
from fairgap.analysis.explanation.outcome import as_told
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.core import numbers
from fairgap.core.findings import Finding, Place, alert, caution, note
from fairgap.core.words import capital, listed
from fairgap.measures.comparison import Gap, mark_clear
from fairgap.narrative import rows
from fairgap.narrative.terms import Terms, apart, between, pair, standing
from fairgap.narrative.unknown import shift_in_words
from fairgap.regression.adjusted import UNEXPLAINED

_WAYS = {"indicator": "marked as blank", "impute": "filled in", "drop": "left out"}


@dataclass(frozen=True)
class Narrator:
    """`explanations` are those of the leading way with blanks, by every method and slice."""

    explanations: Sequence[Explanation]
    attributes: Sequence[Attribute]
    methods: Mapping[str, str]
    terms: Terms

    @cached_property
    def ranked(self) -> list[Gap]:
        """Clear gaps first, the adverse among them, and then by the least that each adds up to."""
        return self._ranked([each for each in self._quoted if each.gap.by is None])

    def who(self, lines: int) -> Iterator[Finding]:
        """Every clear gap gets a finding, and so does the first gap of each attribute."""
        told: list[str] = []
        for gap in self.ranked:
            if gap.is_clear or gap.comparison.attribute not in told:
                told.append(gap.comparison.attribute)
                yield self._adjusted_gap(gap, "who" if len(told) <= lines else None)
        for attribute in self.attributes:
            if attribute.name not in told:
                text = f"By {self.terms.column(attribute.name)}, no comparable people were found."
                yield caution("no_adjusted_gap", text, attribute=attribute.name).at("who")

    def parts(self) -> Iterator[Finding]:
        for gap in self.ranked[:1]:
            found = self._explanation(gap).parts
            parts = {str(part.keys["part"]): part.gap(gap.at).estimate for part in found}
            raw, left = sum(parts.values()), parts.pop(UNEXPLAINED, np.nan)
            if not (parts and abs(raw) > 0):
                continue
            share, side = 1 - left / raw, np.sign(raw - left)
            most = self.terms.column(max(parts, key=lambda name: parts[name] * side))
            gap_words = f"the overall gap between {pair(gap)}"
            if share < 0:
                text = f"These factors hide part of {gap_words}: allowing for them widens it"
            elif share > 1:
                text = f"These factors account for more than all of {gap_words}"
            else:
                text = f"These factors account for {share:.0%} of {gap_words}"
            text += f", {most} most of all." if len(parts) > 1 else "."
            facts = gap.facts | {"share": share, "parts": parts}
            yield note("explained_part", text, **facts).at("who")

    def segments(self) -> Iterator[Finding]:
        """Corrected for their number."""
        sliced = [each for each in self._quoted if each.gap.by is not None]
        if not sliced:
            return
        by, ranked = sliced[0].gap.by, self._ranked(sliced)
        clear = [gap for gap in ranked if gap.is_clear]
        name = self.terms.column(str(by))
        text = f"Within no single {name} is the gap among comparable people clear."
        if clear:
            places = (f"in {gap.comparison.slice}, {standing(_told(gap))}" for gap in clear[:2])
            text = f"Among comparable people, by {name}: {'; '.join(places)}."
            text += f" {len(clear) - 2:,} more gaps are clear." if len(clear) > 2 else ""
        facts = {"by": by, "compared": len(ranked), "gaps": [gap.facts for gap in clear]}
        yield (alert if clear else note)("segment_gaps", text, **facts).at("who")

    def certainty(self) -> Iterator[Finding]:
        for gap in self.ranked[:1]:
            told, confidence = _told(gap), numbers.level(gap.comparison.confidence)
            opening = "is too large to put down to" if gap.is_clear else "could be due to"
            text = (
                f"Among comparable people, the gap between {pair(gap)} {opening} chance. With "
                f"{confidence} confidence, {gap.group} is "
                f"{between(told.comparison.measure, told.low, told.high)}."
            )
            yield note("adjusted_certainty", text, clear=gap.is_clear, **gap.facts).at("sure")

    def unknown_groups(self) -> Iterator[Finding]:
        for attribute in self.attributes:
            gaps = [gap for gap in self.ranked if gap.comparison.attribute == attribute.name]
            if gaps and len(attribute.memberships) > 1 and attribute.unknown_rows:
                yield from self._by_each_method(attribute, gaps[0])

    def blanks(self, others: Sequence[Explanation], rows: Mapping[str, int]) -> Iterator[Finding]:
        """`others` took the other ways, and `rows` counts each attribute's incomplete rows."""
        for gap in [gap for gap in self.ranked if rows[gap.comparison.attribute]][:1]:
            comparison, incomplete = gap.comparison, rows[gap.comparison.attribute]
            ways = {comparison.keys["blanks"]: gap} | {
                each.gap.keys["blanks"]: each.gap.gap(gap.at)
                for each in others
                if (each.gap.attribute, each.gap.method)
                == (comparison.attribute, comparison.method)
            }
            found = {way: each for way, each in ways.items() if not np.isnan(each.estimate)}
            clauses = [f"{_apart(each)} with them {_WAYS[str(way)]}" for way, each in found.items()]
            matters = any(_disagree(gap, each) for each in found.values())
            text = (
                f"{self.terms.people(incomplete)} have a blank in a factor, which "
                f"{'matters' if matters else 'changes little'}: {gap.group} is {listed(clauses)}."
            )
            estimates = {way: each.estimate for way, each in ways.items()}
            facts = gap.facts | {"rows": incomplete, "estimates": estimates, "matters": matters}
            yield (caution if matters else note)("blank_controls", text, **facts).at("sure")

    def influential(self, rows: pl.DataFrame) -> Iterator[Finding]:
        for record in rows.iter_rows(named=True):
            unit = self.explanations[0].gap.measure.unit
            text = (
                f"Row {record['row']:,} alone moves the gap for {record['group']}: it is "
                f"{unit.gap(record['gap'])} with that row, and {unit.gap(record['gap_without'])} "
                "without. Check that it was recorded rightly."
            )
            yield caution("influential_row", text, **record)

    def advice(self) -> Iterator[Finding]:
        for gap in self.ranked[:1]:
            if gap.is_clear:
                text = (
                    "Ask what else was rightly weighed, and add it as a factor. A gap that remains "
                    "is unexplained, which is not yet proof of bias."
                )
                yield note("check_controls", text).at("next")
                continue
            text = "Leave out any factor that could itself reflect bias, and see if a gap appears."
            yield note("check_controls", text).at("next")

    @property
    def _quoted(self) -> list[Explanation]:
        return [e for e in self.explanations if e.gap.method == self.methods[e.gap.attribute]]

    def _ranked(self, explanations: Sequence[Explanation]) -> list[Gap]:
        ranks = {}
        marked = mark_clear(each.gap for each in explanations)
        for comparison, explanation in zip(marked, explanations, strict=True):
            for gap in comparison.gaps():
                least = gap.low if gap.estimate > 0 else -gap.high
                weighed = least * explanation.sizes[gap.at] if least > 0 else least
                ranks[gap] = not gap.is_clear, gap.is_clear and not gap.is_adverse, -weighed
        return sorted(ranks, key=ranks.__getitem__)

    def _explanation(self, gap: Gap, method: str | None = None) -> Explanation:
        wanted = gap.comparison.attribute, method or gap.comparison.method, None
        return next(
            each
            for each in self.explanations
            if (each.gap.attribute, each.gap.method, each.gap.by) == wanted
        )

    def _adjusted_gap(self, gap: Gap, answers: Place | None) -> Finding:
        explanation, measure = self._explanation(gap), gap.comparison.measure
        raw, *steps = explanation.steps
        alike = listed(self.terms.column(str(step.keys["control"])) for step in steps)
        rows, people = explanation.sizes[gap.at], explanation.sizes[gap.at]
        group = f"{gap.group} ({self.terms.people(rows)})"
        if gap.comparison.method.startswith("proxy"):
            group = f"{gap.group} (about {self.terms.people(rows)}, going by estimated groups)"
        told = f"{group} is {_apart(gap)} than {gap.reference}"
        if event := self.terms.event(measure):
            often = "less" if gap.estimate < 0 else "more"
            size = measure.unit.gap(abs(gap.estimate), "")
            told = f"{group} is {event} {size} {often} often than {gap.reference}"
            people *= abs(gap.estimate)
            told += f", which is about {self.terms.people(people)}" if gap.is_clear else ""
        elif measure.outcome:
            outcome = self.terms.column(measure.outcome)
            told = f"{outcome} is {_apart(gap)} for {group} than for {gap.reference}"
        text = f"Among people alike in {alike}, {told}" if alike else capital(told)
        text += "." if gap.is_clear else ", which could be chance."
        text += (
            f" Measured the same way but without them, {gap.group} is {_apart(raw.gap(gap.at))}."
        )
        facts = {"raw": raw.gap(gap.at).estimate, "rows": rows, "people": people}
        facts |= gap.facts | {"clear": gap.is_clear, "worse_off": gap.worse_off}
        return (alert if gap.is_clear else note)("adjusted_gap", text, **facts).at(answers)

    def _by_each_method(self, attribute: Attribute, gap: Gap) -> Iterator[Finding]:
        name = self.terms.column(attribute.name)
        found = {
            each.gap.method: each.gap.gap(gap.group)
            for each in self.explanations
            if each.gap.attribute == attribute.name and each.gap.by is None
            if gap.group in each.gap.labels and not np.isnan(each.gap.gap(gap.group).estimate)
        }
        differ = any(_disagree(gap, each) for each in found.values())
        if "known" in found and "robust" in found:
            text = (
                f"{capital(name)} is unknown for {self.terms.people(attribute.unknown_rows)}. "
                f"Allowing for them, {gap.group} is {_apart(found['robust'])} among comparable "
                f"people; without them, {_apart(found['known'])}."
            )
        else:
            least, *_, most = sorted([*found.values(), gap], key=lambda each: abs(each.estimate))
            text = (
                f"Groups are estimated for {self.terms.people(attribute.unknown_rows)}. By what "
                f"is assumed of them, {gap.group} is between {_apart(least)} and {_apart(most)}."
            )
        estimates = {method: each.estimate for method, each in found.items()}
        facts = gap.facts | {"rows": attribute.unknown_rows, "estimates": estimates}
        level = caution if differ else note
        yield level("adjusted_unknown_groups", text, differ=differ, **facts).at("sure")
        if gap.is_clear and "robust" in found:
            yield from tipping(found["robust"], name)


def tipping(gap: Gap, name: str) -> Iterator[Finding]:
    each = gap.comparison.odds_to_reverse
    if each is None or np.isnan(odds := each[gap.at]):
        return
    text = f"The people of unknown {name} are too few to close that gap, whatever their group."
    if np.isfinite(odds):
        sides = name, gap.group, gap.reference, gap.comparison.measure
        text = f"That gap would vanish if, {shift_in_words(*sides, odds, gap.estimate < 0)}."
    yield note("adjusted_tipping_point", text, odds=odds, **gap.facts)


def pair_findings(pairs: pl.DataFrame, path: str, terms: Terms) -> Iterator[Finding]:
    for place, found in enumerate(pairs.sort("paired", descending=True).iter_rows(named=True)):
        text = (
            f"Pull the files listed in {path}: {terms.people(found['paired'])} in {found['group']} "
            f"fared worse than someone in {found['reference']} who looks no better. There are "
            f"{found['pairs']:,} such pairs, and {found['reverse_pairs']:,} the other way round, "
            "so each is a lead and not proof."
        )
        yield note("comparable_pairs", text, **found).at(None if place else "next")


def _told(gap: Gap) -> Gap:
    return as_told(gap.comparison).gap(gap.at)


def _apart(gap: Gap) -> str:
    told = _told(gap)
    return apart(told.comparison.measure, told.estimate)


def _disagree(first: Gap, second: Gap) -> bool:
    """Whether either estimate lies outside the other's interval."""
    return not (
        first.low <= second.estimate <= first.high and second.low <= first.estimate <= second.high
    )


def about_the_rows(
    data: Reading, attributes: Sequence[Attribute], explanations: Sequence[Explanation]
) -> Iterator[Finding]:
    for explanation in explanations:
        yield from explanation.findings if explanation.gap.by is None else ()
    yield from rows.about_the_table(data, attributes)
