"""What terms, conditions and formulas mean, as graph nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from datetime import date
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from fuzzyshell.fuzzy.mamdani.outlines import PLACE, Outline
from fuzzyshell.fuzzy.operators import HEDGES, at_least, complement, conjoin, disjoin
from fuzzyshell.fuzzy.shapes import SHAPES, Bounds, ShapeKind, blur
from fuzzyshell.graph.dates import day_number
from fuzzyshell.graph.nodes import (
    FALSE,
    ONE,
    ZERO,
    Node,
    all_of,
    any_of,
    apply,
    clip,
    combine,
    constant,
    equal,
    floor,
    indicator,
    is_fixed,
    maximum,
    minimum,
    pick,
    total,
    where,
)
from fuzzyshell.graph.rounding import Rounding, on_paper
from fuzzyshell.graph.whole_numbers import completed, rounded
from fuzzyshell.model import (
    PERIODS,
    ROUNDINGS,
    And,
    AtLeast,
    Between,
    Call,
    CategoryDegrees,
    Choose,
    Compare,
    Condition,
    Day,
    Degree,
    Follows,
    Formula,
    Input,
    Is,
    IsMissing,
    Level,
    Model,
    Name,
    Named,
    Not,
    Number,
    OneOf,
    Operators,
    Or,
    Power,
    Product,
    Shape,
    Span,
    Sum,
    Term,
    Variable,
    find,
)

COMPARISONS: dict[str, Callable[[Node, Node], Node]] = {
    "<": Node.__lt__,
    "<=": Node.__le__,
    "=": equal,
    "!=": lambda a, b: ~equal(a, b),
    ">=": Node.__ge__,
    ">": Node.__gt__,
}
CRISP = Operators()


class Value(NamedTuple):
    """A formula's number, with flags for where it means nothing. It is never NaN, so back ends meet none."""

    number: Node
    skipped: Node = FALSE
    undefined: Node = FALSE


class Truth(NamedTuple):
    """The degree of a condition. The lower and the upper one differ only with type-2 terms."""

    lower: Node
    upper: Node
    undefined: Node = FALSE

    def negated(self) -> Truth:
        return Truth(complement(self.upper), complement(self.lower), self.undefined)


