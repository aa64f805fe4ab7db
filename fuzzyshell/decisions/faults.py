"""What is wrong with a record, in words that name the field and the mend."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzyshell.engine import Check
from fuzzyshell.errors import did_you_mean
from fuzzyshell.model import Input, Model, Policy, Rule, variables_in
from fuzzyshell.records import complaint

MOST_CATEGORIES_SHOWN = 12


class Fault(NamedTuple):
    field: str
    message: str


def faults(
    model: Model, failed: Sequence[Check], value: Callable[[int], float], cell: Callable[[int], object]
) -> list[Fault]:
    """Only the causes: after a bad input, whatever else fails means nothing."""
    if inputs := [model.position[check.subject.name or ""] for check in failed if check.kind == "input"]:
        return [_of_input(model.inputs[at], value(at), cell(at)) for at in sorted(inputs)]
    refusals = [check for check in failed if check.kind != "unfired"]
    undefined = [check for check in refusals if check.kind == "undefined"]
    return [_of_rules(model, check, value) for check in undefined[:1] or refusals or failed]


def joined(found: Sequence[Fault]) -> str:
    return " ".join(dict.fromkeys(fault.message for fault in found))


def _of_input(variable: Input, value: float, cell: object) -> Fault:
    name = variable.name
    if math.isinf(value):
        return Fault(name, complaint(variable, cell))
    if math.isnan(value):
        return Fault(name, f"{name} is missing. Give a value, or declare it optional.")
    if variable.categories:
        shown = ", ".join(variable.categories[:MOST_CATEGORIES_SHOWN])
        shown += ", ..." if len(variable.categories) > MOST_CATEGORIES_SHOWN else ""
        text = str(cell)[:60]
        return Fault(
            name, f"{name} is {text!r}, which is not one of {shown}.{did_you_mean(text, variable.categories)}"
        )
    assert variable.range is not None
    low, high = variable.range
    return Fault(name, f"{name} is {value:.15g}, outside its range of {low:.15g} to {high:.15g}.")


def _of_rules(model: Model, check: Check, value: Callable[[int], float]) -> Fault:
    subject = check.subject
    if isinstance(subject, Policy | Rule):
        read = variables_in((subject.condition, subject.conclusions if isinstance(subject, Rule) else ()))
        what = f"The {type(subject).__name__.lower()} on line {subject.span.line}"
    else:
        read, what = model.reads[subject.name], subject.name
    if check.kind == "unfired":
        return Fault(what, f"No rule fired for {what}. Add a rule for such records, or give it a default.")
    sources = {source for name in read for source in (name, *model.sources(name))}
    given = {each.name: value(at) for at, each in enumerate(model.inputs) if each.name in sources}
    if check.kind == "undecided":
        absent = [name for name, number in given.items() if math.isnan(number)] or read
        return Fault(absent[0], f"{what} cannot be decided without {' and '.join(absent)}.")
    numbers = [
        f"{name} is {number:.15g}" for name, number in given.items() if _is_number(model, name, number)
    ]
    context = f" when {' and '.join(numbers)}" if 0 < len(numbers) <= 4 else ""
    field = next(iter(given), what) if isinstance(subject, Policy | Rule) else what
    return Fault(
        field, f"{what} cannot be computed{context}: it is undefined or infinite, as in a division by 0."
    )


def _is_number(model: Model, name: str, value: float) -> bool:
    return not (model.inputs[model.position[name]].categories or math.isnan(value))
