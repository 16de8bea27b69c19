"""One measure in one slice: each group's rate and its gap, and the records that they become.

>>> from fairgap.measures.definitions import MEASURES
>>> from fairgap.measures.membership import Membership
>>> from fairgap.measures.tally import Tally
>>> tally = Tally.of_rows(decision=np.array([1, 1, 1, 0]))
>>> sex = Membership.of_codes("sex", ("M", "F"), 0, tally, np.array([0, 0, 1, 1]))
>>> comparison = sex.compare(MEASURES["selection_rate"].of("hired"))
>>> gap = comparison.gap("F")
>>> gap.estimate, gap.is_adverse, gap.side
(-0.5, True, 0)
>>> gap_frame([comparison]).select("group", "outcome", "contrast", "estimate").row(0)
('F', 'hired', 'difference', -0.5)
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.core.records import Stack, booleans, counts, figures, texts
from fairgap.measures.intervals import (
    Estimates,
    critical_value,
    difference,
    pair_of,
    rate_intervals,
    ratio,
)
from fairgap.measures.measure import Measure
from fairgap.measures.rates import Rates
from fairgap.measures.tally import BLANKS
from fairgap.table.groups import REST, group_title

COMPARISONS = (
    texts("attribute", "group", "reference", "outcome", "measure", "contrast", "method")
    | booleans("adjusted")
    | texts("by", "slice")
    | figures("estimate", "se", "low", "high")
    | counts("n", "reference_n")
    | figures("rate", "reference_rate")
)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every array has an entry for each of `labels`, which may end with the rest."""

    attribute: str
    measure: Measure
    method: str
    labels: Sequence[str]
    reference: int
    # The groups' rates; or, from a regression, their gaps by contrast.
    source: Rates | Mapping[str, Estimates]
    confidence: float = 0.95
    _: KW_ONLY
    by: str | None = None
    slice: str | None = None
    adjusted: bool = False
    # Further columns of its records, such as the treatment or the model.
    keys: Mapping[str, object] = field(default_factory=dict)
    # Groups with no row in the slice get no record. Those set aside get one, but are not tested.
    absent: frozenset[int] = frozenset()
    set_aside: frozenset[str] = frozenset()
    # Of an adjusted robust gap: the shift among unknown rows that closes it, or inf if none does.
    odds_to_reverse: np.ndarray | None = None
    # Of an adjusted gap: the groups' own rates and sizes.
    raw: Rates | None = None
    # Of a raw robust gap: each difference less the known one, at a given confidence.
    change_from_known: Callable[[float], Estimates] | None = None
    # Given named clusters: each one's influence on a group's rate or, if adjusted, on its gap.
    influence: Callable[[int], pl.DataFrame | None] | None = None
    # Whether the user chose the reference, and the words for groups that need some.
    reference_named: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)

    @property
    def rates(self) -> Rates:
        if isinstance(self.source, Rates):
            return self.source
        blank = np.full(len(self.labels), np.nan)
        return Rates(blank, np.outer(blank, blank), blank, blank, blank, blank, False)

    @property
    def sizes(self) -> np.ndarray:
        """How many rows each group's figure counts."""
        return (self.raw or self.rates).rows

    @property
    def rests_on(self) -> np.ndarray:
        return (self.raw or self.rates).rests_on

    def title(self, group: int) -> str:
        name = self.labels[group]
        return self.titles.get(name) or group_title(self.attribute, name)

    def at_confidence(self, confidence: float) -> "Comparison":
        """With intervals at another level. A regression's difference is stretched to it."""
        if isinstance(self.source, Rates):
            return self if confidence == self.confidence else replace(self, confidence=confidence)
        gap = self.source["difference"]
        stretch = critical_value(confidence) / critical_value(self.confidence)
        low, high = (gap.estimate + stretch * (end - gap.estimate) for end in (gap.low, gap.high))
        source = {"difference": replace(gap, low=low, high=high)}
        return replace(self, source=source, confidence=confidence)

    @cached_property
    def levels(self) -> Estimates:
        """Each group's rate with its interval."""
        return rate_intervals(self.rates, self.confidence)

    @cached_property
    def contrasts(self) -> Mapping[str, Estimates]:
        """Each group's difference from the reference, and its ratio to it."""
        if not isinstance(self.source, Rates):
            return self.source
        return {"difference": difference(*self._sides), "ratio": ratio(*self._sides)}

    @cached_property
    def _sides(self) -> tuple[Estimates, Estimates, np.ndarray, Any]:
        return pair_of(self.rates, self.levels, np.arange(len(self.labels)), self.reference)

    @property
    def compared(self) -> list[int]:
        """The groups that get a gap record."""
        left_out = {self.reference, *self.absent}
        return [at for at in range(len(self.labels)) if at not in left_out]

    @cached_property
    def tested(self) -> list[int]:
        """The named groups that are not set aside and whose difference is defined."""
        defined = ~np.isnan(self.contrasts["difference"].estimate)
        left_out = {REST, *self.set_aside}
        return [at for at in self.compared if defined[at] and self.labels[at] not in left_out]

    def gap(self, group: int | str, contrast: str = "difference") -> "Gap":
        at = self.labels.index(group) if isinstance(group, str) else group
        figures = vars(self.contrasts[contrast].take(at)).values()
        return Gap(self, at, contrast, *map(float, figures))

    def gap_keys(self, group: int, contrast: str = "difference") -> dict[str, Any]:
        """What tells one gap's record from the others."""
        pair = {"group": self.labels[group], "reference": self.labels[self.reference]}
        return _keys(self) | pair | {"contrast": contrast}

    def gaps(self) -> "list[Gap]":
        """The differences of the `tested` groups."""
        return [self.gap(at) for at in self.tested]

    @cached_property
    def reasons(self) -> list[str | None]:
        """Why each undefined rate is undefined."""
        defined = ~np.isnan(self.rates.estimate) | self.adjusted
        return [None if defined[at] else self._reason(at) for at in range(len(self.labels))]

    def gap_reason(self, group: int, reference: int) -> str:
        """Why a gap between two groups is undefined, given that it is."""
        if reason := self.reasons[group] or self.reasons[reference]:
            return reason
        if self.adjusted:
            return f"the regression cannot single out {self.labels[group]}"
        if self.rates.estimate[reference] == 0:
            return f"the {self.measure.label} of {self.labels[reference]} is 0"
        return f"a {self.measure.label} is negative"

    def _reason(self, at: int) -> str:
        label, counted = self.labels[at], self.measure.counted
        among = f" where {self.by} is {self.slice}" if self.by else ""
        if self.by == BLANKS:
            among = f" among the {self.slice} rows"
        if self.rates.fewer_stayed_than(1)[at]:
            return f"all of {label}{among} who were still in the running left before the last stage"
        if self.measure.is_per_head:
            return f"{label} has no population{among}"
        if self.method == "proxy_linear" and self.measure.estimator:
            return f"a regression on the probabilities gives no {self.measure.label}"
        if self.method.startswith("proxy_") and self.rates.weight[at] > 0:
            return f"the probabilities vary too little to single out {label}{among}"
        if self.rates.rows[at] > 0 and self.rates.weight[at] <= 0:
            return f"the {counted} of {label}{among} have no weight"
        return f"{label} has no {counted}{among}"


