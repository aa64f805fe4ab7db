"""The left end of the Karnik-Mendel interval: the least average when each weight lies between bounds.

Values below the average take their upper weight and the others their lower one, until the average stops
falling. A value within rounding of the average counts as above it: were it left on its upper weight, it
could hide values below it whose weights are smaller by many orders of magnitude.
"""

from typing import Any

import numpy as np

CACHED_NUMBERS, FEWEST_ROWS = 100_000, 512  # of one pass. Beyond the cache, it takes three times as long.


def least_average(*numbers: float) -> float:
    count = len(numbers) // 3
    rules = list(zip(numbers[:count], numbers[count : 2 * count], numbers[2 * count :], strict=True))
    least = switch = float("inf")
    while True:
        mass = moment = size = 0.0
        for value, lower, upper in rules:
            weight = upper if value < switch else lower
            mass += weight
            moment += weight * value
            size += weight * abs(value)
        if not (mass > 0 and moment / mass < least):
            return least if least < float("inf") else 0.0
        least = moment / mass
        switch = least - 1e-13 * size / mass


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


def _fill(out: Any, values: Any, lower: Any, weights: Any) -> None:
    slack, sizes = weights - lower, np.abs(values)
    rows = np.arange(out.size)
    least = np.full(out.size, np.inf)
    while True:
        mass = weights.sum(axis=0)
        average = np.einsum("rn,rn->n", weights, values) / mass
        falling = average < least
        least = np.fmin(least, average)
        switch = least - 1e-13 * np.einsum("rn,rn->n", weights, sizes) / mass
        if falling.sum() * 4 <= len(rows):  # copying pays only once most rows are done
            out[rows] = np.where(least < np.inf, least, 0)
            if not falling.any():
                return
            rows, least, switch = rows[falling], least[falling], switch[falling]
            values, lower, slack, sizes = (a.compress(falling, axis=1) for a in (values, lower, slack, sizes))
        weights = slack * (values < switch)
        weights += lower
