"""How large a file's parts may be. Each limit is checked before the work that it guards."""

import io
from typing import IO, Any

from fairgap.core.errors import InputError

MAX_COLUMNS = 20_000
MAX_CELL = 1 << 24
MAX_LINE = 1 << 24
# Programs often write a whole JSON array on one line.
MAX_JSON_LINE = 1 << 28
MAX_NESTING = 100
# A spreadsheet can save all of its 1,048,576 rows, though they hold nothing.
MAX_EMPTY_LINES = 2_000_000
# Past this many bytes, a packed file may grow by no more than the factor.
FREELY_UNPACKED, MAX_UNPACKING = 1 << 28, 200
# Past this many cells, a sheet may span no more than the factor times its filled cells.
FREE_EXTENT, MAX_SPARSENESS = 5_000_000, 50


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. A table has a row "
            "for each person or case: if this one is the other way round, transpose it."
        )


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED, MAX_UNPACKING * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_UNPACKING} times its size, which is the limit past "
            f"{FREELY_UNPACKED >> 20} MB. If it is sound, unpack it or save it as plain CSV first."
        )


class LimitedStream(io.RawIOBase):
    """A file's unpacked bytes, which stop at the first limit that they pass.

    `stream` unpacks `stored`. `longest_line` is None for a file that is not text.
    """

    def __init__(
        self, stream: IO[bytes], stored: IO[bytes], name: str, longest_line: int | None
    ) -> None:
        self._stream, self._stored = stream, stored
        self._name, self._longest_line = name, longest_line
        self._bytes = self._line_length = self._empty_lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        self._bytes += len(chunk)
        check_unpacked(self._name, self._bytes, self._stored.tell())
        if self._longest_line is not None:
            self._check_lines(chunk, self._longest_line)
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _check_lines(self, chunk: bytes, longest: int) -> None:
        last_end = chunk.rfind(b"\n") if b"\n" in chunk else chunk.rfind(b"\r")
        if last_end >= 0:
            self._line_length = 0
        self._line_length += len(chunk) - last_end - 1
        if self._line_length > longest:
            raise InputError(
                f"{self._name} has a line of over {longest >> 20} MB, which is the limit. "
                "A table has a line for each row."
            )
        if chunk.lstrip(b'\r\n\t\0 ,;|"'):
            self._empty_lines = 0
        else:
            self._empty_lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
        if self._empty_lines > MAX_EMPTY_LINES:
            raise InputError(
                f"{self._name} has over {MAX_EMPTY_LINES:,} empty lines in a row, which is the "
                "limit. Remove them."
            )
