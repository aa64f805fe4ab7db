"""How one cell is read. Records and columns both come here for whatever is not a plain float."""

import math
import numbers
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from fuzzyshell.graph.dates import DATE_RANGE, FIRST_YEAR, LAST_YEAR, day_number
from fuzzyshell.model import Input
from fuzzyshell.records.dates import DateOrder, date_of_number, read_date
from fuzzyshell.records.messages import (
    LONGEST_QUOTE,
    NOT_A_DATE,
    NOT_A_NUMBER,
    NOT_YES_OR_NO,
    UNREADABLE_MESSAGE,
)
from fuzzyshell.records.numerals import Mark, Unreadable, is_two_faced, read_number

MISSING, UNLISTED, UNREADABLE = math.nan, -1.0, math.inf

BLANKS = frozenset(["", *r"na n/a n.a. #n/a <na> nan null none missing \n ? . - -- – —".split()])  # noqa: SIM905
_NO, _YES = ("no", "n", "false", "f", "0"), ("yes", "y", "true", "t", "1")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as East Asian keyboards type ASCII
_NULL_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")  # by name, so as not to import pandas
_LARGEST = {"float16": 65504.0, "float32": 3.4e38}  # NumPy's narrow floats


@dataclass(frozen=True)
class Misplaced:
    """Stands for a cell that could not be found in its row, or has no value yet, and says why."""

    message: str


@dataclass(frozen=True)
class Fed:
    """A cell that a feed made, with a `note` on the columns that it came from. Only messages see one."""

    cell: object
    note: str

    def __str__(self) -> str:
        return str(self.cell)


def fold(text: str) -> str:
    """Text without regard to case, spacing, invisible marks or the way its accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", _visible(text)).casefold().replace("’", "'").split())


def _visible(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in text.translate(_FULL_WIDTH) if unicodedata.category(c) != "Cf")


class CellReader:
    """The reader of one input's cells. It turns text, numbers, dates and truth values into floats."""

    def __init__(self, variable: Input, order: DateOrder = "") -> None:
        self.variable, self.order = variable, order
        is_open = variable.categories and (not variable.yes_no or variable.outside == "allow")
        self.other = UNLISTED if is_open else UNREADABLE  # what a word that is not listed comes to
        codes = [str(code) for code in variable.missing_codes]
        listed = [(name, float(index)) for index, name in enumerate(variable.categories)]
        if variable.yes_no:
            listed = [(word, 0.0) for word in _NO] + [(word, 1.0) for word in _YES]
        listed += [(code, MISSING) for code in codes]
        self.words = dict.fromkeys(BLANKS, MISSING) | {fold(word): value for word, value in listed}
        self.numbers: dict[float, float] = {}  # those that stand for a category, or for missing
        self.days: set[float] = set()  # those that stand for missing, however they are spelled
        for word, value in listed:
            with suppress(Unreadable):
                self.numbers[read_number(word)] = value
            with suppress(Unreadable):
                self.days |= {read_date(fold(word))} if variable.is_date else set()
        self.numbers |= {float(code): MISSING for code in codes if fold(code) in ("inf", "-inf")}

    def read(self, cell: object, mark: Mark = "") -> float:
        """The cell as a float, or UNREADABLE."""
        try:
            return self.parse(cell, mark)
        except Unreadable:
            return UNREADABLE

    def parse(self, cell: object, mark: Mark = "") -> float:
        """The cell as a float. Raises Unreadable, with the reason, if it has no meaning."""
        if isinstance(cell, str):
            known = self.words.get(cell)
            return self._text(cell, mark) if known is None else known
        kind = type(cell).__name__
        if kind in _NULL_TYPES:
            return MISSING
        if self.variable.is_date:
            return self._date(cell)
        if kind == "bool":  # NumPy's too
            return self._truth(bool(cell))
        if kind in _LARGEST:
            return self._narrow(cell)
        if isinstance(cell, numbers.Number) and kind != "timedelta64":
            with suppress(TypeError, ValueError, OverflowError):
                return self._number(float(cell))  # type: ignore[arg-type]
        if self.variable.yes_no:
            raise Unreadable(NOT_YES_OR_NO)
        raise Unreadable("is not a category." if self.variable.categories else NOT_A_NUMBER)

    def _text(self, text: str, mark: Mark) -> float:
        known = self.words.get(fold(text))
        if known is not None:
            return known
        if self.variable.is_date:
            return self._date(text)
        bare = _visible(text).strip().removeprefix("'")  # a spreadsheet's way to keep digits as text
        try:
            return self._number(read_number(bare, mark, self.variable.unit))
        except Unreadable:
            if not self.variable.categories:
                raise
            return self._other()

    def _date(self, cell: Any) -> float:
        if isinstance(cell, date):
            day = day_number(cell)
        elif type(cell).__name__ == "datetime64" or isinstance(cell, str):
            text = fold(str(cell))
            if text == "nat" or (self.numbers and self._is_code(text)):
                return MISSING
            day = read_date(text, self.order)
        elif isinstance(cell, numbers.Number) and type(cell).__name__ not in ("bool", "timedelta64"):
            if math.isnan(number := _float(cell)) or number in self.numbers:
                return MISSING
            day = date_of_number(number)
        else:
            raise Unreadable(NOT_A_DATE)
        return self._day(day)

    def _is_code(self, text: str) -> bool:
        with suppress(Unreadable):
            return read_number(text) in self.numbers
        return False

    def _day(self, day: float) -> float:
        if day in self.days:
            return MISSING
        if not DATE_RANGE[0] <= day <= DATE_RANGE[1]:
            fix = "If it stands for no date, list it after 'missing when'."
            raise Unreadable(f"is not in the years {FIRST_YEAR} to {LAST_YEAR}. {fix}")
        return day

    def _truth(self, truth: bool) -> float:
        if not self.variable.categories:
            raise Unreadable(NOT_A_NUMBER)
        for word in _YES if truth else _NO:
            if word in self.words:
                return self.words[word]
        return self._other()

    def _narrow(self, cell: Any) -> float:
        """A 32-bit 0.43 means 0.43: the shortest decimal that is stored so, or else a code that is."""
        number = float(str(cell))
        if number not in self.numbers:
            number = next((code for code in self.codes_for(type(cell)) if type(cell)(code) == cell), number)
        return self._number(number)

    def codes_for(self, narrow: type) -> list[float]:
        """The numbers with a meaning of their own that this type of float can hold, if only roughly."""
        largest = _LARGEST[narrow.__name__]
        return [code for code in self.numbers if abs(code) <= largest]

    def _number(self, number: float) -> float:
        if number in self.numbers:
            return self.numbers[number]
        if math.isinf(number):
            raise Unreadable("is not a finite number.")
        return self._other() if self.variable.categories and not math.isnan(number) else number

    def _other(self) -> float:
        if self.other == UNREADABLE:
            raise Unreadable(NOT_YES_OR_NO)
        return UNLISTED


