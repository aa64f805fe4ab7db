"""From the options that say how to read data, to the files and tables that the library takes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from fuzzyshell.cli.console import err
from fuzzyshell.errors import UsageError
from fuzzyshell.model import Input
from fuzzyshell.tables import DataFile

if TYPE_CHECKING:
    from fuzzyshell.datasets.data import Data


class DataOptions:
    """--sheet, --encoding, --names and --feed. All but the first apply to each data file of a command."""

    def __init__(self, sheet: str | None, encoding: str | None, names: str | None, feed: str | None) -> None:
        self.sheet, self.encoding, self.names, self.feed = sheet, encoding, names, None
        self._say = cache(lambda note: err.print(note, style="yellow", soft_wrap=True))  # each only once
        if feed is not None:
            from fuzzyshell.feeds import Feed

            self.feed = Feed.load(feed)

    def file(self, path: str) -> DataFile:
        """The command's main data file."""
        return self._read_as(path, self.sheet)

    def optional(self, path: str | None) -> DataFile | None:
        """The same for --data, which the other options make no sense without."""
        if path is None and (self.feed or self.names):
            raise UsageError("--feed and --names say how to read data. Add --data.")
        return None if path is None else self.file(path)

    def other(self, path: str | None) -> DataFile | None:
        """Any further data file, such as a reference."""
        return None if path is None else self._read_as(path, sheet=None)

    def sample(
        self,
        path: str,
        inputs: Sequence[Input] = (),
        where: str | None = None,
        test: str | None = None,
        test_where: str | None = None,
    ) -> Data:
        """The main data in memory, with the rows that --where, --test and --test-where ask for."""
        from fuzzyshell.datasets.sampling import read_sample

        return read_sample(self.file(path), inputs, None, where, self.other(test), test_where)

    def _read_as(self, path: str, sheet: str | None) -> DataFile:
        return DataFile.of(
            path, sheet=sheet, encoding=self.encoding, names=self.names, feed=self.feed, on_note=self._say
        )
