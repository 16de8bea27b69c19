"""All that one server holds: its private folder, its workers, and a workspace for each table."""

import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Self, TypeVar

from fairgap.core.errors import InputError
from fairgap.core.settings import Settings
from fairgap.table.formats.files import expanded, find_files
from fairgap.web import reading, runs
from fairgap.web.runs import Run
from fairgap.web.workers import Worker
from fairgap.web.workspace import Workspace

Returned = TypeVar("Returned")


class Desk:
    def __init__(self, folder: Path, keywords: Collection[str]) -> None:
        self.folder, self.keywords = folder, keywords
        self.workspaces: dict[str, Workspace] = {}
        self.has_quit = threading.Event()
        # The worker that reads, and one that waits for the next run, by their modules.
        self._workers: dict[str, Worker] = {}
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        # Starlette spools an upload there.
        self._usual_folder, tempfile.tempdir = tempfile.tempdir, str(self.folder)
        self._worker(reading.__name__)
        return self

    def __exit__(self, *_: object) -> None:
        tempfile.tempdir = self._usual_folder
        self.close()
        for workspace in list(self.workspaces.values()):
            workspace.discard_run()
        shutil.rmtree(self.folder, ignore_errors=True)

    def close(self) -> None:
        self.has_quit.set()
        self._stop_workers()

    def new_workspace(self) -> Workspace:
        key = secrets.token_hex(8)
        (self.folder / key).mkdir()
        self.workspaces[key] = Workspace(key, self.folder / key, self.read)
        return self.workspaces[key]

    def open_in_place(self, table: str) -> str:
        """The address of a table that was named at the start. No request can name one."""
        if table == "-" or not all(isinstance(file.content, Path) for file in find_files(table)):
            raise InputError("The browser reads a table more than once, so name a file.")
        workspace = self.new_workspace()
        workspace.table = str(expanded(table).absolute())
        return workspace.address("table")

    def delete(self, workspace: Workspace) -> None:
        """The workers go too, since they hold its rows."""
        self.workspaces.pop(workspace.key, None)
        workspace.discard_run()
        self._stop_workers()
        shutil.rmtree(workspace.folder, ignore_errors=True)

    def read(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        return self._worker(reading.__name__).call(function, *arguments)

    def prepare_run(self) -> None:
        """Load what a run needs while the user chooses columns."""
        self._worker(runs.MODULE)

    def run(self, workspace: Workspace, keywords: Settings) -> None:
        workspace.discard_run()
        with self._lock:
            worker = self._worker(runs.MODULE)
            del self._workers[runs.MODULE]
        workspace.run = Run(worker, self._release, workspace.folder, workspace.table, keywords)

    def _worker(self, module: str) -> Worker:
        with self._lock:
            if self.has_quit.is_set():
                raise InputError("fairgap has been closed.")
            if module not in self._workers or not self._workers[module].is_alive:
                self._workers[module] = Worker(self.folder, module)
            return self._workers[module]

    def _release(self, worker: Worker) -> None:
        with self._lock:
            if self.has_quit.is_set() or self._workers.setdefault(runs.MODULE, worker) != worker:
                worker.stop()

    def _stop_workers(self) -> None:
        with self._lock:
            while self._workers:
                self._workers.popitem()[1].stop()
