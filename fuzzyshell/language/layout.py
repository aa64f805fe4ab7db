"""The standard layout of a rule base: indentation, blank lines, and the place of each comment."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from lark import Token

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.language.blocks import SourceBlock, read_outline
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.reader import parse
from fuzzyshell.language.rows import aligned
from fuzzyshell.language.tokens import leaves, span_of, tokenize
from fuzzyshell.language.wrapping import INDENT, LayoutToken, break_rule, items_of, lines_of

_COMMENT_COLUMN = 43
_ALIGNED = 24  # a longer name of a term does not push the others aside


def format_text(text: str, name: str = "<text>") -> str:
    """The text in the standard layout. Its comments, its spelling of numbers and its line ends are kept."""
    model = parse(text, name)
    line_end = next((match[0] for match in re.finditer(r"\r\n?|\n", text)), "\n")
    byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
    result = byte_order_mark + lay_out(text).replace("\n", line_end)
    if parse(result, name) != model:
        raise FuzzyshellError(f"Formatting {name} would change its meaning, so it is left as it is.")
    return result


@dataclass
class _Line:
    code: str = ""
    comment: str = ""


class _Comments:
    """The comments and blank lines of a text, by the token that they stand above or after."""

    def __init__(self, text: str, kept: set[int | None]) -> None:
        # None is a blank line, and the end.
        self.above: dict[int | None, list[Token | None]] = defaultdict(list)
        self.after: dict[int | None, str] = {}
        pending: list[Token | None] = []
        last, line = None, 0
        for token in tokenize(text):
            if token.type != "COMMENT" and token.start_pos not in kept:
                continue
            here = span_of(token).line
            if 0 < line < here - 1:
                pending.append(None)
            if token.type != "COMMENT":
                if pending:
                    self.above[token.start_pos], pending = pending, []
                last = token.start_pos
            elif here == line:
                self.after[last] = token.rstrip()
            else:
                pending.append(token)
            line = here
        self.above[None] = pending

    def take_tail(self, position: int | None) -> list[Token | None]:
        """The indented comments that close the block before this token."""
        notes = self.above[position]
        count = next((i for i, note in enumerate(notes) if note is None or note.column == 1), len(notes))
        self.above[position] = notes[count:]
        return notes[:count]


def lay_out(text: str) -> str:
    report = ErrorReport(text, "<text>")
    blocks = [block for block in read_outline(report).blocks if block.lines]
    if report.errors:
        raise report.failure()
    paragraphs = [_statements(block, text) for block in blocks]
    kept = {item.token.start_pos for block in paragraphs for items in block for item in items}
    comments = _Comments(text, kept)
    lines: list[_Line] = []
    compact = None  # the kind of the block before, if it took one line
    for block, statements in zip(blocks, paragraphs, strict=True):
        position = statements[0][0].token.start_pos
        lines += _notes(comments.take_tail(position), INDENT) if lines else []
        body = list(_block(block, statements, comments))
        kind = block.kind if sum(bool(line.code) for line in body) == 1 else None
        if lines and body[0] != _Line() and (kind is None or kind != compact):
            lines.append(_Line())
        lines += body
        compact = kind
    lines += _notes(comments.take_tail(None), INDENT) + _notes(comments.above[None], 0)
    return "".join(f"{line}\n" for line in _with_comments(lines))


def _statements(block: SourceBlock, text: str) -> list[list[LayoutToken]]:
    if block.kind in ("rule", "policy"):
        return [items_of(block.lines)]
    rows = [leaves(line) for line in block.all("row")]
    drawn = (LayoutToken(row[0], line, 0, None) for row, line in zip(rows, aligned(rows, text), strict=True))
    statements = [[next(drawn)] if line.data == "row" else items_of([line]) for line in block.lines]
    terms = [items for items, line in zip(statements, block.lines, strict=True) if line.data == "term"]
    terms = [items for items in terms if items[0].text not in "+-" and len(items[0].text) <= _ALIGNED]
    width = max((len(items[0].text) for items in terms), default=0)
    for name, following, *_ in terms:
        following.text = " " * (width - len(name.text)) + following.text
    return statements


def _block(block: SourceBlock, statements: list[list[LayoutToken]], comments: _Comments) -> Iterator[_Line]:
    for index, items in enumerate(statements):
        for before, item in pairwise(items):
            position = item.token.start_pos
            if position in comments.above:
                comments.above[position] = list(filter(None, comments.above[position]))
            item.breaks |= bool(comments.above.get(position)) or before.token.start_pos in comments.after
        if block.kind in ("rule", "policy"):
            break_rule(items, block.lines)
        base = INDENT if index and block.kind != "top" else 0
        for line in lines_of(items, base):
            indent = base + line[0].indent
            yield from _notes(comments.above.get(line[0].token.start_pos, []), indent)
            code = " " * indent + "".join(item.text for item in line).lstrip()
            yield _Line(code, comments.after.get(line[-1].token.start_pos, ""))


def _notes(notes: list[Token | None], indent: int) -> list[_Line]:
    return [_Line("", " " * indent + note.rstrip()) if note else _Line() for note in notes]


def _with_comments(lines: list[_Line]) -> Iterator[str]:
    """Comments at the ends of neighbouring lines start in one column."""
    for trailing, group in groupby(lines, key=lambda line: bool(line.code and line.comment)):
        run = list(group)
        column = max(_COMMENT_COLUMN, *(len(line.code) + 2 for line in run)) if trailing else 0
        yield from (line.code.ljust(column) + line.comment for line in run)
