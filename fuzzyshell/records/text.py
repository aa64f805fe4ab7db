"""Columns of text. This module imports polars, so it is loaded only when there is one.

Polars only does sooner what the cell reader does. Where its threads may be lost, the cell reader does it all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzyshell.records.cells import MISSING, UNREADABLE, CellReader
from fuzzyshell.records.forks import may_lack_threads
from fuzzyshell.records.magnitudes import may_doubt, trusted_mark
from fuzzyshell.records.numerals import BORROWED, DRESS, Mark, commonest, elected, is_two_faced, mark_shown

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
TWO_FACED = r"^[-+−\s€]*[1-9]\d{0,2}[.,]\d{3}[-\s€%]*$"
_HOLDS_TWO_FACED = r"(?:^|[^0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}(?:$|[^0-9.,])"
_FEW_CELLS = 200  # which cost less to ask one by one than a pass over the column does


def _showing(mark: str, group: str) -> str:
    """A pattern for the numbers that can be read only with this decimal mark, as `mark_shown` finds them."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}'’_\s][0-9]{{2,3}})+"
    forms = [
        rf"[0-9]*[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})",  # other than three decimals
        rf"(?:0[0-9]*|[0-9]{{4,}}|{grouped})?[{mark}][0-9]+",  # no thousands can stand before the mark
        rf"[0-9]*[{mark}][0-9]+[eE][-+]?[0-9]+",
        rf"{grouped}[{group}][0-9]{{3}}",  # two separators of thousands
    ]
    if mark == ".":
        forms.append(rf"[$£¥₹(]{DRESS}[1-9][0-9]{{0,2}},[0-9]{{3}}")
    return rf"^{DRESS}(?:{'|'.join(forms)}){DRESS}$"


_SHOWS: dict[Mark, str] = {".": _showing(".", ","), ",": _showing(",", ".")}
_SIGNS_OF: dict[Mark, str] = {".": r"\.|,[0-9]{3}", ",": r",|\.[0-9]{3}\."}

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
    return {
        column.name: column.cast(pl.String) for column in frame.iter_columns() if column.dtype in TEXT_TYPES
    }


def decimal_marks(blocks: Iterable[Mapping[str, pl.Series]], otherwise: Mark = "") -> dict[str, Mark]:
    """Each column's decimal mark: the one that most of its numbers show, or else that of most columns.

    Every cell of every block has a vote, so the order of the rows makes no difference.
    """
    votes: dict[str, Counter[Mark]] = defaultdict(Counter)
    for block in blocks:
        for header, column in block.items():
            votes[header].update(_votes(column))
    marks = {header: elected(each) for header, each in votes.items()}
    shared = BORROWED[commonest(marks.values())] or otherwise
    return {header: mark or shared for header, mark in marks.items()}


def has_two_faced(column: pl.Series) -> bool:
    if may_lack_threads():
        return any(map(is_two_faced, filter(None, column.to_list())))
    return bool(column.str.contains(_HOLDS_TWO_FACED).any())


def percent_signs(column: pl.Series) -> NDArray[np.bool_]:
    """Which cells have a % sign."""
    if may_lack_threads():
        return np.array(["%" in (cell or "") for cell in column.to_list()], bool)
    return column.str.contains("%", literal=True).fill_null(False).to_numpy()


def shows_point(column: pl.Series) -> bool:
    """Whether any number can be read only with a decimal point."""
    return any(part.str.contains(_SHOWS["."]).any() for part in (column.head(_FEW_CELLS), column))


def needs_no_vote(column: pl.Series) -> bool:
    """Whether a count could only come to a decimal point, or change nothing."""
    if may_lack_threads():
        return False
    whole = column.str.join(" ")
    if whole.str.contains(",", literal=True).item():
        return False
    if not whole.str.contains(".", literal=True).item():
        return True
    return not whole.str.contains(r"\.[0-9]{3}\.").item() and shows_point(column)


def _votes(column: pl.Series) -> dict[Mark, int]:
    """One look at all the text together rules out most marks, for a fraction of the cost of counting."""
    if may_lack_threads():
        return Counter(filter(None, map(mark_shown, filter(None, column.to_list()))))
    whole = column.str.join(" ")
    possible = [mark for mark, sign in _SIGNS_OF.items() if whole.str.contains(sign).item()]
    return {mark: int(column.str.contains(_SHOWS[mark]).sum()) for mark in possible}


def read_text(reader: CellReader, text: pl.Series, mark: Mark) -> NDArray[np.float64]:
    def read(cell: str) -> float:
        return reader.read(cell, trusted_mark(reader.variable, cell, mark))

    if may_lack_threads():
        cells = text.to_list()
        known = {cell: MISSING if cell is None else read(cell) for cell in set(cells)}
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
    values = _cast(reader, text, mark)
    if UNREADABLE in reader.numbers:  # `inf` is a missing code, which only the cell reader can tell
        values = values.set(values.is_infinite().fill_null(False), None)
    if values.null_count() > text.null_count():
        left = text.filter(values.is_null()).drop_nulls().unique()
        meanings = pl.Series(list(map(read, left)), dtype=pl.Float64)
        values = values.fill_null(text.replace_strict(left, meanings, default=None))
    return values.to_numpy()


def _cast(reader: CellReader, text: pl.Series, mark: Mark) -> pl.Series:
    """The numbers that are plain enough to need no cell reader, and null for the rest."""
    if reader.variable.categories:
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    values = _undress(reader, text, ",") if mark in (",", ",?") else text.cast(pl.Float64, strict=False)
    if mark in (".", ".?") and values.null_count() - text.null_count() > _FEW_CELLS:
        values = values.fill_null(_undress(reader, text, "."))
    if mark in ("?", ";") or (mark not in (".", ",") and may_doubt(reader.variable)):
        is_decimal = text.str.contains("," if mark == ",?" else ".", literal=True)
        if is_decimal.any():
            values = values.set((is_decimal & text.str.contains(_HOLDS_TWO_FACED)).fill_null(False), None)
    return values


def _undress(reader: CellReader, text: pl.Series, mark: str) -> pl.Series:
    signs = [sign for sign in "$€£%" if reader.read(f"1{sign}") == 1]  # those that change nothing here
    bare = text.str.strip_chars("".join([" ", "\xa0", *signs]))
    plain = bare.str.replace_many([".", ","], [".", ""] if mark == "." else ["", "."])
    return plain.cast(pl.Float64, strict=False).set(~bare.str.contains(_DRESSED[mark]).fill_null(False), None)
