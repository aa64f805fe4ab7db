"""A statement that is being rewritten, and the patterns in which slips are described."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from lark import Token

from fuzzyshell.language.tokens import said, tokenize
from fuzzyshell.language.vocabulary import Declaration, Vocabulary

# In a draft, each quoted text and each unusual name is one private character, so no pattern looks inside it.
_TEXTS, _NAMES, _END = 0xE000, 0xE800, 0xF000
TEXT = f"[{chr(_TEXTS)}-{chr(_NAMES - 1)}]"
_HIDDEN = f"[{chr(_TEXTS)}-{chr(_END)}]"
_DEPTH = 8  # of the brackets that a pattern can step over
MOST_STEPS = 30  # slips mended in one statement

ANY_NAME = rf"(?<![\w.])(?:[a-z_]\w*+|[{chr(_NAMES)}-{chr(_END)}])"
NAME = rf"(?!(?:if|then|else|and|or|not|is)\b){ANY_NAME}"
NUMBER = r"(?<![\w.])-?(?:\d[\d_]*+(?:\.\d++)?+|\.\d++)(?:e[-+]?\d++)?+(?!\w)"
WORD = rf"(?:{NAME}|{TEXT}|{NUMBER})"
BRACKET = r"\((?:[^()]++|" * _DEPTH + r"(?!)" + r")*+\)" * _DEPTH
_ATOM = rf"(?:{NUMBER}|-?{NAME}(?:{BRACKET})?+|-?{BRACKET}|{TEXT})"
FORMULA = rf"{_ATOM}(?: ?[-+*/^] ?{_ATOM})*+"
COMPARES = r"(?:<=|>=|!=|<|>|=)"
ENDS_A_TEST = r"(?= (?:and|or|then)\b| ?[),]|$)"

Match = re.Match[str]


def until(stop: str) -> str:
    """A pattern for some text with balanced brackets, up to where `stop` stands outside them."""
    return rf"(?:(?!{stop})[^()]|{BRACKET})++"


class Attempt:
    """A statement as one line of text, with single spaces, and what is known of its place in the file."""

    def __init__(self, tokens: list[Token], vocabulary: Vocabulary) -> None:
        self.vocabulary, self._hidden = vocabulary, dict[str, str]()
        self.block, self.owner = vocabulary.places[tokens[0].start_pos]
        self.text = self.original = self._masked(tokens)
        self.lessons: list[str] = []

    def _masked(self, tokens: Iterable[Token]) -> str:
        parts, end = [], None
        for token in tokens:
            parts.append("" if end in (None, token.start_pos) else " ")
            is_unusual = token[0] == "`" or not token.isascii() and token.type == "NAME"
            if token.type in ("STRING", "UNCLOSED") or re.search(_HIDDEN, token):
                parts.append(self.hide(token))
            else:
                parts.append(self.hide(token, _NAMES) if is_unusual else token.value)
            end = token.end_pos
        return "".join(parts)

    def hide(self, text: str, start: int = _TEXTS) -> str:
        """The character that stands for this text."""
        character = chr(start + len(self._hidden))
        self._hidden[character] = str(text)
        return character

    def masked(self, text: str) -> str:
        """Text of the language, in the form that a draft holds it."""
        return self._masked(tokenize(text))

    def shown(self, text: str) -> str:
        return re.sub(_HIDDEN, lambda match: self._hidden[match[0]], text)

    def said(self, text: str) -> str:
        """What a word of the draft says, without its quotes."""
        tokens = list(tokenize(self.shown(text)))
        return said(tokens[0]) if len(tokens) == 1 and tokens[0].type != "UNCLOSED" else self.shown(text)

    def entry(self, name: str, *kinds: str) -> Declaration | None:
        """The variable of that name, if it is of one of these kinds."""
        entry = self.vocabulary.get(self.said(name))
        return entry if entry and (not kinds or entry.kind in kinds) else None

    def mend(self, slips: list[Slip]) -> None:
        """Rewrites until no slip is left. An earlier slip in the list always goes first."""
        for _ in range(MOST_STEPS):
            if not any(self._mend_one(slip) for slip in slips):
                return

    def _mend_one(self, slip: Slip) -> bool:
        start = 0
        while start < len(self.text) and (match := slip.pattern.search(self.text, start)):
            new = match.expand(slip.mend) if isinstance(slip.mend, str) else slip.mend(match, self)
            if new is not None and new != match[0]:
                self.text = re.sub(
                    r"(?<=\S)  +", " ", self.text[: match.start()] + new + self.text[match.end() :]
                )
                self.text = self.text.strip()
                self.lessons.append(self.shown(slip.lesson.format(**match.groupdict())))
                return True
            start = match.start() + 1
        return False


Mend = Callable[[Match, Attempt], str | None]


class Slip(NamedTuple):
    """A habit from another language: how to see it, how to mend it, and what to say about it.

    `mend` is a template for the match, or a function that may decline. `lesson` may use the named groups.
    """

    pattern: re.Pattern[str]
    mend: str | Mend
    lesson: str


class Slips(list[Slip]):
    """Slips of one kind, in the order in which they are tried."""

    def add(self, pattern: str, mend: str | Mend, lesson: str) -> None:
        self.append(Slip(re.compile(pattern, re.IGNORECASE | re.ASCII), mend, lesson))

    def mends(self, pattern: str, lesson: str) -> Callable[[Mend], Mend]:
        """A decorator that adds its function."""

        def added(mend: Mend) -> Mend:
            self.add(pattern, mend, lesson)
            return mend

        return added


def arguments(bracket: str) -> list[str]:
    """What stands between the commas of a bracket."""
    return [part.strip() for part in re.findall(until(","), bracket[1:-1])]


def enclosed(formula: str) -> str:
    """The formula in brackets, unless it is one piece already."""
    is_whole = re.fullmatch(_ATOM, formula, re.IGNORECASE | re.ASCII) and formula[0] != "-"
    return formula if is_whole else f"({formula})"


def bare(text: str) -> str:
    """The text without brackets that go round all of it."""
    text = text.strip()
    return text[1:-1].strip() if re.fullmatch(BRACKET, text) else text


def joined(conditions: Iterable[str], joiner: str) -> str:
    """Conditions joined by `and` or `or`. One that has a joiner of its own gets brackets."""
    is_simple = re.compile(until(r"\b(?:and|or|between)\b"), re.IGNORECASE).fullmatch
    return f" {joiner} ".join(each if is_simple(each) else f"({each})" for each in conditions)


def held_together(match: Match, text: str) -> str:
    """The text to put in the match's place, in brackets unless it is all of a formula or a condition."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    is_first = re.search(r"(?i)(?:(?<![<>!])=|[(,]|\bif) ?$", before)
    return text if is_first and re.match(r"(?i)$|[),]| then\b", after) else f"({text})"


def depth_at(match: Match) -> int:
    """How many brackets are open where the match starts."""
    before = match.string[: match.start()]
    return sum(map(before.count, "([{")) - sum(map(before.count, ")]}"))


def is_conclusion(match: Match) -> bool:
    """Whether the match is among the conclusions of a rule, and in none of their brackets."""
    before = match.string[: match.start()].rpartition("\n")[2]
    return bool(re.match(r"(?i)always\b|(?:if|rule|policy)\b.*\bthen\b", before)) and not depth_at(match)
