"""Find the files that the user names, and open them as bytes or as text."""

import atexit
import bz2
import codecs
import errno
import glob
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO, Any

import polars as pl

from fairgap.core.errors import InputError, closest
from fairgap.core.passwords import is_url, without_password
from fairgap.core.provenance import short_name
from fairgap.core.questions import LayoutInDoubt
from fairgap.table.formats.limits import MAX_LINE, LimitedStream

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError)
_IN_FOLDERS = (".parquet", ".pq", ".arrow", ".feather", ".csv", ".tsv", ".jsonl", ".ndjson")
# Such a folder keeps its old versions' files, and only its log tells them from the live ones.
_TABLE_LOGS = {"_delta_log": "Delta", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}
_ENCODINGS = {
    "cp1252": "As CSV on Windows, in a Western language",
    "utf-16": "As 'Unicode text'",
    "mac-roman": "As CSV on an older Mac",
    "cp1250": "On Windows, in a Central European language",
}
_CHUNK = 1 << 18


@dataclass(frozen=True)
class File:
    """A file on disk, or the nameless copy of a stream that can be read only once."""

    name: str
    content: Path | IO[bytes]
    ending: str = ""
    compression: str = ""

    @classmethod
    def from_path(cls, path: Path, name: str) -> "File":
        if re.search("[\ud800-\udfff]", str(path.absolute())):
            raise InputError(f"The path of {name!r} is not UTF-8. Rename the file or its folder.")
        with reading(name), path.open("rb") as stream:
            if not path.is_file():
                return cls.copied(stream, name, _ending(path))
            return cls(name, path, _ending(path), _compression(stream.read(2), path))

    @classmethod
    def copied(cls, stream: IO[bytes], name: str, ending: str = "") -> "File":
        with reading(name):
            copy, start = scratch_file(), stream.read(2)
            copy.write(start)
            shutil.copyfileobj(stream, copy)
            copy.flush()
            file = cls(name, copy, ending, _compression(start, Path()))
        weakref.finalize(file, copy.close)
        return file

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with self._stored() as stored:
            yield self._decompressed(stored)

    @contextmanager
    def _stored(self) -> Iterator[IO[bytes]]:
        source = self.content if isinstance(self.content, Path) else os.dup(self.content.fileno())
        with reading(self.name), open(source, "rb") as stream:  # noqa: PTH123
            stream.seek(0)
            yield stream

    def _decompressed(self, stored: IO[bytes]) -> IO[bytes]:
        return _DECOMPRESSORS[self.compression](stored) if self.compression else stored

    @contextmanager
    def limited(self, longest_line: int | None = None) -> Iterator[IO[bytes]]:
        """The unpacked bytes as a stream that cannot seek, and stops at the size limits."""
        with self._stored() as stored:
            raw = LimitedStream(self._decompressed(stored), stored, self.name, longest_line)
            yield io.BufferedReader(raw, _CHUNK)

    @contextmanager
    def text(self, encoding: str | None, longest_line: int = MAX_LINE) -> Iterator[IO[str]]:
        """Decoded text, with its line ends as they are."""
        with self.limited(longest_line) as stream:
            try:
                codec = "utf-8-sig" if is_utf8(encoding) else encoding
                text = io.TextIOWrapper(stream, codec, newline="")
            except LookupError:
                raise InputError(
                    f"--encoding {encoding!r} is not known. Usual ones are cp1252 and utf-16."
                ) from None
            with text:
                try:
                    yield text
                except UnicodeError as error:
                    raise undecodable(self.name, encoding, error) from None

    @contextmanager
    def unpacked(self) -> Iterator[Path | IO[bytes]]:
        """The content for Polars to scan, which keeps a handle of its own on a nameless file."""
        if isinstance(self.content, Path) and not self.compression:
            yield self.content.absolute()
        elif not self.compression:
            with self.binary() as stream:
                is_named = sys.platform == "win32" and not isinstance(self.content, Path)
                yield Path(self.content.name) if is_named else stream
        else:
            with self.limited() as stream, scratch_file() as copy:
                shutil.copyfileobj(stream, copy)
                yield scannable(copy)

    @property
    def size(self) -> int:
        if isinstance(self.content, Path):
            return self.content.stat().st_size
        return os.fstat(self.content.fileno()).st_size


