"""Baseline Shapley values: each factor's average effect as all change, in any order, from a baseline.

The worth of a coalition of factors is the output for a record that takes those factors from the applicant
and the rest from the baseline. Shapley values are additive and a scorecard is a sum, so each group of its
rules is a game of its own. A game with few factors scores every coalition, and any other takes a sample.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.engine.views import Selection
from fuzzyshell.explaining.cubes import cube_program
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.sums import SampleProgram
from fuzzyshell.fuzzy.averages import points
from fuzzyshell.graph.grids import GridProgram
from fuzzyshell.graph.nodes import NAN, ZERO, Node, any_of, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.rounding import with_plain_comparisons
from fuzzyshell.model import Model, Variable

Columns = dict[int, Array]  # by the input's position

MOST_EXACT = 10  # factors in a game whose every coalition is scored: 1,024 for each record
SAMPLED_COALITIONS = 512  # for each record, in a larger game
MOST_ROTATIONS = 16  # of each sampled permutation
BLOCK_NUMBERS = 1 << 18  # coalitions times records at one time, which keeps the arrays in the cache
KEPT_BYTES = 30 << 20
LEAST_GAIN = 1e-9  # points; over less, the slope takes the place of the secant
NOISE = 1e-13  # of the greatest value: what rounding leaves of an effect of 0


class Effects(NamedTuple):
    """The Shapley values of some records."""

    values: Array  # a row for each factor
    has_gaps: Array  # for each record, whether some coalition had no value


class Standard(NamedTuple):
    """A reference, as numbers. A factor's effect is its Shapley value from `baseline`, less its average."""

    baseline: Array
    averages: Array  # zeros where the reference is the baseline itself
    total: float  # a scorecard's points, and otherwise the value
    value: float


class Shapley:
    """The function from records to the Shapley values of their factors, in a scorecard's points or the value.

    Records and baselines are points of the ranker's `factor_engine`.
    """

    def __init__(self, ranker: Ranker) -> None:
        self.ranker, engine, name = ranker, ranker.factor_engine, ranker.output.name
        self._games: dict[tuple[int, ...], _Game] = {}
        for places, rules in parts(ranker).items():
            select = partial(_points, name, rules) if ranker.is_scorecard else partial(_value, name)
            if inputs := [ranker.factors[place].inputs for place in places]:
                kind = _ExactGame if len(places) <= MOST_EXACT else _SampledGame
                self._games[places] = kind(engine, select, inputs)
        self.is_exact = all(isinstance(game, _ExactGame) for game in self._games.values())
        self.coalitions = sum(game.coalitions for game in self._games.values())  # scored for each record
        self._total = engine.view(partial(_total if ranker.is_scorecard else _value, name))

    def __reduce__(self) -> tuple[type[Shapley], tuple[Ranker]]:
        return Shapley, (self.ranker,)

    def __call__(self, records: Array, baseline: Array, threads: int = 1) -> Effects:
        """Each record must have a value."""
        size = records.shape[1]
        # Once glibc has freed this much in one piece, it keeps a block's arrays for the next block. Getting
        # them from the system each time would take as long as the arithmetic.
        np.empty(KEPT_BYTES, np.uint8)
        values, has_gaps = np.zeros((len(self.ranker.factors), size)), np.zeros(size, bool)
        with ThreadPoolExecutor(max(1, threads)) as executor:
            for places, game in self._games.items():
                blocks = [slice(start, start + game.block_rows) for start in range(0, size, game.block_rows)]
                play, rows = partial(game, baseline=baseline), [records[:, block] for block in blocks]
                found = executor.map(play, rows) if min(threads, len(blocks)) > 1 else map(play, rows)
                for block, effects in zip(blocks, found, strict=True):
                    values[list(places), block] += effects.values
                    has_gaps[block] |= effects.has_gaps
        return Effects(values, has_gaps)

    def total(self, point: Array) -> float:
        """What the Shapley values share out: a scorecard's points, or the value. NaN if there is none."""
        return float(self._total.one(point.tolist())[0])


