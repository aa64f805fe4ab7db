"""Advice for habits from other languages: the statement as it would work, in the author's own words.

A statement with an error is rewritten by the slips that it matches. The file is then read again with the new
statements, and a rewriting is offered only if that finds no fault in it. Otherwise the first message stands.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from lark import Token

from fuzzyshell.language.advice.conditions import CONDITIONS
from fuzzyshell.language.advice.declarations import DECLARATIONS
from fuzzyshell.language.advice.drafts import Attempt
from fuzzyshell.language.advice.formulas import FORMULAS
from fuzzyshell.language.advice.hints import hint_for
from fuzzyshell.language.advice.rules import CONCLUSIONS, FRAMES
from fuzzyshell.language.advice.shapes import SHAPES
from fuzzyshell.language.advice.signs import NAMES, SIGNS
from fuzzyshell.language.diagnostics import Diagnostic, Fix, RuleBaseError
from fuzzyshell.language.tokens import TableRow, span_of, tokenize
from fuzzyshell.language.vocabulary import Vocabulary, vocabulary_of
from fuzzyshell.model import Span
from fuzzyshell.prose import listed

SLIPS = [*SIGNS, *SHAPES, *DECLARATIONS, *NAMES, *FORMULAS, *FRAMES, *CONCLUSIONS, *CONDITIONS]
LONGEST = 600  # characters in a statement. A longer one would not be read in a message.
MOST_LESSONS = 3
# A misspelt name is a fault of its own, which does not make a rewriting wrong.
_SEPARATE = ("unknown-name", "unknown-term", "unknown-category", "unknown-band")
# The first words of FCL, of a MATLAB .fis file and of FuzzyLite's language, after any comments.
_FOREIGN_FILE = re.compile(r"(?i)(?:\s|(?://|[%#/(*]).*+)*+(?P<mark>function_block\b|\[system\]|engine:)")
_BRANCHES = ("else", "elif", "elseif", "otherwise", "end", "endif")

Mark = tuple[str, str]  # an error's code and its text, by which it is known again when the file has changed


class Statement(NamedTuple):
    """A statement that has errors, and its draft, in which any slips are mended."""

    tokens: list[Token]
    errors: list[Diagnostic]
    draft: Attempt

    @property
    def fix(self) -> Fix:
        return Fix(span_of(self.tokens[0], self.tokens[-1]), self.draft.shown(self.draft.text))


def advised(error: RuleBaseError, read: Callable[[str], object]) -> RuleBaseError:
    """The error, with advice in place of the messages that have some. `read` raises a text's errors."""
    if foreign := _FOREIGN_FILE.match(error.text):
        return RuleBaseError([_sent_to_import(foreign)], error.text, error.name)
    if any(each.code in ("limit", "not-rules") for each in error.diagnostics):
        return error
    faulty = list(_faulty(error.diagnostics, vocabulary_of(error.text)))
    rewritten = [each for each in faulty if each.draft.lessons]
    text, places = _mended(error.text, [each.fix for each in rewritten])
    remaining = _errors_of(text, read) if rewritten else error.diagnostics

    # An error that is gone from a line without a slip only followed from one.
    standing = {_mark(each, text) for each in remaining}
    is_cut_short = any(not each.span.line for each in remaining)
    found = [each for each in error.diagnostics if not each.span.line]
    own = {each for statement in faulty for each in statement.errors}
    for each in error.diagnostics:
        if each.span.line and each not in own and (is_cut_short or _mark(each, error.text) in standing):
            found.append(each)
    for statement in faulty:
        if place := places.get(statement.fix.span):
            left = {
                _mark(each, text): each for each in remaining if each.span.line and each.span.start in place
            }
            found += _with_fix(statement, left, error.text) or _with_hint(statement)
        elif is_cut_short or any(_mark(each, error.text) in standing for each in statement.errors):
            found += _with_hint(statement)
    found.sort(key=lambda each: (each.severity == "note", each.span))
    return RuleBaseError(found, error.text, error.name)


