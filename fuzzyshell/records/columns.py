"""Reading whole columns: a vectorised cast, then the cell reader for each distinct value that is left."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fuzzyshell.model import Input
from fuzzyshell.records.cells import UNREADABLE, CellReader
from fuzzyshell.records.keys import RecordError, find_columns, plain_key, spellings
from fuzzyshell.records.numerals import Mark
from fuzzyshell.records.reader import RecordReader

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Marks = Mapping[str, Mark]
Column = Any  # a NumPy array, or a polars series of text

_PLAIN_NUMBERS = {float, int, type(None), np.float64, np.float32, np.int64, np.int32}


@dataclass(frozen=True)
class Encoded:
    columns: list[Floats]
    size: int
    cells: Sequence[Column]

    def cell(self, position: int, row: int) -> object:
        cell = self.cells[position][int(row)]
        return cell.item() if isinstance(cell, np.number | np.bool_) else cell


def encode(inputs: Sequence[Input], table: Any, marks: Marks | None = None) -> Encoded:
    """`marks` gives each header's decimal mark, when the table is part of a file that has settled them."""
    if isinstance(table, Iterable) and not isinstance(table, Mapping | str) and not hasattr(table, "shape"):
        if hasattr(table, "__arrow_c_stream__"):
            import polars as pl

            return encode(inputs, pl.DataFrame(table), marks)
        return _encode_records(inputs, list(table), marks)
    headers, columns = split(table)
    places = find_columns(inputs, headers)
    cells = [as_column(columns[place], headers[place]) for place in places]
    sizes = {len(column): headers[place] for column, place in zip(cells, places, strict=True)}
    if len(sizes) > 1:
        lengths = ", ".join(f"{header} has {size:,}" for size, header in sizes.items())
        raise RecordError(f"The columns differ in length: {lengths}.")
    size = next(iter(sizes)) if sizes else len(columns[0]) if columns else 0
    others = (column for place, column in enumerate(columns) if place not in places)
    return _encode(inputs, cells, size, marks, others)


def _encode_records(inputs: Sequence[Input], records: list[Any], marks: Marks | None) -> Encoded:
    """As for one record, an absent key is missing, and a misspelt one spoils only its own row."""
    reader = RecordReader(inputs)
    rows: dict[tuple[Hashable, ...], list[int]] = {}
    for row, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise RecordError(f"Item {row + 1} of the list is not a record of names and values.")
        rows.setdefault(tuple(record), []).append(row)
    cells = [np.empty(len(records), object) for _ in inputs]
    for keys, alike in rows.items():
        group, where = [records[row] for row in alike], np.array(alike)
        for column, place in zip(cells, reader.places(keys), strict=True):
            if isinstance(place, int):
                key = keys[place]
                column[where] = np.fromiter([record[key] for record in group], object, len(group))
            else:
                column[where] = place
    every_key = dict.fromkeys(key for keys in rows for key in keys)
    others = ([record.get(key) for record in records] for key in every_key)
    return _encode(inputs, cells, len(records), marks, others)


def _encode(
    inputs: Sequence[Input], cells: list[Column], size: int, marks: Marks | None, others: Iterable[Any]
) -> Encoded:
    parts = [_separate(column) for column in cells]
    if marks is None:
        texts = [None if v.categories else text for v, (_, text) in zip(inputs, parts, strict=True)]
        own = _settle(texts, others)
    else:
        plain = {plain_key(header): mark for header, mark in marks.items()}
        own = [next((plain[name] for name in names if name in plain), "") for names in spellings(inputs)]
    columns = [_read(CellReader(v), *part, mark) for v, part, mark in zip(inputs, parts, own, strict=True)]
    return Encoded(columns, size, cells)


def _settle(texts: list[pl.Series | None], others: Iterable[Any]) -> list[Mark]:
    """The decimal mark of each column. The table's other columns are asked only if a value hangs on it."""
    asked = {str(i): text for i, text in enumerate(texts) if text is not None}
    if not asked:
        return [""] * len(texts)
    from fuzzyshell.records.text import decimal_marks, has_two_faced

    marks = decimal_marks([asked])
    if not any(marks.values()) and any(map(has_two_faced, asked.values())):
        for i, values in enumerate(others):
            with suppress(RecordError):
                if (text := _separate(as_column(values, i))[1]) is not None:
                    asked[f"other {i}"] = text
        marks = decimal_marks([asked])
    return [marks.get(str(i), "") for i in range(len(texts))]


def split(table: Any) -> tuple[list[Any], list[Any]]:
    """A table's headers and columns."""
    if isinstance(table, Mapping):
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
    if isinstance(values, list | tuple | range):
        return np.fromiter(values, object, len(values))
    if type(values).__name__ == "MaskedArray":  # by name, since numpy.ma is slow to import
        return np.where(np.ma.getmaskarray(values), None, values.data)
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
    if series.dtype.is_numeric():
        return series.cast(pl.Float64).to_numpy()
    if series.dtype == pl.Boolean:
        return series.to_numpy()
    return np.fromiter(series.to_list(), object, len(series))


def _separate(column: Column) -> tuple[NDArray[Any] | None, pl.Series | None]:
    """The cells that are not text, and those that are. Each has nulls in the places of the other."""
    if not isinstance(column, np.ndarray):
        return None, column
    if column.dtype.kind in "fiub":
        return column, None
    cells = column.tolist() if column.dtype.kind in "OUT" else list(column)
    kinds = set(map(type, cells))
    if not any(issubclass(kind, str) for kind in kinds):
        return _narrow(cells, kinds), None
    from fuzzyshell.records.text import text_series

    if kinds <= {str, type(None)}:
        return None, text_series(cells)
    rest = [None if isinstance(cell, str) else cell for cell in cells]
    text = [cell if isinstance(cell, str) else None for cell in cells]
    return _narrow(rest, kinds - {str}), text_series(text)


def _narrow(cells: list[Any], kinds: set[type]) -> NDArray[Any]:
    if kinds == {bool}:
        return np.array(cells)
    if kinds <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            return np.array(cells, np.float64)
    return np.fromiter(cells, object, len(cells))


def _read(reader: CellReader, rest: NDArray[Any] | None, text: pl.Series | None, mark: Mark) -> Floats:
    if text is None:
        assert rest is not None
        return _read_array(reader, rest)
    from fuzzyshell.records.text import read_text

    values = read_text(reader, text, mark)
    if not reader.variable.categories:
        values = _read_numbers(reader, values, from_text=True)
    return values if rest is None else np.where(text.is_null().to_numpy(), _read_array(reader, rest), values)


def _read_array(reader: CellReader, array: NDArray[Any]) -> Floats:
    if array.dtype.kind == "b":
        return np.where(array, reader.read(True), reader.read(False))
    if array.dtype.kind == "O":
        return np.fromiter(map(reader.read, array), np.float64, len(array))
    return _read_numbers(reader, array.astype(np.float64, copy=False))


def _read_numbers(reader: CellReader, numbers: Floats, from_text: bool = False) -> Floats:
    """From text, an infinity stands for an unreadable cell, and so for no missing code."""
    values = numbers
    if reader.variable.categories:
        values = np.where(np.isfinite(numbers), reader.other, numbers)
    for number, meaning in reader.numbers.items():
        if not (from_text and number == UNREADABLE) and (found := numbers == number).any():
            values = np.where(found, meaning, values)
    if np.fmin.reduce(values, initial=0.0) == -np.inf:
        values = np.where(values == -np.inf, UNREADABLE, values)
    return values
