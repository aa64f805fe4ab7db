"""The files of statistical programs. A library reads each whole; the others are named, with the way out."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fuzzyshell.errors import FuzzyshellError, UsageError, named
from fuzzyshell.prose import listed, plural
from fuzzyshell.tables.headers import with_names
from fuzzyshell.tables.sources import Source
from fuzzyshell.tables.table import BLOCK_CELLS, Block, Table, distinct

INSTALL = "In a clone of fuzzyshell, install its reader with: pip install '.[formats]'"


class ForeignTable(Table):
    """A file of SAS, Stata, SPSS, Weka, MATLAB or Arrow. It is held in memory, and its columns keep types."""

    is_part_of_file = True  # labels and formats are not read

    def __init__(
        self, source: Source, kind: str, names: Sequence[str], sheet: str | None, encoding: str | None
    ) -> None:
        self.name = source.name
        source.unzip()
        with reading(source, kind):
            frame = _matlab(source, sheet, names) if kind == "MATLAB" else READERS[kind](source, encoding)
        self.headers = with_names(self.name, frame.columns, names)
        frame.columns = distinct(self.headers)
        self._frame = frame

    def blocks(self) -> Iterator[Block]:
        size, step = len(self._frame), 4 * BLOCK_CELLS // max(len(self.headers), 10) + 1
        for start in range(0, size or 1, step):
            yield Block(self._frame.slice(start, step), min(start + step, size) / (size or 1))


@contextmanager
def reading(source: Source, kind: str) -> Iterator[None]:
    """Turns what another library raises into a message."""
    try:
        yield
    except FuzzyshellError:
        raise
    except ImportError:
        raise UsageError(f"{source.name} is a file of {kind}. Save it as CSV. Or: {INSTALL}") from None
    except (Exception, pl.exceptions.PanicException) as error:  # a damaged file can raise anything
        reason = str(error).partition("\n")[0].rstrip(".") or "It is damaged"
        raise UsageError(
            f"{source.name} is a file of {kind} that cannot be read: {reason}. Save it as CSV."
        ) from None


def _statistics(function: str, source: Source, encoding: str | None) -> pl.DataFrame:
    """The values as they are stored, without their labels. Every kind of missing value is missing."""
    import pyreadstat

    frame, facts = getattr(pyreadstat, function)(str(source.path), output_format="polars", encoding=encoding)
    narrow = [name for name, kind in facts.readstat_variable_types.items() if kind == "float"]
    # Back to 32 bits, in which a stored 0.43 is read as 0.43.
    return frame.cast({name: pl.Float32 for name in narrow if frame[name].dtype.is_float()})


def _weka(source: Source, encoding: str | None) -> pl.DataFrame:
    from scipy.io.arff import loadarff

    source.to_utf8(encoding)
    records, facts = loadarff(io.StringIO(source.text(source.path.read_bytes()), newline=None))
    columns = {name.strip("'\""): records[name] for name in facts.names()}
    kinds = {"S": str, "M": "datetime64[ms]"}
    typed = {name: each.astype(kinds.get(each.dtype.kind, float)) for name, each in columns.items()}
    return pl.DataFrame(typed, nan_to_null=True)


def _matlab(source: Source, wanted: str | None, names: Sequence[str]) -> pl.DataFrame:
    """Vectors of one length are the columns. Otherwise the table is one matrix, whose columns need names."""
    from scipy.io import loadmat

    found: dict[str, Any] = loadmat(source.path, appendmat=False)
    arrays = {
        name: each
        for name, each in found.items()
        if isinstance(each, np.ndarray) and each.dtype.kind in "fiub" and each.ndim == 2 and each.size > 1
        if not name.startswith("__")
    }
    if wanted is not None:
        wanted = named("variable", wanted, list(arrays))
        arrays = {wanted: arrays[wanted]}
    if not arrays:
        raise UsageError(
            f"{source.name} is a MATLAB file with no matrix of numbers. Save it with writetable."
        )
    if all(1 in each.shape for each in arrays.values()) and len({x.size for x in arrays.values()}) == 1:
        return pl.DataFrame({name: each.ravel() for name, each in arrays.items()}, nan_to_null=True)
    if len(arrays) > 1:
        raise UsageError(f"{source.name} is a MATLAB file with {listed(arrays)}. Choose one with --sheet.")
    (matrix,) = arrays.values()
    if not names:
        raise UsageError(
            f"{source.name} is a MATLAB matrix of {plural(matrix.shape[1], 'column')} without names. "
            "Name them, as in --names income,debt,bad."
        )
    return pl.DataFrame({str(at): each for at, each in enumerate(matrix.T)}, nan_to_null=True)


READERS: dict[str, Callable[[Source, str | None], pl.DataFrame]] = {
    "SAS": partial(_statistics, "read_sas7bdat"),
    "SAS transport": partial(_statistics, "read_xport"),
    "Stata": partial(_statistics, "read_dta"),
    "SPSS": partial(_statistics, "read_sav"),
    "Weka": _weka,
    "Arrow": lambda source, _: pl.read_ipc(source.path.read_bytes()),
}


def as_new_workbook(source: Source) -> None:
    """Turns an .xls file into .xlsx with its formats, errors and merges, so that one reader does both."""
    from openpyxl import Workbook

    source.unzip()
    with reading(source, "old Excel, or a workbook with a password,"):
        import xlrd

        old, new = xlrd.open_workbook(source.path, formatting_info=True, logfile=io.StringIO()), Workbook()
        new.remove(new.worksheets[0])
        values = {
            xlrd.XL_CELL_TEXT: partial(re.sub, r"[\x00-\x08\x0b-\x1f]", " "),
            xlrd.XL_CELL_NUMBER: float,
            xlrd.XL_CELL_BOOLEAN: bool,
            xlrd.XL_CELL_DATE: lambda number: xlrd.xldate_as_datetime(number, old.datemode),
            xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
        }
        for sheet in old.sheets():
            copy = new.create_sheet(sheet.name)
            copy.sheet_state = "hidden" if sheet.visibility else "visible"
            for row, cells in enumerate(sheet.get_rows(), 1):
                for column, cell in enumerate(cells, 1):
                    if cell.ctype in values:
                        written = copy.cell(row, column, values[cell.ctype](cell.value))
                        written.number_format = old.format_map[
                            old.xf_list[cell.xf_index].format_key
                        ].format_str
                        if cell.ctype == xlrd.XL_CELL_TEXT:
                            written.data_type = "s"  # even if it starts with =
            for top, bottom, left, right in sheet.merged_cells:
                copy.merge_cells(start_row=top + 1, end_row=bottom, start_column=left + 1, end_column=right)
        source.replace(new.save)
