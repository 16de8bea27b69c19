"""Memberships from group probabilities and outcomes together (BIRDiE; McCartan and others).

The model: given the group and the area, a row's outcomes and controls x are unrelated to its name.
A row's likelihood is then Σ_a p_a·f(x | a), and by Bayes' rule f(x | a) ∝ P(a | x) / P(a). Fitting
P(a | x), a multinomial logistic regression, needs no distribution for a score or for the controls,
and lets each slice of a table be fitted from its own cells.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from fairgap.core.threads import one_thread
from fairgap.measures.measure import Measure
from fairgap.measures.membership import Membership
from fairgap.measures.rates import Linearised, Rates, linearise
from fairgap.measures.tally import Tally, dense, with_rest

# A group is estimated if the names tell as much as this many people of known group would.
LEAST_PEOPLE = 10
# The spread of a normal prior on each log-odds. It only keeps vague groups finite.
PRIOR_SPREAD = 4.0
# An area's mean is shrunk as if it held this many more rows at the pooled mean.
POOLED_ROWS = 20
MOST_STEPS = 100
_LONGEST_STEP = 2.0
_TINY = 1e-300


@dataclass(frozen=True)
class Prior:
    """What the names say of each cell, before its outcomes are seen."""

    # Cells × groups. A cell without probabilities is all 0.
    probabilities: np.ndarray
    # Their mean in the cell's area, over the whole table.
    shares: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(
        cls, probabilities: np.ndarray, weight: np.ndarray, areas: np.ndarray | None = None
    ) -> "Prior":
        """`areas` holds a code for each cell. Blank areas, with the code −1, count as one."""
        areas = np.zeros(len(weight), np.intp) if areas is None else np.asarray(areas, np.intp) + 1
        people = _area_sums(areas, probabilities * weight[:, None])
        shares = people / np.maximum(people.sum(axis=1, keepdims=True), _TINY)
        return cls(probabilities, shares, areas)

    def take(self, cells: np.ndarray) -> "Prior":
        return Prior(self.probabilities[cells], self.shares[cells], self.areas[cells])

    def information(self, tally: Tally) -> "Information":
        """What the names tell of the gaps. Areas do not count, as they may sway the outcome."""
        weight = _relative_weight(tally, self.probabilities)
        signal = self.probabilities - self.shares
        products = signal.T @ (signal * weight[:, None])
        return Information.of(products, weight @ signal, weight @ self.probabilities)

    @one_thread()
    def fit(self, tally: Tally, controls: Any = None) -> "Posterior":
        """Fit the memberships. `controls` is cells × columns of numbers, with no intercept."""
        weight = _relative_weight(tally, self.probabilities)
        identified = self.information(tally).identified
        if not identified.any():
            return Posterior(self.probabilities, identified, None)
        columns = _outcome_columns(tally, weight > 0)
        if controls is not None:
            columns += list(dense(controls).T)
        model = _Likelihood(self, _standardised(columns, weight, self.areas), weight)
        state = model.maximise()
        if state is None:
            return Posterior(self.probabilities, np.zeros_like(identified), None)
        return Posterior(state.matrix.T, identified, state)


@dataclass(frozen=True)
class Posterior:
    """Memberships that have seen the outcomes, and what fitting them adds to every error."""

    matrix: np.ndarray
    identified: np.ndarray
    _state: "_Iterate | None"

    @one_thread()
    def corrected(self, influence: np.ndarray, pools: np.ndarray | None = None) -> np.ndarray:
        """Cells × columns of influence, given what it would be were the memberships fixed.

        Column k of `influence` is proportional to that of `matrix @ pools`, where `pools` marks
        the groups in each column. By default each group is a column.
        """
        if self._state is None:
            return influence
        state, model = self._state, self._state.model
        pools = np.eye(len(self.identified)) if pools is None else pools
        corrected = influence.copy()
        for column, pool in enumerate(pools.T):
            inside = state.matrix * pool[:, None]
            moved = inside / np.maximum(inside.sum(axis=0), _TINY) - state.matrix
            slope = (moved * (model.weight * influence[:, column])) @ model.design
            adjustment = np.linalg.solve(state.information, slope.ravel()).reshape(slope.shape)
            corrected[:, column] += (state.residuals * (adjustment @ model.design.T)).sum(axis=0)
        return corrected


@dataclass(frozen=True)
class Information:
    """How much the probabilities can say of each group's gap, whatever the outcome."""

    # How many people of known group would give the gap as precisely.
    worth: np.ndarray
    identified: np.ndarray
    largest: int

    @classmethod
    def of(cls, products: np.ndarray, sums: np.ndarray, people: np.ndarray) -> "Information":
        """Measure it from the probabilities' products and sums, and the groups' sizes."""
        spread = products - np.outer(sums, sums) / max(people.sum(), _TINY)
        largest = int(people.argmax())
        others = np.arange(len(people)) != largest
        spread = spread[np.ix_(others, others)]
        ridge = 1e-10 * (1 + spread.trace()) * np.eye(len(spread))
        worth = np.zeros(len(people))
        worth[others] = 1 / np.diag(np.linalg.inv(spread + ridge))
        # Certain probabilities are worth half their people or more, and suffice however few.
        identified = (worth >= np.minimum(LEAST_PEOPLE, 0.49 * people)) & (people > 0.5)
        # Every other group is measured against the largest.
        worth[largest], identified[largest] = worth.max(), identified[others].any()
        return cls(worth, identified, largest)


