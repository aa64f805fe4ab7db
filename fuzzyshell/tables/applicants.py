"""Reading one record, or a whole table of applicants, into memory."""

import os
from collections.abc import Mapping, Sized
from typing import TypeGuard

import numpy as np

from fuzzyshell.decisions import Decision
from fuzzyshell.errors import UsageError
from fuzzyshell.files import PathLike
from fuzzyshell.prose import plural
from fuzzyshell.records import Encoded, RecordError, encode
from fuzzyshell.records.types import DataLike, Record
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.tables.json_records import JsonTable
from fuzzyshell.tables.reading import open_table
from fuzzyshell.tables.table import Table


def read_record(
    rules: RuleBase,
    path: PathLike,
    row: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    fix: str = "",
) -> Decision:
    """The decision on a file's only record, or on that `row` of it, counted from 1.

    `fix` tells the user what to do if the file has several rows and none is chosen.
    """
    inputs, seen, found = rules.model.inputs, 0, None
    with open_table(path, inputs, sheet, encoding) as table:
        if isinstance(table, JsonTable) and table.single is not None and row in (None, 1):
            return rules.decide(table.single, table.feed)
        for block in table.blocks():
            at = (row or 1) - 1 - seen
            if 0 <= at < len(block.rows):
                found = block.faults.get(at) or rules.score(table.encode(inputs, block)).decision(at)
                if row is not None:
                    break
            seen += len(block.rows)
        if found is None:
            raise UsageError(f"{table.name} has {plural(seen, 'row')}, so there is no row {row or 1:,}.")
        if row is None and seen > 1:
            raise UsageError(f"{table.name} has {seen:,} rows, and one is needed. {fix}".strip())
    if isinstance(found, str):
        raise RecordError(found)
    return found


def read_applicants(rules: RuleBase, data: DataLike | Encoded, encoding: str | None = None) -> Encoded:
    """Every row of a file or a table, encoded for the rule base."""
    if isinstance(data, Encoded):
        return data
    if not isinstance(data, str | os.PathLike):
        return encode(rules.model.inputs, data)
    with open_table(data, rules.model.inputs, encoding=encoding) as table:
        return _whole(rules, table)[0]


def read_record_or_applicants(
    rules: RuleBase, data: Record | Decision | DataLike, encoding: str | None = None
) -> Decision | Encoded:
    """The decision on a record, or on the only row of a file or a table. Several rows come encoded."""
    if isinstance(data, Decision):
        return data
    if isinstance(data, str | os.PathLike):
        with open_table(data, rules.model.inputs, encoding=encoding) as table:
            if isinstance(table, JsonTable) and table.single is not None:
                return rules.decide(table.single, table.feed)
            encoded, first_error = _whole(rules, table)
        if encoded.size == 1 and first_error:
            raise RecordError(first_error)
    elif _is_one_record(data):
        return rules.decide(data)
    else:
        encoded = encode(rules.model.inputs, data)
    return rules.score(encoded).decision(0) if encoded.size == 1 else encoded


def _is_one_record(data: object) -> TypeGuard[Record]:
    """A mapping is a table if it holds nothing but columns. A row of a pandas table is a record."""
    if not isinstance(data, Mapping):
        return type(data).__name__ == "Series"
    return not data or not all(map(_is_column, data.values()))


def _is_column(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)


def _whole(rules: RuleBase, table: Table) -> tuple[Encoded, str | None]:
    """All the rows, and the error of the first if its cells are out of place.

    Such rows keep their places, and are encoded as unreadable so that they are refused.
    """
    inputs = rules.model.inputs
    blocks, size, first_error = [np.empty((len(inputs), 0))], 0, None
    first_cells = None
    for block in table.blocks():
        encoded = table.encode(inputs, block)
        points = np.array(encoded.columns, float).reshape(len(inputs), encoded.size)
        points[:, list(block.faults)] = np.inf
        blocks.append(points)
        if not size:
            first_cells, first_error = encoded.cells, block.faults.get(0)
        size += encoded.size
    columns = list(np.hstack(blocks))
    # The cells as they were written serve only to word a single record's error.
    return Encoded(columns, size, first_cells if size == 1 and first_cells else columns), first_error
