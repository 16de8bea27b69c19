"""A result that can show itself: as a page, as a workbook, as figures or in a notebook."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairgap.core.result import Result
from fairgap.document.document import Document
from fairgap.table.destinations import check_output, opened_for_writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Result):
    """Each renderer loads only when it is asked for."""

    # The verb's page, which reads the result and so cannot be imported by it.
    _describe: Callable[[Any], Document]

    def document(self) -> Document:
        """What the report holds, in no medium."""
        return self._describe(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, also written to `path` if one is given."""
        from fairgap.document.html import page

        text = page(self.document())
        self._write(text.encode(), path)
        return text

    def to_xlsx(self, path: str | os.PathLike[str]) -> None:
        """Write the report to `path` as a workbook: the summary, then a sheet for each table."""
        from fairgap.document.workbook import workbook

        self._write(workbook(self.document()), path)

    def figures(self) -> "dict[str, Figure]":
        """The report's Matplotlib figures, by name."""
        from fairgap.document.html import figures

        return figures(self.document())

    def _repr_html_(self) -> str:
        from fairgap.document.html import notebook_view

        return notebook_view(self.document())

    def _write(self, content: bytes, path: str | os.PathLike[str] | None) -> None:
        if path is not None:
            check_output(path, self.provenance.inputs)
            with opened_for_writing(path) as file:
                file.write(content)
