"""What a reason can name: an input, or a ratio whose inputs count only through it.

Ten times the debt on ten times the income is the same to such a ratio. Taken apart, the debt would seem to
cost a great deal, and the income to win it back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fuzzyshell.model import PERIODS, Call, Input, Let, Model, Product, ReasonCode, find, variables_in

MOST_IN_A_RATIO = 4  # inputs; a formula of more is a model in itself, and its name would say nothing


class Factor(NamedTuple):
    """Something that a reason can name: an input, a ratio of inputs, or a `let` with a reason code."""

    variable: Input | Let
    inputs: list[int]  # their positions, in the model that `with_coded_lets_as_inputs` gives
    reason: ReasonCode | None


def with_coded_lets_as_inputs(model: Model, output: str) -> Model:
    """The model, cut at each `let` of the output that has a `reason`. Those follow the inputs as more inputs.

    So such a let gets all that it costs, even where its own inputs count in other ways too.
    """
    sources, protected = model.sources(output), protected_variables(model)
    coded = [let for let in model.lets if let.reason and let.name in sources]
    if not coded:
        return model
    inputs = [
        Input(
            let.name,
            terms=let.terms,
            optional=True,
            counts_as=let.counts_as,
            protected=let.name in protected,
            reason=let.reason,
        )
        for let in coded
    ]
    lets = tuple(let for let in model.lets if let not in coded)
    return replace(model, inputs=(*model.inputs, *inputs), lets=lets)


def factors(model: Model, cut: Model, output: str) -> list[Factor]:
    """The factors of an output, in the order of the inputs of `cut`. Each input belongs to one at most."""
    hidden = model.sources(output) - cut.sources(output)  # behind a let with a reason
    owner = {}
    for at, each in enumerate(cut.inputs):
        if each.name not in hidden and isinstance(variable := model.variable[each.name], Input | Let):
            owner[each.name] = Factor(variable, [at], each.reason)
    for ratio in _ratios(cut, output):  # an outer ratio comes later, and takes the place of an inner one
        owner |= {cut.inputs[at].name: ratio for at in ratio.inputs}
    return list({factor.variable.name: factor for factor in owner.values()}.values())


def protected_variables(model: Model) -> set[str]:
    """The protected inputs, and the lets that are made from any of them."""
    found = protected_inputs(model)
    for name in model.order:
        if name not in model.output and not found.isdisjoint(model.reads[name]):
            found.add(name)
    return found


def protected_inputs(model: Model) -> set[str]:
    """The protected inputs, and those that a protected `let` is made from, as age is from year of birth."""
    marked = [each.name for each in (*model.inputs, *model.lets) if each.protected]
    return {source for name in marked for source in (name, *model.sources(name)) if source in model.position}


def _ratios(model: Model, output: str) -> Iterator[Factor]:
    """The lets that divide, and whose inputs reach the output in no other way.

    A ratio takes over the reason code of its inputs. If they have several, it is left in its parts.
    """
    involved, protected = model.sources(output) | {output}, protected_inputs(model)
    for name in model.order:
        let = model.variable[name]
        if name in involved and isinstance(let, Let) and _divides(let):
            inner = model.sources(name)
            inputs = sorted(model.position[each] for each in inner if each in model.position)
            is_read_elsewhere = any(inner & set(model.reads[other]) for other in involved - inner - {name})
            hides_more = inner & (protected | set(model.output))
            reasons = {model.inputs[at].reason for at in inputs} - {None}
            if (
                1 < len(inputs) <= MOST_IN_A_RATIO
                and len(reasons) < 2
                and not (is_read_elsewhere or hides_more)
            ):
                yield Factor(let, inputs, next(iter(reasons), None))


def _divides(let: Let) -> bool:
    """A time between two dates counts too: neither date says anything alone."""
    return any(call.function in PERIODS for call in find(Call, let.formula)) or any(
        operator == "/" and variables_in(factor)
        for product in find(Product, let.formula)
        for operator, factor in zip(product.operators, product.factors, strict=True)
    )