@dataclass(frozen=True, kw_only=True)
class FittedMembership(Membership):
    """The method `proxy_likelihood`. `matrix` holds the probabilities; each slice is refitted."""

    prior: Prior
    _fits: dict[str, Posterior] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def beside(cls, weighted: Membership, areas: np.ndarray | None = None) -> "FittedMembership":
        """The fitted memberships that go with the `weighted` ones of the method `proxy`."""
        shared = {part.name: getattr(weighted, part.name) for part in fields(weighted) if part.init}
        prior = Prior.of(weighted.matrix[:, :-1], weighted.tally.weight, areas)
        shared["method"] = "proxy_likelihood"
        return cls(**shared, prior=prior)

    def over(self, tally: Tally, cells: np.ndarray | None = None) -> Membership:
        if cells is None:
            return replace(self, tally=tally)
        return replace(self, tally=tally, matrix=self.matrix[cells], prior=self.prior.take(cells))

    def linearised(self, measure: Measure, subset: str = "all") -> Linearised:
        tally, pools = self.tally, with_rest(np.eye(self.rest), self.reference)
        if subset not in self._fits:
            self._fits[subset] = self.prior.fit(tally.scaled(tally.in_subset(subset)))
        fit, information = self._fits[subset], self._information(measure, subset)
        estimate, influence, counted = linearise(tally, fit.matrix @ pools, measure, subset)
        estimate = np.where((information.identified & fit.identified) @ pools > 0, estimate, np.nan)
        return estimate, fit.corrected(np.nan_to_num(influence), pools), counted

    def _estimate(self, measure: Measure, subset: str) -> Rates:
        rates, information = super()._estimate(measure, subset), self._information(measure, subset)
        pools = with_rest(np.eye(self.rest), self.reference)
        # Near 0 or 1 the likelihood's curvature claims more than the names can tell.
        most = np.where(pools[information.largest] > 0, np.inf, 2 * information.worth @ pools)
        return replace(rates, size=np.minimum(rates.size, most))

    def _information(self, measure: Measure, subset: str) -> Information:
        """What the names tell among the rows that the measure counts, such as true positives."""
        return self.prior.information(self.tally.scaled(measure.terms(self.tally, subset)[1] > 0))


class _Likelihood:
    """The data of one fit. Arrays are groups × cells, so that sums over groups are fast."""

    def __init__(self, prior: Prior, design: np.ndarray, weight: np.ndarray) -> None:
        self.probabilities = np.ascontiguousarray(prior.probabilities.T)
        self.shares = np.ascontiguousarray(prior.shares.T)
        self.design, self.weight = design, weight

    def maximise(self) -> "_Iterate | None":
        """Newton's method. EM finds the same point, but crawls where names say little."""
        state = _Iterate(self, np.zeros((len(self.shares), self.design.shape[1])))
        for _ in range(MOST_STEPS):
            values, vectors = np.linalg.eigh(state.information)
            # Far from the maximum the likelihood may curve upward; the step must still climb.
            step = vectors @ (vectors.T @ state.score / np.maximum(abs(values), PRIOR_SPREAD**-2))
            if step @ state.score < 1e-9:
                return state
            step = step.reshape(state.slopes.shape) / max(1, abs(step).max() / _LONGEST_STEP)
            least = state.log_posterior - 1e-7
            while (moved := _Iterate(self, state.slopes + step)).log_posterior < least:
                step /= 2
            state = moved
        return None


