"""A result that can show itself: as a page, a Word file, a workbook, figures or in a notebook."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from fairgap.analysis.explanation.result import RegressionResult
from fairgap.analysis.withholding.coefficients import without_rare_terms
from fairgap.analysis.withholding.options import MIN_CELL
from fairgap.analysis.withholding.withheld import Withheld
from fairgap.core.numbers import WITHHELD, absent
from fairgap.core.result import Result
from fairgap.document.document import Document
from fairgap.document.exhibits.wording import Wording
from fairgap.narrative.withheld import why_withheld, without_withheld
from fairgap.table.destinations import check_output, opened_for_writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Result):
    """Each renderer loads only when it is asked for."""

    # Whether its reports cannot do without everyone's figure, so that groups go in its place.
    SHOWS_TOTAL: ClassVar[bool] = False
    # The verb's page, which reads the result and so cannot be imported by it.
    _describe: Callable[[Any], Document]

    def document(self) -> Document:
        """What the report holds, in no medium. Its page never sees a figure that is withheld."""
        return self._document

    def __getstate__(self) -> dict[str, Any]:
        """A document cannot be pickled, as its charts are closures."""
        return {name: value for name, value in vars(self).items() if name != "_document"}

    @cached_property
    def _document(self) -> Document:
        least = int(self.provenance.settings.get("min_cell", MIN_CELL))
        if least <= 1:
            return self._describe(self)
        withheld = self._withheld(least)
        shown = self._without(withheld)
        document = self._describe(shown)
        cells = (cell for each in document.exhibits for row in each.table.cells() for cell in row)
        if shown.findings == self.findings and all(c.text != absent(WITHHELD) for c in cells):
            return document
        findings = (*document.result.findings, why_withheld(least, withheld.has_complements))
        return replace(document, result=replace(document.result, findings=findings))

    def _withheld(self, least: int) -> Withheld:
        return Withheld(self, least, self.SHOWS_TOTAL)

    def _without(self, withheld: Withheld) -> Self:
        """A verb extends this for any figure whose record does not say which group it is of."""
        terms = Wording(self, withheld.scope).terms
        findings = without_withheld(self.findings, withheld.hides, terms)
        changes: dict[str, Any] = {**withheld.frames(), "findings": findings}
        if isinstance(self, RegressionResult):
            changes["coefficients"] = without_rare_terms(self.coefficients, withheld)
        return replace(self, **changes)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, also written to `path` if one is given."""
        from fairgap.document.html import page

        text = page(self.document())
        self._write(text.encode(), path)
        return text

    def to_docx(self, path: str | os.PathLike[str]) -> None:
        """Write the report to `path` as a Word file, which says what the page says."""
        from fairgap.document.word.layout import word_file

        self._write(word_file(self.document()), path)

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
