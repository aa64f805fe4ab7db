"""The cut-off: the line between the rows that are approved and the others."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.engine.margins import band_edge
from fuzzyshell.errors import FuzzyshellError, UsageError, did_you_mean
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


class Approval(NamedTuple):
    """The rows that pass a cut-off, and the cut-off in words."""

    passed: Array
    words: str
    cutoff: Cutoff


def read_cutoff(output: Output, given: str | float) -> Cutoff:
    """The cut-off for a number, or for a band's name, which means that band or better."""
    names = [band.name for band in output.bands]
    for index, name in enumerate(names):
        if name.casefold() == str(given).strip().casefold():
            return _at_band(output, index)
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
            raise UsageError(f"The cut-off is {given}, but {output.name} runs from {ends}.")
        return Cutoff(value)
    if not names:
        raise UsageError(f"{output.name} has no bands, so the cut-off must be a number, as in --cutoff 0.5.")
    hint = did_you_mean(str(given), names) or f" The bands are {quoted(names, 'and')}."
    raise UsageError(f"The cut-off must be a number or a band of {output.name}, not '{given}'.{hint}")


def approval(output: Output, values: Array, bands: Array, given: str | float | None) -> Approval:
    """Who passes a cut-off, after the policies. By default it is the best band, or the middle of the range.

    `bands` has each row's band index, or -1 for none.
    """
    if output.higher_is_better is None:
        raise FuzzyshellError(
            f"Approval rates need to know which way {output.name} is good for the applicant. "
            f"{how_to_give_a_direction(output)}"
        )
    cutoff = _default(output) if given is None else read_cutoff(output, given)
    if cutoff.band is not None:
        words = f"{'the category' if output.categories else 'the band'} “{output.bands[cutoff.band].name}”"
        if cutoff.band != _best_band(output):
            words += " or better"
        return Approval(_is_in_or_better(output, bands, cutoff.band), words, cutoff)
    if output.higher_is_better:
        passed, words = values >= band_edge(cutoff.value), "a value of at least"
    else:
        passed, words = values < band_edge(cutoff.value), "a value below"
    if output.bands:  # a policy may hold a row below the band in which passing begins
        starts = [band.start for band in output.bands[1:]]
        first = int(np.searchsorted(starts, cutoff.value, "right" if output.higher_is_better else "left"))
        passed &= _is_in_or_better(output, bands, first)
    return Approval(passed, f"{words} {formatting.exact(cutoff.value)}", cutoff)


def bands_by_value(output: Output, values: Array) -> Array:
    """The index of the band that each value lies in, without any policy."""
    return np.searchsorted([band_edge(band.start) for band in output.bands[1:]], values, "right")


def _default(output: Output) -> Cutoff:
    if len(output.bands) > 1:
        return _at_band(output, _best_band(output))
    if output.range is None:
        raise UsageError(f"{output.name} has no bands, so give the cut-off as a number: --cutoff 0.5.")
    return Cutoff(sum(output.range) / 2)


def _best_band(output: Output) -> int:
    return len(output.bands) - 1 if output.higher_is_better else 0


def _at_band(output: Output, index: int) -> Cutoff:
    """The band's worse end: its start, or where higher is worse, the start of the next band."""
    starts = [*(band.start for band in output.bands), math.inf]
    return Cutoff(starts[index + 1] if output.higher_is_better is False else starts[index], index)


def _is_in_or_better(output: Output, bands: Array, index: int) -> Array:
    return bands >= index if output.higher_is_better else (bands >= 0) & (bands <= index)
