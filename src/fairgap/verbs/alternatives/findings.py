"""Whether another score or cut-off does as well with less disparity, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from fairgap.analysis.conclusion import TOO_FEW, Conclusion
from fairgap.analysis.reading.reading import Reading
from fairgap.analysis.verdict.judging import Verdict, deciding, requirement_table
from fairgap.analysis.verdict.requirements import FAIL, PASS, UNDECIDED
from fairgap.core import numbers
from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.units import SHARE
from fairgap.core.words import listed
from fairgap.narrative.conclusions import (
    certainty,
    headline,
    next_step,
    when_nothing_stands_out,
    who_fares_worse,
)
from fairgap.narrative.events import is_about_work
from fairgap.narrative.terms import Terms
from fairgap.narrative.unknown_groups import methods_disagree, unknown_groups
from fairgap.narrative.verdict import VERDICT_LEVELS, VERDICT_WORDS, settling, verdict_findings
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.changes import Assessment, Move
from fairgap.verbs.alternatives.curves import Obstacle
from fairgap.verbs.alternatives.gate import ChangeLimit
from fairgap.verbs.alternatives.result import AlternativesResult
from fairgap.verbs.alternatives.spread import Spread

FOUR_FIFTHS = "selection_rate.ratio>=0.8"
_MOST_PLACED = 2
_WORDS = {"auc": "ordering people", "accuracy": "accuracy"}
_DRAWBACKS = {
    "reverses_a_gap": "turns the gap around, and does not clearly narrow it",
    "harms_a_group": "widens a gap",
    "no_clear_gain": "narrows no gap by enough to matter",
    "less_accurate": "is less accurate",
}


@dataclass(frozen=True)
class AlternativesFindings:
    result: AlternativesResult
    # The score in use comes first.
    scores: Sequence[Candidate]
    conclusions: Sequence[Conclusion]
    assessments: Sequence[Assessment]
    verdicts: Mapping[str, Sequence[Verdict]]
    # For the scores with no cut-off that passes.
    obstacles: Mapping[str, Obstacle | None]

    def all(self, data: Reading, margin: float) -> Iterator[Finding]:
        terms, first, today = self.terms, self.scores[0], self._today
        setting = f"with {terms.column(first.name)}"
        yield from self._verdicts()
        opening = headline(today, terms, setting, can_clear=self.result.verdict in (None, PASS))
        yield self._choice(opening.facts) if self.assessments else opening
        gaps = list(who_fares_worse(today, terms, setting))
        yield from chain(gaps[:1], self._candidates(), self._cutoffs(), gaps[1:])
        yield from certainty(today, terms)
        yield from unknown_groups(first.attributes, today, terms)
        yield from methods_disagree(today, terms)
        yield from self._caveats(data, margin)
        every = chain(*self.verdicts.values())
        plain = [verdict for verdict in every if not isinstance(verdict.requirement, ChangeLimit)]
        yield from settling(plain if self.result.verdict == UNDECIDED else [], data.rows, terms)
        yield from self._next_steps()

    @cached_property
    def terms(self) -> Terms:
        return replace(Terms.of(self.result.examined), benefit="favoured")

    @cached_property
    def _today(self) -> list[Conclusion]:
        """About who is selected by the first score."""
        question = "selection_rate", self.scores[0].name
        measures = ((c, c.comparison.measure) for c in self.conclusions)
        return [c for c, measure in measures if (measure.name, measure.outcome) == question]

    @cached_property
    def _better(self) -> list[str]:
        """Those that fail no requirement first, and then by their widest remaining spread."""
        widest = {
            judged.change.candidate.name: min(spread.after for spread in judged.spreads)
            for judged in self.assessments
            if judged.reason is None
        }
        return sorted(widest, key=lambda name: (self._fails(name), -widest[name]))

    def _fails(self, name: str) -> bool:
        return any(verdict.status == FAIL for verdict in self.verdicts.get(name, ()))

    @cached_property
    def _open(self) -> list[str]:
        names = self.result.candidates.filter(reason="too_few")["candidate"]
        return [self.terms.column(name) for name in names]

    def _choice(self, facts: Mapping[str, object]) -> Finding:
        """Which score to use. Its other `facts` are those of today's leading gap."""
        score, title = self.scores[0].name, self.terms.column
        if self._better:
            choice, level, score = "switch", alert, self._better[0]
            text = f"Switch to {title(score)}: it does as well with less disparity"
            text += ", though it fails a requirement" * self._fails(score)
        elif self._open:
            choice, level = "too_few", caution
            text = (
                f"There are too few people to tell whether {listed(self._open, 3)} would do as "
                f"well as {title(score)} with less disparity"
            )
        else:
            choice, level = "keep", caution if any(c.stands_out for c in self._today) else note
            only, *others = self.assessments
            drawback = f"{title(only.change.candidate.name)} {_DRAWBACKS[str(only.reason)]}"
            why = "no other score tried does as well with less disparity" if others else drawback
            text = f"Keep {title(score)}: {why}"
        return level("conclusion", f"{text}.", **facts, choice=choice, use=score).at("conclusion")

    def _verdicts(self) -> Iterator[Finding]:
        """For each score and requirement, the worst first."""
        blocks = []
        for score in self.scores:
            verdicts = self.verdicts.get(score.name, ())
            setting = f"with {self.terms.column(score.name)}"
            for required in dict.fromkeys(verdict.requirement for verdict in verdicts):
                judged = [verdict for verdict in verdicts if verdict.requirement == required]
                if isinstance(required, ChangeLimit):
                    findings = [self._change_verdict(deciding(judged), setting)]
                else:
                    findings = list(verdict_findings(judged, score.attributes, self.terms, setting))
                blocks.append(
                    [replace(f, facts={**f.facts, "candidate": score.name}) for f in findings]
                )
        blocks.sort(key=lambda block: list(VERDICT_WORDS).index(block[0].facts["verdict"]))
        return chain(*blocks)

    def _change_verdict(self, verdict: Verdict, setting: str) -> Finding:
        limit = verdict.requirement
        opening, level = VERDICT_WORDS[verdict.status], VERDICT_LEVELS[verdict.status]
        figure = f"everyone's {limit.measure.label}"
        if limit.contrast:
            pair = filter(None, [verdict.group, verdict.reference])
            groups = " to ".join(self.terms.group(verdict.attribute, name) for name in pair)
            figure = f"the {limit.contrast} in {limit.measure.label} of {groups}"
        written = numbers.signed if limit.contrast == "ratio" else limit.measure.unit.gap
        claim = verdict.reason or (
            f"{figure} changes by {written(verdict.estimate)} (probably "
            f"{numbers.span(verdict.low, verdict.high, written) or 'anything'}), and the limit "
            f"is {written(limit.limit)}"
        )
        facts = requirement_table([verdict]).row(0, named=True)
        facts |= {name: facts[name] or None for name in ("attribute", "contrast")}
        return level("verdict", f"{opening} {setting}: {claim}.", **facts).at("verdict")

    def _candidates(self) -> Iterator[Finding]:
        """The better ones first."""
        for place, judged in enumerate(sorted(self.assessments, key=lambda a: bool(a.reason))):
            name = judged.change.candidate.name
            accuracy = judged.change.in_everyones("accuracy", 0.95)
            cost = f"Accuracy changes by {SHARE.gap(float(accuracy.estimate[0]))}."
            reversals = [spread for spread in judged.spreads if spread.reverses]
            claim = self._spread(judged.narrowed or reversals or judged.spreads)
            if judged.reason == "harms_a_group":
                gains = f" But {claim}." if judged.narrowed else ""
                claim = f"a gap widens: {self._moves(judged.widened)}.{gains}"
            elif not judged.narrowed:
                claim += f", which is no clear gain. {cost}"
            elif judged.worse_in:
                losses = listed(map(_WORDS.__getitem__, judged.worse_in))
                claim += f". But that score may cost too much in {losses}. {cost}"
            else:
                claim += f". {cost}"
            yield (note if judged.reason else alert)(
                "candidate_not_better" if judged.reason else "better_candidate",
                f"With {self.terms.column(name)}, {claim}",
                candidate=name,
                reason=judged.reason,
                narrowed=[vars(spread) for spread in judged.narrowed],
                widened=[vars(move) for move in judged.widened],
                worse_in=judged.worse_in,
            ).at("who" if place < _MOST_PLACED else None)

    def _spread(self, spreads: Sequence[Spread]) -> str:
        """The one that was widest."""
        if not spreads:
            return "no two groups are large enough to compare"
        spread = min(spreads, key=lambda spread: spread.before)
        lowest, highest = self.terms.sides(vars(spread))
        return (
            f"the lowest group ({lowest}) is favoured at {numbers.percent(spread.after)} of the "
            f"rate of the highest ({highest}), against {numbers.percent(spread.before)} for "
            "today's lowest"
        )

    def _moves(self, moves: Sequence[Move]) -> str:
        """The move of the group that is furthest behind."""
        move = min(moves, key=lambda move: min(move.after, move.before))
        group, reference = self.terms.sides(vars(move))
        others = ", and other groups move too" if len(moves) > 1 else ""
        return (
            f"{group} is favoured at {numbers.percent(move.after)} of the rate of {reference}, in "
            f"place of {numbers.percent(move.before)}{others}"
        )

    def _cutoffs(self) -> Iterator[Finding]:
        """For each score, the nearest cut-off at which the marked requirements hold."""
        result = self.result
        is_asked = result.marked[0] in result.requirements["requirement"]
        is_named = any(attribute.reference_named for attribute in self.scores[0].attributes)
        rule = "meets the limits on decisions"
        if result.marked == (FOUR_FIFTHS,):
            # The rule itself is one of employment, and compares with the highest group.
            standard = "the reference's rate" if is_named else "the highest group's rate"
            rule = f"keeps every group at four-fifths of {standard} or more"
        # Where nobody asked for four-fifths, it is only a yardstick for want of a better score.
        is_placed = is_asked or is_about_work(result.truth) or not self._better
        for place, own in enumerate(result.candidates.to_dicts()):
            name, cutoff = own["candidate"], own["passing_cutoff"]
            title, figures = self.terms.column(name), ["cutoff", "selection_rate", "accuracy"]
            if own["verdict"] == PASS:
                text = f"At this cut-off, {title} {rule}."
                facts = {figure: own[figure] for figure in figures}
                # A ratio to the reference says nothing of the reference falling behind.
                wide = result.spreads.filter(pl.col("after") < 0.8, candidate=name)
                for spread in wide.sort("after").head(1).to_dicts():
                    lowest = self.terms.group(spread["attribute"], spread["group"])
                    share = numbers.percent(spread["after"])
                    text += f" But {lowest} is favoured at only {share} of the highest rate."
            elif cutoff is None:
                text, facts = f"No cut-off of {title} clearly {rule}.", {"cutoff": None}
                if obstacle := self.obstacles[name]:
                    text += f" {self._in_the_way(obstacle)}"
                    facts["closest_cutoff"] = obstacle.cutoff
                    facts["groups"] = [group for _, group in obstacle.people]
                    if not obstacle.fails and max(obstacle.people.values()) < TOO_FEW:
                        text += " So few people count here, unless you set them aside."
                        facts["flags"] = ["--min-group", str(TOO_FEW)]
            else:
                point = result.curves.filter(candidate=name, cutoff=cutoff)
                facts = point.select(figures).row(0, named=True)
                share, right = (
                    f"{numbers.percent(facts[figure])} in place of {numbers.percent(own[figure])}"
                    for figure in figures[1:]
                )
                text = (
                    f"The nearest cut-off at which {title} clearly {rule} is "
                    f"{self._favoured(cutoff)}. It selects {share}, and its accuracy is {right}."
                )
            finding = note("cutoff_that_holds", text, candidate=name, **facts)
            yield finding.at("who" if is_placed and not place else None)

    def _favoured(self, cutoff: float) -> str:
        side = "less" if self.scores[0].tally.low_scores_win else "more"
        return f"{numbers.amount(cutoff)} or {side}"

    def _in_the_way(self, obstacle: Obstacle) -> str:
        groups = (
            f"{self.terms.group(*group)} ({self.terms.people(people)})"
            for group, people in obstacle.people.items()
        )
        return (
            f"The closest, {self._favoured(obstacle.cutoff)}, "
            f"{'fails' if obstacle.fails else 'is left open'} for {listed(groups, 3)}."
        )

    def _caveats(self, data: Reading, margin: float) -> Iterator[Finding]:
        terms, lacking = self.terms, self.result.table["blank_score_rows"]
        if lacking > data.row_counts["blank_score_rows"]:
            text = (
                f"At least one score is blank for {terms.people(lacking)}. They count for none, "
                "so that all are judged on the same people."
            )
            yield caution("unscored_rows", text, rows=lacking).at("sure")
        if tried := len(self.assessments):
            points = f"{margin * 100:g} point{'s' * (margin != 0.01)}"
            text = (
                "Each score selects the same share of the same people. A gain must be beyond chance"
                + (f", allowing for {count(tried, 'candidate')}" if tried > 1 else "")
                + f". A loss of accuracy or AUC beyond {points} must be ruled out."
            )
            yield note("candidates_tried", text, tried=tried, margin=margin).at("sure")
            small = self.assessments[0].too_small.items()
            if groups := [terms.group(column, name) for column, names in small for name in names]:
                text = (
                    f"In comparing scores, groups of fewer than {TOO_FEW} do not count as the "
                    f"highest or the lowest: {listed(groups, 3)}."
                )
                yield caution("left_out_of_spread", text, groups=groups).at("sure")
        tied = self.result.candidates.filter(pl.col("tied_rows") > 1)
        for name, rows in tied["candidate", "tied_rows"].rows():
            text = (
                f"{terms.people(rows)} tie at the cut-off of {terms.column(name)}. To select the "
                "same share, they count as selected in part, as a lottery would on average."
            )
            yield note("tied_at_cutoff", text, candidate=name, rows=rows)

    def _next_steps(self) -> Iterator[Finding]:
        verdict = self.result.verdict
        if self._better:
            text = f"Confirm it by trying {self.terms.column(self._better[0])} on new people."
            yield next_step("confirm", text)
        elif self._open:
            text = f"Keep {self.terms.column(self.scores[0].name)} for now, and score more people."
            yield next_step("more_rows", text)
            if any(judged.reason == "too_few" and judged.narrowed for judged in self.assessments):
                text = "If you would give up more accuracy for less disparity, raise the margin."
                yield next_step("margin", text)
        elif verdict == FAIL or any(conclusion.stands_out for conclusion in self._today):
            text = "Train other models, or a fair rule on this score, and add their scores."
            yield next_step("more_candidates", text)
        else:
            yield when_nothing_stands_out(self._today, is_undecided=verdict == UNDECIDED)
