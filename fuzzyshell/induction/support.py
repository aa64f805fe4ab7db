"""A rule's support: how many training rows it applies to, and their average outcome."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.naming import in_sentence, roundest
from fuzzyshell.datasets.task import Task
from fuzzyshell.engine.views import Engine
from fuzzyshell.graph.nodes import total
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell
from fuzzyshell.model import Model
from fuzzyshell.prose import plural

MOST_DEGREES = 10_000_000  # rows times rules; beyond it a sample is used, to bound the memory
MEAN_TOLERANCE = 0.01  # of the target's deviation, for rounding a mean
WHOLE_PERCENTS = (0.095, 0.99)  # outside these shares, a whole percent would have too few digits


class TurnSide(NamedTuple):
    """The rows on one side of an input's turn."""

    variable: str
    turn: float
    is_above: bool
    bound: str  # in words, such as "28 or less"


def support_comments(model: Model, task: Task, sides: Mapping[str, TurnSide]) -> dict[str, str]:
    """A comment for each named rule. A row counts in proportion to the rule's degree in it."""
    output = task.output.name
    rules = [rule for rule, _ in model.conclusions[output]]
    cases = task.cases_for(model.inputs).sample(MOST_DEGREES // max(len(rules), 1))
    view = Engine(model).view(  # a rule's degree is the middle of its lower and upper weights
        lambda circuit: [total(each.weight) / 2 for each in circuit.results[output].contributions]
    )
    degrees = view.many(cases.columns, len(cases))
    if model.kind(output) == "tsk":  # in a weighted mean, a rule has only its share of each row
        degrees = list(np.array(degrees) / np.maximum(np.sum(degrees, axis=0), np.finfo(float).tiny))
    comments = {}
    for rule, degree in zip(rules, degrees, strict=True):
        compared, words = np.ones(len(cases), bool), ""
        if side := sides.get(str(rule.name)):
            values = task.cases_for([each for each in task.inputs if each.name == side.variable])
            (column,) = values.sample(len(cases)).columns
            compared = column >= side.turn if side.is_above else column <= side.turn
            title = in_sentence(model.variable[side.variable].title)
            words = f", among rows whose {title} is {side.bound}"
        support = (
            f"Support: {plural(round(degree.mean() * len(task.cases)), 'row')} ({_percent(degree.mean())})"
        )
        comments[str(rule.name)] = (
            support + _outcomes(cases, degree * compared, (1 - degree) * compared, words)
            if rule.condition
            else f"Support: all {len(task.cases):,} rows"
        )
    return comments


def _outcomes(cases: Cases, own: Array, others: Array, words: str) -> str:
    """A sentence on the target in a rule's rows, and in the others. It ends with those words."""
    if not own.any():
        return ""
    means = [
        np.average(cases.target, weights=each * cases.weights) for each in (own, others) if each.sum() > 0
    ]
    if cases.is_binary:
        places = 1 if len(set(map(_percent, means))) < len(means) else None  # so that they differ
        first, *rest = (_percent(mean, places) for mean in means)
        return f". The target is yes in {first} of them" + (
            f", and in {rest[0]} of the others{words}." if rest else "."
        )
    first, *rest = (
        spell(roundest(mean, MEAN_TOLERANCE * cases.target.std()), grouped=False) for mean in means
    )
    return f". Their average target is {first}" + (
        f", and that of the others {rest[0]}{words}." if rest else "."
    )


def _percent(share: float, places: int | None = None) -> str:
    is_whole = WHOLE_PERCENTS[0] < share < WHOLE_PERCENTS[1] or share in (0, 1)
    return formatting.percent(share, places=places or (0 if is_whole else 1))
