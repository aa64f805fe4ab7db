"""The data file that is loaded. It is held in memory alone."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.feeds import Feed
from fuzzyshell.model import Input, Output
from fuzzyshell.tables import DataFile

MOST_BYTES = 200_000_000
MOST_OUTCOMES = 8  # of a column whose values are offered one by one as targets


def uploaded(
    name: str,
    content: bytes,
    inputs: Sequence[Input],
    feed: Feed | None = None,
    reading: Mapping[str, str] = {},
) -> Data:
    """The readers want a file, so there is one, in a private folder, for as long as they take.

    `reading` has any settings of a `DataFile`. An empty one is not set.
    """
    with TemporaryDirectory(prefix="fuzzyshell-") as folder:
        path = Path(
            folder, "".join(each if each.isalnum() or each == "." else "_" for each in f"_{name[-40:]}")
        )
        path.write_bytes(content)
        try:
            data = Data(
                DataFile.of(path, **{key: value or None for key, value in reading.items()}), inputs, feed=feed
            )
        except FuzzyshellError as error:
            raise FuzzyshellError(str(error).replace(os.fspath(path), name)) from None
    data.name = name
    return data


def spare_columns(data: Data, inputs: Sequence[Input]) -> list[str]:
    taken = {name.casefold() for each in inputs for name in (each.name, each.column) if name}
    return [header for header in data.headers if header.strip().casefold() not in taken]


def targets(data: Data, inputs: Sequence[Input] = (), output: Output | None = None) -> dict[str, str]:
    """What `--target` could be, and each in words. With two outcomes, the user must say which counts as 1."""
    needs_classes = bool(output and output.categories and not output.yes_no)
    found, table = {}, data.table
    for header in spare_columns(data, inputs):
        cells = table[header]
        if cells.dtype.is_nested():
            continue
        values = [
            each for each in cells.cast(str).str.strip_chars().drop_nulls().unique().sort()[:99] if each
        ]
        if len(values) > (1 if needs_classes else 2):
            found[header] = header
        if 2 <= len(values) <= MOST_OUTCOMES and not needs_classes:
            found |= {f"{header}={value}": f"{header} is {value}" for value in values}
    return found
