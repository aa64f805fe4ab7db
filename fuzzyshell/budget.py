"""The time that a search may take, and its reports of progress."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fuzzyshell.errors import UsageError

Progress = Callable[[float], object]  # is called with the share of the work that is done, from 0 to 1


class Budget:
    """A limit on time. A search asks whether it is up, and then finishes with its best result so far.

    `seconds` is None for no limit, and 0 for only the work that cannot be left out.
    """

    def __init__(
        self,
        seconds: float | None = None,
        progress: Progress | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if seconds is not None and not seconds >= 0:
            raise UsageError(f"The time limit is {seconds} seconds, but it must be 0 or more.")
        self._clock, self._progress = clock, progress
        self._end = math.inf if seconds is None else clock() + seconds
        self.interrupted = self.ran_out = False
        self._done = 0.0

    @classmethod
    def of_processor(cls, seconds: float) -> Budget:
        """Processor time, so that a busy machine comes to the same result as an idle one."""
        return cls(seconds, clock=time.thread_time)

    @property
    def left(self) -> float:
        """In seconds."""
        return 0.0 if self.interrupted else max(0.0, self._end - self._clock())

    @property
    def is_up(self) -> bool:
        self.ran_out = self._clock() >= self._end
        return self.interrupted or self.ran_out

    def share(self, fraction: float) -> Budget:
        """A budget for one part of the work. What that part does not use is left for the rest."""
        return Budget(self.left * fraction, clock=self._clock)

    def report(self, fraction: float) -> None:
        """Passes on the share of the work that is done, which never goes back."""
        self._done = min(max(fraction, self._done), 1.0)
        if self._progress:
            self._progress(self._done)

    def finish(self) -> None:
        """Reports that the work is done, unless it was interrupted."""
        if self._done < 1 and not self.interrupted:
            self.report(1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that this takes does not count."""
        start = self._clock()
        yield
        self._end += self._clock() - start

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """The first Ctrl-C ends the time. A second has its usual effect."""

        def stop(*_: object) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if ours := usual and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
