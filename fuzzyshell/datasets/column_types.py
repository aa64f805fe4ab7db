"""The type of each column of a table, declared as an input of a rule base."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fuzzyshell.datasets import headers
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.categories import (
    CONSTANT,
    DATES,
    FEW_VALUES,
    IDENTIFIERS,
    MOST_CATEGORIES,
    MOST_ORDERED,
    TEXT,
    as_categories,
)
from fuzzyshell.datasets.codes import is_spike, special_codes
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.dictionary import ColumnEntry
from fuzzyshell.datasets.identifiers import hints_at_identifier, says_identifier
from fuzzyshell.datasets.naming import accepted_range, label_for, name_for, round_range, typical
from fuzzyshell.datasets.ordering import is_open_end
from fuzzyshell.datasets.trends import effective_weights, has_no_order, stands_apart
from fuzzyshell.formatting import exact
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.prose import listed
from fuzzyshell.records import complaint
from fuzzyshell.records.cells import fold
from fuzzyshell.records.keys import plain_key

MOST_WORDS = 3  # that stand for missing in a column of numbers
# Whole numbers are serial numbers if this share of them differ, and they span at most this times their count.
DISTINCT_SERIALS, SERIAL_SPAN = 0.98, 1.1
YES_NO_CODINGS = ((1, 2), (-1, 1))  # get no room in their range, so that data coded otherwise is refused
UNIT_CELLS = 1_000  # are enough to find a column's unit
TIMES = ((1950, 2100), (18_000, 73_000), (1e8, 5e9))  # years, a spreadsheet's days, and Unix seconds

_DIGITS_OF_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")  # 20240131 or 202401
PROTECTED = "protected attributes, which --protected brings back"  # one more reason to leave a column out
MIXED_UNITS = "amounts in several units, which must be written in one"
_DIGIT = re.compile(r"\d")
_AMOUNT = re.compile(r"[-+]?[$€£]?[\d.,]+ ?[^\W\d_]*")
_WITH_UNIT = re.compile(r"\s*(?:[-+−]?[\d.,][\d.,\s]*(%|[$€£]|[^\W\d_]+²?)|-?([$€£])[-\d.,\s]+)\s*")


@dataclass(frozen=True, eq=False)
class ColumnTypes:
    """The inputs that a table's columns can serve as, with notes on how they were read or left out."""

    inputs: tuple[Input, ...]  # without terms; each refuses what the rows do not show
    columns: list[Array]  # encoded, for every row of the data; a special code is missing
    notes: list[str]
    codes: dict[str, Array] = field(default_factory=dict)  # by input: each row's special code, or NaN


@dataclass(frozen=True)
class Declarations:
    """What the user has said about the columns, by their headers."""

    protected: bool = False  # whether protected attributes may be inputs
    insisted: bool = False  # whether the columns were asked for, so that none is left out for its looks
    categories: Collection[Any] = ()
    amounts: Collection[Any] = ()  # columns whose numbers are known not to code categories
    codes: Mapping[Any, tuple[float, ...]] = field(default_factory=dict)  # None stands for every column
    dictionary: Mapping[Any, ColumnEntry] = field(default_factory=dict)
    lenient: bool = False  # whether the inputs take any value, or none


