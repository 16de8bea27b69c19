"""The report of an audit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fairgap.core.findings import count
from fairgap.core.words import capital, listed
from fairgap.document.document import Document, Exhibit, sections
from fairgap.document.exhibits.summary import summarise
from fairgap.document.exhibits.wording import Wording
from fairgap.verbs.audit.page import (
    comparable,
    disparities,
    impact,
    missingness,
    requirements,
    scoring,
    unknown,
)
from fairgap.verbs.audit.page.attributes import AttributeView, attribute_views
from fairgap.verbs.audit.page.making import making
from fairgap.verbs.audit.result import AuditResult


def describe(result: AuditResult) -> Document:
    attributes = list(attribute_views(result))

    summary = summarise(result, _examined(result, attributes[0].wording))

    def each(*parts: Callable[[AttributeView], Iterable[Exhibit]]) -> list[Exhibit]:
        return [exhibit for part in parts for view in attributes for exhibit in part(view)]

    is_estimated, opening = attributes[0].is_estimated, unknown.opening(attributes)
    unknown_groups = ("unknown", "Unknown groups", opening, each(unknown.methods, unknown.tipping))
    return Document(
        result=result,
        kind="Fairness audit",
        title=_title(result, attributes),
        summary=replace(summary, chart=disparities.picture(attributes)),
        sections=sections(
            *([unknown_groups] if is_estimated else []),
            ("ll144", "Local Law 144 tables", impact.LL144_OPENING, each(impact.ll144)),
            ("stages", "Stage by stage", "", each(impact.funnel)),
            (
                "disparities",
                "Gaps between groups",
                disparities.OPENING,
                each(disparities.leading),
            ),
            ("requirements", "Requirements", requirements.OPENING, each(requirements.rulings)),
            ("impact", "Adverse impact", impact.OPENING, each(impact.impact, impact.tests)),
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
            (
                "blanks",
                "Where the blanks are",
                "",
                missingness.exhibits(result, attributes[0].wording),
            ),
        ),
        making=making(result, attributes),
        confidence=result.design.confidence,
    )


def _title(result: AuditResult, attributes: Sequence[AttributeView]) -> str:
    design = result.design
    single = [view.label for view in attributes if len(view.record["columns"]) < 2]
    outcome = attributes[0].wording.column(design.decision or design.score)
    subject = "each stage" if design.stages else outcome
    by = listed(single or [view.label for view in attributes])
    return design.about.get("title") or capital(f"{subject}, by {by}")


def _examined(result: AuditResult, wording: Wording) -> str:
    table, design = result.table, result.design
    audited = table["complete_rows"] + table["incomplete_rows"]
    rows = count(table["rows"], "row")
    if audited < table["rows"]:
        rows = f"{audited:,} of the {rows}"
    period = f", for {design.about['period']}" if "period" in design.about else ""
    sentences = [f"{rows} in {result.provenance.source}{period}."]
    if design.stages:
        sentences.append(f"The stages are {listed(map(wording.column, design.stages), 8)}.")
    elif design.decision:
        side, values = ("good", design.favorable)
        if design.adverse:
            side, values = "bad", design.unfavorable
        named = listed((f"“{value}”" for value in values), joined="or") or "none that occurs"
        sentences.append(f"The {side} outcome of {wording.column(design.decision)} is {named}.")
    else:
        sentences.append(f"{capital(design.direction)} {wording.column(design.score)} is better.")
    if table["incomplete_rows"]:
        sentences.append(f"Rows with blanks are kept: {table['incomplete_rows']:,}.")
    return " ".join(sentences)
