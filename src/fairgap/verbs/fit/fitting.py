"""From labelled rows to a fitted rule and its report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.learning import describe_features, training_rows, unit_weights
from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import InputError
from fairgap.core.findings import Finding
from fairgap.core.provenance import Provenance
from fairgap.learn.choices import CALIBRATION
from fairgap.learn.constraints import Frontier, Goal, RuleChecker
from fairgap.learn.features import Features, Schema
from fairgap.learn.joint import JointRule, fit_joint
from fairgap.learn.learners import fit_model
from fairgap.learn.predictor import DecisionRule, Predictor
from fairgap.learn.published import Procedure, fit_published
from fairgap.learn.scorecard import fit_scorecard
from fairgap.learn.substitution import as_given, typical_values, usual_values
from fairgap.learn.training import HeldOutCases
from fairgap.table.columns.blanks import DEFAULT_MARKERS
from fairgap.table.columns.computing import needed_for
from fairgap.table.columns.numbers import band_middles
from fairgap.table.groups import Sensitive
from fairgap.table.outcomes import Outcome
from fairgap.verbs.fit import findings
from fairgap.verbs.fit.evaluation import Evaluation
from fairgap.verbs.fit.options import DEFAULT_BOUND, FitOptions
from fairgap.verbs.fit.page import describe
from fairgap.verbs.fit.result import FitResult
from fairgap.verbs.fit.summary import with_summary

# With more columns than this, a scorecard that is only for comparison would slow a fit.
_MOST_COMPARED_COLUMNS = 1_000


@dataclass(frozen=True)
class Examples:
    """Training rows, all with an outcome and a positive weight, and how to learn from them."""

    rows: HeldRows
    options: FitOptions
    outcome: Outcome
    # The two labels to predict, sorted, and the place of the favourable one.
    classes: np.ndarray
    favorable: int
    notes: tuple[Finding, ...] = ()
    # The features in the user's own form, for a pipeline or for the model that gave the score.
    given: Any = None
    scorer: Callable[[Any], np.ndarray] | None = None

    @cached_property
    def directions(self) -> dict[str, int]:
        """The features in which the decision must be monotone."""
        rows, directions = self.rows, dict[str, int]()
        for names, sign in ((self.options.increasing, 1), (self.options.decreasing, -1)):
            for name in rows.table.find_all(names):
                if name not in rows.roles.features:
                    raise InputError(f"{name!r} is no feature, so it cannot have a direction.")
                if rows.types[name].kind == "label":
                    raise InputError(
                        f"{name!r} holds labels, which have no order. --increasing and "
                        "--decreasing take numbers, dates and bands."
                    )
                if directions.setdefault(name, sign) != sign:
                    raise InputError(f"{name!r} is in both --increasing and --decreasing.")
        return directions

    @cached_property
    def typed(self) -> pl.DataFrame:
        """The features as floats or text, and then any score."""
        rows, score = self.rows, self.rows.roles.score
        columns = [
            band_middles(values)
            if values.name in self.directions and values.dtype == pl.String
            else values
            for values in rows.features
        ]
        if score:
            scores = pl.Series(score, rows.table.amounts(rows.stored[score]), nan_to_null=True)
            if scores.drop_nulls().n_unique() < 2:
                raise InputError(f"The score {score!r} does not vary, so it cannot rank people.")
            columns.append(scores)
        return pl.DataFrame(columns)

    @cached_property
    def schema(self) -> Schema:
        table, sensitive = self.rows.table, []
        if self.options.paper.group_input == "true":
            for named, groups in zip(self.rows.roles.sensitive, self.rows.groups, strict=True):
                is_range = f"outside {named.reference}" in groups.names
                sensitive.append(Sensitive(named.column, named.reference if is_range else None))
        others = [name for name in table.columns if name not in self.typed.columns]
        computed = needed_for([*self.typed.columns, *(named.column for named in sensitive)], table)
        reads_others = table.rules or sensitive or computed
        markers = {name: table.blanks.markers(name) for name in others if reads_others}
        features, score = describe_features(self.rows, self.typed), self.rows.roles.score
        return Schema(
            features,
            score,
            needs_score=score is not None and not features[-1].blank_share,
            rules=table.rules,
            whole_ages=table.whole_ages,
            computed=computed,
            sensitive=tuple(sensitive),
            markers={name: listed for name, listed in markers.items() if listed != DEFAULT_MARKERS},
        )

    @cached_property
    def features(self) -> Features:
        schema = self.schema
        # The user's score has a direction too, which its calibration finds.
        named = self.directions | ({schema.score: 1} if schema.score else {})
        directions = {schema.names.index(name): sign for name, sign in named.items()}
        return Features(schema.encode(self.typed), schema.widths, self.given, directions)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.rows.coded("target").astype(int)

    @cached_property
    def weight(self) -> np.ndarray:
        return unit_weights(self.rows)

    @property
    def goal(self) -> Goal:
        options, promise = self.options, self.options.promise
        bound = DEFAULT_BOUND if promise.bound is None else promise.bound
        return Goal(
            promise.constraint,
            bound if promise.ratio is None else round(1 - promise.ratio, 12),
            promise.confidence,
            "difference" if promise.ratio is None else "ratio",
            options.rate,
            options.cost_ratio if options.rate is None else 1,
            promise.odds,
        )

    def checker(self, seed: int) -> RuleChecker:
        fewest = self.options.promise.min_group
        has_groups = self.options.paper.group_input == "true"
        training = training_rows(self.rows, self.typed, self.features, seed, fewest)
        if not has_groups and not self.rows.roles.features:
            raise InputError(
                "A score alone cannot close a gap. Add features from which to infer the group or, "
                "where the law allows the true group at prediction, pass --group-input true."
            )
        return RuleChecker(HeldOutCases.of(training, has_groups), self.goal)

    def predictor(
        self, rule: DecisionRule, favoured: np.ndarray, groups: tuple[str, ...]
    ) -> Predictor:
        """`favoured` marks the rows from which the typical values come."""
        favoured = favoured if favoured.any() else self.truth > 0
        typical = typical_values(self.features, self.weight * favoured)
        # A reason states a date as a day.
        is_date = [feature.type.kind == "date" for feature in self.schema.features]
        typical = np.where(is_date, np.floor(typical), typical)
        schema = replace(self.schema, typical=tuple(typical.tolist()))
        goal, given = self.goal, None
        if schema.score and (goal.rate is not None or goal.cost_ratio != 1):
            benefit = 2 * rule.apply(self.features, None)[0] - 1
            cut = goal.offset(benefit, self.weight / self.weight.sum(), goal.rate)
            schema = replace(schema, plain_cut=float(cut))
        if self.given is not None:
            names = schema.names[:-1] if self.scorer else schema.names
            given = as_given(self.features, usual_values(schema, rule), names)
        return Predictor(schema, rule, self.classes, self.favorable, groups, self.scorer, given)


def fit_unconstrained(examples: Examples, learner: Any, seed: int) -> Predictor:
    features, weight, goal = examples.features, examples.weight, examples.goal
    learner = CALIBRATION if examples.schema.score else learner
    rule = JointRule(fit_model(learner, features, examples.truth, 2, weight, seed))
    scores = rule.apply(features, None)[1]
    offset = goal.offset(scores, weight / weight.sum(), goal.rate)
    return examples.predictor(replace(rule, offset=offset), scores > offset, ())


def fit_fair(
    examples: Examples, learner: Any, group_learner: Any, seed: int
) -> tuple[Predictor, FitResult]:
    rows, options, schema = examples.rows, examples.options, examples.schema
    checker, learner = examples.checker(seed), CALIBRATION if schema.score else learner
    frontiers = _fit_rules(checker, options, learner, group_learner)
    frontier, groups = frontiers[options.paper.group_input], checker.training.groups
    favoured = frontier.checks[frontier.chosen].scores[checker.cases.actual] > 0
    predictor = examples.predictor(frontier.rule, favoured, groups.names)
    evaluation = Evaluation(frontier, checker, predictor, options, examples.outcome, frontiers)
    provenance = Provenance.of_options("fit", rows.table.name, rows.table.paths, options)
    learners = {"estimator": learner, "group_estimator": group_learner}
    foreign = {key: type(v).__name__ for key, v in learners.items() if not isinstance(v, str)}
    result = FitResult(
        _describe=describe,
        target=examples.outcome.column,
        favorable=examples.outcome.favorable,
        harm=examples.outcome.unfavorable if examples.outcome.is_harm else (),
        attribute=groups.attribute,
        reference=groups.names[groups.reference],
        omitted_groups=evaluation.omitted_groups,
        rows=len(examples.truth),
        set_aside_rows=rows.set_aside,
        features=rows.roles.features,
        score=schema.score,
        increasing=tuple(name for name, sign in examples.directions.items() if sign > 0),
        decreasing=tuple(name for name, sign in examples.directions.items() if sign < 0),
        method=options.paper.method,
        group_input=options.paper.group_input,
        constraint=options.promise.constraint,
        confidence=options.promise.confidence,
        odds=options.promise.odds,
        rate=options.rate,
        cost_ratio=checker.goal.cost_ratio,
        column_types=rows.column_types,
        findings=(
            *findings.about_rule(evaluation),
            *findings.about_groups(evaluation),
            *rows.notes(),
            *examples.notes,
            *findings.about_features(schema, examples.typed, learner),
        ),
        provenance=replace(provenance, settings={**provenance.settings, **foreign}),
        **evaluation.limits(),
        **evaluation.frames(),
    )
    return predictor, with_summary(result, evaluation.conclusions["fair"])


def _fit_rules(
    checker: RuleChecker, options: FitOptions, learner: Any, group_learner: Any
) -> dict[str, Frontier]:
    """By `group_input`: the rule asked for and, for `joint`, the one to compare it with."""
    paper = options.paper
    if paper.method != "joint":
        procedure = Procedure(paper.method, learner, paper.group_input, paper.tuning, paper.penalty)
        return {paper.group_input: fit_published(checker, procedure, group_learner)}
    if paper.is_scorecard:
        # The default rule serves only the report, which also says what the features reveal.
        scorecard = fit_scorecard(checker, learner)
        default = fit_joint(checker, "boosting", group_learner)
        scorecard = replace(
            scorecard,
            group_chances=default.group_chances,
            group_chances_deployed=default.group_chances_deployed,
        )
        return {"imputed": default, "unused": scorecard}
    frontiers = {paper.group_input: fit_joint(checker, learner, group_learner)}
    is_narrow = sum(w or 1 for w in checker.training.features.widths) <= _MOST_COMPARED_COLUMNS
    is_inferred = paper.group_input == "imputed" and learner != CALIBRATION
    if is_inferred and is_narrow and options.allows_scorecard:
        frontiers["unused"] = fit_scorecard(checker, "logistic")
    return frontiers
