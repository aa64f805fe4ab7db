"""Tuning a network as `learn` would, but with its rules' lines drawn toward one another."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from fuzzyshell.datasets.task import Task
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import parse, splice, write
from fuzzyshell.learning.conclusions import coefficients
from fuzzyshell.learning.optimisers import Newton
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.rounding import rounded_values
from fuzzyshell.learning.tunable import find_parameters, target_unit
from fuzzyshell.learning.validation import MOST_WORK, Schedule, validate
from fuzzyshell.model import Model, Shape, find
from fuzzyshell.rulebase import RuleBase

# A large table is sampled down to the work that validation can afford, within these limits.
FEWEST_ROWS_PER_PARAMETER = 20  # with fewer, the network would overfit
MOST_ROWS = 30_000  # more would hardly change the fit
SMALLEST_BELL_SLOPE = 1  # below it, a bell becomes a spike


class Pooled(Problem):
    """A problem with a hierarchical prior (partial pooling) on the lines that the rules conclude.

    The lines may move together freely, and apart only as far as the rows insist. So many rules on few rows
    come out near one regression, and not as many bad ones. `shared` is the variance of a slope that all
    rules share, over that of one rule's departure from it.
    """

    LARGEST_SINGLE = 0  # the prior is nearly flat where the lines move together

    def __init__(self, model: Model, parameters: Parameters, unit: float, shared: float) -> None:
        super().__init__(model, model.outputs[0], parameters, unit)
        by_factor = defaultdict(list)
        for rule in model.rules:
            if formula := model.concluded_formula(rule.conclusions[0]):
                for number, factor in coefficients(formula):
                    if number in parameters:
                        by_factor[factor].append(parameters.index(number))
        # The inverse of the covariance I + shared * 11ᵀ of each factor's coefficients, by Sherman-Morrison.
        self._precision = np.eye(len(parameters))
        for members in by_factor.values():
            self._precision[np.ix_(members, members)] -= shared / (1 + shared * len(members))

    def prior_gradient(self, offsets: Array) -> Array:
        return self._precision @ offsets

    def prior_hessian(self, chosen: Array) -> Array:
        return self._precision[np.ix_(chosen, chosen)]


def trained(model: Model, task: Task, shared: float) -> Model:
    """The network, fitted to the task, which has the same inputs. `Pooled` explains `shared`."""
    rules = RuleBase(write(model))
    (output,) = rules.model.outputs
    parameters = find_parameters(rules, output, task.cases)
    for shape in find(Shape, tuple(rules.model.variable.values())):
        if shape.kind == "bell":
            _, _, slope = shape.numbers
            parameters.keep_within(slope, low=SMALLEST_BELL_SLOPE)
    count = len(parameters)
    rows = min(max(MOST_WORK / count**2, FEWEST_ROWS_PER_PARAMETER * count), MOST_ROWS)
    cases = task.cases.sample(int(rows)).reweighted()
    problem = Pooled(rules.model, parameters, target_unit(output, cases), shared)
    # An untrained network is of no use, so it takes a step even when the time is up.
    schedule = Schedule(Newton, task.budget, fewest_steps=1)
    with threadpool_limits(1):  # so that a seed gives the same file on any machine
        validated = validate(problem, cases, schedule, task.seed)
        optimiser = schedule.converge(problem, cases, validated.offsets, validated.strength)
        digits = 1 if model.is_type2(output.name) else 0  # the shares of a blend move by hundredths
        values = rounded_values(optimiser, optimiser.offsets, digits)
    return parse(splice(rules.text, parameters.changes(values)))
