"""Write files whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fairgap.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {str(target)!r}: {error.strerror or error}.") from None
    finally:
        scratch.unlink(missing_ok=True)


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"Cannot write {str(target)!r}: name a file in a folder that exists.")
    if target.exists() and any(Path(own).exists() and target.samefile(own) for own in inputs):
        raise InputError(f"{str(target)!r} is also an input. Name another file to write.")


def write_table(batches: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """Write batches of one schema, in the format that the name's ending asks for."""
    with atomic_path(path) as scratch:
        if scratch.suffix == ".parquet":
            pl.concat(batches).write_parquet(scratch)
            return
        with scratch.open("wb") as file:
            for number, batch in enumerate(batches):
                batch.write_csv(file, include_header=number == 0)
