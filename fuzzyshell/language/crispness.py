"""Which conditions can only have the degrees 0 and 1."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.model import (
    And,
    AtLeast,
    CategoryDegrees,
    Condition,
    Is,
    Model,
    Named,
    Not,
    OneOf,
    Or,
    Shape,
    Term,
)


def tests_in(condition: Condition | None) -> Iterator[Is | OneOf]:
    """The tests of terms and categories that give the condition its degree. Those in a comparison do not."""
    if isinstance(condition, And | Or | AtLeast):
        for part in condition.conditions:
            yield from tests_in(part)
    elif isinstance(condition, Not | Named):
        yield from tests_in(condition.condition)
    elif isinstance(condition, Is | OneOf):
        yield condition


def term_of(model: Model, test: Is | OneOf) -> Term | None:
    """The term that is tested; None for categories."""
    return model.variable[test.variable].term.get(test.term) if isinstance(test, Is) else None


class Crispness:
    """The judge of a model's conditions. An output's categories are crisp if its rules are, unweighted."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._graded: set[str] = set()  # the outputs whose categories hold by degrees
        for name in model.order:
            if name in model.output and model.output[name].categories:
                rules = [rule for rule, _ in model.conclusions[name]]
                is_weighted = any(rule.weight and rule.weight.value != 1 for rule in rules)
                if is_weighted or any(self.fuzzy_tests(rule.condition) for rule in rules):
                    self._graded.add(name)

    def fuzzy_tests(self, condition: Condition | None) -> list[Is | OneOf]:
        """The tests that keep the condition from being crisp."""
        return [test for test in tests_in(condition) if not self._is_crisp(test)]

    def _is_crisp(self, test: Is | OneOf) -> bool:
        term = term_of(self.model, test)
        return test.variable not in self._graded if term is None else _is_crisp(term)


def _is_crisp(term: Term) -> bool:
    """Whether it is type-1 and takes only the degrees 0 and 1."""
    form = term.form
    if (
        term.is_type2
        or not isinstance(form, Shape | CategoryDegrees)
        or (form.height and form.height.value != 1)
    ):
        return False
    if isinstance(form, CategoryDegrees):
        return all(degree.value in (0, 1) for degree in form.degrees)
    values = [number.value for number in form.numbers]
    if SHAPES[form.kind].is_point_list:
        points = list(zip(values[::2], values[1::2], strict=True))
        return set(values[1::2]) <= {0, 1} and all(a == b or m == n for (a, m), (b, n) in pairwise(points))
    sides = SHAPES[form.kind].sides
    return bool(sides) and all(values[side.start] == values[side.end] for side in sides)
