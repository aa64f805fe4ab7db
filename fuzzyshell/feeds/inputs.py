"""A feed compiled for some inputs: its graph, and the values and cells that it makes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import (
    FALSE,
    NAN,
    TRUE,
    ZERO,
    Node,
    any_of,
    apply,
    column,
    constant,
    equal,
    floor,
    is_finite,
    where,
)
from fuzzyshell.graph.rounding import ROUNDING
from fuzzyshell.graph.scalars import scalar_function
from fuzzyshell.language.column_formulas import ColumnFormula
from fuzzyshell.language.feeds import FeedLine
from fuzzyshell.meaning import Scope, Value
from fuzzyshell.model import Input, IsMissing, Model, Span, find
from fuzzyshell.prose import listing, quoted
from fuzzyshell.records import Encoded, RecordError, RecordReader
from fuzzyshell.records.cells import BLANKS, UNREADABLE, CellReader, fold
from fuzzyshell.records.fed import FedFinder, Origin, fed_cell
from fuzzyshell.records.keys import plain_key, spellings
from fuzzyshell.records.types import Record

if TYPE_CHECKING:
    from fuzzyshell.feeds import Feed

PAPER_PLACES = (9, 2)  # decimal places. The second is for amounts too large to have the first.


class _Made(NamedTuple):
    """A made value as `records` would encode it, the position of its origin, and what a formula came to."""

    value: Node
    origin: Node
    number: Node = ZERO


class FedInputs:
    """A feed, compiled for some inputs. Read its `sources` from the data, and it gives the inputs.

    `values` are the inputs as nodes, in which source i is `column(i)`. `reads` has each input's sources, and
    `notes` a sentence on them for its messages.
    """

    def __init__(self, feed: Feed, inputs: Sequence[Input]) -> None:
        self.feed, self.inputs, self.is_checked = feed, tuple(inputs), False
        self._sources: dict[Input, int] = {}
        self._origins: dict[Origin, int] = {}
        self._known: dict[tuple[Input, str | None], tuple[_Made, tuple[int, ...]]] = {}
        keys = [next((key for key in sorted(each) if key in feed.lines), None) for each in spellings(inputs)]
        found = [self._resolved(variable, key) for variable, key in zip(inputs, keys, strict=True)]
        self._made, self.reads = [made for made, _ in found], [reads for _, reads in found]
        self.values = [made.value for made in self._made]
        self.sources, self.origins = tuple(self._sources), list(self._origins)
        self.notes = [self._note(reads) if key else "" for key, reads in zip(keys, self.reads, strict=True)]

    def __reduce__(self) -> tuple[type[FedInputs], tuple[Feed, tuple[Input, ...]]]:
        return FedInputs, (self.feed, self.inputs)

    @property
    def roots(self) -> list[list[Node]]:
        """The three lists that `FedFinder` needs, as nodes."""
        return [[made[part] for made in self._made] for part in range(len(_Made._fields))]

    def encode(self, read: Callable[[Sequence[Input]], Encoded]) -> Encoded:
        """The inputs for many rows, given a way to `read` columns of the data."""
        given = self._given(read)
        values = iter(self._program(given.columns or [np.empty(given.size)]) if any(self.notes) else ())
        columns, cells = [], []
        for at, (note, reads) in enumerate(zip(self.notes, self.reads, strict=True)):
            columns.append(np.array(next(values), float) if note else given.columns[reads[0]])
            cells.append(_FedCells(self, given, at) if note else given.cells[reads[0]])
        return Encoded(columns, given.size, cells)

    def cells(self, read: Callable[[Sequence[Input]], Encoded]) -> list[object]:
        """Every cell of the first input, as the feed makes it. One that it cannot make is None."""
        given, made = self._given(read), self._made[0]
        origins, numbers = ArrayProgram([made.origin, made.number])(given.columns or [np.empty(given.size)])
        cells = np.full(given.size, None, object)
        for place, origin in enumerate(self.origins):
            rows = np.flatnonzero(origins == place)
            if origin.kind == "copy":
                cells[rows] = np.fromiter(given.cells[origin.sources[0]][rows], object, len(rows))
            elif origin.kind in ("word", "number", "date"):
                distinct, places = np.unique(numbers[rows], return_inverse=True)
                own = [fed_cell(origin, number, (), (), str) for number in distinct.tolist()]
                cells[rows] = np.array(own, object)[places]
        return cells.tolist()

    def read(self, record: Record) -> Sequence[float]:
        """One float for each input of one record, as `RecordReader.read` gives."""
        return self._for_one(*self._reader.read(record))[0]

    def cell(self, record: Record, position: int) -> object:
        """The cell that one input was made as, for messages."""
        return self.finder.made(self._reader.read(record), lambda at: self._reader.cell(record, at))[position]

    @cached_property
    def finder(self) -> FedFinder:
        return FedFinder(self.sources, self.origins, self.notes, self._for_one)

    def _given(self, read: Callable[[Sequence[Input]], Encoded]) -> Encoded:
        try:
            return read(self.sources)
        except RecordError as error:
            read_by_feed = {self.sources[at].name for reads in self._fed_reads for at in reads}
            if absent := [name for name in dict.fromkeys(error.fields) if name in read_by_feed]:
                note = f"{self.feed.name} reads {quoted(absent, 'and')}."
                raise RecordError(f"{note} {error}", error.fields) from None
            raise

    @property
    def _fed_reads(self) -> list[tuple[int, ...]]:
        return [reads for reads, note in zip(self.reads, self.notes, strict=True) if note]

    @cached_property
    def _reader(self) -> RecordReader:
        return RecordReader(self.sources)

    @cached_property
    def _program(self) -> ArrayProgram:
        return ArrayProgram([value for value, note in zip(self.values, self.notes, strict=True) if note])

    @cached_property
    def _function(self) -> Callable[[Sequence[float]], tuple[Any, ...]]:
        return scalar_function(sum(self.roots, []), list(map(column, range(len(self.sources)))))

    def _for_one(self, *values: float) -> list[Sequence[float]]:
        try:
            found: Sequence[float] = self._function(values)
        except (ArithmeticError, ValueError):  # an overflow, which NumPy takes in its stride
            program = ArrayProgram(sum(self.roots, []))
            found = [each.item() for each in program([np.array([value]) for value in values])]
        size = len(self.inputs)
        return [found[:size], found[size : 2 * size], found[2 * size :]]

    def _note(self, reads: Sequence[int]) -> str:
        spelled = [self.sources[at].name for at in reads]
        names = dict.fromkeys(next(x for x in spelled if plain_key(x) == plain_key(name)) for name in spelled)
        return f"The feed makes it from {listing(names, 'and')}." if names else "The feed sets it."

    def _origin(self, kind: str, text: str = "", sources: Iterable[int] = ()) -> Node:
        origin = Origin(kind, text, tuple(dict.fromkeys(sources)))
        return constant(self._origins.setdefault(origin, len(self._origins)))

    def _named(self, variable: Input, line: FeedLine) -> tuple[_Made, tuple[int, ...]]:
        """A name in a line means what the lines above have finished making, or else the data's column."""
        key = plain_key(variable.name)
        is_made = key in self.feed.lines and self.feed.lines[key][-1].statement < line.statement
        return self._resolved(variable, key if is_made else None)

    def _resolved(self, variable: Input, key: str | None) -> tuple[_Made, tuple[int, ...]]:
        """The variable as the lines for that key make it, or else as the data has it; and its sources."""
        if (variable, key) not in self._known:
            if key is None:
                at = self._sources.setdefault(variable, len(self._sources))
                self._known[variable, key] = _Made(column(at), self._origin("copy", sources=[at])), (at,)
            else:
                self._known[variable, key] = self._first_that_applies(variable, self.feed.lines[key])
        return self._known[variable, key]

    def _first_that_applies(self, variable: Input, lines: list[FeedLine]) -> tuple[_Made, tuple[int, ...]]:
        """Once a missing value leaves a line undecided, only a line that asks for one can still apply."""
        name, in_doubt = lines[0].name, FALSE
        cases: list[tuple[Node, _Made]] = []
        tested: list[int] = []
        reads: list[int] = []
        is_code = self._blank_codes(lines)
        for line in lines:
            holds, undecided = TRUE, FALSE
            if line.condition:
                (holds, undecided, wrong), own, _ = self._evaluated(line.condition, line, is_code)
                cases.append((wrong, self._failure(name, line.condition, line)))
                tested += own
            if not (line.condition and any(each.missing for each in find(IsMissing, line.condition.part))):
                holds &= ~in_doubt
            made, own = self._concluded(variable, line)
            cases.append((holds, made))
            reads += own
            in_doubt |= undecided
        cases.append((in_doubt, _Made(NAN, self._origin("missing"))))
        result = _Made(constant(UNREADABLE), self._origin("uncovered", name, tested))
        for applies, made in reversed(cases):
            result = _chosen(applies, made, result)
        return result, tuple(dict.fromkeys([*tested, *reads]))

    def _blank_codes(self, lines: list[FeedLine]) -> dict[str, Node]:
        """By column, whether the cell is a word like `none` that one of the lines takes as a code."""
        found: dict[str, Node] = {}
        for line in lines:
            for variable in line.condition.columns if line.condition else ():
                for at in (at for at, word in enumerate(variable.categories) if fold(word) in BLANKS):
                    key, (made, _) = plain_key(variable.name), self._named(variable, line)
                    found[key] = found.get(key, FALSE) | equal(made.value, at)
        return found

    def _concluded(self, variable: Input, line: FeedLine) -> tuple[_Made, tuple[int, ...]]:
        missing, reader = _Made(NAN, self._origin("missing")), CellReader(variable)
        if line.copied:  # so that the column is read just as the input would read its own
            return self._named(replace(variable, name=line.copied, column=None, span=Span(0, 0, 0, 0)), line)
        if line.word is not None:
            return _Made(constant(reader.read(line.word)), self._origin("word", line.word)), ()
        if line.formula is None:
            return missing, ()
        (number, skipped, wrong), reads, slack = self._evaluated(line.formula, line, {})
        wrong |= ~is_finite(number) & ~skipped
        is_date = line.formula.is_date
        number = number if is_date else _as_on_paper(number, slack)
        made = _Made(_as_read(reader, number, is_date), self._origin("date" if is_date else "number"), number)
        failure = self._failure(line.name, line.formula, line)
        return _chosen(wrong, failure, _chosen(skipped, missing, made)), reads

    def _failure(self, name: str, formula: ColumnFormula, line: FeedLine) -> _Made:
        """A column that is only tested for being missing can hold anything, so it is not to blame."""
        valued = [each for each in formula.columns if each.name in formula.valued]
        sources = [at for each in valued for at in self._named(each, line)[1]]
        return _Made(constant(UNREADABLE), self._origin("undefined", name, sources))

    def _evaluated(
        self, formula: ColumnFormula, line: FeedLine, is_code: dict[str, Node]
    ) -> tuple[Value, tuple[int, ...], Node]:
        """Its value, which is undefined if a cell cannot be read; its sources; and its rounding error.

        A cell that `is_code` to another line fails the tests of this one, but is not missing.
        """
        is_condition = formula is line.condition
        scope, unreadable, reads = Scope(Model(formula.columns, (), ()), {}), FALSE, list[int]()
        for variable in formula.columns:
            made, own = self._named(variable, line)
            missing, number = apply("is_missing", made.value), where(is_finite(made.value), made.value, 0)
            scope.rounding.given(number)
            scope.values[variable.name] = Value(number, missing)
            scope.missing[variable.name] = missing & ~is_code.get(plain_key(variable.name), FALSE)
            if variable.name in formula.valued:
                unreadable |= ~is_finite(made.value) & ~missing
            reads += own
        part: Any = formula.part
        value = scope.verdict(part) if is_condition else scope.formula(part)
        if is_code:
            value = value._replace(skipped=value.skipped & any_of(scope.missing.values()))
        slack = ZERO if is_condition else scope.rounding.slack(value.number)
        return value._replace(undefined=value.undefined | unreadable), tuple(reads), slack