def _errors_of(text: str, read: Callable[[str], object]) -> list[Diagnostic]:
    try:
        read(text)
    except RuleBaseError as error:
        return error.diagnostics
    return []


def _mark(error: Diagnostic, text: str) -> Mark:
    return error.code, text[error.span.start : error.span.end]


def _with_fix(statement: Statement, left: dict[Mark, Diagnostic], text: str) -> list[Diagnostic]:
    """The statement's errors, with its rewriting in place of those that it mends; none if it fails.

    `left` has the errors of the rewritten statement.
    """
    before = {_mark(each, text): each for each in statement.errors}
    mended = [each for mark, each in before.items() if mark not in left]
    if not mended or any(code not in _SEPARATE for code, _ in left):
        return []
    fix = statement.fix
    lines = [f"'{line.strip()}'" for line in fix.text.splitlines()]
    sentences = list(dict.fromkeys(statement.draft.lessons))[:MOST_LESSONS]
    sentences.append(f"Change it to {'these lines: ' if lines[1:] else ''}{listed(lines)}.")
    sentences += [
        f"Then one more thing is wrong: {each.message}" for mark, each in left.items() if mark not in before
    ]
    advice = replace(
        mended[0], message=" ".join(sentences), span=_changed(statement.tokens, fix.text), fix=fix
    )
    return [advice, *(each for mark, each in before.items() if mark in left)]


def _with_hint(statement: Statement) -> list[Diagnostic]:
    """The statement's errors, or one hint in their place."""
    hint = hint_for(statement.draft, statement.draft.vocabulary.examples(statement.tokens))
    return [replace(statement.errors[0], message=hint)] if hint else statement.errors


def _changed(old: list[Token], text: str) -> Span:
    """From the first token that the new text changes to the last."""
    new = [token for token in tokenize(text) if token.type != "NEWLINE"]
    start = min(_alike(old, new), len(old) - 1)
    end = len(old) - _alike(old[::-1], new[::-1])
    return span_of(old[start], old[max(start, end - 1)])


def _alike(these: list[Token], those: list[Token]) -> int:
    """How many tokens at the start of both are the same."""
    pairs = zip(these, those, strict=False)
    return len(list(takewhile(lambda pair: pair[0].value == pair[1].value, pairs)))


def _sent_to_import(foreign: re.Match[str]) -> Diagnostic:
    text, (start, end) = foreign.string, foreign.span("mark")
    message = "This is a model of another tool. Convert it with 'fuzzyshell import FILE -o NEW.frules'."
    span = Span(start, end, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
    return Diagnostic("not-rules", message, span)


def _faulty(errors: list[Diagnostic], vocabulary: Vocabulary) -> Iterator[Statement]:
    errors = sorted((each for each in errors if each.span.line), key=lambda each: each.span)
    starts = [each.span.start for each in errors]
    for tokens in _with_branches([each for each in vocabulary.statements if not isinstance(each, TableRow)]):
        span = span_of(tokens[0], tokens[-1])
        own = errors[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
        if own and sum(map(len, tokens)) <= LONGEST:
            draft = Attempt(tokens, vocabulary)
            draft.mend(SLIPS)
            yield Statement(tokens, own, draft)


def _with_branches(statements: list[list[Token]]) -> list[list[Token]]:
    """The statements, each together with the lines of its `else` or its `case`."""
    whole: list[list[Token]] = []
    for tokens in statements:
        last, first = whole[-1] if whole else [], tokens[0].lower()
        opened = {token.lower() for token in last[:LONGEST]}
        is_branch = (first in _BRANCHES and opened & {"if", "case"}) or (first == "when" and "case" in opened)
        if is_branch or (last and last[-1].lower() == "else"):
            last.extend(tokens)
        else:
            whole.append(list(tokens))
    return whole


def _mended(text: str, fixes: list[Fix]) -> tuple[str, dict[Span, range]]:
    """The text with the fixes in it, and the place of each."""
    mended, places, end = "", {}, 0
    for span, new in fixes:
        mended += text[end : span.start]
        places[span] = range(len(mended), len(mended) + len(new) + 1)
        mended, end = mended + new, span.end
    return mended + text[end:], places
