"""From rules' degrees and output sets to a crisp value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuzzyshell.fuzzy.averages import Crisp, average, between, karnik_mendel
from fuzzyshell.fuzzy.mamdani.edges import area_and_moment
from fuzzyshell.fuzzy.mamdani.kernels import Aggregate, Defuzzifier
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.fuzzy.mamdani.quadrature import Quadrature
from fuzzyshell.fuzzy.operators import disjoin
from fuzzyshell.fuzzy.shapes import Bounds
from fuzzyshell.graph.nodes import ONE, Node, constant, indicator, is_fixed, kernel, ratio, total, walk, where

LOWER, UPPER = 0, 1
SUMMIT = 1e-8  # of the range: the summit of a sum of curves can be placed only to half the digits of a float


class Implication(NamedTuple):
    """A rule's degree, and the set that it concludes as a graph of `outlines.PLACE`."""

    weight: Bounds
    set: Bounds


@dataclass(frozen=True)
class Mamdani:
    """Mamdani inference for one output: implication, aggregation, and defuzzification or type reduction."""

    range: tuple[float, float]
    landmarks: tuple[float, ...]
    implication: str
    aggregation: str
    limits: tuple[float, ...] = ()  # band edges and the like: beside them, a value's last digits matter
    is_learning: bool = False  # then derivatives matter more than the last digits
    is_exported: bool = False  # then nothing is compiled, so even a long formula beats a kernel

    def defuzzified(self, method: str, rules: Sequence[Implication], side: int) -> tuple[Node, Node]:
        """The size of the lower or the upper union, and its crisp value."""
        aggregate, heights = self._aggregate(rules, side)
        is_scaled = self.implication == "product"
        is_long = is_scaled and self.aggregation == "max" and len(heights) > 1
        if (
            method == "centroid"
            and (not is_long or self.is_exported or self.is_learning)
            and not _parameters([aggregate])
            and (edges := aggregate.edges(heights)) is not None
        ):
            area, moment = area_and_moment(edges)
            return area, aggregate.place(ratio(moment, area))
        if (method, self.aggregation) == ("centroid", "sum") and (is_scaled or not self.is_learning):
            # Each set is measured alone, and only once if it is only scaled.
            alone = [_defuzzifier(method, [aggregate.alone(at)]) for at in range(aggregate.which[-1] + 1)]
            areas, centers = [], []
            for height, index in zip(heights, aggregate.which, strict=True):
                area, center, *_ = self._searched(alone[index], [ONE if is_scaled else height])
                areas.append(height * area if is_scaled else area)
                centers.append(center)
            return total(areas), average(areas, centers).value
        size, value, *_ = self._searched(_defuzzifier(method, [aggregate]), heights)
        if method.endswith("maxima") and self.aggregation != "max":
            for limit in self.limits:
                value = where(abs(value - limit) < SUMMIT * (self.range[1] - self.range[0]), limit, value)
        return size, value

    def karnik_mendel(self, rules: Sequence[Implication]) -> Crisp:
        """Centroid type reduction: the Karnik-Mendel interval of the lower and the upper union."""
        (lower, lower_heights), (upper, upper_heights) = (
            self._aggregate(rules, side) for side in (LOWER, UPPER)
        )
        size, left, right, *middle = self._searched(
            _defuzzifier("karnik_mendel", [lower, upper]), [*lower_heights, *upper_heights]
        )
        return Crisp(middle[0], size > 0, (left, right)) if middle else between((left, right), size > 0)

    def center_of_sets(self, rules: Sequence[Implication]) -> Crisp:
        """Center-of-sets type reduction: Karnik-Mendel over the centroid of each rule's set."""
        sets = dict.fromkeys(rule.set for rule in rules)
        centers = {each: self.karnik_mendel([Implication((ONE, ONE), each)]) for each in sets}
        weights, values = [], []
        for (lower, upper), each in rules:
            in_range = indicator(centers[each].fired)
            weights.append((lower * in_range, upper * in_range))
            values.append(centers[each].interval or (ONE, ONE))
        return karnik_mendel(weights, values)

    def _aggregate(self, rules: Sequence[Implication], side: int) -> tuple[Aggregate, list[Node]]:
        weights: dict[Node, list[Node]] = defaultdict(list)
        for rule in sorted(rules, key=lambda rule: rule.set[side].rank):
            weights[rule.set[side]].append(rule.weight[side])
        # Where implication distributes over aggregation, the rules that share a set are one height.
        if self.aggregation == "max" or (self.implication, self.aggregation) == ("product", "sum"):
            weights = {each: [disjoin(self.aggregation, shared)] for each, shared in weights.items()}
        which = tuple(index for index, shared in enumerate(weights.values()) for _ in shared)
        outline = Outline(tuple(weights), *self.range, self.landmarks)
        heights = [weight for shared in weights.values() for weight in shared]
        return Aggregate(outline, which, self.implication, self.aggregation), heights

    def _searched(self, defuzzifier: Defuzzifier, heights: Sequence[Node]) -> list[Node]:
        method, aggregates, parameters = defuzzifier.method, defuzzifier.aggregates, defuzzifier.parameters
        if not parameters and all(map(is_fixed, heights)):
            return [constant(part) for part in defuzzifier.plainly([each.value for each in heights])]
        if self.is_learning and not method.endswith("maxima"):
            return kernel(Quadrature(method, aggregates, parameters), 4, *heights, *parameters)
        return kernel(defuzzifier, 3, *heights, *parameters)


def _defuzzifier(method: str, aggregates: Sequence[Aggregate]) -> Defuzzifier:
    return Defuzzifier(method, tuple(aggregates), _parameters(aggregates))


def _parameters(aggregates: Sequence[Aggregate]) -> tuple[Node, ...]:
    degrees = [degree for aggregate in aggregates for degree in aggregate.outline.degrees]
    return tuple(node for node in walk(degrees) if node.op == "parameter")
