"""A fit's held-out decisions as the figures that it reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.conclusion import Conclusion, conclude, conclusion_frame
from fairgap.core.records import tidy
from fairgap.learn.constraints import Check, Frontier, RuleChecker, rounded_up
from fairgap.learn.predictor import Predictor
from fairgap.learn.published import paper_measures
from fairgap.learn.reasons import importances
from fairgap.measures.comparison import Comparison, gap_frame, rate_frame
from fairgap.measures.definitions import MEASURES
from fairgap.measures.intervals import contrast_intervals
from fairgap.measures.membership import Membership
from fairgap.measures.multiplicity import bonferroni
from fairgap.measures.performance import accuracy_interval, matthews_interval
from fairgap.measures.tally import Tally
from fairgap.table.groups import REST
from fairgap.table.outcomes import Outcome
from fairgap.verbs.fit.options import FitOptions
from fairgap.verbs.fit.result import INTERVAL_LEVEL, LIMITS, MODELS, FitResult

_REPORTED = ("selection_rate", "true_positive_rate", "false_positive_rate", "error_rate")
Record = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    frontier: Frontier
    checker: RuleChecker
    predictor: Predictor
    options: FitOptions
    outcome: Outcome
    # By `group_input`: this frontier, and any other that was fitted to compare with it.
    frontiers: dict[str, Frontier]

    @property
    def checks(self) -> dict[str, Check]:
        tried = self.frontier.checks
        return dict(zip(MODELS, (tried[0], tried[self.frontier.chosen]), strict=True))

    @property
    def supported(self) -> bool:
        return self.checks["fair"].bound <= self.checker.goal.bound

    @property
    def omitted_groups(self) -> tuple[str, ...]:
        training = self.checker.training
        return tuple(np.delete(training.groups.names, training.bounded).tolist())

    def limits(self) -> dict[str, Any]:
        """The bound or ratio that was asked for, the one held, and the tightest within reach."""
        asked, penalties = self.checker.goal.bound, self.frontier.penalties
        held = asked if self.supported else rounded_up(self.checks["fair"].bound)
        bounds = asked, held, min(rounded_up(self.frontier.smallest_bound), held)
        limits: dict[str, Any] = dict(zip(LIMITS["bound"], bounds, strict=True))
        if self.checker.goal.contrast == "ratio":
            ratios = (round(1 - bound, 12) for bound in bounds)
            limits = dict.fromkeys(limits) | dict(zip(LIMITS["ratio"], ratios, strict=True))
        penalty = penalties[self.frontier.chosen] if penalties else None
        return limits | {"supported": self.supported, "penalty": penalty}

    @property
    def reported_measure(self) -> str:
        return "adverse_rate" if self.outcome.is_harm else "selection_rate"

    @cached_property
    def comparisons(self) -> dict[tuple[str, str], Comparison]:
        """By model and measure, allowing for unknown groups where they could be estimated."""
        return self._compare(self.checker.cases.robust)

    @cached_property
    def conclusions(self) -> dict[str, list[Conclusion]]:
        """By model, the fair one first. For a harm, the share favoured would only mirror them."""
        mirrored = {"selection_rate"} - {self.reported_measure}
        asked = [each for each in self._by_every_method if each.measure.name not in mirrored]
        return {
            model: conclude(each for each in asked if each.keys["model"] == model)
            for model in reversed(MODELS)
        }

    @cached_property
    def gaps(self) -> dict[tuple[str, str], Record]:
        """The largest gap in a harm is that in the share favoured, and is not given twice."""
        return {
            key: self._largest_gap(comparison)
            for key, comparison in self.comparisons.items()
            if comparison.measure.name != "adverse_rate"
        }

    def frames(self) -> dict[str, Any]:
        schemas, comparisons = FitResult.SCHEMAS, self.comparisons.values()
        # Unlike other verbs, a fit does not round its estimated counts of rows.
        counted = [
            replace(comparison, keys={**comparison.keys, "n": comparison.rates.rows.tolist()})
            for comparison in comparisons
        ]
        named = pl.col("group") != REST
        return {
            "performance": tidy(self._performance(), schemas["performance"]),
            "gaps": tidy(self.gaps.values(), schemas["gaps"]),
            "rates": rate_frame(counted, schemas["rates"]).filter(named),
            "disparities": gap_frame(counted, schemas["disparities"], ["difference"]).filter(named),
            "comparisons": gap_frame(self._by_every_method, schemas["comparisons"]),
            "conclusions": conclusion_frame(
                chain(*self.conclusions.values()), schemas["conclusions"]
            ),
            "frontier": tidy(self._rules_shown(), schemas["frontier"]),
            "group_inputs": tidy(self._group_inputs(), schemas["group_inputs"]),
            "importance": tidy(self._importance(), schemas["importance"]),
            "group_model": tidy(self._group_model(), schemas["group_model"]),
            "indices": tidy(self._indices(), schemas["indices"]),
        }

    def _compare(self, method: Callable[[Tally], Membership]) -> dict[tuple[str, str], Comparison]:
        bounded = (measure.name for measure in self.checker.measures)
        names = dict.fromkeys([*_REPORTED, *bounded, self.reported_measure])
        groups, comparisons = self.checker.training.groups, {}
        for model, check in self.checks.items():
            people = method(self.checker.tally(check.scores))
            for name in names:
                measure = MEASURES[name].of(self.outcome.column)
                comparisons[model, name] = replace(
                    people.compare(measure, INTERVAL_LEVEL, model=model),
                    reference_named=groups.reference_named,
                    titles=groups.titles,
                )
        return comparisons

    @cached_property
    def _by_every_method(self) -> list[Comparison]:
        cases = self.checker.cases
        known = self._compare(cases.known) if cases.training.estimates else {}
        return [*known.values(), *self.comparisons.values()]

    def _performance(self) -> Iterator[Record]:
        training = self.checker.training
        for model, check in self.checks.items():
            tally = Tally.of_rows(
                decision=check.scores[self.checker.cases.actual] > 0,
                truth=training.truth,
                weight=training.weight,
                cluster=training.cluster,
            )
            for metric, interval in (("accuracy", accuracy_interval), ("mcc", matthews_interval)):
                figures = interval(tally, INTERVAL_LEVEL).take(0)
                yield {"model": model, "metric": metric} | vars(figures)

    def _largest_gap(self, comparison: Comparison) -> Record:
        """The range of the rates, with limits from intervals that hold for all pairs together."""
        first, second, name = self.checker.first, self.checker.second, comparison.measure.name
        is_bounded = any(measure.name == name for measure in self.checker.measures)
        keys = {**comparison.keys, "measure": name, "constrained": is_bounded}
        bounded = self.checker.training.bounded
        rates = comparison.rates.estimate[bounded]
        if np.isnan(rates).any():
            return keys
        level = bonferroni(INTERVAL_LEVEL, len(first))
        gaps = contrast_intervals(comparison.rates, "difference", first, second, level)
        order = bounded[np.argsort(rates, kind="stable")]
        return keys | {
            "highest": comparison.labels[order[-1]],
            "lowest": comparison.labels[order[0]],
            "estimate": np.ptp(rates),
            "low": max(gaps.low.max(), -gaps.high.min(), 0.0),
            "high": max(gaps.high.max(), -gaps.low.min()),
        }

    def _rules_shown(self) -> Iterator[Record]:
        """The unconstrained rule, the chosen one, and each that is fairer than all before it."""
        checks, chosen = self.frontier.checks, self.frontier.chosen
        shown, tightest = [], checks[0].bound
        for rule in sorted(range(1, len(checks)), key=lambda rule: -checks[rule].utility):
            if rule == chosen or self.frontier.smallest_bound <= checks[rule].bound < tightest:
                shown.append(rule)
                tightest = min(tightest, checks[rule].bound)
        is_ratio, penalties = self.checker.goal.contrast == "ratio", self.frontier.penalties
        for rule in [0, *sorted(shown, key=lambda rule: -checks[rule].bound)]:
            yield {
                "bound": None if is_ratio else checks[rule].bound,
                "ratio": 1 - checks[rule].bound if is_ratio else None,
                "gap": abs(self.checker.differences(checks[rule].rates)).max(),
                "rate": checks[rule].selected,
                "accuracy": checks[rule].accuracy,
                "mcc": checks[rule].mcc,
                "penalty": penalties[rule] if penalties else None,
                "chosen": rule == chosen,
            }

    def _group_inputs(self) -> Iterator[Record]:
        if len(self.frontiers) < 2:
            return
        for group_input, frontier in self.frontiers.items():
            evaluation = replace(self, frontier=frontier)
            free, fair = evaluation.checks.values()
            yield evaluation.limits() | {
                "group_input": group_input,
                "chosen": frontier is self.frontier,
                "rate": frontier.rate,
                "accuracy": fair.accuracy,
                "unconstrained_accuracy": free.accuracy,
            }

    def _importance(self) -> list[Record]:
        predictor, training = self.predictor, self.checker.training
        true_groups = training.groups.codes if predictor.rule.true_groups else None
        sizes = importances(predictor, training.features, true_groups, training.weight)
        names = predictor.schema.names[:-1] if predictor.scorer else predictor.schema.names
        return [
            {
                "feature": names[feature],
                "overall": sizes[feature, 0],
                "correction": sizes[feature, 1],
            }
            for feature in np.argsort(-sizes[: len(names), 0], kind="stable")
        ]

    def _group_model(self) -> Iterator[Record]:
        """How often the likeliest group is the true one, as in Table 6 of Kim et al."""
        if self.options.paper.group_input == "unused":
            return
        codes, weight = self.checker.training.groups.codes, self.checker.training.weight
        known = codes >= 0
        guesses = {
            "training": self.frontier.group_chances_deployed.argmax(axis=1),
            "held_out": self.frontier.group_chances.argmax(axis=1),
            "baseline": np.bincount(codes[known], weight[known]).argmax(),
        }
        for rows, guess in guesses.items():
            accuracy = np.average((guess == codes)[known], weights=weight[known])
            yield {"rows": rows, "accuracy": accuracy}

    def _indices(self) -> Iterator[Record]:
        if self.options.paper.method == "joint":
            return
        for model, check in self.checks.items():
            for index, estimate in paper_measures(self.checker, check.scores).items():
                yield {"model": model, "index": index, "estimate": estimate}
