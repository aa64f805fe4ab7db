"""The population stability index: how far a distribution has moved from a reference."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.graph.primitives import Array

PARTS = 10  # the customary number of bins
MOVED, SHIFTED = 0.1, 0.25  # the customary limits
EMPTY = 0.5  # rows in a bin that has none, whose logarithm would be infinite


class Shift(NamedTuple):
    """The population stability index (PSI) of one variable."""

    name: str
    psi: float
    chance: float  # about what two samples of one population would give

    @property
    def verdict(self) -> str:
        """One of "stable", "moved" and "shifted"."""
        if self.psi < MOVED:
            return "stable"
        return "moved" if self.psi < SHIFTED else "shifted"


def shifts(now: Portfolio, reference: Portfolio) -> list[Shift]:
    """The PSI of the output, and then of each input, the least stable first."""
    columns = zip(now.rules.model.inputs, now.encoded.columns, reference.encoded.columns, strict=True)
    inputs = [shift(each.name, new, old, bool(each.categories)) for each, new, old in columns]
    result = shift(now.output.name, now.values, reference.values, bool(now.output.categories))
    return [result, *sorted(inputs, key=lambda each: -each.psi)]


def shift(name: str, values: Array, reference: Array, is_category: bool = False) -> Shift:
    """The PSI over categories, or tenths of the reference. Missing and unreadable values have a bin each."""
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

    table = np.array([counts(values), counts(reference)])
    table = table[:, table.any(axis=0)].clip(EMPTY)
    new, old = table / table.sum(axis=1, keepdims=True)
    chance = (len(new) - 1) * (1 / len(values) + 1 / len(reference))
    return Shift(name, float((new - old) @ np.log(new / old)), chance)
