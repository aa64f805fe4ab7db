"""A target of yes or no from the values of a column: `status=Charged Off,Default; neither=Current`."""

from __future__ import annotations

import csv
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.errors import did_you_mean, nearest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.prose import listing, plural
from fuzzyshell.records.cells import fold
from fuzzyshell.records.keys import LEAST_LIKENESS

MOST_SHOWN = 8  # values of a column, in a message
# They mostly stand for a missing value, but beside + or one other value they are the other outcome.
DASHES, NONE = ("-", "–", "—", "−"), "none"

_NEITHER = re.compile(r"[;,]?\s*\bneither\s*=", re.IGNORECASE)


class CountedValues(NamedTuple):
    """A column as 1 and 0, with NaN for a row that has no value or `is_neither`."""

    values: Array
    yes: tuple[str, ...]  # what counts as 1
    is_neither: Array
    notes: list[str]


def count_values(data: Data, name: str, text: str) -> CountedValues:
    """`text` lists the values that count as 1, and after `neither=` those that count as neither 1 nor 0."""
    ones, *rest = _NEITHER.split(text, maxsplit=1)
    yes, neither = _listed(data, name, ones), _listed(data, name, rest[0]) if rest else []
    if len(yes) == 1 and not neither and (flags := _as_flags(data, name, yes[0])) is not None:
        return CountedValues(flags, tuple(yes), np.zeros(data.size, bool), [])
    for value in (each for each in neither if fold(each) in map(fold, yes)):
        raise DataError(f"'{value}' cannot count both as 1 and as neither. Keep it in one list.")
    listed = list({fold(each): each for each in (*yes, *neither)}.values())
    codes = data.read(Input(name, categories=tuple(listed)))
    if "+" in listed or not (codes < 0).any():
        others = [each for each in (DASHES if "+" in listed else (*DASHES, NONE)) if each not in listed]
        codes = np.where(np.isnan(codes), data.read(Input(name, categories=tuple(others))) * 0 - 1, codes)
    is_yes = np.isin(codes, [at for at, each in enumerate(listed) if fold(each) in map(fold, yes)])
    is_neither = (codes >= 0) & np.isfinite(codes) & ~is_yes
    values = np.where(np.isnan(codes) | is_neither, np.nan, is_yes)
    cells = np.fromiter(data.cells(name), object, data.size)
    kinds = {"1": is_yes, "0": values == 0, "neither": is_neither}
    counts = {kind: Counter(map(str.strip, map(str, cells[rows]))) for kind, rows in kinds.items()}
    absent = [each for at, each in enumerate(listed) if not (codes == at).any()]
    notes = [_on_absent(name, each, counts, is_fatal=not is_yes.any() and each in yes) for each in absent]
    if len(listed) > 1 or len(counts["0"]) > 1:
        notes.insert(0, _how_counted(name, counts))
    blanks = Counter(cell for cell in cells[np.isnan(codes)] if isinstance(cell, str))
    if count := sum(count for cell, count in blanks.items() if fold(cell) == NONE):
        notes.append(
            f"{name} is 'none' in {plural(count, 'row')}, which is taken for a missing value. "
            f"To count it as 0, give a feed with a line like 'if {name} is none then {name} is good'."
        )
    return CountedValues(values, tuple(yes), is_neither, notes)


def _listed(data: Data, name: str, text: str) -> list[str]:
    """A comma parts two values, unless it is in quotes or some row has the whole text."""
    if "," not in text or (data.read(Input(name, categories=(text.strip(),))) == 0).any():
        return [text.strip()]
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [value.strip() for row in rows for value in row if value.strip()] or [text.strip()]


def _as_flags(data: Data, name: str, value: str) -> Array | None:
    """In a column of yes and no, any spelling of either will do. None for any other column."""
    flag = Input(name, categories=YES_NO, yes_no=True)
    flags, wanted = data.read(flag), Data({name: [value]}).read(flag)[0]
    if np.isinf(flags).any() or not (flags == wanted).any():
        return None
    return np.where(np.isnan(flags), np.nan, flags == wanted)


def _on_absent(name: str, value: str, counts: dict[str, Counter[str]], is_fatal: bool) -> str:
    """One extract may lack a value. But one that looks misspelt would turn bad loans into good ones."""
    seen = [cell for cell, _ in sum(counts.values(), Counter[str]()).most_common(MOST_SHOWN)]
    sentence = f"No row has '{value}' for {name}."
    if is_fatal or (value[-1:].isalpha() and nearest(value, counts["0"], LEAST_LIKENESS)):
        hint = did_you_mean(value, counts["0"])
        raise DataError(f"{sentence} It holds {', '.join(seen) or 'no values'}.{hint}")
    return sentence


def _how_counted(name: str, counts: dict[str, Counter[str]]) -> str:
    def each(cells: Counter[str]) -> str:
        return listing((f"{cell} ({count:,})" for cell, count in cells.most_common()), "and")

    parts = [f"as {kind} for {each(cells)}" for kind, cells in counts.items() if cells]
    return f"{name} counts {'; '.join(parts)}."
