"""Whether another score or cut-off does as well with less disparity, in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from fairgap.analysis.conclusion import Conclusion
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
from fairgap.narrative.verdict import settling, verdict_findings
from fairgap.verbs.alternatives.candidates import Candidate
from fairgap.verbs.alternatives.changes import Assessment, Move
from fairgap.verbs.alternatives.gate import ChangeLimit
from fairgap.verbs.alternatives.result import AlternativesResult

FOUR_FIFTHS = "selection_rate.ratio>=0.8"
_MOST_PLACED = 2
_WORDS = {"auc": "ordering people", "accuracy": "accuracy"}
# From the worst down.
_VERDICTS = {
    FAIL: ("Not met", alert),
    UNDECIDED: ("Too close to call", caution),
    PASS: ("Met", note),
}


@dataclass(frozen=True)
class AlternativesFindings:
    result: AlternativesResult
    # The score in use comes first.
    scores: Sequence[Candidate]
    conclusions: Sequence[Conclusion]
    assessments: Sequence[Assessment]
    verdicts: Mapping[str, Sequence[Verdict]]

    def all(self, data: Reading, has_margin: bool) -> Iterator[Finding]:
        terms, first, today = self.terms, self.scores[0], self._today
        setting = f"with {terms.column(first.name)}"
        yield from self._verdicts()
        yield headline(today, terms, setting, self._rider(), self.result.verdict in (None, PASS))
        gaps = list(who_fares_worse(today, terms, setting))
        yield from chain(gaps[:1], self._candidates(), self._cutoffs(), gaps[1:])
        yield from certainty(today, terms)
        yield from unknown_groups(first.attributes, today, terms)
        yield from methods_disagree(today, terms)
        yield from self._caveats(data)
        every = chain(*self.verdicts.values())
        plain = [verdict for verdict in every if not isinstance(verdict.requirement, ChangeLimit)]
        yield from settling(plain if self.result.verdict == UNDECIDED else [], data.rows, terms)
        yield from self._next_steps(has_margin)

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
        better = self.result.candidates.filter("better")["candidate"]
        return [self.terms.column(name) for name in better]

    def _rider(self) -> str:
        if self._better:
            verb = "does" if len(self._better) == 1 else "do"
            return f"but {listed(self._better, 3)} {verb} as well with less disparity"
        return "and no other score tried is clearly better" if self.assessments else ""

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
        blocks.sort(key=lambda block: list(_VERDICTS).index(block[0].facts["verdict"]))
        return chain(*blocks)

    def _change_verdict(self, verdict: Verdict, setting: str) -> Finding:
        limit, (opening, level) = verdict.requirement, _VERDICTS[verdict.status]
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
            name, accuracy = (
                judged.change.candidate.name,
                judged.change.in_everyones("accuracy", 0.95),
            )
            cost = f"Accuracy changes by {SHARE.gap(float(accuracy.estimate[0]))}."
            gains, harms = self._moves(judged.narrowed), self._moves(judged.widened)
            claim = {
                None: f"{gains}. {cost}",
                "harms_a_group": f"a gap widens: {harms}." + (f" But {gains}." if gains else ""),
                "no_clear_gain": "no gap narrows by more than chance explains.",
                "less_accurate": f"{gains}. But that score may cost too much in "
                f"{listed(map(_WORDS.__getitem__, judged.worse_in))}. {cost}",
            }[judged.reason]
            yield (note if judged.reason else alert)(
                "candidate_not_better" if judged.reason else "better_candidate",
                f"With {self.terms.column(name)}, {claim}",
                candidate=name,
                reason=judged.reason,
                narrowed=[vars(move) for move in judged.narrowed],
                widened=[vars(move) for move in judged.widened],
                worse_in=judged.worse_in,
            ).at("who" if place < _MOST_PLACED else None)

    def _moves(self, moves: Sequence[Move]) -> str:
        """The move of the group that is furthest behind."""
        if not moves:
            return ""
        move = min(moves, key=lambda move: min(move.after, move.before))
        group, reference = (
            self.terms.group(move.attribute, g) for g in (move.group, move.reference)
        )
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
            elif cutoff is None:
                text, facts = f"No cut-off of {title} clearly {rule}.", {"cutoff": None}
            else:
                point = result.curves.filter(candidate=name, cutoff=cutoff)
                facts = point.select(figures).row(0, named=True)
                share, right = (
                    f"{numbers.percent(facts[figure])} in place of {numbers.percent(own[figure])}"
                    for figure in figures[1:]
                )
                text = (
                    f"The nearest cut-off at which {title} clearly {rule} is "
                    f"{numbers.amount(cutoff)}. It selects {share}, and its accuracy is {right}."
                )
            finding = note("cutoff_that_holds", text, candidate=name, **facts)
            yield finding.at("who" if is_placed and not place else None)

    def _caveats(self, data: Reading) -> Iterator[Finding]:
        terms, lacking = self.terms, self.result.table["blank_score_rows"]
        if lacking > data.row_counts["blank_score_rows"]:
            text = (
                f"At least one score is blank for {terms.people(lacking)}. They count for none, "
                "so that all are judged on the same people."
            )
            yield caution("unscored_rows", text, rows=lacking).at("sure")
        if tried := len(self.assessments):
            text = (
                "The scores were compared on the same people, selecting the same share. A gain "
                "counts only if it is too large to come from chance"
                + (f", or from trying {count(tried, 'candidate')}." if tried > 1 else ".")
            )
            yield note("candidates_tried", text, tried=tried).at("sure")
        tied = self.result.candidates.filter(pl.col("tied_rows") > 1)
        for name, rows in tied["candidate", "tied_rows"].rows():
            text = (
                f"{terms.people(rows)} tie at the cut-off of {terms.column(name)}. To select the "
                "same share, they count as selected in part, as a lottery would on average."
            )
            yield note("tied_at_cutoff", text, candidate=name, rows=rows)

    def _next_steps(self, has_margin: bool) -> Iterator[Finding]:
        reasons, verdict = {judged.reason for judged in self.assessments}, self.result.verdict
        if self._better:
            text = f"Try {listed(self._better, 3)} on new people before adopting a new score."
            yield next_step("confirm", text)
        if not has_margin and reasons & {None, "less_accurate"}:
            text = "Say how much accuracy you would give up. So far only a clear loss counts."
            yield next_step("margin", text, flags=["--margin", "0.01"])
        elif self._better:
            return
        elif verdict == FAIL or any(conclusion.stands_out for conclusion in self._today):
            text = "Train other models, or a fair rule on this score, and add their scores."
            yield next_step("more_candidates", text)
        else:
            yield when_nothing_stands_out(self._today, is_undecided=verdict == UNDECIDED)
