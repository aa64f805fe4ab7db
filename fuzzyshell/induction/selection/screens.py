"""Quick tests that an input must pass before any search."""

from collections.abc import Iterator, Mapping

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.selection.regression import Regression

BINS = 5


def dummies(codes: Array) -> Array:
    """A column for each value but the commonest. Gaps are a value."""
    _, kinds, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return (kinds[:, None] == np.delete(np.arange(len(counts)), counts.argmax())).astype(float)


def anova(block: Array, mean_only: Regression, is_number: bool) -> float:
    """The p-value of a one-way analysis of variance.

    A number is also tested by its fifths, or one that is adverse at both ends would be thrown out.
    """
    p_value = mean_only.evidence(block).p_value
    if not is_number or len(np.unique(block[:, 0])) < 3:
        return p_value
    edges = np.quantile(block[:, 0], np.arange(1, BINS) / BINS)
    bins = np.searchsorted(edges, block[:, 0], "left") + np.searchsorted(edges, block[:, 0], "right")
    return min(1.0, 2 * p_value, 2 * mean_only.evidence(dummies(bins)).p_value)


def inflated(
    columns: Mapping[int, Array], limit: float, p_values: Mapping[int, float]
) -> Iterator[tuple[int, float]]:
    """The columns to drop, with their variance inflation factors, until none is above the limit.

    Of those above it, the one least related to the target goes first.
    """
    keys = list(columns)
    correlations = np.corrcoef([columns[key] for key in keys]) if keys[1:] else np.eye(len(keys))
    while keys[1:]:
        factors = np.diag(np.linalg.inv(correlations + 1e-10 * np.eye(len(keys))))
        if not len(above := np.flatnonzero(factors > limit)):
            break
        at = max(above.tolist(), key=lambda at: (p_values[keys[at]], at))
        yield keys.pop(at), float(factors[at])
        correlations = np.delete(np.delete(correlations, at, 0), at, 1)
