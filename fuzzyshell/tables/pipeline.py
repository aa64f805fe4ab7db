"""Stages of work on a table's blocks, which run side by side in threads and keep the blocks in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

SPARE_BLOCKS = 2  # that wait for each stage, so that a slow moment of another leaves no core idle


def in_threads(function: Callable[[T], U], items: Iterable[T], threads: int = 1) -> Iterator[U]:
    """Like `map`, but the next few results are made while the caller works on this one."""
    executor = ThreadPoolExecutor(threads)
    started: deque[Future[U]] = deque()
    try:
        for item in items:
            started.append(executor.submit(function, item))
            if len(started) >= threads + SPARE_BLOCKS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        # No waiting: the collector may close an abandoned generator in any thread, where that can deadlock.
        executor.shutdown(wait=False, cancel_futures=True)


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which may be None. A thread fetches the next few."""
    for item in in_threads(lambda _: next(items, None), repeat(None)):
        if item is None:
            return
        yield item
