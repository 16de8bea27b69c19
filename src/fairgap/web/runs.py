"""One run of a review, as the server sees it."""

import secrets
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from fairgap.core.errors import InputError
from fairgap.core.settings import Settings
from fairgap.web.offered import WRITTEN
from fairgap.web.workers import Worker

MODULE = "fairgap.web.reviewing"
WORD, PAGE, WORKBOOK, VIEW = "review.docx", "review.html", "review.xlsx", "view.html"
CONFIG = "review.toml"
# The files that a run may leave, with what each is for.
DOWNLOADS = {
    WORD: "Word file, to sign",
    PAGE: "Web page",
    WORKBOOK: "Excel workbook",
    WRITTEN["publish"]: "Public summary",
    "pairs.csv": "Files to read",
    "raises.csv": "Raises",
    WRITTEN["disclose"]: "Disclosure",
}
# These hold people's own rows, which a report never does.
PERSONAL = ("pairs.csv", "raises.csv", WRITTEN["disclose"])


class Run:
    """Starts at once. `release` is given the worker when it is free again."""

    def __init__(
        self,
        worker: Worker,
        release: Callable[[Worker], None],
        within: Path,
        table: str,
        keywords: Settings,
    ) -> None:
        self.worker, self.keywords = worker, keywords
        self.key = secrets.token_hex(4)
        # No upload has a name that begins with a full stop.
        self.folder = within / f".{self.key}"
        self.folder.mkdir()
        self.command = ""
        self.error: InputError | None = None
        self._lock, self._ended = threading.Lock(), threading.Event()
        threading.Thread(target=self._work, args=(table, release), daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    @property
    def downloads(self) -> dict[str, str]:
        return {name: text for name, text in DOWNLOADS.items() if (self.folder / name).exists()}

    def discard(self) -> None:
        with self._lock:
            if self.is_running:
                self.worker.stop()
        self._ended.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _work(self, table: str, release: Callable[[Worker], None]) -> None:
        files = {key: str(self.folder / WRITTEN[key]) for key in WRITTEN if key in self.keywords}
        try:
            self.command = self.worker.call(_review, table, self.keywords | files, self.folder)
        except InputError as error:
            self.error = error
        finally:
            with self._lock:
                self._ended.set()
                release(self.worker)


def _review(table: str, keywords: Settings, folder: Path) -> str:
    """The server starts sooner without the renderers."""
    from fairgap.web.reviewing import review

    return review(table, keywords, folder)
