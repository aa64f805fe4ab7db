"""Finding the header among the first rows of a file, which may open with a title."""

import re
from collections.abc import Sequence
from itertools import pairwise

from fuzzyshell.errors import UsageError
from fuzzyshell.model import Input
from fuzzyshell.prose import plural
from fuzzyshell.records.cells import BLANKS, fold
from fuzzyshell.records.keys import plain_key, spellings

SAMPLE_ROWS = 100  # in which the header must stand

_LONGEST_NUMBER = 40  # characters of a cell that are tested, since the pattern is slow on long text
_NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*(?:(?<=[\d.])[eE][-+]?\d+\s*)?")


def find_header(rows: Sequence[Sequence[str]], inputs: Sequence[Input]) -> tuple[int, int]:
    """The header's row, and how many of the inputs it names."""
    wanted = spellings(inputs)
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    keys = [set(map(plain_key, row)) for row in filled]
    named = [sum(not names.isdisjoint(row) for names in wanted) for row in keys]
    if any(named):
        best = max(range(len(rows)), key=lambda row: (named[row], len(filled[row])))
        return best, named[best]
    widths = [len(row) for row in filled]
    widest = widths.index(max(widths))
    # A header with a blank cell is narrower than the data under it, but unlike them it holds no numbers.
    wordy = [row for row in range(widest + 1) if 2 * widths[row] > widths[widest] and is_wordy(filled[row])]
    return max(wordy, key=lambda row: (widths[row], row)) if wordy else widest, 0


def is_wordy(row: Sequence[str]) -> bool:
    """Whether the row holds no number, as a header seldom does."""
    return not any(map(is_number, row))


def is_number(cell: str) -> bool:
    """Whether the cell has digits, and no letter but that of an exponent."""
    return _NUMERIC.fullmatch(cell[:_LONGEST_NUMBER]) is not None


def numeric_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    """The columns in which most of the cells that are not missing are numbers."""
    columns = ([cell for cell in column if fold(cell) not in BLANKS] for column in zip(*rows, strict=False))
    return {at for at, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(cells)}


def is_data(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is like those under it, and so no header."""
    others = [row for row in others if len(row) == len(first) and list(row) != list(first)]
    numeric = numeric_columns(others)
    if any(not is_number(first[at]) and fold(first[at]) not in BLANKS for at in numeric):
        return False
    recurring = sum(any(row[at] == cell for row in others) for at, cell in enumerate(first) if cell.strip())
    if 2 * recurring > len(first):
        return True
    numbers = [first[at].strip() for at in sorted(numeric) if is_number(first[at])]
    counts_up = all(a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in pairwise(numbers))
    is_numbered = len(numbers) > 1 and counts_up  # as years are, or the columns that pandas writes
    return bool(numbers) and not is_numbered


def refuse_headless(name: str, first: Sequence[str], others: Sequence[Sequence[str]]) -> None:
    """Raises UsageError if the row that would be the header is a record."""
    if is_data(first, others):
        raise UsageError(
            f"The first line of {name} is data, not a header. "
            f"Name its {plural(len(first), 'column')}, as in --names income,debt,bad."
        )


def first_of_table(rows: Sequence[Sequence[str]], width: int) -> int:
    """The first row after any title or comments, in a table of this many columns."""
    for at, row in enumerate(rows):
        filled = [cell.strip() for cell in row if cell.strip()]
        is_title = len(filled) == 1 < width and is_wordy(filled)
        if filled and not is_title and filled[0].split()[0] not in ("#", "%"):
            return at
    return 0


def is_header(name: str, first: Sequence[str], others: Sequence[Sequence[str]], names: Sequence[str]) -> bool:
    """Whether a table whose columns the user names has a header all the same. The count of names must fit."""
    others = [row for row in others if len(row) == len(first)]
    with_names(name, first if "".join(first[len(names) :]).strip() else first[: len(names)], names)
    numeric = numeric_columns(others)
    has_words = numeric and all(not is_number(first[at]) and fold(first[at]) not in BLANKS for at in numeric)
    return bool(has_words) or _are_the_same(first[: len(names)], names)


def with_names(name: str, headers: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names in place of the headers, if any are given. The same names in another order change nothing."""
    if names and len(names) != len(headers):
        raise UsageError(f"{name} has {plural(len(headers), 'column')}, but --names gives {len(names):,}.")
    return list(headers if not names or _are_the_same(headers, names) else names)


def _are_the_same(headers: Sequence[str], names: Sequence[str]) -> bool:
    return sorted(map(plain_key, headers)) == sorted(map(plain_key, names))