class _Game(ABC):
    """Some factors, and the node that they act on together.

    Sums go element by element, so that a record's effects are rounded alike in any batch.
    """

    block_rows: int
    coalitions: int

    def __init__(self, engine: Engine, select: Selection, factors: list[list[int]]) -> None:
        self.engine, self.select, self.factors = engine, select, factors

    def __call__(self, records: Array, baseline: Array) -> Effects:
        own = {at: records[at] for inputs in self.factors for at in inputs}
        worth = self.worth(own, baseline, records.shape[1])
        gaps = np.isnan(worth)
        if (has_gaps := np.asarray(gaps.any(axis=0))).any():  # halfway favours neither side
            worth = np.where(gaps, (worth[0] + worth[-1]) / 2, worth)
        effects = np.array(self.effects(worth - worth[0]))
        noise = NOISE * np.maximum(worth.max(axis=0), -worth.min(axis=0))
        is_same = [np.all([own[at] == baseline[at] for at in each], axis=0) for each in self.factors]
        return Effects(np.where((abs(effects) <= noise) | is_same, 0, effects), has_gaps)

    @abstractmethod
    def worth(self, own: Columns, baseline: Array, size: int) -> Array:
        """The node's value, with a row for each coalition: the empty one first, and the full one last."""

    @abstractmethod
    def effects(self, worth: Array) -> list[Array]:
        """The Shapley value of each factor."""


class _ExactGame(_Game):
    """Scores every coalition. They are the corners of a cube, with an axis for each factor."""

    def __init__(self, engine: Engine, select: Selection, factors: list[list[int]]) -> None:
        super().__init__(engine, select, factors)
        count = len(factors)
        self.block_rows, self.coalitions = BLOCK_NUMBERS >> count, 1 << count
        # Shapley's weights: the chance that just these factors come before a given one, by their number.
        chance = np.array([*(1 / (count * math.comb(count - 1, size)) for size in range(count)), 0])
        sizes = np.bitwise_count(np.arange(1 << count)).astype(int)[:, None]
        self._weight_without = chance[sizes]
        self._weight_of_both = chance[sizes] + chance[sizes - 1]
        self._plain = cube_program([*select(engine.circuit), engine.circuit.faint], factors)

    @cached_property
    def _careful(self) -> GridProgram:
        return GridProgram(self.select(self.engine.careful))

    def worth(self, own: Columns, baseline: Array, size: int) -> Array:
        count = len(self.factors)
        columns = [np.array(value) for value in baseline]
        for axis, inputs in enumerate(self.factors):
            for at in inputs:
                sides = np.array([np.full(size, baseline[at]), own[at]])
                columns[at] = np.expand_dims(sides, tuple(range(1, count - axis)))
        worth, faint = self._plain(columns)
        if faint.any():  # the rules' degrees underflow, so the slower graph is needed
            worth = np.where(faint, self._careful(columns)[0], worth)
        return np.broadcast_to(worth, (2,) * count + (size,)).reshape(-1, size)

    def effects(self, worth: Array) -> list[Array]:
        """The weighted worth of the coalitions with a factor, less that of the coalitions without it.

        Every coalition is first subtracted as if it lacked the factor. Those that hold it then get that back,
        with their own weight. They are one half of a cube, which is folded along one factor after another.
        """
        common = _summed(worth * self._weight_without)
        cube, effects = worth * self._weight_of_both, []
        while half := len(cube) // 2:
            effects.append(_summed(cube[half:]) - common)
            cube = cube[:half] + cube[half:]
        return effects


