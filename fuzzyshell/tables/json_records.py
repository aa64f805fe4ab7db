"""JSON: one record, a list of them, or one after another as in JSON Lines. All are read piece by piece."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NoReturn

from fuzzyshell.errors import UsageError
from fuzzyshell.files import decode
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, encode
from fuzzyshell.records.numerals import Mark
from fuzzyshell.tables.sources import LONGEST_LINE, Source
from fuzzyshell.tables.table import BLOCK_CELLS, Block, Table, distinct

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]

PIECE_BYTES = 1 << 20

_TWO_FACED_STRING = re.compile(rb'"[^"\d:,]{0,8}\d{1,3}[.,]\d{3}\D')
_NOT_SPACE = re.compile(r"[^ \t\r\n]")


class JsonTable(Table):
    def __init__(self, source: Source) -> None:
        self.source, self.name = source, source.name
        with source.open() as stream:
            scanner = _Scanner(source, stream)
            self.is_list = scanner.peek() == "["
            first = list(islice(scanner.records(), 2))
        is_lines = source.suffix in (".jsonl", ".ndjson")
        self.single = first[0] if len(first) == 1 and not self.is_list and not is_lines else None
        self._block_rows = BLOCK_CELLS // (4 * max([10, *map(len, first)])) + 1

    @cached_property
    def headers(self) -> list[str]:  # type: ignore[override]
        return list({key: None for block in self.blocks() for key in chain.from_iterable(block.rows)})

    @cached_property
    def marks(self) -> dict[str, Mark]:
        return super().marks if self.source.holds(_TWO_FACED_STRING.search) else {}

    def blocks(self) -> Iterator[Block]:
        with self.source.open() as stream:
            records = _Scanner(self.source, stream).records()
            yield Block(list(islice(records, self._block_rows)), self.source.progress(stream))
            while rows := list(islice(records, self._block_rows)):
                yield Block(rows, self.source.progress(stream))

    def frame(self, block: Block) -> pl.DataFrame:
        from fuzzyshell.tables.frames import frame_of

        assert isinstance(block.rows, list)
        names = distinct([key.encode(errors="replace").decode() for key in self.headers])
        return frame_of(names, ([record.get(key) for record in block.rows] for key in self.headers))

    def encode(self, inputs: Sequence[Input], block: Block) -> Encoded:
        return encode(inputs, block.rows, self.marks)


def keep_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) == len(pairs):
        return record
    return dict(zip(distinct([key for key, _ in pairs]), (value for _, value in pairs), strict=True))


class _Scanner:
    """Holds a window on the text, and moves it on when a value runs past its end."""

    def __init__(self, source: Source, stream: IO[bytes]) -> None:
        self.name, self.stream = source.name, stream
        self.text, self.at = "", 0
        self.line, self.column = 1, 0  # of the window's start
        self.decode = json.JSONDecoder(object_pairs_hook=keep_repeats, parse_constant=str).raw_decode

    def records(self) -> Iterator[Record]:
        if self.peek() != "[":
            while self.peek():
                yield self.record()
            return
        self.at += 1
        while self.peek() != "]":
            yield self.record()
            if self.peek() == ",":
                self.at += 1
            elif self.peek() != "]":
                self.fail("Expecting ',' or ']'", self.at)
        self.at += 1
        if self.peek():
            self.fail("Expecting nothing after the list", self.at)

    def peek(self) -> str:
        while not (found := _NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self.advance():
                return ""
        self.at = found.start()
        return found[0]

    def record(self) -> Record:
        if self.peek() != "{":
            self.fail('Expecting a record, such as {"income": 52000}', self.at)
        while True:
            try:
                record, self.at = self.decode(self.text, self.at)
                return record
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 20 or error.msg.startswith("Unterminated")
                if not (cut_short and self.advance()):
                    self.fail(self.reason(error), error.pos)
            except (RecursionError, ValueError):
                self.fail("The record is nested too deeply, or has a number of thousands of digits", self.at)

    def reason(self, error: json.JSONDecodeError) -> str:
        if self.text[: error.pos].rstrip().endswith(",") and self.text[error.pos : error.pos + 1] == "}":
            return "Remove the comma before '}'"
        return error.msg.removesuffix(" starting at").removesuffix(" at")

    def advance(self) -> bool:
        held = len(self.text) - self.at
        if held > LONGEST_LINE:
            self.fail(f"The record is over {LONGEST_LINE >> 20} MB, which is the limit", self.at)
        data = bytearray(self.stream.read(max(PIECE_BYTES, held)))
        while not data[-1:].isascii() and (more := self.stream.read(1)):  # never half a character
            data += more
        if data:
            self.line, self.column = self.place(self.at)
            self.text, self.at = self.text[self.at :] + decode(bytes(data), self.name), 0
        return bool(data)

    def place(self, at: int) -> tuple[int, int]:
        lines = self.text.count("\n", 0, at)
        return self.line + lines, at - self.text.rfind("\n", 0, at) - 1 if lines else self.column + at

    def fail(self, message: str, at: int) -> NoReturn:
        line, column = self.place(at)
        raise UsageError(
            f"{self.name}, line {line:,}, column {column + 1:,}: cannot read the JSON. {message}."
        )
