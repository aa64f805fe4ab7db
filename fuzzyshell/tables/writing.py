"""Writing frames as CSV, TSV, JSON, Parquet or a workbook. No text that is written can run as a formula."""

from collections.abc import Collection, Iterable, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import polars as pl

from fuzzyshell.errors import UsageError
from fuzzyshell.records.text import TWO_FACED, text_series
from fuzzyshell.tables.frames import as_text

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767

_FORMULA = r"^(?:\s*[-+=@＝＋－＠]|[\t\r])"
_HARMLESS = r"^\s*(?:-+|[-+][$€£¥]?[\d.,'’\s]+(?:[eE][-+]?\d+)?[%€]?)\s*$"
_PLAIN_NUMBER = r"^-?(?:(?:0|[1-9][0-9]{0,14})|(?:0|[1-9][0-9]{0,8})\.[0-9]{1,17})$"


def delimited(
    frame: pl.DataFrame, separator: str, headers: Sequence[str] | None, numeric: Collection[str] = ()
) -> memoryview:
    """The frame's lines, under the headers if any. The `numeric` columns are known to hold no formula."""
    out = BytesIO()
    if headers is not None:
        top = pl.DataFrame(
            {str(i): _inert(text_series([header or None])) for i, header in enumerate(headers)}
        )
        top.write_csv(out, include_header=False, separator=separator)
    columns = [column if column.name in numeric else _inert(flat(column)) for column in frame.iter_columns()]
    pl.DataFrame(list(map(flat, columns))).write_csv(out, include_header=False, separator=separator)
    return out.getbuffer()


def flat(column: pl.Series) -> pl.Series:
    """A column that a cell of text can hold."""
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Object):
        cells = column.to_list() if column.dtype.is_nested() else [c and str(c) for c in column]
        return pl.Series(column.name, [as_text(cell) for cell in cells], dtype=pl.String)
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _inert(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String or not (suspect := column.str.contains(_FORMULA)).any():
        return column
    runs = (suspect & ~column.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + column).zip_with(runs, column).alias(column.name)


def write_json(out: IO[bytes], blocks: Iterable[pl.Series], as_list: bool) -> None:
    """Each block holds one JSON text to a row."""
    between, started = ",\n" if as_list else "\n", False
    for lines in blocks:
        if len(lines):
            lead = between if started else "[\n" * as_list
            out.write((lead + lines.str.join(between).item()).encode())
            started = True
    out.write(("\n" + "]\n" * as_list if started else "[]\n" * as_list).encode())


def write_parquet(out: IO[bytes], frames: Iterable[pl.DataFrame]) -> None:
    """By way of a file for each frame, since a column's type may widen further down."""
    with TemporaryDirectory(prefix="fuzzyshell-") as folder:
        parts: list[pl.LazyFrame] = []
        for frame in frames:
            part = Path(folder, str(len(parts)))
            frame.write_ipc(part, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        try:
            pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(out)
        except pl.exceptions.ComputeError as error:  # which is how polars reports a full disk
            raise OSError(str(error).splitlines()[0]) from None


def write_workbook(out: IO[bytes], frames: Iterable[pl.DataFrame]) -> None:
    import xlsxwriter

    with TemporaryDirectory(prefix="fuzzyshell-") as folder:
        draft = BytesIO()
        as_they_are = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": folder, **as_they_are})
        sheet = book.add_worksheet("Scores")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # even for {=...}
        sheet.freeze_panes(1, 0)
        written = 0
        for frame in frames:
            if not written:
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
                sheet.set_column(0, frame.width - 1, 16)
                written = 1
            if written + len(frame) > SHEET_ROWS or frame.width > SHEET_COLUMNS:
                raise UsageError(_too_big(f"{SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns"))
            cells = pl.DataFrame([_for_sheet(flat(column)) for column in frame.iter_columns()])
            for row in cells.iter_rows():
                sheet.write_row(written, 0, row)
                written += 1
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        out.write(draft.getbuffer())


def _for_sheet(column: pl.Series) -> pl.Series:
    loses_digits = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()
    if column.dtype.is_temporal() or loses_digits:
        return column.cast(pl.String)
    if column.dtype != pl.String:
        return column.fill_nan(None) if column.dtype.is_float() else column
    if (column.str.len_chars() > CELL_CHARACTERS).any():
        raise UsageError(_too_big(f"{CELL_CHARACTERS:,} characters in a cell"))
    # Text becomes numbers only if that changes nothing: not 00123, nor a column of the likes of 1.500.
    doubtful = column.filter(column.str.contains(".", literal=True)).str.contains(TWO_FACED)
    plain = column.str.contains(_PLAIN_NUMBER).all() and not (len(doubtful) and doubtful.all())
    return column.cast(pl.Float64) if plain else column


def _too_big(limit: str) -> str:
    return f"A workbook holds at most {limit}. Write CSV or Parquet instead."