class _SampledGame(_Game):
    """Antithetic permutation sampling, with the same permutations for every record.

    Each permutation is rotated, so that each factor comes early and late alike. Each also goes with its
    reverse, which makes the result exact for factors that act only in pairs.
    """

    def __init__(self, engine: Engine, select: Selection, factors: list[list[int]]) -> None:
        super().__init__(engine, select, factors)
        count, random = len(factors), np.random.default_rng(0)
        rotations = np.linspace(0, count, min(count, MOST_ROTATIONS), endpoint=False).astype(int)
        shuffles = [
            random.permutation(count)
            for _ in range(max(1, SAMPLED_COALITIONS // (2 * len(rotations) * count)))
        ]
        # In each order, the turn at which each factor changes.
        turns = np.array([(each + shift) % count for each in shuffles for shift in rotations])
        turns = np.vstack([turns, count - 1 - turns])
        # The coalition after each turn. Those that several orders share are scored once.
        steps = turns[:, None, :] < np.arange(count + 1)[:, None]
        packed, index = np.unique(np.packbits(steps.reshape(-1, count), axis=1), axis=0, return_inverse=True)
        index = index.reshape(len(turns), count + 1)
        self._before, self._after = (np.take_along_axis(index, turns + step, axis=1).T for step in (0, 1))
        self._coalitions = np.unpackbits(packed, axis=1, count=count).T.astype(bool)
        self.block_rows, self.coalitions = max(1, BLOCK_NUMBERS // len(packed)), len(packed)
        self._view = engine.view(select)
        roots = with_plain_comparisons([*select(engine.circuit), engine.circuit.faint])
        self._quick = SampleProgram(roots, factors, self._coalitions)

    def worth(self, own: Columns, baseline: Array, size: int) -> Array:
        records = np.array([own.get(at, np.full(size, value)) for at, value in enumerate(baseline)])
        worth, faint = self._quick(records, baseline)
        rows, step = np.flatnonzero(faint.any(axis=1)), max(1, 4 * BLOCK_NUMBERS // self._coalitions.size)
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            worth[some] = self._careful(records[:, some], baseline)
        return np.ascontiguousarray(worth.T)

    def _careful(self, records: Array, baseline: Array) -> Array:
        """By the whole graph, for records whose rules fire faintly or whose terms are not finite."""
        rows = records.shape[1] * self.coalitions
        columns = [np.broadcast_to(value, rows) for value in baseline]
        for inputs, taken in zip(self.factors, self._coalitions, strict=True):
            for at in inputs:
                columns[at] = np.where(taken, records[at, :, None], baseline[at]).ravel()
        return self._view.many(columns, rows)[0].reshape(-1, self.coalitions)

    def effects(self, worth: Array) -> list[Array]:
        steps = worth[self._after] - worth[self._before]
        return list(steps.cumsum(axis=1)[:, -1] / steps.shape[1])


def _summed(rows: Array) -> Array:
    """The pairwise sum of the rows, whose number is a power of two."""
    while half := len(rows) // 2:
        rows = rows[:half] + rows[half:]
    return rows[0]


def parts(ranker: Ranker) -> dict[tuple[int, ...], list[int]]:
    """A scorecard's rules, by the factors that they read. Any other output is one part."""
    circuit, name = ranker.factor_engine.circuit, ranker.output.name
    owner = {at: place for place, factor in enumerate(ranker.factors) for at in factor.inputs}

    def places(nodes: Sequence[Node]) -> tuple[int, ...]:
        return tuple(sorted({owner[each.value] for each in walk(nodes) if each.op == "input"}))

    if not ranker.is_scorecard:
        return {places(_value(name, circuit)): []}
    alike: dict[tuple[int, ...], list[int]] = {}
    for index in range(len(circuit.results[name].contributions)):
        alike.setdefault(places(_points(name, [index], circuit)), []).append(index)
    return dict(sorted(alike.items()))


def points_or_failure(circuit: Circuit, name: str, indices: Sequence[int]) -> list[Node]:
    """The points of some rules of a scorecard, and whether they are undefined."""
    model = circuit.model
    rules = [circuit.results[name].contributions[index] for index in indices]
    weights, values = [rule.weight for rule in rules], [rule.value for rule in rules]
    read = [name for each in rules for name in model.read_by(each.rule, each.conclusion)]
    fails = any_of(rule.undefined for rule in rules) | _fails(circuit, read)
    return [points(ZERO, weights, values, model.is_type2(name)).value, fails]


def _points(name: str, indices: Sequence[int], circuit: Circuit) -> list[Node]:
    total, fails = points_or_failure(circuit, name, indices)
    return [where(fails, NAN, total)]


def _total(name: str, circuit: Circuit) -> list[Node]:
    return [where(_fails(circuit, [name]), NAN, circuit.results[name].raw)]


def _value(name: str, circuit: Circuit) -> list[Node]:
    return [where(_fails(circuit, [name]), NAN, circuit.results[name].ranked)]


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
