"""Reading whole columns: a vectorised cast, then the cell reader for each distinct value that is left."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fuzzyshell.model import Input
from fuzzyshell.records.cells import UNREADABLE, CellReader, Misplaced, not_a_record
from fuzzyshell.records.date_columns import distinct_texts, order_in, read_dates
from fuzzyshell.records.dates import DateOrder, has_short_year
from fuzzyshell.records.floats import is_narrow, widened
from fuzzyshell.records.forks import may_lack_threads
from fuzzyshell.records.keys import RecordError, find_columns
from fuzzyshell.records.libraries import Column, as_column, is_list_of_records, is_record, split
from fuzzyshell.records.nesting import FLAT_TYPES, is_container, is_json_text, is_path, stray
from fuzzyshell.records.numerals import Mark, is_percent
from fuzzyshell.records.reader import CellFinder

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Marks = Mapping[str, Mark]

_PLAIN_NUMBERS = {float, int, type(None), np.float64, np.int64, np.int32}


@dataclass(frozen=True)
class Encoded:
    """A column of floats for each input, and the cells that they were read from."""

    columns: list[Floats]
    size: int
    cells: list[Column]

    def cell(self, position: int, row: int) -> object:
        """The cell that a value was read from, for messages."""
        cell = self.cells[position][int(row)]
        if isinstance(cell, np.float32 | np.float16):
            return float(str(cell))
        return cell.item() if isinstance(cell, np.number | np.bool_) else cell

    def take(self, rows: NDArray[np.intp]) -> Encoded:
        """The rows at these positions."""
        return Encoded([each[rows] for each in self.columns], len(rows), [each[rows] for each in self.cells])

    @classmethod
    def joined(cls, parts: Sequence[Encoded]) -> Encoded:
        """The rows of the parts, one part after another."""
        if len(parts) == 1:
            return parts[0]
        columns = [np.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)]
        cells = [_joined(each) for each in zip(*(part.cells for part in parts), strict=True)]
        return cls(columns, sum(part.size for part in parts), cells)

    def refuse(self, position: int, reasons: Mapping[int, Misplaced]) -> None:
        """Marks one input as unreadable in these rows. The caller's own arrays are left as they were."""
        if reasons:
            self.cells[position] = np.fromiter(self.cells[position], object, self.size)
            self.cells[position][list(reasons)] = list(reasons.values())
            self.columns[position] = self.columns[position].copy()
            self.columns[position][list(reasons)] = UNREADABLE


def _joined(pieces: Sequence[Column]) -> Column:
    """One column of cells from its pieces. Text stays with polars, which holds it in far less memory."""
    if not any(isinstance(piece, np.ndarray) for piece in pieces):
        import polars as pl

        return pl.concat(pieces)
    arrays = [np.asarray(piece) for piece in pieces]
    return np.concatenate(arrays, dtype=object if len({each.dtype for each in arrays}) > 1 else None)


def encode(
    inputs: Sequence[Input],
    table: Any,
    marks: Marks | None = None,
    has_percent_signs: Callable[[str], bool] | None = None,
    date_order: Callable[[str], DateOrder] | None = None,
) -> Encoded:
    """A table or a list of records, as a column of floats for each input.

    If the table is one block of a file, the whole file settles three things for each header: `marks` has its
    decimal mark, `has_percent_signs` says whether most of its cells have a % sign, and `date_order` whether
    its dates start with the day or the month.
    """
    if is_list_of_records(table):
        records = list(table)
        if records and not any(map(is_record, records)):
            raise RecordError("No item of the list is a record of names and values.")
        return encode_records(inputs, records)
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "shape"):
        import polars as pl

        table = pl.DataFrame(table)
    headers, columns = split(table)
    places = find_columns(inputs, headers)
    cells = [as_column(columns[place], headers[place]) for place in places]
    sizes = {len(column): headers[place] for column, place in zip(cells, places, strict=True)}
    if len(sizes) > 1:
        lengths = ", ".join(f"{header} has {size:,}" for size, header in sizes.items())
        raise RecordError(f"The columns differ in length: {lengths}.")
    size = next(iter(sizes)) if sizes else len(columns[0]) if columns else 0
    others = {headers[at]: columns[at] for at in sorted(set(range(len(columns))) - set(places))}
    parts = [
        (None, None) if v.is_date else _separate(column) for v, column in zip(inputs, cells, strict=True)
    ]
    if marks is None:
        own = _settle(inputs, [text for _, text in parts], others.values())
    else:
        own = [marks.get(headers[place], "") for place in places]
    values = [
        _dates(variable, cells[at], date_order and partial(date_order, headers[places[at]]))
        if variable.is_date
        else _read(CellReader(variable), *parts[at], own[at])
        for at, variable in enumerate(inputs)
    ]
    encoded = Encoded(values, size, cells)
    for at, (variable, (_, text)) in enumerate(zip(inputs, parts, strict=True)):
        if text is not None and is_percent(variable.unit):
            _refuse_bare_fractions(variable, encoded, at, text, headers[places[at]], has_percent_signs)
    _refuse_nested(inputs, encoded, others)
    return encoded


