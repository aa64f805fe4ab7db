"""The path of a data file, with how to read it."""

from __future__ import annotations

import csv
import os
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from fuzzyshell.errors import UsageError
from fuzzyshell.files import PathLike
from fuzzyshell.records.types import Names

if TYPE_CHECKING:
    from fuzzyshell.feeds import FeedLike


@dataclass(frozen=True)
class DataFile(os.PathLike[str]):
    """A data file that needs more than its path to be read. It goes wherever the path of a data file does.

    Attributes:
        path: The file's path.
        names: The names of its columns, if it has no header.
        sheet: The sheet of a workbook, or the variable of a MAT file.
        encoding: How its text is stored, if that is not UTF-8, UTF-16 or Windows-1252.
        feed: A feed, or the path of its file, that makes the inputs from the columns.
        on_note: Is called with a sentence on anything of the file that is passed over.
    """

    path: PathLike
    _: KW_ONLY
    names: Names = ()
    sheet: str | None = None
    encoding: str | None = None
    feed: FeedLike | None = None
    on_note: Callable[[str], object] = warnings.warn

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)

    @classmethod
    def of(cls, path: PathLike, **given: Any) -> DataFile:
        """The file with these settings too. One that is None changes nothing."""
        own: dict[str, Any] = vars(path) if isinstance(path, DataFile) else {"path": path}
        return cls(**own | {name: value for name, value in given.items() if value is not None})


def names_in(names: Names) -> list[str]:
    """The names of the columns. In one text they are read as CSV, so one in quotes may have a comma."""
    if isinstance(names, str):
        names = [name for row in csv.reader(names.splitlines(), skipinitialspace=True) for name in row]
    found = [name.strip() for name in names]
    if not all(found) or len(set(map(str.casefold, found))) < len(found):
        raise UsageError("Give each column a name of its own, as in --names income,debt,bad.")
    return found
