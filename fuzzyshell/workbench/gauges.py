"""Where the bands, their edges and the result stand on the gauge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyshell.formatting import exact
from fuzzyshell.model import Output
from fuzzyshell.reporting.figures import style

DOUBLINGS = 3  # of the odds, that a gauge in points shows beyond its outer edges
LETTER = 0.024  # of a narrow gauge, for each letter of a number under it


class GaugeBand(NamedTuple):
    """One band, from `start` to `end` as shares of the gauge."""

    name: str
    colour: str
    start: float
    end: float


class Gauge:
    """The gauge of an output with a range. It is in points if the bands are."""

    def __init__(self, output: Output) -> None:
        assert output.range is not None
        self._scale, bands = output.scale if output.has_bands_in_points else None, output.written_bands
        edges, (self.low, self.high) = [band.start for band in bands[1:]], output.range
        if self._scale:
            margin = DOUBLINGS * self._scale.doubling
            self.low, self.high = edges[0] - margin, edges[-1] + margin
        colours = dict(zip((band.name for band in output.bands), style.band_colors(output), strict=True))
        ends = [0, *map(self._share, edges), 1]
        self.stretches = [
            GaugeBand(band.name, colours[band.name], *ends[at : at + 2]) for at, band in enumerate(bands)
        ]
        self.numbers = self._spaced(edges if self._scale else [self.low, self.high, *edges])

    def place(self, value: float) -> float:
        """Of a value of the output, from 0 to 1."""
        return self._share(self._scale.of_probability(value) if self._scale else value)

    def _share(self, number: float) -> float:
        return min(max((number - self.low) / (self.high - self.low), 0), 1)

    def _spaced(self, numbers: Sequence[float]) -> list[tuple[float, str]]:
        """Each number that has room beside the earlier ones, with its place."""
        kept: list[tuple[float, str]] = []
        for place, text in zip(map(self._share, numbers), map(exact, numbers), strict=True):
            if all(abs(place - other) >= LETTER * (max(len(text), len(its)) + 1) for other, its in kept):
                kept.append((place, text))
        return kept
