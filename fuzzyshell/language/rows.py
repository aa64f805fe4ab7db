"""The rows of a table as text: cutting them into cells, and aligning their bars."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from lark import Token

from fuzzyshell.language.diagnostics import width_of
from fuzzyshell.language.tokens import BAR, has_tab_between, span_of, tokenize
from fuzzyshell.model import Span

COMPARISON_SIGNS = ("<", "<=", "=", "!=", ">=", ">")
WIDEST = 60  # a longer cell does not push the others aside
_RULER = 3  # dashes, as Markdown has them under a header


class WrittenCell(NamedTuple):
    """The tokens of one cell. An empty one has the span of the bars around it."""

    tokens: list[Token]
    span: Span


def cells_of(row: Sequence[Token], text: str) -> list[WrittenCell]:
    """Bars part the cells of a row. Without any, tabs do, as in cells that are pasted from a spreadsheet."""
    bars = [at for at, token in enumerate(row) if token.value == BAR]
    if bars:
        edges = [*([-1] if bars[0] else []), *bars, *([len(row)] if bars[-1] < len(row) - 1 else [])]
        stretches = [(left + 1, right) for left, right in pairwise(edges)]
    else:
        starts = [at for at in range(1, len(row)) if has_tab_between(row[at - 1], row[at], text)]
        stretches = list(pairwise([0, *starts, len(row)]))
    return [
        WrittenCell(list(row[a:b]), span_of(row[a], row[b - 1]) if a < b else span_of(row[a - 1], row[b]))
        for a, b in stretches
    ]


def is_ruler(cells: Sequence[WrittenCell]) -> bool:
    """Whether the row is only a line under the header, such as `|---|---|`."""
    marks = [[token.value for token in cell.tokens] for cell in cells]
    return all(set(each) <= {"-", ":"} and each.count("-") >= _RULER for each in marks)


def aligned(rows: Sequence[Sequence[Token]], text: str) -> list[str]:
    """The rows with their bars one above the other, and no indentation."""
    cut = [cells_of(row, text) for row in rows]
    words = [[] if is_ruler(cells) else list(map(_spaced, cells)) for cells in cut]
    widths = [1] * max(map(len, cut), default=0)
    for row in words:
        for at, cell in enumerate(row):
            widths[at] = max(widths[at], width_of(cell) if width_of(cell) <= WIDEST else 0)
    lines = []
    for row in words:
        padded = [
            f" {cell}{' ' * (width - width_of(cell))} " for cell, width in zip(row, widths, strict=False)
        ]
        lines.append(BAR + BAR.join(padded or ["-" * (width + 2) for width in widths]) + BAR)
    return lines


def _spaced(cell: WrittenCell) -> str:
    """One space where the author has any, and around a comparison or a backslash."""
    pieces = [token.value for token in cell.tokens[:1]]
    for before, token in pairwise(cell.tokens):
        is_apart = before.end_pos != token.start_pos or {before.value, token.value} & {
            *COMPARISON_SIGNS,
            "\\",
        }
        pieces.append(f" {token}" if is_apart else token.value)
    return "".join(pieces)


def realignments(text: str, lines: Collection[int]) -> Iterator[tuple[Span, str]]:
    """Edits that align the tables with a row on one of these lines. Each keeps its header's indentation."""
    code = (token for token in tokenize(text) if token.type not in ("NEWLINE", "COMMENT"))
    by_line = (list(tokens) for _, tokens in groupby(code, lambda token: token.line))
    for is_table, group in groupby(by_line, lambda tokens: tokens[0].value == BAR):
        rows = list(group)
        if is_table and any(row[0].line in lines for row in rows):
            first = span_of(rows[0][0])
            indent = text[first.start - first.column + 1 : first.start]
            for row, line in zip(rows, aligned(rows, text), strict=True):
                span = span_of(row[0], row[-1])
                yield span._replace(start=span.start - span.column + 1), indent + line
