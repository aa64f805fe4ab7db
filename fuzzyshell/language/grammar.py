"""Lark's parser for one statement, and the choice between a keyword and a name that is spelled alike."""

from __future__ import annotations

import io
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import lark
from lark import Lark, Token, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from fuzzyshell.errors import UsageError
from fuzzyshell.files import replacing, shipped
from fuzzyshell.language.tokens import Syntax

_LOOK_BACK = 8  # tokens before an error in which a keyword may have been a name
_ATTEMPTS = 200


@cache
def parser() -> Lark:
    """Building the tables takes longer than scoring a record, so they are kept in the user's cache."""
    grammar = (shipped("grammars") / "frules.lark").read_bytes()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "fuzzyshell")
    path = folder / f"frules-{crc32(grammar):08x}-lark-{lark.__version__}.pickle"
    with suppress(Exception):  # a damaged pickle can raise anything
        if _is_private(folder) and _is_private(path):
            return Lark.load(io.BytesIO(path.read_bytes()))
    built = Lark(grammar.decode(), parser="lalr", lexer="basic", keep_all_tokens=True)
    with suppress(OSError, UsageError):
        if folder.is_absolute():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(folder):
            with replacing(path) as draft, draft.open("wb") as file:
                draft.chmod(0o600)
                built.save(file)
    return built


def _is_private(path: Path) -> bool:
    """Loading a pickle can run code, so nobody else may be able to write it."""
    status = path.stat()
    owned = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
    return owned and path.is_absolute()


@cache
def terminals() -> dict[str, str]:
    """Lark's name for each keyword and sign."""
    return {terminal.pattern.value: terminal.name for terminal in parser().terminals}


class Stuck(NamedTuple):
    """The first token that fits no reading (past the last, if the statement stops short), and what would."""

    position: int
    expected: set[str]


def parse_statement(tokens: list[Token]) -> Syntax | Stuck:
    """A word that could be either is first tried as a keyword. Leaves each token typed as it was read."""
    known = terminals()
    kinds = [known.get(t.lower(), t.type) if t.type in ("NAME", "SIGN") else t.type for t in tokens]
    names: set[int] = set()
    # `means follows -x` is a term, though it could be a condition on a variable called `follows`.
    if kinds[0] in ("MEANS", "ASSUME") and "FOLLOWS" in kinds[1:3]:
        state, position, _ = _feed(tokens, kinds, {0})
        with suppress(UnexpectedToken):
            if position == len(tokens):
                return state.feed_eof(tokens[-1])
    furthest = (-1, names)
    for _ in range(_ATTEMPTS):
        state, position, forks = _feed(tokens, kinds, names)
        if position == len(tokens):
            with suppress(UnexpectedToken):
                return state.feed_eof(tokens[-1])
        if position > furthest[0]:
            furthest = (position, names)
        if not forks or forks[-1] < position - _LOOK_BACK:
            break
        names = {name for name in names if name < forks[-1]} | {forks[-1]}
    position, names = furthest
    return Stuck(position, _feed(tokens[:position], kinds, names)[0].accepts())


def _feed(tokens: list[Token], kinds: list[str], names: set[int]) -> tuple[InteractiveParser, int, list[int]]:
    """The parser, how many tokens it took, and where it took a keyword that could have been a name."""
    state = parser().parse_interactive("")
    forks = []
    for position, token in enumerate(tokens):
        kind = kinds[position]
        if kind != "NAME" and token[0].isalpha() and kind != "STRAY":
            choices = state.choices()
            if position in names or kind not in choices:
                kind = "NAME"
            elif "NAME" in choices:
                forks.append(position)
        token.type = kind
        try:
            state.feed_token(token)
        except UnexpectedToken:
            return state, position, forks
    return state, len(tokens), forks
