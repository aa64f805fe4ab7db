"""Cuts text into words, numbers and signs, and those into statements."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from lark import Token, Tree

from fuzzyshell.language import limits
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.model import Span

Syntax = Tree[Token]
Piece = Syntax | Token

# What keyboards and word processors put in place of the language's own signs.
_SIGNS = {"+/-": "±", "+/−": "±", "−": "-", "–": "-", "−=": "-=", "–=": "-=", "×": "*", "÷": "/"}
_SIGNS |= {"≤": "<=", "≥": ">=", "≠": "!="}

_BLANK = r"(?:[^\S\r\n]|[\ufeff\u200b\u200e\u200f\u2060])"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
# Python's \w lacks the vowel marks of many scripts, so take all but punctuation and sift afterwards.
_LETTER = r"[^\s\x00-/:-@\[-^`{-\xa9\xab\xb1\xbb×÷\u200b\u200e-\u22ff\ufeff]"
NUMBER = rf"(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+−]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""{_BLANK}*+(?:
      (?P<NAME>(?![0-9]){_LETTER}+|`(?:[^`\r\n]|``)++`)
    | (?P<NEWLINE>\r\n?|\n)
    | (?P<GROUPED>[1-9][0-9]{{0,2}}(?:,[0-9]{{3}}){{1,9}}(?![0-9_])(?:\.[0-9]+)?)
    | (?P<NUMBER>(?>{NUMBER})(?!{_LETTER}|\.|{_BLANK}*%))
    | (?P<PERCENT>(?>{NUMBER}){_BLANK}*%)
    | (?P<GARBLED>\.?[0-9](?:{_LETTER}|\.)*)
    | (?P<SIGN>\+/[-−]|[-−–+<>!]=|[-−–+*/^<>=(){{}},:±×÷≤≥≠])
    | (?P<STRING>"(?:[^"“”\r\n]|""|“[^"“”\r\n]*+”)*+["“”] | [“”„][^"“”\r\n]*+["“”]
                | '[^'\r\n]*+' | ‘[^‘’\r\n]*+’)
    | (?P<COMMENT>\#[^\r\n]*)
    | (?P<UNCLOSED>["“”„`][^\r\n]*)
    | (?P<STRAY>.)
    | \Z)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\u\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\}")

_TOO_LONG = f"This statement has over {limits.STATEMENT_TOKENS:,} words and signs. Split it with 'let'."
_CLOSER = {"(": ")", "{": "}"}
_CONTINUES_AFTER = {",", ":", "+", "-", "*", "/", "^", "±", "=", "+=", "-=", "<", "<=", "!=", ">=", ">"}
_BLOCKS = {"input", "output", "let", "rule", "policy", "if", "always", "require"}
_UNDER_TABLE = ("sets", "adds", "locked")
_AFTER_TERM = ("=", "is", "rises", "falls", "peaks", "follows")
BAR = "|"
JOINERS = {"and", "or", "then"}
_BEFORE_A_NAME = {*_CONTINUES_AFTER, *_BLOCKS, "is", "not", "of", "as", "for", "with", "when", "column"}


def tokenize(text: str) -> Iterator[Token]:
    """Every token, comments and line ends too. A sign's value is its plain form."""
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        if (kind := match.lastgroup) is None:
            return
        start, end = match.span(kind)
        value = match[kind]
        if kind == "SIGN":
            value = _SIGNS.get(value, value)
        elif kind == "NAME" and not (value.isascii() or value[0] == "`" or is_word(value)):
            kind = "STRAY"
        yield Token(kind, value, start, line, start - line_start + 1, None, None, end)
        if kind == "NEWLINE":
            line, line_start = line + 1, end


def is_word(text: str) -> bool:
    # Joiners are part of ordinary spelling in Persian and in Indian scripts.
    return text.replace("\u200c", "").replace("\u200d", "").isidentifier()


class TableRow(list[Token]):
    """The tokens of one row of a table."""


def statements(report: ErrorReport) -> Iterator[list[Token]]:
    """The tokens of each statement and of each row of a table, without comments and line ends."""
    tokens = _code(report)
    closes = _match_brackets(tokens)
    start, in_table = 0, False
    found: list[Token] = []
    while start < len(tokens):
        end = start + 1
        while end < len(tokens) and tokens[end].line == tokens[start].line:
            end += 1
        line = tokens[start:end]
        if line[0].value == line[-1].value == BAR or (in_table and _is_row(line, found, report.text)):
            found = TableRow(line)
        else:
            found = tokens[start : _end_of_statement(tokens, start, closes, report)]
            in_table = _starts_table(found) or (in_table and found[0].lower() in _UNDER_TABLE)
        start += len(found)
        yield found


def _end_of_statement(tokens: list[Token], start: int, closes: dict[int, int], report: ErrorReport) -> int:
    open_until, awaits_then = start, False
    for index in range(start, len(tokens)):
        token = tokens[index]
        if index > open_until and token.line != tokens[index - 1].line:
            awaits_then = awaits_then and token.lower() not in (*_BLOCKS, "example")
            if not (awaits_then or _continues(tokens, index) or _awaits_condition(tokens, start, index)):
                return index
        awaits_then = token.lower() == "if" if index == start else awaits_then and token.lower() != "then"
        open_until = max(open_until, closes.get(index, 0))
        if index - start >= limits.STATEMENT_TOKENS:
            raise report.refusal(_TOO_LONG, span_of(tokens[start]))
    return len(tokens)