def infer_column_types(
    data: Data, candidates: Sequence[Any], rows: Array, *, cases: Cases | None = None, **declared: Any
) -> ColumnTypes:
    """Declares an input for each of the candidate columns that can be one: a number, a flag or a category.

    Every row shows a column's type and its codes, but only `rows` give its range, categories and usual value.
    With the `cases` of those rows, their target can show that numbers only code categories.
    The other keywords are the fields of `Declarations`.
    """
    given = Declarations(**declared)
    inputs: list[Input] = []
    notes: list[str] = []
    columns, codes = [], {}
    left_out: dict[str, list[Any]] = {}
    keys = {header: plain_key(header) for header in data.headers}
    spaced = slice(None, None, data.size // UNIT_CELLS + 1)
    units = {header: _unit(data.cells(header, spaced)) for header in candidates}
    # Read together, the columns settle the decimal mark for each other. The copy lets go of them afterwards.
    as_numbers = copy(data).encode([Input(str(header), unit=units[header]) for header in candidates]).columns
    for header, numbers in zip(candidates, as_numbers, strict=True):
        # A name that answered to another column would read that one too.
        others = [key for key in keys.values() if key != keys[header]]
        name = name_for(header, [each.name for each in inputs] + others)
        entry = given.dictionary.get(header, ColumnEntry())
        variable = Input(
            name,
            label=entry.label or label_for(header),
            unit=units[header] or entry.unit or None,
            column=None if name == str(header) else str(header),
            protected=headers.is_protected(header) or headers.is_age(header),
        )
        found = _Column(data.only(header), numbers, rows, cases, given).typed(variable, notes)
        if isinstance(found, str):
            left_out.setdefault(found, []).append(header)
            continue
        variable, column = found
        inputs.append(variable)
        columns.append(column)
        if not variable.categories and (is_code := np.isnan(column) & np.isfinite(numbers)).any():
            codes[name] = np.where(is_code, numbers, np.nan)
    notes += _notes_on_codes(inputs)
    notes += [f"Left out as {reason}: {listed(names)}." for reason, names in left_out.items()]
    return ColumnTypes(tuple(inputs), columns, notes, codes)


@dataclass(frozen=True, eq=False)
class _Column:
    """One column, as a table of its own and as numbers."""

    data: Data
    numbers: Array
    rows: Array
    cases: Cases | None
    given: Declarations

    @property
    def header(self) -> Any:
        return self.data.headers[0]

    def typed(self, variable: Input, notes: list[str]) -> tuple[Input, Array] | str:
        """The input and its values, or the reason to leave it out. A doubtful reading adds a note."""
        may_be_protected = self.given.protected or self.given.insisted
        if headers.is_protected(self.header) and not may_be_protected:
            return PROTECTED
        found = self._read(variable, notes)
        if isinstance(found, str):
            return found
        variable, column = found
        if len(np.unique(column[self.rows])) < 2:
            return CONSTANT
        if headers.are_protected(variable.categories, self.header):
            if not may_be_protected:
                return PROTECTED
            variable = replace(variable, protected=True)
        return _with_limits(variable, column[self.rows], self.given.lenient), column

    def _read(self, variable: Input, notes: list[str]) -> tuple[Input, Array] | str:
        header, numbers, given = self.header, self.numbers, self.given
        wordless = replace(variable, unit=None)
        known = numbers[~np.isnan(numbers)]
        if header not in given.categories and np.all((known == 0) | (known == 1) | np.isinf(known)):
            flag = replace(wordless, categories=YES_NO, yes_no=True)
            if not np.isinf(flags := self.data.read(flag)).any():
                return flag, flags
        distinct = len(np.unique(known))
        if not given.insisted and header not in given.categories and _are_dates(header, known):
            return DATES
        if not given.insisted and distinct > FEW_VALUES and _is_identifier(header, known, distinct):
            return IDENTIFIERS
        if header in given.categories:
            return as_categories(self.data, wordless, self.rows, insisted=True)
        words = self._words_for_missing(variable, len(known), distinct)
        if np.isinf(numbers).any() and not words:
            found = as_categories(self.data, wordless, self.rows, given.insisted)
            is_mixed = found in (TEXT, IDENTIFIERS) and _are_amounts(self.data.cells(header))
            return MIXED_UNITS if is_mixed and not says_identifier(header) else found

        seen = numbers[self.rows][np.isfinite(numbers[self.rows])]
        codes = self._codes(seen)
        numbers = np.where(np.isinf(numbers) | np.isin(numbers, codes), np.nan, numbers)
        if len(np.unique(seen[~np.isin(seen, codes)])) < 2:
            return CONSTANT
        if evidence := self._evidence_of_categories(variable, numbers):
            notes.append(
                f"{header} is read as categories, because {evidence}. If its numbers are amounts, "
                f"add --codes {_quoted(f'{header}=none')}."
            )
            return as_categories(self.data, wordless, self.rows, insisted=True)
        return replace(variable, missing_codes=(*codes, *words)), numbers

    def _words_for_missing(self, variable: Input, known: int, distinct: int) -> list[str]:
        """The few words in a column of many numbers. Raises DataError for what looks like a typing error."""
        unreadable = np.flatnonzero(np.isinf(self.numbers))
        if not 0 < len(unreadable) < known / 2 or distinct <= FEW_VALUES:
            return []
        cells = self.data.cells(self.header)
        words = {fold(str(cells[row])): row for row in unreadable[::-1]}
        if distinct <= MOST_ORDERED and all(map(is_open_end, words)):
            return []  # such as `75+`, which makes it a column of ordered categories
        if typos := [row for word, row in words.items() if _DIGIT.search(word) or len(words) > MOST_WORDS]:
            plain = Input(str(self.header), unit=variable.unit)
            error = complaint(plain, self.data.read_all([plain]).cell(0, min(typos)))
            raise DataError(
                f"In {self.data.place(min(typos))}, {error} Correct it, or leave it out with --ignore."
            )
        return sorted(words)

    def _codes(self, seen: Array) -> list[float]:
        declared = self.given.codes
        if self.header in declared:
            return sorted(set(declared[self.header]))
        if None in declared:
            return [code for code in sorted(set(declared[None])) if code in self.numbers]
        codes = special_codes(self.numbers[np.isfinite(self.numbers)])
        # A 0 often stands for "none" or "not reported". It shows by being common, and unlike its neighbours.
        distinct, counts = np.unique(seen, return_counts=True)
        if 0 not in codes and 0 in distinct[is_spike(counts)]:
            outcomes = self._outcomes(np.where(np.isin(self.numbers, codes), np.nan, self.numbers))
            if outcomes and stands_apart(0, *outcomes):
                return sorted([*codes, 0.0])
        return codes

    def _outcomes(self, numbers: Array) -> tuple[Array, Array, Array] | None:
        """The known values of the training rows, with their targets and weights, if those can be trusted."""
        if self.cases is None or self.cases.groups is not None:  # a group makes any difference look certain
            return None
        values = numbers[self.rows]
        known = np.isfinite(values)
        return values[known], self.cases.target[known], effective_weights(self.cases.weights)[known]

    def _evidence_of_categories(self, variable: Input, numbers: Array) -> str | None:
        """Why these whole numbers seem to be labels and not amounts, if they do."""
        distinct = np.unique(numbers[self.rows][~np.isnan(numbers[self.rows])])
        is_declared = (
            self.header in (*self.given.codes, *self.given.amounts) or self.given.codes.get(None) == ()
        )
        if is_declared or variable.unit or len(distinct) < 3 or (distinct != distinct.round()).any():
            return None
        if headers.names_categories(self.header):
            return "of its name"
        if len(distinct) > MOST_CATEGORIES or headers.names_amounts(self.header):
            return None
        if (outcomes := self._outcomes(numbers)) and has_no_order(*outcomes):
            return "the target jumps up and down from one number to the next"
        return None


def _unit(cells: list[Any]) -> str | None:
    """The one unit that most cells are written with, as in `36 months`, `5%` or `$900`."""
    numerals = [cell for cell in cells if isinstance(cell, str) and _DIGIT.search(cell)]
    units = Counter(found[1] or found[2] for text in numerals if (found := _WITH_UNIT.fullmatch(text)))
    kinds = {unit.casefold().removesuffix("s") for unit in units}
    return max(units, key=len) if len(kinds) == 1 and 2 * units.total() > len(numerals) else None


def _are_amounts(cells: list[Any]) -> bool:
    """Whether they are all numbers, with some unit or none, as `$45k` and `2 years` are."""
    return all(
        _AMOUNT.fullmatch(cell.strip()) for cell in cells[:UNIT_CELLS] if isinstance(cell, str) and cell
    )


def _are_dates(header: Any, known: Array) -> bool:
    """Whether they are days or months written as numbers. A ramp along them would only learn the past."""
    distinct = np.unique(known)
    if len(distinct) < 2 or np.isinf(distinct).any() or (distinct != distinct.round()).any():
        return False
    if headers.names_time(header) and any(low <= distinct[0] and distinct[-1] <= high for low, high in TIMES):
        return True
    is_telling = len(distinct) > FEW_VALUES or headers.names_time(header)
    return is_telling and all(_DIGITS_OF_DATE.fullmatch(f"{each:.0f}") for each in distinct)


def _is_identifier(header: Any, known: Array, distinct: int) -> bool:
    if says_identifier(header):
        return True
    if distinct < DISTINCT_SERIALS * len(known) or np.isinf(known).any() or (known != known.round()).any():
        return False
    return hints_at_identifier(header) or bool(np.ptp(known) < SERIAL_SPAN * len(known))


def _with_limits(variable: Input, seen: Array, lenient: bool) -> Input:
    """The input, refusing what is unlike these values; or if lenient, making the best of it."""
    known = seen[~np.isnan(seen)]
    has_blanks = len(known) < len(seen)
    variable = replace(variable, optional=lenient or has_blanks or bool(variable.missing_codes))
    if variable.categories:
        usual = variable.categories[np.bincount(known[known >= 0].astype(np.intp), minlength=1).argmax()]
        outside = "allow" if lenient else variable.outside
        return replace(variable, outside=outside, counts_as=usual if lenient and not has_blanks else None)
    ends = float(known.min()), float(known.max())
    if lenient or tuple(np.unique(known)) not in YES_NO_CODINGS:
        ends = round_range(*ends) if lenient else accepted_range(known)
    return replace(
        variable,
        range=ends,
        outside="clamp" if lenient else "refuse",
        counts_as=typical(known) if variable.optional else None,
    )


def _notes_on_codes(inputs: Sequence[Input]) -> list[str]:
    """One note for each list of codes, with the columns that have it."""
    notes, by_codes = [], dict[tuple[float, ...], list[str]]()
    for variable in inputs:
        header = variable.column or variable.name
        if words := [code for code in variable.missing_codes if isinstance(code, str)]:
            verb = "are" if len(words) > 1 else "is"
            notes.append(f"In {header}, {listed(map(repr, words))} {verb} read as missing.")
        if numbers := tuple(code for code in variable.missing_codes if not isinstance(code, str)):
            by_codes.setdefault(numbers, []).append(header)
    for numbers, names in by_codes.items():
        reading = (
            "are read as codes, not as amounts" if len(numbers) > 1 else "is read as a code, not an amount"
        )
        notes.append(f"In {listed(names)}, {listed(map(exact, numbers))} {reading}.")
    if by_codes:
        notes[-1] += " --codes changes that."
    return notes


def _quoted(argument: str) -> str:
    return f'"{argument}"' if " " in argument else argument
