"""Special codes: numbers such as -7, 999 or 9999 that stand for a fact, and are no amounts."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import UsageError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell

MOST_CODES = 4  # at one end of a column
LONGEST_SERIES = 10  # codes that are numbered in a row, such as 9001 to 9003, lie this close together
FEWEST_ORDINARY = 3  # distinct values that are no codes
MANY_VALUES = 20  # distinct ones; among fewer, a gap or a common value is no surprise
FEWEST_REPEATS = 3  # rows; a rarer value must look like a code, and lie very far out
GAP = 0.25  # between a repeated code and the other values, as a share of their span
WIDE_GAP = 1  # the same, for a value that only looks like a code, or only repeats like one
ZERO_GAP = 0.5  # the same, for a 0 among values such as credit scores
# A spike has more rows than both of these, and several times those of the fifth most common value.
SPIKE_ROWS, SPIKE_SHARE, SPIKE_RATIO, SPIKE_RIVAL = 10, 0.01, 5, 5
TAPER = 2  # a true -1 has at most this many times the rows of its neighbours 0 and 1

_LOOKS_LIKE_CODE = re.compile(r"-?(9+[0-9]|9{2,}\.\d+|9{3,}0+|([1678])\2{2,}|77|88)")
_NINES = re.compile(r"-?9{3,}(\.9+)?")

CodesLike = str | Iterable[str | float] | Mapping[str, Iterable[float]]


def special_codes(values: Array) -> list[float]:
    """The codes among a column's known values."""
    distinct, counts = np.unique(values, return_counts=True)
    is_code = _negative_codes(distinct, counts) | _spikes_of_nines(distinct, counts)
    for direction in (1, -1):  # the high end, and then the low
        rest = np.flatnonzero(~is_code)[::direction]
        if outliers := _codes_at_the_end(distinct[rest], counts[rest]):
            is_code[rest[-outliers:]] = True
    return distinct[is_code].tolist() if (~is_code).sum() >= FEWEST_ORDINARY else []


def is_spike(counts: Array) -> Array:
    """Which of a column's distinct values are far more common than the rest, given the rows of each."""
    if len(counts) <= MANY_VALUES:
        return np.zeros(len(counts), bool)
    rival = np.sort(counts)[-SPIKE_RIVAL]
    return counts > max(SPIKE_ROWS, SPIKE_SHARE * counts.sum(), SPIKE_RATIO * rival)


def _looks_like_code(value: float) -> bool:
    return bool(_LOOKS_LIKE_CODE.fullmatch(spell(value, grouped=False)))


def _negative_codes(distinct: Array, counts: Array) -> Array:
    """A few negative whole numbers, in a column that otherwise never goes below 0."""
    is_negative = distinct < 0
    negatives, others = distinct[is_negative], distinct[~is_negative]
    could_be = 0 < len(negatives) <= MOST_CODES and (negatives == negatives.round()).all() and len(others)
    if not could_be or counts[is_negative].max() < FEWEST_REPEATS:
        return np.zeros(len(distinct), bool)
    if negatives[-1] < -1:
        # Steps such as -10, 0 and 10 are a scale. A code is cut off from the others, which lie closer.
        return is_negative & (np.diff(others, append=np.inf).min() < -negatives[-1])
    # A true -1, such as a change in a count, is the tail of the whole numbers beside it.
    beside = counts[(distinct == 0) | (distinct == 1)].max(initial=0)
    stands_out = counts[is_negative][-1] > TAPER * beside or (
        len(negatives) == 1 and others[-1] > MANY_VALUES
    )
    return is_negative & (stands_out and len(others) > 2 * len(negatives) + 1)


def _spikes_of_nines(distinct: Array, counts: Array) -> Array:
    """A 999 that true amounts pass on both sides is known by being far too common."""
    found = is_spike(counts)
    found[found] = [bool(_NINES.fullmatch(spell(value, grouped=False))) for value in distinct[found]]
    return found


def _codes_at_the_end(distinct: Array, counts: Array) -> int:
    """How many of the last values are codes: they stand apart, and look like codes or repeat like them."""
    for size in range(min(LONGEST_SERIES, len(distinct) - FEWEST_ORDINARY), 0, -1):
        ordinary, outliers, rows = distinct[:-size], distinct[-size:], counts[-size:].sum()
        gap = abs(outliers[0] - ordinary[-1]) / abs(ordinary[-1] - ordinary[0])
        has_many = len(ordinary) > MANY_VALUES
        if size <= MOST_CODES and all(map(_looks_like_code, outliers)):
            if gap > (GAP if has_many and rows >= FEWEST_REPEATS else WIDE_GAP):
                return size
        elif size > 1:
            if (
                has_many
                and gap > WIDE_GAP
                and rows >= FEWEST_REPEATS * size
                and _is_series(outliers, ordinary)
            ):
                return size
        elif has_many and outliers[0] == 0:
            return int(rows >= FEWEST_REPEATS and gap > ZERO_GAP)
        elif has_many:
            return int(rows > max(SPIKE_ROWS, SPIKE_SHARE * counts.sum()) and gap > WIDE_GAP)
    return 0


def _is_series(outliers: Array, ordinary: Array) -> bool:
    """Whether they are whole numbers close together, beside values that spread much more widely."""
    is_close = np.ptp(outliers) < LONGEST_SERIES < np.ptp(ordinary)
    return bool(is_close and (outliers == outliers.round()).all())


def declared_codes(data: Data, given: CodesLike) -> dict[Any, tuple[float, ...]]:
    """The codes that the user gave, by header. Those for every column are under None.

    Each entry is `column=-7,-8`, or `column=none`, or for every column `-7,-8` or `none`.
    """
    if isinstance(given, Mapping):
        return {data.header(name): _numbers(codes, name) for name, codes in given.items()}
    declared: dict[Any, tuple[float, ...]] = {}
    for entry in map(str, [given] if isinstance(given, str | int | float) else given):
        name, _, codes = entry.rpartition("=")
        header = data.header(name.strip()) if name else None
        declared[header] = declared.get(header, ()) + _numbers(codes, entry)
    return declared


def _numbers(codes: Any, entry: str) -> tuple[float, ...]:
    if codes is None or (isinstance(codes, str) and codes.strip().casefold() == "none"):
        return ()
    parts = codes.split(",") if isinstance(codes, str) else codes if isinstance(codes, Iterable) else [codes]
    try:
        numbers = tuple(float(part) for part in parts)
    except (TypeError, ValueError):
        numbers = (math.nan,)
    if not all(map(math.isfinite, numbers)):
        raise UsageError(
            f"Codes must be numbers, but '{entry}' has something else. Write --codes months=-7,-8 for one "
            "column, --codes=-9 for every column, or --codes months=none to deny them."
        )
    return numbers
