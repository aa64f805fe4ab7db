"""A scorecard's terms: the simplest shape through some points, and a name that describes it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.candidates.predicates import RiskFactor
from fuzzyshell.datasets.naming import name_for
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import CategoryDegrees, Number, Shape, Term

RIPPLE = 0.1  # a dip in a term's degree that is too slight to change its name

_SHAPE_BY_DEGREES: dict[tuple[float, ...], str] = {
    (0, 1): "rises",
    (1, 0): "falls",
    (0, 1, 0): "peaks",
    (0, 1, 1, 0): "rises, falls",
}
# In the order in which a variable's terms are written.
_WORDS = ("low", "middling", "extreme", "uneven", "high", "favourable", "adverse", "lowering", "raising")
# Names for several terms on the same side of a variable, from the mildest to the most extreme.
_GRADES = {
    "high": ("above_usual", "raised", "high", "higher", "highest"),
    "low": ("below_usual", "reduced", "low", "lower", "lowest"),
}
_GRADES_BY_COUNT = {1: (2,), 2: (2, 4), 3: (1, 2, 4), 4: (1, 2, 3, 4), 5: (0, 1, 2, 3, 4)}


class UnnamedTerm(NamedTuple):
    """A membership function, with the word for its kind. Its name depends on the variable's other terms."""

    form: Shape | CategoryDegrees
    word: str
    extremity: float = 0  # orders the terms that have the same word


def term_through(values: Iterable[float], degrees: Iterable[float]) -> UnnamedTerm:
    """The piecewise linear term with those degrees at those values."""
    xs, ys = [float(x) for x in values], [float(y) for y in degrees]
    while len(xs) > 2 and ys[0] == ys[1]:  # a term stays flat beyond its ends anyway
        del xs[0], ys[0]
    while len(xs) > 2 and ys[-1] == ys[-2]:
        del xs[-1], ys[-1]
    kind = _SHAPE_BY_DEGREES.get(tuple(ys))
    numbers = xs if kind else [number for point in zip(xs, ys, strict=True) for number in point]
    # Grows as a rise moves to higher values, and as a fall moves to lower ones.
    extremity = float(np.diff(ys) @ np.add(xs[:-1], xs[1:]))
    return UnnamedTerm(Shape(kind or "points", tuple(map(Number, numbers))), _word(np.array(ys)), extremity)


def _word(degrees: Array) -> str:
    if _rises(degrees):
        return "high"
    if _rises(-degrees):
        return "low"
    if _peaks(degrees):
        return "middling"
    return "extreme" if _peaks(-degrees) else "uneven"


def _rises(degrees: Array) -> bool:
    return bool((np.maximum.accumulate(degrees) - degrees).max() <= RIPPLE)


def _peaks(degrees: Array) -> bool:
    top = degrees.argmax()
    return _rises(degrees[: top + 1]) and _rises(-degrees[top:])


def named_terms(factor: RiskFactor, terms: Sequence[UnnamedTerm]) -> dict[UnnamedTerm, Term]:
    """One factor's terms with their names, in order from the low values to the high."""
    names: dict[UnnamedTerm, str] = {}
    for word in _WORDS:
        alike = sorted((term for term in terms if term.word == word), key=lambda term: term.extremity)
        if alike and word in _GRADES:
            grades = [_GRADES[word][grade] for grade in _GRADES_BY_COUNT[len(alike)]]
            graded = list(zip(alike, grades, strict=True))
            names.update(reversed(graded) if word == "low" else graded)
        else:
            names |= {term: name_for(word, factor.categories) for term in alike}
    return {term: Term(name, term.form) for term, name in names.items()}
