"""What a regression says, in words: who fares worse among comparable people, and how surely."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, any_can_lead, first_of_each, ranked
from fairgap.analysis.explanation.explanation import Explanation
from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.scope import Scope
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Gap
from fairgap.narrative import rows
from fairgap.narrative.conclusions import (
    certainty,
    collect_groups,
    first_that_stands_out,
    gap_facts,
    gaps_in_slices,
    headline,
    next_step,
    rider,
    second_figure,
    sureness,
    when_nothing_stands_out,
)
from fairgap.narrative.terms import Terms, apart, pair
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.regression.adjusted import UNEXPLAINED

_WAYS = {"indicator": "marked as blank", "impute": "filled in", "drop": "left out"}
_NEGLIGIBLE_SHARE = 0.03


@dataclass(frozen=True, kw_only=True)
class RegressionFindings:
    """The findings that `explain` and `pay` share."""

    scope: Scope
    attributes: Sequence[Attribute]
    # Ranked, and about the outcome that is regressed: raw and adjusted, in every slice.
    conclusions: Sequence[Conclusion]
    # Those of the leading way with blanks, by every method and in every slice.
    explanations: Sequence[Explanation]

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.scope)

    @cached_property
    def raw(self) -> list[Conclusion]:
        return [each for each in self._whole if not each.comparison.adjusted]

    @cached_property
    def adjusted(self) -> list[Conclusion]:
        return [each for each in self._whole if each.comparison.adjusted]

    @cached_property
    def in_slices(self) -> list[Conclusion]:
        return [
            conclusion for conclusion in self.conclusions if conclusion.comparison.by is not None
        ]

    @cached_property
    def measured(self) -> list[Conclusion]:
        """The adjusted conclusions that have a figure."""
        return [each for each in self.adjusted if not np.isnan(each.gap.estimate)]

    def headline(self, *questions: Sequence[Conclusion], terms: Terms | None = None) -> Finding:
        """About the first of the `questions` in which a gap stands out."""
        question = first_that_stands_out(*questions) or ranked(self._whole)
        is_regressed = question is self.raw or question is self.in_slices
        ending = rider(question[0], self._every_adjusted) if is_regressed else ""
        can_clear = all(conclusion.rules_out_harm for conclusion in self.conclusions)
        return headline(question, terms or self.terms, rider=ending, can_clear=can_clear)

    def adjusted_gaps(self, lines: int) -> Iterator[Finding]:
        """Each gap that stands out, and each attribute's first. The first `lines` are placed."""
        firsts = first_of_each(self.measured)
        quoted = [self.subject] if self.subject else []
        quoted += [each for each in self.measured if each.stands_out or each in firsts.values()]
        for place, conclusion in enumerate(dict.fromkeys(quoted)):
            parts = conclusion.comparison.attribute.split(" & ")
            controls = (name for name in self.scope.controls if name not in parts)
            alike = listed(map(self.terms.column, controls), 3)
            opening = f"Among people alike in {alike}" if alike else "Overall"
            gap, steps = conclusion.gap, self._explanation(conclusion).steps
            raw = steps[0].gap(gap.at).estimate if steps else np.nan
            finding = self._gap("adjusted_gap", opening, conclusion, raw=raw)
            yield finding.at("who" if place < lines else None)
        for attribute in self.attributes if self.explanations else ():
            if attribute.name not in firsts:
                text = f"By {self.terms.column(attribute.name)}, no comparable people were found."
                yield caution("no_adjusted_gap", text, attribute=attribute.name).at("who")

    def raw_gaps(self) -> Iterator[Finding]:
        """The raw gap of the `subject`, and the first one if it stands out."""
        twin = self.subject and self.subject.twin_among(self.raw)
        first = self.raw[0] if any_can_lead(self.raw) or (self.raw and not twin) else None
        for raw in dict.fromkeys(filter(None, [twin, first])):
            if not np.isnan(raw.gap.estimate):
                yield self._gap("gap", "Overall", raw).at("who")

    def parts(self) -> Iterator[Finding]:
        """How much of the raw gap the controls account for, and which of them the most."""
        if self.subject is None:
            return
        gap, split = self.subject.gap, self._explanation(self.subject).parts
        parts = {str(part.keys["part"]): part.gap(gap.at).estimate for part in split}
        raw, left = sum(parts.values()), parts.pop(UNEXPLAINED, np.nan)
        if not (parts and abs(raw) > 0):
            return
        share, side = 1 - left / raw, np.sign(raw - left)
        most = max(parts, key=lambda name: parts[name] * side)
        factors = "these factors" if len(parts) > 1 else self.terms.column(most)
        effect = f"closes {'most' if share > 0.5 else 'some'} of"
        if abs(share) < _NEGLIGIBLE_SHARE:
            effect = "hardly changes"
        elif share < 0:
            effect = "widens"
        elif share > 1:
            effect = "reverses" if self.subject.is_clear else "closes"
        text = f"Allowing for {factors} {effect} the overall gap between {pair(gap)}."
        if len(parts) > 1 and abs(share) >= _NEGLIGIBLE_SHARE:
            text += f" The largest part goes with {self.terms.column(most)}."
        facts = gap.facts | {"share": share, "parts": parts, "largest_part": most}
        # A share of a gap that may be nothing means little.
        is_telling = any(each.stands_out for each in self._whole if each.twin_among([self.subject]))
        yield note("explained_part", text, **facts).at("sure" if is_telling else None)

    def segments(self) -> Iterator[Finding]:
        """The adjusted gaps that stand out in a slice, or else the raw ones that do."""
        adjusted = [each for each in self.in_slices if each.comparison.adjusted]
        compared = sum(not np.isnan(each.gap.estimate) for each in adjusted or self.in_slices)
        facts: dict[str, Any] = {"by": self.scope.by, "compared": compared}
        if sliced := first_that_stands_out(adjusted, self.in_slices):
            yield from gaps_in_slices(
                "segment_gaps", sliced, self.terms, self._every_adjusted, **facts
            )
        elif self.in_slices:
            text = f"Within no single {self.terms.column(str(self.scope.by))} is a gap clear."
            yield note("segment_gaps", text, gaps=[], **facts).at("who")

    def how_sure(self, is_placed: bool = True) -> Iterator[Finding]:
        """The adjusted gap's interval, and what the people of unknown group could do to it."""
        if self.subject is None:
            return
        measured = list(dict.fromkeys([self.subject, *self.measured]))
        unknown = unknown_groups(self.attributes, measured, self.terms)
        for finding in (*certainty(measured, self.terms), *unknown):
            if finding.code in ("unknown_groups", "tipping_point"):
                finding = replace(finding, code=f"adjusted_{finding.code}")
            yield finding if is_placed else finding.at(None)
        yield from methods_disagree(self._every_adjusted, self.terms)

    def blanks(self, others: Sequence[Explanation], rows: Mapping[str, int]) -> Iterator[Finding]:
        """`others` took the other ways, and `rows` counts each attribute's incomplete rows."""
        candidates = filter(None, [self.subject, *self.measured])
        conclusion = next(
            (candidate for candidate in candidates if rows[candidate.comparison.attribute]), None
        )
        if conclusion is None:
            return
        comparison, incomplete = conclusion.comparison, rows[conclusion.comparison.attribute]
        ways = {
            str(each.gap.keys["blanks"]): each.gap.gap(conclusion.gap.at)
            for each in (self._explanation(conclusion), *others)
            if (each.gap.attribute, each.gap.method) == (comparison.attribute, comparison.method)
        }
        defined = {way: gap for way, gap in ways.items() if not np.isnan(gap.estimate)}
        clauses = (
            f"{apart(comparison.measure, gap.estimate)} with them {_WAYS[way]}"
            for way, gap in defined.items()
        )
        matters = any(_differ(ways[str(self.scope.blanks)], gap) for gap in defined.values())
        text = (
            f"A factor is blank for {self.terms.people(incomplete)}, which "
            f"{'matters' if matters else 'changes little'}: {conclusion.gap.title} is "
            f"{listed(clauses)}."
        )
        estimates = {way: gap.estimate for way, gap in ways.items()}
        facts = {"rows": incomplete, "estimates": estimates, "matters": matters}
        level = caution if matters else note
        yield level("blank_controls", text, **conclusion.gap.facts, **facts).at("sure")

    def influential(self, rows: pl.DataFrame) -> Iterator[Finding]:
        for record in rows.iter_rows(named=True):
            measure = self.explanations[0].gap.measure
            text = (
                f"Row {record['row']:,} alone moves the gap: "
                f"{self.terms.group(record['attribute'], record['group'])} is "
                f"{apart(measure, record['gap'])} with that row, and "
                f"{apart(measure, record['gap_without'])} without. Check that it was recorded "
                "rightly."
            )
            yield caution("influential_row", text, **record)

    def next_steps(self, has_step: bool = False) -> Iterator[Finding]:
        """At least one, unless the verb `has_step` of its own."""
        standing = any_can_lead(self._whole)
        yield from collect_groups(self._whole, self.terms)
        if any_can_lead(self.adjusted):
            text = (
                "Ask what else was rightly weighed, and add it as a factor. A gap that remains "
                "is unexplained, which is not yet proof of bias."
            )
            yield note("check_controls", text).at("next")
        elif standing and self.adjusted:
            text = "Leave out any factor that could itself reflect bias, and see if a gap appears."
            yield note("check_controls", text).at("next")
        elif any_can_lead(self.in_slices):
            text = f"Ask what sets apart each {self.terms.column(str(self.scope.by))} with a gap."
            yield next_step("review_segments", text)
        elif not (standing or has_step):
            yield when_nothing_stands_out(self.conclusions)

    def about_the_rows(self, data: Reading) -> Iterator[Finding]:
        for explanation in self.explanations:
            yield from explanation.findings if explanation.gap.by is None else ()
        yield from rows.about_the_table(data, self.attributes)

    @cached_property
    def _every_adjusted(self) -> list[Conclusion]:
        return [conclusion for conclusion in self.conclusions if conclusion.comparison.adjusted]

    @cached_property
    def _whole(self) -> list[Conclusion]:
        return [conclusion for conclusion in self.conclusions if conclusion.comparison.by is None]

    @cached_property
    def subject(self) -> Conclusion | None:
        """The first adjusted conclusion; or, if only raw gaps stand out, their first group's."""
        first = next(iter(self.measured), None)
        if any_can_lead(self.measured) or not any_can_lead(self.raw):
            return first
        return self.raw[0].twin_among(self.measured) or first

    def _explanation(self, conclusion: Conclusion) -> Explanation:
        wanted = conclusion.comparison.attribute, conclusion.comparison.method, None
        return next(
            explanation
            for explanation in self.explanations
            if (explanation.gap.attribute, explanation.gap.method, explanation.gap.by) == wanted
        )

    def _gap(self, code: str, opening: str, conclusion: Conclusion, **facts: float) -> Finding:
        worse = conclusion.from_worse_side()
        gap, people = worse.gap, self.terms.people(worse.gap.rows)
        text = f"{opening}, {self.terms.standing(gap)}, which {sureness(gap)}."
        text += second_figure(worse)
        if not worse.other and worse.is_clear and worse.people is not None:
            side = "fewer" if gap.estimate < 0 else "more"
            text += f" That is about {worse.people:,.0f} {side} among {people}."
        level = alert if worse.is_clear else caution if worse.stands_out else note
        worse_off = None
        if gap.comparison.measure.has_direction:
            worse_off = gap.group if gap.is_adverse else gap.reference
        return level(code, text, worse_off=worse_off, **gap_facts(conclusion), **facts)


def _differ(first: Gap, second: Gap) -> bool:
    """Whether either estimate lies outside the other's interval."""
    return not (
        first.low <= second.estimate <= first.high and second.low <= first.estimate <= second.high
    )
