"""Data to learn from, read by the same rules as data to score."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.feeds import Feed, FeedLike, as_feed
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input
from fuzzyshell.prose import listed
from fuzzyshell.records import Encoded, RecordError, complaint, encode, find_columns
from fuzzyshell.records.cells import fold
from fuzzyshell.records.floats import is_narrow, widened
from fuzzyshell.records.keys import plain_key, spellings
from fuzzyshell.records.libraries import as_column, refuse_reordered, split
from fuzzyshell.records.scales import refuse_wrong_scales, samples
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.tables import DataFile
from fuzzyshell.tables.json_records import JsonTable, encode_items

FOOTER = "notes or totals under the table"


class DataError(FuzzyshellError):
    """Data that nothing can be learned from as it stands."""


class _Part:
    """One table as it was given. Each is read by itself, since it has its own ways to write a number."""

    def __init__(self, table: Any, name: str | None = None, records: Sequence[Any] = ()) -> None:
        if isinstance(table, list) and all(isinstance(record, Mapping) for record in table):
            records, keys = [table], dict.fromkeys(key for record in table for key in record)
            table = {key: [record.get(key) for record in table] for key in keys}
        self.table, self.name = table, name
        self.records = records  # in blocks, so that each is read as `infer` would read it
        self.headers, self.columns = split(table)
        self.size = len(self.columns[0]) if self.columns else 0

    def column(self, header: Any) -> Any:
        is_exact = header in self.headers
        at = self.headers.index(header) if is_exact else find_columns([Input(str(header))], self.headers)[0]
        return self.columns[at]

    def encode(self, inputs: Sequence[Input], by_record: bool) -> Encoded:
        find_columns(inputs, self.headers)
        if by_record and self.records:
            encoded = Encoded.joined([encode_items(inputs, block) for block in self.records])
        else:
            encoded = encode(inputs, self.table)
        if encoded.size != self.size:
            raise DataError(
                f"The columns differ in length: some have {self.size:,} rows, and some {encoded.size:,}."
            )
        return encoded

    def cells(self, header: Any, rows: Array) -> list[Any]:
        column = as_column(self.column(header), header)[rows]
        if not isinstance(column, np.ndarray):
            return column.to_list()
        return (widened(column) if is_narrow(column) else column).tolist()


@dataclass(frozen=True)
class _CellsAt:
    """Some of a column's cells. They are not copied, since only messages need them."""

    cells: Any
    positions: Array

    def __getitem__(self, rows: Any) -> Any:
        return self.cells[self.positions.item(rows) if isinstance(rows, int) else self.positions[rows]]


def _at(encoded: Encoded, rows: Array) -> Encoded:
    """The rows at these positions."""
    columns = [column[rows] for column in encoded.columns]
    return Encoded(columns, len(rows), [_CellsAt(cells, rows) for cells in encoded.cells])


