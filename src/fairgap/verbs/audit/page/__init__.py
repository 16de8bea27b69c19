"""The report of an audit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from fairgap.core.words import capital, listed
from fairgap.document.document import Document, Exhibit, sections
from fairgap.document.exhibits import examined
from fairgap.document.exhibits.conclusions import conclusion_exhibits
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording
from fairgap.measures.tally import BLANKS
from fairgap.verbs.audit.page import (
    comparable,
    disparities,
    impact,
    missingness,
    requirements,
    scoring,
    unknown,
    withheld,
)
from fairgap.verbs.audit.page.attributes import AttributeView, attribute_views
from fairgap.verbs.audit.page.making import making
from fairgap.verbs.audit.result import AuditResult


def describe(result: AuditResult) -> Document:
    result = withheld.against_shown(result)
    attributes = list(attribute_views(result))

    wording = attributes[0].wording
    scope = examined.scope(result.design, result.table, wording, result.provenance.source)

    def each(*parts: Callable[[AttributeView], Iterable[Exhibit]]) -> list[Exhibit]:
        return [exhibit for part in parts for view in attributes for exhibit in part(view)]

    is_estimated, opening = attributes[0].is_estimated, unknown.opening(attributes)
    unknown_groups = (
        "unknown",
        "Unknown groups",
        opening,
        each(unknown.methods, unknown.tipping, unknown.within_slices),
    )
    return Document(
        result=result,
        kind="Fairness audit",
        title=_title(result, attributes),
        summary=replace(summarise(result, scope), chart=disparities.picture(attributes)),
        sections=sections(
            ("conclusions", "Conclusions", "", _conclusions(result, wording)),
            *([unknown_groups] if is_estimated else []),
            ("ll144", "Local Law 144 tables", impact.LL144_OPENING, each(impact.ll144)),
            ("stages", "Stage by stage", "", each(impact.funnel)),
            (
                "disparities",
                "Gaps between groups",
                disparities.OPENING,
                each(disparities.leading),
            ),
            (
                "requirements",
                "Requirements",
                requirements.OPENING,
                [
                    *each(requirements.verdicts),
                    *requirements.what_would_settle(result, wording),
                ],
            ),
            (
                "impact",
                "Adverse impact",
                impact.OPENING + withheld.OPENING * withheld.has_withheld(result.impact),
                each(impact.impact, impact.tests),
            ),
            (
                "scores",
                "The score against the truth",
                "",
                each(scoring.ranking, scoring.calibration),
            ),
            (
                "measures",
                "Other measures",
                "",
                each(disparities.others, disparities.indices, disparities.people),
            ),
            (
                "comparable",
                "Among comparable people",
                comparable.OPENING,
                each(comparable.adjusted, comparable.strata, comparable.explained),
            ),
            *([] if is_estimated else [unknown_groups]),
            ("subsets", "Rows with blanks", missingness.opening(result), each(missingness.subsets)),
            ("blanks", "Where the blanks are", "", missingness.exhibits(result, wording)),
        ),
        making=making(result),
        confidence=result.design.confidence,
    )


def _conclusions(result: AuditResult, wording: Wording) -> Iterable[Exhibit]:
    design = result.design
    is_shown = pl.col("measure").is_in([design.measure, "hit_rate"])
    reported = result.conclusions.filter(pl.col("by").ne_missing(BLANKS), is_shown)
    # The law's tables and a funnel's take the terminal's first place.
    is_main = not (len(result.ll144) or design.stages)
    return conclusion_exhibits(wording, reported, result.comparisons, main=is_main)


def _title(result: AuditResult, attributes: Sequence[AttributeView]) -> str:
    design = result.design
    single = [view.label for view in attributes if len(view.record["columns"]) < 2]
    outcome = attributes[0].wording.column(design.decision or design.score)
    subject = "each stage" if design.stages else outcome
    by = listed(single or [view.label for view in attributes])
    return design.about.get("title") or capital(f"{subject}, by {by}")
