"""A column of words or codes as an input with categories: their spelling, their order, and the rare ones."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.identifiers import says_identifier
from fuzzyshell.datasets.ordering import in_order, is_scale
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell
from fuzzyshell.model import Input
from fuzzyshell.records import complaint
from fuzzyshell.records.cells import BLANKS, CellReader, fold

MOST_CATEGORIES = 60  # the rarer ones go unlisted
MOST_ORDERED = 150  # but a scale has no place for an unlisted one, so it may be longer
LONGEST_CATEGORY = 200  # characters
FEW_VALUES = 20  # a column with no more than this is never taken for an identifier or for free text
CELLS_INSPECTED = 100  # to see whether a column holds dates or other objects
DISTINCT_NAMES = 0.9  # words are identifiers if more than this share of them differ
# They are free text if less than this share of the rows are in categories of at least this many rows.
LEAST_COVERED, FEWEST_IN_CATEGORY = 0.6, 3
# A column is open-ended if at least this many of its rows, and this share, have a category to themselves.
# By Good and Turing's estimate, that share of later rows will bring a new one.
FEWEST_SINGLES, SINGLES_SHARE = 3, 0.002

# The reasons to leave a column out.
IDENTIFIERS, TEXT, DATES, CONSTANT = "identifiers", "names or free text", "dates", "empty or constant"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(19|20)\d\d"
_DATE = re.compile(
    "|".join(
        [
            r"\d{4}[/.-]\d\d?[/.-]\d\d?\b.*|\d{4}-\d\d-\d\d.*",
            r"\d\d?[/.-]\d\d?[/.-](\d{4}.*|\d\d)",
            rf"(\d\d?[ -]?)?{_MONTH}[ -]?(\d\d?, )?(\d\d|\d{{4}})",
            rf"\d\d?-{_MONTH}",  # what Excel makes of Dec-15
            rf"{_YEAR}([/-]\d\d?|[ -]?([qhm]\d\d?|{_MONTH}))|(\d\d?[/-]|[qh]\d[ -]?){_YEAR}",
        ]
    ),
    re.IGNORECASE,
)


def as_categories(column: Data, variable: Input, rows: Array, insisted: bool) -> tuple[Input, Array] | str:
    """The input and its values for a table of one column, or the reason to leave it out."""
    (header,) = column.headers
    first = column.cells(header, slice(CELLS_INSPECTED))
    if any(not isinstance(cell, str | int | float | None) for cell in first if _is_not_a_number(cell)):
        return DATES if any(hasattr(cell, "year") for cell in first) else TEXT
    counts = _spellings(column.cells(header, rows))
    if counts and all(_DATE.fullmatch(word) for word in counts):
        return DATES
    if len(counts) <= MOST_ORDERED and is_scale(in_order(list(counts))):
        names = list(counts)
    elif not insisted and (reason := _reason_to_leave_out(header, counts)):
        return reason
    else:
        names = _listed(counts)
    if not names:
        return CONSTANT
    outside = "allow" if len(names) < len(counts) else "refuse"
    variable = replace(variable, categories=in_order(names), outside=outside)  # type: ignore[arg-type]
    if np.isinf(codes := column.read(variable)).any():
        row = int(np.isinf(codes).argmax())
        raise DataError(f"In {column.place(row)}, {complaint(variable, column.cells(header)[row])}")
    return variable, codes


def _reason_to_leave_out(header: Any, counts: Counter[str]) -> str | None:
    if len(counts) <= FEW_VALUES:
        return None
    if says_identifier(header) or len(counts) > DISTINCT_NAMES * counts.total():
        return IDENTIFIERS
    covered = sum(counts[name] for name in _listed(counts) if counts[name] >= FEWEST_IN_CATEGORY)
    return TEXT if covered < LEAST_COVERED * counts.total() else None


def _listed(counts: Counter[str]) -> list[str]:
    """All the categories; or of an open-ended column, the common ones. The rest are its pooled "other"."""
    singles = sum(count == 1 for count in counts.values())
    is_open = singles >= max(FEWEST_SINGLES, SINGLES_SHARE * counts.total())
    fewest = min(FEWEST_IN_CATEGORY, max(counts.values())) if is_open else 1
    common = counts.most_common(MOST_CATEGORIES)
    return [name for name, count in common if count >= fewest and len(name) <= LONGEST_CATEGORY]


def _is_not_a_number(cell: Any) -> bool:
    """Whether the cell has a value, but none that can be read as a number."""
    return CellReader(Input("")).read(cell) == np.inf


def _spellings(cells: list[Any]) -> Counter[str]:
    """The size of each category, under its most common spelling. Here `none` is a category, not missing."""
    reader = CellReader(Input(""))
    usual: dict[str | float, str] = {}
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).most_common():
        text, number = " ".join(str(cell).split()), reader.read(cell)
        if np.isfinite(number):
            counts[usual.setdefault(number, text if isinstance(cell, str) else spell(number, False))] += count
        elif np.isinf(number) or isinstance(cell, str) and fold(text) not in BLANKS - {"none"}:
            counts[usual.setdefault(fold(text), text)] += count
    return counts
