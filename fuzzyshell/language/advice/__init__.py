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
from fuzzyshell.language.advice.drafts import Draft
from fuzzyshell.language.advice.formulas import FORMULAS
from fuzzyshell.language.advice.rules import CONCLUSIONS, FRAMES
from fuzzyshell.language.advice.shapes import SHAPES
from fuzzyshell.language.advice.signs import NAMES, SIGNS
from fuzzyshell.language.diagnostics import Diagnostic, Fix, RuleBaseError
from fuzzyshell.language.tokens import span_of, tokenize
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


class Advice(NamedTuple):
    """A rewritten statement, and the errors that it had."""

    tokens: list[Token]
    errors: list[Diagnostic]
    fix: Fix
    lessons: list[str]

    @property
    def diagnostic(self) -> Diagnostic:
        lines = listed(f"'{line.strip()}'" for line in self.fix.text.splitlines())
        advice = f"Change it to {'these lines: ' if len(self.fix.text.splitlines()) > 1 else ''}{lines}."
        message = " ".join([*list(dict.fromkeys(self.lessons))[:MOST_LESSONS], advice])
        return replace(self.errors[0], message=message, span=self._changed(), fix=self.fix)

    def _changed(self) -> Span:
        """From the first token that the fix changes to the last."""
        old, new = self.tokens, [token for token in tokenize(self.fix.text) if token.type != "NEWLINE"]
        start = min(_alike(old, new), len(old) - 1)
        end = len(old) - _alike(old[::-1], new[::-1])
        return span_of(old[start], old[max(start, end - 1)])


def _alike(these: list[Token], those: list[Token]) -> int:
    """How many tokens at the start of both are the same."""
    return len(list(takewhile(lambda pair: pair[0].value == pair[1].value, zip(these, those, strict=False))))


def advised(error: RuleBaseError, read: Callable[[str], object]) -> RuleBaseError:
    """The error, with advice in place of the messages that have some. `read` raises a text's errors."""
    if foreign := _FOREIGN_FILE.match(error.text):
        message = "This is a model of another tool. Convert it with 'fuzzyshell import FILE -o NEW.frules'."
        start, end = foreign.span("mark")
        line = error.text.count("\n", 0, start) + 1
        span = Span(start, end, line, start - error.text.rfind("\n", 0, start))
        return RuleBaseError([Diagnostic("not-rules", message, span)], error.text, error.name)
    if any(each.code in ("limit", "not-rules") for each in error.diagnostics):
        return error
    drafted = list(_drafted(error.diagnostics, vocabulary_of(error.text)))
    if not drafted:
        return error
    text, places = _mended(error.text, [each.fix for each in drafted])
    try:
        read(text)
        remaining = []
    except RuleBaseError as again:
        remaining = again.diagnostics

    def mark(each: Diagnostic, source: str) -> tuple[str, str]:
        """What tells an error again in the other text."""
        return each.code, source[each.span.start : each.span.end]

    # An error that is gone from a line without a slip only followed from one.
    standing = {mark(each, text) for each in remaining}
    is_cut_short = any(not each.span.line for each in remaining)
    advisable = {each for advice in drafted for each in advice.errors}
    found = [
        each
        for each in error.diagnostics
        if each not in advisable
        and (is_cut_short or not each.span.line or mark(each, error.text) in standing)
    ]
    for advice, place in zip(drafted, places, strict=True):
        left = {mark(each, text) for each in remaining if each.span.line and each.span.start in place}
        works = all(code in _SEPARATE for code, _ in left)
        mended = [each for each in advice.errors if works and mark(each, error.text) not in left]
        found += [each for each in advice.errors if each not in mended]
        if mended:
            found.append(advice._replace(errors=mended).diagnostic)
    found.sort(key=lambda each: (each.severity == "note", each.span))
    return RuleBaseError(found, error.text, error.name)


def _drafted(errors: list[Diagnostic], vocabulary: Vocabulary) -> Iterator[Advice]:
    errors = sorted((each for each in errors if each.span.line), key=lambda each: each.span)
    starts = [each.span.start for each in errors]
    for tokens in _with_branches(vocabulary.statements):
        span = span_of(tokens[0], tokens[-1])
        own = errors[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
        if own and sum(map(len, tokens)) <= LONGEST:
            draft = Draft(tokens, vocabulary)
            draft.mend(SLIPS)
            if draft.lessons and draft.text:
                yield Advice(tokens, own, Fix(span, draft.shown(draft.text)), draft.lessons)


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


def _mended(text: str, fixes: list[Fix]) -> tuple[str, list[range]]:
    """The text with the fixes in it, and the place of each."""
    mended, places, end = "", [], 0
    for span, new in fixes:
        mended += text[end : span.start]
        places.append(range(len(mended), len(mended) + len(new) + 1))
        mended, end = mended + new, span.end
    return mended + text[end:], places
