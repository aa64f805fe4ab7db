"""The names in a file that has errors, so that messages can be written with the author's own words.

They are gathered from tokens and not from syntax trees, so a line that cannot be parsed still counts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile

from lark import Token

from fuzzyshell.language.diagnostics import ErrorReport, RuleBaseError
from fuzzyshell.language.spelling import category, identifier, quote
from fuzzyshell.language.tokens import key, said, statements
from fuzzyshell.model import YES_NO

VARIABLES = ("input", "output", "let")
BLOCKS = (*VARIABLES, "rule", "policy", "if", "always", "require", "example", "table", "condition", "assume")
_AFTER_A_NAME = ("from", "one", "yes", "probability", "date", "whole", "between", "is", "as")
_SETTINGS = {"optional", "missing", "outside", "column", "protected", "locked", "higher", "default", "use"}
_SETTINGS |= {"whole", "fixed", "shown", "reason", "points", "never"}


def squashed(name: str) -> str:
    """The same for `years in job`, `years-in-job` and `YearsInJob`."""
    return re.sub(r"[\s_-]+", "", key(name))


def spelling_of(word: str, among: Iterable[str]) -> str | None:
    return next((each for each in among if squashed(each) == squashed(word)), None)


@dataclass
class Declaration:
    """What the lines of a file say about one variable."""

    name: str
    kind: str
    label: str | None = None
    unit: str | None = None
    categories: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    bands: list[str] = field(default_factory=list)
    is_date: bool = False
    verb: str | None = None  # "=" or "+=", if its rules conclude numbers

    @property
    def words(self) -> list[str]:
        return [*self.terms, *self.categories]

    @property
    def is_yes_no(self) -> bool:
        return self.categories == list(YES_NO)

    @property
    def takes_points(self) -> bool:
        """Whether it is a scorecard, or nothing says that it is not."""
        return self.verb == "+=" or not (self.verb or self.words)

    @property
    def test(self) -> str:
        """A condition on it."""
        name = identifier(self.name)
        if self.is_date:
            return f'{name} > "2024-03-31"'
        return f"{name} is {category(self.words[0])}" if self.words else f"{name} > 0"

    @property
    def conclusion(self) -> str:
        """A conclusion of the kind that its rules have."""
        if self.words and not self.verb:
            return self.test
        return f"{identifier(self.name)} {'+=' if self.takes_points else '='} 1"


class Vocabulary:
    """A file's statements, and the variables that they declare."""

    def __init__(self, text: str) -> None:
        self.statements: list[list[Token]] = []
        with suppress(RuleBaseError):  # a file past a limit is known up to there
            self.statements.extend(statements(ErrorReport(text, "")))
        self.entries: dict[str, Declaration] = {}
        # For the start of each statement: the keyword of its block, and the block's variable.
        self.places: dict[int | None, tuple[str, Declaration | None]] = {}
        block, owner = "top", None
        for tokens in self.statements:
            first = tokens[0].lower()
            if first in BLOCKS and not (first == "if" and block == "policy"):
                block, owner = first, self._declared(tokens) if first in VARIABLES else None
            elif owner:
                _describe(owner, tokens)
            self.places[tokens[0].start_pos] = block, owner
            if block == "policy" and any(token.lower() == "then" for token in tokens):
                block = "rule"
        for tokens in self.statements:
            if self.places[tokens[0].start_pos][0] != "policy":
                self._note_verb(tokens)

    @cached_property
    def called(self) -> dict[str, Declaration]:
        """The variables by their squashed names and labels. A name goes before another's label."""
        labelled = {squashed(entry.label): entry for entry in self.entries.values() if entry.label}
        return labelled | {squashed(entry.name): entry for entry in self.entries.values()}

    def get(self, name: str) -> Declaration | None:
        return self.entries.get(key(name))

    def of(self, *kinds: str) -> list[Declaration]:
        return [entry for entry in self.entries.values() if entry.kind in kinds]

    def _declared(self, tokens: list[Token]) -> Declaration | None:
        rest = takewhile(
            lambda token: token.type == "NAME" and token.lower() not in _AFTER_A_NAME, tokens[2:]
        )
        words = [said(token) for token in (*tokens[1:2], *rest) if token.type == "NAME"]
        if not words:
            return None
        if len(words) > 1 and words[-1].lower() == "in":  # it starts the unit
            words.pop()
        entry = Declaration("_".join(words), tokens[0].lower())
        for before, token in pairwise(tokens):
            if before.lower() == "in" and token.type == "STRING":
                entry.unit = said(token)
            elif before is tokens[len(words)] and token.type == "STRING":
                entry.label = said(token)
            elif before.lower() == "yes" and token.lower() == "or":
                entry.categories = list(YES_NO)
            elif token.lower() == "date" and entry.kind == "input" and before is not tokens[0]:
                entry.is_date = True
            elif token.lower() == "probability":
                entry.verb = "+="
            elif entry.kind != "let" and before.lower() in ("of", ",") and token.type != "SIGN":
                entry.categories.append(said(token))
        return self.entries.setdefault(key(entry.name), entry)

    def _note_verb(self, tokens: list[Token]) -> None:
        for before, name, verb in zip(tokens, tokens[1:], tokens[2:], strict=False):
            entry = self.get(said(name)) if before.lower() in ("then", "always") else None
            if entry and entry.verb is None and verb.value in ("+=", "-=", "="):
                if verb.value != "=":
                    entry.verb = "+="
                elif not entry.words:
                    entry.verb = "="

    def examples(self, tokens: list[Token]) -> dict[str, str]:
        """A correct line for each keyword that is followed by names, with those of this statement or file."""
        named = [entry for token in tokens if token.type == "NAME" and (entry := self.get(said(token)))]
        outputs = [entry for entry in (*named, *reversed(self.of("output"))) if entry.kind == "output"]
        tested = [entry for entry in (*named, *self.of("input", "let")) if entry.kind != "output"]
        output = next(iter(outputs), Declaration("approval", "output"))
        variable = next(iter(tested), Declaration("income", "input"))
        number = next((entry for entry in tested if not (entry.categories or entry.is_date)), variable)
        given = next((entry for entry in tested if entry.kind == "input"), variable)
        name, bands = identifier(output.name), output.bands or output.categories
        test, conclusion = variable.test, output.conclusion
        if self.places.get(tokens[0].start_pos, ("",))[0] == "policy":
            test = (
                variable.test
                if variable.categories and not variable.terms
                else f"{identifier(number.name)} > 0"
            )
            conclusion = f"{name} is at best {quote(bands[0] if bands else 'Refer')}"
        return {
            "if": f"if {test} then {conclusion}",
            "then": f"then {conclusion}",
            "always": f"always {conclusion}",
            "require": f"require {name} rises with {identifier(number.name)}",
            "given": f"given {identifier(given.name)} = {category(next(iter(given.categories), '1'))}",
            "expect": f"expect {name} is {quote(bands[0])}" if bands else f"expect {name} > 0.5",
        }


def _describe(entry: Declaration, tokens: list[Token]) -> None:
    """Adds what a line under a variable says."""
    first = tokens[0].lower()
    if first == "starts":
        entry.verb = "+="
    elif first in ("band", "term") and len(tokens) > 1:
        (entry.bands if first == "band" else entry.terms).append(said(tokens[1]))
    elif first not in _SETTINGS and tokens[0].type in ("NAME", "STRING"):
        entry.terms.append(said(tokens[0]))


@lru_cache(1)
def vocabulary_of(text: str) -> Vocabulary:
    """It is kept for the latest text, because each of a file's errors needs it."""
    return Vocabulary(text)
