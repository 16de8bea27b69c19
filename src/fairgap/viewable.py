"""The views that every result offers. The rendering itself loads only when asked for."""

import os
from typing import Any


class Viewable:
    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, also written to `path` if one is given."""
        from fairgap.report.html import render

        return render(self, path)

    def figures(self) -> dict[str, Any]:
        """The report's Matplotlib figures, by name."""
        from fairgap.report.html import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from fairgap.report.html import notebook_view

        return notebook_view(self)
