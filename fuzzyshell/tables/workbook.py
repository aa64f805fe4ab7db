"""Excel workbooks. Faster readers than openpyxl turn #DIV/0! into a blank and 35% into 0.35."""

import datetime
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import islice
from typing import Any, NamedTuple

import polars as pl
from openpyxl.reader.excel import ExcelReader

from fuzzyshell.errors import FuzzyshellError, UsageError, did_you_mean
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, RecordError, encode, find_columns
from fuzzyshell.records.cells import Misplaced
from fuzzyshell.records.numerals import is_other_currency
from fuzzyshell.tables.footers import LAST_ROWS, count_notes
from fuzzyshell.tables.frames import as_text, frame_of
from fuzzyshell.tables.headers import (
    SAMPLE_ROWS,
    find_header,
    first_of_table,
    is_header,
    refuse_headless,
    with_names,
)
from fuzzyshell.tables.number_formats import as_shown, text_around
from fuzzyshell.tables.sheets import Cell, Row, Sheet, Uncalculated, is_stale
from fuzzyshell.tables.sources import Source
from fuzzyshell.tables.table import Block, Table, distinct

MOST_UNZIPPED = 1 << 30  # bytes
# Another sheet may be the real data, with a misspelt header, if it names this share of the inputs that the
# best sheet names, and has this many times its rows.
RIVAL_SHARE_NAMED, RIVAL_TIMES_LONGER = 0.6, 5


class _Merit(NamedTuple):
    """How likely a sheet is to hold the data. Earlier fields count for more."""

    is_visible: bool
    inputs_named: int
    is_table: bool
    has_rows: bool


class WorkbookTable(Table):
    """One sheet of a workbook. It is held in memory, which Excel's own limits keep within bounds.

    `columns` has the cells of each column as they are to be written back, from the header down.
    """

    is_part_of_file = True

    def __init__(
        self, source: Source, inputs: Sequence[Input], sheet: str | None, names: Sequence[str] = ()
    ) -> None:
        self.name = source.name
        with source.open() as stream, self._reading():
            reader = ExcelReader(BytesIO(stream.read()), read_only=True, data_only=True)
            if sum(member.file_size for member in reader.archive.infolist()) > MOST_UNZIPPED:
                raise UsageError(f"{self.name} holds over 1 GB, the limit for a workbook. Save it as CSV.")
            reader.read()
            book = reader.wb
            chosen = self._named(book, sheet) if sheet is not None else self._likeliest(book, inputs)
            cells = Sheet(chosen, is_stale(reader.archive.read(reader.parser.workbook_part_name)))
        if not cells.rows:
            raise UsageError(f"The sheet '{chosen.title}' of {self.name} is empty.")
        self.sheet = chosen.title if len(book.worksheets) > 1 else None
        self._cells, row_numbers = _columns(cells, inputs, len(names))
        self._settle_header(inputs, names, row_numbers)
        last = _as_rows([column[max(len(column) - LAST_ROWS, 1) :] for column in self._cells])
        if notes := count_notes(last):
            self.footer, self._cells = last[-notes:], [column[:-notes] for column in self._cells]
        self.headers = [as_text(_shown(column[0])) or "" for column in self._cells]
        self._values = [[_shown(cell) for cell in column[1:]] for column in self._cells]
        self._frame = frame_of(distinct(self.headers), self._values)
        self._inputs: dict[int, Input] = {}  # by column
        with suppress(RecordError):  # an absent column is reported when the table is read
            self._inputs = dict(zip(find_columns(inputs, self.headers), inputs, strict=True))
        self._faults = {
            row - 1: f"In row {row_numbers[row] + 1:,} of the sheet, {why}" for row, why in self._misleading()
        }
        self.columns = [
            column if at in self._inputs else _with_saved_values(column)
            for at, column in enumerate(self._cells)
        ]

    def _settle_header(self, inputs: Sequence[Input], names: Sequence[str], row_numbers: list[int]) -> None:
        """Puts the user's names over the columns. Without any, the first row must be a header."""
        first, *others = _as_rows([column[:SAMPLE_ROWS] for column in self._cells])
        if names:
            start = int(is_header(self.name, first, others, names))
            headers = with_names(self.name, first, names) if start else names
            pairs = zip(headers, self._cells, strict=True)
            self._cells = [[Cell(header, "General"), *column[start:]] for header, column in pairs]
            row_numbers[:start] = row_numbers[:1]
        elif not find_header([first], inputs)[1]:
            refuse_headless(self.name, first, others)

    def blocks(self) -> Iterator[Block]:
        yield Block(self._frame, 1.0, self._faults)

    def own_columns(self, block: Block) -> pl.DataFrame:
        if all(written is read for written, read in zip(self.columns, self._cells, strict=True)):
            return self._frame
        return frame_of(
            self._frame.columns, ([_shown(cell) for cell in column[1:]] for column in self.columns)
        )

    def read(self, inputs: Sequence[Input], block: Block) -> Encoded:
        """From the cells themselves, since the frame holds the numbers of a mixed column as text."""
        columns = list(self._values)
        for variable, at in zip(inputs, find_columns(inputs, self.headers), strict=True):
            columns[at] = [
                _no_value(variable, cell.value) if cell and isinstance(cell.value, Uncalculated) else value
                for cell, value in zip(self._cells[at][1:], columns[at], strict=True)
            ]
        return encode(inputs, dict(zip(distinct(self.headers), columns, strict=True)))

    def _misleading(self) -> Iterator[tuple[int, str]]:
        """Each row in which an input's cell has a value that is not the input's, and why. The header is 0."""
        for at, variable in self._inputs.items():
            has_neighbour = at > 0 and self.headers[at - 1].strip()
            for row, cell in enumerate(self._cells[at]):
                if row == 0 or cell is None or isinstance(cell.value, Uncalculated):
                    continue
                if has_neighbour and cell is self._cells[at - 1][row]:  # a merge puts one cell in both
                    yield (
                        row,
                        (
                            f"the cells of '{self.headers[at - 1]}' and '{self.headers[at]}' are merged. "
                            "Unmerge them, and give each its own value."
                        ),
                    )
                elif variable.unit and _shows_other_currency(cell, variable.unit):
                    yield (
                        row,
                        (
                            f"{variable.name} is shown in a currency other than {variable.unit}. "
                            "Convert it first, or correct the cell's format."
                        ),
                    )

    def _named(self, book: Any, name: str) -> Any:
        for sheet in book.worksheets:
            if sheet.title.casefold().strip() == name.casefold().strip():
                return sheet
        raise UsageError(
            f"{self.name} has no sheet '{name}', only {_titles(book.worksheets)}."
            + did_you_mean(name, book.sheetnames)
        )

    def _likeliest(self, book: Any, inputs: Sequence[Input]) -> Any:
        """The visible sheet whose header names the most inputs. Raises UsageError if that is not clear."""
        merits = {}
        for sheet in book.worksheets:
            if sample := _texts(Sheet(sheet, False, SAMPLE_ROWS)):
                top, named = find_header(sample, inputs)
                is_table = named > 0 or sum(map(bool, sample[top])) > 1
                merits[sheet] = _Merit(sheet.sheet_state == "visible", named, is_table, len(sample) > top + 1)
        if not merits:
            return book.worksheets[0]
        best = max(merits.values())
        likely = [sheet for sheet, merit in merits.items() if merit == best]
        for sheet, merit in merits.items():
            nearly_fits = merit.is_visible and merit.inputs_named >= max(
                1, RIVAL_SHARE_NAMED * best.inputs_named
            )
            if len(likely) == 1 and merit != best and nearly_fits and _is_much_longer(sheet, likely[0]):
                likely.append(sheet)
        if len(likely) > 1:
            raise UsageError(
                f"{self.name} has several sheets that could hold the data: {_titles(likely)}. "
                "Choose one with --sheet."
            )
        return likely[0]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # about features that hold no data
                yield
        except FuzzyshellError:
            raise
        except Exception as error:  # openpyxl has no error class of its own
            raise UsageError(f"{self.name} is not a sound .xlsx workbook ({error}). Save it again.") from None