def _float(number: Any) -> float:
    with suppress(OverflowError, TypeError, ValueError):
        return float(number)
    return math.inf


def complaint(variable: Input, cell: object) -> str:
    """The message for a cell that could not be read: why, and how to fix it."""
    if isinstance(cell, Fed):
        return complaint(variable, cell.cell)
    if isinstance(cell, Misplaced):
        return cell.message
    plain = CellReader(variable)
    doubtful = CellReader(variable, "perhaps year first") if variable.is_date else plain
    # A cell that can be read alone was refused for the decimal mark, or the dates, of those around it.
    alone: Mark = "?" if isinstance(cell, str) and is_two_faced(cell) else ""
    readings: list[tuple[CellReader, Mark]] = [(plain, alone), (plain, "."), (plain, ","), (doubtful, "")]
    for reader, mark in readings:
        try:
            reader.parse(cell, mark)
        except Unreadable as reason:
            return UNREADABLE_MESSAGE.format(name=variable.name, cell=_quote(cell), reason=reason)
    return UNREADABLE_MESSAGE.format(name=variable.name, cell=_quote(cell), reason="cannot be read.")


def not_a_record(item: object) -> Misplaced:
    """Stands for every cell of an item in a list of records that is no record itself."""
    shown = "null" if item is None else "a list" if isinstance(item, list | tuple) else _quote(item)
    return Misplaced(f"This item is {shown}, not a record of names and values.")


def _quote(cell: object) -> str:
    if isinstance(cell, int) and cell.bit_length() > 1024:
        return "an integer of over 300 digits"
    text = repr(str(cell)) if isinstance(cell, str) else str(cell)
    return text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "..."
