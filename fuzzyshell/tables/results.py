"""Writing a scored table to a file, as nearly as possible in the form that the table came in."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import IO, Any

from fuzzyshell.files import UTF_8
from fuzzyshell.tables.delimited import DelimitedTable
from fuzzyshell.tables.formats import ResultFormat
from fuzzyshell.tables.json_records import JsonTable
from fuzzyshell.tables.pipeline import in_threads
from fuzzyshell.tables.scoring import Scored
from fuzzyshell.tables.sources import suffix_of
from fuzzyshell.tables.table import Table
from fuzzyshell.tables.writing import CsvDialect, Recoded, delimited, write_json, write_parquet


def keeps_encoding(table: Table, format: ResultFormat, path: str | None) -> bool:
    """Whether results go out in the table's encoding. Then a wrong guess of it changes no byte."""
    if isinstance(table, JsonTable):
        return format.is_json and path is not None and table.is_in_code_page
    return format in (ResultFormat.csv, ResultFormat.tsv) and table.encoding != UTF_8


def in_own_encoding(stream: IO[bytes], table: Table, format: ResultFormat, path: str | None) -> Any:
    """The stream to write these results to, as UTF-8. It turns them into the table's encoding, if needed."""
    return Recoded(stream, table.encoding) if keeps_encoding(table, format, path) else stream


def write_results(
    stream: IO[bytes], blocks: Iterator[Scored], table: Table, format: ResultFormat, path: str | None
) -> None:
    """Writes the table's rows with their results. `path` is the name of the file, if there is one."""
    if format.is_json:
        lines = in_threads(lambda scored: scored.json_lines(always_with_record=path is not None), blocks)
        write_json(stream, lines, as_list=format == ResultFormat.json)
    elif format == ResultFormat.parquet:
        write_parquet(stream, (scored.frame() for scored in blocks))
    elif format == ResultFormat.xlsx:
        from fuzzyshell.tables.workbook_writing import write_workbook

        write_workbook(stream, table, (scored.frame() for scored in blocks))
    else:
        for data in _delimited_blocks(blocks, table, format, path):
            stream.write(data)


def _delimited_blocks(
    blocks: Iterator[Scored], table: Table, format: ResultFormat, path: str | None
) -> Iterator[bytes]:
    """Each block's lines. The first block brings the header."""
    dialect = cache(partial(_dialect, table, format, path))  # not before a block is read: it may need a pass

    def lines(numbered: tuple[int, Scored]) -> bytes:
        index, scored = numbered
        frame = scored.frame()
        headers = table.headers + frame.columns[len(table.headers) :] if index == 0 else None
        return delimited(frame, dialect(), headers, scored.numeric_columns())

    return in_threads(lines, enumerate(blocks))


def _dialect(table: Table, format: ResultFormat, path: str | None) -> CsvDialect:
    """That of the table itself, unless another format was asked for."""
    wants_tabs = format == ResultFormat.tsv
    usual = CsvDialect("\t" if wants_tabs else ",")
    if not isinstance(table, DelimitedTable):
        return usual
    replaces_it = path is not None and _is_same_file(path, table.name)
    stays_text = path is not None and suffix_of(path) == table.source.suffix == ".txt" and not wants_tabs
    if replaces_it or stays_text or (table.separator == "\t") == wants_tabs:
        preamble = table.above_header if replaces_it else table.separator_line
        return CsvDialect(table.separator, table.has_decimal_commas, preamble)
    return usual


def _is_same_file(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
