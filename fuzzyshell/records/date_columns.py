"""Whole columns of dates. A column has few different days, so each of them is read once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyshell.graph.dates import DATE_RANGE
from fuzzyshell.records.cells import MISSING, UNREADABLE, CellReader, fold
from fuzzyshell.records.dates import DateOrder, order_of
from fuzzyshell.records.forks import may_lack_threads


def read_dates(reader: CellReader, column: Any) -> NDArray[np.float64]:
    """`column` is a NumPy array, or a polars series of text."""
    if not isinstance(column, np.ndarray) and not may_lack_threads():
        import polars as pl

        distinct = column.drop_nulls().unique()
        days = pl.Series(list(map(reader.read, distinct)), dtype=pl.Float64)
        return column.replace_strict(distinct, days, default=MISSING, return_dtype=pl.Float64).to_numpy()
    if isinstance(column, np.ndarray) and column.dtype.kind == "M" and _has_days(column):
        return _of_datetimes(reader, column)
    known = {text: reader.read(text) for text in distinct_texts(column)}
    return np.array(
        [known.get(cell, MISSING) if isinstance(cell, str) else reader.read(cell) for cell in column], float
    )


def _has_days(column: NDArray[Any]) -> bool:
    return np.datetime_data(column.dtype)[0] not in ("Y", "M", "W")


def _of_datetimes(reader: CellReader, column: NDArray[Any]) -> NDArray[np.float64]:
    days = column.astype("datetime64[D]").astype(np.int64).astype(float)
    is_missing = np.isnat(column) | np.isin(days, list(reader.days))
    is_inside = (days >= DATE_RANGE[0]) & (days <= DATE_RANGE[1])
    return np.where(is_missing, MISSING, np.where(is_inside, days, UNREADABLE))


def distinct_texts(column: Any) -> set[str]:
    """The different cells of a column that are text."""
    if isinstance(column, np.ndarray):
        return (
            {cell for cell in column.tolist() if isinstance(cell, str)}
            if column.dtype.kind in "OUT"
            else set()
        )
    return set(filter(None, column.to_list() if may_lack_threads() else column.unique()))


def order_in(texts: Iterable[str]) -> DateOrder:
    """The order of day and month that a column with these cells shows."""
    return order_of(map(fold, texts))
