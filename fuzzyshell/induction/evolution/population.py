"""The genetic search, with tournament selection and elitism.

A program is a weighted sum of trees. Only the trees are bred: their weights come from least squares.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.evolution.trees import Breeder, Tree

Program = tuple[Tree, ...]

TOURNAMENT = 4  # programs that compete to be a parent: a moderate pressure, which keeps some variety
FIRST_TREES = 4  # in a program of the first generation at most; more must earn their place
CROSSOVER_CHANCE = 0.5
MUTATION_CHANCE = 0.7  # high, since a small population soon runs out of new material
WHOLE_TREE_CHANCE = 0.5  # that crossover copies a whole tree, and not a subtree
# One draw chooses the kind of mutation. Trees are added more often than removed, since programs start small.
ADD_BELOW, REMOVE_BELOW = 0.4, 0.55

NODE_PENALTY = 10.0  # the deviance that each node must save: parsimony pressure, against bloat and noise
INPUT_PENALTY = 0.5  # for a tree that is just one input: no search found it, and the ridge will hold it back
COST_PLACES = 1  # costs that agree to this many decimals are a tie, which the smaller program wins
JITTER = 1e-9  # keeps least squares solvable when two trees compute the same
LEAST_UNEXPLAINED = 1e-6  # of the variance; keeps the deviance of a perfect fit finite
MOST_CACHED = 20_000_000  # values of trees, which is 160 MB


class Fitness:
    """The cost of programs: the deviance of their least-squares fit, plus a penalty for their size."""

    def __init__(self, columns: Sequence[Array], cases: Cases) -> None:
        self._columns, self._weights = columns, cases.weights / cases.weights.sum()
        self._root_weights = np.sqrt(self._weights)
        self._target = self._normalised(cases.target[None])[0]
        self._values: dict[Tree, Array] = {}
        self._costs: dict[Program, float] = {(): 0.0}
        # Kish's effective sample size. With groups, the truth lies between that and the number of groups.
        self._effective_rows = 1 / (self._weights @ self._weights)
        if cases.groups is not None:
            geometric_mean = math.sqrt(self._effective_rows * len(np.unique(cases.groups)))
            self._effective_rows = min(self._effective_rows, geometric_mean)

    def sort_keys(self, programs: Sequence[Program]) -> list[tuple[float, int]]:
        """Each program's cost and size. Less is better."""
        new = [program for program in dict.fromkeys(programs) if program not in self._costs]
        self._evaluate(dict.fromkeys(tree for program in new for tree in program))
        for program in new:
            x = np.array([self._values[tree] for tree in program])
            correlations = x @ self._target
            r_squared = correlations @ np.linalg.solve(x @ x.T + JITTER * np.eye(len(x)), correlations)
            deviance = self._effective_rows * math.log(max(1 - r_squared, LEAST_UNEXPLAINED))
            self._costs[program] = deviance + sum(map(_penalty, program))
        return [(round(self._costs[program], COST_PLACES), _size(program)) for program in programs]

    def best(self, programs: Sequence[Program]) -> Program:
        keys = self.sort_keys(programs)
        return programs[keys.index(min(keys))]

    def _evaluate(self, trees: Collection[Tree]) -> None:
        """Caches the trees' values. New trees run as one graph, so a shared subtree is computed once."""
        if len(self._values) * len(self._target) > MOST_CACHED:
            # Copies, because a view would keep its whole generation's array in memory.
            self._values = {tree: self._values[tree].copy() for tree in trees if tree in self._values}
        if new := [tree for tree in trees if tree not in self._values]:
            values = np.empty((len(new), len(self._target)))
            ArrayProgram([tree.numeric_node() for tree in new])(self._columns, out=values)
            self._values.update(zip(new, self._normalised(values), strict=True))

    def _normalised(self, values: Array) -> Array:
        """Each row centred and of length 1, so that dot products are weighted correlations."""
        centred = (values - (values @ self._weights)[:, None]) * self._root_weights
        lengths = np.where(np.ptp(values, axis=1) > 0, np.linalg.norm(centred, axis=1), np.inf)
        return centred / lengths[:, None]


def _penalty(tree: Tree) -> float:
    return INPUT_PENALTY if tree.op == "step" else NODE_PENALTY * tree.size


def _size(program: Program) -> int:
    return sum(tree.size for tree in program)


def evolved(
    fitness: Fitness, breeder: Breeder, most_trees: int, members: int, generations: int, budget: Budget
) -> Program:
    """The best program after that many generations. The best of each generation survives unchanged."""
    random = breeder.random
    population = [
        tuple(breeder.new() for _ in range(random.randint(1, min(most_trees, FIRST_TREES))))
        for _ in range(members)
    ]
    population[0] = _additive(fitness, breeder.leaves(), most_trees)
    for generation in range(generations):
        budget.report(generation / generations)
        if budget.is_up:
            break
        keys = fitness.sort_keys(population)
        tournaments = (random.choices(range(members), k=TOURNAMENT) for _ in range(2 * (members - 1)))
        parents = [population[min(entrants, key=keys.__getitem__)] for entrants in tournaments]
        couples = zip(parents[::2], parents[1::2], strict=True)
        population = [fitness.best(population), *(_child(*each, breeder, most_trees) for each in couples)]
    return fitness.best(population)


def _additive(fitness: Fitness, leaves: Sequence[Tree], most_trees: int) -> Program:
    """The regression that forward selection finds among these trees. Breeding must then beat it."""
    program = fitness.best([(leaf,) for leaf in leaves])
    while len(program) < most_trees:
        longer = [tuple(sorted((*program, leaf))) for leaf in leaves if leaf not in program]
        if (best := fitness.best([program, *longer])) == program:
            break
        program = best
    return program


def _child(parent: Program, donor: Program, breeder: Breeder, most_trees: int) -> Program:
    random, trees = breeder.random, list(parent)
    if random.random() < CROSSOVER_CHANCE:
        at, donated = random.randrange(len(trees)), random.choice(donor)
        if donated not in trees and random.random() < WHOLE_TREE_CHANCE:
            trees.append(donated)
        else:
            trees[at] = breeder.crossed(trees[at], donated)
    if random.random() < MUTATION_CHANCE:
        at, draw = random.randrange(len(trees)), random.random()
        if draw < ADD_BELOW:
            trees.append(breeder.new())
        elif draw < REMOVE_BELOW and len(trees) > 1:
            del trees[at]
        else:
            trees[at] = breeder.mutated(trees[at])
    distinct = sorted(set(trees))
    if len(distinct) > most_trees:
        distinct = sorted(random.sample(distinct, most_trees))
    return tuple(distinct)


def simplified(program: Program, fitness: Fitness) -> Program:
    """Greedy pruning of whatever is not worth its penalty. That includes all that algebra could remove."""
    while (best := fitness.best([program, *_smaller(program)])) != program:
        program = best
    return program


def _smaller(program: Program) -> Iterator[Program]:
    """The program without one tree, or with one subtree replaced by a part of itself (hoisting)."""
    for at, tree in enumerate(program):
        before, after = program[:at], program[at + 1 :]
        if before or after:
            yield before + after
        for path, subtree in tree.subtrees():
            for _, inner in subtree.subtrees():
                fits = inner.kind == subtree.kind or not path  # a whole tree may be of either kind
                if inner is not subtree and fits:
                    yield (*before, tree.with_subtree(path, inner), *after)