def _dates(variable: Input, column: Column, order: Callable[[], DateOrder] | None) -> Floats:
    """The column's order is looked for only if some cell cannot be read without it, or has a short year."""
    days, texts = read_dates(CellReader(variable), column), distinct_texts(column)
    is_in_doubt = np.isinf(days).any() or any(map(has_short_year, texts))
    if is_in_doubt and (found := order() if order else order_in(texts)):
        return read_dates(CellReader(variable, found), column)
    return days


def encode_records(inputs: Sequence[Input], records: Sequence[Any]) -> Encoded:
    """A list of records as columns of floats. Each is read as it would be alone, or refused in its place."""
    finder = CellFinder(inputs)
    shapes: dict[tuple[Hashable, ...], list[int]] = {}
    cells = [np.empty(len(records), object) for _ in inputs]
    for row, record in enumerate(records):
        if is_record(record):
            shapes.setdefault(tuple(record), []).append(row)
        else:
            for column in cells:
                column[row] = not_a_record(record)
    may_nest = np.zeros(len(records), bool)
    for keys, alike in shapes.items():
        group, where = [records[row] for row in alike], np.array(alike)
        places = finder.places(keys)
        spare = [keys[at] for at in set(range(len(keys))).difference(places)]
        kinds = {type(record[key]) for key in spare for record in group}
        if not FLAT_TYPES.issuperset(kinds) or any(map(is_path, spare)) or finder.longer_keys(keys):
            may_nest[where] = True
        elif str in kinds:
            for key in spare:
                may_nest[where] |= [is_json_text(record[key]) for record in group]
        for column, place in zip(cells, places, strict=True):
            if isinstance(place, int):
                key = keys[place]
                column[where] = np.fromiter([record[key] for record in group], object, len(group))
            else:
                column[where] = place
    values = list(map(read_unaided, finder.readers, cells))
    needs_more = np.zeros(len(records), bool)
    for column in values:
        needs_more |= np.isinf(column) | (may_nest & np.isnan(column))
    for row in np.flatnonzero(needs_more).tolist():
        if is_record(record := records[row]):
            found = finder.cells(record)
            for at, value in enumerate(finder.values(found, record)):
                cells[at][row], values[at][row] = found[at], value
    return Encoded(values, len(records), cells)


def read_unaided(reader: CellReader, column: Column) -> Floats:
    """Each cell by itself. A number that needs the rest of its record for its decimal mark is left unread."""
    if reader.variable.is_date:
        return np.array(read_dates(reader, column))
    return np.array(_read(reader, *_separate(column), "" if reader.variable.categories else "?"))


def _refuse_bare_fractions(
    variable: Input,
    encoded: Encoded,
    at: int,
    text: pl.Series,
    header: str,
    has_percent_signs: Callable[[str], bool] | None,
) -> None:
    """Among cells such as 55%, a bare 0.55 may be 55% that has lost its format."""
    from fuzzyshell.records.text import percent_signs

    values = encoded.columns[at]
    is_small = (np.abs(values) < 1) & (values != 0)
    if not is_small.any() or (has_percent_signs and not has_percent_signs(header)):
        return
    has_sign = percent_signs(text)
    if has_percent_signs or has_sign[np.isfinite(values)].mean() > 0.5:
        rows = np.flatnonzero(is_small & ~has_sign).tolist()
        encoded.refuse(at, {row: _bare_fraction(variable, values[row]) for row in rows})