def _is_much_longer(sheet: Any, other: Any) -> bool:
    rows_below_header = len(Sheet(other, False, sys.maxsize).rows) - 1
    enough = RIVAL_TIMES_LONGER * rows_below_header + 1
    return len(Sheet(sheet, False, enough).rows) == enough


def _shows_other_currency(cell: Cell, unit: str) -> bool:
    has_format = type(cell.value) in (int, float) and cell.number_format != "General"
    return has_format and is_other_currency(text_around(cell.value, cell.number_format), unit)


def _with_saved_values(column: Row) -> Row:
    """The column, with each formula's saved value. A 0 is none: programs that cannot calculate save it."""
    formulas = [cell and isinstance(cell.value, Uncalculated) and cell.value.saved for cell in column]
    if not any(formulas):
        return column
    return [
        cell._replace(value=saved) if cell and saved else cell
        for cell, saved in zip(column, formulas, strict=True)
    ]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(f"'{sheet.title}'" for sheet in sheets)


def _texts(sheet: Sheet) -> list[list[str]]:
    return [[as_text(_shown(cell)) or "" for cell in row] for row in islice(sheet.rows.values(), SAMPLE_ROWS)]


def _as_rows(columns: list[Row]) -> list[list[str]]:
    return [[as_text(_shown(cell)) or "" for cell in row] for row in zip(*columns, strict=True)]


def _columns(sheet: Sheet, inputs: Sequence[Input], named: int) -> tuple[list[Row], list[int]]:
    """The columns in use, from the header down and with merges filled in, and the rows' numbers."""
    sheet.fill_merges(sheet.merges, across=False)  # not across yet, or a title would pass for the header
    texts = _texts(sheet)
    top = list(sheet.rows)[first_of_table(texts, named) if named else find_header(texts, inputs)[0]]
    sheet.fill_merges([area for area in sheet.merges if area.bottom >= top], across=True)
    rows = [row for number, row in sheet.rows.items() if number >= top]
    width = max(map(len, rows))
    columns: list[Row] = [
        list(cells) for cells in zip(*(row + [None] * (width - len(row)) for row in rows), strict=True)
    ]
    for area in sheet.merges:
        if area.top <= top <= area.bottom:
            for at in range(area.left + 1, min(area.right + 1, width)):
                if _joined(columns[area.left], columns[at]):
                    columns[at] = []
    return [cells for cells in columns if any(cells)], [number for number in sheet.rows if number >= top]


def _joined(column: Row, other: Row) -> bool:
    """Two columns under one merged header are one, unless they differ in some row. Fills in the first."""
    pairs = list(zip(column, other, strict=True))
    if any(a and b and a.value != b.value for a, b in pairs):
        return False
    column[:] = [a or b for a, b in pairs]
    return True


def _no_value(variable: Input, cell: Uncalculated) -> Misplaced:
    return Misplaced(
        f"{variable.name} is a formula, in cell {cell.place}, that has not been calculated. "
        "Open the workbook in a spreadsheet program, recalculate it and save it."
    )


def _shown(cell: Cell | None) -> Any:
    """The cell as its reader sees it: a number, a truth value or text."""
    if cell is None:
        return None
    value = cell.value
    if type(value) in (int, float):
        return as_shown(value, cell.number_format)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    return value.formula if isinstance(value, Uncalculated) else value
