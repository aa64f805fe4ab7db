"""The usual values of each input, and the size of a small, round change in it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from fuzzyshell.formatting import significant
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Shape, find
from fuzzyshell.search.axes import Axis
from fuzzyshell.search.space import Space

STEPS = 40  # across the usual range, or somewhat more, to make the step round
STEP_SLACK = 1.001  # rounding must not turn a step of 2 into one of 1
WIDENING = 30  # usual ranges to each side, for an input with no declared range
EVEN_CHOICES = 9  # values to try, evenly spaced: the ends, and the eighths between them
USUAL_QUANTILES = (0.05, 0.95)  # of the data; outliers must not stretch the range
CLEAN_DIGITS = 12  # drops the noise that multiplying by a step leaves
COUNT_WIDTH, WHOLE_TERMS_COUNT_WIDTH = 4, 2  # a range this wide may be a count; less will do with whole terms
USUAL_DAYS = 20 * 365  # to each side of a usual date: longer than any waiting period
LARGE_AMOUNT = 1000  # a range that reaches it is taken to be money


@dataclass(frozen=True, eq=False)
class UsualRange:
    """The usual values of one input, from `low` to `high`. For categories, those two mean nothing."""

    variable: Input
    low: float
    high: float
    landmarks: Array  # where a term or a comparison turns
    is_whole: bool | None = None  # None where no data says
    is_guessed: bool = False  # neither terms nor data gave the ends
    is_mostly_missing: bool = False  # as a second borrower's figures are, or the date of a bankruptcy

    @property
    def width(self) -> float:
        """The unit in which a change in this input is measured."""
        return self.high - self.low

    def step(self, width: float, value: float = 0, steps: int = STEPS) -> float:
        """A round step across `width`: 1, 2 or 5 times a power of ten, and at least 1 for a count."""
        power = 10.0 ** math.floor(math.log10(width / steps))
        step = max(
            each * power for each in (1, 2, 5) if each == 1 or each * power <= width / steps * STEP_SLACK
        )
        return max(step, 1) if self._is_count(width, value) else step

    def _is_count(self, width: float, value: float) -> bool:
        if self.is_whole is not None:
            return self.is_whole
        if value % 1 > 0:
            return False
        return width >= (COUNT_WIDTH if (self.landmarks % 1).any() else WHOLE_TERMS_COUNT_WIDTH)

    def rounded(self, values: Array, step: float | None = None) -> Array:
        """The nearest multiples of the step, within the declared range."""
        step = step or self.step(self.width)
        values = np.array([significant(each, CLEAN_DIGITS) for each in np.round(values / step) * step])
        return values.clip(*self.variable.range) if self.variable.range else values

    def allowed(self, values: Array) -> Array:
        """The distinct values that the input takes, and that are not codes for a missing value."""
        low, high = self.variable.range or (-math.inf, math.inf)
        codes = [code for code in self.variable.missing_codes if not isinstance(code, str)]
        is_whole = self.variable.decimals is None or values % 1 == 0
        return np.unique(values[(values >= low) & (values <= high) & is_whole & ~np.isin(values, codes)])

    def widened(self) -> UsualRange:
        """A wider range, for when no usual value will do: the declared one, or else a much wider one."""
        if self.variable.categories or self.variable.is_date:
            return self
        low = self.low - WIDENING * self.width if self.low < 0 else 0.0
        low, high = self.variable.range or (low, self.high + WIDENING * self.width)
        return replace(self, low=low, high=high, is_guessed=False)

    def choices(self) -> Array:
        """A few usual values to try, starting from the middle of the range."""
        if self.variable.categories:
            return np.arange(len(self.variable.categories), dtype=float)
        inside = self.landmarks[(self.landmarks >= self.low) & (self.landmarks <= self.high)]
        values = self.allowed(np.append(self.rounded(np.linspace(self.low, self.high, EVEN_CHOICES)), inside))
        values = values[np.argsort(abs(values - (self.low + self.high) / 2), kind="stable")]
        return np.append(np.nan, values) if self.is_mostly_missing else values


def usual_ranges(space: Space, examples: Array, data: Array | None = None) -> list[UsualRange]:
    """The usual range of each input: from the data, else the terms, else the examples, else a guess."""
    found = []
    for at, variable in enumerate(space.model.inputs):
        if variable.categories:
            found.append(UsualRange(variable, 0, 1, np.empty(0)))
            continue
        if variable.is_date:
            found.append(_of_dates(variable, space.inputs[at], examples[at] if data is None else data[at]))
            continue
        landmarks, of_terms = space.inputs[at].landmarks, _term_extents(variable)
        in_rules = of_terms if len(of_terms) > 1 else landmarks
        in_data = np.empty(0) if data is None else _known(data[at])
        in_examples = _known(examples[at])
        firm = _ends(np.quantile(in_data, USUAL_QUANTILES) if len(in_data) else in_data) or _ends(in_rules)
        hints = np.append(in_rules, in_examples)
        low, high = firm or _ends(hints) or _guess(variable, hints)
        is_whole = None
        if variable.decimals == 0:
            is_whole = True
        elif len(in_data):
            is_whole = not (in_data % 1).any()
        elif (in_examples % 1).any():
            is_whole = False
        thresholds = np.setdiff1d(landmarks, space.scope.landmarks(variable.terms))
        is_absent = variable.optional and firm is None and 2 * len(in_examples) < len(examples[at])
        found.append(
            UsualRange(
                variable, low, high, np.union1d(in_rules, thresholds), is_whole, firm is None, is_absent
            )
        )
    return found


def _of_dates(variable: Input, axis: Axis, given: Array) -> UsualRange:
    """Some years to each side of the middle one of the given dates."""
    known = np.sort(_known(given))
    middle = known[len(known) // 2] if len(known) else axis.typical
    low, high = max(middle - USUAL_DAYS, axis.low), min(middle + USUAL_DAYS, axis.high)
    return UsualRange(
        variable, low, high, np.union1d(axis.landmarks, middle), True, is_mostly_missing=variable.optional
    )


def _known(values: Array) -> Array:
    return values[np.isfinite(values)]


def _ends(values: Array) -> tuple[float, float] | None:
    return (float(values.min()), float(values.max())) if len(values) and np.ptp(values) > 0 else None


def _term_extents(variable: Input) -> Array:
    places: list[float] = []
    for shape in find(Shape, variable.terms):
        places += SHAPES[shape.kind].extent([number.value for number in shape.numbers])
    return np.unique(np.clip(places, *(variable.range or (-math.inf, math.inf))))


def _guess(variable: Input, hints: Array) -> tuple[float, float]:
    """Half of the only hint to each side of it, or else the middle 80% of the declared range."""
    low, high = variable.range or (-math.inf, math.inf)
    if len(hints) and hints[0]:
        return max(hints[0] - abs(hints[0]) / 2, low), min(hints[0] + abs(hints[0]) / 2, high)
    if variable.range is None:
        return (-1.0, 1.0) if len(hints) else (0.0, 1.0)
    if high >= LARGE_AMOUNT and 0 <= low <= high / 100:  # most amounts are far below the top of their range
        return high / 100, high / 10
    return 0.9 * low + 0.1 * high, 0.1 * low + 0.9 * high
