"""CSV and its kin. polars reads each block that is regular; the csv module reads the rest, row by row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from fuzzyshell.errors import UsageError
from fuzzyshell.model import Input
from fuzzyshell.prose import plural
from fuzzyshell.records.numerals import commonest
from fuzzyshell.tables.footers import LAST_ROWS, count_notes
from fuzzyshell.tables.headers import (
    SAMPLE_ROWS,
    find_header,
    first_of_table,
    is_header,
    is_wordy,
    numeric_columns,
    refuse_headless,
    with_names,
)
from fuzzyshell.tables.sources import HEAD_BYTES, LONGEST_LINE, Source
from fuzzyshell.tables.spaced import with_row_names, with_tabs
from fuzzyshell.tables.table import Block, Table, distinct

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_BYTES = 4 << 20
WIDE, LONGEST_BLOCK = 32, 8  # each so many columns add those bytes again, since few rows are slow to score
SEPARATORS = ",;\t|"
MOST_LINES_TO_CLOSE_QUOTE = 100  # past a block's end. A longer cell is left to the csv module.
SHORT_END = 64  # a last block that is this many times shorter than the others joins the one before it
LEAST_REGULAR = 0.5  # the share of rows that must be as wide as the header, for spaces to be the separator
RETURNS_PER_NEWLINE = 1.5  # above which lines end in a carriage return alone

_QUOTE, _NEWLINE = ord('"'), ord("\n")
_COMMA = re.compile(rb",\d")
_PERCENTAGE = re.compile(rb"\d(?: |\xc2\xa0|\xe2\x80\xaf)?%|%\d")  # the last as in Turkish
# An opening quote, then a comma before a digit. After a closing quote, the comma would come at once.
_QUOTED_COMMA = re.compile(rb'"(?:[^",\r\n]{1,28},\d|,\d[^",\r\n]{0,24}")')


class Layout(NamedTuple):
    """How the top of a file reads with one separator. The one with the greatest `merit` is chosen."""

    merit: tuple[float, ...]
    separator: str
    headers: list[str]
    width: int  # of most rows, which a trailing separator can set apart from the header's
    title_lines: int
    header_lines: int  # with those of the title
    body: Sequence[list[str]] = ()  # the first rows under the header


class DelimitedTable(Table):
    """A file of text with a row on each line, and a separator between its cells."""

    def __init__(self, source: Source, inputs: Sequence[Input], names: Sequence[str] = ()) -> None:
        csv.field_size_limit(LONGEST_LINE)
        if source.head.count(b"\r") > RETURNS_PER_NEWLINE * source.head.count(b"\n"):
            source.rewrite("latin-1", "latin-1", newline=None)  # the line ends of Excel's "CSV (Macintosh)"
        self.source, self.name, self.encoding = source, source.name, source.encoding
        self.is_encoding_guessed = source.is_encoding_guessed
        with source.open() as stream:
            sample = source.text(stream.read(HEAD_BYTES) + source.line(stream))
        stated = re.match(r'"?sep=(.)"?\r?\n', sample)
        separators = stated[1] if stated and stated[1] in SEPARATORS else SEPARATORS
        layouts = (_layout(sample, each, inputs, names) for each in separators)
        layout = max(layouts, key=lambda each: each.merit)
        self._is_spaced = False
        if not stated and (spaced := _spaced_layout(sample, layout, inputs, names)):
            layout, self._is_spaced = spaced, True
        if names:
            layout = _named(self.name, layout, names)
        elif not layout.merit[0]:
            refuse_headless(self.name, layout.headers, layout.body)
        self.separator, self._header_lines = layout.separator, layout.header_lines
        self._widths = {layout.width, len(layout.headers)}
        self.headers = layout.headers
        self.separator_line = f"sep={self.separator}\n" if stated else ""
        self.above_header = "".join(islice(io.StringIO(sample, newline="\n"), layout.title_lines))
        self._schema = dict.fromkeys(distinct(self.headers), pl.String)
        self._width = layout.width
        self.usual_mark = ";" if self.separator == ";" and len(self.headers) > 1 else ""

    @cached_property
    def is_part_of_file(self) -> bool:  # type: ignore[override]
        """Whether it is laid out with spaces or has notes under it. Finding those takes a pass."""
        return self._is_spaced or (all(self.blocks()) and bool(self.footer))

    @cached_property
    def may_have_decimal_commas(self) -> bool:
        first, comma = (b'"', _QUOTED_COMMA) if self.separator == "," else (b",", _COMMA)
        return self.source.holds(
            lambda piece: (first in piece and comma.search(piece)) or _has_grouping_points(piece)
        )

    @property
    def may_have_percent_signs(self) -> bool:
        return self.source.holds(lambda piece: b"%" in piece and _PERCENTAGE.search(piece))

    @property
    def has_decimal_commas(self) -> bool:
        """Whether most columns that show a mark show a comma."""
        return self.may_have_decimal_commas and commonest(self.marks.values()) == ","

    def blocks(self) -> Iterator[Block]:
        with self.source.open() as stream:
            for _ in range(self._header_lines):
                stream.readline()
            line, data = self._header_lines, self._next_lines(stream)
            while True:
                frame, faults, line = self._rows(data, stream, line)
                data = self._next_lines(stream)
                if 0 < len(data) < BLOCK_BYTES // SHORT_END:  # so that a footer is never cut in two
                    more, more_faults, line = self._rows(data, stream, line)
                    faults |= {len(frame) + row: fault for row, fault in more_faults.items()}
                    frame, data = pl.concat([frame, more]), self._next_lines(stream)
                if not data:
                    break
                yield Block(frame, self.source.progress(stream), faults)
            last = [[cell or "" for cell in row] for row in frame.tail(LAST_ROWS).rows()]
            notes = count_notes(last, {row - len(frame) + len(last) for row in faults})
            self.pass_over(last[len(last) - notes :])
            size = len(frame) - notes
            yield Block(frame.head(size), 1.0, {row: fault for row, fault in faults.items() if row < size})

    def _rows(self, data: bytes, stream: IO[bytes], line: int) -> tuple[pl.DataFrame, dict[int, str], int]:
        """The rows in these lines, the errors of those that are ragged, and the number of the last line."""
        if (frame := self._read_regular(data)) is not None:
            return frame, {}, line + _count(data, _NEWLINE)
        frame, faults, lines = self._read_by_row(data, stream, line)
        return frame, faults, line + lines

    def _next_lines(self, stream: IO[bytes]) -> bytes:
        """Whole lines as UTF-8, and where it can be told cheaply, whole rows."""
        size = BLOCK_BYTES * min(1 + self._width // WIDE, LONGEST_BLOCK)
        parts = [stream.read(size), self.source.line(stream)]
        quotes = sum(_count(part, _QUOTE) for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < MOST_LINES_TO_CLOSE_QUOTE:
            parts.append(self.source.line(stream))
            quotes += parts[-1].count(b'"')
        data = with_tabs(b"".join(parts), is_start=False) if self._is_spaced else b"".join(parts)
        return data if data.isascii() and b"\0" not in data else self.source.text(data).encode()

    def _read_regular(self, data: bytes) -> pl.DataFrame | None:
        """None unless every quote is in its place and every row has all its cells."""
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == _QUOTE) if b'"' in data else np.empty(0, int)
        if not data or not self._well_quoted(codes, quotes):
            return None
        schema = dict.fromkeys(map(str, range(self._width)), pl.String)
        try:
            frame = pl.read_csv(data, has_header=False, separator=self.separator, schema=schema)
        except (pl.exceptions.PolarsError, OSError):
            return None
        columns = frame.get_columns()
        if any(column.null_count() < len(column) for column in columns[len(self.headers) :]):
            return None
        if columns[-1].has_nulls():  # which is how polars shows a short row
            separators = np.flatnonzero(codes == ord(self.separator))
            bounds = np.searchsorted(separators, quotes)
            between_cells = len(separators) - (bounds[1::2] - bounds[::2]).sum()
            if between_cells != len(frame) * (self._width - 1):
                return None
        columns += [pl.Series(dtype=pl.String).extend_constant(None, len(frame))] * len(self.headers)
        frame = pl.DataFrame(dict(zip(self._schema, columns, strict=False)))
        return _without_empty_rows(frame)

    def _well_quoted(self, codes: np.ndarray, quotes: np.ndarray) -> bool:
        borders = [ord(self.separator), _QUOTE, _NEWLINE]
        before, after = quotes[::2] - 1, quotes[1::2] + 1
        return bool(
            len(before) == len(after)
            and np.isin(codes[before[before >= 0]], borders).all()
            and np.isin(codes[after[after < len(codes)]], [*borders, ord("\r")]).all()
        )

    def _read_by_row(
        self, data: bytes, stream: IO[bytes], line: int
    ) -> tuple[pl.DataFrame, dict[int, str], int]:
        text = data.decode()
        lines = io.StringIO(text, newline="").readlines()

        def lines_and_more() -> Iterator[str]:  # the last row may run on past the block
            yield from lines
            while more := self.source.line(stream):
                yield self.source.text(more)

        reader = _reader(lines_and_more(), self.separator, text, strict=True)
        rows: list[list[str]] = []
        faults, width = {}, len(self.headers)
        while reader.line_num < len(lines):
            start = line + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error:
                raise UsageError(
                    f"{self.name}, line {start:,}: a quoted cell does not end where its quote does. "
                    'Close the quote, and write "" for a quote inside a cell.'
                ) from None
            if not "".join(row).strip() and (width > 1 or len(row) != 1):
                continue
            if len(row) not in self._widths or "".join(row[width:]).strip():
                faults[len(rows)] = self._ragged(start, len(row))
                row[width - 1 :] = [self.separator.join(row[width - 1 :])] if len(row) >= width else []
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        columns = zip(*rows, strict=True) if rows else [()] * width
        texts = [pl.Series(cells, dtype=pl.String).replace("", None) for cells in columns]
        return pl.DataFrame(dict(zip(self._schema, texts, strict=True))), faults, reader.line_num

    def _ragged(self, line: int, cells: int) -> str:
        width = len(self.headers)
        quoting = f"Put quotes around a cell that holds {' ' if self._is_spaced else self.separator!r}."
        advice = quoting if cells > width else "Add the rest."
        return f"Line {line} has {plural(cells, 'cell')}, but the header has {width}. {advice}"


def _count(data: bytes, code: int) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == code))


def _has_grouping_points(data: bytes) -> bool:
    """Whether it holds the likes of 1.234.567. This is many times as fast as a regular expression."""
    codes = np.frombuffer(data, np.uint8)
    is_point = codes == ord(".")
    starts = np.flatnonzero(is_point[:-4] & is_point[4:])
    between = codes[starts[:, None] + np.arange(1, 4)]
    return bool(((between >= ord("0")) & (between <= ord("9"))).all(axis=1).any())


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame | None:
    if frame.width == 1:  # only the csv module tells a blank line from an empty cell
        return None if frame.to_series().has_nulls() else frame
    rows = None
    for column in frame.iter_columns():
        blank = (column if rows is None else column.gather(rows)).str.strip_chars().fill_null("") == ""
        rows = blank.arg_true() if rows is None else rows.filter(blank)
        if rows.is_empty():
            return frame
    assert rows is not None
    return frame.filter(pl.repeat(True, len(frame), eager=True).scatter(rows, False))


def _reader(lines: Iterator[str], separator: str, text: str, strict: bool) -> "Reader":
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=f'{separator} "' in text)


def _spaced_layout(sample: str, best: Layout, inputs: Sequence[Input], names: Sequence[str]) -> Layout | None:
    """How the file reads with spaces between its cells, if that gives a table and no separator does."""
    if best.merit[0] > 1 or (
        len(best.headers) > 1 and best.merit[2] > LEAST_REGULAR and is_wordy(best.headers)
    ):
        return None
    text = with_tabs(sample.encode()).decode()
    spaced = _layout(text if names else with_row_names(text), "\t", inputs, names)
    is_table = len(spaced.headers) > 1 and spaced.merit[2] > LEAST_REGULAR and numeric_columns(spaced.body)
    return spaced if is_table and spaced.merit[:3] > best.merit[:3] else None


def _named(name: str, layout: Layout, names: Sequence[str]) -> Layout:
    """The layout with the user's names. Its first row is data, unless it is plainly a header."""
    if is_header(name, layout.headers, layout.body, names):
        return layout._replace(headers=with_names(name, layout.headers[: len(names)], names))
    return layout._replace(headers=list(names), header_lines=layout.title_lines)


def _layout(sample: str, separator: str, inputs: Sequence[Input], names: Sequence[str]) -> Layout:
    reader = _reader(io.StringIO(sample, newline="\n"), separator, sample, strict=False)
    rows, ends = [], []
    with suppress(csv.Error):
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    if not any(rows):
        return Layout((-1, 0, 0), separator, [""], 1, 0, 0)
    top, named = find_header(rows, inputs)
    if names:  # only a title may be passed over, since any other row may be data
        top = first_of_table(rows, len(names))
        named = len(names) * (len(rows[top]) == len(names))
    headers, body = rows[top], [row for row in rows[top + 1 :] if "".join(row).strip()]
    width = len(headers)
    for usual, count in Counter(map(len, body)).most_common(1):
        spare = "".join(headers[usual:] + [cell for row in body for cell in row[width:usual]])
        if not spare.strip() and (usual < width or count == len(body) > 1):
            width = usual
    regular = sum(len(row) == width for row in body) / max(len(body), 1)
    is_split = len(headers) > 1
    merit = named, is_split and is_wordy(headers), regular if is_split else 0, regular, len(headers)
    return Layout(merit, separator, headers, width, ends[top - 1] if top else 0, ends[top], body)
