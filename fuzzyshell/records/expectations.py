"""What a rule base expects of each numeric input, from where its terms, comparisons and examples lie.

`Input.landmarks` are the sizes of those places, in rising order. `Input.reach` is the largest size that is
still plausible, and is infinite when the rule base gives no hint. `Input.ratios` has the landmarks of its
ratio to each input that it is divided by.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, pairwise

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.meaning import Scope
from fuzzyshell.model import (
    ROUNDINGS,
    Call,
    Choose,
    Formula,
    Input,
    Let,
    Model,
    Name,
    Number,
    Power,
    Product,
    Sum,
    Variable,
    variables_in,
)
from fuzzyshell.records.magnitudes import FAR

_INVERSES: dict[str, Callable[[float], float]] = {"log": math.exp, "exp": math.log, "sqrt": lambda y: y * y}
_SAME_SIZE = ("abs", "min", "max")


def with_expectations(model: Model) -> Model:
    """The model, with `landmarks`, `reach` and `ratios` filled in for each numeric input."""
    places = _Places(model)
    inputs = (each if each.categories or each.is_date else places.given(each) for each in model.inputs)
    return replace(model, inputs=tuple(inputs))


def has_terms_on_both_sides(variable: Input) -> bool:
    """Whether it has terms for low values and for high ones, and not only for trouble at one end."""
    kinds = [SHAPES[shape.kind] for term in variable.terms for shape in term.shapes]
    directions = {side.rises for kind in kinds for side in kind.sides}
    has_hump = any(kind.is_unbounded and not kind.is_monotone for kind in kinds)
    return len(variable.terms) > 1 and (len(directions) == 2 or has_hump)


class _Places:
    """The places that matter on each variable's scale, traced back through formulas to the inputs.

    A place is `firm` if it is on that very scale. It is `loose` if the variable is only a part of a formula.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.firm = defaultdict(set, {name: set(_term_places(each)) for name, each in model.variable.items()})
        self.loose: dict[str, set[float]] = defaultdict(set)
        self.ratios: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
        for comparison in model.comparisons:
            for operator, sides in zip(comparison.operators, pairwise(comparison.sides), strict=True):
                for side, other in (sides, sides[::-1]):
                    if operator not in ("=", "!=") and (limit := self._constant(other)) is not None:
                        self._trace(side, {limit}, True)
        for name in reversed(model.order):
            if isinstance(let := model.variable[name], Let):
                self._trace(let.formula, self.firm[name], True)
                self._trace(let.formula, self.loose[name], False)
        self.examples: dict[str, set[float]] = defaultdict(set)
        for example in model.examples:
            for name, value in example.given:
                if isinstance(value, int | float) and value:
                    self.examples[name].add(value)

    def given(self, variable: Input) -> Input:
        name = variable.name
        shown = self.examples[name] - set(variable.missing_codes)
        if any(self.firm[name] | self.loose[name]):
            reach = FAR * max(map(abs, self.firm[name] | self.loose[name] | shown))
        else:
            reach = max(map(abs, variable.range)) if variable.range else math.inf
        ratios = tuple((other, self._ratio(name, other)) for other in self.ratios[name])
        return replace(variable, landmarks=_sizes(self.firm[name] | shown), reach=reach, ratios=ratios)

    def _ratio(self, name: str, other: str) -> tuple[float, ...]:
        pairs = (
            (given.get(name), given.get(other)) for given in (dict(e.given) for e in self.model.examples)
        )
        shown = {a / b for a, b in pairs if isinstance(a, int | float) and isinstance(b, int | float) and b}
        return _sizes(self.ratios[name][other] | shown)

    def _trace(self, formula: Formula, places: set[float], is_firm: bool) -> None:
        """Notes the values that its variables have when the formula is at these places."""
        if not places:
            return
        match formula:
            case Name():
                (self.firm if is_firm else self.loose)[formula.variable] |= places
            case Sum():
                self._trace_sum(formula, places, is_firm)
            case Product():
                self._trace_product(formula, places, is_firm)
            case Power() if exponent := self._constant(formula.exponent):
                self._trace(formula.base, _mapped(lambda y: math.pow(y, 1 / exponent), places), is_firm)
            case Call() if formula.function in _INVERSES:
                self._trace(formula.arguments[0], _mapped(_INVERSES[formula.function], places), is_firm)
            case Call() if formula.function in ROUNDINGS:
                self._trace(formula.arguments[0], places, is_firm)
            case Call() if formula.function in _SAME_SIZE:
                varying = [each for each in formula.arguments if self._constant(each) is None]
                for argument in varying:
                    self._trace(argument, places, is_firm and len(varying) == 1)
            case Choose():
                self._trace(formula.then, places, False)
                self._trace(formula.otherwise, places, False)

    def _trace_sum(self, formula: Sum, places: set[float], is_firm: bool) -> None:
        offset, varying = 0.0, []
        for term, sign in zip(formula.terms, formula.signs, strict=True):
            if (value := self._constant(term)) is None:
                varying.append((term, sign))
            else:
                offset += value if sign == "+" else -value
        for term, sign in varying:
            own = {place - offset if sign == "+" else offset - place for place in places}
            self._trace(term, own, is_firm and len(varying) == 1)

    def _trace_product(self, formula: Product, places: set[float], is_firm: bool) -> None:
        scale, varying = 1.0, []
        for factor, operator in _factors(formula):
            if (value := self._constant(factor)) is None:
                varying.append((factor, operator))
            elif value:
                scale *= value if operator == "*" else 1 / value
        places = _mapped(lambda y: y / scale, places)
        match sorted(varying, key=lambda each: each[1]):
            case [(factor, "*")]:
                self._trace(factor, places, is_firm)
            case [(divisor, "/")]:
                self._trace(divisor, _mapped(lambda y: 1 / y, places), is_firm)
            case [(factor, "*"), (divisor, "/")]:
                self._trace_ratio(factor, divisor, places, is_firm)

    def _trace_ratio(self, top: Formula, bottom: Formula, places: set[float], is_firm: bool) -> None:
        """It gives the size of either side only if that of the other is known."""
        above, below = self._size(top), self._size(bottom)
        if below and not above:
            self._trace(top, _mapped(lambda y: y * below, places), False)
        if above and not below:
            self._trace(bottom, _mapped(lambda y: above / y, places), False)
        match top, bottom:
            case Name(variable=name), Name(variable=other) if is_firm and other in self.model.position:
                self.ratios[name][other] |= places

    def _size(self, formula: Formula) -> float:
        """Of a variable that has places of its own; otherwise 0."""
        return max(map(abs, self.firm[formula.variable]), default=0) if isinstance(formula, Name) else 0

    def _constant(self, formula: Formula) -> float | None:
        if isinstance(formula, Number):
            return formula.value
        if isinstance(formula, Name) or variables_in(formula):
            return None
        node = Scope(self.model, {}).formula(formula).number
        return node.value if node.op == "constant" else None


def _factors(product: Product, is_divisor: bool = False) -> Iterator[tuple[Formula, str]]:
    """Each factor and its operator, with brackets multiplied out: a / (b / 12) is a / b * 12."""
    for factor, operator in zip(product.factors, product.operators, strict=True):
        divides = (operator == "/") != is_divisor
        if isinstance(factor, Product):
            yield from _factors(factor, divides)
        else:
            yield factor, "/" if divides else "*"


def _term_places(variable: Variable) -> Iterator[float]:
    for term in variable.terms:
        for shape in term.shapes:
            for number, measure in zip(shape.numbers, cycle(SHAPES[shape.kind].measures)):
                if measure == "place":
                    yield number.value
                elif measure == "width":
                    yield abs(shape.numbers[0].value) + abs(number.value)


def _sizes(places: Iterable[float]) -> tuple[float, ...]:
    return tuple(sorted(set(map(abs, places))))


def _mapped(function: Callable[[float], float], places: Iterable[float]) -> set[float]:
    """Without the places at which the function has no finite value."""
    found = set()
    for place in places:
        with suppress(ArithmeticError, ValueError):
            found.add(function(place))
    return set(filter(math.isfinite, found))
