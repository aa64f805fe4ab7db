"""A scorecard as its owner reads it: the points to start from, and what each rule adds or takes away."""

from __future__ import annotations

import math
from typing import NamedTuple

from fuzzyshell.formatting import exact, fixed, rounded
from fuzzyshell.language import phrase
from fuzzyshell.model import (
    ConcludesTerm,
    Is,
    Model,
    Number,
    Output,
    PointsScale,
    Rule,
    Term,
    Variable,
    find,
    variables_in,
)


class Line(NamedTuple):
    """One rule of a card, and its points when it holds fully."""

    rule: Rule
    points: float | None  # None where they depend on the record
    text: str


def start(output: Output) -> str:
    """The points before any rule fires."""
    assert output.scale is not None
    return fixed(output.scale.of_log_odds(output.start.value if output.start else 0.0), _places(output.scale))


def characteristics(model: Model, output: Output) -> dict[str | None, list[Line]]:
    """The lines of a scorecard, by the one variable that they test. The others come last, under None."""
    assert output.scale is not None
    found: dict[str | None, list[Line]] = {}
    for rule, conclusion in model.conclusions[output.name]:
        assert not isinstance(conclusion, ConcludesTerm)
        factor = output.scale.per_log_odds * (rule.weight.value if rule.weight else 1)
        factor *= -1 if conclusion.operator == "-=" else 1
        formula, places = conclusion.formula, _places(output.scale)
        if isinstance(formula, Number):
            points = factor * formula.value
            line = Line(rule, points, f"{points:+z,.{places}f}")
        else:
            line = Line(rule, None, f"{factor:+,.{places + 1}f} × ({phrase(formula)})")
        tested = {*variables_in(rule.condition), *variables_in(formula)}
        found.setdefault(tested.pop() if len(tested) == 1 else None, []).append(line)
    return dict(sorted(found.items(), key=lambda item: item[0] is None))


def terms_in(model: Model, rule: Rule) -> list[tuple[str, Term]]:
    """The terms that the rule tests, each after the name of its variable."""
    tests = dict.fromkeys((test.variable, test.term) for test in find(Is, rule.condition))
    return [(name, term) for name, word in tests if (term := model.variable[name].term.get(word))]


def optional_variables(model: Model, output: Output) -> list[Variable]:
    """Those on the card that may be missing. It cannot be added up without knowing what happens then."""
    return [
        each for each in model.variable.values() if each.optional and each.name in model.reads[output.name]
    ]


def ladder(output: Output) -> list[tuple[str, str, float]]:
    """Some scores around the scale's own, each with its odds of good and its chance of bad."""
    assert output.scale is not None
    scale, steps = output.scale, range(-4, 3)
    odds = [scale.odds * 2.0**step for step in steps]
    return [
        (exact(scale.points + step * scale.doubling), f"{rounded(each, 3)} to 1", 1 / (1 + each))
        for step, each in zip(steps, odds, strict=True)
    ]


def _places(scale: PointsScale) -> int:
    """One more than a score has, so that the lines add up to it."""
    return max(0, 2 - math.floor(math.log10(scale.doubling)))
