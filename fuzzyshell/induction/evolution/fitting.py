"""The evolve method from start to end: discretise, breed, weigh the winner's trees, and write the rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import DataError
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.draft import Draft
from fuzzyshell.induction.evolution.discretising import Discretised, discretised, negated
from fuzzyshell.induction.evolution.population import Fitness, Program, evolved, simplified
from fuzzyshell.induction.evolution.trees import Breeder, Tree
from fuzzyshell.induction.evolution.writing import TreeWriter
from fuzzyshell.model import ConcludesFormula, Formula, Model, Number, Product, Rule
from fuzzyshell.selection.regression import Regression

RULES = 20  # by default; each is a whole tree, so fewer than a scorecard may have
MOST_ROWS = 5_000  # to search on, since every new tree is run on all of them
MOST_DEPTH, MOST_POPULATION = 10, 5_000  # these bound the memory
RIDGE = 10  # on standardised trees: a prior deviation of 0.3 in log odds
TOLERANCE = 0.01  # how far rounding may move a score: in log odds, or in deviations of a numeric target

PREFACE = "The result begins at the output's start value. Each rule that is true adds or subtracts points."
LOG_ODDS = "Points are log odds."


class _WeightedTree(NamedTuple):
    tree: Tree
    points: float  # for each unit of its value
    mean: float  # of its values on the rows


def fit(task: Task, *, depth: int = 4, population: int = 100, generations: int = 150) -> Draft:
    """Evolves a sum of expression trees, and writes each tree as a rule that adds points."""
    if not (1 <= depth <= MOST_DEPTH and 2 <= population <= MOST_POPULATION and generations >= 1):
        raise UsageError(
            f"The depth must be from 1 to {MOST_DEPTH}, the population from 2 to {MOST_POPULATION:,}, "
            "and the generations 1 or more."
        )
    cases = task.cases[np.random.default_rng(task.seed).permutation(len(task.cases))[:MOST_ROWS]]
    inputs = discretised(replace(task, cases=cases))
    if not inputs:
        raise DataError("No input varies enough to predict the target.")
    columns = [each.levels for each in inputs]
    fitness = Fitness(columns, cases)
    breeder = Breeder([len(each.conditions) for each in inputs], depth, Random(task.seed))
    winner = evolved(fitness, breeder, task.rules or RULES, population, generations, task.budget)
    tolerance = TOLERANCE if cases.is_binary else TOLERANCE * float(cases.target.std())
    intercept, trees = _weighted(simplified(winner, fitness), columns, cases, tolerance)
    return _drafted(task, inputs, intercept, trees, tolerance)


def _weighted(
    program: Program, columns: Sequence[Array], cases: Cases, tolerance: float
) -> tuple[float, list[_WeightedTree]]:
    """The intercept, and the trees with round points from a ridge regression, the most important first."""
    values = np.column_stack(ArrayProgram([tree.numeric_node() for tree in program])(columns))
    means = values.mean(axis=0)
    deviations = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    coefficients = Regression([values / deviations], cases, ridge=RIDGE).coefficients
    exact = coefficients[1:] / deviations
    points = list(map(roundest, exact, tolerance / deviations))
    intercept = coefficients[0] + (exact - points) @ means  # makes up for the rounding
    order = np.argsort(-np.abs(coefficients[1:]), kind="stable")
    return intercept, [_WeightedTree(program[at], points[at], means[at]) for at in order if points[at]]


def _drafted(
    task: Task, inputs: Sequence[Discretised], start: float, trees: Sequence[_WeightedTree], tolerance: float
) -> Draft:
    writer, rules = TreeWriter(inputs, task.names), []
    for number, (tree, points, mean) in enumerate(trees, 1):
        if tree.op == "step" and len(inputs[tree.input].conditions) == 1:  # two levels are just a condition
            tree = tree._replace(op="test", level=1)
        condition = None
        amount: Formula = Number(abs(points))
        if tree.kind == "number":
            amount = Product((amount, writer.as_variable(writer.formula(tree), f"index_{number}")), "**")
        elif mean > 0.5:  # a rule reads best as an exception, so the usual case goes into the start
            condition = negated(writer.condition(tree))
            start, points = start + points, -points
        else:
            condition = writer.condition(tree)
        conclusion = ConcludesFormula(task.output.name, "+=" if points > 0 else "-=", amount)
        rules.append(Rule(condition, (conclusion,), writer.new_name(f"evolved_{number}")))

    sources = {each.source.name: each.source for each in inputs}
    output = replace(task.output, start=Number(roundest(start, tolerance)))
    model = Model(tuple(sources.values()), (output,), tuple(rules), tuple(writer.lets.values()))
    return Draft(model, preface=f"{PREFACE} {LOG_ODDS}" if task.cases.is_binary else PREFACE)