class _Iterate:
    """The model at some slopes, groups × columns of the design."""

    def __init__(self, model: _Likelihood, slopes: np.ndarray) -> None:
        self.model, self.slopes = model, slopes
        odds = slopes @ model.design.T
        odds = np.exp(np.maximum(odds - odds.max(axis=0), -200))
        # P(group | name, x) and P(group | x)
        self.matrix, named = _normalised(model.probabilities * odds)
        self.without_names, total = _normalised(model.shares * odds)
        penalty = np.sum((slopes / PRIOR_SPREAD) ** 2) / 2
        self.log_posterior = model.weight @ np.log(named / total) - penalty

    @cached_property
    def residuals(self) -> np.ndarray:
        return (self.matrix - self.without_names) * (self.model.weight > 0)

    @cached_property
    def score(self) -> np.ndarray:
        gradient = (self.residuals * self.model.weight) @ self.model.design
        return (gradient - self.slopes / PRIOR_SPREAD**2).ravel()

    @cached_property
    def information(self) -> np.ndarray:
        """What known groups would tell, less what not knowing them loses (Louis 1982)."""
        design, (groups, width) = self.model.design, self.slopes.shape
        blocks = np.zeros((groups, width, groups, width))
        for a, b in combinations_with_replacement(range(groups), 2):
            spread = self.matrix[a] * self.matrix[b] - self.without_names[a] * self.without_names[b]
            if a == b:
                spread -= self.residuals[a]
            blocks[a, :, b] = blocks[b, :, a] = (design.T * (spread * self.model.weight)) @ design
        size = groups * width
        return blocks.reshape(size, size) + np.eye(size) / PRIOR_SPREAD**2


def _normalised(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals = np.maximum(weights.sum(axis=0), _TINY)
    return weights / totals, totals


def _relative_weight(tally: Tally, probabilities: np.ndarray) -> np.ndarray:
    """Weights that add up to Kish's number of rows. A cell without probabilities has none."""
    given = probabilities.any(axis=1)
    weight = tally.weight * given
    return weight * weight.sum() / max(tally.weight_squared @ given, _TINY)


def _outcome_columns(tally: Tally, used: np.ndarray) -> list[np.ndarray]:
    """The outcomes' terms: a flag for each decision × truth, and a linear spline of the score."""
    kinds = np.zeros(len(used))
    for values in (tally.decision, tally.truth):
        if values is not None:
            kinds = 3 * kinds + np.nan_to_num(values, nan=2)
    columns = [kinds == kind for kind in np.unique(kinds[used])[1:]]
    if tally.score is not None and (scored := used & ~np.isnan(tally.score)).any():
        knots = np.unique(np.quantile(tally.score[scored], [0.001, 0.25, 0.5, 0.75, 0.999]))
        score = np.where(scored, tally.score, np.median(knots))
        columns += [~scored, *(np.clip(score, low, high) for low, high in pairwise(knots))]
    return columns


def _standardised(columns: list[np.ndarray], weight: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """An intercept, and each column that varies as its distance from what is usual in the area."""
    varied = [column for column in columns if np.ptp(column[weight > 0].astype(float)) > 0]
    design = np.array(varied, float).reshape(len(varied), len(weight)).T
    design -= weight @ design / weight.sum()
    design /= np.sqrt(weight @ design**2 / weight.sum())
    if np.ptp(areas):
        # A row is left out of its own area's mean, which would otherwise absorb its outcome.
        weighted = np.column_stack([weight, design * weight[:, None]])
        neighbours = _area_sums(areas, weighted) - weighted
        design -= neighbours[:, 1:] / (neighbours[:, :1] + POOLED_ROWS)
    return np.asfortranarray(np.column_stack([np.ones(len(weight)), design]))


def _area_sums(areas: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each cell, the sums of `values` over its area."""
    return np.column_stack([np.bincount(areas, column)[areas] for column in values.T])
