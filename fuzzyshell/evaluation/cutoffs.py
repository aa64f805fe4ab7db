"""The cut-off: the line between the rows that are approved and the others."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.engine import Circuit
from fuzzyshell.engine.margins import band_edge
from fuzzyshell.errors import FuzzyshellError, UsageError, did_you_mean
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.graph.nodes import Node, any_of
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language.describing import how_to_give_a_direction
from fuzzyshell.model import Output
from fuzzyshell.prose import quoted


class Cutoff(NamedTuple):
    """A cut-off on an output's scale, and the index of the band that named it, if one did.

    At the worst band, which every row reaches, the value is infinite.
    """

    value: float
    band: int | None = None
    points: float | None = None  # if that is how it was written


class Approval(NamedTuple):
    """The rows that pass a cut-off, and the cut-off in words."""

    passed: Array
    words: str
    cutoff: Cutoff


def read_cutoff(output: Output, given: str | float) -> Cutoff:
    """The cut-off for a number, for "560 points", or for a band's name, which means that band or better."""
    names = [band.name for band in output.bands]
    for index, name in enumerate(names):
        if name.casefold() == str(given).strip().casefold():
            return _at_band(output, index)
    if found := re.fullmatch(r"(-?\d+(?:\.\d+)?) ?points?", str(given).strip().casefold()):
        if output.scale is None:
            raise UsageError(f"{output.name} has no `points` line, so give the cut-off as a plain number.")
        return Cutoff(output.scale.edge(float(found[1])), points=float(found[1]))
    try:
        value = float(given)
    except ValueError:
        value = math.nan
    if output.categories:
        raise UsageError(f"The cut-off must be a category of {output.name}: {quoted(names)}.")
    if math.isfinite(value):
        low, high = output.range if output.range and output.outside != "allow" else (value, value)
        if not low <= value <= high:
            ends = f"{formatting.exact(low)} to {formatting.exact(high)}"
            hint = f' For points, write "{given} points".' if output.scale else ""
            raise UsageError(f"The cut-off is {given}, but {output.name} runs from {ends}.{hint}")
        return Cutoff(value)
    if not names:
        raise UsageError(f"{output.name} has no bands, so the cut-off must be a number, as in --cutoff 0.5.")
    hint = did_you_mean(str(given), names) or f" The bands are {quoted(names, 'and')}."
    raise UsageError(f"The cut-off must be a number or a band of {output.name}, not '{given}'.{hint}")


def approval(portfolio: Portfolio, given: str | float | None) -> Approval:
    """Who passes a cut-off, after the policies. By default it is the best band, or the middle of the range.

    A number stands for the edge of the best band, so a row that a policy keeps out of that band never passes.
    """
    output = portfolio.output
    require_direction(output)
    cutoff = _default(output) if given is None else read_cutoff(output, given)
    if cutoff.band is None:
        passed = passes(output, portfolio.values, cutoff.value) & ~held_back(portfolio, best_band(output))
    elif output.higher_is_better:
        passed = portfolio.bands >= cutoff.band
    else:
        passed = (portfolio.bands >= 0) & (portfolio.bands <= cutoff.band)
    return Approval(passed, in_words(output, cutoff), cutoff)


def require_direction(output: Output) -> None:
    """Raises FuzzyshellError unless the file says which end of the output is good."""
    if output.higher_is_better is None:
        raise FuzzyshellError(
            f"Approval rates need to know which way {output.name} is good for the applicant. "
            f"{how_to_give_a_direction(output)}"
        )


def in_words(output: Output, cutoff: Cutoff) -> str:
    """What a row must have to pass: 'the band “Refer” or better', or 'a value of at least 0.5'."""
    if cutoff.band is None and cutoff.points is not None:
        return f"at least {formatting.exact(cutoff.points)} points"
    if cutoff.band is None:
        side = "of at least" if output.higher_is_better else "below"
        return f"a value {side} {formatting.exact(cutoff.value)}"
    words = f"{'the category' if output.categories else 'the band'} “{output.bands[cutoff.band].name}”"
    return words if cutoff.band == best_band(output) else f"{words} or better"


def passes(output: Output, values: Array, cutoff: float) -> Array:
    """Whether each value is on the good side of the cut-off. One that is on it goes with the higher ones."""
    return values >= band_edge(cutoff) if output.higher_is_better else values < band_edge(cutoff)


def held_back(portfolio: Portfolio, band: int) -> Array:
    """Whether a policy declines each row or keeps it out of that band, whatever its value."""
    output = portfolio.output
    names = [each.name for each in output.bands]
    worse = names[: max(band, 1)] if output.higher_is_better else names[min(band + 1, len(names) - 1) :]

    def any_holds(circuit: Circuit) -> list[Node]:
        caps = [(cap, holds) for policy, holds in circuit.policies for cap in policy.caps]
        return [any_of(holds for cap, holds in caps if cap.output == output.name and cap.band in worse)]

    (holds,) = portfolio.rules.engine.view(any_holds).many(portfolio.encoded.columns, portfolio.size)
    return holds.astype(bool) & portfolio.has_result


def bands_by_value(output: Output, values: Array) -> Array:
    """The index of the band that each value lies in, without any policy."""
    return np.searchsorted([band_edge(band.start) for band in output.bands[1:]], values, "right")


def _default(output: Output) -> Cutoff:
    if len(output.bands) > 1:
        return _at_band(output, best_band(output))
    if output.range is None:
        raise UsageError(f"{output.name} has no bands, so give the cut-off as a number: --cutoff 0.5.")
    return Cutoff(sum(output.range) / 2)


def best_band(output: Output) -> int:
    """The index of the band at the good end."""
    return len(output.bands) - 1 if output.higher_is_better else 0


def _at_band(output: Output, index: int) -> Cutoff:
    """The band's worse end: its start, or where higher is worse, the start of the next band."""
    above = index + 1 if output.higher_is_better is False else index
    if above == len(output.bands):
        return Cutoff(math.inf, index)
    return Cutoff(output.bands[above].start, index, output.bands[above].points)
