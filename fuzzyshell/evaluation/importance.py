"""Permutation importance: how much an input matters, by shuffling its values among the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.evaluation import metrics
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.records import Encoded
from fuzzyshell.rulebase import RuleBase

WORK = 5e8  # rows times inputs times the size of the rule base, which takes a few seconds
FEWEST_ROWS, MOST_ROWS = 400, 10_000  # enough to rank the inputs, and as many as are of use
MOST_REPEATS = 5  # of each row of a small table, so that it meets several others


class Importance(NamedTuple):
    """What shuffling one input does to the output."""

    name: str
    movement: float  # the mean distance that the output moves
    loss: float | None  # of AUC, or of a category's accuracy, or the rise in RMSE; None without a target
    rows: int  # that were shuffled


def importances(
    rules: RuleBase, output: Output, columns: Sequence[Array], cases: Cases | None = None
) -> list[Importance]:
    """The importance of each input that the output reads, the greatest first.

    `columns` are the inputs of rows that have a value, and those of `cases` if it is given.
    """
    model, random = rules.model, np.random.default_rng(0)
    # A category is measured after its policies, and a number before them.
    sources = model.sources(output.name) | (model.policy_sources(output.name) if output.categories else set())
    positions = [at for name, at in model.position.items() if name in sources]
    if not positions:
        return []
    count = int(np.clip(WORK / len(positions) / (len(columns) + len(model.rules)), FEWEST_ROWS, MOST_ROWS))
    size = len(columns[0])
    if repeats := min(count // size, MOST_REPEATS):
        rows = np.tile(np.arange(size), repeats)
        donors = random.permutation(rows)
    else:
        rows, donors = random.choice(size, count, replace=False), random.choice(size, count, replace=False)
    sample = None if cases is None else cases[rows]
    if cases is not None and cases.is_binary and not repeats:
        rows, sample = _stratified_sample(cases, output, count, random)
    original = [column[rows] for column in columns]

    def scored(inputs: list[Array]) -> Array:
        return rules.score(Encoded(inputs, len(rows), inputs))[output.name].measure

    found, before = [], scored(original)
    for at in positions:
        after = scored([*original[:at], columns[at][donors], *original[at + 1 :]])
        after = np.where(np.isnan(after), before, after)  # a mixture that is refused says nothing
        movement = float(np.average(abs(after - before), weights=None if sample is None else sample.weights))
        loss = None if sample is None else _loss(before, after, output, sample)
        found.append(Importance(model.inputs[at].name, movement, loss, min(size, count)))
    return sorted(found, key=lambda each: -each.movement)


def _stratified_sample(
    cases: Cases, output: Output, count: int, random: np.random.Generator
) -> tuple[Array, Cases]:
    """That many rows, up to half of them of the rarer outcome, weighted to stand for all the cases."""
    is_yes = cases.is_yes(output)
    rare, common = sorted((np.flatnonzero(is_yes), np.flatnonzero(~is_yes)), key=len)
    of_rare = min(len(rare), count // 2)
    chosen = [
        random.choice(rare, of_rare, replace=False),
        random.choice(common, count - of_rare, replace=False),
    ]
    stands_for = [len(rare) / max(of_rare, 1), len(common) / (count - of_rare)]
    rows = np.concatenate(chosen)
    weights = cases.weights[rows] * np.repeat(stands_for, [of_rare, count - of_rare])
    return rows, replace(cases[rows], weights=weights)


def _loss(before: Array, after: Array, output: Output, cases: Cases) -> float | None:
    """The AUC or accuracy lost, or the RMSE added. None if the rows have one outcome, and so no AUC."""

    def error(values: Array) -> float:
        if cases.is_binary:
            return -metrics.Roc(values, cases.is_yes(output), cases.weights).auc().value
        if output.categories:
            return metrics.mean(values != cases.target, cases.weights)
        return metrics.number_figures(values, cases.target, cases.weights)["rmse"].value

    loss = error(after) - error(before)
    return None if np.isnan(loss) else loss
