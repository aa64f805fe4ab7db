"""Differences between texts, by lines: to merge two versions, to edit little, and to follow a line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import accumulate
from typing import NamedTuple

Edit = tuple[
    int, int, str
]  # a stretch of the old text, in UTF-16 units as a browser counts, and its new text

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_PADDING = re.compile(r"([^ \t-])")  # splits a text around its spaces, and the dashes of a table's ruler


class Hunk(NamedTuple):
    """The old lines from `start` up to `end`, and what stands in their place."""

    start: int
    end: int
    lines: list[str]

    @property
    def growth(self) -> int:
        return len(self.lines) - (self.end - self.start)


class Versions(NamedTuple):
    """Lines that two versions have changed in different ways."""

    mine: list[str]
    theirs: list[str]


class Merge:
    """A three-way merge of two versions of one text."""

    def __init__(self, base: str, mine: str, theirs: str) -> None:
        old, done = base.split("\n"), 0
        self._parts: list[Versions] = []  # where nothing is in dispute, both sides are the same
        for start, end, sides in _clusters(hunks(old, mine.split("\n")), hunks(old, theirs.split("\n"))):
            versions = [_applied(old, start, end, side) for side in sides if side]
            self._parts += [Versions(old[done:start], old[done:start]), Versions(versions[0], versions[-1])]
            done = end
        self._parts.append(Versions(old[done:], old[done:]))
        self.overlaps = [each for each in self._parts if each.mine != each.theirs]

    def text(self, prefer_mine: bool = True) -> str:
        return "\n".join(line for each in self._parts for line in (each.mine if prefer_mine else each.theirs))


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    # The matcher is slow on long texts, most of which is the same at both ends.
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    return [
        Hunk(head + start, head + end, list(new[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _common(old: Sequence[str], new: Sequence[str]) -> int:
    """The length of the start that they share."""
    unequal = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(unequal, min(len(old), len(new)))


def _clusters(*sides: list[Hunk]) -> Iterator[tuple[int, int, list[list[Hunk]]]]:
    """Each stretch of old lines whose hunks must be taken together, with those of each side.

    Hunks that only touch belong together if one adds or removes lines, since both may have added the same.
    """
    waiting = sorted(((hunk, at) for at, side in enumerate(sides) for hunk in side), reverse=True)
    while waiting:
        (start, end, _), is_in_place = waiting[-1][0], False
        members: list[list[Hunk]] = [[] for _ in sides]
        while waiting:
            hunk, at = waiting[-1]
            if hunk.start > end or (hunk.start == end and is_in_place and not hunk.growth):
                break
            members[at].append(waiting.pop()[0])
            end, is_in_place = max(end, hunk.end), not any(each.growth for side in members for each in side)
        yield start, end, members


def _applied(old: list[str], start: int, end: int, changes: list[Hunk]) -> list[str]:
    lines = []
    for hunk in changes:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def edits(old: str, new: str) -> list[Edit]:
    """Small edits from one text to the other, so that the cursor and the undo history keep their places."""
    lines = _LINE.findall(old)
    places, found = [0, *accumulate(map(_units, lines))], list[Edit]()
    for start, end, others in hunks(lines, _LINE.findall(new)):
        before, after, place = "".join(lines[start:end]), "".join(others), places[start]
        if not differ_in_padding(before, after):
            found.append((place, places[end], after))
            continue
        for was, now in zip(_PADDING.split(before), _PADDING.split(after), strict=True):
            if was != now:
                same = _common(was, now)
                found.append((place + same, place + len(was), now[same:]))
            place += _units(was)
    return found


def differ_in_padding(old: str, new: str) -> bool:
    """Whether the texts are the same but for spaces and dashes."""
    return _PADDING.findall(old) == _PADDING.findall(new)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def moved_line(line: int, old: str, new: str) -> int:
    """Where a line of the old text, counted from 1, stands in the new."""
    shift = 0
    for hunk in hunks(old.split("\n"), new.split("\n")):
        if hunk.end < line:
            shift += hunk.growth
        elif hunk.start < line:
            return shift + min(line, hunk.start + max(len(hunk.lines), 1))
    return line + shift


def changed_lines(old: str, new: str) -> list[str]:
    """A unified diff without its heading, and with "…" between the hunks."""
    lines = list(unified_diff(old.split("\n"), new.split("\n"), lineterm="", n=1))
    body = lines[3:]  # after the two file names and the first hunk's position
    return ["…" if line.startswith("@@") else line for line in body]
