"""The interval on which a requirement is judged, for each pair of groups."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairgap.analysis.groups.attribute import Attribute
from fairgap.analysis.verdict.requirements import FAIL, UNDECIDED, Requirement
from fairgap.measures.intervals import Estimates, contrast_intervals
from fairgap.measures.membership import Membership
from fairgap.membership.tipping import MOST_ODDS, OddsShift, smallest_odds

# At this confidence an interval is its estimate.
_NO_MARGIN = 1e-12


def method_for(attribute: Attribute, asked: str) -> str:
    """The method that the user asked for, or the nearest that this attribute allows."""
    if attribute.known is None:
        return asked if asked in ("proxy", "bounds") else "auto"
    if asked == "proxy" and "proxy" in attribute.memberships:
        return asked
    if asked == "known" or not attribute.unknown_rows:
        return "known"
    if attribute.robust is None:
        return "bounds"
    return "auto" if asked == "proxy" else asked


def membership_for(attribute: Attribute, method: str) -> Membership:
    if method == "robust" and attribute.robust:
        return attribute.robust.membership
    return attribute.memberships.get(method, attribute.main)


@dataclass(frozen=True)
class Evidence:
    """One group against each of the groups that could be its reference."""

    attribute: Attribute
    requirement: Requirement
    method: str
    group: int
    references: Sequence[int]
    confidence: float
    seeks_tipping_point: bool = True

    @cached_property
    def plain(self) -> Estimates:
        """By the one method whose estimate is quoted."""
        return self._intervals(membership_for(self.attribute, self.method))

    def robust_estimate(self, reference: int) -> float:
        """Against one of the `references`, if the verdict weighs it beside the quoted estimate."""
        if self.method != "auto" or self.attribute.robust is None:
            return np.nan
        estimates = self._intervals(self.attribute.robust.membership).estimate
        return float(estimates[self.references.index(reference)])

    def point_range(self, odds: float) -> np.ndarray:
        """`ends` without their sampling margins."""
        return replace(self, confidence=_NO_MARGIN).ends(odds)

    def ends(self, odds: float) -> np.ndarray:
        """Low and high × references, spanning every estimate that the method demands."""
        attribute, wanted = self.attribute, self.requirement
        if self.method == "bounds":
            each = [
                attribute.bounds(wanted.measure, wanted.contrast, self.group, at, self.confidence)
                for at in self.references
            ]
            if self.confidence == _NO_MARGIN:
                return np.array([(bounds.lowest, bounds.highest) for bounds in each]).T
            return np.array([(bounds.low, bounds.high) for bounds in each]).T
        if self.method == "auto" and attribute.known is None:
            return self._over_proxy_methods()
        if self.method in ("auto", "robust"):
            odds = odds if self.method == "auto" else 1
            return np.array([self._shifted(at, odds) for at in range(len(self.references))]).T
        return np.array([self.plain.low, self.plain.high])

    def odds_to_unsettle(self) -> float:
        """The least shift that undoes the verdict which holds with none; NaN if none holds."""
        if self.attribute.robust is None or self.method == "proxy" or not self.seeks_tipping_point:
            return np.nan
        every = range(len(self.references))
        verdicts = [self._verdict(at, 1) for at in every]
        failing = [at for at in every if verdicts[at] == FAIL]
        if not failing and UNDECIDED in verdicts:
            return np.nan
        # A pass falls with the first pair to go, and a failure with the last.
        found = 1.0 if failing else np.inf
        for at in failing or every:

            def changed(odds: float, at: int = at) -> bool:
                return self._verdict(at, odds) != verdicts[at]

            if failing:
                outlasts = not np.isinf(found) and not changed(min(found, MOST_ODDS))
                found = smallest_odds(changed) if outlasts else found
            elif changed(min(found, MOST_ODDS)):
                found = smallest_odds(changed)
        return found

    def _over_proxy_methods(self) -> np.ndarray:
        """The weighted estimate shrinks a gap, so it neither passes alone nor vetoes a failure."""
        each = {name: self._intervals(by) for name, by in self.attribute.memberships.items()}
        is_mean = self.requirement.measure.estimator is None
        unshrunk = (
            each["proxy_linear"] if is_mean else each.get("proxy_likelihood", each["proxy_linear"])
        )
        ends = _span(each.values())
        others = [found for name, found in each.items() if name != "proxy"]
        failures = sum(self.requirement.judge(found.low, found.high) == FAIL for found in others)
        ends = np.where(failures > 1, _span(others), ends)
        return np.where(np.isnan(unshrunk.low + self.plain.low), np.nan, ends)

    def _verdict(self, at: int, odds: float) -> str:
        return str(self.requirement.judge(*self._shifted(at, odds)))

    def _shifted(self, at: int, odds: float) -> np.ndarray:
        contrast = self.requirement.contrast
        down, up = self._shifts[at].span(contrast, [odds], self.confidence, worst_case_floor=True)
        ends = _spanning([down.low[0], down.high[0]], [up.low[0], up.high[0]])
        if self.method == "robust":
            return ends
        return _spanning(ends, [self.plain.low[at], self.plain.high[at]])

    @cached_property
    def _shifts(self) -> list[OddsShift]:
        robust, measure = self.attribute.robust, self.requirement.measure
        assert robust is not None
        return [robust.shift(measure, self.group, at) for at in self.references]

    def _intervals(self, membership: Membership) -> Estimates:
        rates, contrast = membership.rates(self.requirement.measure), self.requirement.contrast
        found = contrast_intervals(rates, contrast, self.group, self.references, self.confidence)
        is_infinite = (rates.estimate[list(self.references)] == 0) & (
            rates.estimate[self.group] > 0
        )
        is_count = rates.is_proportion or rates.is_per_head
        if contrast != "ratio" or not (is_count and is_infinite.any()):
            return found
        # A ratio to a rate of 0 has no estimate, but the inverse ratio gives it a lower limit.
        inverse = contrast_intervals(rates, contrast, self.references, self.group, self.confidence)
        with np.errstate(divide="ignore"):
            figures = np.broadcast_arrays(np.inf, found.se, 1 / inverse.high, np.inf)
        pairs = zip(figures, vars(found).values(), strict=True)
        return Estimates(*(np.where(is_infinite, new, old) for new, old in pairs))


def _span(estimates: Collection[Estimates]) -> np.ndarray:
    """From the lowest end to the highest, of those that are defined."""
    lows, highs = (
        [estimate.low for estimate in estimates],
        [estimate.high for estimate in estimates],
    )
    return np.array([np.fmin.reduce(lows), np.fmax.reduce(highs)])


def _spanning(first: Sequence[np.ndarray] | np.ndarray, second: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])
