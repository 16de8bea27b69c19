"""Threads that change no result.

Sums taken on several threads round differently, which can change a draw or a last digit.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items in order, making each on another thread while the last is in use."""
    with ThreadPoolExecutor(1) as reader:
        pending = reader.submit(next, items, None)
        while (item := pending.result()) is not None:
            pending = reader.submit(next, items, None)
            yield item


@contextmanager
def one_thread(api: str | None = "blas") -> Iterator[None]:
    """Hold linear algebra to one thread, or with None OpenMP too. It also works as a decorator."""
    with _pools(len(sys.modules)).limit(limits=1, user_api=api):
        yield


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> ThreadpoolController:
    """The libraries' thread pools. Finding them is slow, and only an import can add one."""
    return ThreadpoolController()
