"""The summary of a bias audit that New York City's Local Law 144 has an employer publish."""

from collections.abc import Iterator, Mapping

import polars as pl

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit
from fairgap.document.exhibits.shared import Record, split
from fairgap.table.doubts import eeo
from fairgap.verbs.audit.page.attributes import AttributeView, attribute_views
from fairgap.verbs.audit.page.impact import about_leavers, count_cells, ll144_records, ll144_words
from fairgap.verbs.audit.publishing import (
    Disclosure,
    category_columns,
    check_publishable,
    published_attributes,
)
from fairgap.verbs.audit.result import AuditResult

_ABOUT = {
    "tool": "Tool",
    "employer": "Employer or agency",
    "auditor": "Independent auditor",
    "audit_date": "Date of the audit",
    "distribution_date": "Distribution date of the tool",
    "period": "Period of the data",
    "data_source": "Source of the data",
    "data_explanation": "Explanation of the data",
    "exclusions": "Why categories are excluded",
}
_FIRST_TO_LAST = ", first stage to last"
_CAVEATS = {
    eeo.OTHER_CATEGORIES.code: (
        "The categories of {} are the data's own. They are not the EEO-1 categories that Local "
        "Law 144 names."
    ),
    eeo.NOT_JOINED.code: (
        "These are not the EEO-1 categories: {} is not joined to race, so Hispanic or Latino "
        "people may be counted under a race."
    ),
    eeo.JOBS_POOLED.code: "These tables are not split by {}. Gaps within jobs may cancel in them.",
}


def publish(result: AuditResult, disclosure: Disclosure) -> str:
    """Counts, rates and impact ratios alone: no interval, verdict, file name or command."""
    from fairgap.document.markup import fill

    check_publishable(result, disclosure)
    about, published = result.design.about, published_attributes(result)
    attributes = [view for view in attribute_views(result) if view.name in published]
    column, left_out = attributes[0].wording.column, list(_left_out(result, disclosure))
    waived = {question.column for question in disclosure.waived}
    kinds = {name: kind for kind, name in category_columns(result).items() if name not in waived}
    everyone = "Everyone included" if left_out else "Everyone assessed"
    steps = {
        f", stage {place}: {column(stage)}": records
        for place, (stage, records) in enumerate(disclosure.stages.items(), start=1)
    }
    # A score belongs to no stage.
    whole = ll144_records(result)
    is_funnel = (pl.col("measure") == "selection_rate") & bool(steps)
    steps |= {_FIRST_TO_LAST: whole.filter(is_funnel), "": whole.filter(~is_funnel)}
    chapters: dict[str, list[Exhibit]] = {}
    for step, records in steps.items():
        for attribute in attributes:
            for (by, name), part in split(attribute.of(records), "by", "slice"):
                title = f"{capital(column(by))}: {name}" if by else everyone
                chapters.setdefault(title, []).extend(_tables(attribute, part, step, kinds))
    return fill(
        "publish.html",
        result.ll144["group"],
        kind="Summary of a bias audit under New York City Local Law 144",
        title=about.get("title") or about["tool"],
        scope=f"{about['employer']}. Audited on {about['audit_date']}.",
        about={title: about[key] for key, title in _ABOUT.items() if about.get(key)},
        unknown=DisplayTable(
            ["Category unknown for", "People assessed"],
            [[capital(a.label), numbers.whole(a.record["unknown_assessed"])] for a in attributes],
        ),
        left_out=DisplayTable(["Left out", "People"], left_out),
        caveats=[_CAVEATS[each.code].format(column(each.column)) for each in disclosure.waived],
        chapters=chapters,
    )


def _left_out(result: AuditResult, disclosure: Disclosure) -> Iterator[Cells]:
    design, rows = result.design, result.table
    # The totals of --out-of are read only in the rows that meet the conditions.
    is_uncounted = "out_of" in result.provenance.settings
    if disclosure.where and (rows["filtered_rows"] or is_uncounted):
        people = "not counted" if is_uncounted else numbers.whole(rows["filtered_rows"])
        yield [f"Outside the audit, which covers only {disclosure.where}", people]
    causes = {"Neither selected nor rejected": rows["set_aside_rows"]}
    causes["Left between stages, so not in the later ones"] = disclosure.leavers
    if design.decision:
        causes["No decision recorded, so in no selection rate"] = rows["blank_decision_rows"]
    if design.score:
        causes["No score recorded, so in no scoring rate"] = rows["blank_score_rows"]
    for cause, size in causes.items():
        if size:
            yield [cause, numbers.whole(size)]


def _tables(
    attribute: AttributeView, records: pl.DataFrame, step: str, kinds: Mapping[str, str]
) -> Iterator[Exhibit]:
    for (measure,), rated in split(records, "measure"):
        rate, chosen, guide = ll144_words(attribute, measure)
        if step == _FIRST_TO_LAST:
            guide += about_leavers(attribute, rated)
        table = DisplayTable(
            ["Category", "People", chosen, rate, "Impact ratio"],
            [_cells(_name(attribute, row["group"], kinds), row) for row in rated.to_dicts()],
            folded=False,
            caption=(
                f"{count(sum(rated['n']), 'person', 'people')} in this table. Of unknown category, "
                f"and not counted: {numbers.whole(rated['unknown_assessed'][0])}."
            ),
        )
        yield Exhibit(measure, f"{rate}s by {attribute.label}{step}", guide, table)


def _name(attribute: AttributeView, group: str, kinds: Mapping[str, str]) -> str:
    """A group in the EEO-1 report's words, for the columns that `kinds` has."""
    columns = attribute.record["columns"]
    labels = group.split(" & ") if len(columns) > 1 else [group]
    if len(labels) != len(columns):
        return group
    return " & ".join(
        (eeo.category(kinds[column], label) if column in kinds else None) or label
        for column, label in zip(columns, labels, strict=True)
    )


def _cells(name: str, record: Record) -> Cells:
    is_excluded = record["set_aside"]
    return [
        Cell(name, "highest rate" if record["highest"] else ""),
        *count_cells(record),
        Cell("excluded", "under 2%") if is_excluded else numbers.decimal(record["impact_ratio"]),
    ]
