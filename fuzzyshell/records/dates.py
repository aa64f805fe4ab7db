"""Dates as people and spreadsheets spell them. Exported modules hold a copy, so it uses the standard library.

A time of day is dropped, and the day is the one that is written, in whatever time zone.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Literal

from fuzzyshell.graph.dates import day_number
from fuzzyshell.records.messages import NOT_A_DATE
from fuzzyshell.records.numerals import Unreadable

# How a column writes dates such as 01/02/2024. With "" that is not known.
DateOrder = Literal["day first", "month first", "perhaps year first", ""]

# A spreadsheet counts days from 30 December 1899. Its numbers for 1970 to 2099 are taken for dates. Smaller
# ones could as well be years, or the days since 1960 or 1970 that other programs count.
_SERIAL_OF_1970, _SERIAL_OF_2100 = 25_569, 73_051
# Spreadsheets put the years 00 to 29 in this century, and POSIX puts 00 to 68 there. Between, it is unclear.
_LAST_OF_2000S, _FIRST_OF_1900S = 29, 69
_LONGEST_DATE = 80  # characters

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: at for at, name in enumerate(_MONTHS.split(), 1) for size in (3, 9)} | {
    "sept": 9
}
# These are compiled when first used, since most rule bases have no date.
_TIME = (
    r"(?:t|,? (?:at )?|:)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?"
    r"(?: ?(?:z|[a-z]{3,4})?(?:[-+]\d\d(?::?\d\d)?)?)$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_YEAR_FIRST = r"(\d{4}) ?[-/.年년 ] ?(\d\d?) ?[-/.月월 ] ?(\d\d?)[.日일]?"
_YEAR_LAST = r"(\d\d?) ?([-/. ]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)\.?"
_GAP, _DAY, _YEAR = r"[-/., ]*", r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_WITH_NAME = [
    rf"{_DAY}{_GAP}(?:of )?(?P<month>[a-z]+){_GAP}{_YEAR}",
    rf"(?P<month>[a-z]+){_GAP}{_DAY}[-/., ]+{_YEAR}",
    rf"(?P<year>\d{{4}}){_GAP}(?P<month>[a-z]+){_GAP}{_DAY}",
]


def read_date(text: str, order: DateOrder = "") -> float:
    """The day that the text spells. It is in small letters, with single spaces. Raises Unreadable."""
    text = _bare(text)
    if found := re.fullmatch(_YEAR_FIRST, text):
        return _day_of(*map(int, found.groups()))
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return date_of_number(float(text.replace(",", ".")))
    if found := re.fullmatch(_YEAR_LAST, text):
        if order == "perhaps year first":
            raise Unreadable(
                "is in a column whose dates seem to start with the year. Write the years in full."
            )
        return _in_order(int(found[1]), int(found[3]), _full_year(found[4]), order)
    for pattern in _WITH_NAME:
        if (found := re.fullmatch(pattern, text)) and found["month"] in _MONTH_NUMBERS:
            return _day_of(_full_year(found["year"]), _MONTH_NUMBERS[found["month"]], int(found["day"]))
    raise Unreadable(NOT_A_DATE)


def date_of_number(number: float) -> float:
    """The day that a number stands for: a spreadsheet's serial number, or one such as 20240331."""
    if _SERIAL_OF_1970 <= number < _SERIAL_OF_2100:
        return number // 1 - _SERIAL_OF_1970
    if 1e7 <= number < 1e8 and number.is_integer():
        with suppress(Unreadable):
            return _day_of(int(number // 10_000), int(number // 100 % 100), int(number % 100))
    raise Unreadable(NOT_A_DATE)


def order_of(texts: Iterable[str]) -> DateOrder:
    """The order that a column's dates show, as 31/03/2024 does. "" if none shows any, or if they disagree."""
    matches = [found for text in texts if (found := re.fullmatch(_YEAR_LAST, _bare(text)))]
    pairs = [(int(found[1]), int(found[3])) for found in matches]
    if _seem_year_first(pairs, {int(found[4]) for found in matches}):
        return "perhaps year first"
    is_day_first = any(31 >= first > 12 >= second > 0 for first, second in pairs)
    is_month_first = any(31 >= second > 12 >= first > 0 for first, second in pairs)
    return "" if is_day_first == is_month_first else "day first" if is_day_first else "month first"


def has_short_year(text: str) -> bool:
    """Whether its numbers start like 24/03/15, in which either end could be the year."""
    return bool(re.match(r"\D*\d\d\W+\d\d?\W+\d\d?(?!\d)", text))


def _seem_year_first(pairs: list[tuple[int, int]], lasts: set[int]) -> bool:
    """Whether all could be written like 24/03/15, and the last number varies as days do and years seldom."""
    could_be = all(first <= _LAST_OF_2000S and 0 < second <= 12 for first, second in pairs)
    varies = len(lasts) > max(2, len({first for first, _ in pairs}))
    return could_be and varies and 0 < min(lasts) <= max(lasts) <= 31


def _bare(text: str) -> str:
    """Without the day of the week, the time, and the mark by which a spreadsheet keeps text."""
    if len(text) > _LONGEST_DATE:
        return ""
    return re.sub(_WEEKDAY, "", re.sub(_TIME, "", re.sub("[‐‑–−]", "-", text.removeprefix("'"))))


def _in_order(first: int, second: int, year: int, order: DateOrder) -> float:
    if first > 12 or first == second or (second <= 12 and order == "day first"):
        return _day_of(year, second, first)
    if second > 12 or order == "month first" or not (first and second):
        return _day_of(year, first, second)
    names = _MONTHS.title().split()
    raise Unreadable(
        f"could be {first} {names[second - 1]} or {second} {names[first - 1]}. "
        f"Write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}."
    )


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    if _LAST_OF_2000S < year < _FIRST_OF_1900S:
        raise Unreadable(f"could be in 19{digits} or 20{digits}. Write the year in full.")
    return year + (2000 if year <= _LAST_OF_2000S else 1900)


def _day_of(year: int, month: int, day: int) -> float:
    try:
        return day_number(date(year, month, day))
    except ValueError:
        raise Unreadable("is not a day of the calendar.") from None
