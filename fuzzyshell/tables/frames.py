"""Making a frame of cells whose types vary, as those of JSON and of workbooks do."""

import json
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from fuzzyshell.records.numerals import Mark
from fuzzyshell.records.text import decimal_marks, text_series

_TYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}


def frame_of(
    names: Sequence[str], columns: Iterable[Sequence[Any]], with_commas: Collection[str] | None = None
) -> pl.DataFrame:
    """A frame of these columns. One whose cells are of one type keeps it, and any other becomes text.

    For one block of several, `with_commas` names the columns whose text has decimal commas in the whole file.
    """
    cells = dict(zip(names, columns, strict=True))
    typed = {name: None if name in (with_commas or ()) else _typed(column) for name, column in cells.items()}
    texts = {
        name: text_series([cell if isinstance(cell, str) else None for cell in column])
        for name, column in cells.items()
        if typed[name] is None
    }
    marks: dict[str, Mark] = (
        decimal_marks([texts]) if with_commas is None else dict.fromkeys(with_commas, ",")
    )
    for name, own in texts.items():
        is_text, mark = own.null_count() == cells[name].count(None), marks.get(name, "")
        typed[name] = own if is_text else text_series([as_text(cell, mark) for cell in cells[name]])
    return pl.DataFrame(typed)


def _typed(cells: Sequence[Any]) -> pl.Series | None:
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds:
        return pl.Series(cells, dtype=pl.Null)
    exact = int not in kinds or all(abs(cell) <= 2**53 for cell in cells if type(cell) is int)
    if exact and (kinds <= {int, float} or kinds == {bool}):
        return pl.Series(cells, dtype=_TYPES[float if float in kinds else kinds.pop()])
    return None


def as_text(cell: Any, mark: Mark = "") -> str | None:
    """The cell as text, with this decimal mark. An object or a list becomes JSON."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float | Decimal):  # written like the text around it, or 1.234 could be a thousand
        return str(cell).replace(".", "," if mark in (",", ",?") else ".")
    return json.dumps(cell, ensure_ascii=False, default=str)
