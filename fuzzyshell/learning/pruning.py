"""Finding the rules that the data can do without."""

from dataclasses import replace

import numpy as np

from fuzzyshell.learning.cases import Cases
from fuzzyshell.learning.editing import without_rules
from fuzzyshell.learning.knobs import Knobs
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.survey import SAMPLE_ROWS, unit_of
from fuzzyshell.model import Number, Output, Rule, Span
from fuzzyshell.rulebase import RuleBase

ALLOWED_LOSS = 0.005  # for all the pruned rules together, as a share of the loss


def useless_rules(
    tuned: RuleBase, output: Output, cases: Cases, kept: set[int], promises: Promises
) -> list[int]:
    """Positions of rules, cheapest first, while the loss hardly grows and every promise holds."""
    model = tuned.model
    cases = cases.sample(SAMPLE_ROWS)
    candidates = [
        at
        for at, rule in enumerate(model.rules)
        if at not in kept and not rule.locked and all(each.output == output.name for each in rule.conclusions)
    ]
    # Each candidate's weight becomes a knob, which is 0 at a setting of -1.
    knobs, switched = Knobs(), list(model.rules)
    for at in candidates:
        switched[at] = _switchable(model.rules[at], at, knobs)
    problem = Problem(
        replace(model, rules=tuple(switched)), output, knobs, unit_of(tuned, output, cases, True)
    )
    setting = np.zeros(len(knobs))

    def loss_without(index: int) -> float:
        return problem.cost(np.where(np.arange(len(knobs)) == index, -1, setting), cases, 0)

    limit = problem.cost(setting, cases, 0) * (1 + ALLOWED_LOSS) + 1e-9 * len(cases)
    dropped: list[int] = []
    for index in sorted(range(len(knobs)), key=loss_without):
        trial = [*dropped, candidates[index]]
        if loss_without(index) <= limit and len(trial) < len(model.conclusions[output.name]):
            if not promises.broken_by(without_rules(tuned, [model.rules[at] for at in trial])):
                setting[index], dropped = -1, trial
    return sorted(dropped)


def _switchable(rule: Rule, position: int, knobs: Knobs) -> Rule:
    weight = Number(rule.weight.value if rule.weight else 1, span=Span(-1 - position, 0, 0, 0))
    knobs.add([weight], weight.value or 1e-300)
    return replace(rule, weight=weight)