def _awaits_condition(tokens: list[Token], start: int, index: int) -> bool:
    """The condition of an `assume` may stand under its label."""
    return index == start + 2 and tokens[start].lower() == "assume" and tokens[start + 1].type == "STRING"


def _starts_table(statement: list[Token]) -> bool:
    """A term may be called `table` too."""
    is_term = len(statement) > 2 and statement[1].lower() in _AFTER_TERM and statement[2].type != "STRING"
    return statement[0].lower() == "table" and not is_term


def _is_row(line: list[Token], previous: list[Token], text: str) -> bool:
    """Whether a line under a `table` has bars or tabs between cells. After a gap, it may start a block."""
    if any(token.value == BAR for token in line):
        return True
    first = line[0].lower()
    is_apart = isinstance(previous, TableRow) and span_of(line[0]).line > span_of(previous[0]).line + 1
    if first in _UNDER_TABLE or (is_apart and first in (*_BLOCKS, "example", "table", "condition", "assume")):
        return False
    return any(has_tab_between(before, token, text) for before, token in pairwise(line))


def has_tab_between(before: Token, token: Token, text: str) -> bool:
    return "\t" in text[before.end_pos : token.start_pos]


def _code(report: ErrorReport) -> list[Token]:
    tokens: list[Token] = []
    for token in tokenize(report.text):
        if token.type in ("NEWLINE", "COMMENT"):
            continue
        if len(token) > limits.TOKEN_CHARACTERS:
            message = f"This is over {limits.TOKEN_CHARACTERS:,} characters long. Shorten it."
            raise report.refusal(message, span_of(token))
        if len(tokens) >= limits.STATEMENT_TOKENS and tokens[-limits.STATEMENT_TOKENS].line == token.line:
            raise report.refusal(_TOO_LONG, span_of(token))
        tokens.append(token)
    return tokens


def _continues(tokens: list[Token], index: int) -> bool:
    last = tokens[index - 1].lower()
    if last in _CONTINUES_AFTER or tokens[index].lower() in JOINERS:
        return True
    if [token.lower() for token in tokens[index : index + 2]] == ["one", "of"]:
        return True
    return last in JOINERS and tokens[index - 2].lower() not in _BEFORE_A_NAME  # `one of WA, OR`


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    """Where each bracket closes. One that never does is left out, so it cannot swallow the file."""
    closes = {}
    opened: list[tuple[int, list[Token]]] = []
    for index, token in enumerate(tokens):
        if token.type != "SIGN":
            if opened and token.line != tokens[index - 1].line and _starts_block(tokens[index : index + 2]):
                opened.clear()
            continue
        if token.value in _CLOSER:
            opened.append((index, []))
        elif opened and token.value == ",":
            opened[-1][1].append(token)
        elif opened and token.value in _CLOSER.values():
            start, commas = opened.pop()
            closes[start] = index
            if tokens[start - 1].lower() == "choose":
                for comma in commas[-2:]:
                    comma.type = "BRANCH"
            elif tokens[start - 1].lower() == "of" and tokens[max(start - 3, 0)].lower() == "least":
                _mark_conditions(tokens[start + 1 : index + 1])
    return closes


def _mark_conditions(tokens: list[Token]) -> None:
    """Marks each comma of `at least N of (...)` before more than a single word, which no list can take."""
    depth = 0
    for at, token in enumerate(tokens):
        depth += (token.value in _CLOSER) - (token.value in _CLOSER.values())
        if token.value == "," and not depth:
            word, after = (tokens[min(at + step, len(tokens) - 1)] for step in (1, 2))
            if word.value == "(" or after.lower() not in (",", ")", "and", "or") and word.value != "-":
                token.type = "BRANCH"


def _starts_block(pair: list[Token]) -> bool:
    """Two names in a row, such as `input age`, cannot stand inside brackets."""
    first, second = pair[0].lower(), pair[-1]
    return first in _BLOCKS and second.type == "NAME" and second.lower() not in ("is", "and", "or")


def span_of(first: Piece, last: Piece | None = None) -> Span:
    """From the start of one piece to the end of another, or of the same."""
    last = first if last is None else last
    while isinstance(first, Tree):
        first = first.children[0]
    while isinstance(last, Tree):
        last = last.children[-1]
    return Span(first.start_pos, last.end_pos, first.line, first.column)  # type: ignore[arg-type]


def said(piece: Piece) -> str:
    """What a name, a quoted text or a number says, without its quotes and escapes."""
    if isinstance(piece, Tree):
        return "".join(map(said, piece.children))
    text: str = piece.value
    if piece.type == "NUMBER":
        return text.replace("_", "").replace("−", "-")
    if piece.type != "STRING" and text[0] != "`":
        return text
    inner = text[1:-1].replace(text[0] * 2, text[0])
    return _ESCAPE.sub(_unescaped, inner)


def _unescaped(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return match[0] if unicodedata.category(character) == "Cs" else character


def words_in(text: str) -> list[str]:
    return re.findall(rf"{_LETTER}+", key(text))


def key(name: str) -> str:
    """The same for all spellings of a name."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def branches(tree: Syntax, *kinds: str) -> list[Syntax]:
    """The children that are more than a token: all, or those of these kinds."""
    return [c for c in tree.children if isinstance(c, Tree) and (not kinds or c.data in kinds)]


def leaves(tree: Syntax, *kinds: str) -> list[Token]:
    """The children that are tokens: all, or those of these kinds."""
    return [c for c in tree.children if isinstance(c, Token) and (not kinds or c.type in kinds)]


def keyword(tree: Syntax, position: int = 0) -> str:
    return leaves(tree)[position].lower()
