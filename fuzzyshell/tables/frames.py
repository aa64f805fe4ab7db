"""Making a frame of cells whose types vary, as those of JSON and of workbooks do."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from fuzzyshell.records.numerals import Mark
from fuzzyshell.records.text import decimal_marks, text_series

_TYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}


def frame_of(names: Sequence[str], columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """A column of one type keeps it, and any other becomes text."""
    return pl.DataFrame({name: _series(cells) for name, cells in zip(names, columns, strict=True)})


def _series(cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds:
        return pl.Series(cells, dtype=pl.Null)
    if kinds == {str}:
        return text_series(list(cells))
    exact = int not in kinds or all(abs(cell) <= 2**53 for cell in cells if type(cell) is int)
    if exact and (kinds <= {int, float} or kinds == {bool}):
        return pl.Series(cells, dtype=_TYPES[float if float in kinds else kinds.pop()])
    texts = text_series([cell if isinstance(cell, str) else None for cell in cells])
    mark = decimal_marks([{"": texts}])[""]
    return text_series([as_text(cell, mark) for cell in cells])


def as_text(cell: Any, mark: Mark = "") -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):  # written like the text around it, lest 1.234 be taken for a thousand
        return repr(cell).replace(".", "," if mark == "," else ".")
    return json.dumps(cell, ensure_ascii=False, default=str)
