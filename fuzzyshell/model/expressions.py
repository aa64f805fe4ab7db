"""Formulas and conditions. Every name in them is spelled as it was declared."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from typing import NamedTuple, TypeVar


class Span(NamedTuple):
    """A stretch of the source text: offsets in characters, then where it starts, counted from 1."""

    start: int
    end: int
    line: int
    column: int


@dataclass(frozen=True)
class Part:
    """Any part of a rule base. Parts that say the same are equal, wherever they stand."""

    span: Span = field(default=Span(0, 0, 0, 0), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Part):
    """A number as written. Its span takes in its own sign, but not the operator in `a - 3`."""

    value: float


@dataclass(frozen=True)
class Day(Part):
    """`date(2024, 3, 31)`. Like every date, its value is the number of days since 1 January 1970."""

    value: float


@dataclass(frozen=True)
class Name(Part):
    """A variable in a formula."""

    variable: str


@dataclass(frozen=True)
class Sum(Part):
    """`a - b + c` has the signs "+-+", and `-a` is a sum of one term."""

    terms: tuple[Formula, ...]
    signs: str


@dataclass(frozen=True)
class Product(Part):
    """`a / b * c` has the operators "*/*"."""

    factors: tuple[Formula, ...]
    operators: str


@dataclass(frozen=True)
class Power(Part):
    """`base ^ exponent`."""

    base: Formula
    exponent: Formula


@dataclass(frozen=True)
class Call(Part):
    """A function of formulas, such as `min(a, b)`."""

    function: str
    arguments: tuple[Formula, ...]


@dataclass(frozen=True)
class Degree(Part):
    """`degree(CONDITION)`."""

    condition: Condition


@dataclass(frozen=True)
class Choose(Part):
    """`choose(CONDITION, a, b)`."""

    condition: Condition
    then: Formula
    otherwise: Formula


@dataclass(frozen=True)
class Is(Part):
    """`x is very low`. `term` is a term or a category. The hedges, `not` among them, are as written."""

    variable: str
    term: str
    hedges: tuple[str, ...] = ()


@dataclass(frozen=True)
class OneOf(Part):
    """`x is one of a, b`. So is `x >= b` for categories in order, and then `limit` is (">=", "b")."""

    variable: str
    categories: tuple[str, ...]
    limit: tuple[str, str] | None = None


@dataclass(frozen=True)
class IsMissing(Part):
    """`x is missing`, or with `missing` false, `x is known`."""

    variable: str
    missing: bool = True


@dataclass(frozen=True)
class Compare(Part):
    """`3 < x <= 5` has three sides and two operators."""

    sides: tuple[Formula, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class And(Part):
    """Conditions joined by `and`."""

    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Or(Part):
    """Conditions joined by `or`."""

    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Not(Part):
    """`not (CONDITION)`."""

    condition: Condition


@dataclass(frozen=True)
class AtLeast(Part):
    """`at least 2 of (A, B, C)`: the second greatest of the degrees."""

    count: int
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Named(Part):
    """A `condition` block, or a use of its name. Each use holds what it means, so `find` sees through it."""

    name: str
    condition: Condition
    label: str | None = None

    @property
    def title(self) -> str:
        return self.label or self.name


Formula = Number | Day | Name | Sum | Product | Power | Call | Degree | Choose
Condition = Is | OneOf | IsMissing | Compare | And | Or | Not | AtLeast | Named

PERIODS = ("days", "months", "years")  # the functions from two dates to the completed units between them
ROUNDINGS = ("round", "floor", "ceil")

P = TypeVar("P", bound=Part)


def find(kind: type[P] | tuple[type[P], ...], within: object) -> Iterator[P]:
    """Every part of that kind in a part or a tuple of parts, outermost first."""
    waiting = [within]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Part):
            if isinstance(item, kind):
                yield item
            holder: type = type(item)
            waiting += [getattr(item, name) for name in _members_last_first(holder)]
        elif isinstance(item, tuple):
            waiting += item[::-1]


@cache
def _members_last_first(kind: type) -> list[str]:
    """The names of a part's fields, without its span."""
    return [member.name for member in fields(kind)[:0:-1]]


def variables_in(within: object) -> list[str]:
    """The variables that formulas and conditions read, in order of first mention."""
    mentions: Iterator[Name | Is | OneOf | IsMissing] = find((Name, Is, OneOf, IsMissing), within)
    return list(dict.fromkeys(mention.variable for mention in mentions))