class Scope:
    """What the variables stand for. `numbers` replaces written numbers, by their place in the text."""

    def __init__(self, model: Model, numbers: Mapping[Span, Node], rounding: Rounding | None = None) -> None:
        self.model, self.numbers, self.rounding = model, numbers, rounding or Rounding()
        self.values: dict[str, Value] = {}
        self.missing: dict[str, Node] = {}
        self.supports: dict[str, list[Node]] = {}  # as degrees, for each output that is a category
        self._comparisons: dict[tuple[tuple[Value, ...], tuple[str, ...]], Value] = {}
        self._degrees: dict[tuple[str, str], Truth] = {}

    def number(self, number: Number | None, absent: float = 1) -> Node:
        if number is None:
            return constant(absent)
        return self.numbers.get(number.span, constant(number.value))

    def compare(self, a: Node, operator: str, b: Node) -> Node:
        """Whether the comparison holds on paper, where 1400 / 5000 * 100 is not above 28."""
        return COMPARISONS[operator](*self.rounding.comparable(a, b))

    def settled(self, variable: Variable, x: Node) -> Node:
        """A variable's value. If its rounding differs by record, it is snapped to all its limits at once.

        Proofs then have one number to split, where they would have one for each limit.
        """
        limits = self.model.thresholds[variable.name] | self._edges(variable, variable.terms)
        if not limits or is_fixed(self.rounding.slack(x)):
            return x
        return self.rounding.snapped(x, limits)

    # Terms

    def degree(self, name: str, term: str) -> Truth:
        """How far the variable's value is that term or category, whether or not the value is skipped."""
        if (name, term) not in self._degrees:
            variable, x = self.model.variable[name], self.values[name].number
            if term in variable.term:
                x = self.rounding.snapped(x, self._edges(variable, [variable.term[term]]))
                self._degrees[name, term] = self.term(variable, variable.term[term], x, is_tested=True)
            else:
                self._degrees[name, term] = self._among(name, [term])
        return self._degrees[name, term]

    def _edges(self, variable: Variable, terms: Iterable[Term]) -> set[float]:
        """The places where rounding alone could change what these terms decide.

        Beside steps, those are the corners on a computed number that an average reads: a rule that
        fires by a hair would take the whole average.
        """
        if not isinstance(variable, Input) and variable.name in self.model.averaged:
            return _places(terms, lambda kind: kind.steps if kind.is_unbounded else kind.landmarks)
        return _places(terms, lambda kind: kind.steps)

    def term(self, variable: Variable, term: Term, x: Node, is_tested: bool = False) -> Truth:
        """At any place x, or with `is_tested` at the variable's own value."""
        forms = (term.form.lower, term.form.upper) if isinstance(term.form, Between) else (term.form,) * 2
        lower, upper = (self._form(variable, form, term.spread, x, is_tested) for form in forms)
        return Truth(lower.lower, upper.upper, lower.undefined | upper.undefined)

    def _form(
        self,
        variable: Variable,
        form: Shape | Follows | CategoryDegrees | Level,
        spread: Number | None,
        x: Node,
        is_tested: bool,
    ) -> Truth:
        assert not isinstance(form, Level)
        d, height = self.number(spread, 0), self.number(form.height)
        if isinstance(form, CategoryDegrees):
            listed = dict(zip(form.categories, map(self.number, form.degrees), strict=True))
            degrees = [listed.get(category, ZERO) * height for category in variable.categories]
            lower, upper = (
                _looked_up(x, [g if d is ZERO else clip(g + e) for g in degrees]) for e in (-d, d)
            )
            return Truth(lower, upper)
        undefined = FALSE
        if isinstance(form, Shape):
            kind, numbers = SHAPES[form.kind], [self.number(number) for number in form.numbers]
            lower, upper = (kind.degree(x, *numbers),) * 2 if d is ZERO else kind.blurred(x, d, *numbers)
        else:
            lower, undefined = self._followed(variable, form, x, is_tested)
            upper = lower
            if d is not ZERO:
                turns = self._turns(variable, form, spread.value if spread else 0)
                lower, upper = blur(
                    lambda place: self._followed(variable, form, place, is_tested)[0], turns, x, d
                )
        return Truth(lower * height, upper * height, undefined)

    def _followed(self, variable: Variable, form: Follows, x: Node, is_tested: bool) -> tuple[Node, Node]:
        inner = Scope(self.model, self.numbers, self.rounding if is_tested else None)
        inner.values[variable.name], inner.missing[variable.name] = Value(x), FALSE
        degree, _, undefined = inner.formula(form.formula)
        if is_tested and variable.name in self.model.averaged:
            degree = self.rounding.snapped(degree, [0.0, 1.0])
        return clip(degree) * indicator(~undefined), undefined

    def _turns(self, variable: Variable, form: Follows, reach: float) -> list[Node]:
        assert variable.range is not None
        degree = Scope(self.model, {})._followed(variable, form, PLACE, is_tested=False)[0]
        outline = Outline((degree,), variable.range[0] - reach, variable.range[1] + reach)
        return [constant(place) for place in outline.turns[1:-1]]

    def landmarks(self, terms: Iterable[Term]) -> tuple[float, ...]:
        """Places that a search for the corners of these terms must not step over."""
        return tuple(sorted(_places(terms, lambda kind: kind.landmarks)))

    def level(self, formula: Formula, spread: Number | None) -> tuple[Bounds, Value]:
        value, d = self.formula(formula), self.number(spread, 0)
        return (value.number - d, value.number + d), value

    # Conditions

    def condition(self, condition: Condition, operators: Operators, weakest: bool = True) -> Truth:
        """A test of a skipped value counts as whichever of 0 and 1 makes the whole weakest, or strongest."""
        match condition:
            case Not():
                return self.condition(condition.condition, operators, not weakest).negated()
            case And() | Or():
                parts = [self.condition(part, operators, weakest) for part in condition.conditions]
                return _joined(parts, operators, isinstance(condition, And))
            case AtLeast():
                parts = [self.condition(part, operators, weakest) for part in condition.conditions]
                return _counted(parts, condition.count)
            case Named():  # it has one degree, whichever output's rules use it
                own = operators if operators is CRISP else self.model.operators
                return self.condition(condition.condition, own, weakest)
            case IsMissing():
                missing = self.missing[condition.variable]
                return _crisp(missing if condition.missing else ~missing)
            case Is():
                truth = reduce(
                    _hedged, reversed(condition.hedges), self.degree(condition.variable, condition.term)
                )
                skipped = self.values[condition.variable].skipped
            case OneOf():
                truth = self._among(condition.variable, condition.categories)
                skipped = self.values[condition.variable].skipped
            case Compare():
                sides = tuple(self.formula(side) for side in condition.sides)
                holds, skipped, undefined = self._comparison(sides, condition.operators)
                truth = _crisp(holds, undefined)
        if skipped is FALSE:
            return truth
        lower, upper = (
            d * indicator(~skipped) if weakest else maximum(d, indicator(skipped)) for d in truth[:2]
        )
        return Truth(lower, upper, truth.undefined & ~skipped)

    def _comparison(self, sides: tuple[Value, ...], operators: tuple[str, ...]) -> Value:
        """Each is built once, though every cell of a row or column of a table has it."""
        if (sides, operators) not in self._comparisons:
            pairs = zip(operators, pairwise(sides), strict=True)
            holds = all_of(self.compare(a.number, operator, b.number) for operator, (a, b) in pairs)
            self._comparisons[sides, operators] = _derived(holds, sides)
        return self._comparisons[sides, operators]

    def verdict(self, condition: Condition) -> Value:
        """A crisp condition: whether it surely holds, and whether a skipped value leaves it undecided."""
        # In `x is known and x > 3`, a missing x settles the whole, so it never leaves it undecided.
        scope = copy(self)
        guarded = {name: self.values[name]._replace(skipped=FALSE) for name in _guards(condition)}
        scope.values = self.values | guarded if guarded else self.values
        surely, possibly = (scope.condition(condition, CRISP, weakest) for weakest in (True, False))
        holds = surely.lower > 0
        undecided = FALSE if possibly.lower is surely.lower else (possibly.lower > 0) & ~holds
        return Value(holds, undecided, surely.undefined)

    def _among(self, name: str, categories: Sequence[str]) -> Truth:
        variable, x = self.model.variable[name], self.values[name].number
        positions = [variable.categories.index(category) for category in categories]
        if name in self.supports:
            support = disjoin("max", (self.supports[name][position] for position in positions))
            return Truth(support, support)
        return _crisp(any_of(equal(x, position) for position in positions))

    # Formulas

    def formula(self, formula: Formula) -> Value:
        match formula:
            case Number():
                return Value(self.number(formula))
            case Day():
                return Value(constant(formula.value))
            case Name():
                return self.values[formula.variable]
            case Sum():
                terms = [self.formula(term) for term in formula.terms]
                signed = list(zip(formula.signs, terms, strict=True))
                add = partial(on_paper, "add")
                added, taken = (
                    combine(add, (term.number for s, term in signed if s == sign), ZERO) for sign in "+-"
                )
                return _derived(on_paper("subtract", added, taken), terms)
            case Product():
                factors = [self.formula(factor) for factor in formula.factors]
                number, wrong = ONE, FALSE
                for operator, (factor, _, _) in zip(formula.operators, factors, strict=True):
                    if operator == "/":
                        is_zero = self.compare(factor, "=", ZERO)
                        number, wrong = number / where(is_zero, 1, factor), wrong | is_zero
                    else:
                        number = on_paper("multiply", number, factor)
                return _derived(number, factors, wrong)
            case Power():
                base, exponent = operands = [self.formula(formula.base), self.formula(formula.exponent)]
                x, n = base.number, exponent.number
                if not (is_fixed(n) and n.value > 0 and n.value.is_integer()):
                    x = self.rounding.snapped(x, [0.0])
                wrong = ((x < 0) & (floor(n) < n)) | (equal(x, 0) & (n < 0))
                return _derived(where(wrong, 1, x) ** n, operands, wrong)
            case Call():
                arguments = [self.formula(argument) for argument in formula.arguments]
                numbers = [argument.number for argument in arguments]
                if formula.function in ("min", "max"):
                    return _derived((minimum if formula.function == "min" else maximum)(*numbers), arguments)
                if formula.function in (*ROUNDINGS, *PERIODS):
                    return _derived(self._whole(formula, numbers), arguments)
                x, wrong = numbers[0], FALSE
                if formula.function in ("log", "sqrt"):
                    x = self.rounding.snapped(x, [0.0])
                    wrong = x <= 0 if formula.function == "log" else x < 0
                return _derived(apply(formula.function, where(wrong, 1, x)), arguments, wrong)
            case Degree():
                truth = self.condition(formula.condition, self.model.operators)
                return Value(truth.lower, FALSE, truth.undefined)
            case Choose():
                holds, undecided, undefined = self.verdict(formula.condition)
                a, b = self.formula(formula.then), self.formula(formula.otherwise)
                skipped = undecided | (holds & a.skipped) | (~holds & b.skipped)
                undefined |= (holds & a.undefined) | (~holds & b.undefined)
                return Value(where(holds, a.number, b.number), skipped, undefined & ~skipped)

    def _whole(self, call: Call, numbers: Sequence[Node]) -> Node:
        """A count or a rounded number. It is exact, whatever cancelled on the way to it."""
        if call.function in PERIODS:
            found = completed(call.function, *numbers)
        else:
            digits = next((int(each.value) for each in find(Number, call.arguments[1:])), 0)
            found = rounded(call.function, numbers[0], self.rounding.slack(numbers[0]), digits)
        self.rounding.given(found)
        return found


