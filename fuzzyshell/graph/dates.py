"""The calendar, as arithmetic. A date is the number of days since 1 January 1970."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

EPOCH = date(1970, 1, 1)
# A year beyond these is a slip of the pen, or a code for "none" such as 9999.
FIRST_YEAR, LAST_YEAR = 1900, 2199
MONTH = 32  # on the scale of `calendar_place`: more than the days of any month


def day_number(day: date) -> float:
    return float(day.toordinal() - EPOCH.toordinal())


def iso_date(number: float) -> str:
    """Such as 2024-03-31."""
    return (EPOCH + timedelta(round(number))).isoformat()


DATE_RANGE = (day_number(date(FIRST_YEAR, 1, 1)), day_number(date(LAST_YEAR, 12, 31)))


def calendar_place(day: Any, floor: Callable[[Any], Any] = lambda x: x // 1.0) -> Any:
    """32 times the number of the day's month, plus its day of that month. It takes floats, arrays or nodes.

    So the whole 32s between two places are the completed months. These are the Euclidean affine functions of
    Neri and Schneider, on years that start in March so that the leap day comes last.
    """
    quarters = 4 * floor(day) + 2_877_875  # of a day, since 1 March of the year 0
    century = floor(quarters / 146_097)
    quarters = 4 * floor((quarters - 146_097 * century) / 4) + 3
    year = floor(quarters / 1461)
    day_of_year = floor((quarters - 1461 * year) / 4)
    month = floor((5 * day_of_year + 2) / 153)
    return MONTH * (1200 * century + 12 * year + month) + day_of_year - floor((153 * month + 2) / 5)
