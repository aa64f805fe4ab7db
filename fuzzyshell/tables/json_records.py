"""JSON: one record, a list of them, or one after another as in JSON Lines. All are read piece by piece."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple, NoReturn

from fuzzyshell.errors import UsageError
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded
from fuzzyshell.records.cells import not_a_record
from fuzzyshell.records.columns import encode_records
from fuzzyshell.records.numerals import Mark
from fuzzyshell.tables.sources import LONGEST_LINE, Source, whole_characters
from fuzzyshell.tables.table import BLOCK_CELLS, Block, Table, distinct

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]

PIECE_BYTES = 1 << 20
ITEM = "item"  # the header over the items that are no records, when JSON becomes a table

LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_LIST_THEN_MORE = re.compile(rb"\W*\[[^\n]*\][ \t\r]*\n\s*[\[{]")
_LONG_NUMBER = re.compile(r"\d[\d.]{16}|\d[eE][-+]?\d{3}")  # which a float may not hold
_STRING_OR_CONSTANT = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)""")
_RESULT_START = re.compile(r'\{\s*"record"\s*:\s*')
_RESULT_KEYS = {"record", "outputs", "shown", "missing", "error", "reasons", "reason_codes"}
_OUTCOME_KEYS = {"value", "points", "band", "degrees", "interval", "interval_bands", "defaulted", "policies"}


class Item(NamedTuple):
    """A record, or whatever stands in the place of one, and its text in the file."""

    value: Any
    text: str


