"""JSON records that are all alike, read by column. That gives only what reading each record would.

A pattern first proves that every record is flat, with the same keys and types. So polars never has to
decide what a repeated key, a mixed column or a number of 30 digits means.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from fuzzyshell.model import Input
from fuzzyshell.records import Encoded
from fuzzyshell.records.cells import Misplaced
from fuzzyshell.records.columns import encode_records, read_unaided
from fuzzyshell.records.libraries import as_column
from fuzzyshell.records.nesting import is_path
from fuzzyshell.records.reader import CellFinder
from fuzzyshell.tables.json_records import LINE_BREAK

MOST_KEYS = 500  # beyond which the pattern is too large to be quick

_SPACE = r"[ \t\r\n]*"
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
# Text may not start as a stored object does, and has no escape for ASCII or for half of a character.
_ESCAPE = r'\\["\\/bfnrt]|\\u(?:00[89a-fA-F][0-9a-fA-F]|0[1-9a-fA-F][0-9a-fA-F]{2}|[1-9a-cA-C][0-9a-fA-F]{3})'
_TEXT = rf'"(?:(?:[^"\\\x00-\x1f{{\[]|{_ESCAPE})(?:[^"\\\x00-\x1f]|{_ESCAPE})*)?"'
_KINDS: dict[frozenset[type], tuple[Any, str]] = {
    frozenset(): (pl.String, "null"),
    frozenset([str]): (pl.String, _TEXT),
    frozenset([bool]): (pl.Boolean, "true|false"),
    frozenset([int]): (pl.Int64, _WHOLE),
    frozenset([float]): (pl.Float64, rf"{_WHOLE}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?"),
}
_KINDS[frozenset([int, float])] = _KINDS[frozenset([float])]


class RecordLayout:
    """The keys of a file's records, in order, and the type of each."""

    def __init__(self, kinds: dict[str, tuple[Any, str]]) -> None:
        self.schema = {key: dtype for key, (dtype, _) in kinds.items()}
        fields = [
            rf"(?:{_spelled(key, True)}|{_spelled(key, False)}){_SPACE}:{_SPACE}(?:{pattern}|null)"
            for key, (_, pattern) in kinds.items()
        ]
        self._pattern = rf"^\{{{_SPACE}{f'{_SPACE},{_SPACE}'.join(fields)}{_SPACE}\}}$"

    @classmethod
    def of(cls, records: Sequence[Any]) -> RecordLayout | None:
        """The layout that these records share, if they do."""
        keys = list(records[0]) if type(records[0]) is dict else []
        if not 0 < len(keys) <= MOST_KEYS or not all(_is_plain(key) for key in keys):
            return None
        if not all(type(each) is dict and list(each) == keys for each in records):
            return None
        kinds = {key: frozenset(type(each[key]) for each in records) - {type(None)} for key in keys}
        is_flat = all(kind in _KINDS for kind in kinds.values())
        return cls({key: _KINDS[kind] for key, kind in kinds.items()}) if is_flat else None

    def read_lines(self, text: str) -> AlikeRecords | None:
        """The records on these whole lines. None unless all of them have this layout."""
        lines = pl.Series(text.split("\n")).str.strip_chars(" \t\r")
        return self._read(lines.filter(lines != ""))

    def read_items(self, text: str) -> AlikeRecords | None:
        """The same for whole items of a list, each led by its comma."""
        pieces = pl.Series(text.split("}")[:-1], dtype=pl.String).str.strip_chars_start(" \t\r\n")
        if not pieces.str.starts_with(",").all():
            return None
        return self._read(pieces.str.slice(1).str.strip_chars_start(" \t\r\n") + "}")

    def _read(self, records: pl.Series) -> AlikeRecords | None:
        with suppress(pl.exceptions.ComputeError):  # as for a pattern beyond its limit of size
            if len(records) and records.str.contains(self._pattern).all():
                lines = records.str.replace_all(LINE_BREAK.pattern, " ")
                return AlikeRecords(
                    lines, pl.read_ndjson(lines.str.join("\n").item().encode(), schema=self.schema)
                )
        return None


def _is_plain(key: str) -> bool:
    """Not a repeat, which has a space added, nor what polars takes for a pattern."""
    return key.isprintable() and key == key.strip() and key not in ("", "*") and not key.startswith("^")


def _spelled(key: str, in_ascii: bool) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", json.dumps(key, ensure_ascii=in_ascii))


class AlikeRecords(Sequence[Any]):
    """Records with one layout: their `lines`, and their values as a `frame`."""

    def __init__(self, lines: pl.Series, frame: pl.DataFrame) -> None:
        self.lines, self.frame = lines, frame

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: Any) -> Any:
        return json.loads(self.lines[row])

    def __iter__(self) -> Any:
        return map(json.loads, self.lines)

    @property
    def is_exact(self) -> bool:
        """Whether the frame's floats hold every digit that was written."""
        long = self.lines.str.extract_all(r":[ \t]*-?[0-9.]{17}[-+.0-9eE]*").explode().drop_nulls()
        written = long.str.strip_chars(": \t")
        return bool(written.cast(pl.Float64, strict=False).cast(pl.String).eq_missing(written).all())

    def encode(self, inputs: Sequence[Input]) -> Encoded:
        """What `encode_records` gives."""
        finder, keys = CellFinder(inputs), tuple(self.frame.columns)
        places = finder.places(keys)
        spare = [key for at, key in enumerate(keys) if at not in places]
        is_in_doubt = any(isinstance(each, Misplaced) for each in places) or finder.longer_keys(keys)
        if is_in_doubt or any(is_path(key) and finder.named_by(key) for key in spare):
            return encode_records(inputs, list(self))
        nothing = pl.Series(dtype=pl.String).extend_constant(None, len(self))
        columns = [self.frame.to_series(at) if isinstance(at, int) else nothing for at in places]
        if any(
            each.is_date and column.dtype.is_float() for each, column in zip(inputs, columns, strict=True)
        ):
            return encode_records(inputs, list(self))
        cells, values = list(map(_cells, columns)), []
        for at, reader in enumerate(finder.readers):
            is_date = reader.variable.is_date
            values.append(read_unaided(reader, cells[at] if is_date else as_column(columns[at], at)))
            for row in np.flatnonzero(np.isinf(values[at])).tolist():  # the rest of its record may help
                values[at][row] = finder.value(at, columns[at][row], self[row])
        return Encoded(values, len(self), cells)


def _cells(column: pl.Series) -> Any:
    """Whole numbers stay whole, for messages."""
    if column.dtype == pl.Int64 and column.has_nulls():
        return np.where(column.is_null().to_numpy(), None, column.fill_null(0).to_numpy())  # type: ignore[call-overload]
    return column if column.dtype == pl.String else column.to_numpy()
