"""Writes new numbers into a rule base's text, and leaves the rest as its author wrote it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from lark import Token

from fuzzyshell.language.rows import realignments
from fuzzyshell.language.spelling import spell
from fuzzyshell.language.tokens import BAR, said, span_of, tokenize
from fuzzyshell.model import Span

_OPPOSITE = {"+": "-", "-": "+", "+=": "-=", "-=": "+="}


def splice(text: str, values: Mapping[Span, float]) -> str:
    """The text with some of its numbers replaced, and all else as it was, but for the bars of a table.

    `values` is keyed by the spans of Numbers in `parse(text)`.

    A minus sign moves into the operator before it where that reads better: -2 in `a - 3*x` gives `a + 2*x`.
    """
    tokens = [token for token in tokenize(text) if token.type != "NEWLINE"]
    code = [token for token in tokens if token.type != "COMMENT"]
    starts = {token.start_pos: index for index, token in enumerate(code)}
    edits = [edit for span, value in values.items() for edit in _edits(code, starts[span.start], span, value)]
    growth = Counter[int]()
    for span, new in edits:
        growth[span.line] += len(new) - (span.end - span.start)
    for before, token in zip(tokens, tokens[1:], strict=False):
        start, end = span_of(before).end, span_of(token).start
        is_trailing = token.type == "COMMENT" and token.line == before.line and before.value != BAR
        if is_trailing and set(text[start:end]) == {" "}:
            gap = max(end - start - growth[span_of(token).line], 2) if end - start > 2 else end - start
            edits.append((Span(start, end, 0, 0), " " * gap))
    rows = {span_of(token).line for token in code if token.value == BAR} & growth.keys()
    return realigned(_edited(text, edits), rows)


def realigned(text: str, lines: Collection[int]) -> str:
    """The text with the bars aligned in each table that has a row on one of these lines."""
    return _edited(text, realignments(text, lines)) if lines and BAR in text else text


def _edited(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    pieces, done = [], 0
    for span, new in sorted(edits):
        pieces += [text[done : span.start], new]
        done = span.end
    return "".join(pieces) + text[done:]


def _edits(code: list[Token], first: int, span: Span, value: float) -> Iterator[tuple[Span, str]]:
    if not math.isfinite(value):
        raise ValueError(f"The number on line {span.line} cannot be written as {value}.")
    last = first if code[first].type == "NUMBER" else first + 1
    if float("".join(map(said, code[first : last + 1]))) == value:
        return
    before, after = code[first - 1], "".join(code[last + 1 : last + 2])
    grouped = "_" in code[last]
    stands_alone = after not in ("+", "-", "*", "/")
    if value < 0 and after == "^":
        yield span, f"({spell(value, grouped)})"
    elif value < 0 and (before.value in ("+", "-") or (before.value in _OPPOSITE and stands_alone)):
        yield span_of(before), _OPPOSITE[before]
        yield span, spell(-value, grouped)
    else:
        touches = before.type == "NAME" and before.end_pos == span.start  # as in `from-3`
        yield span, (" " if touches else "") + spell(value, grouped)
