"""Months, quarters and years as a table spells them, such as Dec-2018 or 2019 Q1."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.graph.dates import day_number
from fuzzyshell.graph.primitives import Array
from fuzzyshell.records.cells import fold
from fuzzyshell.records.dates import read_date
from fuzzyshell.records.numerals import Unreadable

MONTHS = {"month": 1, "quarter": 3, "year": 12}

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = {
    "year": [_YEAR],
    "quarter": [rf"{_YEAR}[-/ ]?q(?P<part>[1-4])", rf"q(?P<part>[1-4])[-/ ]?{_YEAR}"],
    "month": [
        rf"{_YEAR}(?:[-/m]|(?=\d\d$)|\.(?=\d\d$))(?P<part>0?[1-9]|1[0-2])",
        rf"(?P<part>0?[1-9]|1[0-2])[-/.]{_YEAR}",
    ],
}


def first_day(label: str, length: str) -> float | None:
    """The day on which a period of that length starts, if the label spells one."""
    for pattern in _SPELLINGS[length]:
        if found := re.fullmatch(pattern, label):
            part = int(found.groupdict().get("part", 1))
            return day_number(date(int(found["year"]), 1 + (part - 1) * MONTHS[length], 1))
    if length == "month" and re.fullmatch(r"[a-z]+[-/., ]*(\d\d|\d{4})|\d{4}[-/ ]?[a-z]+", label):
        with suppress(Unreadable):
            return read_date(f"{label} 1" if label[0].isdigit() else f"1 {label}")
    return None


def known_cells(data: Data, column: str, days: Array) -> list[object]:
    """The column's cells, with None where its `days` are missing."""
    pairs = zip(data.cells(column), np.isnan(days), strict=True)
    return [None if is_blank else cell for cell, is_blank in pairs]


def labels_of(cells: list[object]) -> dict[object, str]:
    """The text of each distinct cell."""
    return {cell: str(cell).strip().removesuffix(".0") for cell in dict.fromkeys(cells) if cell is not None}


def first_days(cells: list[object]) -> tuple[Array, str] | None:
    """The day on which each cell's period starts, and the length, if all are periods of one length."""
    labels = labels_of(cells)
    for length in MONTHS:
        starts = {cell: first_day(fold(label), length) for cell, label in labels.items()}
        if None not in starts.values():
            return np.array([starts.get(cell) for cell in cells], float), length
    return None
