"""A column of dates, months, quarters, years or numbered labels, as periods in the order of time."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.months import MONTHS, first_day, first_days, known_cells, labels_of
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.segments import BLANK
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input
from fuzzyshell.prose import listing
from fuzzyshell.records import complaint
from fuzzyshell.records.cells import fold

LENGTHS = ("day", "week", "month", "quarter", "year")
MONDAY = 4  # the first one of 1970, in days
USUAL_PERIODS = 24  # the most that a reader takes in; dates are gathered into longer periods to fit
FEWEST_MONTHS = 3  # with fewer, dates are shown by week or by day
MOST_PERIODS = 120


class Calendar(NamedTuple):
    """The names of the periods in order, and the period of each row. Rows without one come last."""

    names: list[str]
    member: Array


def read_periods(data: Data, column: str, every: str | None = None) -> Calendar:
    """The periods of a column. `every` is their length, which by default suits the dates."""
    if every is not None and every not in LENGTHS:
        raise UsageError(f"A period cannot be '{every}'. Choose {listing(LENGTHS)}.")
    variable = Input(column, is_date=True)
    days = data.read(variable)
    if np.isnan(days).all():
        raise DataError(f"No row has a value for {column}.")
    if not np.isinf(days).any():
        return _of_days(days, every or _fitting_length(days, "day"))
    cells = known_cells(data, column, days)
    labels = labels_of(cells)
    if found := first_days(cells):
        days, length = found
        if every and LENGTHS.index(every) < LENGTHS.index(length):
            raise UsageError(f"{column} holds {length}s, so it cannot be shown by {every}.")
        return _of_days(days, every or _fitting_length(days, length))
    if np.isfinite(days).any() or any(_is_calendar(fold(label)) for label in labels.values()):
        raise _unreadable(data, variable, cells, days, labels)
    if every:
        raise UsageError(f"{column} holds no dates, so it cannot be shown by {every}. Leave out --every.")
    return _of_labels(column, cells, labels)


def _is_calendar(label: str) -> bool:
    """Whether it is a period of the calendar, or is written as a date is."""
    is_like_date = re.match(r"\d+([-/.])\d+\1\d+", label)
    return bool(is_like_date) or any(first_day(label, length) is not None for length in MONTHS)


def _unreadable(
    data: Data, variable: Input, cells: list[object], days: Array, labels: dict[object, str]
) -> DataError:
    """The error for the first row that is not like the others."""
    lengths = {
        cell: next((each for each in MONTHS if first_day(fold(label), each) is not None), None)
        for cell, label in labels.items()
    }
    usual = next(filter(None, lengths.values()), None)
    if usual is None or np.isfinite(days).sum() > np.isinf(days).sum():
        row = int(np.isinf(days).argmax())
        return DataError(f"In {data.place(row)}, {complaint(variable, cells[row])}")
    row = next(row for row, cell in enumerate(cells) if lengths.get(cell, usual) != usual)
    return DataError(
        f"In {data.place(row)}, {variable.name} is '{cells[row]}', where other rows have a {usual}. "
        "Correct it, or leave it empty."
    )


def _numbered(days: Array, length: str) -> Array:
    """The number of each day's period, counted from 1970."""
    whole = days.astype(np.int64)
    if length in MONTHS:
        return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // MONTHS[length]
    return (whole - MONDAY) // 7 if length == "week" else whole


def _name(number: int, length: str) -> str:
    if length not in MONTHS:
        return iso_date(number * 7 + MONDAY if length == "week" else number)
    years, month = divmod(number * MONTHS[length], 12)
    return (
        f"{1970 + years}"
        + {"month": f"-{month + 1:02}", "quarter": f" Q{month // 3 + 1}", "year": ""}[length]
    )


def _fitting_length(days: Array, shortest: str) -> str:
    """Months, unless they would be too many or too few."""
    distinct = np.unique(days[~np.isnan(days)])
    counts = {each: len(np.unique(_numbered(distinct, each))) for each in LENGTHS[LENGTHS.index(shortest) :]}
    if "day" in counts and counts["month"] >= FEWEST_MONTHS:
        del counts["day"], counts["week"]
    return next((length for length, count in counts.items() if count <= USUAL_PERIODS), "year")


def _of_days(days: Array, length: str) -> Calendar:
    is_known = ~np.isnan(days)
    numbers = _numbered(days[is_known], length)
    shown = np.unique(numbers)
    if len(shown) > MOST_PERIODS:
        raise UsageError(
            f"That makes {len(shown):,} periods, and the limit is {MOST_PERIODS}. "
            "Choose longer ones with --every, or fewer rows with --where."
        )
    # A period without rows is worth seeing, unless there are many, as after a stray date of 1900.
    if shown[-1] - shown[0] < len(shown) * 3 // 2:
        shown = np.arange(shown[0], shown[-1] + 1)
    member = np.full(len(days), len(shown))
    member[is_known] = np.searchsorted(shown, numbers)
    return Calendar([*(_name(int(number), length) for number in shown), BLANK], member)


def _of_labels(column: str, cells: list[object], labels: dict[object, str]) -> Calendar:
    """Labels that differ only in their numbers, such as "Wave 9" and "Wave 10". A year counts first."""
    names = {fold(label): label for label in reversed(labels.values())}
    numbers = {key: sorted(re.findall(r"\d+", key), key=lambda digits: len(digits) != 4) for key in names}
    has_order = all(len(each) == 1 or (len(each) == 2 and len(each[0]) == 4) for each in numbers.values())
    if not has_order or len({re.sub(r"\d+", "0", key) for key in names}) > 1 or len(names) > MOST_PERIODS:
        raise DataError(
            f"{column} holds {listing(list(names.values())[::-1], 'and', 4)}, which are not periods. "
            f"Give dates, or up to {MOST_PERIODS} labels such as 2024-03, 2024 Q1 or Wave 2. "
            "For groups, use --by."
        )
    place = {key: at for at, key in enumerate(sorted(names, key=lambda key: list(map(int, numbers[key]))))}
    of_cell = {cell: place[fold(label)] for cell, label in labels.items()}
    return Calendar(
        [*map(names.__getitem__, place), BLANK], np.array([of_cell.get(cell, len(place)) for cell in cells])
    )
