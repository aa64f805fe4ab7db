"""Errors that show only when the parts of a rule base are put together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import CycleError
from itertools import pairwise

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.language import limits
from fuzzyshell.language.describing import how_to_give_a_direction
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.tokens import key
from fuzzyshell.model import (
    And,
    CategoryDegrees,
    Choose,
    Condition,
    Degree,
    Input,
    Is,
    Model,
    Not,
    Or,
    Output,
    Shape,
    Span,
    Term,
    variables_in,
)
from fuzzyshell.prose import listing

_CONCLUDES = {
    "mamdani": "concludes a shape",
    "tsk": "sets a number",
    "scorecard": "adds or takes points",
}


def check(model: Model, nested: Iterable[Degree | Choose], report: ErrorReport) -> None:
    _check_columns(model, report)
    _check_chains(model, report)
    for output in model.outputs:
        _check_output(model, output, report)
    for part in nested:
        if isinstance(part, Choose):
            _check_crisp(model, part.condition, "'choose'", report)
            continue
        for test, term in _terms_tested(model, part.condition):
            if term.is_type2:
                cause = f"'{term.name}' is uncertain (type-2), so its degree is an interval"
                fix = "Use a term without '±' or 'between' in degree(...)."
                report.error("type-2", f"{cause} and not one number. {fix}", test.span)
    for policy in model.policies:
        _check_crisp(model, policy.condition, "A policy", report)


def _check_columns(model: Model, report: ErrorReport) -> None:
    """A record may use an input's name or its column, so neither may belong to another input."""
    owners: dict[str, Input] = {}
    for variable in model.inputs:
        for field in filter(None, (variable.name, variable.column)):
            owner = owners.setdefault(key(field.strip()), variable)
            if owner is not variable:
                both = f"{owner.name}, on line {owner.span.line}, and {variable.name}"
                message = f"{both} would both read '{field}'. Give each input a column of its own."
                report.error("duplicate", message, variable.span)


def _check_chains(model: Model, report: ErrorReport) -> None:
    try:
        order = model.order
    except CycleError as error:
        cycle = error.args[1][:0:-1]
        first = cycle.index(min(cycle, key=lambda name: model.variable[name].span))
        cycle = [*cycle[first:], *cycle[: first + 1]]
        spans = [_where_read(model, reader, read) for reader, read in pairwise(cycle)]
        steps = [
            f"{a} needs {b} (line {span.line})" for (a, b), span in zip(pairwise(cycle), spans, strict=True)
        ]
        message = f"{cycle[0]} depends on itself: {listing(steps, 'and')}. Remove one of these links."
        report.error("cycle", message, spans[0])
        return
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[other] for other in model.reads[name]), default=-1)
        if depth[name] > limits.CHAIN:
            message = f"{name} ends a chain of over {limits.CHAIN} variables, each computed from the last."
            raise report.refusal(f"{message} Merge some of the steps.", model.variable[name].span)


def _where_read(model: Model, reader: str, read: str) -> Span:
    for rule, conclusion in model.conclusions.get(reader, ()):
        if read in variables_in((rule.condition, model.concluded_formula(conclusion))):
            return conclusion.span
    return model.variable[reader].span


def _check_output(model: Model, output: Output, report: ErrorReport) -> None:
    pairs, name, kind = model.conclusions[output.name], output.name, model.kind(output.name)
    for _, conclusion in pairs:
        if (other := model.kind_of(conclusion)) != kind:
            message = (
                f"This {_CONCLUDES[other]}, but line {pairs[0][1].span.line} {_CONCLUDES[kind]} for {name}. "
                "All rules for one output conclude in the same way: change one, or use a second output."
            )
            report.error("mixed-kinds", message, conclusion.span)
            return
    if output.start and kind != "scorecard":
        message = f"'starts at' goes with '+=' and '-=' rules, and {name} has none. Did you mean 'default'?"
        report.error("starts-at", message, output.start.span)
    if kind == "mamdani":
        _check_mamdani(model, output, report)


def _check_mamdani(model: Model, output: Output, report: ErrorReport) -> None:
    name, operators = output.name, output.operators
    if output.probability:
        message = f"A probability takes '=' or '+=' rules, but those for {name} conclude shapes."
        report.error("mamdani", f"{message} Write 'from 0 to 1' in place of 'probability'.", output.span)
    elif output.range is None:
        message = f"The rules for {name} conclude shapes, so it needs a range. Add one, like 'from 0 to 1'."
        report.error("needs-range", message, output.span)
    if operators.defuzzification != "centroid" and model.is_type2(name):
        cause = f"{name} has uncertain (type-2) terms in its rules"
        fix = "Use 'centroid' for defuzzification."
        message = f"{cause}, for which '{operators.defuzzification}' has no meaning. {fix}"
        report.error("type-2", message, output.span)
    implies_freely = operators.implication in ("min", "product")
    if not implies_freely or operators.aggregation not in ("max", "sum"):
        choice = operators.aggregation if implies_freely else operators.implication
        for rule, _ in model.conclusions[name]:
            if rule.weight and rule.weight.value > 1:
                message = f"{name} uses '{choice}', which takes only degrees up to 1. Scale the weights down."
                report.error("weight", message, rule.weight.span)


def _terms_tested(model: Model, condition: Condition) -> Iterator[tuple[Is, Term]]:
    """The terms that give the condition its degree. Those inside a comparison do not."""
    if isinstance(condition, And | Or):
        for part in condition.conditions:
            yield from _terms_tested(model, part)
    elif isinstance(condition, Not):
        yield from _terms_tested(model, condition.condition)
    elif isinstance(condition, Is) and (term := model.variable[condition.variable].term.get(condition.term)):
        yield condition, term


def _check_crisp(model: Model, condition: Condition, user: str, report: ErrorReport) -> None:
    for test, term in _terms_tested(model, condition):
        if not _is_crisp(term):
            is_table = isinstance(term.form, CategoryDegrees)
            fix = "List categories with 'is one of'" if is_table else "Compare with a number"
            message = f"{user} needs a plain yes or no, but '{term.name}' holds by degrees. {fix} instead."
            report.error("not-crisp", message, test.span)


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


def with_directions(model: Model, report: ErrorReport) -> Model:
    """Checks each policy's band. `is "Band"` names the worst one, which tells an output's direction."""
    outputs = dict(model.output)
    for cap in sorted((cap for policy in model.policies for cap in policy.caps), key=lambda cap: cap.at_best):
        output = outputs[cap.output]
        bands = [band.name for band in output.bands]
        if not bands:  # they had an error of their own
            continue
        if output.higher_is_better is None and not cap.at_best and cap.band in (bands[0], bands[-1]):
            output = outputs[cap.output] = replace(output, higher_is_better=cap.band == bands[0])
        if output.higher_is_better is None:
            fix = how_to_give_a_direction(output)
            report.error(
                "direction", f"To limit the band of {output.name}, say which way is better. {fix}", cap.span
            )
        elif not cap.at_best and cap.band != (worst := bands[0 if output.higher_is_better else -1]):
            message = f"A policy never improves a result, so it can set only the worst band, '{worst}'."
            report.error("policy", f"{message} Write 'is at best \"{cap.band}\"'.", cap.span)
    return model if outputs == model.output else replace(model, outputs=tuple(outputs.values()))
