"""Run a review's analyses on one reading of a table, and sort their conclusions into its steps."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from fairgap.analysis.conclusion import Conclusion, gathering
from fairgap.core.errors import InputError, TooLittleData
from fairgap.core.progress import track, working
from fairgap.core.proposals import RolesProposed
from fairgap.core.questions import Answer, OpenQuestions, Question
from fairgap.document.report import Report
from fairgap.measures.tally import BLANKS
from fairgap.table.engines.sources import Request
from fairgap.table.population import NOT_COUNTED
from fairgap.table.roles import open_named
from fairgap.table.table import Table
from fairgap.verbs.review.analyses import ANALYSES, Keywords, Plan
from fairgap.verbs.review.jobs import RATES, Step
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.result import scope_of
from fairgap.verbs.scan.result import ScanResult, widens

_FILES = {"pairs", "raises"}
_TOO_FEW = "The table has too few rows that can be compared."


def hold(source: Any, options: ReviewOptions) -> Table:
    """The table as stored, with its joins, in memory. Every verb takes it in place of a path."""
    # Each verb applies the preset, and checks its own flags.
    with working("Reading the table"):
        roles, request = (
            replace(options.roles, preset=None),
            Request(options.given(), may_sample=True),
        )
        table = open_named(source, roles, options.reading, request=request)
        return replace(table, rows=table.collect().lazy())


@dataclass
class Analysed:
    """What a plan's analyses gave, each under its name."""

    plan: Plan
    reports: dict[str, Report] = field(default_factory=dict)
    conclusions: dict[str, Sequence[Conclusion]] = field(default_factory=dict)
    # Why an analysis was refused, or else the figures of a file, by that file's keyword.
    refusals: dict[str, str] = field(default_factory=dict)

    def lacks(self, step: Step) -> str | None:
        """What the step needs, or why it was refused. None if it is done."""
        if not self.plan.named.issuperset(step.keywords):
            return step.needs
        if refusal := self.refusals.get(step.analysis) or self.refusals.get(step.file or ""):
            # A review's reader has no flags to mend it with.
            sentences = re.split(r"(?<=\.) (?=[A-Z-])", refusal)
            return " ".join(text for text in sentences if "--" not in text) or step.needs
        if (report := self.reports.get(step.analysis)) is None:
            return step.needs
        if isinstance(report, ScanResult):
            return _TOO_FEW if report.searches.is_empty() else None
        answers = self.answers(step)
        if step.measures and all(math.isnan(each.gap.estimate) for each in answers):
            return _TOO_FEW if self.plan.named & {"decision", "stage", "pay"} else step.needs
        return None

    def answers(self, step: Step) -> list[Conclusion]:
        if step.analysis not in self.reports or not self.plan.named.issuperset(step.keywords):
            return []
        report = self.reports[step.analysis]
        # A place where a gap is narrower than elsewhere is not where it is concentrated.
        scope, narrower = scope_of(report), _narrower_pockets(report)
        return [
            conclusion
            for conclusion in self.conclusions[step.analysis]
            if (comparison := conclusion.comparison).measure.name in step.measures
            # A requirement may add the share kept, which only mirrors the share laid off.
            and {comparison.measure.name, scope.measure} != {*RATES}
            and comparison.by != BLANKS
            and (comparison.attribute, conclusion.gap.group, comparison.slice) not in narrower
            and step.adjusted in (None, comparison.adjusted)
            and step.sliced in (None, comparison.by is not None)
            and step.other_outcome in (None, comparison.measure.outcome != scope.outcome)
        ]


def _narrower_pockets(report: Report) -> set[tuple[str, ...]]:
    pockets = report.pockets.to_dicts() if isinstance(report, ScanResult) else []
    return {(p["attribute"], p["group"], p["rule"]) for p in pockets if not widens(p)}


def analyse(plan: Plan, runs: Mapping[str, Keywords], *, only_read: bool = False) -> Analysed:
    """Every analysis reads the table before any works, so that all ask their questions at once."""
    runner = _Runner(Analysed(plan), dict(runs))
    prepared = {}
    for name in runs:
        with runner.step(name):
            prepared[name] = runner.prepare(name)
    runner.ask()
    if only_read:
        return runner.analysed
    for name in track(list(prepared), "Reviewing"):
        with runner.step(name):
            runner.work(name, prepared.pop(name))
    runner.ask()
    if not runner.analysed.reports:
        raise InputError(next(iter(runner.analysed.refusals.values())))
    return runner.analysed


@dataclass
class _Runner:
    analysed: Analysed
    runs: dict[str, Keywords]
    questions: list[Question] = field(default_factory=list)

    @property
    def asked_for(self) -> set[str]:
        given = self.analysed.plan.given
        return {key for key in _FILES if given.get(key, os.devnull) != os.devnull}

    def prepare(self, name: str) -> Callable[[], Report]:
        analysis = ANALYSES[name]
        options = analysis.options.from_keywords(self.runs[name])
        try:
            return analysis.prepare(self.analysed.plan.table, options)
        except InputError as error:
            self._give_up_file(name, error)
            return self.prepare(name)

    def work(self, name: str, run: Callable[[], Report]) -> None:
        try:
            with gathering() as conclusions:
                self.analysed.reports[name] = run()
            self.analysed.conclusions[name] = conclusions
        except InputError as error:
            self._give_up_file(name, error)
            self.work(name, self.prepare(name))

    def _give_up_file(self, name: str, error: InputError) -> None:
        """The pairs or raises that nobody asked for must not cost the analysis. Else raise."""
        files = [key for key in _FILES & self.runs[name].keys() if key not in self.asked_for]
        if not files or isinstance(error, OpenQuestions | RolesProposed):
            raise error
        self.runs[name] = {key: value for key, value in self.runs[name].items() if key not in files}
        self.analysed.refusals[files[0]] = str(error)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Show its progress, and keep its questions, or a refusal that is about it alone."""
        titles = [step.name for step in self.analysed.plan.job.steps if step.analysis == name]
        try:
            with working(", ".join(titles) or name.capitalize()):
                yield
        except OpenQuestions as error:
            asked = set(map(_subject, self.questions))
            new = (question for question in error.questions if _subject(question) not in asked)
            self.questions += map(_for_its_step_alone, new)
        except RolesProposed as error:
            raise RolesProposed(error.reason, replace(error.proposals, verb="review")) from None
        except TooLittleData as error:
            if self.runs[name].keys() & {*self.asked_for, "require"}:
                raise
            self.analysed.refusals[name] = str(error)
        except InputError:
            # An answer may mend it.
            self.ask()
            raise

    def ask(self) -> None:
        if self.questions:
            raise OpenQuestions(self.questions) from None


def _subject(question: Question) -> tuple[str, str]:
    return question.code, question.column or question.text


def _for_its_step_alone(question: Question) -> Question:
    """Those whom a population does not count must stay in the other steps."""
    if question.code != NOT_COUNTED.code:
        return question
    answers = [
        Answer(
            f"{answer.text} of the comparison with the population only",
            ["--population-where" if word == "--where" else word for word in answer.flags],
        )
        if "--where" in answer.flags
        else answer
        for answer in question.answers
    ]
    return replace(question, answers=answers)
