"""Search every rule for a gap between two groups that differs from the gap outside it.

The search is on the residuals of a model of main effects, so a column that drives both the group
and the outcome makes no pocket. Rows are summed once for each set of columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import expit, stdtr

from fairgap.core.progress import track
from fairgap.measures.intervals import critical_value
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.rates import cross_products
from fairgap.measures.tally import Tally
from fairgap.regression.fit import Fit
from fairgap.verbs.scan.conditions import FEWEST_PEOPLE, Dimension

MOST_POCKETS = 5
# How many of the strongest rules get the exact test, which takes a pass over the rows.
MOST_TESTED = 100
# A further condition must add this much to z² to be worth its words.
_CONDITION_COST = 4.0
_SIGNS = np.array([[1.0], [-1.0]])

# The place of a column among the dimensions, and of one of its conditions.
Rule = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Excess:
    """The gap inside a rule, less the gap outside it."""

    inside: float
    outside: float
    se: float
    freedom: float

    @property
    def estimate(self) -> float:
        return self.inside - self.outside

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(max(self.freedom, 1), -abs(self.estimate) / self.se))

    def margin(self, confidence: float) -> float:
        return float(critical_value(confidence, self.freedom)) * self.se


@dataclass(frozen=True)
class Pocket:
    rule: Rule
    excess: Excess
    # Before any correction for the search.
    p_value: float


@dataclass(frozen=True)
class Pair:
    """The rows of a group and of its reference. Arrays of two lines have one for each."""

    tally: Tally
    places: np.ndarray
    shares: np.ndarray
    outcome: np.ndarray
    residuals: np.ndarray
    # An outcome's variance under the model.
    variances: np.ndarray

    @classmethod
    def of(cls, fit: Fit, tally: Tally, shares: np.ndarray, code: int) -> "Pair":
        """`shares` holds the two groups' memberships in the fit's sample."""
        sample, rows = fit.sample, np.flatnonzero(shares.any(axis=0))
        effects = np.array([[fit.coefficients[fit.design.column_of(code)]], [0]])
        linear = fit.design.predict_as_reference(fit.coefficients)[rows] + effects + fit.centre
        outcome = sample.outcome[rows]
        fitted = expit(linear) if sample.binary else linear
        noise = np.full(fitted.shape, fit.deviance / sample.mass.sum())
        variances = fitted * (1 - fitted) if sample.binary else noise
        cells = sample.cells[rows]
        return cls(
            tally.take(cells),
            sample.places[rows],
            shares[:, rows],
            outcome,
            outcome - fitted,
            variances,
        )

    def without(self, rows: np.ndarray) -> "Pair":
        return replace(self, shares=self.shares * ~rows)

    @cached_property
    def terms(self) -> np.ndarray:
        """Rows × the terms whose sums give any rule's z: five for each side, and one for both."""
        tally, shares, pulls = self.tally, self.shares, self.shares * self.residuals
        return np.column_stack(
            [
                *(tally.rows * shares),
                *(tally.weight * shares),
                *(tally.weight * pulls),
                *(tally.weight_squared * pulls**2),
                *(tally.weight_squared * shares**2 * self.variances),
                tally.weight_squared * pulls[0] * pulls[1],
            ]
        )

    def excess(self, values: np.ndarray, inside: np.ndarray) -> Excess:
        """The excess in `values`. Its error allows for clusters, and is at least the model's."""
        tally, gaps, floor = self.tally, [], 0.0
        influence, freedom = np.zeros(len(inside)), np.inf
        for sign, rows in ((1, inside), (-1, ~inside)):
            parts = self.shares * rows
            parts = parts / (parts @ tally.weight)[:, None]
            means = np.sum(parts * values * tally.weight, axis=1, keepdims=True)
            gaps.append(float(np.sum(_SIGNS * means)))
            influence += sign * np.sum(_SIGNS * parts * (values - means), axis=0)
            floor += np.sum(parts**2 * self.variances * tally.weight_squared)
            freedom = min(freedom, self._freedom(parts))
        variance = cross_products(tally, influence[:, None]).item() * (1 + 1 / freedom)
        return Excess(gaps[0], gaps[1], float(np.sqrt(max(variance, floor, 1e-300))), freedom)

    def whole_error(self) -> float:
        """The standard error of the gap over all rows."""
        parts = self.shares / (self.shares @ self.tally.weight)[:, None]
        influence = np.sum(_SIGNS * parts * self.residuals, axis=0)
        return float(np.sqrt(cross_products(self.tally, influence[:, None]).item()))

    def _freedom(self, parts: np.ndarray) -> float:
        """The effective number of clusters on the smaller side, less one."""
        if (clusters := self.tally.cluster) is None:
            return np.inf
        sums = (np.bincount(clusters, side * self.tally.weight) for side in parts)
        return max(min(float(1 / (each @ each)) for each in sums) - 1, 1e-3)


