"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from fuzzyshell.errors import UsageError
from fuzzyshell.tables.headers import with_names
from fuzzyshell.tables.sources import Source
from fuzzyshell.tables.table import BLOCK_CELLS, Block, Table, distinct


class ParquetTable(Table):
    """A Parquet file, whose columns keep their types."""

    def __init__(self, source: Source, names: Sequence[str] = ()) -> None:
        source.unzip()
        self.name = source.name
        self._rows = pl.scan_parquet(source.path.resolve(), glob=False, hive_partitioning=False)
        with self._reading():
            self.headers = with_names(self.name, self._rows.collect_schema().names(), names)
            self._size: int = self._rows.select(pl.len()).collect().item()

    def blocks(self) -> Iterator[Block]:
        step = 4 * BLOCK_CELLS // max(len(self.headers), 10) + 1
        for start in range(0, self._size or 1, step):
            with self._reading():
                frame = self._rows.slice(start, step).collect()
            frame.columns = distinct(self.headers)
            yield Block(frame, (start + len(frame)) / (self._size or 1))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise UsageError(f"{self.name} is a damaged Parquet file: {str(error).splitlines()[0]}") from None
