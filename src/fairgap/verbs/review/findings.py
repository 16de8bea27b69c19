"""What a review found, in sentences that hold only what each step's own report shows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

from fairgap.core.findings import Finding, alert, caution, count, note
from fairgap.core.numbers import WITHHELD, is_number, is_withheld
from fairgap.core.words import capital, listed
from fairgap.document.document import Document
from fairgap.document.exhibits.shared import indexed
from fairgap.document.exhibits.wording import Wording
from fairgap.narrative.conclusions import after_fetching, next_step
from fairgap.verbs.review.jobs import JOBS, OLDER, Step
from fairgap.verbs.review.result import ReviewResult, scope_of
from fairgap.verbs.review.words import WORDS, WordedGap
from fairgap.verbs.scan.result import ScanResult

KEYS = ("attribute", "group", "reference", "outcome", "measure", "adjusted", "by", "slice")
_FIGURES = ("estimate", "low", "high", "people", "n", "reference_n", "rate", "reference_rate")
_STANDINGS = ("finding", "lead", None)
_FLAG = re.compile(r"(?<![\w-])--[a-z]")


@dataclass(frozen=True)
class Shown:
    """A review as its reports may show it."""

    result: ReviewResult

    @cached_property
    def documents(self) -> dict[str, Document]:
        return {name: report.document() for name, report in self.result.analyses.items()}

    @cached_property
    def gaps(self) -> list[WordedGap]:
        """Findings, then leads. A group that is ahead, or a part of the table, comes later."""
        gaps = []
        for name, document in self.documents.items():
            analysis = document.result
            wording = Wording(analysis, scope_of(self.result.analyses[name]))
            shown = indexed(vars(analysis)["conclusions"], *KEYS)
            for rank, record in enumerate(self.result.conclusions.iter_rows(named=True)):
                if record["analysis"] != name:
                    continue
                twin = shown.get(tuple(record[key] for key in KEYS))
                record["other"] = twin["other"] if twin else None
                if twin is None or is_withheld(twin["estimate"]):
                    record |= dict.fromkeys(_FIGURES, WITHHELD)
                gap = WordedGap(self.result.job, record, analysis, wording).from_worse_side()
                is_ahead, is_part = bool(gap.standing) and gap.is_ahead, record["by"] is not None
                gaps.append(((_STANDINGS.index(gap.standing), is_ahead, is_part, rank), gap))
        return [gap for _, gap in sorted(gaps, key=lambda pair: pair[0])]

    @cached_property
    def done(self) -> list[Step]:
        return [step for step in JOBS[self.result.job].steps if step.name not in self.needs]

    @cached_property
    def needs(self) -> dict[str, str]:
        """What each step that was not done needs, or why it was refused, with no flag."""
        usual = {step.name: step.needs for step in JOBS[self.result.job].steps}
        return {
            name: f"It needs {needs}."
            if needs == usual[name]
            else without_flags(needs) or f"The table could not support it. It needs {usual[name]}."
            for name, needs in self.result.steps.filter(done=False)["step", "needs"].rows()
        }

    @property
    def skipped(self) -> list[Step]:
        """The steps that could have shown a gap, and were not done."""
        # Nobody can supply older staff. `splits` says what their absence leaves untested.
        steps = (step for step in JOBS[self.result.job].steps if step.analysis not in OLDER)
        return [step for step in steps if step.measures and step.name in self.needs]

    def of(self, step: Step) -> list[WordedGap]:
        return [gap for gap in self.gaps if gap.record["step"] == step.name]

    def standing(self, standing: str) -> list[WordedGap]:
        return [gap for gap in self.gaps if gap.standing == standing]

    def twin(self, gap: WordedGap, adjusted: bool) -> WordedGap | None:
        """The same gap as it stands, or among comparable people."""
        wanted = {key: gap.record[key] for key in KEYS} | {"adjusted": adjusted}
        if adjusted and wanted["measure"] == "median_score":
            wanted["measure"] = "mean_score"
        return next((each for each in self.gaps if wanted.items() <= each.record.items()), None)

    @cached_property
    def leading(self) -> WordedGap | None:
        """The weightiest gap. One that holds among comparable people too goes before the rest."""
        for gap in self.standing("finding"):
            if gap.record["adjusted"] and not (gap.is_ahead or gap.record["by"]):
                raw = self.twin(gap, adjusted=False)
                return raw if raw and raw.standing == "finding" and not raw.is_ahead else gap
        return next((gap for gap in self.gaps if gap.standing), None)

    def rules_out_harm(self, step: Step) -> bool:
        """A search for pockets that finds none has no intervals of its own."""
        gaps = self.of(step)
        if self.documents[step.analysis].result.finding("groups_set_aside"):
            return False
        is_small = all(gap.record["rules_out_harm"] and not gap.standing for gap in gaps)
        return is_small and (bool(gaps) or self.found_no_pocket(step))

    def found_no_pocket(self, step: Step) -> bool:
        report = self.result.analyses[step.analysis]
        return isinstance(report, ScanResult) and report.pockets.is_empty()

    @property
    def still_open(self) -> list[Step]:
        return [step for step in self.done if step.measures and not self.rules_out_harm(step)]

    @property
    def splits(self) -> str:
        """Where a number was cut in two, unless it is age and older staff were tested too."""
        halves = [gap for gap in self.gaps if gap.record["group"].startswith("outside ")]
        oldest = max(OLDER, key=OLDER.__getitem__)
        tested = {gap.record["attribute"] for gap in halves if gap.record["analysis"] == oldest}
        halves = [gap for gap in halves if gap.record["attribute"] not in tested]
        whole = (gap for gap in halves if " & " not in gap.record["attribute"])
        return listed({" against ".join(gap.terms.sides(gap.record)): 0 for gap in whole})

    def told(self, *codes: str, analysis: str | None = None) -> list[Finding]:
        """The analyses' own findings with these codes or places, each once, and with no flag."""
        findings = (
            finding
            for name, document in self.documents.items()
            for finding in document.result.findings
            if analysis in (None, name) and {finding.code, finding.place} & {*codes}
        )
        plain = (replace(each, text=without_flags(each.text), facts={}) for each in findings)
        return [finding for finding in dict.fromkeys(plain) if finding.text]

    def findings(self) -> Iterator[Finding]:
        yield self._conclusion()
        yield from (each.at("verdict") for each in self._grounds())
        for gap in (gap for gap in self.gaps if gap.standing):
            level = alert if gap.standing == "finding" else caution
            yield level(str(gap.standing), gap.sentence, **gap.record)
        reports = self.result.analyses.values()
        own = (finding for report in reports for finding in report.findings)
        yield from after_fetching([*self._actions()], own)
        for name, needs in self.needs.items():
            yield note("step_not_done", f"{name}: not done. {needs}", step=name)

    def _conclusion(self) -> Finding:
        first = self.leading
        facts = {f"{kind}s": len(self.standing(kind)) for kind in ("finding", "lead")}
        if first and first.standing == "finding":
            text = f"{capital(first.statement)}, by more than chance explains."
            finding = alert("conclusion", text, **facts, **first.record)
        elif first:
            text = f"No gap is established, but {first.statement}."
            finding = caution("conclusion", text, **facts, **first.record)
        elif self.still_open or not self.gaps:
            text = "No gap is clear, but these data cannot rule out one large enough to matter."
            finding = caution("conclusion", text, **facts)
        elif self.skipped:
            text = "The steps that were done rule out a gap that matters, but others were not done."
            finding = caution("conclusion", text, **facts)
        elif self.splits:
            text = f"A gap that matters is ruled out for {self.splits}, but at no other split."
            finding = caution("conclusion", text, **facts)
        else:
            text = "No gap is clear, and one large enough to matter is ruled out."
            finding = note("conclusion", text, **facts)
        return finding.at("conclusion")

    def _grounds(self) -> Iterator[Finding]:
        for name in (name for name in self.documents if self._verdict_of(name)):
            for verdict in self.told("verdict", analysis=name)[:1]:
                yield replace(verdict, text=" ".join([verdict.text, *self._unjudged(name)]))
        yield from (note("engine_sample", text) for text in self._samples())
        if any(gap.is_estimated for gap in self.gaps):
            text = "Groups were estimated, so each gap rests on the assumptions in the appendix."
            yield caution("estimated_groups", text)
        if self.leading is None:
            return
        yield from self._among_comparable(self.leading)
        yield from self._within_slices(self.leading)
        if {*self.gaps[0].sides} != {*self.leading.sides}:
            yield from self._among_comparable(self.gaps[0])
        yield from self.told("no_credit_scores")[:1]
        kinds = (kind for kind in ("finding", "lead") if self.standing(kind))
        tally = listed(count(len(self.standing(kind)), kind) for kind in kinds)
        yield note("tally", f"In all, {tally}. A gap does not by itself prove discrimination.")

    def _samples(self) -> Iterator[str]:
        """One sentence for all the steps, of which an engine may have counted only some."""
        notes = {
            name: each.result.finding("engine_sample") for name, each in self.documents.items()
        }
        if facts := next((found.facts for found in notes.values() if found), None):
            whole = [name for name, found in notes.items() if found and found.level != "note"]
            steps = [step.name for step in self.done if step.analysis in whole]
            uses = ["the allowance for unknown groups", "gaps among comparable people", "medians"]
            uses += [f"every figure under {listed(steps, len(steps))}"] * bool(steps)
            yield (
                f"A seeded sample of {facts['rows']:,} of the {facts['of']:,} rows serves for "
                f"{listed(uses)}. Those ranges are the sample's."
            )

    def _unjudged(self, analysis: str) -> Iterator[str]:
        """What a requirement that is met could be taken to cover, and does not."""
        if self._verdict_of(analysis) != "pass":
            return
        report = self.result.analyses[analysis]
        scope = scope_of(report)
        if scope.by and "each" not in self.result.provenance.settings:
            column = scope.labels.get(scope.by, scope.by)
            yield f"The limit was judged on all rows together, and not for each {column}."
        gaps = (gap for gap in self.standing("finding") if gap.record["analysis"] == analysis)
        if gap := next((gap for gap in gaps if gap.from_reference and not gap.setting), None):
            yield f"The other way round, {gap.who.text}: {gap.claim.text}."

    def _verdict_of(self, analysis: str) -> str | None:
        return getattr(self.result.analyses[analysis], "verdict", None)

    def _among_comparable(self, first: WordedGap) -> Iterator[Finding]:
        """What becomes of the leading gap once the factors are allowed for."""
        twin = self.twin(first, adjusted=True)
        if twin is None or twin is first:
            return
        fate = {"finding": "remains", "lead": "may remain", None: "could be chance"}[twin.standing]
        if twin.standing and twin.worse_off != first.worse_off:
            fate = "runs the other way" if twin.standing == "finding" else "may run the other way"
        group = twin.terms.subject(twin.sides[0])
        text = f"Among comparable people, the gap for {group} {fate}: {twin.claim.text}."
        yield note("among_comparable", text, **twin.record)

    def _within_slices(self, first: WordedGap) -> Iterator[Finding]:
        """The leading gap within the same job or unit, unless it clearly holds there too."""
        if first.record["by"] or self.twin(first, adjusted=True):
            return
        keys = {key: first.record[key] for key in ("attribute", "group", "reference")}
        for found in first.analysis.findings:
            if found.code == "pooled_gap" and keys.items() <= found.facts.items():
                ends = (found.facts[f"difference_{end}"] for end in ("low", "high"))
                if not all(is_number(end) and end * found.facts["raw"] > 0 for end in ends):
                    yield caution("within_slices", found.text, by=found.facts["by"], **keys)

    def _actions(self) -> Iterator[Finding]:
        findings, leads = self.standing("finding"), self.standing("lead")
        words = WORDS[self.result.job]
        if decided := [gap for gap in findings if not gap.measure.is_per_head]:
            yield next_step("act", words.action.format(_groups(decided)))
        if per_head := [gap for gap in findings if gap.measure.is_per_head]:
            text = (
                f"Ask why the number of {words.row}s per head differs for {_groups(per_head)}, and "
                "check that the population is the right one to compare with."
            )
            yield next_step("population", text)
        yield from self._remedy()
        if unknown := [gap for gap in leads if gap.record["status"] == "depends_on_unknown"]:
            columns = listed({gap.wording.column(gap.record["attribute"]): 0 for gap in unknown})
            text = f"Find out the {columns} of more people, to settle what the blanks leave open."
            yield next_step("collect_groups", text)
        named = {gap.worse_off for gap in findings}
        if others := [gap for gap in leads if gap.worse_off not in named]:
            pairs = listed({gap.who.text: 0 for gap in others}, 3)
            text = f"Look into the leads for {pairs}, and test them on another period."
            yield next_step("follow_leads", text)
        if self.still_open and not (findings or leads):
            text = "Gather more rows, such as another period's, before relying on this review."
            yield next_step("more_rows", text)
        if self.skipped:
            names = listed(f"“{step.name}”" for step in self.skipped)
            text = f"Supply what is missing for {names}, which could not be examined."
            yield next_step("complete", text)
        if self.result.verdict in ("fail", "undecided"):
            text = "Do not report the requirement as met until a new review shows that it is."
            yield next_step("requirement", text)
        elif self.splits and not (self.still_open or self.skipped):
            text = "Test other splits too, such as the oldest ages, before relying on this review."
            yield next_step("other_splits", text)
        elif self.gaps and not (self.still_open or self.skipped):
            yield next_step("repeat", "Nothing here calls for action. Review again next period.")

    def _remedy(self) -> Iterator[Finding]:
        """Raises are advised only for a gap among comparable people that stands out."""
        behind = (gap for gap in self.gaps if gap.standing and gap.record["adjusted"])
        if gap := next((gap for gap in behind if gap.cost), None):
            yield next_step("raises", f"Decide whether to close the adjusted gap: {gap.cost}.")


def review_findings(result: ReviewResult) -> tuple[Finding, ...]:
    return tuple(Shown(result).findings())


def without_flags(text: str) -> str:
    """The sentences that a reader with no command line can use."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", re.sub(r" \(--[a-z-]+\)", "", text))
    return " ".join(sentence for sentence in sentences if not _FLAG.search(sentence))


def _groups(gaps: Iterable[WordedGap]) -> str:
    """A reference is passed over where it is behind one group but ahead of another."""
    gaps = list(gaps)
    place = itemgetter("attribute", "outcome", "by", "slice")
    places = {place(gap.record) for gap in gaps if not gap.is_ahead}
    behind = [gap for gap in gaps if not (gap.is_ahead and place(gap.record) in places)]
    names = list(dict.fromkeys(gap.worse_off for gap in behind))
    text = f"the {listed(names[:3])} group{'s' * (len(names) > 1)}"
    return text + f", and {count(len(names) - 3, 'other')}" * (len(names) > 3)
