"""From the rules that conclude on one output to its crisp value."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from fuzzyshell.engine.categories import Vote
from fuzzyshell.fuzzy.averages import Crisp, average, blend, karnik_mendel, middle, points
from fuzzyshell.fuzzy.logarithms import FAINT, rescued
from fuzzyshell.fuzzy.mamdani import LOWER, UPPER, Implication, Mamdani
from fuzzyshell.fuzzy.mamdani.outlines import PLACE
from fuzzyshell.fuzzy.shapes import Bounds
from fuzzyshell.graph.nodes import (
    FALSE,
    ONE,
    ZERO,
    Node,
    any_of,
    constant,
    indicator,
    maximum,
    ratio,
    total,
    where,
)
from fuzzyshell.meaning import Scope, Truth
from fuzzyshell.model import ConcludesFormula, ConcludesTerm, Conclusion, Output, Rule

# How the degrees of an average are computed: as they are; from their logarithms where that output's rules
# fire only faintly; or from their logarithms always, for a back end that can run one graph alone.
Degrees = Literal["plain", "rescued", "logarithms"]


class Contribution(NamedTuple):
    """One conclusion of one rule. Lower and upper are the same node for type-1."""

    rule: Rule
    conclusion: Conclusion
    weight: Bounds  # the rule's degree times its weight
    value: Bounds  # a level, signed points, a category's position, or a set as a graph of PLACE
    undefined: Node
    unusable: Node = FALSE  # whether the value is undefined, which does no harm unless the rule fires


def contributions(scope: Scope, output: Output) -> list[Contribution]:
    found = []
    for rule, conclusion in scope.model.conclusions[output.name]:
        truth = (
            Truth(ONE, ONE) if rule.condition is None else scope.condition(rule.condition, output.operators)
        )
        weight, unusable = scope.number(rule.weight), FALSE
        term, formula = scope.model.concluded_term(conclusion), scope.model.concluded_formula(conclusion)
        if output.categories:
            assert isinstance(conclusion, ConcludesTerm)
            low = high = constant(output.categories.index(conclusion.term))
        elif formula is None:
            assert term is not None and isinstance(conclusion, ConcludesTerm)
            concluded = scope.term(output, term, PLACE)
            low, high, _ = concluded.negated() if conclusion.negated else concluded
        else:
            (low, high), level = scope.level(formula, term.spread if term else None)
            if isinstance(conclusion, ConcludesFormula) and conclusion.operator == "-=":
                low, high = -high, -low
            weight *= indicator(~level.skipped)
            unusable = level.undefined
        weights = truth.lower * weight, truth.upper * weight
        undefined = truth.undefined | (unusable & (weights[UPPER] > 0))
        found.append(Contribution(rule, conclusion, weights, (low, high), undefined, unusable))
    return found


def inferred(
    scope: Scope, output: Output, rules: Sequence[Contribution], degrees: Degrees, is_exported: bool
) -> tuple[Crisp, Node]:
    """The value, and whether the rules fire so faintly that only the careful graph can be trusted with it."""
    kind, type2 = scope.model.kind(output.name), scope.model.is_type2(output.name)
    # In an order of their own, so that the file's order cannot change even the rounding.
    rules = sorted(rules, key=lambda rule: [node.rank for node in (*rule.weight, *rule.value)])
    weights, values = [rule.weight for rule in rules], [rule.value for rule in rules]
    if kind == "scorecard":
        return points(scope.number(output.start, 0), weights, values, type2), FALSE
    if not rules:
        return Crisp(ZERO, FALSE), FALSE

    reduction = output.operators.type_reduction if type2 else None
    if degrees != "plain":
        # A set cut at a height is not in proportion to it, so heights are lifted as little as will do.
        as_average = kind == "tsk" or reduction == "center_of_sets"
        rescue = partial(rescued, strongest=1 if as_average else FAINT, always=degrees == "logarithms")
        weights = _rescued(weights, rescue, apart=reduction == "blend")
    if kind == "category":
        vote = Vote.of(output, ((int(at.value), w) for (at, _), (w, _) in zip(values, weights, strict=True)))
        return Crisp(vote.winner, vote.greatest > 0), vote.greatest < FAINT if degrees == "plain" else FALSE
    shares = output.operators.shares or (None, None)
    q, p = (scope.number(share, 0.5) for share in shares)
    if kind == "tsk":
        crisp, strength = _averaged(reduction, weights, values, (q, p))
    else:
        assert output.range is not None
        operators = output.operators
        limits = (*(band.start for band in output.bands[1:]), *sorted(scope.model.thresholds[output.name]))
        landmarks, is_learning = scope.landmarks(output.terms), bool(scope.numbers)
        implication, aggregation = operators.implication, operators.aggregation
        sets = Mamdani(output.range, landmarks, implication, aggregation, limits, is_learning, is_exported)
        implied = list(map(Implication, weights, values))
        crisp, strength = _defuzzified(sets, reduction, operators.defuzzification, implied, (q, p))
    if degrees == "plain":
        return crisp, strength < FAINT
    # A rule that only the rescue shows to fire may conclude something undefined.
    spoiled = any_of(rule.unusable & (upper > 0) for rule, (_, upper) in zip(rules, weights, strict=True))
    return crisp._replace(value=where(spoiled, math.inf, crisp.value)), FALSE


def _rescued(
    weights: Sequence[Bounds], rescue: Callable[[Sequence[Node]], list[Node]], apart: bool
) -> list[Bounds]:
    lowers, uppers = zip(*weights, strict=True)
    if apart or lowers == uppers:
        return list(zip(rescue(lowers), rescue(uppers), strict=True))
    both = rescue([*lowers, *uppers])
    return list(zip(both[: len(weights)], both[len(weights) :], strict=True))


def _averaged(
    reduction: str | None, weights: Sequence[Bounds], values: Sequence[Bounds], shares: Bounds
) -> tuple[Crisp, Node]:
    lowers, uppers = zip(*weights, strict=True)
    levels = [middle(value) for value in values]
    if reduction == "blend":
        return blend(average(lowers, levels), average(uppers, levels), shares), total(lowers)
    if reduction in (None, "nie_tan"):
        means = [middle(weight) for weight in weights]
        return average(means, levels), total(means)
    return karnik_mendel(weights, values), total(uppers)


def _defuzzified(
    sets: Mamdani, reduction: str | None, method: str, rules: Sequence[Implication], shares: Bounds
) -> tuple[Crisp, Node]:
    if reduction in ("karnik_mendel", "center_of_sets"):
        crisp = sets.karnik_mendel(rules) if reduction == "karnik_mendel" else sets.center_of_sets(rules)
        return crisp, maximum(*(rule.weight[UPPER] for rule in rules))
    size, value = sets.defuzzified(method, rules, UPPER)
    upper = Crisp(value, size > 0)
    if reduction is None:
        return upper, size
    lower_size, lower_value = sets.defuzzified(method, rules, LOWER)
    if reduction == "blend":
        return blend(Crisp(lower_value, lower_size > 0), upper, shares), lower_size
    return Crisp(ratio(lower_size * lower_value + size * value, lower_size + size), upper.fired), size
