"""How a result was made: its rows, its columns and its settings, for every verb and medium."""

from collections.abc import Mapping
from typing import Any

from fairgap.core import numbers
from fairgap.core.arguments import as_list
from fairgap.core.words import capital, listed
from fairgap.document.document import Cell, Cells, DisplayTable, Document, Exhibit, Methodology
from fairgap.document.exhibits.shared import Record

_TYPES = {"number": "numbers", "label": "categories", "date": "dates", "band": "ordered bands"}
_ROLES = {
    "sensitive": "group",
    "proxy": "chance of a group",
    "truth": "true outcome",
    "count": "number of people",
    "control": "factor allowed for",
    "by": "way to split the table",
    "where": "filter",
}


def accounts(document: Document) -> list[Exhibit]:
    """Where every row went, and how each column was read."""
    tables = [Exhibit("rows", "Every row", "", _rows(document.making))]
    types = getattr(document.result, "column_types", None)
    if types is not None and len(types):
        table = DisplayTable(
            ["Column", "Used as", "Read as"], list(map(_read, types.to_dicts())), 3
        )
        tables.append(Exhibit("column_types", "How each column was read", "", table))
    return tables


def _read(column: Record) -> Cells:
    unit = f" in {column['unit']}" if column["unit"] else ""
    direction = "lower is better" if column["lower_is_better"] else ""
    return [
        Cell(column["column"], column["label"] or ""),
        _ROLES.get(column["role"], column["role"].replace("_", " ")),
        Cell(_TYPES[column["type"]] + unit, direction),
    ]


def _rows(making: Methodology) -> DisplayTable:
    total = numbers.whole(sum(rows for _, rows in making.rows))
    table: list[Cells] = [[Cell("Rows read", tone="marked"), Cell(total, tone="marked")]]
    for indent, fates in enumerate((making.rows, making.overlapping_rows), 1):
        table += [[Cell(fate, indent=indent), numbers.whole(rows)] for fate, rows in fates if rows]
    return DisplayTable(["What became of them", "Rows"], table, folded=False)


def inputs(document: Document) -> dict[str, str]:
    """This reads every input file again, for its digest."""
    digests = document.result.provenance.sha256()
    facts = {"Table": document.result.provenance.source}
    for name, digest in digests.items():
        title = f"SHA-256 of {name}" if len(digests) > 1 else "SHA-256"
        facts[title] = digest or "None: the file has changed or gone since it was read."
    return facts | dict(document.making.facts)


def settings(document: Document) -> dict[str, str]:
    used = document.result.provenance.settings.items()
    texts = {capital(name.replace("_", " ")): _text(value) for name, value in used}
    return texts | {"Version": f"fairgap {document.result.provenance.version}"}


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (key if item is None else f"{key} = {_text(item)}" for key, item in value.items())
        return listed(map(str, pairs), 30)
    return listed(map(str, as_list(value)), 30)
