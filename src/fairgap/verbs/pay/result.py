"""What `pay` returns."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import polars as pl

from fairgap.analysis.explanation.result import SCHEMAS as REGRESSION_SCHEMAS
from fairgap.analysis.explanation.result import RegressionResult
from fairgap.analysis.withholding.withheld import Withheld
from fairgap.core.records import booleans, counts, figures, texts
from fairgap.document.report import Report
from fairgap.verbs.pay.withheld import shown_flags, shown_plan, shown_quartiles, shown_remedy

SCHEMAS = REGRESSION_SCHEMAS | {
    "reported": texts("attribute", "group", "reference", "outcome", "measure", "method")
    | texts("by", "slice")
    | counts("n", "reference_n")
    | figures("rate", "reference_rate", "gap", "low", "high")
    | booleans("flagged"),
    "quartiles": texts("attribute", "group")
    | counts("quartile")
    | figures("share", "low", "high", "robust_share", "unknown_share"),
}


@dataclass(frozen=True)
class GroupRemedy:
    group: str
    cost: float
    raised: int
    gap_before: float
    gap_after: float
    equal_share: float
    closed: bool


@dataclass(frozen=True)
class CategoryGap:
    """A group's clear adjusted gap in one category, which the raises are also to close."""

    slice: str
    group: str
    gap_before: float
    gap_after: float
    equal_share: float
    closed: bool


@dataclass(frozen=True)
class CategoryCost:
    slice: str
    cost: float
    raised: int
    equal_cost: float


@dataclass(frozen=True)
class Remedy:
    """Costs are in the unit of the pay, and gaps in logs: those of the group furthest behind.

    `closed` covers the gaps of `groups` and `category_gaps`, and `limit` is what keeps one open:
    `budget`, `cap` or `expected_pay`. `capped` counts the raises that stop at the cap, and
    `without_peer` the people in those gaps who get nothing because no reference row is comparable.
    `equal_cost` is that of closing each gap by one percentage for all its people, with no cap.
    `underpaid_rows` are paid two studentised residuals below what the controls alone predict. They
    count from 1 below the header.
    """

    cost: float
    raised: int
    gap_before: float
    gap_after: float
    attribute: str
    group: str
    reference: str
    closed: bool
    limit: str | None
    without_peer: int
    cap: float
    capped: int | None
    budget: float | None
    payroll: float
    largest_share: float
    equal_cost: float
    groups: Sequence[GroupRemedy]
    category_gaps: Sequence[CategoryGap]
    categories: Sequence[CategoryCost]
    underpaid_rows: Sequence[int]

    @property
    def cap_in_words(self) -> list[str]:
        """A sentence, if any raise stops at the cap."""
        text = f"The cap of {100 * self.cap:g}% (--cap) holds back {self.capped} of the raises."
        return [text] if self.capped else []


@dataclass(frozen=True)
class StatutoryFigure:
    """`outcome` and `measure` find it in `reported`. With no column for it, it has no outcome."""

    provision: str
    title: str
    outcome: str | None
    measure: str


@dataclass(frozen=True)
class Statute:
    """The groups and the outcomes that a preset's rule compares, and what this run lacks."""

    women: str
    men: str
    pay: str
    bonus: str | None
    figures: Sequence[StatutoryFigure]
    absent: Sequence[str]
    left_out: Sequence[str]

    @property
    def sexes(self) -> tuple[str, str]:
        return self.women, self.men


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PayResult(RegressionResult, Report):
    """Pay gaps, with the frames of `RegressionResult` for the logarithm of pay.

    Attributes
    ----------
    reported
        The gaps in pay and bonuses. `gap` is (reference − group) / reference, so it is
        positive where the group is paid less. For the share who get a bonus it is reference −
        group. `flagged` marks a category's gap of 5% or more in mean pay, either way.
    quartiles
        Each group's `share` of each quarter of the people of known group, from the lowest paid.
        `robust_share` and `unknown_share` are of the quarters of everyone.
    statute
        With a preset, which of these figures its rule asks for, and which are absent.
    remedy
        What the raises cost and achieve, if they were asked for.
    """

    SCHEMAS: ClassVar[Mapping[str, Mapping[str, Any]]] = SCHEMAS

    bonus: str | None
    reported: pl.DataFrame
    quartiles: pl.DataFrame
    statute: Statute | None
    remedy: Remedy | None
    _publish: Callable[["PayResult", bool], str]

    @property
    def pay_outcome(self) -> str:
        """The outcome that is ranked in `quartiles`, and `flagged` in `reported`."""
        return self.statute.pay if self.statute else self.subject.outcome

    def publish(
        self, path: str | os.PathLike[str] | None = None, *, for_workers: bool = False
    ) -> str:
        """The preset's public figures, as a page, also written to `path` if given.

        With `for_workers`, the page has the gaps by category instead, which are not for the public.
        """
        text = self._publish(self, for_workers)
        self._write(text.encode(), path)
        return text

    def _withheld(self, least: int) -> Withheld:
        if not (self.statute and self.bonus and self.statute.bonus not in (None, self.bonus)):
            return Withheld(self, least)
        variable = str(self.statute.bonus)
        sums: dict[str | None, str] = dict.fromkeys([self.statute.pay, variable], self.bonus)
        return Withheld(self, least, made_from=sums, addends=(self.subject.outcome, variable))

    def _without(self, withheld: Withheld) -> Self:
        whole = self
        if self.remedy:
            remedy = shown_remedy(self.remedy, withheld)
            findings = tuple(shown_plan(self.findings, remedy))
            whole = replace(self, remedy=remedy, findings=findings)
        quartiles = shown_quartiles(self.quartiles, withheld)
        shown = replace(Report._without(whole, withheld), quartiles=quartiles)
        return replace(shown, findings=tuple(shown_flags(shown)))
