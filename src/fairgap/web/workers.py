"""Processes that read tables and run reviews, so that a crash or a cancel leaves the server up."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from fairgap.core import progress
from fairgap.core.errors import InputError

Returned = TypeVar("Returned")
_STOPPED = (
    "The work stopped before it was done, most likely for lack of memory. Try again with fewer "
    "rows or columns."
)
_TICK_SECONDS = 0.25


class Worker:
    """Does one thing at a time. It imports the `module` while it waits for the first."""

    def __init__(self, folder: Path, module: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, folder, module))
        self._process.start()
        theirs.close()
        self._lock = threading.Lock()
        self.steps: list[progress.Step] = []

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def call(self, function: Callable[..., Returned], *arguments: Any) -> Returned:
        """Any failure is an InputError."""
        with self._lock:
            try:
                self._connection.send((function, arguments))
                while (reply := self._connection.recv())[0] == "steps":
                    self.steps = reply[1]
            except (EOFError, OSError):
                self.stop()
                raise InputError(_STOPPED) from None
            finally:
                self.steps = []
        if reply[0] == "refused":
            raise reply[1]
        return reply[1]

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Connection, folder: Path, module: str) -> None:
    # A Ctrl-C reaches every process of the terminal, and the server stops this one.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = str(folder)
    import_module(module)
    thread = ThreadPoolExecutor(1)
    with suppress(EOFError, OSError):
        while True:
            work = thread.submit(_attempt, *connection.recv())
            while wait([work], _TICK_SECONDS).not_done:
                connection.send(("steps", list(progress.running)))
            connection.send(work.result())
    # The server was killed, and could not delete its files.
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _attempt(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "done", function(*arguments)
    except InputError as error:
        return "refused", error
    except MemoryError:
        return "refused", InputError(_STOPPED)
    except BaseException as error:  # A panic in Polars is no Exception.
        if os.environ.get("FAIRGAP_DEBUG"):
            traceback.print_exc()
        text = f"This is a fault in fairgap, and no result: {type(error).__name__}: {error!s:.200}"
        return "refused", InputError(text)
