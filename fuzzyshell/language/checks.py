"""Errors that show only when the parts of a rule base are put together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError
from itertools import pairwise

from fuzzyshell.language import limits
from fuzzyshell.language.crispness import Crispness, term_of, tests_in
from fuzzyshell.language.describing import how_to_give_a_direction
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.tokens import key
from fuzzyshell.model import (
    Assumption,
    CategoryDegrees,
    Choose,
    Condition,
    Degree,
    Input,
    Model,
    Output,
    Span,
    variables_in,
)
from fuzzyshell.prose import listing

_CONCLUDES = {
    "mamdani": "concludes a shape",
    "tsk": "sets a number",
    "scorecard": "adds or takes points",
}


def check(model: Model, nested: Sequence[Degree | Choose], report: ErrorReport) -> None:
    _check_columns(model, report)
    for output in model.outputs:
        _check_output(model, output, report)
    for part in nested:
        if isinstance(part, Degree):
            _check_type1(model, part.condition, "in degree(...)", report)
    if not _check_chains(model, report):
        return
    crispness = Crispness(model)
    for part in nested:
        if isinstance(part, Choose):
            _check_crisp(crispness, part.condition, "'choose'", report)
    for policy in model.policies:
        _check_crisp(crispness, policy.condition, "A policy", report)
    for assumption in model.assumptions:
        _check_crisp(crispness, assumption.condition, "'assume'", report)
        _check_assumption(model, assumption, report)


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


def _check_chains(model: Model, report: ErrorReport) -> bool:
    """Whether the variables can be put in an order."""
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
        return False
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[other] for other in model.reads[name]), default=-1)
        if depth[name] > limits.CHAIN:
            message = f"{name} ends a chain of over {limits.CHAIN} variables, each computed from the last."
            raise report.refusal(f"{message} Merge some of the steps.", model.variable[name].span)
    return True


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
    if kind == "category":
        _check_categories(model, output, report)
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
        _check_weights(
            model, name, operators.aggregation if implies_freely else operators.implication, report
        )


def _check_categories(model: Model, output: Output, report: ErrorReport) -> None:
    for rule, _ in model.conclusions[output.name]:
        _check_type1(model, rule.condition, f"in the rules for {output.name}, which is a category", report)
    if output.operators.aggregation not in ("max", "sum"):
        _check_weights(model, output.name, output.operators.aggregation, report)


def _check_weights(model: Model, name: str, choice: str, report: ErrorReport) -> None:
    for rule, _ in model.conclusions[name]:
        if rule.weight and rule.weight.value > 1:
            message = f"{name} uses '{choice}', which takes only degrees up to 1. Scale the weights down."
            report.error("weight", message, rule.weight.span)


def _check_type1(model: Model, condition: Condition | None, place: str, report: ErrorReport) -> None:
    for test in tests_in(condition):
        if (term := term_of(model, test)) and term.is_type2:
            cause = f"'{term.name}' is uncertain (type-2), so its degree is an interval"
            fix = f"Use a term without '±' or 'between' {place}."
            report.error("type-2", f"{cause} and not one number. {fix}", test.span)


def _check_crisp(crispness: Crispness, condition: Condition, user: str, report: ErrorReport) -> None:
    for test in crispness.fuzzy_tests(condition):
        if term := term_of(crispness.model, test):
            is_table = isinstance(term.form, CategoryDegrees)
            fix = (
                "List categories with 'is one of' instead." if is_table else "Compare with a number instead."
            )
            cause = f"'{term.name}' holds"
        else:
            fix = "Give its rules crisp conditions and no weights, or test what they test."
            cause = f"the categories of {test.variable} hold"
        report.error("not-crisp", f"{user} needs a plain yes or no, but {cause} by degrees. {fix}", test.span)


def _check_assumption(model: Model, assumption: Assumption, report: ErrorReport) -> None:
    read = {source for name in variables_in(assumption.condition) for source in (name, *model.sources(name))}
    for name in [name for name in model.output if name in read][:1]:
        message = f"An assumption is about the record, but this one depends on the output {name}."
        report.error("wrong-kind", f"{message} Write a policy instead.", assumption.span)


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