def find_files(name: str) -> list[File]:
    """The file, the files of the folder or the matches of the pattern, in order of name."""
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' reads a table from standard input, but nothing is piped in.")
        return [File.copied(sys.stdin.buffer, "Standard input")]
    if is_url(name):
        url = without_password(name)
        raise InputError(f"{url!r} is a URL, and a local file is needed here. Download it first.")
    path, short = expanded(name), short_name(name)
    with reading(name):
        paths = matching_paths(name)
        if paths == [path]:
            return [File.from_path(path, short)]
        if name and path.is_dir() and not paths:
            raise InputError(f"The folder {name!r} holds no Parquet, Arrow, CSV or JSON Lines.")
        if not paths:
            near = closest(path.name, (other.name for other in path.parent.glob("*")))
            hint = f" Did you mean {str(path.with_name(near))!r}?" if near else ""
            raise InputError(f"There is no file {name!r}.{hint}")
        _refuse_versioned(name, paths)
    hidden = len(path.parts) - len(Path(short).parts)
    return [File.from_path(part, str(Path(*part.parts[hidden:]))) for part in paths]


def _refuse_versioned(name: str, parts: list[Path]) -> None:
    for folder in {folder for part in parts for folder in part.absolute().parents}:
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{name!r} holds a {kind} table, whose files include rows that were changed "
                    "or deleted. Export its current version as Parquet, and name that."
                )


def matching_paths(name: str) -> list[Path]:
    """A file that exists is taken by its name, even if that looks like a pattern."""
    path = expanded(name)
    if not name:
        return []
    if path.is_dir():
        parts = (part for part in path.rglob("*") if _is_named_as_part(part, path))
        return sorted(filter(Path.is_file, parts), key=_natural_order)
    if path.exists():
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(filter(Path.is_file, matches), key=_natural_order)


def would_be_read(path: Path, name: str) -> bool:
    """Whether a file at this real `path` would be a part of the folder or the pattern `name`."""
    source = Path(os.path.realpath(expanded(name)))
    if source.is_dir():
        return path.is_relative_to(source) and _is_named_as_part(path, source)
    return not source.exists() and _fits_pattern(path.parts, source.parts)


def _fits_pattern(names: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    if not (names and patterns):
        return names == patterns
    if patterns[0] == "**":
        return _fits_pattern(names, patterns[1:]) or _fits_pattern(names[1:], patterns)
    return fnmatchcase(names[0], patterns[0]) and _fits_pattern(names[1:], patterns[1:])


def scratch_file() -> IO[bytes]:
    """A file with no name, so that no copy of the user's data can outlive the process.

    On Windows, Polars reads an open file whole, so there it has a name, and goes at exit.
    """
    if sys.platform == "win32":
        return tempfile.NamedTemporaryFile(dir=_scratch_folder(), delete=False)
    return tempfile.TemporaryFile()


def scannable(copy: IO[bytes]) -> Path | IO[bytes]:
    """A finished `scratch_file`, in the form that Polars can stream."""
    copy.flush()
    copy.seek(0)
    return Path(copy.name) if sys.platform == "win32" else copy


@cache
def _scratch_folder() -> str:
    folder = tempfile.mkdtemp(prefix="fairgap-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def is_utf8(encoding: str | None) -> bool:
    return encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def undecodable(name: str, encoding: str | None, error: UnicodeError | None = None) -> InputError:
    where = ""
    if isinstance(error, UnicodeDecodeError):
        where = f" at {repr(error.object[max(error.start - 12, 0) : error.end + 12])[1:]}"
    return LayoutInDoubt.of(
        f"{name} is not {encoding or 'UTF-8'} text{where}.",
        "Name its encoding with --encoding: Windows programs usually write cp1252, or utf-16 for "
        "'Unicode text'.",
        "How was it saved?",
        {words: ["--encoding", codec] for codec, words in _ENCODINGS.items() if codec != encoding},
    )


@contextmanager
def reading(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into one line for the user."""
    damage: tuple[type[BaseException], ...] = (*_DAMAGE, pl.exceptions.PanicException, *others)
    try:
        yield
    except InputError:
        raise
    except damage as error:
        cause = getattr(error, "strerror", None) or str(error).strip() or "it is damaged"
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            cause = f"there is no room for its temporary copy ({cause}). Free some, or set TMPDIR"
        raise InputError(
            f"{name} cannot be read: {cause.splitlines()[0][:200].rstrip('.')}."
        ) from None


def expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on '~$a.xlsx')


def _ending(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


def _compression(start: bytes, path: Path) -> str:
    # Browsers unpack a .gz without renaming it, and a pipe has no name at all.
    if start == b"\x1f\x8b":
        return ".gz"
    return path.suffix.lower() if path.suffix.lower() in (".bz2", ".xz") else ""


def _is_named_as_part(path: Path, folder: Path) -> bool:
    """Spark and others leave markers such as _SUCCESS and .crc beside the data."""
    hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    # Hive's and Trino's parts have a number and no ending, as 000000_0 does; a README has neither.
    is_numbered = not _ending(path) and any(map(str.isdigit, path.name))
    return not hidden and (_ending(path) in _IN_FOLDERS or is_numbered)


def _natural_order(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), str(path))