def _chosen(truth: Node, then: _Made, otherwise: _Made) -> _Made:
    return _Made(*(where(truth, a, b) for a, b in zip(then, otherwise, strict=True)))


def _as_on_paper(x: Node, slack: Node) -> Node:
    """The short decimal that only rounding sets x apart from, so that 100 * 0.07 is not above 7."""
    result = x
    for places in PAPER_PLACES:
        short = floor(x * 10.0**places + 0.5) / 10.0**places
        result = where(abs(x - short) <= ROUNDING * abs(x) + slack, short, result)
    return result


def _as_read(reader: CellReader, number: Node, is_date: bool) -> Node:
    """What the reader makes of a cell with this number or date: a category, missing, or the number itself."""
    variable = reader.variable
    if is_date != variable.is_date:
        return constant(reader.other)
    value = constant(reader.other) if variable.categories else number
    for code, meaning in (dict.fromkeys(reader.days, math.nan) if is_date else reader.numbers).items():
        value = where(equal(number, code), meaning, value)
    return value


class _FedCells:
    """The cells of a fed input. Only messages need them, so each is worked out when it is asked for."""

    def __init__(self, fed: FedInputs, given: Encoded, position: int) -> None:
        self._fed, self._given, self._position = fed, given, position

    def __getitem__(self, row: int) -> object:
        values = self._given.columns
        made = self._fed.finder.made(
            [each.item(row) for each in values], lambda at: self._given.cell(at, row)
        )
        return made[self._position]
