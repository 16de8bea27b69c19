"""The steps that are running, and their bars on a terminal if they turn out to be slow."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 2.0
Item = TypeVar("Item")


@dataclass(eq=False)
class Step:
    label: str
    total: float | None
    done: float = 0


# The outermost comes first.
running: list[Step] = []
# One display holds every running step, since a terminal has room for only one.
_display: "Progress | None" = None


def track(items: Iterable[Item], label: str, total: float | None = None) -> Iterator[Item]:
    """Yield the items, and advance a bar after each."""
    with working(label, len(items) if isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def working(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a step while the block runs. Yields a function that adds to the amount done."""
    step = Step(label, total)
    running.append(step)
    try:
        with _bar(label, total) as advance_bar:

            def advance(amount: float) -> None:
                step.done += amount
                advance_bar(amount)

            yield advance
    finally:
        running.remove(step)


@contextmanager
def _bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    with _shared_display() as display:
        step = display.add_task(label, total=total)
        try:
            yield lambda amount: display.advance(step, amount)
        finally:
            display.remove_task(step)


def hide() -> None:
    """Clear the bars, so that something else can be printed."""
    if _display is not None:
        _display.disable = True
        _display.live.stop()


@contextmanager
def _shared_display() -> Iterator["Progress"]:
    global _display
    if _display is not None:
        yield _display
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    display = _display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    timer = threading.Timer(QUIET_SECONDS, display.start)
    timer.start()
    try:
        yield display
    finally:
        timer.cancel()
        timer.join()
        hide()
        _display = None
