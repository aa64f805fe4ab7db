"""Bands that no record gets.

Each band is looked for in the pool of samples, then among the records for which a policy names it, then by
coordinate ascent, and last by interval branch and bound, which alone can prove that it is out of reach.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.budget import Budget
from fuzzyshell.checking.findings import Finding, figures, unfinished
from fuzzyshell.graph.nodes import FALSE, any_of, equal
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.search.boxes import satisfy, search
from fuzzyshell.search.points import predicate
from fuzzyshell.search.space import Space

STARTS = 4  # of the coordinate ascent, so that one local maximum does not stop it
VALUES_TRIED = 48  # for each input in a sweep: this many of its grid, and this many at random
LEAST_GAIN = 1e-6  # a sweep that gains a smaller share is the last
SAME_VALUE = 1e-5  # relative: the record that is shown has the value that the message gives
POLICY_SHARE, PROOF_SHARE = 0.5, 0.3  # of the time that is left, for one band


def unreached_bands(space: Space, output: Output, budget: Budget) -> Iterator[Finding]:
    """A warning for each band of the output that no record was found to get."""
    if not output.bands:
        return
    bands = _BandSearch(space, output)
    # The outer bands first: the way to them passes through the others.
    middle = (len(output.bands) - 1) / 2
    for index in sorted(range(len(output.bands)), key=lambda index: -abs(index - middle)):
        if finding := bands.finding(index, budget):
            yield finding


class _BandSearch:
    """The search for the bands of one output. It remembers every band that any point has reached."""

    def __init__(self, space: Space, output: Output) -> None:
        self.space, self.output, self.run = space, output, space.outcomes(output.name)
        self.edges = [*(band.start for band in output.bands), np.inf]
        self.reached: set[float] = set()
        self.pooled = self._scored(space.pool)

    def finding(self, index: int, budget: Budget) -> Finding | None:
        if index in self.reached:
            return None
        policies_are_searched = self._try_policies(index, budget.share(POLICY_SHARE))
        if index in self.reached:
            return None
        nearest = self._ascend(index, budget)
        if index in self.reached:
            return None
        name, circuit = self.output.name, self.space.circuit
        goal = equal(circuit.band(name, circuit.results[name].value), index)
        points, is_proved = satisfy(
            self.space, goal, budget.share(PROOF_SHARE), lambda points: self._scored(points)[0] == index
        )
        if points is not None:
            return None
        if is_proved or policies_are_searched:
            return self._unreached(index, nearest, is_proved)
        band = self.output.bands[index]
        return unfinished(f'whether a policy can make {name} "{band.name}"', band.span)

    def _scored(self, points: Array) -> list[Array]:
        """The band and the value at each point."""
        bands, values = self.run(points)
        self.reached.update(bands.tolist())
        return [bands, values]

    def _nearness(self, index: int, bands: Array, values: Array) -> Array:
        """0 in the band. Elsewhere below -1, and lower the further off the value and the band are."""
        distance = abs(values - values.clip(self.edges[index], self.edges[index + 1]))
        outside = np.nan_to_num(-1 - distance, nan=-np.inf) * (1 + abs(bands - index))
        return np.where(bands == index, 0, outside)

    def _try_policies(self, index: int, budget: Budget) -> bool:
        """Scores records for which a policy names the band. False if time ran out before any was found."""
        named = self.output.name, self.output.bands[index].name
        naming = [
            holds
            for policy, holds in self.space.circuit.policies
            if any((cap.output, cap.band) == named for cap in policy.caps)
        ]
        goal = any_of(naming) & self.space.valid
        if goal is FALSE:
            return True
        points, is_complete = search(self.space, goal, budget, predicate(goal))
        if points is not None:
            self._scored(points)
        return is_complete or points is not None

    def _ascend(self, index: int, budget: Budget) -> Array:
        """The nearest point that coordinate ascent finds, starting from the best of the pool."""
        space, random = self.space, np.random.default_rng(0)
        pooled = self._nearness(index, *self.pooled)
        starts = np.argsort(-pooled, kind="stable")[:STARTS]
        points, scores = space.pool[:, starts], pooled[starts]
        while True:
            before = scores.max()
            for at, axis in enumerate(space.inputs):
                values = [*random.permutation(axis.grid)[:VALUES_TRIED], *axis.draw(VALUES_TRIED, random)]
                if at in space.missing:
                    values.append(np.nan)
                trials = np.repeat(points[:, :, None], len(values) + 1, axis=2)  # the first stays as it is
                trials[at, :, 1:] = values
                tried = self._nearness(index, *self._scored(trials.reshape(len(points), -1)))
                tried = tried.reshape(len(starts), -1)
                points, scores = trials[:, np.arange(len(starts)), tried.argmax(axis=1)], tried.max(axis=1)
                if scores.max() == 0:
                    break
            is_gaining = before * (1 - LEAST_GAIN) < scores.max() < 0
            if not (is_gaining and budget.left):
                return points[:, scores.argmax()]

    def _unreached(self, index: int, point: Array, is_proved: bool) -> Finding:
        model, name, band = self.space.model, self.output.name, self.output.bands[index]
        noun = "category" if self.output.categories else "band"
        message = f'No record {"can get" if is_proved else "was found that gets"} the {noun} "{band.name}".'
        value = self.run(point[:, None])[1].item()
        if np.isnan(value) or self.output.categories:
            return Finding("unreachable-band", message, band.span, "warning")
        point = self.space.simplified(
            point, lambda points: np.isclose(self.run(points)[1], value, SAME_VALUE)
        )
        is_inside = band.start <= value < self.edges[index + 1]
        if is_inside and any(policy.limits(name) for policy in model.policies):
            message += f" {name} can be {figures(value)[0]}, but a policy then caps the band."
        else:
            nearest = figures(value, band.start)[0]
            if (scale := self.output.scale) and self.output.has_bands_in_points and 0 < value < 1:
                nearest += f", or {formatting.points(scale.of_probability(value), self.output)} points"
            message += f" The nearest value of {name} that was found is {nearest}."
            if model.kind(name) == "mamdani" and self.output.operators.defuzzification == "centroid":
                message += " A centroid stays well inside the range. Move the band's edge or the outer terms."
        return Finding("unreachable-band", message, band.span, "warning", (self.space.record(point),))
