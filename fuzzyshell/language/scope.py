"""The declared names of a file, and the look-ups that turn any spelling into the declared one."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fuzzyshell.errors import did_you_mean
from fuzzyshell.language import limits
from fuzzyshell.language.blocks import FileOutline, SourceBlock, article
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.tokens import NUMBER, Piece, Syntax, branches, key, leaves, said, span_of, words_in
from fuzzyshell.model import YES_NO, Choose, Degree, Number
from fuzzyshell.prose import quoted

NUMERAL = re.compile(rf"[-+]?{NUMBER}".replace("−", ""))
_YES_NO_SPELLINGS = {"no": ("n", "false", "f", "0"), "yes": ("y", "true", "t", "1")}


def word_key(word: str) -> str | float:
    """Terms, categories and bands ignore case and surrounding spaces, and 3 is 3.0."""
    word = " ".join(word.split()).replace("’", "'")
    return float(word) if NUMERAL.fullmatch(word) else key(word)


class NameTable:
    """Names of one kind as they were declared, to be looked up by any spelling."""

    def __init__(self) -> None:
        self.places: dict[str, Piece] = {}
        self.spelling: dict[str | float, str] = {}

    def get(self, word: str) -> str | None:
        return word if word in self.places else self.spelling.get(word_key(word))

    def declare(self, piece: Piece, what: str, report: ErrorReport) -> bool:
        word = said(piece)
        if not word.strip():
            report.error("empty-name", f"The name of {article(what)} cannot be empty.", span_of(piece))
        elif (earlier := self.get(word)) is not None:
            line = span_of(self.places[earlier]).line
            message = f"There is already {article(what)} '{earlier}', on line {line}. Rename or remove one."
            report.error("duplicate", message, span_of(piece))
        else:
            self.places[word], self.spelling[word_key(word)] = piece, word
            return True
        return False


@dataclass
class Declared:
    """What is known of a variable before any formula is read."""

    name: str
    block: SourceBlock
    categories: NameTable = field(default_factory=NameTable)
    terms: NameTable = field(default_factory=NameTable)
    bands: NameTable = field(default_factory=NameTable)
    term_lines: dict[str, Syntax] = field(default_factory=dict)
    levels: set[str] = field(default_factory=set)

    @property
    def kind(self) -> str:
        return self.block.kind


class FileScope:
    """The symbol table of a rule file: its variables, with look-ups that report unknown names."""

    def __init__(self, outline: FileOutline, report: ErrorReport) -> None:
        self.report, self.doubtful = report, outline.doubtful
        self.names = NameTable()
        self.variables: dict[str, Declared] = {}
        self.nested: list[Degree | Choose] = []  # to be checked once all terms are built
        self.conditions: dict[str, SourceBlock] = {}
        self.condition_names = NameTable()
        self.expanding: list[str] = []  # the named conditions that are being read, one inside another
        self.has_dates = False
        self.cells = self.expanded = 0  # so far, towards their limits
        for block in outline.of("input", "let", "output"):
            name = block.head.children[1]
            if len(self.variables) == limits.VARIABLES:
                raise report.refusal(
                    f"A rule base may have {limits.VARIABLES:,} variables at most.", span_of(name)
                )
            if self.names.declare(name, "variable", report):
                self.variables[said(name)] = self._declare(said(name), block)
            else:
                self.doubtful.update(words_in(" ".join(said(line.children[0]) for line in block.all("term"))))
        for block in outline.of("condition"):
            name = block.head.children[1]
            if taken := self.names.get(said(name)):
                self.error("duplicate", f"There is already a variable '{taken}'. Rename one.", name)
            elif self.condition_names.declare(name, "condition", report):
                self.conditions[said(name)] = block

    def _declare(self, name: str, block: SourceBlock) -> Declared:
        variable = Declared(name, block)
        for clause in block.all("categories", "yes_no")[:1]:
            for category in branches(clause):
                variable.categories.declare(category, "category", self.report)
            for answer in YES_NO if clause.data == "yes_no" else ():
                variable.categories.places[answer] = clause
                spellings = (answer, *_YES_NO_SPELLINGS[answer])
                variable.categories.spelling |= dict.fromkeys(map(word_key, spellings), answer)
        if block.kind == "output" and variable.categories.places:
            variable.bands = variable.categories
            for line in block.all("term", "band", "starts_at", "outside"):
                message = f"{name} is one of its categories, so it has no terms, bands, start or range."
                self.error("wrong-kind", f"{message} Remove this line.", line)
            return variable
        for line in block.all("term"):
            word = line.children[0]
            if len(variable.term_lines) == limits.TERMS:
                raise self.report.refusal(
                    f"A variable may have {limits.TERMS:,} terms at most.", span_of(word)
                )
            if variable.categories.get(said(word)) is not None:
                message = f"'{said(word)}' is a category of {name}, and so already a term. Rename this one."
                self.error("duplicate", message, word)
            elif variable.terms.declare(word, "term", self.report):
                variable.term_lines[said(word)] = line
                if branches(line, "level"):
                    variable.levels.add(said(word))
        for line in block.all("band"):
            variable.bands.declare(line.children[1], "band", self.report)
        return variable

    def error(self, code: str, message: str, piece: Piece) -> None:
        self.report.error(code, message, span_of(piece))

    def is_doubtful(self, piece: Piece) -> bool:
        """Whether a broken line may have declared this word. If so, an error is counted but not shown."""
        doubtful = bool(self.doubtful) and self.doubtful.issuperset(words_in(said(piece)))
        if doubtful:
            self.report.errors += 1
        return doubtful

    def variable(self, piece: Piece, kinds: Sequence[str] = (), role: str = "") -> Declared | None:
        """The variable of that name. `role` says why it must be of one of these kinds."""
        word = said(piece)
        if (name := self.names.get(word)) is None:
            if named := self.condition_names.get(word):
                uses = f"Write 'if {named}' or 'if not {named}', and in a formula 'degree({named})'."
                self.error(
                    "wrong-kind", f"'{named}' is a condition, but a variable is needed here. {uses}", piece
                )
            elif not self.is_doubtful(piece):
                fitting = [v.name for v in self.variables.values() if not kinds or v.kind in kinds]
                what = kinds[0] if len(kinds) == 1 else "variable"
                fix = did_you_mean(word, fitting) or f" Declare it with {quoted(kinds or ['input', 'let'])}."
                self.error("unknown-name", f"There is no {what} named '{word}'.{fix}", piece)
            return None
        variable = self.variables[name]
        if kinds and variable.kind not in kinds:
            self.error("wrong-kind", f"'{name}' is {article(variable.kind)}. {role}", piece)
            return None
        return variable

    def member(self, piece: Piece, variable: Declared, what: str, *among: NameTable) -> str:
        """The declared spelling of a term, category or band."""
        word = said(piece)
        for words in among:
            if (found := words.get(word)) is not None:
                return found
        if not self.is_doubtful(piece):
            choices = [choice for words in among for choice in words.places]
            first = f" It has none yet: add one under its '{variable.kind}' line."
            fix = suggestion(word, choices) if choices else first
            self.error(f"unknown-{what}", f"{variable.name} has no {what} '{word}'.{fix}", piece)
        return word

    def number(self, piece: Piece) -> Number:
        value = float(said(piece))
        if math.isinf(value):
            self.error("number", "This number is too large. The largest is about 1e308.", piece)
        return Number(value + 0.0 if math.isfinite(value) else 1.0, span=span_of(piece))

    def numbers(self, tree: Syntax) -> list[Number]:
        return [self.number(number) for number in branches(tree, "number")]

    def single(self, found: list[Syntax], what: str) -> Syntax | None:
        """The one line or clause of its kind, if there is any."""
        for extra in found[1:]:
            message = f"{what} is already given on line {span_of(found[0]).line}. Keep only one."
            self.error("duplicate", message, extra)
        return found[0] if found else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    return did_you_mean(word, choices) or f" Write {quoted(choices)}."


def label_of(head: Syntax) -> str | None:
    return next(map(said, leaves(head, "STRING")), None)


def is_bare(word: Syntax, *keywords: str) -> bool:
    """Whether the word is one of these, without quotes or backticks."""
    return leaves(word)[0].lower() in keywords


def value_of(word: Syntax, scope: FileScope) -> float | str:
    return scope.number(word).value if leaves(word, "NUMBER") else said(word)
