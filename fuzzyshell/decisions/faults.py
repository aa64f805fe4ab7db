"""What is wrong with a record, in words that name the field and say how to fix it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzyshell.engine import Check
from fuzzyshell.errors import did_you_mean
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language import phrase
from fuzzyshell.model import Assumption, Input, Model, Policy, Rule, Variable, variables_in
from fuzzyshell.records import complaint
from fuzzyshell.records.cells import Fed
from fuzzyshell.records.magnitudes import likely_cause
from fuzzyshell.records.messages import (
    ASSUMED_MESSAGE,
    FRACTION_MESSAGE,
    LONGEST_QUOTE,
    MISSING_MESSAGE,
    OUTSIDE_MESSAGE,
    UNDECIDED_MESSAGE,
    UNDEFINED_MESSAGE,
    UNFIRED_MESSAGE,
    UNLISTED_MESSAGE,
    categories_shown,
    range_shown,
)

MOST_VALUES_SHOWN = (
    4  # of the inputs to a formula that cannot be computed. More would not point to the cause.
)


class Fault(NamedTuple):
    """An error in a record: the input or output that it is about, and the message."""

    field: str
    message: str


class Cause(NamedTuple):
    """A check in plain values, which is all that wording it takes. Exported modules hold these."""

    kind: str
    what: str
    sources: tuple[int, ...] = ()  # the inputs that it depends on
    read: tuple[str, ...] = ()
    is_variable: bool = True


def cause(model: Model, check: Check) -> Cause:
    """One of the engine's checks, in plain values."""
    subject = check.subject
    if isinstance(subject, Input):
        return Cause(check.kind, subject.name, (model.position[subject.name],))
    if isinstance(subject, Assumption):
        read, what = variables_in(subject.condition), f"The assumption on line {subject.span.line}"
        if check.kind == "assumed":
            what = f'the assumption "{subject.label or phrase(subject.condition)}"'
    elif isinstance(subject, Policy | Rule):
        read = variables_in((subject.condition, subject.conclusions if isinstance(subject, Rule) else ()))
        what = f"The {type(subject).__name__.lower()} on line {subject.span.line}"
    else:
        read, what = model.reads[subject.name], subject.name
    sources = {source for name in read for source in (name, *model.sources(name))}
    places = tuple(at for name, at in model.position.items() if name in sources)
    return Cause(check.kind, what, places, tuple(read), isinstance(subject, Variable))


def faults(
    model: Model, failed: Sequence[Check], value: Callable[[int], float], cell: Callable[[int], object]
) -> list[Fault]:
    """The errors for the checks that a record failed. `value` and `cell` give an input by its position."""
    checks = [check for check in failed if check.kind == "input"] or failed
    return worded(model.inputs, [cause(model, check) for check in checks], value, cell)


def worded(
    inputs: Sequence[Input],
    failed: Sequence[Cause],
    value: Callable[[int], float],
    cell: Callable[[int], object],
) -> list[Fault]:
    """The errors for the first causes only: after a bad input, whatever else fails means nothing."""
    if bad := [check.sources[0] for check in failed if check.kind == "input"]:
        return [_with_origin(_of_input(inputs[at], value(at), cell(at)), cell(at)) for at in sorted(bad)]
    if broken := [check for check in failed if check.kind == "assumed"]:
        return [_of_rules(inputs, check, value) for check in broken]
    refusals = [check for check in failed if check.kind != "unfired"]
    undefined = [check for check in refusals if check.kind == "undefined"]
    return [_of_rules(inputs, check, value) for check in undefined[:1] or refusals or failed]


def joined(found: Sequence[Fault]) -> str:
    """All the messages as one text, without repeats."""
    return " ".join(dict.fromkeys(fault.message for fault in found))


def _with_origin(fault: Fault, cell: object) -> Fault:
    return Fault(fault.field, f"{fault.message} {cell.note}") if isinstance(cell, Fed) else fault


def _of_input(variable: Input, value: float, cell: object) -> Fault:
    name = variable.name
    if math.isinf(value):
        return Fault(name, complaint(variable, cell))
    if math.isnan(value):
        return Fault(name, MISSING_MESSAGE.format(name=name))
    if variable.categories:
        text = str(cell)[:LONGEST_QUOTE]
        message = UNLISTED_MESSAGE.format(name=name, cell=repr(text), categories=categories_shown(variable))
        return Fault(name, message + did_you_mean(text, variable.categories))
    low, high = variable.range if variable.range and variable.outside == "refuse" else (value, value)
    if variable.decimals is not None and low <= value <= high:
        return Fault(name, FRACTION_MESSAGE.format(name=name, cell=repr(value)))
    message = OUTSIDE_MESSAGE.format(name=name, cell=f"{value:.15g}", range=range_shown(variable))
    return Fault(name, message + likely_cause(variable, value))


def _of_rules(inputs: Sequence[Input], check: Cause, value: Callable[[int], float]) -> Fault:
    what = check.what
    if check.kind == "unfired":
        return Fault(what, UNFIRED_MESSAGE.format(name=what))
    given = [(inputs[at], value(at)) for at in check.sources]
    if check.kind == "undecided":
        absent = [each.name for each, number in given if math.isnan(number)] or check.read
        return Fault(absent[0], UNDECIDED_MESSAGE.format(name=what, missing=" and ".join(absent)))
    is_assumed = check.kind == "assumed"
    numbers = [
        f"{each.name} is {_shown(each, number)}"
        for each, number in given
        if not math.isnan(number) and (not each.categories or (is_assumed and number >= 0))
    ]
    lead = ": " if is_assumed else " when "
    context = lead + " and ".join(numbers) if 0 < len(numbers) <= MOST_VALUES_SHOWN else ""
    field = what if check.is_variable or not given else given[0][0].name
    message = ASSUMED_MESSAGE if is_assumed else UNDEFINED_MESSAGE
    return Fault(field, message.format(name=what, context=context))


def _shown(variable: Input, value: float) -> str:
    if variable.categories:
        return variable.categories[int(value)]
    return iso_date(value) if variable.is_date else f"{value:.15g}"
