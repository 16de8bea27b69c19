"""Where a verb's results go: files, standard output and the terminal."""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairgap.core import progress
from fairgap.core.options import Options, output, switch

if TYPE_CHECKING:
    from fairgap.document.report import Report

STANDARD_OUTPUT = "-"
EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "undecided": 3}


@dataclass(frozen=True, kw_only=True)
class Outputs(Options):
    """Output."""

    json: str | None = output("Write everything as JSON, or - for standard output.")
    html: str | None = output("Write the report as one page.")
    docx: str | None = output("Write the report as a Word file.")
    xlsx: str | None = output("Write the report as an Excel workbook.")
    full: bool = switch("Print the whole report, and not only its summary.")

    @property
    def takes_standard_output(self) -> bool:
        return not {STANDARD_OUTPUT, "/dev/stdout"}.isdisjoint(self.files("output").values())

    def deliver(self, result: "Report") -> None:
        """Write the reports, move all the run's files into place, and print the summary.

        The summary goes to standard error if a table has standard output, and nowhere if JSON has.
        """
        from fairgap.table.destinations import move_into_place

        if self.html:
            result.to_html(self.html)
        if self.docx:
            result.to_docx(self.docx)
        if self.xlsx:
            result.to_xlsx(self.xlsx)
        progress.hide()
        if self.json:
            with _until_reader_leaves():
                _write_json(result.to_dict(), self.json)
        move_into_place()
        if self.json not in (STANDARD_OUTPUT, "/dev/stdout"):
            from fairgap.document.terminal import show

            with _until_reader_leaves():
                show(
                    result.document(),
                    self.full,
                    sys.stderr if self.takes_standard_output else sys.stdout,
                )


@contextmanager
def _until_reader_leaves() -> Iterator[None]:
    """A reader such as `head` may stop early, which changes neither the files nor the verdict."""
    try:
        yield
        sys.stdout.flush()
    except (OSError, SystemExit) as error:
        if not has_reader_left(error):
            raise
        discard_output()


def has_reader_left(error: BaseException) -> bool:
    """Rich answers a closed pipe by exiting, and Windows calls it an invalid argument."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError | SystemExit)


def discard_output() -> None:
    """Python would complain of a closed pipe again when it flushes at the end."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _write_json(document: dict[str, Any], destination: str) -> None:
    from fairgap.table.destinations import opened_for_writing

    text = json.dumps(document, indent=1, allow_nan=False) + "\n"
    if destination == STANDARD_OUTPUT:
        sys.stdout.write(text)
        return
    with opened_for_writing(destination) as file:
        file.write(text.encode())
