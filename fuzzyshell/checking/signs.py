"""The proof by signs: in which direction each part of a rule base can move as one input rises.

This is sign analysis, an abstract interpretation of the derivative. Every operator and hedge keeps the order
of degrees, and `not` reverses it, so the choice of operators plays no part. Only records that have a result
count: a division by 0 refuses the record.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Flag
from functools import reduce
from itertools import pairwise

import numpy as np

from fuzzyshell.engine.inference import Contribution
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.nodes import FALSE, Node, column, constant, is_finite, is_fixed
from fuzzyshell.model import (
    PERIODS,
    ROUNDINGS,
    And,
    AtLeast,
    Between,
    Call,
    Choose,
    Compare,
    ConcludesFormula,
    ConcludesTerm,
    Condition,
    Day,
    Degree,
    Follows,
    Formula,
    Is,
    IsMissing,
    Let,
    Name,
    Named,
    Not,
    Number,
    OneOf,
    Or,
    Output,
    Power,
    Product,
    Shape,
    Sum,
)
from fuzzyshell.search.floats import HUGE, next_floats
from fuzzyshell.search.points import program
from fuzzyshell.search.space import Space

ROUNDING = 1e-14  # of a degree: a smaller step is no change


class Direction(Flag):
    """The directions in which something may move. As the sign of a number, UP is above 0 and DOWN below."""

    FLAT = 0
    UP = 1
    DOWN = 2
    ANY = 3

    def __neg__(self) -> Direction:
        return {Direction.UP: Direction.DOWN, Direction.DOWN: Direction.UP}.get(self, self)

    def __mul__(self, sign: Direction) -> Direction:
        """The direction after multiplying by a number of that sign."""
        if self is Direction.ANY:  # it may also come and go, as a skipped value does
            return self
        return (self if Direction.UP in sign else Direction.FLAT) | (
            -self if Direction.DOWN in sign else Direction.FLAT
        )

    @classmethod
    def of(cls, low: float, high: float) -> Direction:
        """The signs of the numbers from `low` to `high`."""
        return (cls.UP if high > 0 else cls.FLAT) | (cls.DOWN if low < 0 else cls.FLAT)


def joined(directions: Iterable[Direction]) -> Direction:
    """The direction of a sum, or of anything else that rises with each of its parts."""
    return reduce(Direction.__or__, set(directions), Direction.FLAT)


class Signs:
    """The sign analysis of a rule base, as the variable `rising` rises.

    `directions` has the variables that move. The caller adds each, after those that it reads.
    """

    def __init__(self, space: Space, rising: str) -> None:
        self.space, self.model, self.scope = space, space.model, space.scope
        self.directions = {rising: Direction.UP}
        self._terms: dict[tuple[str, str], Direction] = {}

    def variable(self, name: str) -> Direction:
        """The direction of a let or an output."""
        variable = self.model.variable[name]
        if isinstance(variable, Let):
            return Direction.ANY if self._may_go_missing(variable) else self.formula(variable.formula)
        assert isinstance(variable, Output)
        if variable.categories:
            return self._winner(variable)
        rules = self.space.circuit.results[name].contributions
        if self.model.kind(name) == "scorecard":
            return joined(map(self.points, rules))
        return self._average(variable, rules)

    def _winner(self, output: Output) -> Direction:
        """The direction of the winning category. It is known if only the first and the last gain or lose."""
        lowest, *between, highest = (self._support(output, category) for category in output.categories)
        return Direction.ANY if any(between) else highest | -lowest

    def _support(self, output: Output, category: str) -> Direction:
        """The direction of a category's support."""
        pairs = self.model.conclusions[output.name]
        if output.default is not None and any(self.condition(rule.condition) for rule, _ in pairs):
            return Direction.ANY  # the default may come and go
        own = ConcludesTerm(output.name, category)
        return joined(self.condition(rule.condition) for rule, conclusion in pairs if conclusion == own)

    def _may_go_missing(self, let: Let) -> bool:
        """Whether the value can turn into a missing one, or back, as the input rises."""
        if not (let.optional and any(map(self.directions.get, self.model.reads[let.name]))):
            return False
        number, _, undefined = self.scope.formula(let.formula)
        return bool(self.space.bounds_of(undefined | ~is_finite(number))[1])

    def points(self, rule: Contribution) -> Direction:
        """The direction of the points that a scorecard's rule adds."""
        degree, value = self._degree_and_value(rule)
        if not degree:
            return value
        return value | degree * (self._sign(rule.value[0]) | self._sign(rule.value[1]))

    def _degree_and_value(self, rule: Contribution) -> tuple[Direction, Direction]:
        """The directions of a rule's degree, and of the number that it concludes."""
        formula = self.model.concluded_formula(rule.conclusion)
        value = Direction.FLAT if formula is None else self.formula(formula)
        is_subtracted = isinstance(rule.conclusion, ConcludesFormula) and rule.conclusion.operator == "-="
        return self.condition(rule.rule.condition), -value if is_subtracted else value

    def _average(self, output: Output, rules: list[Contribution]) -> Direction:
        """The direction of an average.

        More weight moves it in a known direction only if its rule concludes the most, or the least.
        """
        degrees, values = zip(*map(self._degree_and_value, rules), strict=True) if rules else ((), ())
        shares = output.operators.shares or ()
        direction = joined(values) * joined(
            [Direction.UP, *(Direction.of(share.value, share.value) for share in shares)]
        )
        if not any(degrees):
            return direction
        may_default = (
            output.default is not None
            and not self.space.bounds_of(self.space.circuit.results[output.name].fired)[0]
        )
        is_blended = output.operators.type_reduction == "blend" and self.model.is_type2(output.name)
        if self.model.kind(output.name) != "tsk" or may_default or is_blended:
            return Direction.ANY
        lows = [self.space.bounds_of(rule.value[0])[0] for rule in rules]
        highs = [self.space.bounds_of(rule.value[1])[1] for rule in rules]
        least, most = min(lows), max(highs)
        for degree, low, high in zip(degrees, lows, highs, strict=True):
            direction |= degree * Direction.of(low - most, high - least)
        return direction

    # Conditions

    def condition(self, condition: Condition | None) -> Direction:
        """The direction of a condition's degree."""
        match condition:
            case None:
                return Direction.FLAT
            case Not():
                return -self.condition(condition.condition)
            case Named():
                return self.condition(condition.condition)
            case And() | Or() | AtLeast():
                return joined(map(self.condition, condition.conditions))
            case Compare():
                margins = [self.formula(b) | -self.formula(a) for a, b in pairwise(condition.sides)]
                signs = {"<": Direction.UP, "<=": Direction.UP, ">": Direction.DOWN, ">=": Direction.DOWN}
                return joined(
                    margin * signs.get(op, Direction.ANY)
                    for margin, op in zip(margins, condition.operators, strict=True)
                )
        direction = self.directions.get(condition.variable, Direction.FLAT)
        if direction in (Direction.FLAT, Direction.ANY):
            return direction
        match condition:
            case IsMissing():
                return Direction.FLAT
            case OneOf() if condition.variable in self.model.output:
                return joined(self._term(condition.variable, category) for category in condition.categories)
            case OneOf():
                listed = self.model.variable[condition.variable].categories
                steps = np.diff([int(category in condition.categories) for category in listed])
                return Direction.of(steps.min(initial=0), steps.max(initial=0))
            case Is():
                direction = self._term(condition.variable, condition.term)
                return -direction if condition.hedges.count("not") % 2 else direction

    def _term(self, name: str, term: str) -> Direction:
        if (name, term) not in self._terms:
            self._terms[name, term] = self._degree(name, term)
        return self._terms[name, term]

    def _degree(self, name: str, term_name: str) -> Direction:
        variable = self.model.variable[name]
        if isinstance(variable, Output) and variable.categories:
            return self._support(variable, term_name)
        if variable.categories:
            points = np.tile(np.arange(len(variable.categories), dtype=float), (len(self.model.inputs), 1))
            steps = np.diff(program(self.scope.degree(name, term_name)[:2])(points))
            return Direction.of(steps.min(), steps.max())
        term = variable.term[term_name]
        low, high = self.space.bounds_of(self.space.circuit.columns.get(name, self.scope.values[name].number))
        # A blurred shape is monotone if the sharp one is so as far out as the blur looks.
        spread = term.spread.value if term.spread else 0
        directions = []
        for form in (term.form.lower, term.form.upper) if isinstance(term.form, Between) else (term.form,):
            if isinstance(form, Shape):
                directions.append(self.directions[name] * _shape(form, low - spread, high + spread))
            else:
                directions.append(
                    self.formula(form.formula) if isinstance(form, Follows) and not spread else Direction.ANY
                )
        return joined(directions)

    # Formulas

    def formula(self, formula: Formula) -> Direction:
        """The direction of a formula's value."""
        match formula:
            case Number() | Day():
                return Direction.FLAT
            case Name():
                return self.directions.get(formula.variable, Direction.FLAT)
            case Sum():
                terms = zip(formula.signs, map(self.formula, formula.terms), strict=True)
                return joined(direction if sign == "+" else -direction for sign, direction in terms)
            case Product():
                return self._product(formula)
            case Power():
                return self._power(formula)
            case Call(function, (start, end)) if function in PERIODS:
                return self.formula(end) | -self.formula(start)
            case Call():
                direction = joined(map(self.formula, formula.arguments))
                if formula.function == "abs":
                    return direction * self._sign(self._node(formula.arguments[0]))
                return (
                    direction
                    if formula.function in ("min", "max", "sqrt", "exp", "log", *ROUNDINGS)
                    else direction * Direction.ANY
                )
            case Degree():
                return self.condition(formula.condition)
            case Choose():
                switch = self.condition(formula.condition)
                if switch and self.scope.formula(formula)[1:] != (FALSE, FALSE):
                    return Direction.ANY
                step = self._sign(self._node(formula.then) - self._node(formula.otherwise))
                return switch * step | self.formula(formula.then) | self.formula(formula.otherwise)

    def _product(self, product: Product) -> Direction:
        """The product rule: each factor's direction, times the signs of the others."""
        directions = [self.formula(factor) for factor in product.factors]
        if not any(directions):
            return Direction.FLAT
        signs = [self._sign(self._node(factor)) for factor in product.factors]
        for at, operator in enumerate(product.operators):
            if operator == "/":
                directions[at] *= Direction.ANY if signs[at] is Direction.ANY else Direction.DOWN
        return joined(
            reduce(Direction.__mul__, signs[:at] + signs[at + 1 :], direction)
            for at, direction in enumerate(directions)
            if direction
        )

    def _power(self, power: Power) -> Direction:
        base, exponent = self._node(power.base), self._node(power.exponent)
        of_base, of_exponent = self.formula(power.base), self.formula(power.exponent)
        if Direction.DOWN not in self._sign(base):
            return of_base * self._sign(exponent) | of_exponent * self._sign(base - 1)
        if is_fixed(exponent) and exponent.value > 0 and exponent.value % 1 == 0:
            return of_base if exponent.value % 2 else of_base * self._sign(base)
        return (of_base | of_exponent) * Direction.ANY

    def _node(self, formula: Formula) -> Node:
        return self.scope.formula(formula).number

    def _sign(self, node: Node) -> Direction:
        return (
            Direction.of(node.value, node.value)
            if is_fixed(node)
            else Direction.of(*self.space.bounds_of(node))
        )


def _shape(shape: Shape, low: float, high: float) -> Direction:
    """The direction of a shape from `low` to `high`. It is monotone between landmarks, so they decide."""
    kind, values = SHAPES[shape.kind], [number.value for number in shape.numbers]
    landmarks = np.array(kind.landmarks(*values), float)
    beside = [next_floats(landmarks, side) for side in (-1, 1)]
    places = np.unique(np.concatenate([[-HUGE, HUGE], landmarks, *beside]).clip(low, high))
    degrees = program([kind.degree(column(0), *map(constant, values))])(places[None])[0]
    steps = np.diff(degrees, append=degrees[-1])
    steps[abs(steps) <= ROUNDING * degrees] = 0
    if not steps.any() and kind.is_unbounded and low < high:
        return Direction.ANY  # a curve is never flat, though its tail may be too small for a float
    return Direction.of(steps.min(), steps.max())
