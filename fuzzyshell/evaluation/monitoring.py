"""A rule base over time: each period's volume, approval rate, stability, missing values and performance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation import stability
from fuzzyshell.evaluation.intervals import Estimate
from fuzzyshell.evaluation.periods import Calendar
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.segments import FEWEST_SHOWN, Measurer, Performance, rows_of_each
from fuzzyshell.evaluation.stability import Shift
from fuzzyshell.graph.primitives import Array

# Without a reference, the first periods stand in: as many as have this many rows, or this share of them all.
BASELINE_ROWS, BASELINE_SHARE = 500, 0.25


class Period(NamedTuple):
    """The figures of one period. Those that would rest on too few rows are None or empty."""

    name: str
    rows: int
    refused: int  # of those rows
    approval_rate: Estimate | None
    is_baseline: bool  # later periods are compared with it
    shifts: list[Shift]  # the output's, and then the inputs' from the greatest down
    missing: dict[str, float]  # the share of the rows, by input
    performance: Performance | None


def by_period(
    portfolio: Portfolio, calendar: Calendar, measurer: Measurer, reference: Portfolio | None = None
) -> list[Period]:
    """The figures of each period. The PSI is against the reference, or else against the first periods."""
    parts = rows_of_each(calendar.member, len(calendar.names))
    first = 0 if reference else _baseline_periods(parts[:-1])
    if reference:
        variables = stability.paired(portfolio, reference)
    else:
        variables = stability.paired(portfolio, portfolio, np.concatenate(parts[:first]))
    compared = [at for at in range(first, len(parts)) if len(parts[at]) >= FEWEST_SHOWN]
    of_variables = [stability.shift_of_parts(each, [parts[at] for at in compared]) for each in variables]
    shifts = dict(zip(compared, map(stability.ranked, zip(*of_variables, strict=True)), strict=True))
    periods = [
        Period(
            name,
            len(rows),
            int((~portfolio.has_result[rows]).sum()),
            measurer.approval_rate(rows),
            at < first,
            shifts.get(at, []),
            portfolio.missing_rates(rows) if len(rows) >= FEWEST_SHOWN else {},
            measurer.performance(rows),
        )
        for at, (name, rows) in enumerate(zip(calendar.names, parts, strict=True))
    ]
    return periods if periods[-1].rows else periods[:-1]  # the last is for the rows without a period


def _baseline_periods(parts: list[Array]) -> int:
    """How many of the first periods make the baseline. One is always left to compare, if there are two."""
    sizes = np.cumsum([len(rows) for rows in parts])
    enough = int(np.searchsorted(sizes, min(BASELINE_ROWS, BASELINE_SHARE * sizes[-1]))) + 1
    return max(min(enough, len(parts) - 1), 1)
