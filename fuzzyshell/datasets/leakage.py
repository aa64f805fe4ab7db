"""Target leakage: columns that predict the target so well that they were probably filled in afterwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.formatting import fixed, percent
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input

SUSPECT = 0.9  # the share of the target's variance, or of the rows with a missing value, that is too good
SUSPECT_AUC = 0.98  # no honest column of a credit file comes near this alone
FEWEST_FOR_AUC = 10  # rows with each outcome
MOST_ROWS, BINS = 20_000, 100  # plenty to see a share as large as that
FEWEST_MISSING = 30  # rows; fewer can share an outcome by chance
# Some of a column's values give a part away if this share of their rows has the rarer outcome, and they
CERTAIN, LEAST_CAUGHT = 0.98, 0.1  # hold this share of all the rows that have it
FEW_VALUES = 20  # of so many, each is looked at alone
FEWEST_RARE = 5  # rows with the rarer outcome; fewer can lie at the end of any column by chance
FEWEST_BINS, ROWS_PER_BIN = 4, 6  # smaller bins would fit noise
FEWEST_DEGREES_OF_FREEDOM = 10
_ADVICE = "If that is known only after the outcome, leave the column out with --ignore."


def leakage_notes(inputs: Sequence[Input], cases: Cases) -> Iterator[str]:
    """A warning for each input whose values, or whose missing values, tell the target almost exactly."""
    for variable, column in zip(inputs, cases.columns, strict=True):
        if sign := _sign_of_leak(variable.column or variable.name, column, cases):
            yield f"{sign} {_ADVICE}"


def leaks(column: Array, cases: Cases) -> bool:
    """Whether a column, which has a value or NaN for each of the cases, all but gives their target away."""
    return bool(_sign_of_leak("", column, cases))


def _sign_of_leak(name: str, column: Array, cases: Cases) -> str:
    """A sentence on how the column gives the target away, or nothing if it does not."""
    is_yes = cases.target == cases.target.max()
    if cases.is_binary and min(is_yes.sum(), (~is_yes).sum()) < FEWEST_RARE:
        return ""
    is_missing = np.isnan(column)
    # In a column that is mostly empty, the missing values make a bin of their own.
    rows = np.flatnonzero(~is_missing) if is_missing.mean() < 0.5 else np.arange(len(column))
    rows = rows[:: len(cases) // MOST_ROWS + 1]
    if (share := explained(column[rows], cases.target[rows], BINS)) >= SUSPECT:
        return f"{name} alone gives the target away: it explains {percent(share, 0)} of its variance."
    if not cases.is_binary:
        return ""
    if (auc := _auc_alone(column[rows], is_yes[rows])) >= SUSPECT_AUC:
        return f"{name} alone all but gives the target away: its AUC is {fixed(auc, 3)}."
    is_rarer = is_yes if is_yes.mean() < 0.5 else ~is_yes
    if is_missing.sum() >= FEWEST_MISSING and (share := is_rarer[is_missing].mean()) >= SUSPECT:
        return (
            f"A missing value in {name} gives the target away: {percent(share, 0)} of the "
            f"{is_missing.sum():,} rows without a value have one outcome, against "
            f"{percent(is_rarer.mean(), 0)} of all rows."
        )
    values, counts = np.unique(column[~is_missing], return_counts=True)
    if len(values) < 2:
        return ""
    # An amount recovered is 0, and a note of collection is "no", for all but some of the bad loans.
    is_unusual = ~is_missing & (column != values[counts.argmax()])
    groups = [is_unusual, ~is_missing]
    if len(values) <= FEW_VALUES:
        groups += [column == each for each in values]
    for group in groups:
        caught = is_rarer[group].sum()
        if caught >= max(FEWEST_MISSING, LEAST_CAUGHT * is_rarer.sum(), CERTAIN * group.sum()):
            return (
                f"{name} gives the target away in part: {percent(caught / group.sum(), 0)} of the "
                f"{group.sum():,} rows that it sets apart have one outcome, against "
                f"{percent(is_rarer.mean(), 0)} of all rows."
            )
    return ""


def _auc_alone(column: Array, is_yes: Array) -> float:
    """The AUC of the column's own order, or if it has few values, of their order by outcome."""
    _, places = np.unique(column, return_inverse=True)
    yes, no = np.bincount(places, is_yes), np.bincount(places, ~is_yes)
    fewer = min(yes.sum(), no.sum())
    if fewer < FEWEST_FOR_AUC:
        return 0.5
    if len(yes) <= min(BINS, fewer):  # with more values than that, any column could be sorted to fit
        order = np.argsort(yes / (yes + no))
        yes, no = yes[order], no[order]
    auc = float(yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum()))  # Mann and Whitney's U, from counts
    return max(auc, 1 - auc)


def explained(column: Array, target: Array, bins: int) -> float:
    """The share of the target's variance that quantile bins of the column explain: the adjusted R²."""
    edges = np.unique(column)
    if len(edges) > (most := max(FEWEST_BINS, min(bins, len(column) // ROWS_PER_BIN))):
        edges = np.unique(np.sort(column)[:: len(column) // most])
    places = np.searchsorted(edges, column) + np.searchsorted(edges, column, "right")  # a tie has its own
    counts = np.bincount(places)
    freedom = len(target) - np.count_nonzero(counts)
    if freedom < FEWEST_DEGREES_OF_FREEDOM or not target.var():
        return 0.0
    residuals = target - (np.bincount(places, target) / counts.clip(1))[places]
    return float(1 - residuals @ residuals / freedom / target.var(ddof=1))
