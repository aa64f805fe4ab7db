"""Shapley values: each input's average effect as the inputs change, in any order, from a reference to a record.

A scorecard is a sum, so its rules are taken apart into groups that read few inputs, and each group is exact.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from fuzzyshell.analysis.standing import Subject
from fuzzyshell.engine import Circuit, View
from fuzzyshell.fuzzy.averages import points
from fuzzyshell.graph.nodes import NAN, ZERO, Node, any_of, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Model, Variable, variables_in

MOST_EXACT = 10  # inputs that act together
MIXTURES = 1024  # for each record, where there are more inputs than that
BLOCK_NUMBERS = 1 << 19


class Plan(NamedTuple):
    """Input i's value is the sum of `weights[i]` times the steps from the mixtures `before[i]` to `after[i]`."""

    mixtures: Array  # a row for each input: whether it is the record's. From the reference to the record.
    before: Sequence[Array]
    after: Sequence[Array]
    weights: Sequence[Array]


class Shares(NamedTuple):
    values: Array  # a row for each input
    has_gaps: Array  # for each record, whether some mixture with the reference had no value


class Group(NamedTuple):
    inputs: list[int]
    view: View


class Shapley:
    def __init__(self, subject: Subject, reference: Array) -> None:
        self.subject, self.reference = subject, reference
        self.groups = _groups(subject)
        self.is_exact = all(len(group.inputs) <= MOST_EXACT for group in self.groups)
        self._standing = subject.standing(reference[:, None])

    def __call__(self, records: Array) -> Shares:
        """On the output's own scale. NaN for a record without a value."""
        standing = self.subject.standing(records)
        rows = np.flatnonzero(~np.isnan(standing.value))
        values, has_gaps = np.full(records.shape, np.nan), np.zeros(records.shape[1], bool)
        values[:, rows] = 0
        for group in self.groups:
            size = max(1, BLOCK_NUMBERS // plan(len(group.inputs)).mixtures.size)
            for block in np.split(rows, range(size, len(rows), size)) if len(rows) else ():
                where_ = np.ix_(group.inputs, block)
                shares = self._of_group(group, records[where_])
                values[where_] += shares.values
                has_gaps[block] |= shares.has_gaps
        if self.subject.is_scorecard:
            values *= self._rate(standing.value, standing.merit)
        return Shares(values + 0.0, has_gaps)

    def _of_group(self, group: Group, own: Array) -> Shares:
        mixtures, *steps = plan(len(group.inputs))
        size = own.shape[1] * mixtures.shape[1]
        columns = [np.broadcast_to(value, size) for value in self.reference]
        for at, values, taken in zip(group.inputs, own, mixtures, strict=True):
            columns[at] = np.where(taken, values[:, None], self.reference[at]).ravel()
        worth = group.view.many(columns, size)[0].reshape(own.shape[1], -1)
        if (gaps := np.isnan(worth)).any():  # halfway favours neither side, and the sum still holds
            worth = np.where(gaps, (worth[:, :1] + worth[:, -1:]) / 2, worth)
        # Summed along rows, and not by a matrix product, whose rounding would depend on the batch.
        shares = [
            ((worth.take(after, axis=1) - worth.take(before, axis=1)) * weights).sum(axis=1)
            for before, after, weights in zip(*steps, strict=True)
        ]
        return Shares(np.where(own == self.reference[group.inputs, None], 0, shares), gaps.any(axis=1))

    def _rate(self, value: Array, merit: Array) -> Array:
        """What a point is worth between the reference and each record, after the logistic and the range."""
        start, gained = self._standing.value[0], self.subject.sign * (merit - self._standing.merit[0])
        is_apart = abs(gained) > 1e-9
        slope = start * (1 - start) if self.subject.output.probability else 1.0
        return np.where(is_apart, (value - start) / np.where(is_apart, gained, 1), slope)


def _groups(subject: Subject) -> list[Group]:
    engine, name = subject.rulebase.scorer.engine, subject.output.name
    members: dict[frozenset[int], list[int]] = {}
    if subject.is_scorecard:
        rules = range(len(engine.circuit.results[name].contributions))
        alike: dict[frozenset[int], list[int]] = {}
        type2 = subject.model.is_type2(name)
        for index in rules:
            alike.setdefault(_inputs(_points(name, [index], type2, engine.circuit)[0]), []).append(index)
        for inputs in sorted(alike, key=lambda each: (-len(each), sorted(each))):
            wider = (each for each in members if inputs <= each and len(each) <= 3)
            members.setdefault(next(wider, inputs), []).extend(alike[inputs])
        parts = [(each, partial(_points, name, members[each], type2)) for each in members]
    else:
        parts = [(_inputs(_value(name, engine.circuit)[0]), partial(_value, name))]
    return [Group(sorted(inputs), engine.view(select)) for inputs, select in parts if inputs]


def _inputs(node: Node) -> frozenset[int]:
    return frozenset(each.value for each in walk([node]) if each.op == "input")


def _points(name: str, indices: Sequence[int], type2: bool, circuit: Circuit) -> list[Node]:
    model = circuit.model
    rules = [circuit.results[name].contributions[index] for index in indices]
    total = points(ZERO, [rule.weight for rule in rules], [rule.value for rule in rules], type2).value
    read = variables_in(
        tuple((each.rule.condition, model.concluded_formula(each.conclusion)) for each in rules)
    )
    return [where(any_of(rule.undefined for rule in rules) | _fails(circuit, read), NAN, total)]


def _value(name: str, circuit: Circuit) -> list[Node]:
    return [where(_fails(circuit, [name]), NAN, circuit.results[name].value)]


def _fails(circuit: Circuit, read: Sequence[str]) -> Node:
    """Whether any of these has no value. The inputs themselves are sound, and policies leave values alone."""
    derived = _derived(circuit.model, read)
    failures = [
        check.fails
        for check in (circuit.checks if derived else ())
        if isinstance(check.subject, Variable) and check.subject.name in derived
    ]
    outputs = [result for name, result in circuit.results.items() if name in derived]
    return any_of([*failures, *(rule.undefined for result in outputs for rule in result.contributions)])


def _derived(model: Model, read: Sequence[str]) -> set[str]:
    names = [name for name in read if name not in model.position]
    return {each for name in names for each in (name, *model.sources(name)) if each not in model.position}


@lru_cache(64)
def plan(count: int) -> Plan:
    return _every_order(count) if count <= MOST_EXACT else _some_orders(count)


def _every_order(count: int) -> Plan:
    subsets = np.arange(1 << count)
    mixtures = (subsets >> np.arange(count)[:, None] & 1).astype(bool)
    chance = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    before = [subsets[~taken] for taken in mixtures]
    after = [subsets[taken] for taken in mixtures]
    return Plan(mixtures, before, after, [chance[np.bitwise_count(each)] for each in before])


def _some_orders(count: int) -> Plan:
    """Each order with its reverse, which is exact for inputs that act in pairs, and turned to start everywhere."""
    random = np.random.default_rng(0)
    turns = np.unique(np.linspace(0, count, min(count, 16), endpoint=False).astype(int))
    shuffles = [random.permutation(count) for _ in range(max(1, MIXTURES // (2 * len(turns) * count)))]
    places = np.array([(each + turn) % count for each in shuffles for turn in turns])
    places = np.vstack([places, count - 1 - places])  # when each input changes, in each order
    steps = places[:, None, :] < np.arange(count + 1)[:, None]
    packed, index = np.unique(np.packbits(steps.reshape(-1, count), axis=1), axis=0, return_inverse=True)
    index = index.reshape(len(places), count + 1)
    before, after = (np.take_along_axis(index, places + step, axis=1).T for step in (0, 1))
    mixtures = np.unpackbits(packed, axis=1, count=count).T.astype(bool)
    return Plan(mixtures, list(before), list(after), [np.full(len(places), 1 / len(places))] * count)