class JsonTable(Table):
    """A file of JSON records. Each is read by itself, so the file has no decimal mark of its own."""

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.encoding = source, source.name, source.encoding
        self.is_encoding_guessed = source.is_encoding_guessed
        is_lines = source.suffix in (".jsonl", ".ndjson")
        with source.open() as stream:
            scanner = _Scanner(source, stream)
            self.is_list = scanner.peek() == "[" and not (is_lines and _LIST_THEN_MORE.match(source.head))
            first = list(islice(scanner.items(self.is_list), 2))
        is_single = len(first) == 1 and not self.is_list and not is_lines
        if is_single and not isinstance(first[0].value, dict):
            raise UsageError(
                f'{self.name} must hold a record, such as {{"income": 52000}}, or a list of them.'
            )
        self.single: Record | None = first[0].value if is_single else None
        self.single_text = first[0].text if is_single else ""
        width = max([10, *(len(item.value) for item in first if isinstance(item.value, dict))])
        self._held: list[Block] = []
        self._block_rows = BLOCK_CELLS // (4 * width) + 1

    @property
    def is_in_code_page(self) -> bool:
        """Whether its letters could have been guessed wrong. Other JSON is written back in plain UTF-8."""
        return not self.encoding.name.startswith("utf")

    @cached_property
    def headers(self) -> list[str]:  # type: ignore[override]
        return list(self.marks)

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """Each key, with the decimal mark of its text. In a table, its numbers are written to match."""
        from fuzzyshell.records.text import decimal_marks

        return decimal_marks(_text_fields(block.rows) for block in self.blocks())

    def hold(self) -> list[Block]:
        """All the blocks. They stay in memory, so that no later pass reads the file again."""
        self._held = list(self.blocks())
        return self._held

    def blocks(self) -> Iterator[Block]:
        return iter(self._held) if self._held else self._scanned()

    def _scanned(self) -> Iterator[Block]:
        """After a full block of records that are all alike, the next ones are tried by column."""
        with self.source.open() as stream:
            scanner = _Scanner(self.source, stream)
            items = scanner.items(self.is_list)
            some = list(islice(items, self._block_rows))
            while True:
                yield (block := _block(some, self.source.progress(stream)))
                if len(some) == self._block_rows:
                    yield from self._alike_blocks(scanner, block)
                if not (some := list(islice(items, self._block_rows))):
                    return

    def _alike_blocks(self, scanner: _Scanner, last: Block) -> Iterator[Block]:
        from fuzzyshell.tables.json_columns import RecordLayout

        assert isinstance(last.rows, list)
        layout, size = RecordLayout.of(last.rows), min(sum(map(len, last.texts)), LONGEST_LINE // 4)
        if layout is None:
            return
        read, end = (layout.read_items, "}") if self.is_list else (layout.read_lines, "\n")
        while records := read(text := scanner.up_to(end, size)):
            scanner.at += len(text)
            yield Block(records, self.source.progress(scanner.stream))

    def frame(self, block: Block) -> pl.DataFrame:
        from fuzzyshell.tables.frames import frame_of
        from fuzzyshell.tables.json_columns import AlikeRecords

        rows, texts, keys = block.rows, block.texts, self.headers
        names = distinct([key.encode(errors="replace").decode() for key in keys])
        with_commas = {name for name, key in zip(names, keys, strict=True) if self.marks[key] == ","}
        if isinstance(rows, AlikeRecords):
            if rows.frame.columns == keys and not with_commas and rows.is_exact:
                return rows.frame
            texts = rows.lines.to_list()
        records = [
            _fields(_EXACT.decode(text) if _LONG_NUMBER.search(text) else item)
            for item, text in zip(rows, texts, strict=True)
        ]
        return frame_of(names, ([record.get(key) for record in records] for key in keys), with_commas)

    def read(self, inputs: Sequence[Input], block: Block) -> Encoded:
        return encode_items(inputs, block.rows)


def encode_items(inputs: Sequence[Input], rows: Any) -> Encoded:
    """The rows of a block as floats: a list of records, or `AlikeRecords`."""
    return encode_records(inputs, rows) if isinstance(rows, list) else rows.encode(inputs)


def with_record(text: str, result: dict[str, Any], indent: int | None = None) -> str:
    """The result as JSON, led by the record as it was written, so that no digit and no key is changed."""
    if indent is None:
        return f'{{"record": {one_line(text)}, {json.dumps(result)[1:]}'
    margin = "\n" + " " * indent
    lines = _strict(text).replace("\r", "").replace("\n", margin)
    return f'{{{margin}"record": {lines},{json.dumps(result, indent=indent)[1:]}'


def one_line(text: str) -> str:
    """JSON cannot break a line inside a string, so the spaces after each break mean nothing."""
    return LINE_BREAK.sub(" ", _strict(text))


def _strict(text: str) -> str:
    """With quotes around NaN and Infinity, which are not JSON."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _STRING_OR_CONSTANT.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)


def _is_result(item: Any) -> bool:
    """Whether it has exactly the form that `infer` writes, so that it holds nothing of the user's own."""
    if type(item) is not dict or not {"record", "outputs", "error"} <= item.keys() <= _RESULT_KEYS:
        return False
    outputs = item["outputs"]
    return type(outputs) is dict and bool(outputs) and all(map(_is_outcome, outputs.values()))


def _is_outcome(item: Any) -> bool:
    return type(item) is dict and {"value", "band", "interval"} <= item.keys() <= _OUTCOME_KEYS


def _block(items: list[Item], progress: float) -> Block:
    values = [item.value for item in items]
    faults = {row: not_a_record(each).message for row, each in enumerate(values) if type(each) is not dict}
    return Block(values, progress, faults, [item.text for item in items])


def _fields(item: Any) -> Record:
    return item if type(item) is dict else {ITEM: item}


def _text_fields(rows: Any) -> dict[str, pl.Series]:
    """The text under each key of a block."""
    from fuzzyshell.records.text import text_columns, text_series

    if not isinstance(rows, list):
        return dict.fromkeys(rows.frame.columns, text_series([])) | text_columns(rows.frame)
    found: dict[str, list[str | None]] = defaultdict(list)
    for item in rows:
        for key, value in _fields(item).items():
            texts = found[key]
            if type(value) is str:
                texts.append(value)
    return {key: text_series(texts) for key, texts in found.items()}


def _float_or_decimal(text: str) -> float | Decimal:
    """A Decimal only where a float would lose digits."""
    number = float(text)
    with suppress(ArithmeticError):  # an exponent beyond even a Decimal
        if Decimal(repr(number)) != Decimal(text):
            return Decimal(text)
    return number


def keep_repeats(pairs: list[tuple[str, Any]]) -> Record:
    """A JSON object in which a repeated key keeps each of its values."""
    record = dict(pairs)
    if len(record) == len(pairs):
        return record
    return dict(zip(distinct([key for key, _ in pairs]), (value for _, value in pairs), strict=True))


_EXACT = json.JSONDecoder(object_pairs_hook=keep_repeats, parse_constant=str, parse_float=_float_or_decimal)


class _Scanner:
    """Holds a window on the text, and moves it on when a value runs past its end."""

    def __init__(self, source: Source, stream: IO[bytes]) -> None:
        self.source, self.stream = source, stream
        self.text, self.at = "", 0
        self.line, self.column = 1, 0  # of the window's start
        self.decode = json.JSONDecoder(object_pairs_hook=keep_repeats, parse_constant=str).raw_decode

    def items(self, in_list: bool) -> Iterator[Item]:
        self.peek()
        if not in_list:
            while self.peek():
                yield self.item()
            return
        self.at += 1
        while self.peek() != "]":
            yield self.item()
            if self.peek() == ",":
                self.at += 1
            elif self.peek() != "]":
                self.fail("Expecting ',' or ']'", self.at)
        self.at += 1
        if self.peek():
            self.fail("Expecting nothing after the list", self.at)

    def up_to(self, end: str, size: int) -> str:
        """About so many characters of what comes next, ending in `end`. It does not move on."""
        while len(self.text) - self.at < size and self.advance(size):
            pass
        return self.text[self.at : self.text.rfind(end, self.at, self.at + size) + 1]

    def peek(self) -> str:
        while not (found := _NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self.advance():
                return ""
        self.at = found.start()
        return found[0]

    def item(self) -> Item:
        """A result that `infer` wrote gives the record in it, so that a scored file can be scored again."""
        value, text = self.value()
        if _is_result(value):
            start = _RESULT_START.match(text)
            if start:
                value, end = self.decode(text, start.end())
                text = text[start.end() : end]
        return Item(value, text)

    def value(self) -> tuple[Any, str]:
        while True:
            try:
                value, end = self.decode(self.text, self.at)
                if type(value) is dict or end < len(self.text) - 2 or not self.advance():  # 12 of 12.5
                    start, self.at = self.at, end
                    return value, self.text[start:end]
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 20 or error.msg.startswith("Unterminated")
                if not (cut_short and self.advance()):
                    self.fail(self.reason(error), error.pos)
            except (RecursionError, ValueError):
                self.fail("The record is nested too deeply, or has a number of thousands of digits", self.at)

    def reason(self, error: json.JSONDecodeError) -> str:
        is_after_comma = self.text[: error.pos].rstrip().endswith(",") and self.text.startswith(
            "}", error.pos
        )
        if is_after_comma or error.msg.endswith("comma before end of object"):  # as from Python 3.13
            return "Remove the comma before '}'"
        if error.msg == "Expecting value" and error.pos == self.at:
            return 'Expecting a record, such as {"income": 52000}'
        return error.msg.removesuffix(" starting at").removesuffix(" at")

    def advance(self, size: int = 0) -> bool:
        held = len(self.text) - self.at
        if held > LONGEST_LINE:
            self.fail(f"The record is over {LONGEST_LINE >> 20} MB, which is the limit", self.at)
        data = whole_characters(self.stream, max(PIECE_BYTES, held, size - held))
        if data:
            self.line, self.column = self.place(self.at)
            self.text, self.at = self.text[self.at :] + self.source.text(data), 0
        return bool(data)

    def place(self, at: int) -> tuple[int, int]:
        lines = self.text.count("\n", 0, at)
        return self.line + lines, at - self.text.rfind("\n", 0, at) - 1 if lines else self.column + at

    def fail(self, message: str, at: int) -> NoReturn:
        line, column = self.place(at)
        raise UsageError(
            f"{self.source.name}, line {line:,}, column {column + 1:,}: cannot read the JSON. {message}."
        )