def _guards(condition: Condition) -> list[str]:
    """The variables whose absence settles the condition by itself."""
    if not isinstance(condition, And | Or):
        return []
    tests = (part for part in condition.conditions if isinstance(part, IsMissing))
    return [test.variable for test in tests if test.missing == isinstance(condition, Or)]


def stand_in_of(variable: Variable) -> float | None:
    """The number that a missing value counts as, if there is one."""
    value = variable.counts_as
    if not isinstance(value, str):
        return value
    return day_number(date.fromisoformat(value)) if variable.is_date else variable.categories.index(value)


def _places(terms: Iterable[Term], of: Callable[[ShapeKind], Callable[..., Sequence[float]]]) -> set[float]:
    """Some places of each shape, such as its landmarks, and where `±` slides them to."""
    places: set[float] = set()
    for term in terms:
        d = term.spread.value if term.spread else 0
        for shape in term.shapes:
            own = of(SHAPES[shape.kind])(*(number.value for number in shape.numbers))
            places.update(
                own,
                (
                    on_paper("add", constant(place), constant(shift)).value
                    for place in own
                    for shift in (-d, d)
                    if d
                ),
            )
    return places


def _derived(number: Node, operands: Sequence[Value], wrong: Node = FALSE) -> Value:
    skipped = any_of(dict.fromkeys(operand.skipped for operand in operands))
    return Value(number, skipped, any_of([wrong, *(operand.undefined for operand in operands)]) & ~skipped)


