"""What the reader of every file format provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fuzzyshell.files import UTF_8
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, encode, find_columns
from fuzzyshell.records.date_columns import distinct_texts, order_in
from fuzzyshell.records.dates import DateOrder
from fuzzyshell.records.libraries import as_column
from fuzzyshell.records.magnitudes import may_doubt
from fuzzyshell.records.numerals import Mark
from fuzzyshell.records.scales import refuse_wrong_scales, samples, wrong_scales

if TYPE_CHECKING:
    import polars as pl

    from fuzzyshell.feeds import Feed

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Block:
    """Some rows of a table, or some JSON records. `faults` are the rows whose cells are out of place.

    `texts` has each JSON record as it was written, unless the rows are `AlikeRecords`, which have their own.
    """

    rows: pl.DataFrame | Sequence[Any]
    progress: float
    faults: dict[int, str] = field(default_factory=dict)
    texts: Sequence[str] = ()


class Table(ABC):
    """A data file, read block by block."""

    name: str
    headers: list[str]  # as written: they may be blank, or repeat
    usual_mark: Mark = ""  # the decimal mark to assume when no number shows it
    encoding = UTF_8  # of a file of text
    is_encoding_guessed = False  # so that letters beyond ASCII may have been read wrongly
    sheet: str | None = None  # the one that was read, if a workbook has several
    is_part_of_file = False  # as a sheet is, so that results cannot take the place of the file
    feed: Feed | None = None  # that makes the inputs from its columns
    footer: Sequence[Sequence[str]] = ()  # the notes and totals under it, known once its last block is read
    on_footer: Callable[[], object] | None = None

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """At least one block. Each call starts again from the top."""

    def frame(self, block: Block) -> pl.DataFrame:
        """The block as a table, for reading its values."""
        assert not isinstance(block.rows, Sequence)
        return block.rows

    def own_columns(self, block: Block) -> pl.DataFrame:
        """The block as a table, for writing back beside its results."""
        return self.frame(block)

    def encode(self, inputs: Sequence[Input], block: Block) -> Encoded:
        """The block's cells as floats. Raises RecordError if a column of the whole file is mis-scaled."""
        encoded = self._fed(inputs, block)
        if wrong_scales(inputs, [samples(inputs, encoded)]) and id(inputs) not in self._well_scaled:
            refuse_wrong_scales(inputs, (samples(inputs, self._fed(inputs, each)) for each in self.blocks()))
            self._well_scaled[id(inputs)] = inputs
        return encoded

    def _fed(self, inputs: Sequence[Input], block: Block) -> Encoded:
        if self.feed is None:
            return self.read(inputs, block)
        return self.feed.to_rules(inputs).encode(lambda sources: self.read(sources, block))

    def pass_over(self, footer: Sequence[Sequence[str]]) -> None:
        """Keeps the rows that were found under the table, and tells of them once."""
        is_new, self.footer = footer and not self.footer, footer
        if is_new and self.on_footer:
            self.on_footer()

    def read(self, inputs: Sequence[Input], block: Block) -> Encoded:
        """The block's cells as floats, without the feed or a check of their scale."""
        places = find_columns(inputs, self.headers)
        frame = self.frame(block)
        columns = [frame.to_series(place) for place in places]
        # A feed may read one column both as a category and as a number, and then the number decides.
        pairs = sorted(zip(inputs, columns, strict=True), key=lambda pair: not pair[0].categories)
        marks = {column.name: self._mark(each, column) for each, column in pairs}
        return encode(inputs, frame, marks, lambda header: header in self._percent_columns, self._date_order)

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """Each text column's decimal mark, from all of the file. That takes a pass of its own."""
        from fuzzyshell.records.text import decimal_marks, text_columns

        return decimal_marks((text_columns(self.frame(block)) for block in self.blocks()), self.usual_mark)

    @property
    def may_have_decimal_commas(self) -> bool:
        """False only if no cell of the file can show one."""
        return True

    @property
    def may_have_percent_signs(self) -> bool:
        """False only if no number of the file can have one."""
        return True

    @cached_property
    def _percent_columns(self) -> set[str]:
        """The columns in which most cells of the whole file have a % sign."""
        from fuzzyshell.records.text import percent_signs, text_columns

        if not self.may_have_percent_signs:
            return set()
        with_sign, with_digit = Counter[str](), Counter[str]()
        for block in self.blocks():
            for header, column in text_columns(self.frame(block)).items():
                with_sign[header] += int(percent_signs(column).sum())
                with_digit[header] += int(column.str.contains("[0-9]").sum())
        return {header for header, count in with_sign.items() if 2 * count > with_digit[header]}

    def _date_order(self, header: str) -> DateOrder:
        """Whether a column's dates start with the day or the month, from all of the file."""
        if header not in self._date_orders:
            columns = (as_column(self.frame(block)[header], header) for block in self.blocks())
            self._date_orders[header] = order_in(text for each in columns for text in distinct_texts(each))
        return self._date_orders[header]

    @cached_property
    def _date_orders(self) -> dict[str, DateOrder]:
        return {}

    @cached_property
    def _well_scaled(self) -> dict[int, Sequence[Input]]:
        """The inputs, by identity, for which the whole file is sound although some block looked wrong."""
        return {}

    def _mark(self, variable: Input, column: pl.Series) -> Mark:
        """What `marks` would come to, without its pass where that could change nothing in this block."""
        from fuzzyshell.records.text import TEXT_TYPES, has_two_faced, shows_point

        if column.dtype not in TEXT_TYPES or variable.is_date:
            return ""
        if not self.may_have_decimal_commas:
            is_safe = variable.categories or not (may_doubt(variable) or self.usual_mark)
            if is_safe or not column.str.contains(".", literal=True).any():
                return "."
            if shows_point(column) or not has_two_faced(column):
                return "."
        return self.marks[column.name]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a trailing space on each repeat. It still matches its input, and so is noticed."""
    seen: dict[str, None] = {}
    latest: dict[str, str] = {}  # so that thousands of blank headers need not each start from none
    for given in names:
        name = latest.get(given, given)
        # To polars, * and ^...$ are patterns.
        while name in seen or name == "*" or (name.startswith("^") and name.endswith("$")):
            name += " "
        seen[name], latest[given] = None, name
    return list(seen)