def _bare_fraction(variable: Input, value: float) -> Misplaced:
    return Misplaced(
        f"{variable.name} is {value:.12g}, which could mean {value:.12g}% or {100 * value:.12g}%. "
        "Write it with a % sign, like the rest of its column."
    )


def _refuse_nested(inputs: Sequence[Input], encoded: Encoded, others: Mapping[Any, Any]) -> None:
    """Marks as unreadable each missing value that stands inside another column of its row."""
    optional = [at for at, variable in enumerate(inputs) if variable.optional and others]
    blank = {at: where for at in optional if (where := np.isnan(encoded.columns[at])).any()}
    if not blank:
        return
    finder = CellFinder(inputs)
    has_blank = np.any(list(blank.values()), axis=0)
    nested = {
        header: column
        for header, column in others.items()
        if _may_nest(column, has_blank) or (is_path(header) and finder.named_by(header))
    }
    rows = np.flatnonzero(has_blank).tolist() if nested else []
    columns = {header: as_column(column, header) for header, column in nested.items()}
    columns = {header: column for header, column in columns.items() if len(column) == encoded.size}
    strays: dict[int, dict[int, Misplaced]] = {at: {} for at in blank}
    for row in rows:
        inside = finder.nested({header: column[row] for header, column in columns.items()})
        for at in inside.keys() & blank.keys():
            if blank[at][row]:
                strays[at][row] = stray(inputs[at], inside[at][0][0])
    for at, found in strays.items():
        encoded.refuse(at, found)


def _may_nest(column: Any, rows: NDArray[np.bool_]) -> bool:
    """Whether the column may hold objects in these rows, or their JSON text."""
    kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    if "struct" in kind or "map" in kind:
        return True
    if isinstance(column, list | tuple) or kind == "object":
        kinds = set(map(type, column))
        return any(map(is_container, kinds)) or (str in kinds and any(map(is_json_text, column)))
    if not kind.startswith(("str", "large_string", "<u")):
        return False
    text = as_column(column, "")
    if isinstance(text, np.ndarray) or may_lack_threads() or len(text) != len(rows):
        return any(map(is_json_text, text))
    text = text.filter(rows)
    return bool(text.str.starts_with("{").any() or text.str.starts_with("[").any())


def _settle(inputs: Sequence[Input], texts: list[pl.Series | None], others: Iterable[Any]) -> list[Mark]:
    """The decimal mark of each column. The table's other columns are asked only if a value hangs on it."""
    asked = {str(i): text for i, text in enumerate(texts) if text is not None and not inputs[i].categories}
    if not asked:
        return [""] * len(texts)
    from fuzzyshell.records.text import decimal_marks, has_two_faced, needs_no_vote

    if all(map(needs_no_vote, asked.values())):
        return ["." if str(i) in asked else "" for i in range(len(texts))]
    marks = decimal_marks([asked])
    if any(marks[name] not in (".", ",") and has_two_faced(text) for name, text in asked.items()):
        for i, values in enumerate(others):
            with suppress(RecordError):
                if (text := _separate(as_column(values, i))[1]) is not None:
                    asked[f"other {i}"] = text
        marks = decimal_marks([asked])
    return [marks.get(str(i), "") for i in range(len(texts))]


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
    if kinds - {type(None)} == {np.float32}:
        return np.array(cells, np.float32)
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
    if not is_narrow(array):
        return _read_numbers(reader, array.astype(np.float64, copy=False))
    numbers = widened(array)
    for code in reader.codes_for(array.dtype.type):
        if (found := array == array.dtype.type(code)).any():
            numbers[found & ~np.isin(numbers, list(reader.numbers))] = code
    return _read_numbers(reader, numbers)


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