@dataclass(frozen=True)
class PocketSearch:
    pair: Pair
    dimensions: Sequence[Dimension]
    depth: int

    @cached_property
    def rules(self) -> int:
        """How many rules have enough people of both groups, inside and outside."""
        return sum(int(np.sum(~np.isnan(z))) for _, z in self._scores)

    def meets(self, rule: Rule) -> np.ndarray:
        """Whether each audited row meets the rule."""
        return np.logical_and.reduce([self.dimensions[at].meets(which) for at, which in rule])

    def pockets(self, tests: int, confidence: float) -> Iterator[Pocket]:
        """A pocket's rows are taken out before the next is sought, so none is reported twice.

        `tests` counts the rules of every pair, for Bonferroni's correction.
        """
        search = self
        for _ in range(MOST_POCKETS):
            if not (pocket := search._strongest(self.pair, tests, confidence)):
                return
            yield pocket
            search = replace(
                search, pair=search.pair.without(self.meets(pocket.rule)[self.pair.places])
            )

    def _strongest(self, whole: Pair, tests: int, confidence: float) -> Pocket | None:
        """The rule with the clearest residual excess. Its raw gaps must differ too."""
        level = bonferroni(confidence, tests)
        ranked: list[tuple[float, float, Pocket]] = []
        for merit, rule in self._screened(float(critical_value(level))):
            if ranked and merit < max(ranked, key=lambda each: each[0])[0] - 1e-6:
                break
            inside = self.meets(rule)[self.pair.places]
            net = self.pair.excess(self.pair.residuals, inside)
            raw = whole.excess(whole.outcome, inside)
            p_value = max(net.p_value, raw.p_value)
            if p_value < 1 - level and net.estimate * raw.estimate > 0:
                exact = min(merit, (net.estimate / net.se) ** 2 - _CONDITION_COST * len(rule))
                # A rule and its opposite tie. The pocket is the one with the wider gap.
                ranked.append((round(exact, 6), abs(raw.inside), Pocket(rule, raw, p_value)))
        return max(ranked, key=lambda each: each[:2])[2] if ranked else None

    def _screened(self, critical: float) -> list[tuple[float, Rule]]:
        """The rules that would pass were rows independent, by their merit."""
        candidates = []
        for columns, z in self._scores:
            passing = np.flatnonzero(np.abs(z) > critical)
            for at in passing[np.argsort(-np.abs(z.flat[passing]))[:MOST_TESTED]]:
                rule = tuple(zip(columns, map(int, np.unravel_index(at, z.shape)), strict=True))
                candidates.append((float(z.flat[at] ** 2 - _CONDITION_COST * len(rule)), rule))
        return sorted(candidates, reverse=True)[:MOST_TESTED]

    @cached_property
    def _scores(self) -> list[tuple[tuple[int, ...], np.ndarray]]:
        """For each set of columns, the z of each combination of their conditions."""
        from scipy.sparse import csc_array

        terms, rows = self.pair.terms, len(self.pair.places)
        codes = [dimension.codes[self.pair.places] for dimension in self.dimensions]
        ones, starts, total = np.ones(rows), np.arange(rows + 1, dtype=np.int32), terms.sum(axis=0)
        sets = [
            s for size in range(1, self.depth + 1) for s in combinations(range(len(codes)), size)
        ]
        scores = []
        for columns in track(sets, "Searching"):
            shape, cells = [self.dimensions[at].size for at in columns], codes[columns[0]]
            for at in columns[1:]:
                cells = cells * self.dimensions[at].size + codes[at]
            sums = csc_array((ones, cells, starts), shape=(np.prod(shape), rows)) @ terms
            sums = sums.reshape(*shape, -1)
            for at in columns:
                # Each turn takes the first axis and puts its conditions last.
                sums = np.tensordot(sums, self.dimensions[at].matrix, ([0], [1]))
            outside = total.reshape(-1, *[1] * len(columns)) - sums
            scores.append((columns, _z(sums, outside)))
        return scores


def _z(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Each rule's z, from sums of `Pair.terms` along the first axis. NaN is too few people."""
    gaps, variance, floor = [], 0.0, 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        for sums in (inside, outside):
            people, weight, pulls, squares, least = np.split(sums[:10], 5)
            weight = np.where((people >= FEWEST_PEOPLE - 1e-6) & (weight > 0), weight, np.nan)
            gaps.append(np.subtract(*(pulls / weight)))
            variance += np.sum(squares / weight**2, axis=0) - 2 * sums[10] / weight.prod(axis=0)
            floor += np.sum(least / weight**2, axis=0)
        return (gaps[0] - gaps[1]) / np.sqrt(np.maximum(np.maximum(variance, floor), 1e-300))
