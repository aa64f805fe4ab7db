"""Ranking records, from worst to best, by the one output that is being explained."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.engine.margins import band_edge
from fuzzyshell.explaining.factors import factors, with_coded_lets_as_inputs
from fuzzyshell.graph.nodes import FALSE, NAN, Node, any_of, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.rulebase import RuleBase


class Ranking(NamedTuple):
    """How good each of some records is."""

    value: Array  # NaN where there is none; for a category, its grade
    goodness: Array  # greater is better; a scorecard's points, which go on where its value levels off
    rank: Array  # of the band, from the worst; -1 for none
    is_from_rules: Array  # it has a value that is not the default, and no policy holds
    is_faulty: Array


class Ranker:
    """Scores points on one output, by default the last. With no direction, a higher value ranks higher."""

    def __init__(self, rulebase: RuleBase, name: str | None = None) -> None:
        self.rulebase, self.model = rulebase, rulebase.model
        self.output = self.model.chosen_output(name)
        name = self.output.name
        self.sign = -1 if self.output.higher_is_better is False else 1
        self.is_directed = self.output.higher_is_better is not None
        self.bands = [band.name for band in self.output.bands][:: self.sign]  # from the worst to the best
        self.is_scorecard = self.model.kind(name) == "scorecard"
        cut = with_coded_lets_as_inputs(self.model, name)
        self.factors = factors(self.model, cut, name)
        self.factor_engine = rulebase.engine if cut is self.model else Engine(cut)
        self._cut_inputs = rulebase.engine.view(lambda circuit: _given(circuit, cut.position))
        self._factors = rulebase.engine.view(self.factor_nodes)
        self._policies = rulebase.engine.view(
            lambda circuit: [
                self.stopped(circuit),
                *(holds & ~circuit.refused for _, holds in circuit.policies),
            ]
        )
        self._view = rulebase.engine.view(self._select)

    def __reduce__(self) -> tuple[type[Ranker], tuple[RuleBase, str]]:
        return Ranker, (self.rulebase, self.output.name)

    def ranking(self, points: Array) -> Ranking:
        """How good each point is."""
        value, points_won, band, is_overridden, is_faulty = self._view.many(list(points), points.shape[1])
        rank = band if self.sign > 0 else np.where(band < 0, -1, len(self.bands) - 1 - band)
        return Ranking(value, self.sign * points_won, rank, ~is_overridden & ~np.isnan(value), is_faulty)

    def value_of(self, total: float) -> float:
        """The value for a total: a scorecard's points, after the logistic function and the range."""
        output = self.output
        if self.is_scorecard and output.probability:
            return float(np.exp(-np.logaddexp(0, -total)))
        return float(np.clip(total, *output.range) if output.range and output.outside != "allow" else total)

    def band_of(self, value: float) -> str | None:
        """The band that a value lies in, or the category that is nearest to a grade."""
        place = round(value) if self.output.categories else value
        reached = [band.name for band in self.output.bands if place >= band_edge(band.start)]
        return reached[-1] if reached else None

    def held(self, points: Array) -> tuple[Array, Array]:
        """Whether each policy holds at each point, a row for each policy, and whether it is `stopped`."""
        found = np.array(self._policies.many(list(points), points.shape[1]), bool)
        return found[1:], found[0]

    def stopped(self, circuit: Circuit) -> Node:
        """Whether the rules give the best band, and only a policy keeps the record from it."""
        name, bands = self.output.name, self.output.bands
        if len(bands) < 2:
            return FALSE
        result = circuit.results[name]
        reaches = result.margin.reaches(result.value, bands[-1 if self.sign > 0 else 1].start)
        is_capped = any_of(
            holds
            for policy, holds in circuit.policies
            if any(cap.output == name and cap.band != self.bands[-1] for cap in policy.caps)
        )
        return is_capped & (reaches if self.sign > 0 else ~reaches)

    def factor_nodes(self, circuit: Circuit) -> list[Node]:
        return _given(circuit, (each.variable.name for each in self.factors))

    def factor_values(self, points: Array) -> Array:
        """The value of each factor at each point, with a row for each factor."""
        return np.reshape(
            self._factors.many(list(points), points.shape[1]), (len(self.factors), points.shape[1])
        )

    def factor_points(self, points: Array) -> Array:
        """The points as `factor_engine` takes them, with a row for each `let` that has a reason code."""
        if self.factor_engine is self.rulebase.engine:
            return points
        return np.array(self._cut_inputs.many(list(points), points.shape[1]))

    def _select(self, circuit: Circuit) -> list[Node]:
        name = self.output.name
        result = circuit.results[name]
        held = any_of(holds for policy, holds in circuit.policies if policy.limits(name))
        return [
            circuit.shown(name, result.ranked),
            circuit.shown(name, result.raw if self.is_scorecard else result.ranked),
            circuit.band(name, result.value),
            held | result.defaulted,
            circuit.faulty,
        ]


def _given(circuit: Circuit, names: Iterable[str]) -> list[Node]:
    """The value of each input or let, or NaN where it is missing."""
    scope = circuit.scope
    return [
        circuit.columns[name]
        if name in circuit.columns
        else where(scope.missing[name], NAN, scope.values[name].number)
        for name in names
    ]
