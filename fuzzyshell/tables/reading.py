"""Opening a data file to stream it, or reading it whole."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from fuzzyshell.errors import UsageError
from fuzzyshell.files import PathLike
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, RecordError, encode
from fuzzyshell.records.cells import Misplaced
from fuzzyshell.records.forks import require_threads
from fuzzyshell.records.keys import plain_key, spellings
from fuzzyshell.records.magnitudes import is_small
from fuzzyshell.records.scales import refuse_wrong_scales, samples
from fuzzyshell.tables.data_files import DataFile, names_in
from fuzzyshell.tables.footers import note_on
from fuzzyshell.tables.json_records import JsonTable
from fuzzyshell.tables.signatures import kind_of
from fuzzyshell.tables.sources import Source
from fuzzyshell.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

    from fuzzyshell.feeds import FeedLike

_JSON_START = re.compile(rb'\{|\[\s*(?:$|[\[\]{"]|(?:[-+.eE\d]+|null|true|false)\s*,)')


@contextmanager
def open_table(
    path: PathLike, inputs: Sequence[Input] = (), sheet: str | None = None, encoding: str | None = None
) -> Iterator[Table]:
    """A data file, open for reading. Its content tells the format. `inputs` help to find the header."""
    require_threads()
    file, feed = DataFile.of(path, sheet=sheet, encoding=encoding), None
    if file.feed is not None:
        from fuzzyshell.feeds import as_feed

        feed = as_feed(file.feed)
        inputs = feed.to_rules(inputs).sources if inputs else ()
    with ExitStack() as cleanup:
        table = _open(Source(file.path, cleanup), inputs, file)
        table.feed = feed
        table.on_footer = lambda: file.on_note(note_on(table.name, table.footer))
        if table.footer:
            table.on_footer()
        yield table


def _open(source: Source, inputs: Sequence[Input], file: DataFile) -> Table:
    names, kind = names_in(file.names), kind_of(source)
    if kind in ("Excel", "old Excel"):
        from fuzzyshell.tables.foreign import as_new_workbook
        from fuzzyshell.tables.workbook import WorkbookTable

        if kind == "old Excel":
            as_new_workbook(source)
        return WorkbookTable(source, inputs, file.sheet, names)
    if file.sheet is not None and kind != "MATLAB":
        raise UsageError(f"{source.name} is not a workbook, so it has no sheet '{file.sheet}'.")
    if kind == "Parquet":
        from fuzzyshell.tables.parquet import ParquetTable

        return ParquetTable(source, names)
    if kind:
        from fuzzyshell.tables.foreign import ForeignTable

        return ForeignTable(source, kind, names, file.sheet, file.encoding)
    source.to_utf8(file.encoding)
    start = source.head.removeprefix(BOM_UTF8).lstrip()
    if not start:
        raise UsageError(f"{source.name} is empty.")
    if _JSON_START.match(start) or source.suffix in (".json", ".jsonl", ".ndjson"):
        if names:
            file.on_note(
                f"{source.name} is JSON, whose records have their own keys, so the names are not used."
            )
        return JsonTable(source)
    from fuzzyshell.tables.delimited import DelimitedTable

    return DelimitedTable(source, inputs, names)


def read_table(
    path: PathLike, inputs: Sequence[Input] = (), sheet: str | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """The whole table, without any column that has no header. The cells of a CSV file stay text."""
    with open_table(path, inputs, sheet, encoding) as table:
        return whole_frame(table, inputs)


def encode_file(path: PathLike, inputs: Sequence[Input], feed: FeedLike | None = None) -> Encoded:
    """A data file as a column of floats for each input, with each row read or refused as `infer` would."""
    with open_table(DataFile.of(path, feed=feed), inputs) as table:

        def read(columns: Sequence[Input]) -> Encoded:
            parts = []
            for block in table.blocks():
                encoded = table.read(columns, block)
                for position in range(len(columns)):
                    encoded.refuse(position, {row: Misplaced(fault) for row, fault in block.faults.items()})
                parts.append(encoded)
            return Encoded.joined(parts)

        encoded = table.feed.to_rules(inputs).encode(read) if table.feed else read(inputs)
    refuse_wrong_scales(inputs, [samples(inputs, encoded)])
    return encoded


def whole_frame(table: Table, inputs: Sequence[Input]) -> pl.DataFrame:
    """All blocks as one frame. Raises RecordError at the first row whose cells are out of place."""
    import polars as pl

    from fuzzyshell.records.text import decimal_marks, text_columns

    frames: list[pl.DataFrame] = []
    for block in table.blocks():
        for row, fault in block.faults.items():
            place = f", item {sum(map(len, frames)) + row + 1:,}" if isinstance(table, JsonTable) else ""
            raise RecordError(f"{table.name}{place}: {fault}")
        frames.append(table.frame(block))
    frame = pl.concat(frames, how="vertical_relaxed")
    if table.usual_mark == ";":  # the frame will not remember why a point is in doubt
        marks = decimal_marks([text_columns(frame)])
        small = {
            name
            for each, names in zip(inputs, spellings(inputs), strict=True)
            if is_small(each)
            for name in names
        }
        unsettled = [name for name, mark in marks.items() if not mark and plain_key(name) not in small]
        _refuse_doubt(table.name, [frame[name] for name in unsettled])
    return pl.DataFrame([column for column in frame.iter_columns() if column.name.strip()])


def _refuse_doubt(name: str, columns: list[pl.Series]) -> None:
    from fuzzyshell.records import complaint
    from fuzzyshell.records.text import TWO_FACED

    for column in columns:
        for row in column.str.contains(TWO_FACED).arg_true():
            raise RecordError(f"{name}, row {row + 1:,}: {complaint(Input(column.name), column[row])}")


def read_numbers(frame: pl.DataFrame, *headers: str) -> Encoded:
    """These columns as floats, by the rules for a numeric input: NaN if missing, +inf if unreadable."""
    return encode([Input(header) for header in headers], frame)
