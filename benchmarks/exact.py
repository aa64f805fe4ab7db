"""The workloads' true answers, worked out from their numbers alone, to measure every tool's error."""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq

from benchmarks.workloads import HIGH, LOW, Mamdani, Tsk


def answers(workload: Mamdani | Tsk, columns: dict[str, np.ndarray]) -> np.ndarray:
    answer = _mamdani if isinstance(workload, Mamdani) else _tsk
    return np.array([answer(workload, row) for row in np.column_stack(list(columns.values()))])


def _tsk(workload: Tsk, row: np.ndarray) -> float:
    center, width, *slope = np.moveaxis(workload.terms[np.arange(len(row)), workload.rules], -1, 0)
    levels = workload.coefficients @ np.append(row, 1)
    distance = abs(row - center)
    if not workload.spread:
        return np.average(levels, weights=(1 / (1 + (distance / width) ** (2 * slope[0]))).prod(axis=1))
    lower, upper = (
        np.exp(-0.5 * ((d / width) ** 2).sum(axis=1))
        for d in (distance + workload.spread, np.maximum(distance - workload.spread, 0))
    )
    left = min(np.average(levels, weights=np.where(levels <= cut, upper, lower)) for cut in levels)
    right = max(np.average(levels, weights=np.where(levels >= cut, upper, lower)) for cut in levels)
    return (left + right) / 2


def _mamdani(workload: Mamdani, row: np.ndarray) -> float:
    lower, upper = _union(workload, row, -workload.spread), _union(workload, row, workload.spread)
    support = upper[0][np.convolve(upper[1] > 1e-12, [1, 1, 1], "same") > 0]
    if lower[1].max() < 1e-12:
        return (support[0] + support[-1]) / 2

    def end(before, after):
        """Where the set balances, with one bound before that point and the other after it."""
        return brentq(lambda y: _moment(*before, LOW, y, y) + _moment(*after, y, HIGH, y), LOW, HIGH)

    return (end(upper, lower) + end(lower, upper)) / 2


def _union(workload: Mamdani, row: np.ndarray, widen: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the union of the clipped sets, with every edge moved outward by `widen`."""
    a, b, c, d = np.moveaxis(workload.terms, -1, 0)
    x = row[:, None]
    degrees = np.minimum((x - a + widen) / (b - a), (d + widen - x) / (d - c)).clip(0, 1)
    heights = np.zeros(len(workload.sets))
    for conditions, k in workload.rules:
        heights[k] = max(heights[k], min(degrees[condition] for condition in conditions))
    a, b, c = workload.sets.T
    # Each set is the least of three lines, so the union bends only where two lines cross.
    slopes = np.array([1 / (b - a), -1 / (c - b), 0 * a])
    offsets = np.array([(widen - a) / (b - a), (c + widen) / (c - b), heights])
    lines = [(0, 0), *zip(slopes.flat, offsets.flat, strict=True)]
    crossings = [(q - p) / (m - n) for (m, p), (n, q) in combinations(lines, 2) if m != n]
    ys = np.unique(np.clip([LOW, HIGH, *crossings], LOW, HIGH))
    return ys, (ys[:, None, None] * slopes + offsets).min(axis=1).max(axis=1).clip(0)


def _moment(ys: np.ndarray, degrees: np.ndarray, start: float, stop: float, about: float) -> float:
    """Simpson's rule, which is exact between corners."""
    ends = ys.clip(start, stop)
    points = np.array([ends[:-1], (ends[:-1] + ends[1:]) / 2, ends[1:]])
    return np.array([1, 4, 1]) @ ((points - about) * np.interp(points, ys, degrees)) @ np.diff(ends) / 6
