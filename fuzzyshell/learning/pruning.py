"""Finding the rules that the data can do without."""

from dataclasses import replace

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.cases import Cases
from fuzzyshell.learning.editing import without_rules
from fuzzyshell.learning.knobs import Knobs
from fuzzyshell.learning.methods import Newton
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.survey import SAMPLE_ROWS, find_knobs, unit_of
from fuzzyshell.model import Number, Output, Rule, Span
from fuzzyshell.rulebase import RuleBase

REFIT_STRENGTH = 1e-3
MOST_REFITTED = 400  # knobs; past this, the other rules are not fitted again for each candidate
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
    problem = _switched(tuned, output, cases, candidates, promises)
    descent = Newton(problem, cases, np.zeros(len(problem.knobs)))
    descent.aim(REFIT_STRENGTH)
    switches = dict(
        zip(candidates, range(len(problem.knobs) - len(candidates), len(problem.knobs)), strict=True)
    )

    def without(at: int, refit: bool) -> Array:
        setting = descent.setting.copy()
        setting[switches[at]] = -1
        return descent.refitted(setting, descent.cost_at(setting))[0] if refit else setting

    def loss(setting: Array) -> float:
        return problem.misfit(setting, cases, 0)

    # A rule must earn its place by the Bayesian information criterion.
    start = loss(descent.setting)
    price = np.log(len(cases)) * (0.5 if output.probability else start / len(cases))
    dropped: list[int] = []
    for at in sorted(candidates, key=lambda at: loss(without(at, False))):
        trial, setting = [*dropped, at], without(at, len(problem.knobs) <= MOST_REFITTED)
        is_spare = loss(setting) <= start * (1 + ALLOWED_LOSS) + price * len(trial) + 1e-9 * len(cases)
        if (
            is_spare
            and len(trial) < len(model.conclusions[output.name])
            and not promises.broken_by(without_rules(tuned, [model.rules[each] for each in trial]))
        ):
            descent.setting, dropped = setting, trial
    return sorted(dropped)


def _switched(
    tuned: RuleBase, output: Output, cases: Cases, candidates: list[int], promises: Promises
) -> Problem:
    """The last knobs are the candidates' weights, each of which is 0 at a setting of -1."""
    knobs, rules = find_knobs(tuned, output, cases, [], promises.requirements), list(tuned.rules)
    for at in candidates:
        rules[at] = _switchable(rules[at], at, knobs)
    return Problem(
        replace(tuned.model, rules=tuple(rules)), output, knobs, unit_of(tuned, output, cases, True)
    )


def _switchable(rule: Rule, position: int, knobs: Knobs) -> Rule:
    weight = Number(rule.weight.value if rule.weight else 1, span=Span(-1 - position, 0, 0, 0))
    knobs.add([weight], weight.value or 1e-300)
    return replace(rule, weight=weight)
