"""Excel workbooks. Faster readers than openpyxl turn #DIV/0! into a blank and 35% into 0.35."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import Any

import openpyxl

from fuzzyshell.errors import FuzzyshellError, UsageError, did_you_mean
from fuzzyshell.model import Input
from fuzzyshell.tables.frames import as_text, frame_of
from fuzzyshell.tables.headers import SAMPLE_ROWS, find_header
from fuzzyshell.tables.sources import Source
from fuzzyshell.tables.table import Block, Table, distinct

MOST_UNZIPPED = 1 << 30

_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


class WorkbookTable(Table):
    """The sheet is held in memory, which Excel's own limits keep within bounds."""

    def __init__(self, source: Source, inputs: Sequence[Input], sheet: str | None) -> None:
        self.name = source.name
        with source.open() as stream, self._reading():
            data = BytesIO(stream.read())
            book = openpyxl.load_workbook(data, read_only=True, data_only=self._is_calculated(data))
            chosen = self._named(book, sheet) if sheet is not None else self._likeliest(book, inputs)
            rows = list(_rows(chosen))
        if not rows:
            raise UsageError(f"The sheet '{chosen.title}' of {self.name} is empty.")
        rows = rows[find_header(_texts(rows[:SAMPLE_ROWS]), inputs)[0] :]
        width = max(map(len, rows))
        padded = (row + [None] * (width - len(row)) for row in rows)
        columns = [cells for cells in zip(*padded, strict=True) if cells.count(None) < len(cells)]
        self.headers = [as_text(cells[0]) or "" for cells in columns]
        self._frame = frame_of(distinct(self.headers), (cells[1:] for cells in columns))

    def blocks(self) -> Iterator[Block]:
        yield Block(self._frame, 1.0)

    def _is_calculated(self, data: BytesIO) -> bool:
        """A formula that was saved without its value would pass for a blank. It is read as text instead."""
        with zipfile.ZipFile(data) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNZIPPED:
                raise UsageError(f"{self.name} holds over 1 GB, the limit for a workbook. Save it as CSV.")
            sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
            return not any(b"</f>" in xml and _UNCALCULATED.search(xml) for xml in sheets)

    def _named(self, book: Any, name: str) -> Any:
        for sheet in book.worksheets:
            if sheet.title.casefold().strip() == name.casefold().strip():
                return sheet
        raise UsageError(
            f"{self.name} has no sheet '{name}', only {_titles(book.worksheets)}."
            + did_you_mean(name, book.sheetnames)
        )

    def _likeliest(self, book: Any, inputs: Sequence[Input]) -> Any:
        merits = {}
        for sheet in book.worksheets:
            if sample := _texts(list(islice(_rows(sheet), SAMPLE_ROWS))):
                top, named = find_header(sample, inputs)
                is_table = named > 0 or sum(map(bool, sample[top])) > 1
                merits[sheet] = (sheet.sheet_state == "visible", named, is_table, len(sample) > top + 1)
        likely = [sheet for sheet, merit in merits.items() if merit == max(merits.values())]
        if len(likely) > 1:
            raise UsageError(
                f"{self.name} has several sheets that could hold the data: {_titles(likely)}. "
                "Choose one with --sheet."
            )
        return likely[0] if likely else book.worksheets[0]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # about features that hold no data
                yield
        except FuzzyshellError:
            raise
        except Exception as error:  # openpyxl has no error class of its own
            raise UsageError(f"{self.name} is not a sound .xlsx workbook ({error}). Save it again.") from None


def _titles(sheets: list[Any]) -> str:
    return ", ".join(f"'{sheet.title}'" for sheet in sheets)


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[as_text(cell) or "" for cell in row] for row in rows]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs understate them, and rows would be lost
    for cells in sheet.iter_rows():
        row = [_value(cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        if any(not isinstance(cell, str) or cell.strip() for cell in row):
            yield row


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) in (int, float):
        style = _bare(cell.number_format)
        if "%" in style:
            return f"{Decimal(repr(value)).scaleb(2):f}%"
        if type(value) is int and style.startswith("00") and not style.strip("0"):
            return str(value).zfill(len(style))
        return value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    return value if value is None or isinstance(value, str | bool) else "=(a formula)"


@lru_cache(256)
def _bare(number_format: str) -> str:
    """Without its literal text: 0"%" shows a sign, but does not scale the number."""
    return re.sub(r'"[^"]*"|[\\_*].', "", number_format)