class Data:
    """A whole table in memory, whose columns can be read as inputs, groups or weights.

    Its source is a file's path, a dict of columns, a list of records, or a pandas, polars or Arrow table.

    Attributes:
        headers: Its columns, with those that the `feed` makes.
        positions: Where each row stood in the source, from 0. The rows of a test table follow the others.
        is_test: True for the rows that the user has set apart as the test. None if there are none.
        test_columns: The columns by which they were set apart.
        where: The condition that the rows were chosen by, if any.
        left_out: How many rows of the source are not among these, for each reason.
        notes: Anything else to tell about the choice of rows.
    """

    def __init__(
        self,
        source: Any,
        inputs: Sequence[Input] = (),
        sheet: str | None = None,
        encoding: str | None = None,
        feed: FeedLike | None = None,
    ) -> None:
        self.left_out, self.notes = Counter[str](), list[str]()
        self.feed: Feed | None = None if feed is None else as_feed(feed)
        if isinstance(source, str | os.PathLike):
            file = DataFile.of(source, sheet=sheet, encoding=encoding, feed=self.feed)
            part = self._from_file(file, inputs)
        else:
            part = _Part(source)
        self._parts, self.name, self.size, self.headers = [part], part.name, part.size, part.headers
        self.positions = np.arange(self.size)
        self.is_test: Array | None = None
        self.test_columns: list[Any] = []
        self.where: str | None = None
        self._last_read: tuple[tuple[object, ...], Encoded] | None = None
        if self.feed:
            self._add_fed_headers(self.feed, inputs)

    def _from_file(self, file: DataFile, inputs: Sequence[Input]) -> _Part:
        from fuzzyshell.tables.reading import open_table, whole_frame

        with open_table(DataFile.of(file, on_note=str), inputs) as table:  # the footer is counted instead
            self.feed = table.feed
            records = [block.rows for block in table.hold()] if isinstance(table, JsonTable) else []
            frame = whole_frame(table, self.feed.to(inputs).sources if self.feed else inputs)
            self.left_out += Counter({FOOTER: len(table.footer)})
        return _Part(frame, os.path.basename(file).removeprefix("-"), records)

    def _add_fed_headers(self, feed: Feed, inputs: Sequence[Input]) -> None:
        """A column that the feed makes hides any of the data's that answers to the same name."""
        feed.to_rules(inputs)
        fed = [keys for keys in spellings(inputs) if not keys.isdisjoint(feed.lines)]
        hidden = set(feed.lines).union(*fed)
        self.headers = [*(each for each in self.headers if plain_key(each) not in hidden), *feed.names]

    @classmethod
    def of(cls, source: DataLike | Data, inputs: Sequence[Input] = (), feed: FeedLike | None = None) -> Data:
        """The source itself if it has been read already."""
        if not isinstance(source, Data):
            return cls(source, inputs, feed=feed)
        if feed is not None and feed is not source.feed:
            raise UsageError("This data has been read already. Give the feed when it is read.")
        return source

    @property
    def table(self) -> Any:
        """The rows as one plain table."""
        if self.feed is None and self.size == self._parts[0].size and len(self._parts) == 1:
            return self._parts[0].table
        from fuzzyshell.tables.frames import frame_of

        return frame_of(list(map(str, self.headers)), map(self.cells, self.headers))

    def keeping(self, is_kept: Array, reason: str) -> Data:
        """Only these rows. The others are counted as left out for that reason."""
        kept = copy(self)
        kept.positions, kept.size = self.positions[is_kept], int(is_kept.sum())
        kept.is_test = None if self.is_test is None else self.is_test[is_kept]
        kept.left_out = self.left_out + Counter({reason: self.size - kept.size})
        return kept

    def with_test(self, test: Data) -> Data:
        """These rows and then the test rows, with the columns that both have."""
        both, theirs = copy(self), set(map(plain_key, test.headers))
        both.headers = [header for header in self.headers if plain_key(header) in theirs]
        if lacking := [header for header in self.headers if header not in both.headers]:
            both.notes = [*self.notes, f"Not used, since the test rows lack them: {listed(lacking)}."]
        both._parts, both.size = [*self._parts, *test._parts], self.size + test.size
        both.positions = np.concatenate([self.positions, self._given_size + test.positions])
        both.is_test, both.left_out = np.arange(both.size) >= self.size, self.left_out + test.left_out
        return both

    def only(self, header: Any) -> Data:
        """The same rows, with this one column."""
        one = copy(self)
        one.headers = [header]
        if not self.is_fed(header):
            one.feed, one._parts = None, [_Part({header: x.column(header)}, x.name) for x in self._parts]
        return one

    def is_fed(self, header: Any) -> bool:
        """Whether the feed makes this column."""
        return self.feed is not None and plain_key(header) in self.feed.lines

    def place(self, row: int) -> str:
        """Where a row stands in its source, for messages."""
        position, first = int(self.positions[row]), self._parts[0]
        if position < first.size:
            return f"row {position + 1:,}"
        return f"row {position - first.size + 1:,} of {self._parts[1].name or 'the test table'}"

    def header(self, name: str) -> Any:
        """The header that answers to a name. Raises RecordError, which names the nearest, if none does."""
        return name if name in self.headers else self.headers[self._places([Input(name)])[0]]

    def encode(self, inputs: Sequence[Input]) -> Encoded:
        """The inputs' columns as floats. Raises RecordError if one is absent, or on the wrong scale.

        The last columns are kept, since a command asks for the same ones at several steps. Never change them.
        """
        # By identity: a copy with other rows has other positions, and equal inputs may expect other sizes.
        key, last = (self.positions, *inputs), self._last_read
        if last is None or list(map(id, last[0])) != list(map(id, key)):
            last = self._last_read = key, self.read_all(inputs, by_record=True)
        encoded = last[1]
        refuse_wrong_scales(inputs, [samples(inputs, encoded)])
        return encoded

    def read(self, variable: Input) -> Array:
        """One column as floats: NaN for a missing value, and infinity for one that cannot be read."""
        return self.read_all([variable]).columns[0]

    def read_all(self, inputs: Sequence[Input], by_record: bool = False) -> Encoded:
        """Several columns as floats, whatever their scale."""
        self._places(inputs)
        read = partial(self._unfed, by_record=by_record)
        return self.feed.to(inputs).encode(read) if self.feed else read(inputs)

    def _places(self, inputs: Sequence[Input]) -> list[int]:
        try:
            return find_columns(inputs, self.headers)
        except RecordError:
            if len(self._parts) > 1:  # it may be the test table that lacks the column
                self._unfed(self.feed.to(inputs).sources if self.feed else inputs)
            raise

    def _unfed(self, inputs: Sequence[Input], by_record: bool = False) -> Encoded:
        parts: list[Encoded] = []
        for part in self._parts:
            try:
                parts.append(part.encode(inputs, by_record))
            except RecordError as error:
                where = f"In {part.name or 'the test table'}: " if parts else ""
                raise RecordError(f"{where}{error}", error.fields) from None
        encoded = Encoded.joined(parts)
        return encoded if encoded.size == self.size else _at(encoded, self.positions)

    @property
    def _given_size(self) -> int:
        return sum(part.size for part in self._parts)

    def cells(self, name: str, rows: Array | slice = slice(None)) -> list[Any]:
        """One column's values as they were given, or as the feed makes them, in all the rows or in some."""
        header, positions = self.header(name), self.positions[rows]
        if self.feed and self.is_fed(header):
            picked = np.arange(self.size)[rows]
            return self.feed.to([_as_words(header)]).cells(lambda inputs: _at(self._unfed(inputs), picked))
        if len(self._parts) == 1:
            return self._parts[0].cells(header, positions)
        cells = [cell for part in self._parts for cell in part.cells(header, np.arange(part.size))]
        return [cells[at] for at in positions.tolist()]

    def require_made(self, header: Any) -> None:
        """Raises DataError at the first row for which the feed cannot make this column."""
        if self.is_fed(header):
            encoded = self.read_all([_as_words(header)])
            for row in np.flatnonzero(np.isinf(encoded.columns[0])).tolist():
                why = complaint(_as_words(header), encoded.cell(0, row))
                fix = f"To pass over such rows, start with a line like 'if ... then {header} is missing'."
                raise DataError(f"In {self.place(row)}: {why} {fix}")

    def beside(self, column: ColumnLike, what: str) -> tuple[Data, str]:
        """Where to read a column that is given by its name, or as one value for each row."""
        if isinstance(column, str):
            self.require_made(column)
            return self, column
        if np.ndim(column) != 1 or len(column) not in (self.size, self._given_size):
            rows = f"{self._given_size:,} rows" + (" of both tables" if len(self._parts) > 1 else "")
            raise DataError(f"The {what} must be a column's name, or one value for each of the {rows}.")
        refuse_reordered({"the data": self._parts[0].columns[0], f"the {what}": column})
        own = Data({f"the {what}": column})
        if own.size != self.size:
            own.positions, own.size = self.positions, self.size
        return own, f"the {what}"

    def groups(self, group: ColumnLike | None) -> Array | None:
        """A number for each distinct value of the column, however the rows are ordered."""
        if group is None:
            return None
        cells = Data.cells(*self.beside(group, "group"))
        spelled = {cell: _group_name(cell) for cell in dict.fromkeys(map(str, cells))}
        numbers = {word: number for number, word in enumerate(sorted(set(spelled.values())))}
        return np.array([numbers[spelled[cell]] for cell in map(str, cells)], np.intp)

    def weights(self, weight: ColumnLike | None) -> Array:
        """Each row's weight: all 1 without a column, and NaN where the column has a missing value."""
        if weight is None:
            return np.ones(self.size)
        data, name = self.beside(weight, "weight")
        weights = data.read(Input(name))
        if len(wrong := np.flatnonzero((weights < 0) | np.isinf(weights))):
            raise DataError(f"The weight in {data.place(wrong[0])} is not a number from 0 up.")
        return weights


def _as_words(header: Any) -> Input:
    """An input that can read any cell: to it, each is a category that is not listed."""
    return Input(str(header), categories=("\0",), outside="allow")


def _group_name(cell: str) -> str:
    """One table may have 17 where another has 17.0."""
    whole = cell.removesuffix(".0")
    return whole if whole.isdecimal() else fold(cell)
