"""What every method is given, and what it gives back."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fuzzyshell.learning.cases import Cases
from fuzzyshell.model import Input, Model, Output


class Clock:
    """A method reports to it and asks it whether to stop, and then finishes with its best so far."""

    def __init__(self, seconds: float | None = None, progress: Callable[[float], None] | None = None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds
        self._progress = progress
        self.interrupted = self.ran_out = False

    @property
    def is_up(self) -> bool:
        self.ran_out = self._end is not None and time.monotonic() >= self._end
        return self.interrupted or self.ran_out

    def report(self, fraction: float) -> None:
        if self._progress:
            self._progress(min(fraction, 1.0))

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


@dataclass(frozen=True, eq=False)
class Task:
    inputs: tuple[Input, ...]  # without terms
    cases: Cases  # the training rows, with a column for each input; NaN is a gap and -1 an unlisted category
    output: Output  # named, with its range and bands
    rules: int | None = None  # as many as were asked for, if any were
    directions: Mapping[str, bool] = field(default_factory=dict)  # by input: whether the output must rise
    seed: int = 0
    clock: Clock = field(default_factory=Clock)

    def narrowed(self, positions: Sequence[int]) -> Task:
        """The same task with these inputs alone."""
        columns = [self.cases.columns[position] for position in positions]
        inputs = tuple(self.inputs[position] for position in positions)
        return replace(self, inputs=inputs, cases=replace(self.cases, columns=columns))


@dataclass(frozen=True, eq=False)
class Draft:
    """Inputs that no rule reads are dropped when it is written, and each named rule is given its support."""

    model: Model
    comments: Mapping[str, str] = field(default_factory=dict)  # by the name of a variable or a rule
    preface: str = ""  # how to read the rules
    notes: Sequence[str] = ()
