"""Finished tasks on disk, so that an interrupted study resumes. Entries are JSON, never code."""

import hashlib
import json
import os
import pickle
import warnings
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from fairgap.core.errors import InputError
from fairgap.table.destinations import atomic_path

# What a task's value can depend on.
LIBRARIES = ("fairgap", "lightgbm", "numpy", "polars", "scikit-learn", "scipy")
_VERSIONS = [version(name) for name in LIBRARIES]


class Cache:
    """A folder that the user names keeps its entries. The default one is emptied on success."""

    def __init__(self, folder: str | os.PathLike[str] | None, data_digest: str) -> None:
        self._is_kept = folder is not None
        self._folder = _default_folder() if folder is None else _prepared(Path(folder))
        self._salt = (data_digest, _VERSIONS)
        self._used: set[Path] = set()
        self._is_writable = True

    def key(self, task: Any) -> str | None:
        """None for a task that is not cached.

        A key sees the settings of a user's own object but not its code, which may be edited
        between two runs. Such tasks are therefore cached only on request.
        """
        if not (task.is_builtin or self._is_kept):
            return None
        try:
            return joblib.hash((self._salt, task), hash_name="sha1")
        except (pickle.PicklingError, AttributeError, TypeError):
            return None

    def get(self, key: str | None) -> Any:
        """The stored value, or None if it is absent or damaged."""
        if key is None:
            return None
        try:
            checksum, _, body = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return json.loads(body) if checksum == _checksum(key, body) else None

    def put(self, key: str | None, value: Any) -> None:
        if key is None or not self._is_writable:
            return
        body = json.dumps(value).encode()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_path(self._path(key)) as scratch:
                scratch.write_bytes(_checksum(key, body) + b"\n" + body)
        except (OSError, InputError):
            self._is_writable = False
            warnings.warn(
                f"Cannot write to {str(self._folder)!r}, so this study could not resume after an "
                "interruption. Name another folder with --cache.",
                stacklevel=2,
            )

    def finish(self) -> None:
        for path in () if self._is_kept else self._used:
            with suppress(OSError):
                path.unlink()

    def _path(self, key: str) -> Path:
        path = self._folder / f"{key}.task"
        self._used.add(path)
        return path


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def _default_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base, "fairgap")


def _prepared(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--cache cannot use {str(folder)!r}: {error.strerror}.") from None
    return folder