@dataclass(frozen=True)
class Gap:
    """One group against the reference, in plain numbers. NaN is undefined."""

    comparison: Comparison
    at: int
    contrast: str
    estimate: float
    se: float
    low: float
    high: float

    @property
    def group(self) -> str:
        return self.comparison.labels[self.at]

    @property
    def reference(self) -> str:
        return self.comparison.labels[self.comparison.reference]

    @property
    def title(self) -> str:
        """The group as a sentence names it."""
        return self.comparison.title(self.at)

    @property
    def reference_title(self) -> str:
        return self.comparison.title(self.comparison.reference)

    @property
    def rows(self) -> float:
        return float(self.comparison.sizes[self.at])

    @property
    def side(self) -> int:
        """1 or -1 if a difference's whole interval lies above or below zero, and otherwise 0."""
        return 1 if self.low > 0 else -1 if self.high < 0 else 0

    def from_other_side(self) -> "Gap":
        """This difference, as the reference against the group."""
        comparison = replace(self.comparison, reference=self.at)
        figures = -self.estimate, self.se, -self.high, -self.low
        return Gap(comparison, self.comparison.reference, self.contrast, *figures)

    @property
    def rate(self) -> float:
        return float(self.comparison.rates.estimate[self.at])

    @property
    def reference_rate(self) -> float:
        return float(self.comparison.rates.estimate[self.comparison.reference])

    @property
    def is_adverse(self) -> bool:
        """Whether the group, and not the reference, is on the measure's bad side, if it has one."""
        if not self.comparison.measure.has_direction:
            return False
        above = self.estimate - (1 if self.contrast == "ratio" else 0)
        return above < 0 if self.comparison.measure.higher_is_better else above > 0

    def contradicts(self, other: "Gap") -> bool:
        """Whether each of two estimates of one gap lies outside the other's interval."""
        return not (
            self.low <= other.estimate <= self.high or other.low <= self.estimate <= other.high
        )

    @property
    def facts(self) -> dict[str, Any]:
        """Its record in `comparisons`, with the two rates: the facts of a finding about it."""
        record = self.comparison.gap_keys(self.at, self.contrast)
        names = ("estimate", "se", "low", "high", "rate", "reference_rate")
        return record | {name: getattr(self, name) for name in names}


