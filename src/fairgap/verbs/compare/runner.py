"""Run tasks here, on several cores or on a Dask cluster, with the same results.

Finished tasks wait on disk, so that an interrupted study resumes. Entries are JSON, never code.
"""

import hashlib
import json
import os
import pickle
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import joblib
from sklearn import config_context

from fairgap.core.errors import InputError
from fairgap.core.progress import track
from fairgap.core.provenance import command_line
from fairgap.core.threads import one_thread
from fairgap.table.destinations import atomic_path
from fairgap.verbs.compare.rows import StudyRows

# What a task's value can depend on.
LIBRARIES = ("fairgap", "lightgbm", "numpy", "polars", "scikit-learn", "scipy")
_VERSIONS = [metadata.version(name) for name in LIBRARIES]

CONNECT_SECONDS = 10
# Starting a worker takes seconds, which a study of fewer rows × tasks does not win back.
_WORTH_WORKERS = 150_000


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


class Task(Protocol):
    @property
    def is_builtin(self) -> bool:
        """Whether it runs fairgap's code only."""

    def run(self, data: StudyRows) -> Any:
        """Plain lists, dicts and numbers that depend on the task and the data alone."""


@dataclass(frozen=True)
class Runner:
    data: StudyRows
    cache: Cache
    jobs: int | None
    client: Any = None

    def run(self, tasks: Sequence[Task], label: str) -> list[Any]:
        """Each task's value, in order. Each is stored as soon as it arrives."""
        keys = [self.cache.key(task) for task in tasks]
        values = [self.cache.get(key) for key in keys]
        waiting = {index: tasks[index] for index, value in enumerate(values) if value is None}
        execute = self._here if self.client is None else self._on_cluster
        for index, value in track(execute(waiting) if waiting else (), label, len(waiting)):
            self.cache.put(keys[index], value)
            values[index] = value
        return values

    def _here(self, tasks: Mapping[int, Task]) -> Iterator[tuple[int, Any]]:
        jobs = min(joblib.effective_n_jobs(self.jobs or -1), len(tasks))
        if self.jobs is None and len(tasks) * len(self.data.truth) < _WORTH_WORKERS:
            jobs = 1
        parallel = joblib.Parallel(
            jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* tasks .*cancelled")
            try:
                yield from parallel(joblib.delayed(_run)(*i, self.data) for i in tasks.items())
            except BrokenExecutor as error:
                raise InputError(
                    "A worker process failed, most often for lack of memory. Run again with "
                    "fewer --jobs to resume."
                ) from error

    def _on_cluster(self, tasks: Mapping[int, Task]) -> Iterator[tuple[int, Any]]:
        """Not through joblib's Dask backend, which waits for ever on a task that kills workers."""
        from distributed import KilledWorker, as_completed

        submit = partial(self.client.submit, pure=False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Scattered data would be lost with its worker. A task's value is made anew.
            data = submit(partial(_identity, self.data), key=f"fairgap-data-{uuid4().hex}")
        futures = [submit(partial(_run, *item), data) for item in tasks.items()]
        try:
            for future in as_completed(futures, loop=self.client.loop):
                yield future.result()
        except (KilledWorker, CancelledError) as error:
            raise InputError(
                f"The cluster gave up on a task ({type(error).__name__}). Check that it is still "
                "running and that its workers have enough memory, then run again to resume."
            ) from None


def _identity(data: StudyRows) -> StudyRows:
    return data


def _run(index: int, task: Task, data: StudyRows) -> tuple[int, Any]:
    with one_thread(None), config_context(transform_output="default"):
        return index, task.run(data)


@contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at that address, or None if there is no address."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        install = command_line(["pip", "install", "fairgap[dask]"])
        raise InputError(f"--scheduler needs Dask: {install}.") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Check that it is running, and give "
            "its address as tcp://HOST:PORT."
        ) from None
    with client:
        if not client.nthreads():
            warnings.warn(f"{scheduler!r} has no workers yet: waiting for one.", stacklevel=2)
        _check_versions(client)
        yield client


def _check_versions(client: Any) -> None:
    for name in LIBRARIES:
        ours = metadata.version(name)
        answers = client.run(metadata.version, name, on_error="return").values()
        # Any other error is a worker that has just left, which the cluster deals with.
        if any(isinstance(a, ImportError) or (isinstance(a, str) and a != ours) for a in answers):
            raise InputError(
                f"Some workers do not have {name} {ours}, so their results could differ. Install "
                "the same versions on the whole cluster."
            )
