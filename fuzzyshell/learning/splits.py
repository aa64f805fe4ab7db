"""Dividing rows so that each part gets its share of every outcome, and no group is on both sides."""

import numpy as np

from fuzzyshell.graph.primitives import Array

STRATA = 10


def _ranks(target: Array, groups: Array | None, seed: int) -> Array:
    """Each row's place in a line of groups or rows, sorted by outcome and shuffled among like ones."""
    members = np.arange(len(target)) if groups is None else np.unique(groups, return_inverse=True)[1]
    means = np.bincount(members, target) / np.bincount(members)
    edges = np.quantile(means, np.linspace(0, 1, STRATA + 1))
    strata = np.searchsorted(edges, means, "left") + np.searchsorted(edges, means, "right")
    order = np.lexsort((np.random.default_rng(seed).random(len(means)), strata))
    return np.argsort(order)[members]


def held_out(target: Array, fraction: float, groups: Array | None = None, seed: int = 0) -> Array:
    """True for about that fraction of the rows."""
    ranks = _ranks(target, groups, seed)
    fraction = fraction and max(fraction, 1 / (ranks.max() + 1))  # at least one group
    return np.floor((ranks + 1) * fraction + 0.5) > np.floor(ranks * fraction + 0.5)


def fold_numbers(target: Array, count: int, groups: Array | None = None, seed: int = 0) -> Array:
    """Each row's fold, from 0."""
    return _ranks(target, groups, seed + 1) % count
