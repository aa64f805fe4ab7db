"""Gathers statements into blocks: a variable, a rule, a table or the like, with the lines under it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lark import Token

from fuzzyshell.language import limits
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.grammar import Stuck, parse_statement
from fuzzyshell.language.syntax_errors import report_syntax_error
from fuzzyshell.language.tokens import (
    Syntax,
    TableRow,
    branches,
    keyword,
    said,
    span_of,
    statements,
    words_in,
)
from fuzzyshell.model import Span
from fuzzyshell.prose import listing

_ANY_VARIABLE = ("input", "let", "output")
_DECLARE_NOTHING = ("IF", "ALWAYS", "REQUIRE", "GIVEN", "EXPECT", "MEANS", "ASSUME")
# The blocks that each kind of line may stand in. Any other line starts a block.
_RULE_START = re.compile(r"(?im)^[ \t]*(?:(?:rule|policy)\b[^\n#]{0,200}?[ \t])?(?:if|always)\b")
_HOMES = {
    "use": ("top", "output"),
    "title": ("top",),
    "term": _ANY_VARIABLE,
    "locked": (*_ANY_VARIABLE, "rule", "table"),
    "weight": ("rule",),
    **dict.fromkeys(["counts_as", "skips_rules", "protected"], ("input", "let")),
    **dict.fromkeys(["missing_when", "column", "whole", "fixed", "never_withheld"], ("input",)),
    "shown": ("let",),
    "reason": ("input", "let", "policy"),
    "means": ("condition",),
    **dict.fromkeys(["sets", "adds_to", "row"], ("table",)),
    "outside": ("input", "output"),
    **dict.fromkeys(["higher", "band", "starts_at", "default", "give_or_take"], ("output",)),
    "points_scale": ("output",),
    **dict.fromkeys(["given", "expect"], ("example",)),
}


@dataclass
class SourceBlock:
    """The lines of one declaration, rule or example, as syntax trees."""

    kind: str  # "top" for the lines before the first block, else the keyword that starts it
    lines: list[Syntax] = field(default_factory=list)
    damaged: bool = False  # one of its lines could not be read
    may_be_policy: bool = False  # a rule after such a line

    @property
    def head(self) -> Syntax:
        return self.lines[0]

    @property
    def span(self) -> Span:
        return span_of(self.lines[0], self.lines[-1])

    def all(self, *kinds: str) -> list[Syntax]:
        """Its lines of these kinds, and such clauses on its first line."""
        clauses = branches(self.head, *kinds) if self.lines and self.head.data != "logic" else []
        return clauses + [line for line in self.lines if line.data in kinds]


@dataclass
class FileOutline:
    """A rule file's lines, grouped into blocks, before any name is looked up."""

    blocks: list[SourceBlock]
    # Words on lines that could not be read. They may have been declared there, so none is called unknown.
    doubtful: set[str]

    def of(self, *kinds: str) -> list[SourceBlock]:
        return [block for block in self.blocks if block.kind in kinds]


def read_outline(report: ErrorReport) -> FileOutline:
    if len(report.text) > limits.CHARACTERS:
        raise report.refusal(
            f"A rule base may have {limits.CHARACTERS:,} characters at most.", Span(0, 0, 0, 0)
        )
    if len(_RULE_START.findall(report.text)) > limits.RULES:  # counted before the slow work of parsing
        raise report.refusal(f"A rule base may have {limits.RULES:,} rules at most.", Span(0, 0, 0, 0))
    outline = FileOutline([SourceBlock("top")], set())
    for tokens, line in _lines(report):
        block = outline.blocks[-1]
        if isinstance(line, Stuck):
            if not (block.lines or block.damaged) and _is_data(tokens):
                message = "This looks like data, not a rule base. Give the .frules file here."
                report.error("not-rules", message, span_of(tokens[0]))
                raise report.failure()
            report_syntax_error(report, tokens, line)
        elif line.data not in _HOMES:
            _place(line, outline.blocks)
            continue
        elif block.kind in _HOMES[line.data] and not block.damaged:
            block.lines.append(line)
            continue
        elif not block.damaged:  # otherwise the broken line may have been the start of its block
            report.error("misplaced", _misplaced(line, block), span_of(line))
        block.damaged = True
        if tokens[0].type not in _DECLARE_NOTHING or any(token.lower() in _ANY_VARIABLE for token in tokens):
            outline.doubtful.update(words_in(" ".join(tokens)))
    return outline


def _lines(report: ErrorReport) -> Iterator[tuple[list[Token], Syntax | Stuck]]:
    for tokens in statements(report):
        line = Syntax("row", list(tokens)) if isinstance(tokens, TableRow) else parse_statement(tokens)
        parts = branches(line) if not isinstance(line, Stuck) and line.data == "options" else [line]
        yield from ((tokens, part) for part in parts)


def _is_data(first_line: list[Token]) -> bool:
    """JSON, or the header of a table."""
    start = [token.value for token in first_line[:4]]
    return start[0] in ("{", "[") or start[1::2] in ([",", ","], [";", ";"])


def _place(line: Syntax, blocks: list[SourceBlock]) -> None:
    last = blocks[-1]
    if line.data != "logic":
        blocks.append(SourceBlock(keyword(line), [line]))
    elif last.kind in ("rule", "policy") and not last.all("logic"):
        last.lines.append(line)
    else:
        blocks.append(SourceBlock("rule", [line], may_be_policy=last.damaged))


def _misplaced(line: Syntax, block: SourceBlock) -> str:
    first = said(line.children[0])
    if line.data == "title":
        return "The 'rulebase' line comes first in the file. Move it to the top."
    if line.data == "row":
        return (
            "A row belongs in a table. Above it, write a line like 'table prices', and one like 'sets fee'."
        )
    if line.data == "use":
        return "A 'use' line stands at the top of the file, or under an output. Move it there."
    if line.data == "term" and first.lower() == "weight" and block.kind == "rule":
        return "Write a weight without '=', as in 'weight 0.5'."
    if line.data == "term" and block.kind == "rule" and branches(line, "level"):
        return "To add a conclusion, end the line above with a comma. A level belongs under its output."
    what = f"The term '{first}'" if line.data == "term" else f"'{first.lower()}'"
    homes = listing(map(article, _HOMES[line.data]))
    where = "before the first block" if block.kind == "top" else f"under {article(block.kind)}"
    return f"{what} belongs under {homes}, but it stands {where}. Move it or remove it."


def article(kind: str) -> str:
    usual = f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
    return {"let": "a 'let'", "require": "a 'require' line", "assume": "an 'assume' line"}.get(kind, usual)
