"""Spaces the tokens of a statement, and breaks it into lines where the language allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from lark import Token, Tree

from fuzzyshell.language.spelling import quote
from fuzzyshell.language.tokens import Syntax, branches, leaves, said

WIDTH = 100
INDENT = 4
_AFTER_IF = len("if ")  # the further lines of a condition start under its first word

# Of two places to break at one depth of brackets, the lower rank is taken first.
_BREAK_BEFORE = {"ONE": 0, "AND": 1, "OR": 1}
_BREAK_AFTER = {",": 2, "+": 3, "-": 3, "*": 4, "/": 4}
_RANKS = 5
_STARTS_LINE = ("IF", "ALWAYS", "THEN", "WEIGHT", "LOCKED", "REASON")  # in a rule or a policy


@dataclass
class LayoutToken:
    """A token with its spacing, and whether a new line may or must start at it."""

    token: Token
    text: str  # with the spaces before it
    indent: int  # of a line that starts here, from the statement's own
    rank: int | None  # None where a line cannot start
    breaks: bool = False


def items_of(trees: list[Syntax]) -> list[LayoutToken]:
    """The tokens of these statements, without the commas before a rule's `weight` and `locked`."""
    subtrees = [subtree for tree in trees for subtree in tree.iter_subtrees_topdown()]
    tokens = sorted((token for tree in subtrees for token in leaves(tree)), key=lambda t: t.start_pos or 0)
    tokens = [t for t, after in zip(tokens, [*tokens[1:], None], strict=True) if not _is_spare(t, after)]
    signs = {id(t.children[0]) for t in subtrees if t.data in ("number", "word", "signed") and t.children[1:]}
    glued = {id(t.children[1]) for t in subtrees if t.data in ("call", "labelled", "points")}
    listed = {id(t.children[0]) for t in subtrees if t.data == "categories"}
    labels = {id(token) for t in subtrees if t.data == "assume" for token in leaves(t, "STRING")}
    joiners = {
        id(token) for t in subtrees if t.data in ("junction", "between", "logic") for token in leaves(t)
    }
    items = [LayoutToken(tokens[0], _spelling(tokens[0]), 0, None)]
    depth = 0
    heading = trees[0].data == "variable"  # what continues it stands deeper than the lines under it
    for before, token in pairwise(tokens):
        depth += (before.value in ("(", "{")) - (token.value in (")", "}"))
        after_sign = id(before) in signs
        tight = after_sign or before.value in ("(", "{", "^") or token.value in (")", "}", "^", ",", ":")
        rank = None if after_sign else _BREAK_AFTER.get(before.value)
        if id(token) in listed or id(token) in joiners:
            rank = _BREAK_BEFORE.get(token.type, rank)
        if id(before) in labels:
            rank = 0
        text = _spelling(token) if tight or id(token) in glued else f" {_spelling(token)}"
        rank = None if rank is None else rank + _RANKS * depth
        # A sign on the line above is not part of the number, and joining them would make it so.
        apart = after_sign and before.line != token.line
        level = 1 + min(depth, 8) + (heading and id(token) not in listed and not depth)
        items.append(LayoutToken(token, text, INDENT * level, rank, apart))
    return items


def _is_spare(token: Token, after: Token | None) -> bool:
    return token.value == "," and after is not None and after.type in ("WEIGHT", "LOCKED")


def _spelling(token: Token) -> str:
    if token.type == "STRING" and not token[0] == token[-1] == '"':
        return quote(said(token))
    return str(token) if token.type in ("NAME", "NUMBER", "STRING") else token.lower()


def break_rule(items: list[LayoutToken], trees: list[Syntax]) -> None:
    """`if` and `then` share a line if they can, and in an unnamed rule so does the weight."""
    named = trees[0].data != "logic"
    base = INDENT * named
    if not named and _fits(items, 0):
        return
    starts = [i for i, item in enumerate(items) if item.token.type in _STARTS_LINE]
    logic = next(t for tree in trees for t in (tree, *branches(tree)) if t.data == "logic")
    test = logic.children[1]
    outermost = leaves(test, "AND", "OR") if isinstance(test, Tree) and test.data == "junction" else []
    joiners = {id(token) for token in outermost}
    conclusions = {id(tree.children[0]) for tree in branches(logic)}
    for start, end in pairwise([*starts, len(items)]):
        first, part = items[start], items[start:end]
        overflows = not _fits(part, base)
        may_share = first.token.type == "THEN" and named
        shares = may_share and _fits(items[starts[starts.index(start) - 1] : end], base)
        first.indent, first.breaks = base, not shares
        for before, item in pairwise(part):
            item.indent += base + _AFTER_IF if first.token.type == "IF" else base
            if id(item.token) in joiners:
                item.indent, item.breaks = base + _AFTER_IF, overflows
            elif id(item.token) in conclusions and before.token.value == ",":
                item.indent, item.breaks = base + len(first.token) + 1, overflows


def _fits(items: list[LayoutToken], indent: int) -> bool:
    width = indent + len("".join(item.text for item in items).lstrip())
    return width <= WIDTH and not any(item.breaks for item in items[1:])


def lines_of(items: list[LayoutToken], indent: int) -> Iterator[list[LayoutToken]]:
    """Fills each line, and breaks before a stretch that will not fit whole."""
    offsets = [0, *accumulate(len(item.text) for item in items)]
    ends = _stretch_ends(items)
    start = 0
    for index, item in enumerate(items[1:], 1):
        margin = indent + items[start].indent - items[start].text.startswith(" ")
        overflows = item.rank is not None and margin + offsets[ends[index]] - offsets[start] > WIDTH
        if item.breaks or overflows:
            yield items[start:index]
            start = index
    yield items[start:]


def _stretch_ends(items: list[LayoutToken]) -> list[int]:
    """For each place to break, the next one that is as good."""
    ends = [len(items)] * len(items)
    waiting: list[tuple[int, int]] = []
    for index, item in enumerate(items):
        if (rank := -1 if item.breaks else item.rank) is not None:
            while waiting and waiting[-1][0] >= rank:
                ends[waiting.pop()[1]] = index
            waiting.append((rank, index))
    return ends
