"""Write files whole or not at all, together or not at all, and never over an input."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from fairgap.core.errors import InputError
from fairgap.core.options import Options, flag_name
from fairgap.table.formats.files import matching_paths, would_be_read

PathName = str | os.PathLike[str]
_MAY_BE_PRINTED = ("json", "out")


@dataclass(frozen=True)
class _Staged:
    name: str
    scratch: Path
    target: Path


_waiting: ContextVar[list[_Staged] | None] = ContextVar("waiting", default=None)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Files written in the block wait beside their places, and all move in if it succeeds."""
    if _waiting.get() is not None:
        yield
        return
    staged: list[_Staged] = []
    token = _waiting.set(staged)
    try:
        yield
        move_into_place()
    finally:
        _waiting.reset(token)
        _remove(file.scratch for file in staged)


def move_into_place() -> None:
    """Move the waiting files now. If one cannot move, those before it go back as they were."""
    staged, backups = _waiting.get() or [], dict[Path, Path | None]()
    try:
        for file in staged:
            with _writing(file.name):
                if len(staged) > 1:
                    backups[file.target] = _backup(file.target)
                file.scratch.replace(file.target)
    except BaseException:
        for target, backup in backups.items():
            with suppress(OSError):
                _restore(target, backup)
        raise
    finally:
        _remove(filter(None, backups.values()))
    staged.clear()


@contextmanager
def atomic_path(path: PathName) -> Iterator[Path]:
    """Yield a scratch path, whose content replaces `path` if the block succeeds.

    A link is followed, and a file keeps its permissions. A device or pipe is appended to.
    """
    if is_stream(path):
        with opened_for_writing(path) as stream, tempfile.NamedTemporaryFile() as copy:
            yield Path(copy.name)
            shutil.copyfileobj(copy, stream)
        return
    with all_or_nothing(), _writing(path):
        target, waiting = Path(os.path.realpath(path)), _waiting.get()
        scratch = _hidden_beside(target)
        assert waiting is not None
        waiting.append(_Staged(os.fspath(path), scratch, target))
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield scratch
        # Some file systems report a full disk only now.
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)


@contextmanager
def opened_for_writing(path: PathName) -> Iterator[IO[bytes]]:
    """An open file that replaces `path` on success. A device or pipe is written at once."""
    if is_stream(path):
        with _writing(path), Path(path).open("ab") as stream:
            yield stream
    else:
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            yield file


def check_outputs(
    settings: Collection[Options], tables: Iterable[object], other_inputs: Iterable[str] = ()
) -> None:
    """`check_output` for every file that a run's `settings` write, which must all differ.

    `tables` are as the user named them. A switch `overwrite` lets `out` replace one.
    """
    named = [table for table in tables if isinstance(table, str | os.PathLike)]
    others = [*other_inputs, *(name for options in settings for name in options.files().values())]
    joins = (join for options in settings for join in options.given().get("join", ()))
    others += [join.file for join in joins if join.file]
    places = set[str]()
    for options in settings:
        for keyword, name in options.files("output").items():
            if name == "" or (name == "-" and keyword not in _MAY_BE_PRINTED):
                raise InputError(f"{flag_name(keyword)} takes the name of a file.")
            place = "-" if name in ("-", "/dev/stdout") else os.path.realpath(name)
            if place in places and place != os.devnull:
                where = "standard output" if place == "-" else "the same file"
                raise InputError(f"Two outputs go to {where}. Give each its own file.")
            places.add(place)
            overwrite = getattr(options, "overwrite", None) if keyword == "out" else None
            check_output(name, others)
            check_output(name, named, overwrite)


def check_output(path: PathName, inputs: Iterable[PathName], overwrite: bool | None = None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is read.

    `overwrite` lets it replace an input of one file; None means that there is no such flag.
    """
    name = os.fspath(path)
    with _writing(path):
        if name != "-" and not is_stream(path):
            _check_writable(name)
        written = _identity(name, sys.stdout)
        for source in map(str, inputs):
            parts = [source] if source == "-" else list(map(str, matching_paths(source)))
            is_read = written is not None and written in _identities(parts)
            if is_read and not (overwrite and len(parts) == 1 and name != "-"):
                remedy = ", or pass --overwrite" if overwrite is False else ""
                raise InputError(f"{name!r} is also an input. Name another file to write{remedy}.")
            if not is_read and name != "-" and would_be_read(Path(os.path.realpath(name)), source):
                raise InputError(
                    f"{name!r} would become a part of the input {source!r}, and later runs would "
                    "read it too. Write it somewhere else."
                )


def is_stream(path: PathName) -> bool:
    target = Path(path)
    if os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return target.exists() and not (target.is_file() or target.is_dir())


def _check_writable(name: str) -> None:
    target = Path(os.path.realpath(name))
    if target.is_symlink():
        raise InputError(f"Cannot write {name!r}: it is a link that leads back to itself.")
    if target.is_dir() or not target.parent.is_dir() or name.endswith(os.sep):
        raise InputError(f"Cannot write {name!r}: name a file in a folder that exists.")
    if not all(os.access(place, os.W_OK) for place in (target, target.parent) if place.exists()):
        raise InputError(f"Cannot write {name!r}: it, or its folder, is read-only.")


def _identities(parts: list[str]) -> Iterator[tuple[int, int] | None]:
    for part in parts:
        yield _identity(part, sys.stdin)
        if part.lower().endswith(".sas7bdat"):
            catalogues = Path(part).parent.glob("*.sas7bcat")
            yield from (_identity(str(catalogue), sys.stdin) for catalogue in catalogues)


def _identity(name: str, standard: IO[str] | None) -> tuple[int, int] | None:
    """What tells a regular file from every other, by whichever name or redirection it comes."""
    try:
        status = os.fstat(standard.fileno()) if name == "-" and standard else Path(name).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")


def _backup(target: Path) -> Path | None:
    """Keep a file's present content within reach. Not every file system has hard links."""
    if not target.exists():
        return None
    backup = _hidden_beside(target)
    try:
        backup.hardlink_to(target)
    except OSError:
        shutil.copy2(target, backup)
    return backup


def _restore(target: Path, backup: Path | None) -> None:
    if backup is None:
        target.unlink()
    else:
        backup.replace(target)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _writing(path: PathName) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        # Polars wraps the system's error while it writes Parquet.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"Cannot write {os.fspath(path)!r}: {cause}.") from None
