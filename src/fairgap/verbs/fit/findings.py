"""What a reader should know about a fitted rule, its groups and its features."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from fairgap.analysis.reading.held import HeldRows
from fairgap.core.errors import preview
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.numbers import percent
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.learn.constraints import RuleChecker
from fairgap.learn.features import Schema
from fairgap.learn.learners import MIN_BOOSTING_ROWS
from fairgap.learn.models import ScoreCalibration
from fairgap.table.columns.suspects import blank_codes, stray_words
from fairgap.table.groups import Groups
from fairgap.verbs.fit.evaluation import Evaluation
from fairgap.verbs.fit.result import LIMITS, MODELS, PLAIN_WORDS

_NOTABLE_CHANGE, _NOTABLE_WIDENING = 0.005, 0.02
# A rate is met within this, and a model is constant if it treats fewer than this otherwise.
_ONE_POINT = 0.01
# Fewer rows than this could be told from another group's by luck.
_TELLING_ROWS = 20


def about_rule(evaluation: Evaluation) -> Iterator[Finding]:
    if not evaluation.supported:
        yield _unsupported(evaluation)
    yield from _operating_point(evaluation)
    yield from _lost_skill(evaluation)
    yield from _widened(evaluation)
    yield from _levelling(evaluation)
    yield from _kept_model(evaluation)


def about_groups(evaluation: Evaluation) -> Iterator[Finding]:
    training, odds = evaluation.checker.training, evaluation.checker.goal.odds
    attribute, estimates = training.groups.attribute, training.estimates
    if omitted := list(evaluation.omitted_groups):
        fewest = training.min_group
        text = f"The bound does not cover {preview(omitted)}, with fewer than {fewest:,} rows."
        yield caution("groups_omitted", text, groups=omitted, min_group=fewest)
    if evaluation.options.paper.group_input != "true":
        yield from _inferable(training.groups, evaluation.frontier.group_chances)
    if not (unknown := int((training.groups.codes < 0).sum())):
        return
    opening = f"{attribute!r} is blank in {count(unknown, 'row')}, and all rows train the model."
    if estimates is None:
        text = (
            f"{opening} The table is too small to estimate their groups, so the gaps and the "
            "bound describe the rows whose group is known."
        )
        yield caution("unknown_groups_unmeasured", text, attribute=attribute, rows=unknown)
        return
    if odds is None:
        text = (
            f"{opening} The bound assumes that they are like similar people whose group is known. "
            "An audit's verdict does not, so it may stay undecided unless the fit allows for that."
        )
        yield caution(
            "unknown_groups", text, attribute=attribute, rows=unknown, flags=["--odds", "2"]
        )
    else:
        text = (
            f"{opening} The bound holds even if their odds of being in a group are up to {odds:g} "
            "times those of similar people whose group is known."
        )
        yield note("unknown_groups", text, attribute=attribute, rows=unknown, odds=odds)
    # The audit's note on overlap speaks of a verdict, and a fit has none.
    yield from (finding for finding in estimates.notes if finding.code != "poor_overlap")
    if odds is None and (strangers := int(estimates.below_floor.sum())):
        text = (
            f"Almost no row of known {attribute!r} resembles {strangers:,} of the blank ones. The "
            "gaps extrapolate to them, so the bound may not hold where such rows are common."
        )
        yield caution("poor_overlap", text, attribute=attribute, rows=strangers)


def about_features(schema: Schema, typed: pl.DataFrame, learner: Any) -> Iterator[Finding]:
    if empty := [feature.name for feature in schema.features if feature.blank_share == 1]:
        yield note("empty_features", f"Blank in every row: {preview(empty)}.", columns=empty)
    if unique := [feature.name for feature in schema.features if feature.other_share > 0.5]:
        text = f"Most values of {preview(unique)} are too rare to learn from."
        yield note("rare_levels", text, columns=unique)
    if typed.height < MIN_BOOSTING_ROWS and learner == "boosting":
        text = f"{count(typed.height, 'row')} are too few for boosting, so the model is logistic."
        yield note("too_few_for_boosting", text, rows=typed.height)


def _unsupported(evaluation: Evaluation) -> Finding:
    checker, check, limits = evaluation.checker, evaluation.checks["fair"], evaluation.limits()
    bound, widest = checker.goal.bound, int(check.limits.argmax())
    name = "ratio" if checker.goal.contrast == "ratio" else "bound"
    asked, held, best = (limits[key] for key in LIMITS[name])
    text = f"These data cannot support a {name} of {asked:g}; the best they support is {best:g}"
    text += ". " if held == best else f", and this model holds {held:g}. "
    measure, first, second = checker.describe(widest)
    gap = f"gap between {first!r} and {second!r}"
    facts: dict[str, object] = {"flags": [f"--{name}", f"{best:g}"]}
    margin, paper = float(check.margins[widest]), evaluation.options.paper
    by_chance = (
        RuleChecker(checker.cases, replace(checker.goal, odds=None)).check(check.scores).margins
    )
    if paper.tuning == "training" or paper.penalty is not None:
        cause, facts = "tuning", {}
        text = (
            f"The model's penalty was not chosen for new people. There it holds a {name} of "
            f"{held:g}, not {asked:g}."
        )
    elif not checker.defined[widest]:
        cause, facts = "undefined", {}
        text += f"The {gap} is undefined, because one of them has no row that counts for it."
    elif margin - by_chance[widest] > bound / 2:
        cause = "unknown_groups"
        text += (
            f"People of unknown group could move the {gap} too far. More rows like these would "
            "help little; learning more people's groups would."
        )
    elif evaluation.frontier.chosen == 0 and check.inside(bound).all() and margin < bound:
        cause, facts = "chance", {"flags": [f"--{name}", f"{held:g}"]}
        text = (
            f"These data support a {name} of {held:g}, not {asked:g}. The plain model is kept: "
            f"its {gap} is within the {name}, and only the margin for chance is not. Closing "
            "that would spoil the model. More rows may settle it."
        )
    elif margin > bound / 2:
        cause = "rows"
        text += f"There are too few rows to measure the {gap} that closely."
        if bound > 0:
            needed = len(checker.training.truth) * max(margin / bound / 0.7, 1.25) ** 2
            facts["rows_needed"] = needed = int(float(f"{needed:.2g}"))
            text += f" About {needed:,} would do, or fewer if small groups were merged or left out."
    else:
        cause = "features"
        text += f"No useful rule that was found on these features closes the {gap}."
    if holding := int(np.sum(check.limits <= bound)):
        text += f" The {name} does hold for {holding} of the {len(check.limits)} gaps."
    facts |= {key: value for key, value in limits.items() if name in key}
    facts |= {"cause": cause, "measure": measure, "groups": [first, second], "margin": margin}
    return alert("bound_unsupported", text, gaps=len(check.limits), gaps_holding=holding, **facts)


def _operating_point(evaluation: Evaluation) -> Iterator[Finding]:
    options, selected = evaluation.options, evaluation.frontier.rate
    if options.rate is None or selected is None:
        return
    asked, given = percent(options.rate), percent(selected)
    if evaluation.frontier.is_rate_moved:
        text = (
            f"No rule was found that holds the bound while favouring {asked} of people. The "
            f"nearest that holds it favours {given}, and that is this model."
        )
        yield alert("rate_unreachable", text, asked=options.rate, rate=selected, cause="bound")
    elif abs(selected - options.rate) > _ONE_POINT:
        text = (
            f"So many people share one score that no rule favours {asked} of them. The nearest "
            f"favours {given}, and that is this model."
        )
        yield alert("rate_unreachable", text, asked=options.rate, rate=selected, cause="ties")
    if options.cost_ratio != 1:
        text = "With the share of favourable decisions fixed, the costs of errors change nothing."
        yield note("cost_ratio_unused", text, cost_ratio=options.cost_ratio)


def _lost_skill(evaluation: Evaluation) -> Iterator[Finding]:
    (free, fair), goal = evaluation.checks.values(), evaluation.checker.goal
    blind = evaluation.checker.blind_utility(fair)
    rival = "giving everyone the same answer" if goal.rate is None else "a lottery"
    facts = {"accuracy": fair.accuracy, "unconstrained_accuracy": free.accuracy}
    facts["rate"] = fair.selected
    if goal.rate is None and not _ONE_POINT < fair.selected < 1 - _ONE_POINT:
        claim = f"favours {percent(fair.selected)} of people, so it is hardly better"
        yield alert("no_better_than_constant", f"The fair model {claim} than {rival}.", **facts)
    elif fair.utility <= blind + 1e-9:
        claim = f"is right {percent(fair.accuracy)} of the time, which is no better"
        yield alert("no_better_than_constant", f"The fair model {claim} than {rival}.", **facts)
    elif free.utility - fair.utility > max(fair.utility - blind, _NOTABLE_CHANGE):
        text = (
            f"The bound costs most of the model's advantage over {rival}: it is right "
            f"{percent(fair.accuracy)} of the time, against {percent(free.accuracy)} without it."
        )
        yield caution("costly_bound", text, **facts)


def _widened(evaluation: Evaluation) -> Iterator[Finding]:
    """The gaps outside the bound that have clearly grown."""
    titles = evaluation.checker.training.groups.titles
    for (model, measure), gap in evaluation.gaps.items():
        if model != "fair" or gap["constrained"] or "estimate" not in gap:
            continue
        before, after = evaluation.gaps["unconstrained", measure]["estimate"], gap["estimate"]
        has_grown = gap["low"] > before or (gap["low"] > 0 and after > 2 * before)
        if has_grown and after - before > _NOTABLE_WIDENING:
            reported = evaluation.reported_measure if measure == "selection_rate" else measure
            pair = (titles.get(gap[end], gap[end]) for end in ("lowest", "highest"))
            text = (
                f"Closing one gap widens another. In {PLAIN_WORDS[reported]}, {listed(pair)} are "
                f"now {SHARE.gap(after, '')} apart; the widest gap was {SHARE.gap(before, '')}."
            )
            facts = {"measure": measure, "before": float(before), "after": float(after)}
            yield caution("gap_widened", text, groups=[gap["highest"], gap["lowest"]], **facts)


def _kept_model(evaluation: Evaluation) -> Iterator[Finding]:
    score, options = evaluation.predictor.schema.score, evaluation.options
    calibration = getattr(evaluation.predictor.rule, "risk", None)
    if not isinstance(calibration, ScoreCalibration):
        return
    text = (
        "Your model must never have seen these rows. If it was trained on them, the accuracy is "
        "too high and the bound may not hold."
    )
    yield caution("score_must_be_held_out", text, score=score)
    is_higher = bool(calibration.chances[-1] >= calibration.chances[0])
    text = f"A {'higher' if is_higher else 'lower'} {score!r} goes with the favourable outcome."
    yield note("score_direction", text, score=score, higher_is_better=is_higher)
    if options.increasing or options.decreasing:
        text = "The fair rule keeps the directions that you asked for only if your model does too."
        if evaluation.predictor.scorer:
            text += " It did on a sample of these rows."
        else:
            text += " That cannot be tested on a column of scores."
        yield caution("directions_need_model", text, score=score)


def _levelling(evaluation: Evaluation) -> Iterator[Finding]:
    comparisons, reported = evaluation.comparisons, evaluation.reported_measure
    free, fair = (comparisons[model, "selection_rate"].rates.estimate for model in MODELS)
    change = (fair - free)[:-1]
    if change.min() < -_NOTABLE_CHANGE and change.max() < _NOTABLE_CHANGE:
        loser, groups = int(change.argmin()), evaluation.checker.training.groups
        before, after = (comparisons[model, reported].rates.estimate[loser] for model in MODELS)
        text = (
            "The gap closes by levelling down: no group fares notably better than before, and for "
            f"{groups.title(loser)} {PLAIN_WORDS[reported]} goes from {percent(before)} to "
            f"{percent(after)}."
        )
        facts = {"before": float(free[loser]), "after": float(fair[loser])}
        yield caution("levelling_down", text, group=groups.names[loser], **facts)


def _inferable(groups: Groups, chances: np.ndarray) -> Iterator[Finding]:
    """Say so if the features give two groups away, since users may believe them to be unused."""
    members = [chances[groups.codes == code] for code in range(len(groups.names))]
    for a, b in combinations(range(len(members)), 2):
        first, second = members[a], members[b]
        wrong = np.sum(first[:, a] <= first[:, b]) + np.sum(second[:, b] <= second[:, a])
        fewest = min(len(first), len(second))
        if fewest >= _TELLING_ROWS and wrong < 0.1 * fewest:
            names = [groups.names[a], groups.names[b]]
            right = 1 - wrong / (len(first) + len(second))
            text = (
                f"Together the features reveal {groups.attribute!r}: they tell {names[0]!r} from "
                f"{names[1]!r} in {percent(right)} of rows. Leaving it out does not hide it."
            )
            yield note("group_inferable", text, groups=names, accuracy=float(right))
            return


def odd_values(rows: HeldRows) -> Iterator[Finding]:
    """For the classifier, which fits what the command would ask about."""
    for cells in rows.features:
        name = cells.name
        if rows.types[name].kind == "number":
            numbers = cells.drop_nulls().to_numpy()
            if codes := blank_codes(numbers, np.ones(len(numbers))):
                text = (
                    f"{name!r} holds {preview(f'{code:.15g}' for code in codes)}, far from its "
                    "other numbers. If that means blank, put None there."
                )
                yield alert("code_among_numbers", text, column=name, values=codes).at("reading")
        elif rows.types[name].kind == "label" and (words := stray_words(rows.table, cells)):
            text = (
                f"{name!r} is read as text, because it holds {preview(words)} among its "
                "numbers. If that means blank, put None there."
            )
            yield alert("words_among_numbers", text, column=name, words=words).at("reading")
