"""The flags that several verbs share."""

from dataclasses import asdict, dataclass
from typing import Annotated, cast

from cyclopts import Parameter

from fairgap.table.options import ReadKeywords

# Values such as -999, and the - that means standard input or output, begin with a hyphen.
Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Texts = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    missing
        TOKEN or COL=TOKEN: another marker that means blank. Repeatable.
    not_missing
        TOKEN or COL=TOKEN: keep a default marker, such as NA, as a value. Repeatable.
    columns
        Names for a file with no header, as a,b,c.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    decimal
        The decimal mark, . or , for a file that leaves it in doubt.
    separator
        The character between cells, or tab, for a file that leaves it in doubt.
    header_row
        The row that holds the column names, counted from 1, for a file that leaves it in doubt.
    ragged
        Accept rows that end early. Their absent cells are blank.
    sheet
        The name or number of the sheet to read from a workbook.
    """

    missing: Texts = None
    not_missing: Texts = None
    columns: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    header_row: int | None = None
    ragged: bool = False
    sheet: str | None = None

    def keywords(self) -> ReadKeywords:
        """The flags that were given, as keywords of a public function."""
        given = {k: v for k, v in asdict(self).items() if v is not None and v is not False}
        return cast(ReadKeywords, given)
