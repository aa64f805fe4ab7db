"""What some of the answers already settle, and which question to ask next.

A result is settled only by a proof: partial evaluation, and then interval branch and bound. Sampling does no
more than order the questions, by Sobol indices from Saltelli's pick-freeze scheme.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from fuzzyshell.decisions.faults import faults, joined
from fuzzyshell.engine import Circuit
from fuzzyshell.explaining.residuals import Residual, inputs_of, is_about_data, lemmas
from fuzzyshell.graph.nodes import FALSE, TRUE, Node, any_of, equal, indicator, is_fixed, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Model, Output, Policy, Rule
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.space import Space

FEWEST_SAMPLES, MOST_SAMPLES = 16, 512
SAMPLING_WORK = 30_000_000  # nodes times records, for one question
KERNEL_NODES = 3_000  # that take about as long as one Mamdani kernel
MOST_CANDIDATES = 40  # questions that are compared with each other
OPTIONAL = 0.5  # of an optional input's effect: it is often left empty, which settles little
LESSER = 1e-3  # the weight of a value against that of a band, so that the questions for bands come first
SAME = 1e-9  # relative difference between two values that is only rounding


class Stakes(NamedTuple):
    """The nodes that a skipped question must not change. After a knock-out, only the `bands` count."""

    bands: list[Node]  # of each output and of its type-2 ends, and whether the record is refused
    errors: list[Node]  # whether each output has no value
    values: list[Node]  # of the outputs that are results in themselves, and have no bands


def stakes_of(circuit: Circuit) -> Stakes:
    model, stakes = circuit.model, Stakes([indicator(circuit.refused)], [], [])
    read = {name for part in model.logic for name in model.read_by(part)}
    for name, output in model.output.items():
        result = circuit.results[name]
        numbers = [result.value, *(result.interval or ())]
        stakes.errors.append(indicator(result.void))
        if output.bands:
            stakes.bands.extend(circuit.band(name, number) for number in numbers)
        elif name not in read or output is model.outputs[-1]:
            stakes.values.extend(where(result.void, 0, number) for number in numbers)
    return stakes


class Prospect(NamedTuple):
    """An output's settled band, and bounds on its value. There are none if it may have no value."""

    band: str | None
    ends: tuple[float, float] | None
    interval_bands: tuple[str | None, str | None] | None


class Reasoner:
    """The parts of a rule base that every outlook needs."""

    def __init__(self, rules: RuleBase) -> None:
        self.rules, self.space = rules, Space(rules.model, rules.engine)
        self.stakes = stakes_of(self.space.circuit)
        self.never = lemmas(self.space)
        self.observe = self.space.view(_observed)
        nodes = walk(_observed(self.space.circuit))
        self.cost = len(nodes) + KERNEL_NODES * sum(node.op == "kernel" for node in nodes)


def _observed(circuit: Circuit) -> list[Node]:
    """Whether a record is invalid, whether it is knocked out, and then the stakes."""
    invalid = any_of(check.fails for check in circuit.checks if is_about_data(check))
    knocked_out = any_of(holds for policy, holds in circuit.policies if _is_knock_out(circuit.model, policy))
    return [invalid, knocked_out, *(node for group in stakes_of(circuit) for node in group)]


