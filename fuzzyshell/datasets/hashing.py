"""A hash of each row's content, which is the same in any order of the rows and in any file format."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.identifiers import says_identifier
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.records.cells import fold

KEPT_BITS = 14  # of a number: about four digits, which every format keeps
# Rows are known by a few columns. More would tell them apart better, but lose them at the first edit.
FEWEST_COLUMNS, MOST_COLUMNS = 4, 30
MOST_TRIED = 60  # columns of each kind, so that a wide table is not read whole
DISTINCT_ENOUGH = 0.995  # the share of rows that the preferred columns should tell apart
# Any other column may be gone or edited next time, so it is used only where the need is greater.
DISTINCT_WITHOUT_OTHERS = 0.98
MOST_WORDS = 60  # past this a column holds names or dates, which other formats spell in other ways


def mixed(keys: Array, salt: int = 0) -> Array:
    """The finaliser of SplitMix64, on unsigned 64-bit keys. Written files depend on it: never change it."""
    keys = keys + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def uniform(keys: Array, salt: int) -> Array:
    """A number from 0 to 1 for each key, as if at random."""
    return mixed(keys, salt) / 2.0**64


def count_distinct(keys: Array) -> int:
    """The number of different keys."""
    return int(np.count_nonzero(np.diff(np.sort(keys)))) + 1


class RowHashes:
    """The hashes of some rows of a table. Each column is read once."""

    def __init__(self, data: Data, rows: Array) -> None:
        self._data, self._rows = data, rows
        self._columns: dict[str, Array] = {}
        self._numbers: dict[str, Array] = {}  # of the last column that was read

    def of_rows(self, columns: Sequence[str]) -> Array:
        """Each row's hash in these columns. Raises RecordError if the data lacks one of them."""
        keys = np.zeros(len(self._rows), np.uint64)
        for name in columns:
            keys = mixed(keys ^ self._rounded(name))
        return keys

    def of_groups(self, column: str) -> Array:
        """Each row's hash in one column, with every digit, since it may hold long serial numbers."""
        return mixed(self._cells(column, self._read(column)))

    def telling_columns(self, preferred: Sequence[Any], target: Sequence[Any]) -> tuple[str, ...]:
        """A few columns that tell the rows apart: the preferred ones, then others if they are needed.

        Never the `target` columns: outcomes are corrected and respelled, while the rows stay the same.
        """
        chosen: list[str] = []
        keys, distinct = np.zeros(len(self._rows), np.uint64), 1
        for name in self._most_varied_first([header for header in preferred if header not in target]):
            is_enough = distinct >= DISTINCT_ENOUGH * len(keys)
            if len(chosen) == MOST_COLUMNS or (is_enough and len(chosen) >= FEWEST_COLUMNS):
                break
            trial = mixed(keys ^ self._rounded(name))
            if (reached := count_distinct(trial)) > distinct or is_enough:
                chosen.append(name)
                keys, distinct = trial, reached
        others = self._other_columns([*preferred, *target])
        while len(chosen) < MOST_COLUMNS and distinct < DISTINCT_WITHOUT_OTHERS * len(keys):
            if (other := next(others, None)) is None:
                break
            trial = mixed(keys ^ self._rounded(other))
            if (reached := count_distinct(trial)) > distinct:
                chosen.append(other)
                keys, distinct = trial, reached
        return tuple(chosen)

    def plain_columns(self, headers: Sequence[Any]) -> list[Any]:
        """The headers without names, dates and serial numbers, which may differ for the same row."""
        found = []
        for header in [each for each in headers if not says_identifier(each)][:MOST_TRIED]:
            with suppress(FuzzyshellError):  # a column that nothing needs may hold anything
                numbers, distinct = self._read(str(header)), count_distinct(self._rounded(str(header)))
                has_words = np.isinf(numbers).any()
                is_plain = distinct <= MOST_WORDS if has_words else not _is_serial(numbers)
                if is_plain:
                    found.append(header)
        return found

    def _other_columns(self, taken: Sequence[Any]) -> Iterator[str]:
        """The other plain columns, but none with just two values: it may be another form of the outcome."""
        names = set(map(str, taken))
        others = self.plain_columns([header for header in self._data.headers if str(header) not in names])
        for name in self._most_varied_first(others):
            if count_distinct(self._rounded(name)) > 2:
                yield name

    def _most_varied_first(self, headers: Sequence[Any]) -> list[str]:
        names = map(str, headers[:MOST_TRIED])
        return sorted(names, key=lambda name: -count_distinct(self._rounded(name)))

    def _read(self, name: str) -> Array:
        """The column as numbers: NaN for a missing value, and infinity for a word."""
        if name not in self._numbers:
            self._numbers = {name: self._data.read(Input(name))[self._rows]}
        return self._numbers[name]

    def _rounded(self, name: str) -> Array:
        """The keys of a column's cells, with numbers cut to KEPT_BITS."""
        if name not in self._columns:
            with np.errstate(all="ignore"):
                fractions, exponents = np.frexp(self._read(name))
                # By way of 32 bits, so that a number rounds alike whether or not it was stored in them.
                digits = np.round(fractions.astype(np.float32) * 2**KEPT_BITS).astype(float)
                self._columns[name] = self._cells(name, np.ldexp(digits, exponents - KEPT_BITS))
        return self._columns[name]

    def _cells(self, name: str, numbers: Array) -> Array:
        """A number is its bits, yes and no are 1 and 0, missing values are alike, and a word is its CRC."""
        if np.isinf(numbers).any():
            flags = self._data.read(Input(name, categories=YES_NO, yes_no=True))[self._rows]
            numbers = np.where(np.isinf(numbers), flags, numbers)
        keys = np.where(np.isnan(numbers), -np.inf, numbers + 0.0).view(np.uint64)
        if len(words := np.flatnonzero(np.isinf(numbers))):
            texts = list(map(str, self._data.cells(name, self._rows[words])))
            sums = {text: zlib.crc32(fold(text).encode(errors="replace")) for text in set(texts)}
            keys[words] = np.fromiter(map(sums.get, texts), np.uint64, len(texts))
        return keys


def _is_serial(numbers: Array) -> bool:
    """Whole numbers that mostly count up by one."""
    return len(numbers) > 1 and bool(np.mean(np.diff(np.sort(numbers)) == 1) > 0.5)
