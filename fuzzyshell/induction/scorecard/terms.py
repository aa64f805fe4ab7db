"""The simplest shape through some points, and the word for it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.induction.scorecard.factors import Factor
from fuzzyshell.induction.wording import name_for
from fuzzyshell.model import Number, Shape, Table, Term

# For one to five terms on the same side, from the mildest to the farthest out.
_LADDERS = {
    "high": ("above_usual", "raised", "high", "higher", "highest"),
    "low": ("below_usual", "reduced", "low", "lower", "lowest"),
}
_RUNGS = ((2,), (2, 4), (1, 2, 4), (1, 2, 3, 4), (0, 1, 2, 3, 4))


class Form(NamedTuple):
    outline: Shape | Table
    word: str
    reach: float = 0  # how far out it lies, among the terms with the same word


def shape_of(places: Iterable[float], levels: Iterable[float]) -> Form:
    xs, ys = [float(x) for x in places], [float(y) for y in levels]
    while len(xs) > 2 and ys[0] == ys[1]:
        del xs[0], ys[0]
    while len(xs) > 2 and ys[-1] == ys[-2]:
        del xs[-1], ys[-1]
    steps = np.diff(ys)
    signs = np.sign(steps[steps != 0]).tolist()
    moves = tuple(sign for at, sign in enumerate(signs) if not at or sign != signs[at - 1])
    word = {(1,): "high", (-1,): "low", (1, -1): "middling", (-1, 1): "extreme"}.get(moves, "uneven")
    kind = {(0, 1): "rises", (1, 0): "falls", (0, 1, 0): "peaks", (0, 1, 1, 0): "rises, falls"}.get(tuple(ys))  # type: ignore[arg-type]
    numbers = xs if kind else [number for point in zip(xs, ys, strict=True) for number in point]
    middle = float(steps @ np.add(xs[:-1], xs[1:]))
    return Form(Shape(kind or "points", tuple(map(Number, numbers))), word, middle)


def named_terms(factor: Factor, forms: Sequence[Form]) -> dict[Form, Term]:
    """In order from the low values to the high."""
    names: dict[Form, str] = {}
    for word in (
        "low",
        "middling",
        "extreme",
        "uneven",
        "high",
        "favourable",
        "adverse",
        "lowering",
        "raising",
    ):
        alike = sorted((form for form in forms if form.word == word), key=lambda form: form.reach)
        if alike and word in _LADDERS:
            ranked = [
                (form, _LADDERS[word][rung]) for form, rung in zip(alike, _RUNGS[len(alike) - 1], strict=True)
            ]
            names |= ranked[::-1] if word == "low" else ranked
        else:
            names |= {form: name_for(word, factor.categories) for form in alike}
    return {form: Term(name, form.outline) for form, name in names.items()}
