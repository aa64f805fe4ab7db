"""The views of the graph that decisions and batches are read from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeVar

from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.graph.nodes import NAN, Node, where
from fuzzyshell.language import parse
from fuzzyshell.records.expectations import with_expectations

T = TypeVar("T")

VALUE, BAND, DEFAULTED, LOWER, UPPER = range(5)
UNPICKLED = 8  # rule bases kept, so that a pool's many tasks and results need not each compile their own


class Details(NamedTuple):
    """What a decision works out only when it is asked."""

    end_bands: Sequence[float]  # two for each output
    supports: Sequence[float]
    shown: Sequence[float]
    holding: Sequence[bool]  # for each policy


class Scorer:
    """A rule base's text, compiled. It pickles as the text."""

    def __init__(self, text: str, name: str = "<text>") -> None:
        self.text, self.model = text, with_expectations(parse(text, name))
        self.engine = Engine(self.model)
        self.results = self.engine.view(_results)
        self.details = self.engine.view(_details)
        self.checks = self.engine.view(_checks)
        self.firing = self.engine.view(_firing)
        self.supports = self.engine.view(_supports)
        self.shown = self.engine.view(_shown)
        self.offsets = {name: 1 + 5 * index for index, name in enumerate(self.model.output)}
        scaled = [each.name for each in self.model.outputs if each.scale]
        self.points_at = {name: at for at, name in enumerate(scaled, 1 + 5 * len(self.offsets))}
        supports = sum(len(each.categories) for each in self.model.outputs)
        self._detail_cuts = list(accumulate([2 * len(self.offsets), supports, len(self.model.shown)]))

    def __reduce__(self) -> tuple[Callable[[str], Scorer], tuple[str]]:
        return _unpickled, (self.text,)

    def details_of(self, encoded: Sequence[float]) -> Details:
        """The view `details` for one record, cut into its parts."""
        found, (a, b, c) = self.details.one(encoded), self._detail_cuts
        return Details(found[:a], found[a:b], found[b:c], found[c:])

    def supports_of(self, name: str, supports: Sequence[T]) -> dict[str, T]:
        """One output's part of what the view `supports` gives, by category."""
        places = ((each.name, category) for each in self.model.outputs for category in each.categories)
        return {category: x for (output, category), x in zip(places, supports, strict=True) if output == name}

    def output_named(self, name: object) -> str:
        """The output's name as it was declared. Names ignore letter case."""
        for declared in self.offsets:
            if declared.casefold() == str(name).casefold():
                return declared
        raise KeyError(f"There is no output {name!r}. The outputs are {', '.join(self.offsets)}.")


@lru_cache(UNPICKLED)
def _unpickled(text: str) -> Scorer:
    return Scorer(text)


def _results(circuit: Circuit) -> list[Node]:
    """Whether the record has an error, then five nodes for each output, then the points of each scale."""
    nodes = [circuit.faulty]
    for name in circuit.model.output:
        result = circuit.results[name]
        ends = [circuit.shown(name, end) for end in result.interval] if result.interval else [NAN, NAN]
        nodes += [circuit.shown(name, result.reported), circuit.band(name, result.value)]
        nodes += [result.defaulted & ~circuit.refused, *ends]
    scaled = (output.name for output in circuit.model.outputs if output.scale)
    return nodes + [circuit.shown(name, points_of(circuit, name)) for name in scaled]


def points_of(circuit: Circuit, name: str) -> Node:
    """An output's points. They come from the log odds, which keep their digits where the value is near 1."""
    output, result = circuit.model.output[name], circuit.results[name]
    assert output.scale is not None
    points = output.scale.of_log_odds(result.raw)
    if output.default is None:
        return points
    return where(result.fired, points, float(output.scale.of_probability(output.default.value)))


def _details(circuit: Circuit) -> list[Node]:
    """The parts of `Details`, one after another. A view for each would compile most of the graph again."""
    results = [(name, circuit.results[name]) for name in circuit.model.output]
    bands = [
        circuit.band(name, end) for name, result in results for end in result.interval or [result.value] * 2
    ]
    holding = [holds & ~circuit.refused for _, holds in circuit.policies]
    return [*bands, *_supports(circuit), *_shown(circuit), *holding]


def _shown(circuit: Circuit) -> list[Node]:
    return [circuit.shown_let(let.name) for let in circuit.model.shown]


def _supports(circuit: Circuit) -> list[Node]:
    """The support of each category of each output, or NaN where the output has no value."""
    votes = ((name, circuit.results[name].vote) for name in circuit.model.output)
    return [circuit.shown(name, support) for name, vote in votes if vote for support in vote.supports]


def _checks(circuit: Circuit) -> list[Node]:
    return [check.fails for check in circuit.checks]


def _firing(circuit: Circuit) -> list[Node]:
    """For each conclusion, the two ends of its weight, then the points that it adds, or NaN."""
    nodes = []
    for name in circuit.model.output:
        result, adds = circuit.results[name], circuit.model.kind(name) == "scorecard"
        for each in result.contributions:
            lower, upper = (where(circuit.refused | result.void, 0, end) for end in each.weight)
            nodes += [lower, upper, (lower + upper) * (each.value[0] + each.value[1]) / 4 if adds else NAN]
    return nodes
