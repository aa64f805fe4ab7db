"""Taking apart the tables and columns of Python, NumPy, pandas, polars and Arrow."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from fuzzyshell.records.keys import RecordError

Column = Any  # a NumPy array, or a polars series of text


def is_list_of_records(table: Any) -> bool:
    """Whether it is a list of records, and not a table of columns."""
    is_table = isinstance(table, Mapping | str) or hasattr(table, "shape")
    return isinstance(table, Iterable) and not is_table and not hasattr(table, "__arrow_c_stream__")


def is_record(item: object) -> bool:
    """Whether it maps names to values."""
    return type(item) is dict or isinstance(item, Mapping)


def refuse_reordered(columns: Mapping[Any, Any]) -> None:
    """Raises RecordError if pandas objects have the same row labels in different orders.

    Rows are matched by position here, and by label in pandas, so either could be meant.
    """
    labelled = [(name, each.index) for name, each in columns.items() if hasattr(each, "reindex")]
    for name, index in labelled[1:]:
        first_name, first = labelled[0]
        if not index.equals(first) and len(index) == len(first) and index.isin(first).all():
            raise RecordError(
                f"The rows of {name} are in another order than those of {first_name}. "
                "Put them in one order with reindex(), or use to_numpy() to match them by position."
            )


def split(table: Any) -> tuple[list[Any], list[Any]]:
    """A table's headers and columns."""
    if isinstance(table, Mapping):
        refuse_reordered(table)
        return list(table), list(table.values())
    if hasattr(table, "get_columns"):  # polars
        return table.columns, table.get_columns()
    if hasattr(table, "column_names"):  # Arrow
        return table.column_names, table.columns
    if hasattr(table, "columns") and hasattr(table, "items"):  # pandas
        return list(table.columns), [column for _, column in table.items()]
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names), [table[name] for name in table.dtype.names]
    raise RecordError(
        f"Cannot score a {type(table).__name__}. "
        "Give a dict of columns, a list of records, or a pandas, polars or Arrow table."
    )


def as_column(values: Any, header: Hashable) -> Column:
    """Any library's column as a NumPy array, or as a polars series if it is text."""
    if isinstance(values, list | tuple | range):
        return np.fromiter(values, object, len(values))
    if type(values).__name__ == "MaskedArray":  # by name, since numpy.ma is slow to import
        blank: Any = np.nan if values.dtype.kind == "f" else None
        return np.where(np.ma.getmaskarray(values), blank, values.data)
    library = type(values).__module__.partition(".")[0]
    in_arrow = library == "pandas" and getattr(values.dtype, "storage", None) == "pyarrow"
    if library in ("polars", "pyarrow") or in_arrow:
        return _from_arrow(values)
    array = np.asarray(values)
    if array.ndim != 1:
        raise RecordError(f"The column '{header}' must be a list or an array with one value for each record.")
    return array


def _from_arrow(values: Any) -> Column:
    import polars as pl

    series = values if isinstance(values, pl.Series) else pl.Series(values)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        return series.cast(pl.String)
    if series.dtype.is_float():
        return series.to_numpy()
    if series.dtype.is_numeric():
        return series.cast(pl.Float64).to_numpy()
    if series.dtype in (pl.Boolean, pl.Date):
        return series.to_numpy()
    if series.dtype == pl.Datetime:  # as its own clock shows it
        return series.dt.replace_time_zone(None).to_numpy()
    return np.fromiter(series.to_list(), object, len(series))
