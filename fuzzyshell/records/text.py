"""Columns of text. This module imports polars, so it is loaded only when there is one."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzyshell.records.cells import UNREADABLE, CellReader
from fuzzyshell.records.numerals import Mark, commonest, mark_shown

_PUNCTUATED = r"^\D{0,8}[\d\s'’_]*[.,][\d.,]*\d(?:[eE][-+]?\d+)?\D{0,8}$"
TWO_FACED = r"^[-+−\s€]*[1-9]\d{0,2}[.,]\d{3}[-\s€%]*$"
_WITNESSES = 200  # cells of a column that are asked for its decimal mark

# Forms that are common enough to fill a column, and that need only their dress taken off.
_DRESSED = {
    ".": r"^-?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?$",
    ",": r"^-?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]+)?$",
}


def text_series(cells: list[str | None]) -> pl.Series:
    with suppress(UnicodeError, TypeError):  # half of a surrogate pair, which JSON can hold
        return pl.Series(cells, dtype=pl.String)
    return pl.Series([cell and cell.encode(errors="replace").decode() for cell in cells], dtype=pl.String)


def text_columns(frame: pl.DataFrame) -> dict[str, pl.Series]:
    kinds = (pl.String, pl.Categorical, pl.Enum)
    return {column.name: column.cast(pl.String) for column in frame.iter_columns() if column.dtype in kinds}


def decimal_marks(blocks: Iterable[Mapping[str, pl.Series]], otherwise: Mark = "") -> dict[str, Mark]:
    """Each column's decimal mark: the one that most of its numbers show, or else that of most columns.

    It reads on through the blocks of a table until some number shows one.
    """
    marks: dict[str, Mark] = {}
    for block in blocks:
        marks = {header: _column_mark(column) for header, column in block.items()}
        if any(marks.values()):
            break
    shared = commonest(marks.values()) or otherwise
    return {header: mark or shared for header, mark in marks.items()}


def has_two_faced(column: pl.Series) -> bool:
    return bool(column.str.contains(r"(?:^|[^\d.,])[1-9]\d{0,2}[.,]\d{3}(?:$|[^\d.,])").any())


def _column_mark(column: pl.Series) -> Mark:
    for part in (column.head(_WITNESSES), column):
        telling = part.filter(part.str.contains(_PUNCTUATED) & ~part.str.contains(TWO_FACED))
        witnesses = telling.gather_every(len(telling) // _WITNESSES + 1)
        if mark := commonest(map(mark_shown, witnesses)):
            return mark
    return ""


def read_text(reader: CellReader, text: pl.Series, mark: Mark) -> NDArray[np.float64]:
    values = _cast(reader, text, mark)
    if UNREADABLE in reader.numbers:  # `inf` is a missing code, which only the cell reader can tell
        values = values.set(values.is_infinite().fill_null(False), None)
    if values.null_count() > text.null_count():
        left = text.filter(values.is_null()).drop_nulls().unique()
        meanings = pl.Series([reader.read(cell, mark) for cell in left], dtype=pl.Float64)
        values = values.fill_null(text.replace_strict(left, meanings, default=None))
    return values.to_numpy()


def _cast(reader: CellReader, text: pl.Series, mark: Mark) -> pl.Series:
    """The numbers that are plain enough to need no cell reader, and null for the rest."""
    if reader.variable.categories:
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    if mark == ",":
        return _undress(reader, text, mark)
    values = text.cast(pl.Float64, strict=False)
    if mark == "?":
        return values.set(text.str.contains(".", literal=True).fill_null(False), None)
    if mark == "." and values.null_count() - text.null_count() > _WITNESSES:
        return values.fill_null(_undress(reader, text, mark))
    return values


def _undress(reader: CellReader, text: pl.Series, mark: str) -> pl.Series:
    signs = [sign for sign in "$€£%" if reader.read(f"1{sign}") == 1]  # those that change nothing here
    bare = text.str.strip_chars("".join([" ", "\xa0", *signs]))
    plain = bare.str.replace_many([".", ","], ["." * (mark == "."), "." * (mark == ",")])
    return plain.cast(pl.Float64, strict=False).set(~bare.str.contains(_DRESSED[mark]).fill_null(False), None)
