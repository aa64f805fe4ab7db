"""The left end of the Karnik-Mendel interval: the least average when each weight lies between bounds.

Values below the average take their upper weight and the others their lower one, until the average stops
falling. A value within rounding of the average counts as above it: were it left on its upper weight, it
could hide values below it whose weights are smaller by many orders of magnitude.
"""

from typing import Any

import numpy as np

# Of one pass: few enough to stay in the cache, and enough that threads do not queue between calls.
CACHED_NUMBERS, FEWEST_ROWS = 500_000, 512


def least_average(*numbers: float) -> float:
    count = len(numbers) // 3
    rules = list(zip(numbers[:count], numbers[count : 2 * count], numbers[2 * count :], strict=True))
    least = switch = float("inf")
    while True:
        mass = moment = 0.0
        for value, lower, upper in rules:
            weight = upper if value < switch else lower
            mass += weight
            moment += weight * value
        if not (mass > 0 and moment / mass < least):
            return least if least < float("inf") else 0.0
        least = moment / mass
        switch = least - 1e-13 * abs(least)


def least_average_of_arrays(*arrays: Any, out: Any) -> Any:
    found, rows = out.reshape(-1), max(FEWEST_ROWS, CACHED_NUMBERS // len(arrays))
    columns = [np.reshape(each, -1) for each in arrays]
    for start in range(0, len(found), rows):
        part = slice(start, start + rows)
        stacked = np.empty((len(arrays), len(found[part])))
        for row, column in zip(stacked, columns, strict=True):
            row[...] = column[part] if len(column) > 1 else column
        _fill(found[part], *np.split(stacked, 3))
    return out


def _fill(out: Any, values: Any, lower: Any, upper: Any) -> None:
    """A row is done once no more of its values leave their upper weight."""
    base_mass, base_moment = lower.sum(axis=0), np.einsum("rn,rn->n", lower, values)
    extra = slack = upper - lower
    rows, least, raised = np.arange(out.size), np.full(out.size, np.inf), np.full(out.size, len(values))
    while True:
        mass, moment = base_mass + extra.sum(axis=0), base_moment + np.einsum("rn,rn->n", extra, values)
        least = np.fmin(least, moment / mass)
        is_below = values < least - 1e-13 * abs(least)
        before, raised = raised, is_below.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(values)))
        moving = np.flatnonzero(raised < before)
        if 4 * len(moving) <= len(rows):  # copying pays only once most rows are done
            out[rows] = np.where(least < np.inf, least, 0)
            if not len(moving):
                return
            kept = (rows, least, raised, base_mass, base_moment, values, slack, is_below)
            rows, least, raised, base_mass, base_moment, values, slack, is_below = (
                each.take(moving, axis=-1) for each in kept
            )
        extra = slack * is_below
