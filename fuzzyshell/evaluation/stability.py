"""The population stability index: how far a distribution has moved from a reference."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.graph.primitives import Array

PARTS = 10  # the customary number of bins
MOVED, SHIFTED = 0.1, 0.25  # the customary limits
BEYOND_CHANCE = 2  # times the mean PSI of chance, which ten bins pass about once in 30
EMPTY = 0.5  # rows in a bin that has none, whose logarithm would be infinite


class Shift(NamedTuple):
    """The population stability index (PSI) of one variable."""

    name: str
    psi: float
    chance: float  # about what two samples of one population would give

    @property
    def is_clear(self) -> bool:
        """Whether the rows are enough for the verdict: a PSI from few rows is high by chance alone."""
        return self.psi < MOVED or self.psi > BEYOND_CHANCE * self.chance

    @property
    def verdict(self) -> str:
        """One of "stable", "moved" and "shifted"."""
        if self.psi < MOVED:
            return "stable"
        return "moved" if self.psi < SHIFTED else "shifted"


class Paired(NamedTuple):
    """The values of an output or an input, in the rows to compare and in the reference."""

    name: str
    values: Array
    reference: Array
    is_category: bool


def paired(now: Portfolio, reference: Portfolio, rows: Array | slice = slice(None)) -> list[Paired]:
    """The output and then each input, beside its values in those `rows` of the reference."""
    columns = zip(now.rules.model.inputs, now.encoded.columns, reference.encoded.columns, strict=True)
    inputs = [Paired(each.name, new, old[rows], bool(each.categories)) for each, new, old in columns]
    return [Paired(now.output.name, now.values, reference.values[rows], bool(now.output.categories)), *inputs]


def shifts(now: Portfolio, reference: Portfolio) -> list[Shift]:
    """The PSI of the output, and then of each input, the least stable first."""
    return ranked([shift(*each) for each in paired(now, reference)])


def ranked(found: Sequence[Shift]) -> list[Shift]:
    """The output's shift, which is the first, and then the others from the greatest down."""
    return [found[0], *sorted(found[1:], key=lambda each: -each.psi)]


def shift(name: str, values: Array, reference: Array, is_category: bool = False) -> Shift:
    """The PSI over categories, or tenths of the reference. Missing and unreadable values have a bin each."""
    return shift_of_parts(Paired(name, values, reference, is_category), [slice(None)])[0]


def shift_of_parts(variable: Paired, parts: Sequence[Array | slice]) -> list[Shift]:
    """The same for each of some parts of the rows, none of them empty."""
    name, values, reference, is_category = variable
    known = reference[np.isfinite(reference)]
    if is_category:
        edges = ties = np.unique(np.append(known, values[np.isfinite(values)]))
    else:
        places = np.arange(1, PARTS) / PARTS
        edges = np.unique(np.quantile(known, places, method="lower")) if len(known) else known
        # A value that fills a tenth alone has its own bin, or a column of mostly one value would be blind.
        ties = np.array([edge for edge in edges if np.mean(known == edge) > 1 / PARTS])

    def counts(values: Array) -> Array:
        # Bin 0 is for unreadable values, and bin 1 for missing ones.
        bins = 2 + np.searchsorted(edges, values) + np.searchsorted(ties, values, "right")
        bins = np.where(np.isfinite(values), bins, np.isnan(values))
        return np.bincount(bins, minlength=3 + len(edges) + len(ties))

    before = counts(reference)
    return [_between(name, counts(values[rows]), before) for rows in parts]


def _between(name: str, counts: Array, before: Array) -> Shift:
    table = np.array([counts, before])
    table = table[:, table.any(axis=0)].clip(EMPTY)
    new, old = table / table.sum(axis=1, keepdims=True)
    chance = (len(new) - 1) * float(1 / counts.sum() + 1 / before.sum())
    return Shift(name, float((new - old) @ np.log(new / old)), chance)