class Outlook:
    """What follows from the known inputs, whatever valid values the others have.

    `known` has the encoded value of each known input, by its position.
    """

    def __init__(self, reasoner: Reasoner, known: Mapping[int, float]) -> None:
        self._reasoner, self._known, self.model = reasoner, known, reasoner.rules.model
        space = reasoner.space
        self._residual = Residual(space, space.circuit, known, reasoner.never)
        self._is_faint = space.may_underflow and self._residual(space.circuit.faint) is not FALSE
        if self._is_faint:
            self._residual = Residual(space, space.engine.careful, known, reasoner.never)
        self._circuit = self._residual.circuit
        sure = self._sure_policies()
        self.policies = [policy for policy, _ in sure]  # those that surely apply
        if not all(
            self._residual(holds) is TRUE for _, holds in sure
        ):  # so that no later proof repeats theirs
            never = reasoner.never | {~holds for _, holds in sure}
            self._residual = Residual(space, self._circuit, known, never)

    def _sure_policies(self) -> list[tuple[Policy, Node]]:
        policies, residual = self._circuit.policies, self._residual
        if not policies:
            return []
        likely = residual.hold_at([residual(holds) for _, holds in policies], self._points)
        return [
            (each, holds) for each, holds in compress(policies, likely) if residual.is_sure(residual(holds))
        ]

    @cached_property
    def knock_outs(self) -> list[Policy]:
        """The policies that surely apply, and give some output its worst band."""
        return [policy for policy in self.policies if _is_knock_out(self.model, policy)]

    @cached_property
    def rules(self) -> list[tuple[Rule, tuple[float, float]]]:
        """The rules that fire on known inputs alone, with the two ends of their strength, strongest first."""
        found = {}
        for result in self._circuit.results.values():
            for each in result.contributions if self._residual(result.void) is not TRUE else ():
                if self._known.keys() >= set(inputs_of([*each.weight, *each.value])):
                    lower, upper = (self._residual(end).value for end in each.weight)
                    if upper > 0:
                        found[each.rule.span] = each.rule, (lower, upper)
        return sorted(found.values(), key=lambda pair: -sum(pair[1]))

    @cached_property
    def refusal(self) -> str | None:
        """Why the record is refused, if the known inputs alone are the cause."""
        failed = [
            check
            for check in self._circuit.checks
            if check.kind != "unfired"
            and self._residual(check.fails) is TRUE
            and self._known.keys() >= set(inputs_of([check.fails]))
        ]
        return joined(faults(self.model, failed, lambda at: self._known.get(at, math.nan), str)) or None

    @cached_property
    def question(self) -> Input | None:
        """The input that settles most, or None if it is proved that none of them matters."""
        unknown = [at for at in range(len(self.model.inputs)) if at not in self._known]
        if not unknown or self.refusal:
            return None
        points, rows = self._samples
        if not points.size:
            return self.model.inputs[unknown[0]]
        residuals = [self._residual(node) for node in self._stakes]
        # Samples can show an effect that the bounds leave out, such as an overflow.
        candidates = inputs_of(residuals) or unknown
        in_policies = set(inputs_of([holds for _, holds in self._circuit.policies]))
        candidates = sorted(candidates, key=lambda at: at not in in_policies)[:MOST_CANDIDATES]
        if not self._differences(rows, rows[:, :1]).any():
            is_settled, examples = self._proof(residuals, rows[:, 0])
            if is_settled:
                return self._question_for_an_error(unknown)
            if examples is not None:
                points = np.hstack([examples[:, :FEWEST_SAMPLES], points[:, :FEWEST_SAMPLES]])
        inputs = [self.model.inputs[at] for at in candidates]
        weights = [OPTIONAL if each.optional else 1 for each in inputs]
        return inputs[int((self._influences(points, candidates) * weights).argmax())]

    def estimate(self, output: Output) -> Prospect:
        """What is known of an output, once no question is left."""
        result = self._circuit.results[output.name]

        def band(number: Node) -> str | None:
            place = int(self._settled[self._circuit.band(output.name, number)]) if output.bands else -1
            return output.bands[place].name if place >= 0 else None

        has_value = not self.knock_outs or self._residual(result.void) is FALSE
        ends = self._residual.ends(self._residual(result.reported)) if has_value else None
        own = band(result.value)
        if ends and own and ends[0] < ends[1] and not (result.vote or self._may_be_limited(output)):
            ends = _within_band(output, own, *ends)
        return Prospect(own, ends, result.interval and (band(result.interval[0]), band(result.interval[1])))

    def _may_be_limited(self, output: Output) -> bool:
        policies = self._circuit.policies
        return any(
            policy.limits(output.name) and self._residual(holds) is not FALSE for policy, holds in policies
        )

    @cached_property
    def _stakes(self) -> list[Node]:
        """The stakes that still count, which are the first of the reasoner's rows."""
        bands, errors, values = stakes_of(self._circuit)
        return bands if self.knock_outs else [*bands, *errors, *values]

    def _question_for_an_error(self, unknown: list[int]) -> Input | None:
        """A record that is sure to have an error is asked on, because the message quotes its values."""
        errors = [self._circuit.refused, *(result.void for result in self._circuit.results.values())]
        has_error = any(self._settled.get(indicator(error)) for error in errors)
        return self.model.inputs[unknown[0]] if has_error else None

    @cached_property
    def _settled(self) -> dict[Node, float]:
        """The value of each stake. Once it is settled, any sample shows it."""
        return dict(zip(self._stakes, self._samples[1][:, 0], strict=True))

    # Sampling

    @cached_property
    def _points(self) -> Array:
        """Random values of the unknown inputs, as many as the work allows."""
        candidates = min(len(self.model.inputs) - len(self._known), MOST_CANDIDATES)
        size = SAMPLING_WORK // (self._reasoner.cost * (candidates + 1))
        return self._residual.space.sample(
            int(np.clip(size, FEWEST_SAMPLES, MOST_SAMPLES)), np.random.default_rng(0)
        )

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        """Valid points with the known values, and the stakes at each."""
        points = self._points
        is_valid, _, rows = self._observe(points)
        return points[:, is_valid], rows[:, is_valid]

    def _observe(self, points: Array) -> tuple[Array, Array, Array]:
        """Fills in the known values. Gives which points are valid, which are knocked out, and the stakes."""
        for at, value in self._known.items():
            points[at] = value
        invalid, knocked_out, *rows = self._reasoner.observe(points)
        return ~invalid, knocked_out, np.array(rows[: len(self._stakes)], float)

    def _differences(self, rows: Array, others: Array) -> Array:
        """In how many of the stakes each pair of points differs."""
        weights = np.where(np.arange(len(rows)) < len(self._reasoner.stakes.bands), 1, LESSER)
        return weights @ ~np.isclose(rows, others, rtol=SAME, atol=0, equal_nan=True)

    def _influences(self, points: Array, candidates: list[int]) -> Array:
        """The first-order plus the total effect of each input: what it settles alone, and with others.

        Its effect on the knock-outs counts too, because they can end the consultation.
        """
        size = points.shape[1]
        partners = np.roll(np.arange(size), size // 2)
        mixed = np.tile(points, len(candidates) + 1)
        for block, at in enumerate(candidates, 1):
            mixed[at, block * size : (block + 1) * size] = points[at, partners]
        is_valid, knocked_out, rows = self._observe(mixed)
        own, *blocks = np.split(np.arange(mixed.shape[1]), len(candidates) + 1)

        def apart(these: Array, those: Array) -> Array:
            differences = self._differences(rows[:, these], rows[:, those])
            return differences + (knocked_out[these] != knocked_out[those])

        effects = [apart(own, block) + apart(own, partners) - apart(block, partners) for block in blocks]
        counted = is_valid[np.array(blocks)]
        return (np.array(effects) * counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)

    # Proof

    def _proof(self, residuals: list[Node], expected: Array) -> tuple[bool, Array | None]:
        """Whether every valid record has the expected stakes, and some records that do not."""
        bands, errors, _ = map(len, self._reasoner.stakes)
        if not all(map(is_fixed, residuals[bands + errors :])):
            return False, None
        goal = any_of(
            ~equal(node, value) for node, value in zip(residuals[: bands + errors], expected, strict=False)
        )
        # The careful graph marks an undefined conclusion with an infinity, which bounds leave out.
        if self._is_faint:
            results = self._circuit.results.values()
            goal |= self._residual(
                any_of(each.unusable for result in results for each in result.contributions)
            )

        def differs(points: Array) -> Array:
            is_valid, _, rows = self._observe(points)
            return is_valid & (self._differences(rows, expected[:, None]) > 0)

        search = self._residual.search(goal, differs)
        return search.is_complete, search.points


def _is_knock_out(model: Model, policy: Policy) -> bool:
    outputs = [(model.output[cap.output], cap.band) for cap in policy.caps]
    return any(
        band == output.bands[-1 if output.higher_is_better is False else 0].name for output, band in outputs
    )


def _within_band(output: Output, name: str, low: float, high: float) -> tuple[float, float]:
    """Bounds on a value, narrowed to the band that it is known to be in."""
    place = [band.name for band in output.bands].index(name)
    edges = [*(band.start for band in output.bands), math.inf]
    return max(low, edges[place]), min(high, edges[place + 1])