def _crisp(holds: Node, undefined: Node = FALSE) -> Truth:
    return Truth(indicator(holds), indicator(holds), undefined)


def _hedged(truth: Truth, hedge: str) -> Truth:
    if hedge == "not":
        return truth.negated()
    return Truth(HEDGES[hedge](truth.lower), HEDGES[hedge](truth.upper), truth.undefined)


def _joined(parts: Sequence[Truth], operators: Operators, every: bool) -> Truth:
    join, choice = (conjoin, operators.conjunction) if every else (disjoin, operators.disjunction)
    lowers, uppers, doubts = zip(*parts, strict=True)
    undefined = any_of(doubts)
    if undefined is not FALSE:  # an undefined part does no harm where another one settles the whole
        undefined &= ~any_of(~p.undefined & (p.upper <= 0 if every else p.lower >= 1) for p in parts)
    lower = join(choice, lowers)
    return Truth(lower, lower if lowers == uppers else join(choice, uppers), undefined)


def _counted(parts: Sequence[Truth], count: int) -> Truth:
    lowers, uppers, doubts = zip(*parts, strict=True)
    undefined = any_of(doubts)
    if undefined is not FALSE:  # as for `and` and `or`, the other parts may settle the whole
        holding = total(indicator(~part.undefined & (part.lower >= 1)) for part in parts)
        failing = total(indicator(~part.undefined & (part.upper <= 0)) for part in parts)
        undefined &= (holding < count) & (failing <= len(parts) - count)
    return Truth(at_least(count, lowers), at_least(count, uppers), undefined)


def _looked_up(x: Node, degrees: Sequence[Node]) -> Node:
    listed = [(index, degree) for index, degree in enumerate(degrees) if degree is not ZERO]
    if len(listed) > 4:
        return pick(x, degrees)
    return total(indicator(equal(x, index)) * degree for index, degree in listed)
