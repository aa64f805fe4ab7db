"""A rule's support: how many training rows it applies to, and their average outcome."""

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.naming import roundest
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


def support_comments(model: Model, task: Task) -> dict[str, str]:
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
    return {
        rule.name: _comment(degree, cases, len(task.cases))
        if rule.condition
        else f"Support: all {len(task.cases):,} rows"
        for rule, degree in zip(rules, degrees, strict=True)
        if rule.name
    }


def _comment(degree: Array, sample: Cases, all_rows: int) -> str:
    share, weights = float(degree.mean()), degree * sample.weights
    support = f"Support: {plural(round(share * all_rows), 'row')} ({_percent(share)})"
    parts = [each for each in (weights, sample.weights - weights) if each.sum() > 0]
    if not weights.any():
        return support
    means = [float(np.average(sample.target, weights=each)) for each in parts]
    if sample.is_binary:
        places = 1 if len(set(map(_percent, means))) < len(means) else None  # so that they differ
        own, *others = (_percent(mean, places) for mean in means)
        return f"{support}. The target is yes in {own} of them" + (
            f", and in {others[0]} of the others." if others else "."
        )
    own, *others = (
        spell(roundest(mean, MEAN_TOLERANCE * sample.target.std()), grouped=False) for mean in means
    )
    return f"{support}. Their average target is {own}" + (
        f", and that of the others {others[0]}." if others else "."
    )


def _percent(share: float, places: int | None = None) -> str:
    is_whole = WHOLE_PERCENTS[0] < share < WHOLE_PERCENTS[1] or share in (0, 1)
    return formatting.percent(share, places=places or (0 if is_whole else 1))
