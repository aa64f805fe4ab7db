"""Telling the notes and totals under a table from its last rows."""

import re
from collections.abc import Container, Sequence
from typing import Literal

from fuzzyshell.prose import plural
from fuzzyshell.records.cells import BLANKS, fold
from fuzzyshell.records.messages import LONGEST_QUOTE
from fuzzyshell.records.numerals import Unreadable, commonest, mark_shown, read_number
from fuzzyshell.tables.headers import is_number, numeric_columns

MOST_NOTES = 40  # rows. More are no footer, but a fault in the file.
LAST_ROWS = 200  # that are looked at. Those above the notes show what the columns hold.
ROUNDING = 0.01  # the share by which a written total may miss the sum

_Kind = Literal["record", "total", "summary", "note"]

_TOTAL = re.compile(r"(grand |sub[- ]?)?totals?|sum")
_SUMMARY = re.compile(rf"({_TOTAL.pattern}|average|mean|median|count)\b")
_TOTAL_OF = re.compile(rf"({_TOTAL.pattern})\b|(over)?all:?$")
_NOTE = re.compile(r"(foot)?notes? ?\d* ?:|sources? ?:|[*†©#]+ ?\w|\(\d+ rows?\b")
_WORD = re.compile(r"[^\W\d_]{2,}")


def count_notes(rows: Sequence[Sequence[str]], ragged: Container[int] = ()) -> int:
    """How many of a table's last rows are notes or totals. `ragged` are those with too few or many cells.

    A row that may be a damaged record is not one of them, so that it is refused and not lost.
    """
    for count in range(min(MOST_NOTES, len(rows) - 1), 0, -1):
        first = len(rows) - count
        if (
            not _may_be_note(rows[first])
            or (sound := [x for at, x in enumerate(rows[:first]) if at not in ragged]) == []
        ):
            continue
        numeric = numeric_columns(sound)
        kinds = [_kind(rows[at], at in ragged, sound, numeric) for at in range(first, len(rows))]
        if "record" not in kinds and ("summary" not in kinds or "total" in kinds):
            return count
    return 0


def note_on(name: str, notes: Sequence[Sequence[str]]) -> str:
    """The sentence that says which rows were passed over."""
    start = " ".join(filter(None, notes[0]))[:LONGEST_QUOTE]
    return f"Left out {plural(len(notes), 'row')} with notes or totals at the end of {name}, from {start!r}."


def _may_be_note(row: Sequence[str]) -> bool:
    return len(row) > 1 and any(_WORD.search(cell[:LONGEST_QUOTE]) for cell in row)


def _kind(row: Sequence[str], is_ragged: bool, body: Sequence[Sequence[str]], numeric: set[int]) -> _Kind:
    """A "summary" may be a record too, since "Average" can be a category. Beside a total, it is not."""
    filled = [(at, text) for at, cell in enumerate(row) if (text := fold(cell)) not in BLANKS]
    if not filled or not _may_be_note(row):
        return "record"
    at, first = filled[0]
    above = [fold(each[at]) for each in body]
    if first in above or is_number(first):
        return "record"
    words = len(_WORD.findall(" ".join(text for _, text in filled)))
    is_alone = is_ragged or len(filled) == 1
    if _TOTAL.fullmatch(first.rstrip(": ")) or (_TOTAL_OF.match(first) and _holds_sums(row, body, numeric)):
        return "total"
    if is_alone and _NOTE.match(first):
        return "note"
    if at in numeric:
        has_number = any(is_number(text) for _, text in filled)
        has_category = not is_ragged and any(fold(each[i]) == text for i, text in filled for each in body)
        is_prose = words > 1 and (is_ragged or not has_number) and _WORD.search(first) and not has_category
        return "note" if _SUMMARY.match(first) or _NOTE.match(first) or is_prose else "record"
    if len(filled) == 1 and words > 1 + max(len(_WORD.findall(cell)) for cell in above):
        return "note"
    return "summary" if _SUMMARY.match(first) else "record"


def _holds_sums(row: Sequence[str], body: Sequence[Sequence[str]], numeric: set[int]) -> bool:
    """Whether each of its numbers is the sum of those above it, unlike those of "Total SA".

    In a long table only the last rows are seen, so there it must be at least their sum.
    """
    is_long, is_evident = len(body) >= LAST_ROWS - MOST_NOTES, False
    for at in (at for at in numeric if is_number(row[at])):
        *above, own = _numbers([each[at] for each in (*body, row)])
        if is_long and min(above) < 0:  # the rows that are not seen may take anything away
            continue
        total = sum(above)
        margin = ROUNDING * sum(map(abs, above))
        if own < total - margin or (own > total + margin and not is_long):
            return False
        is_evident |= total != 0
    return is_evident


def _numbers(cells: Sequence[str]) -> list[float]:
    """Each cell's number, or 0 if it has none."""
    mark, found = commonest(map(mark_shown, cells)) or ".", []
    for cell in cells:
        try:
            found.append(read_number(cell.strip(), mark, "%"))
        except Unreadable:
            found.append(0)
    return found
