"""Who fares worse when nobody's group is known: the range of the estimates, never one alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.core.findings import Finding, alert, caution, note
from fairgap.core.words import listed
from fairgap.measures.comparison import Gap, mark_clear
from fairgap.measures.measure import Measure
from fairgap.membership.likelihood import FittedMembership, Prior
from fairgap.narrative.terms import Terms, between

MOST_LINES = 5
FITTED = "proxy_likelihood"


@dataclass(frozen=True)
class ProxyRange:
    """One group's gap by each method that gives one."""

    gaps: Mapping[str, Gap]

    @property
    def first(self) -> Gap:
        return next(iter(self.gaps.values()))

    @property
    def estimates(self) -> list[float]:
        return sorted(gap.estimate for gap in self.gaps.values())

    @property
    def ends(self) -> tuple[float, float]:
        gaps = self.gaps.values()
        return min(gap.low for gap in gaps), max(gap.high for gap in gaps)

    @property
    def is_clear(self) -> bool:
        low, high = self.ends
        return all(gap.is_clear for gap in self.gaps.values()) and not low <= 0 <= high

    @property
    def people(self) -> float:
        return float(self.first.comparison.rates.rows[self.first.at])


def by_estimated_group(
    attribute: Attribute, measure: Measure, confidence: float, terms: Terms
) -> Iterator[Finding]:
    """For an attribute that has only probabilities, in place of `who_fares_worse`."""
    by_group: dict[str, dict[str, Gap]] = {}
    for method in attribute.memberships:
        [comparison] = mark_clear([attribute.compare(measure, confidence, method)])
        for gap in comparison.gaps():
            by_group.setdefault(gap.group, {})[method] = gap
    ranges = sorted(
        map(ProxyRange, by_group.values()),
        key=lambda found: (not found.is_clear, -found.people * np.abs(found.estimates).mean()),
    )
    vague = [found for found in ranges if FITTED not in found.gaps]
    measured = [found for found in ranges if FITTED in found.gaps]
    room = MOST_LINES - 1 if vague else MOST_LINES
    for place, found in enumerate(measured):
        yield _range(found, terms, leads=place < room)
    if vague:
        yield _unidentified(vague, attribute)


def _range(found: ProxyRange, terms: Terms, leads: bool) -> Finding:
    gap, (lowest, *_, highest), (low, high) = found.gaps[FITTED], found.estimates, found.ends
    measure = gap.comparison.measure
    text = (
        f"Against {gap.reference}, {gap.group} (about {terms.people(found.people)}) is "
        f"{between(measure, lowest, highest)} in {terms.figure(measure)}, depending on what is "
        "assumed. "
    )
    allowing = f"allowing for chance too, {between(measure, low, high)}."
    text += f"That is clear: {allowing}" if found.is_clear else f"That is not clear: {allowing}"
    facts = gap.facts | {
        "estimates": {method: each.estimate for method, each in found.gaps.items()},
        "lowest": lowest,
        "highest": highest,
        "low": low,
        "high": high,
        "rows": found.people,
        "clear": found.is_clear,
    }
    finding = alert("gap", text, **facts) if found.is_clear else note("no_clear_gap", text, **facts)
    return finding.at("who" if leads else None)


def _unidentified(vague: list[ProxyRange], attribute: Attribute) -> Finding:
    groups = [found.first.group for found in vague]
    text = f"The probabilities say too little about who is {listed(groups)} to measure a gap."
    behind = [found.first.group for found in vague if found.is_clear and found.first.is_adverse]
    if behind:
        text += f" There are signs of one against {listed(behind)}, of unknown size."
    fitted, by_area = attribute.memberships[FITTED], []
    if isinstance(fitted, FittedMembership) and fitted.prior.areas.any():
        pooled = Prior.of(fitted.prior.probabilities, fitted.tally.weight).information(fitted.tally)
        by_area = [found.first.group for found in vague if pooled.identified[found.first.at]]
    if by_area:
        text += f" For {listed(by_area)}, the areas would tell, if they play no part themselves."
    facts = {"groups": groups, "behind": behind, "identified_without_areas": by_area}
    return caution("proxy_unidentified", text, attribute=attribute.name, **facts).at("who")
