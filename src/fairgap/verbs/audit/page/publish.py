"""The summary of a bias audit that New York City's Local Law 144 has an employer publish."""

from collections.abc import Iterator

from fairgap.core import numbers
from fairgap.core.findings import count
from fairgap.core.words import capital
from fairgap.document.document import Cell, Cells, DisplayTable, Exhibit
from fairgap.document.exhibits.shared import Record, split
from fairgap.verbs.audit.page.attributes import AttributeView, attribute_views
from fairgap.verbs.audit.page.impact import ll144_records, ll144_words
from fairgap.verbs.audit.publishing import check_publishable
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


def publish(result: AuditResult) -> str:
    """Counts, rates and impact ratios alone: no interval, verdict, file name or command."""
    from fairgap.document.markup import fill

    check_publishable(result)
    about, attributes = result.design.about, list(attribute_views(result))
    chapters: dict[str, list[Exhibit]] = {}
    for attribute in attributes:
        for title, exhibit in _tables(attribute):
            chapters.setdefault(title, []).append(exhibit)
    return fill(
        "publish.html",
        result.ll144["group"],
        kind="Summary of a bias audit under New York City Local Law 144",
        title=about.get("title") or about["tool"],
        scope=f"{about['employer']}. Audited on {about['audit_date']}.",
        about={title: about[key] for key, title in _ABOUT.items() if about.get(key)},
        unknown=DisplayTable(
            ["Category unknown for", "People"],
            [[capital(a.label), numbers.whole(a.record["unknown_assessed"])] for a in attributes],
        ),
        chapters=chapters,
    )


def _tables(attribute: AttributeView) -> Iterator[tuple[str, Exhibit]]:
    records = attribute.of(ll144_records(attribute.result))
    for (by, name, measure), found in split(records, "by", "slice", "measure"):
        rate, chosen, guide = ll144_words(attribute, measure)
        table = DisplayTable(
            ["Category", "People", chosen, rate, "Impact ratio"],
            [_cells(record) for record in found.iter_rows(named=True)],
            folded=False,
            caption=f"{count(sum(found['n']), 'person', 'people')} in this table.",
        )
        title = f"{capital(attribute.wording.column(by))}: {name}" if by else "Everyone assessed"
        yield title, Exhibit(measure, f"{rate}s by {attribute.label}", guide, table)


def _cells(record: Record) -> Cells:
    is_excluded = record["set_aside"]
    return [
        Cell(record["group"], "highest rate" if record["highest"] else ""),
        numbers.whole(record["n"]),
        numbers.whole(record["selected"]),
        numbers.percent(record["rate"]),
        Cell("excluded", "under 2%") if is_excluded else numbers.decimal(record["impact_ratio"]),
    ]
