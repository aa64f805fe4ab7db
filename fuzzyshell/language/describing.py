"""A model and its variables described in a few words, for people."""

from fuzzyshell.formatting import exact
from fuzzyshell.language.spelling import identifier, phrase
from fuzzyshell.model import Input, Let, Model, Output, Variable
from fuzzyshell.prose import plural


def sizes(model: Model) -> str:
    """How many parts a model has: '8 inputs, 1 output, 17 rules'."""
    parts = {"input": model.inputs, "output": model.outputs, "rule": model.rules}
    return ", ".join(plural(len(each), noun) for noun, each in parts.items())


def domain(variable: Variable) -> str:
    """The values that a variable takes, in words."""
    if isinstance(variable, Input) and variable.is_date:
        return "a date"
    if variable.categories:
        return "yes or no" if variable.yes_no else ", ".join(variable.categories)
    in_unit = f", in {variable.unit}" if variable.unit else ""
    if isinstance(variable, Let):
        return f"= {phrase(variable.formula)}{in_unit}"
    if isinstance(variable, Output) and variable.probability:
        return "a probability"
    is_whole = isinstance(variable, Input) and variable.decimals == 0
    if variable.range is None:
        return f"any {'whole number' if is_whole else 'number'}{in_unit}"
    ends = ("a whole number, " if is_whole else "") + " to ".join(map(exact, variable.range))
    return f"{ends} {variable.unit}" if variable.unit else ends


def how_to_give_a_direction(output: Output) -> str:
    """Which line to add to an output that does not say which end is good, and where."""
    place = f"under the line `output {identifier(output.name)}`, which is line {output.span.line}"
    return f"Add a new line `higher is better` or `higher is worse` {place}."
