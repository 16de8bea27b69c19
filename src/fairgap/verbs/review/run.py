"""`fairgap.review`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fairgap.analysis.conclusion import Conclusion, ranked
from fairgap.core.options import public
from fairgap.core.provenance import Provenance
from fairgap.core.records import tidy
from fairgap.table.destinations import check_outputs
from fairgap.table.output import write_table
from fairgap.table.table import Table
from fairgap.verbs.audit import publishing
from fairgap.verbs.audit.options import LL144
from fairgap.verbs.pay import publish
from fairgap.verbs.review.analyses import Plan, check_keywords
from fairgap.verbs.review.before import changes, last_time
from fairgap.verbs.review.disclosure import disclosure
from fairgap.verbs.review.findings import review_findings
from fairgap.verbs.review.jobs import Step
from fairgap.verbs.review.options import ReviewOptions
from fairgap.verbs.review.page import describe
from fairgap.verbs.review.result import SCHEMAS, ReviewResult
from fairgap.verbs.review.running import Analysed, analyse, hold


def run_review(table: Any, options: ReviewOptions) -> ReviewResult:
    """Run the verbs that a job calls for, on one reading of a table, for one short document.

    Parameters
    ----------
    table
        A path, or a pandas, Polars or Arrow frame.
    {options}

    Raises
    ------
    InputError
        If the table or the settings cannot give a trustworthy answer.

    Examples
    --------
    >>> table = {"age": [25, 31, 42, 48] * 50, "laid_off": [0, 0, 1, 0] * 50}
    >>> result = review(table, job="layoffs", decision="laid_off", sensitive="age")
    >>> result.conclusions.select("step", "estimate", "standing").rows()
    [('Layoffs', 0.5, 'finding')]
    """
    return review_into(None, table, options)


def review_into(folder: Path | None, table: Any, options: ReviewOptions) -> ReviewResult:
    """The `folder` gets the files of pairs and raises where they apply, without being asked."""
    check_keywords(options)
    job, about = options.chosen_job, options.audit.described()
    check_outputs([options], [table])
    if options.publish and job.lead == "pay":
        publish.check_request(options.roles.preset, options.roles.by, False)
    elif options.publish:
        publishing.check_request(LL144, about)
    plan = replace(Plan.of(hold(table, options), options), folder=folder)
    plan, before = last_time(plan, options)
    disclosed = disclosure(plan, options)
    analysed = analyse(plan, plan.runs())
    answers = {each: step for step in job.steps for each in analysed.answers(step)}
    questions = _questions(analysed)
    result = ReviewResult(
        _describe=describe,
        job=job.name,
        about=about,
        verdict=_verdict(analysed),
        questions=questions,
        findings=(),
        steps=tidy((_step_record(step, analysed) for step in job.steps), SCHEMAS["steps"]),
        conclusions=tidy(
            sorted(
                (_record(each, answers[each], questions) for each in ranked(answers)),
                key=lambda record: ("finding", "lead", None).index(record["standing"]),
            ),
            SCHEMAS["conclusions"],
        ),
        changes=changes(analysed, before, options.chance.confidence),
        analyses=analysed.reports,
        provenance=_provenance(plan.table, before, options),
    )
    if options.disclose and disclosed is not None:
        write_table([disclosed], options.disclose, composed=["job_title"])
    if options.publish:
        statutory: Any = analysed.reports["pay" if job.lead == "pay" else LL144]
        statutory.publish(options.publish)
    return replace(result, findings=review_findings(result))


review = public(run_review, ReviewOptions)


def _questions(analysed: Analysed) -> int:
    """Each has already been corrected for its own groups and slices, and so counts once.

    The search for pockets is one question, even if it finds none.
    """
    steps = [step for step in analysed.plan.job.steps if step.analysis != "pockets"]
    asked = {
        (step.analysis, conclusion.question)
        for step in steps
        for conclusion in analysed.answers(step)
        if not np.isnan(conclusion.gap.estimate)
    }
    return len(asked) + ("pockets" in analysed.reports)


def _record(conclusion: Conclusion, step: Step, questions: int) -> dict[str, Any]:
    gap, comparison = conclusion.gap, conclusion.comparison
    standing = None
    if conclusion.can_lead:
        standing = "finding" if conclusion.holds_among(questions) else "lead"
    facts = conclusion.facts | {
        "step": step.name,
        "analysis": step.analysis,
        "standing": standing,
        "rules_out_harm": conclusion.rules_out_harm,
        "n": round(gap.rows),
        "reference_n": round(comparison.sizes[comparison.reference]),
    }
    return {name: facts.get(name) for name in SCHEMAS["conclusions"]}


def _step_record(step: Step, analysed: Analysed) -> dict[str, Any]:
    needs = analysed.lacks(step)
    named = {"step": step.name, "question": step.question, "analysis": step.analysis}
    return named | {"done": needs is None, "needs": needs}


def _verdict(analysed: Analysed) -> str | None:
    verdicts = {getattr(report, "verdict", None) for report in analysed.reports.values()}
    return next((status for status in ("fail", "undecided", "pass") if status in verdicts), None)


def _provenance(table: Table, before: Analysed | None, options: ReviewOptions) -> Provenance:
    # A frame has no name that a command could repeat.
    if not isinstance(options.audit.population, str | os.PathLike | None):
        options = replace(options, audit=replace(options.audit, population="POPULATION"))
    if not isinstance(options.before, str | os.PathLike | None):
        options = replace(options, before="BEFORE")
    others = [*map(Path, options.files().values()), *(before.plan.table.paths if before else ())]
    files = (path.absolute() for path in (*table.paths, *filter(Path.is_file, others)))
    # An engine counts every row for some steps, and each step says what it sampled.
    name = table.origin.empty.name if table.origin else table.name
    return Provenance.of_options("review", name, dict.fromkeys(files), options)
