"""Rows that repeat others, as they do after a bad join, or where the bad loans were oversampled."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.hashing import count_distinct, mixed
from fuzzyshell.graph.primitives import Array

LEAST_SHARE = 0.02  # of the rows; fewer copies mislead no search
MOST_CHANCE = 0.01  # that a row equals some other by chance, if the columns were independent
MOST_COPIES = 200  # of one row; more are a kind of applicant, such as those with no credit file


def with_copies_merged(cases: Cases) -> Cases:
    """With one row, of their total weight, for rows that are equal in every column and not by chance."""
    keys = np.zeros(len(cases), np.uint64)
    for column in cases.columns:
        keys = mixed(keys ^ np.ascontiguousarray(column, float).view(np.uint64))
    if count_distinct(keys) > (1 - LEAST_SHARE) * len(cases):
        return cases
    _, firsts, members, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    if len(firsts) * np.prod([_chance_of_tie(column[firsts]) for column in cases.columns]) > MOST_CHANCE:
        return cases
    # Equal rows with different outcomes are different applicants.
    differ = np.bincount(members, cases.target != cases.target[firsts][members]) > 0
    own = np.arange(len(cases))
    stands_for = np.where((differ | (sizes > MOST_COPIES))[members], own, firsts[members])
    if np.mean(stands_for != own) < LEAST_SHARE:
        return cases
    weights = np.bincount(stands_for, cases.weights, len(cases))
    return replace(cases, weights=weights)[stands_for == own]


def _chance_of_tie(column: Array) -> float:
    shares = np.unique(column, return_counts=True)[1] / len(column)
    return float(shares @ shares)