def contrasted(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """With their `contrasts` found all at once: on a few groups, NumPy's time goes on starting."""
    comparisons = list(comparisons)
    waiting = [c for c in comparisons if isinstance(c.source, Rates) and "contrasts" not in vars(c)]
    if len(waiting) < 2:
        return comparisons
    groups, references, covariances, discords = zip(*(c._sides for c in waiting), strict=True)
    sides = (
        Estimates.joined(groups),
        Estimates.joined(references),
        np.concatenate(covariances),
        np.concatenate(
            [np.zeros(len(c.labels)) + d for c, d in zip(waiting, discords, strict=True)]
        ),
    )
    whole, start = {"difference": difference(*sides), "ratio": ratio(*sides)}, 0
    for comparison in waiting:
        own = np.arange(start, start := start + len(comparison.labels))
        vars(comparison)["contrasts"] = {name: gaps.take(own) for name, gaps in whole.items()}
    return comparisons


def rate_frame(comparisons: Iterable[Comparison], schema: Mapping[str, Any]) -> pl.DataFrame:
    """A record for each group's rate.

    `schema` picks from attribute, group, outcome, measure, method, by, slice, subset, n, estimate,
    se, low, high, reason and the comparisons' `keys`.
    """
    table = Stack(schema)
    for comparison in comparisons:
        labels = list(comparison.labels)
        columns = {"group": labels, "n": _counts(comparison), "reason": comparison.reasons}
        table.add(len(labels), **(columns | vars(comparison.levels) | _keys(comparison)))
    return table.frame()


def gap_frame(
    comparisons: Iterable[Comparison],
    schema: Mapping[str, Any] = COMPARISONS,
    contrasts: Sequence[str] | None = None,
) -> pl.DataFrame:
    """A record for each contrast and compared group: by default, a result's `comparisons`.

    `schema` picks from the columns of `COMPARISONS`, subset, reason and the comparisons' `keys`.
    """
    table = Stack(schema)
    for comparison in contrasted(comparisons):
        groups, reference = comparison.compared, comparison.reference
        sizes, rates = _counts(comparison), comparison.rates.estimate
        columns = {
            "group": [comparison.labels[at] for at in groups],
            "reference": comparison.labels[reference],
            "n": sizes[groups],
            "reference_n": sizes[reference],
            "rate": rates[groups],
            "reference_rate": rates[reference],
        }
        for contrast in contrasts or comparison.contrasts:
            gaps = comparison.contrasts[contrast].take(groups)
            columns["contrast"] = contrast
            columns["reason"] = [
                comparison.gap_reason(at, reference) if is_undefined else None
                for at, is_undefined in zip(groups, np.isnan(gaps.estimate), strict=True)
            ]
            table.add(len(groups), **(columns | vars(gaps) | _keys(comparison)))
    return table.frame()


def _keys(comparison: Comparison) -> dict[str, Any]:
    return {
        "attribute": comparison.attribute,
        "outcome": comparison.measure.outcome,
        "measure": comparison.measure.name,
        "method": comparison.method,
        "adjusted": comparison.adjusted,
        "by": comparison.by,
        "slice": comparison.slice,
        "subset": comparison.slice if comparison.by == BLANKS else "all",
        **comparison.keys,
    }


def _counts(comparison: Comparison) -> np.ndarray:
    return np.rint(np.fmax(comparison.sizes, 0)).astype(int)
