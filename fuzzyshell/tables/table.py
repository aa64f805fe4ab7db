"""What the reader of every file format provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, encode, find_columns
from fuzzyshell.records.numerals import Mark

if TYPE_CHECKING:
    import polars as pl

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Block:
    """Some rows of a table, or some JSON records. `faults` are the rows whose cells are out of place."""

    rows: pl.DataFrame | list[dict[str, Any]]
    progress: float
    faults: dict[int, str] = field(default_factory=dict)


class Table(ABC):
    name: str
    headers: list[str]  # as written: they may be blank, or repeat
    usual_mark: Mark = ""  # the decimal mark to assume when no number shows it

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """At least one block. Each call starts again from the top."""

    def frame(self, block: Block) -> pl.DataFrame:
        assert not isinstance(block.rows, list)
        return block.rows

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """Settled for the whole file, so that a value reads the same in whichever block it falls."""
        from fuzzyshell.records.text import decimal_marks, text_columns

        return decimal_marks((text_columns(self.frame(block)) for block in self.blocks()), self.usual_mark)

    def encode(self, inputs: Sequence[Input], block: Block) -> Encoded:
        find_columns(inputs, self.headers)
        return encode(inputs, block.rows, self.marks)


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets a trailing space. It still matches the same input, and so is not overlooked."""
    seen: dict[str, None] = {}
    latest: dict[str, str] = {}  # so that thousands of blank headers need not each start from none
    for given in names:
        name = latest.get(given, given)
        while name in seen or name == "*" or name[:1] + name[-1:] == "^$":  # patterns, to polars
            name += " "
        seen[name], latest[given] = None, name
    return list(seen)
